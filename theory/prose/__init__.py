"""Proofs and conditions as a person would write them."""

"""Lip_X and sup |f| of an ORNN over a ball of the operator norm. See docs/lipschitz-ornn.md."""

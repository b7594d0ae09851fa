"""Trusted: the value of a term, and the truth of a condition, at a point."""

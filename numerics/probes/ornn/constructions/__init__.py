"""Sections 2 and 6: the networks that the existence theorems promise, built and run."""

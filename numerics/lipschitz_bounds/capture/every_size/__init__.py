"""Trusted: the graph of a model for every size of image, or a refusal.

docs/lipschitz-images.md has the argument.
"""

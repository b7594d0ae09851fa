"""Sections 4 and 5: optimal losses, sparsity, covers and generalisation, against trained networks."""

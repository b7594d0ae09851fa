"""Vectors and matrices of any size: their algebra, the numbers that measure them, and the laws of those."""

"""The ORNN's kernel for the CPU, compiled by Numba."""

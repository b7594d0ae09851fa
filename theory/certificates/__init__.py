"""Turns what z3 has shown into steps that the kernel can check. Nothing here is trusted."""

"""Trusted: what a formula means. It is read once, into terms and conditions that sympy cannot rewrite."""

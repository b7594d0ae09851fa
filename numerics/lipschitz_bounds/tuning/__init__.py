"""The searches for small upper bounds.

`upper` proves each bound that they hand on. They only keep track of it, and `recheck` repeats that too.
"""

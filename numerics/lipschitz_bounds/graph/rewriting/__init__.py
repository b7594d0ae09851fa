"""Trusted: passes that give a graph of the same function, in a form that has a bound, or a smaller one."""

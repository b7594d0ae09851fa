"""The searches for the bound of a stack with reflected or replicated borders."""

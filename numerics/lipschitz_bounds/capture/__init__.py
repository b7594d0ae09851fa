"""Trusted: from a PyTorch model to its graph, or to a refusal."""

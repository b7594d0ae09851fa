"""Trusted: the nodes of a graph, with the norms of its linear maps and the slopes of its activations."""

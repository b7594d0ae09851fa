"""Putting new nodes in the place of old ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import REARRANGE, Affine, Graph, GraphNode, pruned

# As a source of a new node: the new node just before it. One less is the one before that.
PREVIOUS = -1


def spliced(graph: Graph, substitutes: Mapping[int, Sequence[GraphNode] | int]) -> Graph:
    """The graph in which each node of `substitutes` is an earlier node, or the last of some new ones.

    New nodes read old ones by their old numbers. Without substitutes, it is `graph` itself.
    """
    if not substitutes:
        return graph
    nodes: Graph = []
    place: dict[int, int] = {}
    for index, old in enumerate(graph):
        new = substitutes.get(index, [old])
        if isinstance(new, int):
            place[index] = place[new]
            continue
        for node in new:
            place |= {back: len(nodes) + back for back in (PREVIOUS, PREVIOUS - 1)}
            nodes.append(replace(node, sources=tuple(place[source] for source in node.sources)))
        place[index] = len(nodes) - 1
    return pruned(nodes, place[len(graph) - 1])


def affine(like: GraphNode, terms: Sequence[tuple[LinearMap, int]], offset: Tensor | None = None) -> Affine:
    """A sum of `terms`, labelled as the node `like`, and of its shape if it is of its size."""
    maps, sources = zip(*terms, strict=True)
    size = maps[0].shape[0]
    shape = like.shape if size == like.size else (size,)
    offset = torch.zeros(size, dtype=torch.float64) if offset is None else offset
    return Affine(like.name, like.operation, shape, sources, maps, offset)


def gathering(like: GraphNode, terms: Sequence[tuple[LinearMap, int]]) -> Affine:
    """The same for terms that only pick entries, each into places of its own."""
    return replace(affine(like, terms), operation=REARRANGE, rearranges=True)


def picking(places: Tensor, size: int) -> SparseMap:
    """Entry i is entry `places[i]` of a source of `size` entries; 0 where that is negative."""
    rows = (places >= 0).nonzero()[:, 0]
    return SparseMap(rows, places[rows], torch.ones(len(rows), dtype=torch.float64), (len(places), size))


def scaling(factor: float, size: int) -> SparseMap:
    return SparseMap.scaling(torch.full((size,), factor, dtype=torch.float64))

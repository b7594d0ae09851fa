"""Nodes that compute the same from the same sources become one."""

from collections import defaultdict
from dataclasses import fields, is_dataclass

import torch
from torch import Tensor

from numerics.lipschitz_bounds.graph.curves import Activation
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, Held
from numerics.lipschitz_bounds.graph.rewriting.splicing import spliced

# A node is compared with at most this many earlier ones of the same sources.
MAX_RIVALS = 8
# What a node's function on flat tensors does not depend on.
LABELS = ("name", "operation", "shape", "sources")


def originals(graph: Graph) -> list[int]:
    """For each node, the first that is known to equal it for all inputs."""
    first: list[int] = []
    known: dict[object, list[int]] = defaultdict(list)
    for index, node in enumerate(graph):
        rivals = known[type(node), node.size, tuple(first[source] for source in node.sources)]
        first.append(next((rival for rival in rivals[-MAX_RIVALS:] if _are_twins(graph[rival], node)), index))
        if first[index] == index:
            rivals.append(index)
    return first


def without_duplicates(graph: Graph) -> Graph:
    return spliced(graph, {index: first for index, first in enumerate(originals(graph)) if first != index})


def _are_twins(first: GraphNode, second: GraphNode) -> bool:
    """Two inputs are not, whatever their examples."""
    names = [field.name for field in fields(first) if field.name not in LABELS]
    return not isinstance(first, Held) and all(same(getattr(first, k), getattr(second, k)) for k in names)


def same(first: object, second: object) -> bool:
    """Whether two parts of nodes are known to be equal."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return torch.equal(first, second)
    if isinstance(first, Activation) and isinstance(second, Activation):
        return first.key == second.key and same(first.parameters, second.parameters)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(same, first, second))
    if is_dataclass(first):
        return all(same(getattr(first, field.name), getattr(second, field.name)) for field in fields(first))
    return first == second

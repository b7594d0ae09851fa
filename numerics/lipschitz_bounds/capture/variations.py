"""Other values for a model's other inputs, and its graph at them. They show a read that no record sees."""

from dataclasses import replace

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.signature import Signature
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, Held
from numerics.lipschitz_bounds.graph.operators import Declared


def variations(signature: Signature) -> list[Signature]:
    """One with values that most models take, and one that changes every entry. None for a single input."""
    generator = torch.Generator().manual_seed(0)
    pairs = [_varied(example, generator) for example in signature.others]
    return [replace(signature, others=others) for others in zip(*pairs, strict=True)]


def _varied(example: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    if example.dtype == torch.bool:
        return torch.randint(2, example.shape, generator=generator).bool(), ~example
    if example.dtype == torch.int64:
        return example + 1, example - 1
    fractions = torch.rand(example.shape, dtype=example.dtype, generator=generator)
    return fractions, -example - fractions


def moved(graph: Graph, other: Graph) -> Graph | None:
    """`graph`, at the values of the other inputs with which `other` was recorded; None if their steps differ.

    Its constants stay, so one that came from such an input unseen is then out of date.
    """
    if _steps(graph) != _steps(other):
        return None
    return [new if _reads_others(old) else old for old, new in zip(graph, other, strict=True)]


def _steps(graph: Graph) -> list[object]:
    return [(node.operation, node.shape, node.sources) for node in graph]


def _reads_others(node: GraphNode) -> bool:
    declared = [linear for linear in node.linear_maps if isinstance(linear, Declared)]
    return isinstance(node, Held) or any(linear.reads_others for linear in declared)

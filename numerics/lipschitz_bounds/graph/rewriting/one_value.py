"""Nodes that together compute a function of one value become one activation, with that function's slopes."""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor

from numerics.lipschitz_bounds.graph.curves import Activation, Hinge
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import Gate, Graph, GraphNode
from numerics.lipschitz_bounds.graph.products import Entrywise
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression
from numerics.lipschitz_bounds.graph.rewriting.formulas import Formula
from numerics.lipschitz_bounds.graph.rewriting.polylines import Polyline
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, affine, gathering, picking, spliced
from numerics.lipschitz_bounds.graph.rewriting.traces import CONSTANT, TooVaried, Traces

# A node may have this many different formulas. Each takes some hundredths of a second.
MAX_FORMULAS = 512
# Given the expressions of a node and each entry's: the activation that it becomes, if any.
Maker = Callable[[list[Expression], Tensor], Activation | None]


def as_polylines(graph: Graph) -> Graph:
    """Those that are piecewise linear. A lone hinge stays, since the sweeps and the branches know it."""

    def worth(bends: list[GraphNode]) -> bool:
        return not (len(bends) == 1 and isinstance(bends[0], Gate) and isinstance(bends[0].activation, Hinge))

    return _fused(graph, worth, _polyline)


def as_formulas(graph: Graph) -> Graph:
    """Those of which a part has no bound by itself."""
    return (
        _fused(graph, lambda bends: any(map(is_steep, bends)), _formula)
        if any(map(is_steep, graph))
        else graph
    )


def is_steep(node: GraphNode) -> bool:
    return isinstance(node, Entrywise) or (isinstance(node, Gate) and node.activation.is_steep)


def _polyline(expressions: list[Expression], kinds: Tensor) -> Activation | None:
    functions = [expression.pieces for expression in expressions if expression.pieces]
    return Polyline(functions, kinds) if len(functions) == len(expressions) else None


def _formula(expressions: list[Expression], kinds: Tensor) -> Activation | None:
    return Formula(expressions, kinds) if len(expressions) <= MAX_FORMULAS else None


def _fused(graph: Graph, worth: Callable[[list[GraphNode]], bool], make: Maker) -> Graph:
    """From the output backward, so that each function is taken as a whole."""
    traces = Traces(graph)
    needed = {len(graph) - 1}
    substitutes: dict[int, list[GraphNode]] = {}
    for index in reversed(range(1, len(graph))):
        if index in needed and traces.bases[index] not in (index, CONSTANT):
            with suppress(TooVaried, OverflowError):
                if nodes := _as_one(traces, index, worth, make):
                    substitutes[index] = nodes
        if index in needed:
            needed.update(*(node.sources for node in substitutes.get(index, [graph[index]])))
    return spliced(graph, substitutes)


def _as_one(
    traces: Traces, index: int, worth: Callable[[list[GraphNode]], bool], make: Maker
) -> list[GraphNode]:
    graph = traces.graph
    node = graph[index]
    if index not in traces.merges and node.linear_maps:
        return []
    root, inside = traces.region(index)
    bends = [graph[k] for k in inside if not graph[k].linear_maps]
    follows_a_steep_one = any(is_steep(bend) for bend in bends if bend is not node)
    if not (bends and worth(bends) and (index in traces.merges or follows_a_steep_one)):
        return []
    numbers, kinds = traces.kinds(root, inside).unique(return_inverse=True)
    activation = make([traces.table.all[number] for number in numbers.tolist()], kinds)
    if activation is None:
        return []
    origins = traces.origins(index)
    if torch.equal(origins, torch.arange(graph[root].size)):
        return [_applying(node, root, activation)]
    return [
        gathering(node, [(picking(origins, graph[root].size), root)]),
        _applying(node, PREVIOUS, activation),
    ]


def _applying(like: GraphNode, source: int, activation: Activation) -> GraphNode:
    """A function that is one line of floats is no activation."""
    if isinstance(activation, Polyline) and not any(function.knots for function in activation.functions):
        tables = activation.gradients, activation.intercepts
        if all(torch.equal(table.low, table.high) for table in tables):
            slopes, intercepts = (table.low[activation.kinds, 0] for table in tables)
            return affine(like, [(SparseMap.scaling(slopes), source)], intercepts)
    return Gate.of(like, source, activation)

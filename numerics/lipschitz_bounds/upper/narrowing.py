"""Within a ball or a box, each neuron sees an interval only, on which fewer slopes occur.

Two arguments give the intervals. One follows how far each value can move from its value at the middle of the
scope, by entry and in l2. The other is interval arithmetic, which also finds what a sigmoid bounds on all
inputs.
"""

import math

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.outward import FLOOR, diagonal, slop, times
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, Held, evaluate
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.graph.stencils import is_for_every_size
from numerics.lipschitz_bounds.upper.chains import DENSE, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import for_narrow_sectors, scaled
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.ellipsoid import sweep

# Narrowing is repeated by `recheck`, so its effort is fixed: the most work for one norm or one sweep.
EFFORT = 5e8
# What the sweeps may take beyond that, all together, where products make loose ranges grow from layer to
# layer.
SPARE_EFFORT = 4e10
# The error of an activation's own evaluation, as a number of terms for `slop`.
ACTIVATION_TERMS = 16


def narrowed(graph: Graph, scope: Scope) -> Graph:
    """The graph with each node's slopes and gains cut to those that occur within the scope."""
    needs_spans = bool(scope.box) or any(node.needs_ranges for node in graph)
    if scope.any_biases or not (scope.ball or needs_spans):
        return graph
    whole = _whole_range(graph, scope)
    is_bounded = bool(scope.ball) or bool(whole.size.isfinite().all())
    drift = _Drift(graph, scope, whole) if is_bounded and not is_for_every_size(graph) else None
    graph = list(graph)
    spans = [whole]
    for index, node in enumerate(graph[1:], start=1):
        ranges = [spans[source] for source in node.sources]
        if drift and (needs_spans or node.slope_range):
            ranges = [
                own & drift.range_of(graph, source, swept=not node.linear_maps)
                for own, source in zip(ranges, node.sources, strict=True)
            ]
        graph[index] = node.confined(ranges)
        spans.append(node.span(ranges).defined() if needs_spans else Interval.everything(node.size))
        if drift:
            drift.follow(index, node, graph[index], spans[-1])
    return graph


def _whole_range(graph: Graph, scope: Scope) -> Interval:
    if scope.box is None:
        return Interval.everything(graph[0].size)
    if not is_for_every_size(graph):
        return scope.box.flat(scope.shape)
    return Interval(scope.box.low.min(), scope.box.high.max()).mapped(lambda end: end.expand(graph[0].size))


class _Drift:
    """For each node: its value at the middle, that value's rounding error, and how far it moves."""

    def __init__(self, graph: Graph, scope: Scope, whole: Interval) -> None:
        self.proof = _with_cheap_norms(graph)
        self.centres = evaluate(graph, scope.middle[None])
        self.errors = [0 * self.centres[0]]
        radius = scope.ball.radius if scope.ball else math.inf
        ratio = scope.norm.euclidean_ratio(scope.shape)
        self.moves = [(whole - scope.middle).size.clamp_max(radius)[None]]
        self.lengths = [min(radius if ratio == 1 else times(radius, ratio), _length(self.moves[0]))]
        # A sweep from the input would miss what the other inputs move.
        self._may_sweep = not any(isinstance(node, Held) for node in graph)
        self._has_products = any(isinstance(node, Product) for node in graph)
        self._spare = SPARE_EFFORT if self._has_products else 0.0

    def range_of(self, graph: Graph, index: int, *, swept: bool) -> Interval:
        if swept and self._may_sweep:
            by_sweep = self._swept(graph, index) * self.lengths[0] * (1 + slop(1))
            self.moves[index] = torch.minimum(self.moves[index], by_sweep)
        return _interval(self.centres[index][0], (self.moves[index] + self.errors[index])[0])

    def _swept(self, graph: Graph, target: int) -> Tensor:
        """Bounds on the Lipschitz constant of each entry of a node, where a sweep to it is cheap."""
        unknown = torch.tensor(torch.inf, dtype=torch.float64)
        try:
            chain = dense_chain(graph, Subgraph(DENSE, 0, target))
        except ValueError:
            return unknown
        excess = chain.setup_flops() + chain.flops() + graph[target].size ** 3 - EFFORT
        if excess > self._spare:
            return unknown
        self._spare -= max(0.0, excess)
        choose = for_narrow_sectors(chain) if self._has_products else scaled()
        done = sweep(chain.maps(squeeze=False), chain.sectors, choose)
        return diagonal(done.shape).sqrt() if done.valid.all() else unknown

    def follow(self, index: int, node: GraphNode, confined: GraphNode, span: Interval) -> None:
        centre = self.centres[index]
        if isinstance(node, Held):
            self.errors.append(0 * centre)
            self.moves.append((span - centre).defined().size)
            self.lengths.append(_length(self.moves[-1]))
            return
        if node.needs_ranges:
            exact = node.span([_interval(self.centres[k][0], self.errors[k][0]) for k in node.sources])
            self.errors.append((exact - centre).defined().size)
        else:
            self.errors.append(_rounding_error(node, centre, self.errors, self.centres))
        move = torch.minimum(
            _carried(confined, [self.moves[source] for source in node.sources]),
            node.reach_by_lengths([self.lengths[source] for source in node.sources]),
        )
        if node.needs_ranges:
            self.proof.graph[index] = confined
        self.lengths.append(min(self.proof.step(index, self.lengths), _length(move)))
        self.moves.append(move.clamp_max(self.lengths[-1]))


def _length(moves: Tensor) -> float:
    return (float(moves.square().sum().sqrt()) + FLOOR) * (1 + slop(moves.numel()))


def _with_cheap_norms(graph: Graph) -> GraphProof:
    proof = GraphProof(list(graph))
    for linear in proof.maps:
        for level, cost in enumerate(linear.costs()[1:], start=1):
            if cost <= EFFORT:
                list(proof.sharpen(linear, level))
    return proof


def _interval(centre: Tensor, radius: Tensor) -> Interval:
    """centre ± radius, rounded outward. An end that overflow has lost is infinite."""
    reach = radius * (1 + slop(1)) + slop(1) * centre.abs()
    return Interval(centre - reach, centre + reach).defined()


def _carried(node: GraphNode, sizes: list[Tensor]) -> Tensor:
    """How far each entry of a node can move, if those of its sources move by `sizes`."""
    return (node.reach(sizes) * (1 + slop(len(sizes))) + FLOOR**2).nan_to_num(torch.inf, torch.inf)


def _rounding_error(node: GraphNode, centre: Tensor, errors: list[Tensor], centres: list[Tensor]) -> Tensor:
    """How far a node's computed value at the centre can lie from the exact one."""
    share = slop(sum(centres[source].numel() for source in node.sources) + ACTIVATION_TERMS)
    share += sum(linear.noise for linear in node.linear_maps)
    inherited = [errors[source] + share * centres[source].abs() for source in node.sources]
    return _carried(node, inherited) + share * (centre.abs() + node.constant_size)

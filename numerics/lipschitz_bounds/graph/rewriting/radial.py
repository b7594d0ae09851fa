"""A vector times a function of its length: a normalisation written by hand, or a group's soft threshold.

The map z -> g(|z|) z has the singular values g and (t g(t))', at t = |z|. So it is no steeper than the
function f(t) = t g(t) of one value between 0 and t, for g(t) is the slope of a chord of f.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression, Operation
from numerics.lipschitz_bounds.graph.rewriting.formulas import Formula
from numerics.lipschitz_bounds.graph.rewriting.one_value import MAX_FORMULAS
from numerics.lipschitz_bounds.graph.rewriting.splicing import spliced
from numerics.lipschitz_bounds.graph.rewriting.traces import CONSTANT, TooVaried, Traces, by_row
from numerics.lipschitz_bounds.graph.rowwise import ROOT, Magnitude
from numerics.lipschitz_bounds.graph.steep_curves import Power


@dataclass(frozen=True, eq=False)
class Radial(GraphNode):
    """Entry i is that of the source times `factor` of the length of its group `groups[i]`.

    Attributes:
        lengths: gives those lengths t, each times the root of its weight.
        profile: t times `factor`.
        gains: for each group.
    """

    groups: Tensor
    lengths: Magnitude
    factor: Formula
    profile: Formula
    gains: Tensor | None = None

    needs_ranges = True

    @property
    def may_be_undefined(self) -> bool:
        return self.factor.is_partial and not math.isfinite(self.factors({})[0])

    def value(self, inputs: list[Tensor]) -> Tensor:
        return inputs[0] * self.factor(self.lengths.value(inputs))[:, self.groups]

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [math.inf if self.gains is None else float(self.gains.max())]

    def reach(self, sizes: list[Tensor]) -> Tensor:
        assert self.gains is not None
        return (self._unweighted(Interval.of(self.lengths.reach(sizes))) * self.gains).high[:, self.groups]

    def _unweighted(self, lengths: Interval) -> Interval:
        weights = self.lengths.weights
        each = weights.values.new_zeros(weights.size[0]).index_put((weights.rows,), weights.values)
        return lengths * Power(-0.5).values(Interval.of(each))

    def span(self, ranges: list[Interval]) -> Interval:
        lengths = self.lengths.span(ranges)
        largest = self._unweighted(self.profile.values(lengths)).size[self.groups]
        factors = self.factor.values(lengths).mapped(lambda end: end[self.groups])
        return (ranges[0] * factors) & Interval(-largest, largest)

    def confined(self, ranges: list[Interval]) -> "Radial":
        lengths = self.lengths.span(ranges)
        steepest = Interval(*self.profile.slopes(lengths.low, lengths.high)).defined().size
        chords = Interval(*self.profile.slopes(0 * lengths.low, lengths.high)).defined().size
        across = torch.minimum(chords, self.factor.values(lengths).defined().size)
        return replace(self, gains=torch.maximum(steepest, across))


def products_as_radial(graph: Graph) -> Graph:
    if not any(isinstance(node, Magnitude) for node in graph):
        return graph
    traces = Traces(graph)
    substitutes = {}
    for index, node in enumerate(graph):
        if not isinstance(node, Product):
            continue
        for vector, *scalings in _readings(graph, node):
            with suppress(TooVaried):
                if radial := _radial(traces, node, vector, scalings):
                    substitutes[index] = [radial]
    return spliced(graph, substitutes)


def _readings(graph: Graph, product: Product) -> Iterator[tuple[int, ...]]:
    """Its factors in each order, also with one that is a product taken apart."""
    for first, second in (product.sources, product.sources[::-1]):
        yield first, second
        if isinstance(graph[first], Product):
            yield *graph[first].sources, second
            yield *graph[first].sources[::-1], second


def _radial(traces: Traces, node: GraphNode, vector: int, scalings: list[int]) -> Radial | None:
    base = traces.bases[scalings[0]]
    magnitude = traces.graph[base]
    if base in (*scalings, CONSTANT) or not isinstance(magnitude, Magnitude):
        return None
    groups = traces.origins(scalings[0])
    is_shared = all(traces.bases[k] == base and torch.equal(traces.origins(k), groups) for k in scalings)
    if magnitude.sources != (vector,) or magnitude.error or not is_shared:
        return None
    weights = magnitude.weights
    operands = torch.stack([traces.kinds(base, traces.whole_region(k)) for k in scalings], 1)
    kinds = by_row(operands, operands[:, :0], lambda row, _: reduce(partial(_multiplied, traces), row))
    # Each entry must count once, in its own group, with the weight and the expression that the whole group
    # has.
    if len(weights.rows) != len(groups) or not torch.equal(groups[weights.columns], weights.rows):
        return None
    own = _by_group(groups, kinds, magnitude.size)
    if own is None or _by_group(weights.rows, weights.values, magnitude.size) is None:
        return None
    rows = by_row(
        own[:, None], magnitude.floor[:, None], lambda kind, floor: _marked(traces, kind[0], floor[0])
    )
    numbers, places = rows.unique(return_inverse=True)
    if len(numbers) > MAX_FORMULAS:
        return None
    factors = [_of_the_length(traces.table.all[number]) for number in numbers.tolist()]
    profiles = [Expression(Operation.PRODUCT, (traces.table.all[0], own)) for own in factors]
    lengths = replace(magnitude, floor=0 * magnitude.floor)
    label = node.name, node.operation, node.shape, (vector,)
    return Radial(*label, groups, lengths, Formula(factors, places), Formula(profiles, places))


def _by_group(groups: Tensor, values: Tensor, count: int) -> Tensor | None:
    """The one value of each of `count` groups, if each has one."""
    own = values.new_zeros(count).index_put((groups,), values)
    return own if torch.equal(own[groups], values) and len(groups.unique()) == count else None


def _multiplied(traces: Traces, first: int, second: int) -> int:
    return traces.table.number(Operation.PRODUCT, [first, second])


def _marked(traces: Traces, kind: int, floor: float) -> int:
    """A number for the pair: the expression plus its floor."""
    return traces.table.number(Operation.SUM, [kind], [1.0, floor])


def _of_the_length(marked: Expression) -> Expression:
    """The marked expression, which is one of sqrt(t^2 + floor), as one of t."""
    (expression,) = marked.operands
    floor = marked.numbers[-1]
    variable = Expression(Operation.VARIABLE)
    if not floor:
        return expression.after(Expression(Operation.APPLY, (variable,), activation=Hinge(-1)))
    square = Expression(Operation.APPLY, (variable,), activation=Power(2))
    return expression.after(
        Expression(Operation.APPLY, (Expression(Operation.SUM, (square,), (1, floor)),), (), ROOT)
    )

"""A model as a list of affine maps, activations and maxima, acting on flattened tensors.

Node 0 is the input, every node reads earlier ones only, and the last is the output. A new kind of node
subclasses `GraphNode` and gives the four methods that have no default. By the defaults, it then counts in the
product of norms, and the sweeps go on at either side of it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.outward import FLOOR, slop, times, up
from numerics.lipschitz_bounds.graph.curves import Activation
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap

Shape = tuple[int, ...]
# The operation of a node that only gathers entries from others.
REARRANGE = "rearrange"
# Stands in for an activation's derivative, given the gate, its input and that input's tangents.
Slopes = Callable[["Gate", Tensor, Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class GraphNode:
    """A tensor of `shape` that `operation` made from the nodes `sources`, inside the module `name`.

    This class itself is the input. Every list of tensors below has one (batch, size) for each source.
    """

    name: str
    operation: str
    shape: Shape
    sources: tuple[int, ...]

    @property
    def needs_ranges(self) -> bool:
        """Whether its gains, or the rounding of its value, are known only from `confined` and `span`."""
        return False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def moving_sources(self) -> tuple[int, ...]:
        """The sources through which the input reaches it."""
        return self.sources

    def value(self, inputs: list[Tensor]) -> Tensor:
        """(batch, size)."""
        raise NotImplementedError

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        """The value, and its derivatives along `moves`, each (count, batch, size). It guides searches."""
        raise NotImplementedError

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        """Upper bounds on the Lipschitz constant in each source, given those of the linear maps."""
        raise NotImplementedError

    def reach(self, sizes: list[Tensor]) -> Tensor:
        """How far each entry can move, if those of the sources move by `sizes`; up to one rounding each."""
        raise NotImplementedError

    @property
    def linear_maps(self) -> tuple[LinearMap, ...]:
        """One for each source if the node is affine, and otherwise none."""
        return ()

    @property
    def slope_range(self) -> tuple[Tensor, Tensor] | None:
        """The least and the greatest slope of each entry, if the node acts entry by entry."""
        return None

    @property
    def disjoint(self) -> bool:
        """Whether no entry depends on two sources."""
        return False

    @property
    def may_be_undefined(self) -> bool:
        """Whether its value may be no number, though those of its sources are numbers."""
        return False

    @property
    def used_sources(self) -> tuple[int, ...]:
        """The `moving_sources`, without a branch that is never taken."""
        return self.moving_sources

    @property
    def constant_size(self) -> Tensor | float:
        """The size of what is added in computing an entry, for the bound on its rounding."""
        return 1.0

    def reach_by_lengths(self, lengths: list[float]) -> Tensor:
        """How far each entry can move, if the sources move by `lengths` in l2."""
        return torch.tensor(math.inf, dtype=torch.float64)

    def span(self, ranges: list[Interval]) -> Interval:
        """The range of each entry, given those of the sources; each is flat."""
        return Interval.everything(self.size)

    def confined(self, ranges: list[Interval]) -> "GraphNode":
        """The node for sources within `ranges` only."""
        return self

    def fits_densely(self, width: int) -> bool:
        """Whether it can join a dense chain with activations of at most `width` entries."""
        return False

    def in_float32(self) -> "GraphNode":
        """The same for float32 inputs. It guides searches."""
        return self


@dataclass(frozen=True, eq=False)
class Affine(GraphNode):
    """offset + sum_k terms[k](sources[k]). If it only `rearranges`, no two terms write the same entry."""

    terms: tuple[LinearMap, ...]
    offset: Tensor
    rearranges: bool = False

    def _linear(self, inputs: list[Tensor]) -> Tensor:
        first, *others = (term(x) for term, x in zip(self.terms, inputs, strict=True))
        return sum(others, first)

    def value(self, inputs: list[Tensor]) -> Tensor:
        return self._linear(inputs) + self.offset

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        value = self.value(inputs)
        move = self._linear([move.flatten(0, 1) for move in moves])
        return value, move.unflatten(0, (-1, len(value)))

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [norms[term] for term in self.terms]

    def reach(self, sizes: list[Tensor]) -> Tensor:
        pairs = zip(self.terms, sizes, strict=True)
        return torch.stack([term.reach(size) for term, size in pairs]).sum(0)

    def span(self, ranges: list[Interval]) -> Interval:
        spans = (term.span(own) for term, own in zip(self.terms, ranges, strict=True))
        return sum(spans, Interval.of(self.offset))

    @property
    def linear_maps(self) -> tuple[LinearMap, ...]:
        return self.terms

    @property
    def disjoint(self) -> bool:
        return self.rearranges

    @property
    def constant_size(self) -> Tensor:
        return self.offset.abs()

    def reach_by_lengths(self, lengths: list[float]) -> Tensor:
        """Cauchy-Schwarz: an entry moves by at most its row's norm times the source's move."""
        total = torch.zeros(1, self.size, dtype=torch.float64)
        for term, length in zip(self.terms, lengths, strict=True):
            total = total + term.row_norms() * times(length, 1 + slop(term.shape[1] + len(self.sources)))
        return total + FLOOR**2

    def fits_densely(self, width: int) -> bool:
        return all(term.fits_densely(width) for term in self.terms)

    def in_float32(self) -> "Affine":
        terms = tuple(term.in_float32() for term in self.terms)
        return replace(self, terms=terms, offset=self.offset.float())


@dataclass(frozen=True, eq=False)
class Gate(GraphNode):
    """An activation whose difference quotients lie in [low, high]: scalars, or one per entry."""

    activation: Activation
    low: Tensor
    high: Tensor
    is_defined: bool = False  # on its source's range, even if its slopes have no bound there

    @staticmethod
    def of(like: GraphNode, source: int, activation: Activation) -> "Gate":
        """With the slopes of the whole line, and the label and the shape of `like`.

        A steep one waits for a range.
        """
        far = torch.tensor(math.inf, dtype=torch.float64)
        low, high = (-far, far) if activation.is_steep else activation.slopes(-far, far)
        return Gate(like.name, like.operation, like.shape, (source,), activation, low, high)

    @property
    def needs_ranges(self) -> bool:
        return self.activation.is_steep or self.activation.is_derived

    @property
    def may_be_undefined(self) -> bool:
        return self.activation.is_partial and not (self.is_defined or math.isfinite(self._factor))

    def value(self, inputs: list[Tensor]) -> Tensor:
        return self.activation(inputs[0])

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        slope = slopes(self, inputs[0], moves[0]) if slopes else self.activation.slope(inputs[0])
        return self.value(inputs), slope * moves[0]

    @cached_property
    def _steepest(self) -> Tensor:
        return torch.maximum(self.low.abs(), self.high.abs())

    @cached_property
    def _factor(self) -> float:
        return float(self._steepest.max())

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [self._factor]

    def reach(self, sizes: list[Tensor]) -> Tensor:
        return (self._steepest * sizes[0]).nan_to_num(math.inf, math.inf)

    @property
    def slope_range(self) -> tuple[Tensor, Tensor]:
        return self.low.expand(self.size), self.high.expand(self.size)

    def span(self, ranges: list[Interval]) -> Interval:
        return self.activation.values(ranges[0])

    def confined(self, ranges: list[Interval]) -> "Gate":
        return self.narrowed(ranges[0].low, ranges[0].high)

    def narrowed(self, low: Tensor, high: Tensor) -> "Gate":
        least, greatest = self.activation.slopes(low, high)
        # A derivative that overflows to NaN leaves the global range.
        least = torch.fmax(least, self.low)
        greatest = torch.fmin(greatest, self.high)
        return replace(self, low=least, high=greatest, is_defined=self.activation.is_defined_on(low, high))

    def fits_densely(self, width: int) -> bool:
        return self.size <= width and math.isfinite(self._factor)

    def in_float32(self) -> "Gate":
        return replace(self, activation=self.activation.in_float32())


@dataclass(frozen=True, eq=False)
class Maximum(GraphNode):
    """Entry i is the largest of the source's entries windows[i]."""

    windows: Tensor

    def value(self, inputs: list[Tensor]) -> Tensor:
        return inputs[0][:, self.windows].amax(-1)

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        places = inputs[0].detach()[:, self.windows].argmax(-1)
        winners = self.windows[torch.arange(self.size), places]
        return inputs[0].gather(1, winners), moves[0].gather(2, winners.expand(len(moves[0]), -1, -1))

    @cached_property
    def _overlap(self) -> int:
        """The most windows that share an entry."""
        ordered = self.windows.sort(1).values
        fresh = torch.ones_like(ordered, dtype=torch.bool)
        fresh[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        return int(ordered[fresh].bincount().max())

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [up(math.sqrt(self._overlap)) if self._overlap > 1 else 1.0]

    def reach(self, sizes: list[Tensor]) -> Tensor:
        return self.value(sizes)

    def span(self, ranges: list[Interval]) -> Interval:
        return ranges[0].mapped(lambda end: end[self.windows].amax(-1))


@dataclass(frozen=True, eq=False)
class Held(GraphNode):
    """A value that the input does not move, such as another input. It may be anything in `limits`.

    Its one source, the input, only gives the size of a batch. The searches take it at its `example`.
    """

    example: Tensor
    limits: tuple[float, float] = (-math.inf, math.inf)

    needs_ranges = True

    @property
    def moving_sources(self) -> tuple[int, ...]:
        return ()

    def value(self, inputs: list[Tensor]) -> Tensor:
        return self.example.to(inputs[0]).expand(len(inputs[0]), -1)

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        return self.value(inputs), moves[0].new_zeros(*moves[0].shape[:2], self.size)

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [0.0]

    def span(self, ranges: list[Interval]) -> Interval:
        return Interval.of(*self.limits).mapped(lambda end: end.expand(self.size))


Graph = list[GraphNode]


def gates(graph: Graph) -> list[Gate]:
    return [node for node in graph if isinstance(node, Gate)]


def linear_maps(nodes: Graph) -> list[LinearMap]:
    return [linear for node in nodes for linear in node.linear_maps]


def moving_nodes(graph: Graph) -> set[int]:
    """Those that the input reaches."""
    found = {0}
    for index, node in enumerate(graph):
        if not found.isdisjoint(node.moving_sources):
            found.add(index)
    return found


def is_defined(graph: Graph) -> bool:
    """Whether the output reads nothing that some input may leave undefined.

    A gain of 0 does not mend that: 0 times NaN is NaN, and every comparison with NaN is false.
    """
    moving = moving_nodes(graph)
    doubtful: set[int] = set()
    for index, node in enumerate(graph):
        if (index in moving and node.may_be_undefined) or not doubtful.isdisjoint(node.used_sources):
            doubtful.add(index)
    return len(graph) - 1 not in doubtful


def evaluate(graph: Graph, x: Tensor) -> list[Tensor]:
    """The value (batch, size) of every node, for inputs x (batch, size)."""
    values = [x]
    for node in graph[1:]:
        values.append(node.value([values[source] for source in node.sources]))
    return values


def between(graph: Graph, root: int, target: int) -> list[int]:
    """The nodes that `target` needs when the value of `root` is given, in order and without `root`."""
    needed = {target}
    for index in range(target, 0, -1):
        if index in needed and index != root:
            needed.update(graph[index].sources)
    return sorted(needed - {root})


def pruned(graph: Graph, output: int) -> Graph:
    """The graph that ends at `output`, without the nodes that it does not need."""
    kept = [0, *between(graph, 0, output)]
    place = {old: new for new, old in enumerate(kept)}
    return [replace(graph[old], sources=tuple(place[s] for s in graph[old].sources)) for old in kept]

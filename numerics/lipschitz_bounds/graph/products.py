"""Nodes that multiply two values that depend on the input. Their gains are finite where those are bounded.

For two inputs, a b - a' b' = (a - a') b + a' (b - b').
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval, chosen
from numerics.lipschitz_bounds.core.outward import FLOOR, entrywise_norm, slop
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap
from numerics.lipschitz_bounds.graph.nodes import GraphNode, Slopes

# A condition is 0 or 1, so a bound on this side of the middle decides it.
UNDECIDED = 0.5


@dataclass(frozen=True, eq=False)
class Entrywise(GraphNode):
    """Each entry depends on the same entry of each source, with slopes of at most `gains` in size."""

    gains: tuple[Tensor, ...] = ()

    needs_ranges = True

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [float(gain.max()) for gain in self.gains] or [math.inf] * len(self.sources)

    def reach(self, sizes: list[Tensor]) -> Tensor:
        pairs = zip(self.gains, sizes, strict=True)
        return torch.stack([(Interval.of(gain) * size).high for gain, size in pairs]).sum(0)


@dataclass(frozen=True, eq=False)
class Product(Entrywise):
    """The difference is also (a - a') (b + b') / 2 + (a + a') / 2 (b - b'), with means in the `ranges`."""

    ranges: tuple[Interval, ...] = ()

    def fits_densely(self, width: int) -> bool:
        return self.size <= width and math.isfinite(sum(self.factors({})))

    def value(self, inputs: list[Tensor]) -> Tensor:
        return inputs[0] * inputs[1]

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        return self.value(inputs), moves[0] * inputs[1] + inputs[0] * moves[1]

    def span(self, ranges: list[Interval]) -> Interval:
        return ranges[0].squared() if len(set(self.sources)) == 1 else ranges[0] * ranges[1]

    def confined(self, ranges: list[Interval]) -> "Product":
        return replace(self, gains=(ranges[1].size, ranges[0].size), ranges=tuple(ranges))


@dataclass(frozen=True, eq=False)
class Select(Entrywise):
    """Where the first source is 1, the second; where it is 0, the third: c a + (1 - c) b."""

    @property
    def used_sources(self) -> tuple[int, ...]:
        condition, *branches = self.sources
        pairs = zip(branches, self.factors({})[1:], strict=True)
        return condition, *(branch for branch, gain in pairs if gain)

    def value(self, inputs: list[Tensor]) -> Tensor:
        return torch.where(inputs[0] > UNDECIDED, inputs[1], inputs[2])

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        return self.value(inputs), torch.where(inputs[0] > UNDECIDED, moves[1], moves[2])

    def span(self, ranges: list[Interval]) -> Interval:
        return selected(*ranges)

    def confined(self, ranges: list[Interval]) -> "Select":
        condition, first, second = ranges
        gains = (
            (first - second).size,
            (condition.high > UNDECIDED).double(),
            (condition.low < UNDECIDED).double(),
        )
        return replace(self, gains=gains)


def selected(condition: Interval, first: Interval, second: Interval) -> Interval:
    return chosen(
        condition.low > UNDECIDED, first, chosen(condition.high < UNDECIDED, second, first | second)
    )


@dataclass(frozen=True, eq=False)
class MatrixProduct(GraphNode):
    """Stacks (count, m, `inner`) and (count, `inner`, n) give the `shape` (count, m, n).

    `sizes` bound their entries. The norm of A B in l2 is at most that of A times the spectral norm of B.
    """

    inner: int
    sizes: tuple[Tensor, ...] = ()

    needs_ranges = True

    def _times(self, left: Tensor, right: Tensor) -> Tensor:
        count = self.shape[0]
        return (
            left.unflatten(-1, (count, -1, self.inner)) @ right.unflatten(-1, (count, self.inner, -1))
        ).flatten(-3)

    def value(self, inputs: list[Tensor]) -> Tensor:
        return self._times(*inputs)

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        return self.value(inputs), self._times(moves[0], inputs[1]) + self._times(inputs[0], moves[1])

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        if not self.sizes:
            return [math.inf] * 2
        count = self.shape[0]
        stacks = self.sizes[1].view(count, self.inner, -1), self.sizes[0].view(count, -1, self.inner)
        return [entrywise_norm(stack.amax(0)) if stack.isfinite().all() else math.inf for stack in stacks]

    def reach(self, sizes: list[Tensor]) -> Tensor:
        return self._bound(sizes[0], self.sizes[1]) + self._bound(self.sizes[0], sizes[1])

    def _bound(self, left: Tensor, right: Tensor) -> Tensor:
        return self._times(left, right).nan_to_num(math.inf, math.inf) * (1 + slop(self.inner)) + FLOOR**2

    def span(self, ranges: list[Interval]) -> Interval:
        """About the product of the middles."""
        middles = [((own.low + own.high) / 2).nan_to_num(0, 0, 0) for own in ranges]
        left, right = ((own - middle).size for own, middle in zip(ranges, middles, strict=True))
        radius = self._bound(left, ranges[1].size) + self._bound(middles[0].abs(), right)
        rounding = slop(self.inner) * self._bound(middles[0].abs(), middles[1].abs())
        return (
            Interval(-radius, radius).widened(slop(1)) + Interval(-rounding, rounding) + self._times(*middles)
        )

    def confined(self, ranges: list[Interval]) -> "MatrixProduct":
        return replace(self, sizes=tuple(own.size.contiguous() for own in ranges))

"""Intervals of tensors, rounded outward. An end may be infinite; NaN marks a value that may be undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, slop

_UP = torch.tensor(math.inf, dtype=torch.float64, device="cpu")


@dataclass(frozen=True, eq=False)
class Interval:
    """Entry by entry, the numbers from `low` to `high`.

    A sum or a product is wider than the exact one at both ends, unless it is exact because of a zero.

    >>> product = Interval.of(-1, 2) * Interval.of(0, math.inf)
    >>> float(product.high), float((product * 0).high)
    (inf, 0.0)
    """

    low: Tensor
    high: Tensor

    @staticmethod
    def of(low: Tensor | float, high: Tensor | float | None = None) -> "Interval":
        ends = (low, low if high is None else high)
        return Interval(*(torch.as_tensor(end, dtype=torch.float64) for end in ends))

    @staticmethod
    def everything(size: int) -> "Interval":
        return Interval(-_UP.expand(size), _UP.expand(size))

    @property
    def size(self) -> Tensor:
        """The largest absolute value."""
        return torch.maximum(self.low.abs(), self.high.abs())

    @property
    def least_size(self) -> Tensor:
        return torch.maximum(self.low, -self.high).clamp_min(0)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "Interval":
        """With a `change` that is exact and keeps the order, such as a reshape."""
        return Interval(change(self.low), change(self.high))

    def defined(self) -> "Interval":
        """With infinite ends in place of NaN."""
        low = self.low.nan_to_num(-math.inf, neginf=-math.inf)
        return Interval(low, self.high.nan_to_num(math.inf, posinf=math.inf))

    def widened(self, share: float, floor: float = 0.0) -> "Interval":
        """By a `share` of each end, and by `floor`. An end that has overflowed inward becomes finite."""
        low = self.low.clamp_max(torch.finfo(torch.float64).max)
        high = self.high.clamp_min(torch.finfo(torch.float64).min)
        return Interval(low - (share * low.abs() + floor), high + (share * high.abs() + floor))

    def __and__(self, other: "Interval") -> "Interval":
        """What lies in both. NaN gives way."""
        return Interval(torch.fmax(self.low, other.low), torch.fmin(self.high, other.high))

    def __or__(self, other: "Interval") -> "Interval":
        return Interval(torch.minimum(self.low, other.low), torch.maximum(self.high, other.high))

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: "Interval | Tensor | float") -> "Interval":
        second = _interval(other)
        return Interval(_sum(self.low, second.low, -_UP), _sum(self.high, second.high, _UP))

    def __sub__(self, other: "Interval | Tensor | float") -> "Interval":
        return self + -_interval(other)

    def __mul__(self, other: "Interval | Tensor | float") -> "Interval":
        second = _interval(other)
        ends = torch.stack(torch.broadcast_tensors(self.low, self.high, second.low, second.high))
        left = ends[:2, None]
        right = ends[None, 2:]
        is_zero = ((left == 0) | (right == 0)) & ~left.isnan() & ~right.isnan()
        low, high = ((left * right).nextafter(way).masked_fill(is_zero, 0) for way in (-_UP, _UP))
        return Interval(low.amin((0, 1)), high.amax((0, 1)))

    def squared(self) -> "Interval":
        sizes = Interval(self.least_size, self.size)
        return (sizes * sizes).mapped(lambda end: end.clamp_min(0))

    def through(
        self, rising: Callable[[Tensor], Tensor], falling: Callable[[Tensor], Tensor], terms: int
    ) -> "Interval":
        """Its image under the difference of two matrices without negative entries, with `terms` to a row."""
        ends = self.defined()
        stacked = torch.stack([-ends.low, ends.high])
        finite = stacked.nan_to_num(posinf=0.0)

        def highest(values: Tensor) -> Tensor:
            return rising(values) + falling(values.flip(0))

        reached = highest((finite != 0).double()) > 0
        error = slop(terms + 1) * highest(finite.abs()) + FLOOR**2 * reached.double()
        is_endless = highest(stacked.isposinf().double()) > 0
        top = (
            (highest(finite) + error)
            .nan_to_num(math.inf, math.inf, math.inf)
            .masked_fill(is_endless, math.inf)
        )
        return Interval(-top[0], top[1])


def around(value: Fraction) -> tuple[float, float]:
    """The floats next to `value`: twice the same if it is one."""
    near = float(value)
    low = near if near <= value else math.nextafter(near, -math.inf)
    return low, near if near >= value else math.nextafter(near, math.inf)


def chosen(condition: Tensor, first: Interval, second: Interval) -> Interval:
    return Interval(
        torch.where(condition, first.low, second.low), torch.where(condition, first.high, second.high)
    )


def _interval(value: Interval | Tensor | float) -> Interval:
    return value if isinstance(value, Interval) else Interval.of(value)


def _sum(first: Tensor, second: Tensor, way: Tensor) -> Tensor:
    total = first + second
    return torch.where((first == 0) | (second == 0), total, total.nextafter(way))

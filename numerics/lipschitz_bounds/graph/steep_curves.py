"""Functions of one entry that have no Lipschitz constant on the whole line: jumps, powers, exp and log.

They are bounded only on an interval, or as a part of a larger function of the same entry. Where one jumps or
is undefined, its slopes are NaN.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval, chosen
from numerics.lipschitz_bounds.core.outward import FLOOR
from numerics.lipschitz_bounds.graph.curves import SLACK, Activation, Elementwise
from numerics.lipschitz_bounds.graph.piecewise import Piecewise

# A staircase is followed exactly over at most this many steps.
MAX_STAIRS = 1024
# Higher powers are not worked out in fractions.
MAX_EXACT_POWER = 16
UNDEFINED = Interval.of(math.nan)


class Steep(Activation):
    """One whose slopes are bounded only once its input is."""

    is_steep = True

    def slope(self, z: Tensor) -> Tensor:
        return super().slope(z).nan_to_num(0, 0, 0)


class Flat(Steep):
    """One that is constant wherever it does not jump."""

    def slope(self, z: Tensor) -> Tensor:
        return torch.zeros_like(z)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        values = self.values(Interval(low, high))
        slopes = torch.zeros_like(values.low).masked_fill(values.low != values.high, math.nan)
        return slopes, slopes


class Jump(Flat):
    """One of the `levels` below 0, one at 0, and one above: a comparison, or the sign."""

    def __init__(self, *levels: float) -> None:
        self.levels = levels
        super().__init__(self._level, [], pieces=Piecewise.jump(*levels), label=f"jump {levels}")

    def _level(self, z: Tensor) -> Tensor:
        return z.new_tensor(self.levels)[z.detach().sign().nan_to_num().long() + 1]

    def values(self, z: Interval) -> Interval:
        ends = z.defined()
        nearest = torch.zeros_like(ends.low).clamp(ends.low, ends.high)
        return Interval(*self(torch.stack([ends.low, nearest, ends.high])).aminmax(dim=0))


class Stairs(Flat):
    """A rounding to whole numbers, which `exact` does for fractions. It jumps at multiples of 1/2 only."""

    def __init__(self, function: Elementwise, exact: Callable[[Fraction], int]) -> None:
        self.exact = exact
        super().__init__(function, [])

    def values(self, z: Interval) -> Interval:
        return z.mapped(self.function)

    def after(self, inner: Piecewise) -> Piecewise | None:
        extent = inner.extent()
        if extent is None or extent[1] - extent[0] > MAX_STAIRS:
            return None
        halves = range(math.floor(2 * extent[0]), math.ceil(2 * extent[1]) + 1)
        return inner.stepped(lambda z: Fraction(self.exact(z)), [Fraction(half, 2) for half in halves])


class Lookup(Flat):
    """`table[z]`, for whole numbers z."""

    def __init__(self, table: Tensor) -> None:
        self.table = table
        super().__init__(lambda z: table.to(z)[z.detach().round().long() % len(table)], [])

    def values(self, z: Interval) -> Interval:
        is_one = (z.low.ceil() == z.high.floor()) & z.low.isfinite()
        return chosen(is_one, Interval.of(self(z.low.ceil())), Interval(*self.table.aminmax()))

    def after(self, inner: Piecewise) -> Piecewise | None:
        if any(slope for slope, _ in inner.lines):
            return None
        return inner.stepped(lambda z: Fraction(float(self.table[round(z) % len(self.table)])), [])


class EitherSign(Flat):
    """z or -z, and nobody knows which. It has a bound only where z is 0."""

    def __init__(self) -> None:
        super().__init__(torch.clone, [])

    def values(self, z: Interval) -> Interval:
        return Interval(-z.size, z.size)

    def after(self, inner: Piecewise) -> Piecewise | None:
        return inner if inner == Piecewise.line(0, 0) else None


class Power(Steep):
    """z to the power `exponent`."""

    def __init__(self, exponent: float) -> None:
        self.exponent = exponent
        super().__init__(lambda z: z.pow(exponent), [], label=f"power {float(exponent)}")

    @property
    def is_partial(self) -> bool:
        return self.exponent < 0 or self.exponent % 1 != 0

    def is_defined_on(self, low: Tensor, high: Tensor) -> bool:
        return not self.is_partial or (self.exponent > 0 and bool((low >= 0).all()))

    def values(self, z: Interval) -> Interval:
        return _power(z, self.exponent)

    def exactly(self, z: Fraction) -> Fraction | None:
        if z == 1 or (z == 0 and self.exponent > 0):
            return z
        is_whole = self.exponent % 1 == 0 and abs(self.exponent) <= MAX_EXACT_POWER
        return z ** int(self.exponent) if z and is_whole else None

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        # The exponent less 1 may be rounded. That moves no power of a float by `SLACK`.
        slopes = _power(Interval(low, high), self.exponent - 1) * self.exponent
        return slopes.low, slopes.high


def _power(z: Interval, exponent: float) -> Interval:
    """It is monotone on each side of 0. A pole may lie at one end of the interval, and not inside it."""
    if exponent == 0:
        return Interval.of(torch.ones_like(z.low))
    is_defined = z.low >= 0
    if exponent % 1 == 0:
        is_defined = is_defined | (z.high <= 0) | (exponent > 0)
    side = torch.where(z.high > 0, 1.0, -1.0).double()
    low = torch.where(z.low == 0, 0 * side, z.low)  # The sign of a zero decides that of a pole.
    high = torch.where(z.high == 0, 0 * side, z.high)
    nearest = torch.where((low < 0) & (high > 0), 0.0, low)
    found = Interval(*torch.stack([low, nearest, high]).pow(exponent).aminmax(dim=0)).widened(SLACK, FLOOR**2)
    if exponent % 2 != 1:
        found = found.mapped(lambda end: end.clamp_min(0))
    return chosen(is_defined & ((exponent > 0) | (z.size > 0)), found, UNDEFINED)


class Exponential(Steep):
    def __init__(self) -> None:
        super().__init__(torch.exp, [], fades=(True, False))

    def exactly(self, z: Fraction) -> Fraction | None:
        return Fraction(1) if z == 0 else None

    def values(self, z: Interval) -> Interval:
        return z.mapped(torch.exp).widened(SLACK, FLOOR**2).mapped(lambda end: end.clamp_min(0))

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        slopes = self.values(Interval(low, high))
        return slopes.low, slopes.high


class Logarithm(Steep):
    def __init__(self) -> None:
        super().__init__(torch.log, [])

    @property
    def is_partial(self) -> bool:
        return True

    def exactly(self, z: Fraction) -> Fraction | None:
        return Fraction(0) if z == 1 else None

    def values(self, z: Interval) -> Interval:
        return chosen(z.low >= 0, z.mapped(torch.log).widened(SLACK, FLOOR**2), UNDEFINED)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        slopes = chosen(low >= 0, _power(Interval(low, high), -1), UNDEFINED)
        return slopes.low, slopes.high

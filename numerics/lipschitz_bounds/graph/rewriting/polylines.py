"""An activation whose entries each apply one of some exact piecewise-linear functions."""

import math
from collections.abc import Sequence
from fractions import Fraction

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval, around
from numerics.lipschitz_bounds.graph.curves import Activation
from numerics.lipschitz_bounds.graph.piecewise import Piecewise


class Polyline(Activation):
    """Entry i applies `functions[kinds[i]]`. Across a jump its slopes are NaN.

    Attributes:
        knots, points: (functions, most knots); the idle ones are infinite.
        gradients, intercepts: those of the pieces, (functions, most knots + 1).
    """

    is_derived = True

    def __init__(self, functions: Sequence[Piecewise], kinds: Tensor) -> None:
        self.functions = functions
        self.kinds = kinds
        width = max(1, *(len(function.knots) for function in functions))
        self.knots = _table([function.knots for function in functions], width)
        self.points = _table([function.points for function in functions], width)
        lines = [[*function.lines, *function.lines[-1:] * width][: width + 1] for function in functions]
        self.gradients = _table([[slope for slope, _ in own] for own in lines], width + 1)
        self.intercepts = _table([[intercept for _, intercept in own] for own in lines], width + 1)
        self._jumps = torch.tensor([[*jumps(function), *[False] * width][:width] for function in functions])
        super().__init__(self._evaluated, [])

    @property
    def is_steep(self) -> bool:  # type: ignore[override]
        return bool(self._jumps.any())

    @property
    def parameters(self) -> Tensor:
        return self.kinds

    def single(self, parameter: float) -> "Polyline":
        return Polyline([self.functions[int(parameter)]], torch.tensor(0))

    def after(self, inner: Piecewise) -> Piecewise:
        (function,) = self.functions
        return function.after(inner)

    def _evaluated(self, z: Tensor) -> Tensor:
        knots = self.knots.low[self.kinds]
        piece = (z[..., None] > knots).sum(-1)
        lines = self.gradients.low[self.kinds, piece] * z + self.intercepts.low[self.kinds, piece]
        nearest = piece.clamp_max(knots.shape[-1] - 1)
        return torch.where(
            z == self.knots.low[self.kinds, nearest], self.points.low[self.kinds, nearest], lines
        )

    def _own(self, table: Interval) -> Interval:
        return table.mapped(lambda end: end[self.kinds])

    def _met(self, z: Interval) -> tuple[Interval, Tensor, Tensor]:
        """The part of `z` in each piece, whether there is any, and the knots that `z` holds."""
        knots = self._own(self.knots)
        low = z.defined().low[..., None]
        high = z.defined().high[..., None]
        starts = torch.nn.functional.pad(knots.low, (1, 0), value=-math.inf)
        ends = torch.nn.functional.pad(knots.high, (0, 1), value=math.inf)
        parts = Interval(torch.maximum(low, starts), torch.minimum(high, ends))
        is_held = (low <= knots.high) & (knots.low <= high) & knots.low.isfinite()
        return parts, (parts.low <= parts.high) & (starts < math.inf), is_held

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        _, is_met, is_held = self._met(Interval(low, high))
        slopes = _hull(self._own(self.gradients), is_met)
        jumps = (is_held & self._jumps[self.kinds]).any(-1)
        return slopes.low.masked_fill(jumps, math.nan), slopes.high.masked_fill(jumps, math.nan)

    def values(self, z: Interval) -> Interval:
        parts, is_met, is_held = self._met(z)
        lines = parts * self._own(self.gradients) + self._own(self.intercepts)
        return _hull(lines, is_met) | _hull(self._own(self.points), is_held)


def jumps(function: Piecewise) -> list[bool]:
    """Whether it jumps at each knot, by however little."""
    return [len(set(sides)) > 1 for sides in function.sides()]


def _table(rows: Sequence[Sequence[Fraction]], width: int) -> Interval:
    ends = [[*map(around, row), *[(math.inf, math.inf)] * (width - len(row))] for row in rows]
    return Interval(*torch.tensor(ends, dtype=torch.float64).unbind(-1))


def _hull(intervals: Interval, counts: Tensor) -> Interval:
    low = torch.where(counts, intervals.low, math.inf).amin(-1)
    return Interval(low, torch.where(counts, intervals.high, -math.inf).amax(-1))

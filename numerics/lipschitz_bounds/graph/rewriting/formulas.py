"""An activation whose entries each apply one of some expressions, bounded by enclosing them cell by cell.

The line is cut at 0 and at the knots of the piecewise-linear parts. Between those, a function with bounded
enclosures of its derivative is continuous. At each of them, `continuity` must show that it is.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval, around
from numerics.lipschitz_bounds.graph.curves import Activation
from numerics.lipschitz_bounds.graph.rewriting.continuity import is_continuous
from numerics.lipschitz_bounds.graph.rewriting.enclosures import enclosed
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression

# The first cells: this many to a decade of |z|, between these powers of ten.
PER_DECADE = 8
DECADES = (-9, 9)
# A cell is split in this many while its slopes pass all that surely occur by this share of their range.
PARTS = 8
TOLERANCE = 1e-3
ROUNDS = 8
MAX_CELLS = 100_000


class Formula(Activation):
    """Entry i applies `expressions[kinds[i]]`. Where it may jump or be undefined, it gives NaN."""

    is_steep = True

    def __init__(self, expressions: Sequence[Expression], kinds: Tensor) -> None:
        self.expressions = expressions
        self.kinds = kinds
        self._surveys: dict[tuple[int, float, float], Survey] = {}
        super().__init__(self._evaluated, [])

    @property
    def is_partial(self) -> bool:
        return any(expression.is_partial for expression in self.expressions)

    def _evaluated(self, z: Tensor) -> Tensor:
        values = torch.empty_like(z)
        for kind, expression in enumerate(self.expressions):
            values[..., self.kinds == kind] = expression(z[..., self.kinds == kind])
        return values

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        _, _, least, greatest = self._ranges(Interval(low, high))
        return least, greatest

    def values(self, z: Interval) -> Interval:
        return Interval(*self._ranges(z)[:2])

    def _ranges(self, z: Interval) -> Tensor:
        """(4, entries): the ends of the values, then those of the slopes."""
        z = z.defined().mapped(lambda end: end.expand(self.kinds.shape))
        found = z.low.new_empty(4, len(self.kinds))
        for kind, expression in enumerate(self.expressions):
            own = self.kinds == kind
            key = kind, float(z.low[own].min()), float(z.high[own].max())
            if key not in self._surveys:
                self._surveys[key] = Survey(expression, *key[1:])
            found[:, own] = self._surveys[key].on(z.low[own], z.high[own])
        return found


class Survey:
    """Enclosures of `expression` on cells that cover the line from `low` to `high`.

    Attributes:
        cells: (cells, 2) in their order. They overlap where a knot is no float.
        ranges: (4, cells), as `Formula` gives them.
    """

    def __init__(self, expression: Expression, low: float, high: float) -> None:
        self.expression = expression
        self.lines = {part: part.pieces for part in expression.parts if part.pieces}
        self.knots = sorted({Fraction(0), *(knot for own in self.lines.values() for knot in own.knots)})
        # For each part: the number of its line on each piece between the `knots`.
        self._numbers = {
            part: torch.tensor([0, *itertools.accumulate(knot in set(own.knots) for knot in self.knots)])
            for part, own in self.lines.items()
        }
        self._ends = torch.tensor([around(knot) for knot in self.knots], dtype=torch.float64)
        self.cells, self.pieces = self._first_cells(low, high)
        self.ranges = self._enclosed(self.cells, self.pieces)
        for _ in range(ROUNDS):
            self._refine()
        is_defined = expression(self._ends.T).isfinite().all(0)
        self._jumps = ~(is_defined & torch.tensor([is_continuous(expression, knot) for knot in self.knots]))

    def _first_cells(self, low: float, high: float) -> tuple[Tensor, Tensor]:
        sizes = torch.logspace(*DECADES, PER_DECADE * (DECADES[1] - DECADES[0]), dtype=torch.float64)
        marks = torch.cat([-sizes.flip(0), sizes])
        starts = [-math.inf, *self._ends[:, 0].tolist()]
        stops = [*self._ends[:, 1].tolist(), math.inf]
        cells: list[tuple[float, float]] = []
        pieces = []
        for piece, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            first = max(start, low)
            last = min(stop, high)
            if first <= last:
                edges = [first, *marks[(first < marks) & (marks < last)].tolist(), last]
                cells += itertools.pairwise(edges)
                pieces += [piece] * (len(edges) - 1)
        return torch.tensor(cells, dtype=torch.float64), torch.tensor(pieces)

    def _enclosed(self, cells: Tensor, pieces: Tensor) -> Tensor:
        found = cells.new_empty(4, len(cells))
        is_finite = cells.isfinite().all(1)
        for chosen in [is_finite.nonzero()[:, 0], *(~is_finite).nonzero()]:
            lines = {part: numbers[pieces[chosen]] for part, numbers in self._numbers.items()}
            values, slopes = enclosed(self.expression, Interval(*cells[chosen].T), lines)
            found[:, chosen] = torch.stack(
                torch.broadcast_tensors(values.low, values.high, slopes.low, slopes.high)
            )
        return found

    def _refine(self) -> None:
        least, greatest = self.ranges[2:]
        top = least.nan_to_num(-math.inf, neginf=-math.inf).max()
        bottom = greatest.nan_to_num(math.inf, posinf=math.inf).min()
        margin = TOLERANCE * torch.maximum(top.abs(), bottom.abs())
        is_settled = (greatest <= top + margin) & (least >= bottom - margin)
        loose = ~is_settled & self.cells.isfinite().all(1)
        if not loose.any() or len(loose) + PARTS * int(loose.sum()) > MAX_CELLS:
            return
        starts, stops = self.cells[loose].T[..., None]
        inner = torch.lerp(starts, stops, torch.arange(1, PARTS, dtype=torch.float64) / PARTS)
        edges = torch.cat([starts, inner.clamp(starts, stops).cummax(1).values, stops], 1)
        counts = torch.where(loose, PARTS, 1)
        fresh = loose.repeat_interleave(counts)
        self.cells = self.cells.repeat_interleave(counts, 0)
        self.pieces = self.pieces.repeat_interleave(counts)
        self.ranges = self.ranges.repeat_interleave(counts, 1)
        self.cells[fresh] = edges.unfold(1, 2, 1).flatten(0, 1)
        self.ranges[:, fresh] = self._enclosed(self.cells[fresh], self.pieces[fresh])

    def on(self, low: Tensor, high: Tensor) -> Tensor:
        """The `ranges` over each of the intervals from `low` to `high`."""
        first = torch.searchsorted(self.cells[:, 1].cummax(0).values, low)
        last = torch.searchsorted(self.cells[:, 0].flip(0).cummin(0).values.flip(0), high, right=True) - 1
        signs = low.new_tensor([-1, 1, -1, 1])[:, None]
        found = _largest(signs * self.ranges, first, last)
        start = torch.searchsorted(self._ends[:, 1].contiguous(), low)
        stop = torch.searchsorted(self._ends[:, 0].contiguous(), high, right=True) - 1
        knots = torch.where(self._jumps, math.nan, -math.inf).double().expand(len(found), -1)
        return signs * torch.maximum(found, _largest(knots, start, stop))


def _largest(rows: Tensor, first: Tensor, last: Tensor) -> Tensor:
    """The maxima of `rows` over the columns from each `first` to its `last`; NaN wins."""
    found = rows.new_full((len(rows), len(first)), -math.inf)
    width = 1
    while rows.shape[1]:
        fits = last - first + 1 >= width
        found[:, fits] = torch.maximum(rows[:, first[fits]], rows[:, last[fits] + 1 - width])
        rows = torch.maximum(rows[:, :-width], rows[:, width:])
        width *= 2
    return found

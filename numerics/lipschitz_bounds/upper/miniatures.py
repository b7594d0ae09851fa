"""A small image that stands for all larger ones, for a filter with any border but a circular one.

Along an axis, call the first `depth` positions one slot, the last `depth` another, and each position between
them a slot of its own. Let A be a filter that keeps the size and reaches at most `depth` positions, times
weights on both sides that are equal in all the middle slots. Take a unit vector a of `span` entries, and the
windows u_j(p) = a(slot(p) - j) for all whole j. Then sum_j u_j(p) u_j(q) is the overlap k_t of `laurent`,
for t = |slot(p) - slot(q)|, and k_0 = 1. With B_pq = A_pq / k_t,

    y' A x = sum_j (u_j y)' B (u_j x) <= max_j |B_j| |y| |x|,

by Cauchy and Schwarz, where B_j is B on the rows and columns of window j. If there are `span` middle slots or
more, no window holds both ends. So it holds the start, the end or neither, and B_j is also a part of the B of
the length 2 `depth` + `span`. That one matrix bounds A at its own length and at every greater one.

It also bounds many shorter lengths. If the ends are S slots apart, take a = pi / (2 S) and the two windows
cos(a slot) and sin(a slot), of which each misses one end. They overlap by cos(a t). If the ratios
k_t / cos(a t) within A's reach form a positive definite Toeplitz matrix, they extend to one of any order
(Caratheodory). The columns of its square root, times either window, overlap by k_t again.

The other lengths are taken as they are. Several axes multiply their windows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.stencils import Axis
from numerics.lipschitz_bounds.upper.laurent import overlaps
from numerics.lipschitz_bounds.upper.layers import Read, Tap

# So many sides are kept once they are laid out, since many small images share each.
KEPT_SIDES = 256
KEPT_LENGTHS = 4096
# The least eigenvalue that the ratios must have. At any span and reach, their rounding is far less.
CLEARANCE = 1e-9


class Side(NamedTuple):
    """One axis of a small image. With a `span`, it stands for all greater lengths too."""

    length: int
    span: int = 0


class Sites(NamedTuple):
    """For each position of a small image: its kind, and for each tap what it reads and the 1 / k_t of that.

    A tap that reads a zero has the boost 0.
    """

    kinds: Tensor
    reads: Tensor
    boosts: Tensor


@dataclass(frozen=True)
class Ruler:
    """An axis of a fixed `length`, or of any if that is None. Positions of one kind share their weights."""

    length: int | None
    depth: int

    @property
    def kinds(self) -> int:
        """A length without a middle has its own."""
        long = 2 * self.depth + 1
        return long * (long + 1) // 2 if self.length is None else min(self.length, long)

    def sides(self, span: int, reach: int) -> list[Side]:
        """Those that together stand for the axis, for filters of this `reach` and a `span` above it."""
        last = Side(2 * self.depth + span, span)
        if self.length is None:
            shorter = (
                n for n in range(1, last.length) if not _is_covered(n - 2 * self.depth + 1, span, reach)
            )
            return [*map(Side, shorter), last]
        return [last if self.length > last.length else Side(self.length)]

    def kinds_at(self, positions: Tensor) -> Tensor:
        count = min(len(positions), 2 * self.depth + 1)
        surplus = len(positions) - count
        own = positions - (positions - self.depth).clamp(0, surplus)
        return own + count * (count - 1) // 2 if self.length is None else own


@lru_cache(KEPT_LENGTHS)
def _is_covered(apart: int, span: int, reach: int) -> bool:
    """Whether the small image of `span` stands for the length whose ends are so many slots `apart`."""
    if apart <= max(1, reach):
        return False
    distances = torch.arange(reach + 1)
    ratios = overlaps(span, reach) / torch.cos(distances.double() * (math.pi / (2 * apart)))
    ratios[0] -= CLEARANCE
    factor, failed = torch.linalg.cholesky_ex(ratios[(distances[:, None] - distances).abs()])
    return not failed and bool(factor.isfinite().all())


def sites(rulers: Sequence[Ruler], sides: Sequence[Side], taps: Sequence[Tap]) -> Sites:
    """Of a whole image. Its positions run slowest along the longest side, which keeps the band narrow."""
    kinds = torch.zeros(1, dtype=torch.long)
    reads = torch.zeros(1, len(taps), dtype=torch.long)
    boosts = torch.ones(1, len(taps), dtype=torch.float64)
    for ruler, side, along in zip(rulers, sides, zip(*taps, strict=True), strict=True):
        own = _along(ruler, side, along)
        kinds = (kinds[:, None] * ruler.kinds + own.kinds).flatten()
        reads = (reads[:, None] * side.length + own.reads).flatten(0, 1)
        boosts = (boosts[:, None] * own.boosts).flatten(0, 1)
    lengths = [side.length for side in sides]
    longest_first = sorted(range(len(sides)), key=lambda place: -lengths[place])
    order = torch.arange(len(kinds)).view(lengths).permute(longest_first).flatten()
    return Sites(kinds[order], order.argsort()[reads[order]], boosts[order])


@lru_cache(KEPT_SIDES)
def _along(ruler: Ruler, side: Side, taps: tuple[Read, ...]) -> Sites:
    positions = torch.arange(side.length)
    length = Length.fixed(side.length)
    places = {tap: Axis(length, length, border=tap.border).places(positions + tap.offset, 0) for tap in taps}
    reads = torch.stack([places[tap] for tap in taps], 1)
    boosts = (reads >= 0).double()
    reads = torch.where(reads >= 0, reads, positions[:, None])
    if side.span:
        slots = positions.clamp(ruler.depth - 1, side.length - ruler.depth)
        reach = max(abs(tap.offset) for tap in taps)
        boosts /= overlaps(side.span, reach)[(slots[:, None] - slots[reads]).abs()]
    return Sites(ruler.kinds_at(positions), reads, boosts)

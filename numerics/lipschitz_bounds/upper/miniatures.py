"""A small image that stands for all larger ones, for a filter with any border but a circular one.

Along an axis, call the first `depth` positions one slot, the last `depth` another, and each position between
them a slot of its own. Let A be a filter that keeps the size and reaches at most `depth` positions, times
weights on both sides that are equal in all the middle slots. Take a unit vector a of `span` entries, and the
windows u_j(p) = a(slot(p) - j) for all whole j. Then sum_j u_j(p) u_j(q) is the overlap k_t of `laurent`,
for t = |slot(p) - slot(q)|, and k_0 = 1. With B_pq = A_pq / k_t,

    y' A x = sum_j (u_j y)' B (u_j x) <= max_j |B_j| |y| |x|,

by Cauchy and Schwarz, where B_j is B on the rows and columns of window j. If there are `span` middle slots or
more, no window holds both ends. So it holds the start, the end or neither, and B_j is also a part of the B of
the length 2 `depth` + `span`. That one matrix bounds A at its own length and at every greater one. Shorter
lengths are taken as they are. Several axes multiply their windows.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.stencils import Axis
from numerics.lipschitz_bounds.upper.laurent import overlaps

# So many sides are kept once they are laid out, since many small images share each.
KEPT_SIDES = 256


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

    def sides(self, span: int) -> list[Side]:
        """Those that together stand for the axis."""
        last = Side(2 * self.depth + span, span)
        if self.length is None:
            return [*map(Side, range(1, last.length)), last]
        return [last if self.length > last.length else Side(self.length)]

    def kinds_at(self, positions: Tensor) -> Tensor:
        count = min(len(positions), 2 * self.depth + 1)
        surplus = len(positions) - count
        own = positions - (positions - self.depth).clamp(0, surplus)
        return own + count * (count - 1) // 2 if self.length is None else own


def reach(axis: Axis) -> int:
    return max(abs(axis.start), abs(axis.end))


def miniatures(rulers: Sequence[Ruler], span: int) -> list[tuple[Side, ...]]:
    """The small images that together stand for all."""
    return list(itertools.product(*(ruler.sides(span) for ruler in rulers)))


def sites(rulers: Sequence[Ruler], sides: Sequence[Side], axes: Sequence[Axis]) -> Sites:
    """Of a whole image. Its positions run slowest along the longest side, which keeps the band narrow."""
    kinds = torch.zeros(1, dtype=torch.long)
    reads = torch.zeros(1, 1, dtype=torch.long)
    boosts = torch.ones(1, 1, dtype=torch.float64)
    for ruler, side, axis in zip(rulers, sides, axes, strict=True):
        own = _along(ruler, side, axis)
        kinds = (kinds[:, None] * ruler.kinds + own.kinds).flatten()
        reads = (reads[:, None, :, None] * side.length + own.reads[:, None]).reshape(len(kinds), -1)
        boosts = (boosts[:, None, :, None] * own.boosts[:, None]).reshape(len(kinds), -1)
    lengths = [side.length for side in sides]
    longest_first = sorted(range(len(sides)), key=lambda place: -lengths[place])
    order = torch.arange(len(kinds)).view(lengths).permute(longest_first).flatten()
    return Sites(kinds[order], order.argsort()[reads[order]], boosts[order])


@lru_cache(KEPT_SIDES)
def _along(ruler: Ruler, side: Side, axis: Axis) -> Sites:
    positions = torch.arange(side.length)
    offsets = axis.start + axis.dilation * torch.arange(axis.taps)
    reads = replace(axis, source=Length.fixed(side.length)).places(positions[:, None] + offsets, 0)
    boosts = (reads >= 0).double()
    reads = torch.where(reads >= 0, reads, positions[:, None])
    if side.span:
        slots = positions.clamp(ruler.depth - 1, side.length - ruler.depth)
        boosts /= overlaps(side.span, reach(axis))[(slots[:, None] - slots[reads]).abs()]
    return Sites(ruler.kinds_at(positions), reads, boosts)

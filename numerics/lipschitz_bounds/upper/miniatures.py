"""Small images that stand for all larger ones, for filters with any border but a circular one.

Along an axis, call the first `depth` positions one slot, the last `depth` another, and each position between
them a slot of its own. Let A be a sum of filters that keep the size, and of their adjoints, each times
weights on both sides that are equal in all the middle slots. No tap reaches over `depth` positions. So no
middle position reads beyond an end, and no border moves a read farther away than its tap reaches.

**Long images.** Take a unit vector a of `span` entries, and the windows u_j(p) = a(slot(p) - j) for all whole
j. Then sum_j u_j(p) u_j(q) is the overlap k_t of `laurent`, for t = |slot(p) - slot(q)|, and k_0 = 1. With
B_pq = A_pq / k_t,

    y' A x = sum_j (u_j y)' B (u_j x) <= max_j |B_j| |y| |x|,

by Cauchy and Schwarz, where B_j is B on the rows and columns of window j. If there are `span` middle slots or
more, no window holds both ends. So it holds the start, the end or neither, and B_j is also a part of the B of
the length 2 `depth` + `span`. That one matrix bounds A at its own length and at every greater one.

**Shorter ones.** Let the ends be S <= `span` slots apart, with S above 1 and above the reach, so that there
is a middle. The windows cos(b slot) and sin(b slot), for b = pi / (2 S), each miss one end, and overlap by
cos(b t) > 0. If the ratios k_t / cos(b t) within the reach, which start with 1, form a positive definite
Toeplitz matrix, they extend to one of any order (Caratheodory). The columns of its square root, times either
window, overlap by k_t again, so the same matrix serves. The other lengths are taken as they are.

**Strides.** A filter with the stride s keeps the size, but is zero in all rows except every s-th. A window
then has to lie at the same place modulo s. One of the s lengths from 2 `depth` + `span` on has room for that,
and one of them ends as the image does, be that long or shorter. For a fixed length, that one will do if it
has s - 1 slots to spare.

Several axes multiply their windows.
"""

import itertools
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
KEPT_SIDES = 1024
KEPT_LENGTHS = 4096
# The least eigenvalue that the ratios must have. At any span and reach, their rounding is far less.
CLEARANCE = 1e-9


class Side(NamedTuple):
    """One axis of a small image. With a `span`, it stands for other lengths too."""

    length: int
    span: int = 0


# Small images that lie side by side: one for each choice of a side along each axis.
Sheet = Sequence[Sequence[Side]]


class Sites(NamedTuple):
    """For each position of a small image: its kind, and for each tap what it reads and the 1 / k_t of that.

    The boost is 0 where a tap reads a zero, and in the rows that a stride leaves out.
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

    def sides(self, span: int, reach: int, stride: int) -> list[Side]:
        """Those that together stand for the axis, for filters of this `reach` and a `span` above it."""
        least = 2 * self.depth + span
        if self.length is None:
            shorter = (n for n in range(1, least) if not _is_covered(n - 2 * self.depth + 1, span, reach))
            return [*map(Side, shorter), *(Side(least + more, span) for more in range(stride))]
        roomy = least + stride - 1
        alike = roomy + (self.length - roomy) % stride
        return [Side(alike, span) if self.length > alike else Side(self.length)]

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


def sites(rulers: Sequence[Ruler], sheet: Sheet, taps: Sequence[Tap]) -> Sites:
    """Of a whole sheet. Its positions run slowest along the longest axis, which keeps the band narrow."""
    kinds = torch.zeros(1, dtype=torch.long)
    reads = torch.zeros(1, len(taps), dtype=torch.long)
    boosts = torch.ones(1, len(taps), dtype=torch.float64)
    for ruler, sides, along in zip(rulers, sheet, zip(*taps, strict=True), strict=True):
        own = _end_to_end([_along(ruler, side, along) for side in sides])
        kinds = (kinds[:, None] * ruler.kinds + own.kinds).flatten()
        reads = (reads[:, None] * len(own.kinds) + own.reads).flatten(0, 1)
        boosts = (boosts[:, None] * own.boosts).flatten(0, 1)
    lengths = lengths_of(sheet)
    longest_first = sorted(range(len(sheet)), key=lambda place: -lengths[place])
    order = torch.arange(len(kinds)).view(lengths).permute(longest_first).flatten()
    return Sites(kinds[order], order.argsort()[reads[order]], boosts[order])


def lengths_of(sheet: Sheet) -> list[int]:
    return [sum(side.length for side in sides) for sides in sheet]


def sheets(sides: Sheet, positions: int) -> list[Sheet]:
    """The small images of `sides`, in sheets of about so many `positions` whose bands are no wider.

    One factorisation then serves many. They differ only along the axis on which each is longest.
    """
    found: list[Sheet] = []
    latest: dict[tuple[int, tuple[Side, ...]], list[Side]] = {}
    for image in itertools.product(*sides):
        place = image.index(max(image))
        others = image[:place] + image[place + 1 :]
        row = latest.get((place, others))
        across = math.prod(side.length for side in others)
        if row is None or across * sum(side.length for side in row) >= positions:
            row = latest[place, others] = []
            found.append([row if axis == place else [side] for axis, side in enumerate(image)])
        row.append(image[place])
    return found


def _end_to_end(parts: list[Sites]) -> Sites:
    starts = itertools.accumulate((len(part.kinds) for part in parts), initial=0)
    moved = [part._replace(reads=part.reads + start) for part, start in zip(parts, starts, strict=False)]
    return Sites(*map(torch.cat, zip(*moved, strict=True)))


@lru_cache(KEPT_SIDES)
def _along(ruler: Ruler, side: Side, taps: tuple[Read, ...]) -> Sites:
    positions = torch.arange(side.length)
    length = Length.fixed(side.length)
    places = {tap: Axis(length, length, border=tap.border).places(positions + tap.offset, 0) for tap in taps}
    reads = torch.stack([places[tap] for tap in taps], 1)
    is_kept = positions[:, None] % torch.tensor([tap.stride for tap in taps]) == 0
    boosts = ((reads >= 0) & is_kept).double()
    reads = torch.where(reads >= 0, reads, positions[:, None])
    if side.span:
        slots = positions.clamp(ruler.depth - 1, side.length - ruler.depth)
        reach = max(abs(tap.offset) for tap in taps)
        boosts /= overlaps(side.span, reach)[(slots[:, None] - slots[reads]).abs()]
    return Sites(ruler.kinds_at(positions), reads, boosts)

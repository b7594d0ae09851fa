"""Matrices of trigonometric polynomials, and finitely many matrices whose convex hull holds all their values.

Let W(w) = sum_t W_t exp(i t w) with |t| <= n. Take N > 2n points w_j = 2 pi j / N, any real vector a of N - n
entries, and k_t = sum_l a_l a_(l+t) / sum_l a_l^2. The weights

    l_j(w) = |sum_l a_l exp(i l (w - w_j))|^2 / (N sum_l a_l^2)

are not negative. Since no two frequencies in play differ by N, sum_j l_j(w) exp(i t w_j) = k_t exp(i t w),
and t = 0 shows that they sum to 1. So W(w) is a convex combination of the values at the w_j of the polynomial
with the taps W_t / k_t, with weights that do not depend on W. Several axes multiply their weights. A sine
window a gives 1 / k_1 = 1 / cos(pi / N) for n = 1: the polygon around the unit circle.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, slop
from numerics.lipschitz_bounds.graph.convolution import symbol_error
from numerics.lipschitz_bounds.graph.stencils import Axis, Stencil
from numerics.lipschitz_bounds.upper.ellipsoid import Linear

# The most entries of all the taps of one polynomial, and of the pairs of taps in a product.
MAX_ENTRIES = 1 << 25


@dataclass(frozen=True, eq=False)
class Laurent:
    """The `taps` (count, m, n) at the distinct `offsets` (count, axes).

    The sizes of the taps sum to at most `envelope` (m, n), and their errors to at most `error` times that.
    """

    offsets: Tensor
    taps: Tensor
    envelope: Tensor
    error: float = 0.0

    @classmethod
    def exact(cls, offsets: Tensor, taps: Tensor) -> "Laurent":
        return cls(offsets, taps, taps.abs().sum(0) * (1 + slop(len(taps))))

    @classmethod
    def constant(cls, matrix: Tensor, axes: int) -> "Laurent":
        return cls.exact(torch.zeros(1, axes, dtype=torch.long), matrix[None])

    @classmethod
    def of(cls, stencil: Stencil, phases: Sequence[int]) -> "Laurent":
        """The stencil on the whole plane, from cells of `phases` positions to those of the target.

        The entries of a cell are ordered by channel, then by position.
        """
        targets = [
            count * axis.spacing // axis.stride for axis, count in zip(stencil.axes, phases, strict=True)
        ]
        outputs, inputs = stencil.shape
        size = outputs * math.prod(targets) * inputs * math.prod(phases)
        _check_size(size)
        kernel = stencil.ungrouped()
        found: dict[tuple[int, ...], Tensor] = {}
        for reads in itertools.product(*map(_reads, stencil.axes, phases, targets)):
            cell, row, column, tap = zip(*reads, strict=True)
            if cell not in found:
                _check_size(size * (len(found) + 1))
                found[cell] = kernel.new_zeros(outputs, *targets, inputs, *phases)
            found[cell][:, *row, :, *column] = kernel[:, :, *tap]
        taps = torch.stack(list(found.values())).view(len(found), outputs * math.prod(targets), -1)
        return cls.exact(torch.tensor(list(found)), taps)

    @property
    def is_constant(self) -> bool:
        return not self.offsets.any()

    @property
    def middle(self) -> Tensor:
        return (self.offsets.amin(0) + self.offsets.amax(0)).div(2, rounding_mode="floor")

    def shifted(self, by: Tensor) -> "Laurent":
        return replace(self, offsets=self.offsets + by)

    def after(self, first: "Laurent") -> "Laurent":
        """The composition."""
        rows, inner = self.envelope.shape
        _check_size(len(self.taps) * len(first.taps) * rows * first.envelope.shape[1])
        offsets = (self.offsets[:, None] + first.offsets).flatten(0, 1)
        products = torch.einsum("sij,tjk->stik", self.taps, first.taps).flatten(0, 1)
        rounding = slop(inner * min(len(self.taps), len(first.taps)))
        error = (self.error + first.error + self.error * first.error + rounding) * (1 + slop(1))
        envelope = self.envelope @ first.envelope * (1 + 2 * rounding) + FLOOR**2
        return _gathered(offsets, products, envelope, error)

    def __add__(self, other: "Laurent") -> "Laurent":
        offsets = torch.cat([self.offsets, other.offsets])
        envelope = (self.envelope + other.envelope) * (1 + slop(1))
        error = max(self.error, other.error) + slop(1)
        return _gathered(offsets, torch.cat([self.taps, other.taps]), envelope, error)

    @classmethod
    def stacked(cls, parts: Sequence["Laurent"]) -> "Laurent":
        """One above the other."""
        heights = [len(part.envelope) for part in parts]
        _check_size(sum(len(part.taps) for part in parts) * sum(part.envelope.numel() for part in parts))
        taps = [
            torch.nn.functional.pad(part.taps, (0, 0, sum(heights[:place]), sum(heights[place + 1 :])))
            for place, part in enumerate(parts)
        ]
        offsets = torch.cat([part.offsets for part in parts])
        envelope = torch.cat([part.envelope for part in parts])
        return _gathered(offsets, torch.cat(taps), envelope, max(part.error for part in parts))

    def inflated(self, grid: Sequence[int], degrees: Sequence[int]) -> "Laurent":
        """The polynomial whose values on `grid` surround all of this one's. `degrees` bound its offsets."""
        factors = torch.ones(len(self.taps), dtype=torch.float64)
        for offsets, points, degree in zip(self.offsets.T, grid, degrees, strict=True):
            factors = factors / overlaps(points - degree, degree)[offsets.abs()]
        rounding = slop(2 * sum(grid) + 2 * len(grid))
        envelope = self.envelope * factors.max() * (1 + 2 * rounding) + FLOOR**2
        return Laurent(self.offsets, self.taps * factors[:, None, None], envelope, self.error + rounding)

    def at(self, frequencies: Tensor, grid: Sequence[int]) -> Linear:
        """Its values at the angles 2 pi `frequencies` / `grid`, for whole `frequencies` (count, axes)."""
        lengths = torch.tensor(grid)
        turns = ((frequencies[:, None] * self.offsets % lengths).double() / lengths).sum(-1)
        flat = self.taps.flatten(1)
        parts = [wave(2 * math.pi * turns) @ flat for wave in (torch.cos, torch.sin)]
        rounding = symbol_error(len(flat))
        envelope = self.envelope * (1 + 2 * rounding) + FLOOR**2
        return Linear(torch.complex(*parts).view(-1, *envelope.shape), envelope, self.error + rounding)


def overlaps(length: int, degree: int) -> Tensor:
    """k_0, ..., k_degree for a sine window of `length` entries. Their relative error is slop(2 length)."""
    if length <= degree:
        raise ValueError(f"a window of {length} entries is too short for taps {degree} apart")
    window = torch.sin(torch.arange(1, length + 1, dtype=torch.float64) * (math.pi / (length + 1)))
    sums = torch.stack([window[shift:] @ window[: length - shift] for shift in range(degree + 1)])
    return sums / sums[0]


def _reads(axis: Axis, phases: int, targets: int) -> list[tuple[int, int, int, int]]:
    """(cell read, position written, position read, tap), for the taps of one cell of the target."""
    reads = []
    for position, tap in itertools.product(range(targets), range(axis.taps)):
        place, rest = divmod(axis.stride * position + axis.start + axis.dilation * tap, axis.spacing)
        if not rest:
            reads.append((place // phases, position, place % phases, tap))
    return reads


def _gathered(offsets: Tensor, taps: Tensor, envelope: Tensor, error: float) -> Laurent:
    """With the taps of equal offsets added."""
    distinct, places = offsets.unique(dim=0, return_inverse=True)
    sums = taps.new_zeros(len(distinct), *taps.shape[1:]).index_add_(0, places, taps)
    return Laurent(distinct, sums, envelope, error)


def _check_size(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise ValueError(f"its filters have over {MAX_ENTRIES:,} entries")

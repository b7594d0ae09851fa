"""Consecutive layers of a stack, bounded together by the norm of one banded matrix.

Write a layer as Z = W K G / W', with its kernel K and gains G, and with invertible diagonal weights W after
it and W' before it. Weights commute with slopes. So the weighted differences u_0, ..., u_m at the levels of a
piece have u_m = z_m and, before that, u_k = s z_k, where z_k = Z_k u_(k-1) and each s lies in [-q, 1] for its
dip q. Entry by entry, then,

    u_k^2 - (1 - q) u_k z_k - q z_k^2 <= 0.

Let A be the symmetric matrix that joins each u_k to u_(k-1): by Z_m for the last, and by (1 - q) Z_k / 2 for
the others. Where q > 0, level k also has a spare entry t_k, joined to u_(k-1) alone, by sqrt(q) Z_k. If
|A| <= r, then r |v|^2 >= v' A v. For v made of u_k / r^k and t_k = sqrt(q) z_k / r^k, this says

    |u_0|^2 + sum_(0<k<m) (u_k^2 - (1 - q) u_k z_k - q z_k^2) / r^(2k) >= |u_m|^2 / r^(2m).

So the piece stretches by at most r^m. This is LipSDP's inequality, with multipliers W^2. A joins only even
levels to odd ones, so |A| is the norm of that one block, which `miniatures` bounds at every size.
"""

import itertools
import math
from collections.abc import Generator, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.blocks import MAX_BAND, Blocks
from numerics.lipschitz_bounds.core.outward import slop, times
from numerics.lipschitz_bounds.core.work import OVERHEAD
from numerics.lipschitz_bounds.upper.layers import Layer, Tap
from numerics.lipschitz_bounds.upper.miniatures import Ruler, Sheet, lengths_of, sheets, sites

# A dip up to this, as rounding leaves of a slope of 0, gets no spare entry. Those of one level are a part of
# A times at most 2 sqrt(q) / (1 - q). No two levels share a row or a column, so only the largest adds to |A|.
SLIGHT_DIP = 1e-10
# Limits on time and memory: the span, and the small images of one piece.
MAX_SPAN = 1024
MAX_MINIATURES = 4096
# Small images are factorised together until their levels' pairs of entries number about so many.
SHEET_ENTRIES = 1 << 18
# The model of costs: an entry of a band or a block, a pair of blocks, and the small operations of a
# factorisation and of each layer in it.
ENTRY_FLOPS = 100
PAIR_FLOPS = 500
BAND_CALLS = 100
LAYER_CALLS = 30
BLOCK_SPEED = 2  # of products of blocks, over the usual rate

# What multiplies a layer's inputs and its outputs, (kinds of position, channels).
Scales = tuple[Tensor, Tensor]


class Joint(NamedTuple):
    """What joins a level to the next in A: `kernel` (outputs, inputs, `taps`), with its factors.

    Attributes:
        channels: that of the layer, for each output. The spare entries come last.
        shares: the factor of each output that its dip gives.
    """

    kernel: Tensor
    taps: tuple[Tap, ...]
    channels: Tensor
    shares: Tensor


class Piece:
    """`layers` on the small images of `rulers` and `span`. Their kernels may be off by the share `error`.

    Attributes:
        widths: the entries of each level at one position.
    """

    def __init__(self, layers: Sequence[Layer], rulers: Sequence[Ruler], span: int, error: float) -> None:
        self.rulers = rulers
        self.span = span
        self.error = error
        dips = [layer.dips for layer in layers[1:]]
        self.joints = list(itertools.starmap(_joint, itertools.zip_longest(layers, dips)))
        self.widths = [len(layers[0].gains), *(len(joint.kernel) for joint in self.joints)]
        self._totals = [sum(self.widths[parity::2]) for parity in (0, 1)]
        self.reaches = [max(own) for own in zip(*(layer.reaches for layer in layers), strict=True)]
        self._slight_dip = max((float((own * (own <= SLIGHT_DIP)).max()) for own in dips), default=0.0)

    @property
    def sides(self) -> Sheet:
        """All of its small images."""
        strides = [read.stride for read in self.joints[-1].taps[0]]
        axes = zip(self.rulers, self.reaches, strides, strict=True)
        return [ruler.sides(self.span, reach, stride) for ruler, reach, stride in axes]

    @cached_property
    def _sheets(self) -> list[Sheet]:
        return sheets(self.sides, SHEET_ENTRIES // math.prod(self._totals))

    def flops(self) -> float:
        """What its proof takes, roughly; infinity if it is too large."""
        if not max(self.reaches) < self.span <= MAX_SPAN or math.prod(map(len, self.sides)) > MAX_MINIATURES:
            return math.inf
        return sum(map(self._flops_on, self._sheets))

    def _flops_on(self, sheet: Sheet) -> float:
        width, height = sorted(self._totals)
        lengths = sorted(lengths_of(sheet))
        positions = math.prod(lengths)
        apart = sum(2 * max(self.reaches) * math.prod(lengths[:place]) for place in range(len(lengths)))
        band = width * min(positions, apart + 1)
        taps = sum(len(joint.taps) for joint in self.joints)
        fan = min(positions, taps, math.prod(2 * reach + 1 for reach in self.reaches))
        parts = positions * sum(joint.kernel.numel() for joint in self.joints)
        entries = positions * width * band, positions * fan * width * height, parts
        if max(entries) > MAX_BAND:
            return math.inf
        gram = positions * fan**2 * (height * width**2 + PAIR_FLOPS)
        calls = BAND_CALLS + LAYER_CALLS * len(self.joints) + fan**2
        return (entries[0] * band + gram) / BLOCK_SPEED + ENTRY_FLOPS * sum(entries) + calls * OVERHEAD

    def bound(self, scales: Sequence[Scales], level: float) -> Generator[float, None, float]:
        """What `level` proves if it lies above the square of |A|; infinity if not."""
        if math.isinf(self.flops()):
            raise ValueError(f"these layers cannot be bounded with the span {self.span}")
        largest = 0.0
        for sheet in self._sheets:
            yield self._flops_on(sheet)
            largest = max(largest, self._matrix(scales, sheet).norm_at(level))
            if math.isinf(largest):
                break
        largest = times(largest, 1 + 3 * math.sqrt(self._slight_dip))
        total = 1.0
        for _ in self.joints:
            total = times(total, largest)
        return total

    def _matrix(self, scales: Sequence[Scales], sheet: Sheet) -> Blocks:
        """The block of A whose columns are the levels of the parity with fewer entries."""
        narrow = self._totals.index(min(self._totals))
        starts = [sum(self.widths[level % 2 : level : 2]) for level in range(len(self.widths))]
        by_taps = {taps: sites(self.rulers, sheet, taps) for taps in {joint.taps for joint in self.joints}}
        laid_out = [by_taps[joint.taps] for joint in self.joints]
        places = []
        for level, (_, reads, _) in enumerate(laid_out):
            ends = torch.arange(len(reads)).repeat_interleave(reads.shape[1]), reads.flatten()
            places.append(ends if level % 2 == narrow else ends[::-1])
        rows, columns = map(torch.cat, zip(*places, strict=True))
        # Each axis rounds an overlap. Two more such allowances cover the products, and the shares.
        error = self.error + (len(sheet) + 2) * slop(2 * self.span)
        matrix = Blocks(rows, columns, (self._totals[1 - narrow], self._totals[narrow]), error)
        for level, (joint, (before, after)) in enumerate(zip(self.joints, scales, strict=True)):
            kinds, reads, boosts = laid_out[level]
            outputs = (after[:, joint.channels] * joint.shares)[kinds]
            parts = (outputs[:, None] * boosts[..., None])[..., None] * before[kinds[reads]][:, :, None]
            parts = parts.mul_(joint.kernel.permute(2, 0, 1)).flatten(0, 1)
            if level % 2 == narrow:
                matrix.add(*places[level], (starts[level + 1], starts[level]), parts)
            else:
                matrix.add(*places[level], (starts[level], starts[level + 1]), parts.mT)
        return matrix


def _joint(layer: Layer, dips: Tensor | None) -> Joint:
    """`dips` are those after the layer; the last has none."""
    channels = torch.arange(len(layer.kernel))
    if dips is None:
        return Joint(layer.kernel, layer.taps, channels, torch.ones(len(channels), dtype=torch.float64))
    spare = channels[dips > SLIGHT_DIP]
    channels = torch.cat([channels, spare])
    return Joint(
        layer.kernel[channels], layer.taps, channels, torch.cat([(1 - dips) / 2, dips[spare].sqrt()])
    )

"""A filter on several of a stack's small images at once, for the searches."""

import math
from collections.abc import Sequence

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.work import OVERHEAD
from numerics.lipschitz_bounds.upper.layers import Tap
from numerics.lipschitz_bounds.upper.miniatures import Ruler, Sheet, lengths_of, sites
from numerics.lipschitz_bounds.upper.pieces import Piece

# A limit on memory: the entries that a search keeps for all layers, with those that one gathers.
MAX_ENTRIES = 1 << 26
# The model of costs: an entry that is gathered, and the small operations of one pass.
GATHER_FLOPS = 25
PASS_CALLS = 10


def sample(piece: Piece, count: int) -> Sheet:
    """Small images. Of the short lengths that share their weights, they have the `count` least."""
    chosen = []
    for ruler, sides in zip(piece.rulers, piece.sides, strict=True):
        longest = 2 * ruler.depth + count if ruler.length is None else math.inf
        chosen.append([side for side in sides if side.span or side.length <= longest])
    return chosen


class Layout:
    """Where the `taps` read in a `sheet`.

    Attributes:
        kinds: of the positions.
        reading: (taps * positions, positions) takes what each tap reads, with its boost.
        writing: (positions, taps * positions) adds each tap's result to the position that reads it.
    """

    def __init__(self, rulers: Sequence[Ruler], sheet: Sheet, taps: Sequence[Tap]) -> None:
        self.kinds, places, factors = sites(rulers, sheet, taps)
        reads = places.numpy()
        boosts = factors.flatten().float().numpy()
        count = len(reads)
        own = np.arange(count).repeat(len(taps))
        offsets = np.tile(count * np.arange(len(taps)), count)
        shape = count, count * len(taps)
        self.reading = scipy.sparse.csr_array((boosts, (reads.flatten(), own + offsets)), shape).T.tocsr()
        self.writing = scipy.sparse.csr_array((boosts, (own, reads.flatten() + offsets)), shape)


class Mosaic:
    """`kernel` (outputs, inputs, taps) on batches (positions, count, channels), in float32.

    The taps are gathered on the side with fewer channels.
    """

    def __init__(self, layout: Layout, kernel: Tensor) -> None:
        self.layout = layout
        self.kernel = kernel.permute(2, 1, 0).float().contiguous()
        self._narrows = kernel.shape[0] <= kernel.shape[1]
        self._moves = layout.writing if self._narrows else layout.reading
        self._moves_back = self._moves.T

    def flops(self, count: int) -> float:
        """Of one pass."""
        taps, inputs, outputs = self.kernel.shape
        each = taps * (inputs * outputs / 2 + GATHER_FLOPS * min(inputs, outputs))
        return len(self.layout.kinds) * count * each + PASS_CALLS * OVERHEAD

    def __call__(self, x: Tensor) -> Tensor:
        return (_mixed_first if self._narrows else _gathered_first)(x, self.kernel, self._moves)

    def adjoint(self, y: Tensor) -> Tensor:
        return (_gathered_first if self._narrows else _mixed_first)(y, self.kernel.mT, self._moves_back)


def _mixed_first(x: Tensor, kernel: Tensor, moves: scipy.sparse.sparray) -> Tensor:
    mixed = torch.bmm(x.flatten(0, 1).expand(len(kernel), -1, -1), kernel)
    sums = moves @ mixed.view(moves.shape[1], -1).numpy()
    return torch.from_numpy(sums).view(*x.shape[:2], -1)


def _gathered_first(x: Tensor, kernel: Tensor, moves: scipy.sparse.sparray) -> Tensor:
    patches = torch.from_numpy(moves @ x.flatten(1).numpy()).view(len(kernel), -1, x.shape[2])
    return torch.addbmm(x.new_zeros(()), patches, kernel, beta=0).view(*x.shape[:2], -1)


def mosaics(piece: Piece, kernels: Sequence[Tensor], lengths: int, batch: int) -> list[Mosaic]:
    """The piece's layers with these `kernels`, on its `sample`. Raises ValueError if `batch` is too large."""
    sheet = sample(piece, lengths)
    positions = math.prod(lengths_of(sheet))
    gathered = max(kernel.shape[2] * min(kernel.shape[:2]) for kernel in kernels)
    if positions * batch * (gathered + 2 * sum(piece.widths)) > MAX_ENTRIES:
        raise ValueError(f"its small images have over {MAX_ENTRIES:,} entries")
    layouts = {taps: Layout(piece.rulers, sheet, taps) for taps in {joint.taps for joint in piece.joints}}
    return [Mosaic(layouts[joint.taps], kernel) for joint, kernel in zip(piece.joints, kernels, strict=True)]

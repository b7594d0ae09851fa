"""Banded matrices of dense blocks, and proved bounds on their norm."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, slop, up
from numerics.lipschitz_bounds.core.sparse import MAX_BAND, banded_norm
from numerics.lipschitz_bounds.core.work import PIECE_ENTRIES


@dataclass(frozen=True, eq=False)
class Blocks:
    """The sum of `blocks` (count, m, n) at the block `rows` and `columns`, which may repeat.

    Each entry of a block may be off by the share `error`, or by underflow.
    """

    rows: Tensor
    columns: Tensor
    blocks: Tensor
    error: float

    def norm_at(self, level: float) -> float:
        """The norm that a Cholesky factorisation of `level` less the Gram matrix proves; or infinity."""
        _, height, width = self.blocks.shape
        if height < width:
            return Blocks(self.columns, self.rows, self.blocks.mT, self.error).norm_at(level)
        fan = int(max(self.rows.bincount().max(), self.columns.bincount().max()))
        # The square of a bound on the norm of the blocks' sizes, to which all rounding is relative.
        square = 2 * fan * float(torch.linalg.vector_norm(self.blocks).square()) + FLOOR**2
        gram_error = slop(height + fan**2) * square + FLOOR**2
        norm = banded_norm(self._negated_gram(), level, gram_error)
        return up(norm + self.error * math.sqrt(square) + FLOOR)

    def _negated_gram(self) -> np.ndarray:
        """Its lower triangle, as LAPACK stores a band."""
        left, right = self._pairs()
        count = int(self.columns.max()) + 1
        width = self.blocks.shape[2]
        distances = self.columns[left] - self.columns[right]
        shape = (int(distances.max()) + 1) * width, count * width
        if math.prod(shape) > MAX_BAND:
            raise ValueError(f"a band has over {MAX_BAND:,} entries")
        band = np.zeros(shape, order="F")
        by_columns = torch.from_numpy(band.T).view(count, width, -1)
        for distance in distances.unique().tolist():
            sums = self.blocks.new_zeros(count, width, width)
            chosen = (distances == distance).nonzero()[:, 0]
            for piece in chosen.split(max(1, PIECE_ENTRIES // self.blocks[0].numel())):
                products = self.blocks[right[piece]].mT @ self.blocks[left[piece]]
                sums.index_add_(0, self.columns[right[piece]], products, alpha=-1)
            # Entry (i, j) of such a block lies distance * width + i - j below the diagonal.
            j, i = torch.triu_indices(width, width, -distance * width)
            by_columns[:, j, distance * width + i - j] = sums[:, j, i]
        return band

    def _pairs(self) -> tuple[Tensor, Tensor]:
        """All pairs of blocks in one row, of which the first has no earlier column than the second."""
        count = len(self.rows)
        members = scipy.sparse.csr_array((np.ones(count), (np.arange(count), self.rows.numpy())))
        left, right = (torch.from_numpy(own).long() for own in (members @ members.T).tocoo().coords)
        is_lower = self.columns[left] >= self.columns[right]
        return left[is_lower], right[is_lower]

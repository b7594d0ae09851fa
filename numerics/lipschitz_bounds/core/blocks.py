"""Banded matrices of dense blocks, and proved bounds on their norm."""

import itertools
import math
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, slop, up
from numerics.lipschitz_bounds.core.sparse import banded_norm

# A limit on memory: the entries of the Gram matrix's band.
MAX_BAND = 1 << 26


class Blocks:
    """A matrix of blocks of one `shape`, zero at first. Wide blocks take more time than their transposes.

    `rows` and `columns` list every place that will be added to, as often as it will be. They should lie on
    few diagonals. Each entry that is added may be off by the share `error`, or by underflow.
    """

    def __init__(self, rows: Tensor, columns: Tensor, shape: tuple[int, int], error: float) -> None:
        self.error = error
        self._count = int(max(rows.max(), columns.max())) + 1
        self._shifts = (columns - rows).unique()
        self._repeats = int(self._places(rows, columns).bincount().max())
        self._diagonals = torch.zeros(len(self._shifts), self._count, *shape, dtype=torch.float64)
        self._squares = 0.0

    def _places(self, rows: Tensor, columns: Tensor) -> Tensor:
        return torch.searchsorted(self._shifts, columns - rows) * self._count + rows

    def add(self, rows: Tensor, columns: Tensor, corner: tuple[int, int], parts: Tensor) -> None:
        """Add `parts` (count, m, n) to these blocks, from the entry `corner` of each on."""
        top, left = corner
        _, height, width = parts.shape
        target = self._diagonals.flatten(0, 1)[:, top : top + height, left : left + width]
        target.index_add_(0, self._places(rows, columns), parts)
        self._squares += float(torch.linalg.vector_norm(parts).square())

    def norm_at(self, level: float) -> float:
        """The norm that a Cholesky factorisation of `level` less the Gram matrix proves; or infinity."""
        # The square of a bound on the norm of the parts' sizes, to which all rounding is relative.
        square = 2 * self._repeats * self._squares + FLOOR**2
        diagonals, _, height, _ = self._diagonals.shape
        gram_error = slop(diagonals * height) * square + FLOOR**2
        norm = banded_norm(self._negated_gram(), level, gram_error)
        return up(norm + (self.error + slop(self._repeats)) * math.sqrt(square) + FLOOR)

    def _negated_gram(self) -> np.ndarray:
        """Its lower triangle, as LAPACK stores a band."""
        count = self._count
        width = self._diagonals.shape[3]
        pairs = defaultdict(list)
        diagonals = zip(self._shifts.tolist(), self._diagonals, strict=True)
        for (shift, earlier), (beyond, later) in itertools.combinations_with_replacement(diagonals, 2):
            # The rows in which both diagonals lie inside the matrix.
            start = max(0, -shift)
            stop = min(count, count - beyond)
            if start < stop:
                pairs[beyond - shift].append((start + shift, earlier[start:stop], later[start:stop]))
        # One row more than a block has keeps the entries of a block at distinct addresses.
        height = max((max(pairs) + 1) * width, width + 1)
        if height * count * width > MAX_BAND:
            raise ValueError(f"a band has over {MAX_BAND:,} entries")
        band = np.zeros((height, count * width), order="F")
        for distance, factors in pairs.items():
            sums = self._diagonals.new_zeros(count - distance, width, width)
            for column, earlier, later in factors:
                sums[column : column + len(earlier)].baddbmm_(earlier.mT, later, alpha=-1)
            # Entry (j, i) of such a block lies in column j of its own, distance * width + i - j down.
            strides = width * height, height - 1, 1
            target = torch.from_numpy(band.T).as_strided(sums.shape, strides, distance * width)
            target += sums if distance else sums.triu()
        return band

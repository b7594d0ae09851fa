"""Sparse matrices that carry a bound on their rounding error, and proved bounds on their norm."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from numerics.lipschitz_bounds.core.outward import FLOOR, slop, times, up

# Limits on time and memory: the products of entries in one product of matrices, and the entries of a band.
MAX_PRODUCTS = 1 << 27
MAX_BAND = 1 << 25
# A product of dense matrices does so many multiplications in the time of one between sparse ones.
DENSE_SPEED = 200
# The steps that refine the weights of Schur's test, and the least weight.
SCHUR_STEPS = 30
LEAST_WEIGHT = 1e-8


@dataclass(frozen=True, eq=False)
class Rounded:
    """A matrix that lies within `error` of `matrix`, in the spectral norm."""

    matrix: scipy.sparse.csr_array
    error: float = 0.0

    @staticmethod
    def identity(size: int) -> "Rounded":
        return Rounded(scipy.sparse.eye_array(size, format="csr"))

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @cached_property
    def T(self) -> "Rounded":
        return Rounded(self.matrix.T.tocsr(), self.error)

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The entries of each row, and of each column."""
        return np.diff(self.matrix.indptr), np.bincount(self.matrix.indices, minlength=self.shape[1])

    @cached_property
    def fan(self) -> int:
        return max(int(counts.max()) for counts in self.counts)

    @cached_property
    def _size(self) -> float:
        return self._schur(1)

    def _schur(self, steps: int) -> float:
        """A bound on the norm of |M|: for any v > 0, its square is at most max |M|'|M| v / v."""
        sizes = abs(self.matrix)
        weights = np.ones(self.shape[1])
        least = math.inf
        with np.errstate(all="ignore"):
            for _ in range(steps):
                image = sizes.T @ (sizes @ weights) + FLOOR**2
                least = min(least, (image / weights).max())
                weights = image / image.max() + LEAST_WEIGHT
        return up(math.sqrt(least) * (1 + slop(2 * self.fan)))

    def rough_norm(self, steps: int = 1) -> float:
        """It tends to the norm if no entry is negative."""
        return up((self._size if steps == 1 else self._schur(steps)) + self.error)

    def products(self, first: "Rounded") -> int:
        """The products of entries in `after`."""
        return int(self.counts[1] @ first.counts[0].astype(np.int64))

    def work(self, first: "Rounded") -> float:
        """That of `after`, counted in such products; infinity if it is too large."""
        products = self.products(first)
        return min(products if products <= MAX_PRODUCTS else math.inf, self._dense_work(first))

    def _dense_work(self, first: "Rounded") -> float:
        rows, inner = self.shape
        columns = first.shape[1]
        entries = rows * inner, inner * columns, rows * columns
        return rows * inner * columns / DENSE_SPEED + sum(entries) if max(entries) <= MAX_BAND else math.inf

    def after(self, first: "Rounded") -> "Rounded":
        work = self.work(first)
        if math.isinf(work):
            raise ValueError(f"a product of sparse matrices has over {MAX_PRODUCTS:,} terms")
        inherited = times(self.error, first.rough_norm()) + times(self._size, first.error)
        if work == self._dense_work(first):
            product = scipy.sparse.csr_array(self.matrix.toarray() @ first.matrix.toarray())
        else:
            product = self.matrix @ first.matrix
        return Rounded(product, up(inherited + slop(self.fan) * self._size * first._size + FLOOR))

    def plus(self, factor: float, other: "Rounded") -> "Rounded":
        """The sum with a multiple of `other`."""
        rounding = slop(2) * (self._size + abs(factor) * other._size) + FLOOR
        return Rounded(
            self.matrix + factor * other.matrix, up(self.error + abs(factor) * other.error + rounding)
        )


class Band:
    """The smaller Gram matrix of `rounded`, in an order that keeps its entries near the diagonal."""

    def __init__(self, rounded: Rounded) -> None:
        tall = rounded if rounded.shape[0] >= rounded.shape[1] else rounded.T
        self.gram = tall.T.after(tall)
        entries = self.gram.matrix.tocoo()
        places = np.argsort(reverse_cuthill_mckee(self.gram.matrix))
        rows, columns = (places[own] for own in entries.coords)
        is_lower = rows >= columns
        self._places = (rows - columns)[is_lower], columns[is_lower]
        self._values = entries.data[is_lower]
        self.shape = int(self._places[0].max(initial=0)) + 1, len(places)

    def norm_at(self, level: float) -> float:
        """The norm that a Cholesky factorisation of `level` less the Gram matrix proves; or infinity.

        One triangle stands for the matrix. Its rounding is bounded entry by entry, so the error covers that.
        """
        if math.prod(self.shape) > MAX_BAND:
            return math.inf
        band = np.zeros(self.shape, order="F")
        band[self._places] = -self._values
        return banded_norm(band, level, self.gram.error)


def banded_norm(band: np.ndarray, level: float, error: float) -> float:
    """The same, given the lower `band` of the negated Gram matrix, to within `error`. It is overwritten."""
    if not FLOOR < level < math.inf:
        return math.inf
    band[0] += level
    factor, failed = scipy.linalg.lapack.dpbtrf(band, lower=True, overwrite_ab=True)
    if failed or not np.isfinite(factor[0]).all():
        return math.inf
    width = len(band)
    return up(math.sqrt(level * (1 + 2 * width * slop(width)) + error))

"""Linear maps between flattened tensors, each with proved bounds on its norm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.outward import (
    FLOOR,
    entrywise_norm,
    normalised,
    slop,
    spectral_norm,
    times,
)

# A sparse map that mixes channels joins the bounds per frequency if its matrix has at most this many entries.
MAX_CHANNEL_MATRIX = 1 << 22
# What one coefficient of a sparse map takes, in floating-point operations of a dense one.
SPARSE_FLOPS = 20
# What proposing an eigenvalue takes, for each entry of the matrix.
EIGENVALUE_FLOPS = 1500


class LinearMap(ABC):
    """A linear map from R^n to R^m, with `shape` (m, n). Its coefficients are exact by definition."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def __call__(self, x: Tensor) -> Tensor:
        """(batch, n) -> (batch, m)."""

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "LinearMap":
        """The map with `change` applied to every coefficient. One without them replaces the next four."""
        raise NotImplementedError

    def in_float32(self) -> "LinearMap":
        return self.mapped(Tensor.float)

    def reach(self, sizes: Tensor) -> Tensor:
        """How far each entry can move, if those of the source move by `sizes` (batch, n)."""
        return self.mapped(torch.abs)(sizes) * (1 + slop(sizes.numel()))

    def row_norms(self) -> Tensor:
        """(1, m), up to the rounding of a sum of n terms."""
        return self.mapped(torch.square)(torch.ones(1, self.shape[1], dtype=torch.float64)).sqrt() + FLOOR

    def span(self, source: Interval) -> Interval:
        """The range of each entry, given those of the source."""
        return source.through(self.mapped(torch.relu), self.mapped(negative_part), self.shape[1])

    @property
    @abstractmethod
    def flops(self) -> float:
        """The floating-point operations of one call on one input, or their worth in time."""

    @abstractmethod
    def costs(self) -> list[float]:
        """The floating-point operations that each level of `norm` takes, roughly."""

    @abstractmethod
    def norm(self, level: int) -> Iterator[float]:
        """Work out an upper bound on the norm. Every value but the last is infinite, and marks a pause."""

    def matrix(self) -> Tensor:
        """The (m, n) matrix."""
        return self(torch.eye(self.shape[1], dtype=torch.float64)).T

    @property
    def has_tight_norm(self) -> bool:
        """Whether its last level gives the norm itself, so that a sweep of this map alone adds nothing."""
        return False

    def fits_densely(self, width: int) -> bool:
        """Whether its matrix is at hand, or has no side above `width`."""
        return max(self.shape) <= width

    @property
    def noise(self) -> float:
        """Without coefficients at hand: the error of a call in l2, relative to the norm and the input."""
        return 0.0


def negative_part(values: Tensor) -> Tensor:
    return (-values).relu()


@dataclass(frozen=True, eq=False)
class DenseMap(LinearMap):
    """`weight` applied to each of `copies` consecutive pieces of the input."""

    weight: Tensor
    copies: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.copies * self.weight.shape[0], self.copies * self.weight.shape[1]

    def __call__(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, self.weight.shape[1]) @ self.weight.T).reshape(len(x), -1)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "DenseMap":
        return DenseMap(change(self.weight), self.copies)

    @property
    def flops(self) -> float:
        return 2 * self.copies * self.weight.numel()

    def costs(self) -> list[float]:
        side = min(self.weight.shape)
        return [self.weight.numel(), side * self.weight.numel() + side**2 * (side / 2 + EIGENVALUE_FLOPS)]

    def norm(self, level: int) -> Iterator[float]:
        yield spectral_norm(self.weight) if level else entrywise_norm(self.weight)

    def matrix(self) -> Tensor:
        return self.weight if self.copies == 1 else torch.block_diag(*[self.weight] * self.copies)

    @property
    def has_tight_norm(self) -> bool:
        return True

    def fits_densely(self, width: int) -> bool:
        return self.copies == 1 or super().fits_densely(width)

    def as_sparse(self) -> "SparseMap":
        return SparseMap.of(
            scipy.sparse.kron(scipy.sparse.eye_array(self.copies), self.weight.numpy(), "coo")
        )


@dataclass(frozen=True, eq=False)
class SparseMap(LinearMap):
    """The matrix with `values` at the distinct places (`rows`, `columns`).

    `known_norm` is an upper bound that its maker proved from its structure.
    """

    rows: Tensor
    columns: Tensor
    values: Tensor
    size: tuple[int, int]
    known_norm: float = math.inf

    @classmethod
    def scaling(cls, values: Tensor) -> "SparseMap":
        """The diagonal matrix of `values`."""
        places = torch.arange(len(values))
        return cls(places, places, values, (len(values), len(values)))

    @classmethod
    def of(cls, matrix: scipy.sparse.sparray) -> "SparseMap":
        """Without its zeros. Entries in one place are added in floats."""
        entries = scipy.sparse.csr_array(matrix, dtype=float).tocoo()
        kept = entries.data != 0
        rows, columns = (torch.from_numpy(places[kept]).long() for places in entries.coords)
        return cls(
            rows, columns, torch.from_numpy(entries.data[kept]), (int(matrix.shape[0]), int(matrix.shape[1]))
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.size

    @cached_property
    def is_diagonal(self) -> bool:
        return self.size[0] == self.size[1] and torch.equal(self.rows, self.columns)

    @cached_property
    def _is_scaling(self) -> bool:
        return self.rows is self.columns

    def __call__(self, x: Tensor) -> Tensor:
        if self._is_scaling:
            return x * self.values
        terms = x.index_select(1, self.columns) * self.values
        return x.new_zeros(len(x), self.size[0]).index_add(1, self.rows, terms)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "SparseMap":
        return SparseMap(self.rows, self.columns, change(self.values), self.size)

    @property
    def flops(self) -> float:
        return SPARSE_FLOPS * len(self.values)

    def costs(self) -> list[float]:
        return [len(self.values)]

    def norm(self, level: int) -> Iterator[float]:
        """Schur's test: |A|^2 <= max (|A|' |A| 1), exact for scalings, copies and disjoint averages."""
        scaled, scale = normalised(self.values.abs())
        row_sums = scaled.new_zeros(self.size[0]).index_add(0, self.rows, scaled)
        sums = scaled.new_zeros(self.size[1]).index_add(0, self.columns, scaled * row_sums[self.rows])
        terms = 1 if self._is_scaling else sum(self.size)
        root = math.sqrt(sums.max() + FLOOR) * (1 + slop(terms))
        yield min(times(root, scale), self.known_norm)

    def matrix(self) -> Tensor:
        return self.values.new_zeros(self.size).index_put((self.rows, self.columns), self.values)

    @property
    def has_tight_norm(self) -> bool:
        return self.is_diagonal

    def sparse(self) -> scipy.sparse.csr_array:
        places = self.rows.numpy(), self.columns.numpy()
        return scipy.sparse.csr_array((self.values.numpy(), places), self.size)

    def channel_matrix(self, positions: int) -> Tensor | None:
        """C if this map is C applied across channels at each of `positions` places alike; otherwise None."""
        if not torch.equal(self.rows % positions, self.columns % positions):
            return None
        pairs = self.rows // positions, self.columns // positions
        size = self.size[0] // positions, self.size[1] // positions
        if math.prod(size) > MAX_CHANNEL_MATRIX:
            return None
        matrix = self.values.new_zeros(size).index_put(pairs, self.values)
        everywhere = int(self.values.count_nonzero()) == positions * int(matrix.count_nonzero())
        return matrix if everywhere and torch.equal(matrix[pairs], self.values) else None

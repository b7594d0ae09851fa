"""LipSDP without an SDP solver: an ellipsoid that holds the differences, carried from layer to layer.

Let the differences of the state, for inputs a distance 1 apart, lie in {K^(1/2) u : |u| <= 1}. An activation
with slopes in c +- r turns the entries z into c z + e, with |e_i| <= |r_i z_i|. For any diagonal D with
A = D - r K_zz r positive definite, the S-procedure puts the new differences in the ellipsoid of

    K' = c (K + B* A^-1 B) c + D,    B = r K_z.

The best D attains LipSDP-neuron. Matrices are stacked (batch, m, n): over frequencies, or over branches.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, UNIT, diagonal, slop, top_eigenvalues, transform

Sector = tuple[Tensor, Tensor]
# Given a stage's number and its r K_zz r, a choice of the multipliers D: (gates,) or (batch, gates).
Choice = Callable[[int, Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Linear:
    """A matrix known to within `error * envelope`, entry by entry, where |matrix| <= envelope."""

    matrix: Tensor
    envelope: Tensor
    error: float = 0.0

    @cached_property
    def _gram(self) -> Tensor:
        return transform(self.matrix, None, self.envelope, self.error)

    @property
    def blur(self) -> float:
        """Roughly, the share of its square that `image` adds for rounding. It enters no bound."""
        return (
            self.error * float((self.envelope.norm() / self.matrix.abs().amax(0).norm()).square())
            if self.error
            else 0.0
        )

    def image(self, shape: Tensor | None) -> Tensor:
        """An ellipsoid around the image of the ellipsoid `shape`; None is the unit ball."""
        return self._gram if shape is None else transform(self.matrix, shape, self.envelope, self.error)

    def after(self, first: "Linear") -> "Linear":
        """The composition."""
        dtype = torch.promote_types(self.matrix.dtype, first.matrix.dtype)
        error = 2 * (self.error + first.error) + slop(self.matrix.shape[-1])
        envelope = self.envelope @ first.envelope * (1 + error) + FLOOR**2
        return Linear(self.matrix.to(dtype) @ first.matrix.to(dtype), envelope, error)

    def __add__(self, other: "Linear") -> "Linear":
        error = max(self.error, other.error) + slop(1)
        return Linear(self.matrix + other.matrix, (self.envelope + other.envelope) * (1 + slop(1)), error)

    def squeezed(self) -> "Linear":
        """A square matrix that stretches every vector at least as much as this tall one."""
        gram = transform(self.matrix.mH, None, self.envelope.mT, self.error)
        gram.diagonal(dim1=-2, dim2=-1).mul_(1 + 2 * gram.shape[-1] * slop(gram.shape[-1]))
        factor, failed = torch.linalg.cholesky_ex(gram, upper=True)
        factor[failed != 0] = torch.nan
        return Linear(factor, factor.abs().amax(0))


@dataclass(frozen=True, eq=False)
class Staged(Linear):
    """A product whose ellipsoid crosses the `stages` in turn. Its `matrix` only guides the searches.

    In one product, the envelope would grow with every factor, however much the entries cancel.
    """

    stages: tuple[Linear, ...] = ()

    @staticmethod
    def of(stages: list[Linear]) -> Linear:
        if len(stages) == 1:
            return stages[0]
        matrix = reduce(lambda product, stage: stage.matrix @ product, stages[1:], stages[0].matrix)
        return Staged(matrix, matrix.abs().amax(0), math.inf, tuple(stages))

    @cached_property
    def _gram(self) -> Tensor:
        return self._through(None)

    def image(self, shape: Tensor | None) -> Tensor:
        return self._gram if shape is None else self._through(shape)

    def _through(self, shape: Tensor | None) -> Tensor:
        shape = self.stages[0].image(shape)
        for stage in self.stages[1:]:
            shape = stage.image(shape)
        return shape


def exact(matrix: Tensor) -> Linear:
    """A real matrix without error, the same at every frequency."""
    return Linear(matrix[None], matrix.abs())


def sector(low: Tensor, high: Tensor) -> Sector:
    """The centre and radius of an interval around [low, high]. A single slope keeps radius 0."""
    centre = torch.where(low == high, low, (low + high) / 2)
    return centre, torch.maximum(high - centre, centre - low) * (1 + 4 * UNIT)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One pass: the output's `shape` K, which is proved for the members of the batch that are `valid`."""

    shape: Tensor
    valid: Tensor
    multipliers: list[Tensor]
    spreads: list[Tensor]  # the diagonals of r K_zz r
    factors: list[Tensor]  # L, with L L* = A
    solved: list[Tensor]  # L^-1 B

    def bounds(self) -> Tensor:
        """Upper bounds (batch,) on the Lipschitz constant."""
        shape = self.shape.masked_fill(~self.valid[:, None, None], torch.nan)
        return top_eigenvalues(shape).sqrt() * (1 + 4 * UNIT)


def sweep(maps: list[Linear], sectors: list[Sector], choose: Choice) -> Sweep:
    """Carry the unit ball through maps[0], sectors[0], maps[1], ..., maps[-1].

    A sector acts on the first entries of the state; the others are carried for later sums.
    """
    shape = maps[0].image(None)
    valid = torch.ones(1, dtype=torch.bool)
    multipliers = []
    spreads = []
    factors = []
    solutions = []
    for stage, (centre, radius) in enumerate(sectors):
        gates = centre.shape[-1]
        size = shape.shape[-1]
        # Covers the backward errors of the factorisation, the solve and the product, relative to diagonals.
        margin = 2 * (gates + size) * slop(gates + size)
        coupling = radius[..., :, None] * shape[:, :gates]
        block = coupling[:, :, :gates] * radius[..., None, :]
        chosen = choose(stage, block).clamp_min(FLOOR**2)
        gap = -block
        gap.diagonal(dim1=-2, dim2=-1).add_(chosen * (1 - margin))
        factor, failed = torch.linalg.cholesky_ex(gap)
        valid = valid & (failed == 0) & diagonal(factor).isfinite().all(-1)
        solved = torch.linalg.solve_triangular(factor, coupling, upper=False)
        scale = padded(centre, size)
        # One factor at a time: a tiny slope's square may underflow where the product does not.
        shape = (shape + solved.mH @ solved) * scale[..., :, None] * scale[..., None, :]
        entries = shape.diagonal(dim1=-2, dim2=-1)
        entries[:, :gates] += chosen
        entries.mul_(1 + margin).add_(FLOOR**2)
        shape = maps[stage + 1].image(shape)
        multipliers.append(chosen)
        spreads.append(diagonal(block))
        factors.append(factor)
        solutions.append(solved)
    valid = valid & diagonal(shape).isfinite().all(-1)
    return Sweep(shape, valid, multipliers, spreads, factors, solutions)


def padded(centre: Tensor, size: int) -> Tensor:
    """The slopes of a whole state: those of the entries that are carried past are 1."""
    return torch.nn.functional.pad(centre, (0, size - centre.shape[-1]), value=1.0)

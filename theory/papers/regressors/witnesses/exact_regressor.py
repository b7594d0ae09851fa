"""Small networks (4) in exact arithmetic, on which the counterexamples run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

Number: TypeAlias = Any
"""An int or a Fraction."""
Affine = tuple[Sequence[Sequence[Number]], Sequence[Number]]
"""The rows of W^T, and b."""


@dataclass(frozen=True)
class Regressor:
    """A ReLU network from numbers to numbers, whose last layer is affine."""

    layers: Sequence[Affine]

    def __call__(self, y: Number) -> Number:
        return list(self._preactivations(y))[-1][0]

    def jacobian_product(self, y: Number) -> sympy.Expr:
        """The product of the spectral norms of the layers' Jacobians at y, where they must exist."""
        *hidden, _ = self._preactivations(y)
        if any(0 in inner for inner in hidden):
            raise ValueError(f"the network has a kink at {y}, so it has no Jacobian there")
        product = spectral_norm(sympy.Matrix(self.layers[-1][0]))
        for (rows, _), inner in zip(self.layers, hidden, strict=False):
            active = [row for row, value in zip(rows, inner, strict=True) if value > 0]
            if not active:
                return sympy.S.Zero
            product *= spectral_norm(sympy.Matrix(active))
        return product

    def _preactivations(self, y: Number) -> Iterator[list[Number]]:
        state = [y]
        for rows, biases in self.layers:
            inner = [
                sum((weight * entry for weight, entry in zip(row, state, strict=True)), bias)
                for row, bias in zip(rows, biases, strict=True)
            ]
            yield inner
            state = [max(value, 0) for value in inner]


def memoriser(inputs: Sequence[Number], spacing: Fraction) -> Regressor:
    """On a grid of this spacing: 0 at `inputs`, flat around them, and 1 at every other grid point."""
    corners = [y + step * spacing / 4 for y in sorted(set(inputs)) for step in (-1, 1, 3)]
    hats = [-8 * sign / spacing for sign in (1, -2, 1)] * (len(corners) // 3)
    return Regressor([([[1]] * len(corners), [-corner for corner in corners]), ([hats], [1]), ([[1]], [0])])


def spectral_norm(matrix: sympy.Matrix) -> sympy.Expr:
    return matrix.norm() if 1 in matrix.shape else sympy.Max(*matrix.T.singular_values())

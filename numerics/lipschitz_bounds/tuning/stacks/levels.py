"""The search for the level at which a piece's matrix is factorised."""

import math
from collections.abc import Generator, Sequence

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, normalised
from numerics.lipschitz_bounds.tuning.levels import LANCZOS_STEPS, largest_eigenvalue
from numerics.lipschitz_bounds.tuning.stacks.mosaics import mosaics
from numerics.lipschitz_bounds.upper.pieces import Piece, Scales

# Of the short lengths that share their weights, so many enter the estimate.
ESTIMATED_LENGTHS = 3
# The shares by which Lanczos's estimate is raised in turn. Only a cheap proof tries the first.
RAISES = (1e-5, 1e-3, 5e-3, 2e-2, 0.25)
CHEAP_PROOF = 2e8


def estimated(piece: Piece, scales: Sequence[Scales]) -> Generator[float, None, float]:
    """The square of the norm of the piece's matrix, from below."""
    matrix = _Matrix(piece, scales)
    yield 2 * LANCZOS_STEPS * sum(layer.flops(1) for layer in matrix.layers)
    eigenvalue = largest_eigenvalue(matrix.gram, matrix.positions * sum(piece.widths[::2]))
    return eigenvalue * matrix.scale * matrix.scale + 2 * FLOOR


def proved(
    piece: Piece, scales: Sequence[Scales], estimate: float
) -> Generator[float, None, tuple[float, float]]:
    """A level, and the bound that it proves."""
    for share in RAISES if piece.flops() <= CHEAP_PROOF else RAISES[1:]:
        level = estimate * (1 + share)
        bound = yield from piece.bound(scales, level)
        if math.isfinite(bound):
            break
    return level, bound


class _Matrix:
    """The piece's matrix on a sample of its small images, divided by `scale` so that float32 holds it."""

    def __init__(self, piece: Piece, scales: Sequence[Scales]) -> None:
        self._widths = piece.widths
        kernels, sizes = zip(*(normalised(joint.kernel) for joint in piece.joints), strict=True)
        self.layers = mosaics(piece, kernels, ESTIMATED_LENGTHS, 1)
        kinds = self.layers[0].layout.kinds
        self.positions = len(kinds)
        self._inputs = []
        outputs = []
        for joint, size, (before, after) in zip(piece.joints, sizes, scales, strict=True):
            inputs, scale = normalised(before)
            self._inputs.append(inputs[kinds, None].float())
            outputs.append(after[:, joint.channels] * joint.shares * (size * scale))
        self.scale = max(float(own.abs().max()) for own in outputs) or FLOOR
        self._outputs = [(own / self.scale)[kinds, None].float() for own in outputs]

    def gram(self, vector: np.ndarray) -> np.ndarray:
        """Its square, on the even levels."""
        even = torch.from_numpy(vector).float().view(self.positions, 1, -1).split(self._widths[::2], 2)
        return torch.cat(self._across(self._across(even, 0), 1), 2).flatten().double().numpy()

    def _across(self, given: Sequence[Tensor], parity: int) -> list[Tensor]:
        """From the levels of `parity` to the others."""
        sums = [torch.zeros(self.positions, 1, width) for width in self._widths[1 - parity :: 2]]
        for level, layer in enumerate(self.layers):
            inputs = self._inputs[level]
            outputs = self._outputs[level]
            before = level // 2
            after = (level + 1) // 2
            without_spares = slice(inputs.shape[2])
            if level % 2 == parity:
                sums[after] += layer(given[before][..., without_spares] * inputs) * outputs
            else:
                sums[before][..., without_spares] += layer.adjoint(given[after] * outputs) * inputs
        return sums

"""An ORNN's states as linear forms in its unknown products with Y and its unknown activations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, slop, spectral_norm
from numerics.lipschitz_bounds.ornn.upper.propagation import Chords, Propagation


@dataclass(frozen=True)
class Forms:
    """Matrices (count, n, dim), and bounds on their errors: (count, 1) in norm, or (count, n) row by row."""

    matrix: Tensor
    errors: Tensor

    def over(self, scales: Tensor) -> "Forms":
        """Divided row by row. The rounding of the division itself is left to the caller."""
        return Forms(self.matrix / scales, self.errors / scales[..., 0])


def unroll(
    propagation: Propagation, sectors: list[Chords], t: Tensor, products: Tensor, activations: Tensor
) -> tuple[Forms, Forms, Forms]:
    """h_0, ..., h_{L-1}, then Δ_1, ..., Δ_L, then h_L, as forms in v.

    `t` (1, dim) gives the constant 1, or is zero for quotients. `products` and `activations`, each
    (depth, n, dim), give Y h_{l-1} and w_l. All three are exact.
    """
    coefficients = propagation.coefficients
    n = propagation.n
    error = coefficients.error + slop(propagation.inputs + n)
    states = [coefficients.start[:, None] * t]
    errors = [0.0]
    deltas = []
    delta_errors = []
    x = t.new_zeros(propagation.inputs, t.shape[1])

    def apply(
        matrix: Tensor, size: Tensor, rows: Tensor, norm: Callable[[Tensor], Any]
    ) -> tuple[Tensor, Any]:
        """The error is this product's own rounding, plus what each earlier state's error turns into."""
        total = error * (norm(size @ rows.abs()) + FLOOR)
        for start, inherited in zip(range(0, propagation.inputs, 2 * n), reversed(errors), strict=False):
            block = slice(start, start + n)
            total += inherited * (norm(matrix[:, block]) + error * norm(size[:, block]))
        return matrix @ rows, total * (1 + error)

    for layer, sector in enumerate(sectors):
        x = torch.cat([states[-1], products[layer], x])[: propagation.inputs]
        anchor = propagation.anchors[layer]
        level = coefficients.activation(anchor)
        slope = sector.slope[:, None]
        b0, b1 = coefficients.biases[layer]
        W0, W1 = coefficients.matrices[layer]
        S0, S1 = coefficients.sizes[layer]
        inner = torch.column_stack([W1, b1 - anchor])
        inner_size = torch.column_stack([S1, (b1 - anchor).abs()])
        outer = torch.column_stack([W0, b0 + level]) + slope * inner
        outer_size = torch.column_stack([S0, b0.abs() + level.abs()]) + slope * inner_size
        spread = sector.spread.diag()
        delta, delta_error = apply(inner, inner_size, torch.cat([x, t]), _row_norms)
        state, state_error = apply(
            torch.cat([outer, spread], 1),
            torch.cat([outer_size, spread], 1),
            torch.cat([x, t, activations[layer]]),
            spectral_norm,
        )
        deltas.append(delta)
        delta_errors.append(delta_error)
        states.append(state)
        errors.append(state_error)
    stacked = torch.stack(states)
    stacked_errors = t.new_tensor(errors)[:, None]
    return (
        Forms(stacked[:-1], stacked_errors[:-1]),
        Forms(torch.stack(deltas), torch.stack(delta_errors)),
        Forms(stacked[-1:], stacked_errors[-1:]),
    )


def _row_norms(matrix: Tensor) -> Tensor:
    return (matrix.norm(dim=1) + FLOOR) * (1 + slop(matrix.shape[1]))

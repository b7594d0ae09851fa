"""Carries ellipsoids through an ORNN: one for the states, and one for their difference quotients.

The multipliers are free real numbers: each choice gives a valid bound. One pass takes (depth, n + 2) of
them: per layer, the margin at the product with Y, the margin at φ, and a weight for each neuron.
docs/lipschitz-ornn.md derives the steps.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import UNIT, transform
from numerics.lipschitz_bounds.ornn.upper import unknowns
from numerics.lipschitz_bounds.ornn.upper.coefficients import Coefficients


@dataclass(frozen=True)
class Chords:
    """Per neuron, φ's increment lies within `spread`·|Δ| of `slope`·Δ."""

    slope: Tensor
    spread: Tensor

    @staticmethod
    def of(low: Tensor, high: Tensor, leak: float) -> "Chords":
        """For φ = leak·z + (1 - leak) relu(z), where the chords of relu have slopes in [low, high]."""
        slope = leak + (1 - leak) * (low + high) / 2
        spread = (1 - leak) * (high - low) / 2 + 16 * UNIT
        return Chords(slope, spread)


@dataclass(frozen=True)
class Pass:
    """An ellipsoid's `shape`, and per layer the `scales` √D that were given to the unknowns.

    Their columns are Y h and the n neurons; a pass for quotients adds (Y - Y')h, Y'δ and its own n neurons.
    """

    shape: Tensor
    scales: Tensor


class Propagation:
    """The two passes for one network. A pass's state is (t, h, older entries of x), with t = 1 or t = 0."""

    def __init__(self, coefficients: Coefficients) -> None:
        self.coefficients = coefficients
        self.depth, _, self.n, self.inputs = coefficients.matrices.shape
        self.newest = slice(1, 1 + self.n)
        self.anchors: list[Tensor] = []
        coefficients.run(coefficients.start.new_zeros(self.n, self.n), self.anchors.append)
        # Rows that pick t, x and the part of x that stays, out of (t, h, older entries, Y h).
        t, h, older, product = _pickers(1, self.n, self.inputs - 2 * self.n, self.n)
        self._t = t
        self._x = torch.cat([h, product, older])
        self._after = _pickers(1, self.n, self.n, self.inputs - 2 * self.n, self.n)

    def values(self, multipliers: Tensor) -> tuple[Pass, list[Tensor]]:
        """The pass for h_L, and per layer how far the argument of φ can be from its anchor."""
        shape = self._start(1.0)
        reaches = []
        used = []
        for layer, row in enumerate(multipliers):
            shape, squared = self._multiply(shape, row[0])
            shape = self._mix(shape, squared, layer, 1.0)
            reaches.append(unknowns.reach(shape, self.newest))
            shape, neurons = self._activate(shape, row[1:], self.anchored(layer, reaches[-1]), layer, 1.0)
            used.append(torch.hstack([squared, neurons]))
        return self._pass(shape, used), reaches

    def quotients(self, multipliers: Tensor, reaches: list[Tensor]) -> Pass:
        """The pass for (h_L(Y) - h_L(Y')) / |Y - Y'|.

        `multipliers` is (depth, 2n + 5): a pass's for the states, one that divides their allowance for Y h
        in two, and a pass's for the quotients.
        """
        states = self._start(1.0)
        slopes = self._start(0.0)
        used = []
        for layer, (whole, reach) in enumerate(zip(multipliers, reaches, strict=True)):
            row, logit, slope_row = whole.split([self.n + 2, 1, self.n + 2])
            states, squared = self._multiply(states, row[0])
            kept, lent = _divide(squared, logit[0] + 1)
            states = self._mix(states, kept, layer, 1.0)
            states, neurons = self._activate(states, row[1:], self.anchored(layer, reach), layer, 1.0)
            slopes, carried = self._multiply(slopes, slope_row[0])
            # (Y h - Y'h') / |Y - Y'| is a vector no longer than h plus one no longer than the quotient.
            slopes = self._mix(slopes, (lent + carried) * (1 + 4 * UNIT), layer, 0.0)
            slopes, gates = self._activate(slopes, slope_row[1:], self.free(layer, reach), layer, 0.0)
            used.append(torch.hstack([kept, neurons, lent, carried, gates]))
        return self._pass(slopes, used)

    def _pass(self, shape: Tensor, used: list[Tensor]) -> Pass:
        return Pass(shape[self.newest, self.newest], torch.stack(used).detach().sqrt())

    def _start(self, t: float) -> Tensor:
        start = self.coefficients.start
        point = t * torch.cat([start.new_ones(1), start, start.new_zeros(self.inputs - 2 * self.n)])[:, None]
        return transform(point, None, point.abs(), 0)

    def _multiply(self, shape: Tensor, margin: Tensor) -> tuple[Tensor, Tensor]:
        """R and d such that (s, Y h) lies in E(diag(R, d·I))."""
        even = shape.new_ones(self.n)
        multipliers = unknowns.feasible(shape[self.newest, self.newest], even, self.depth * margin.exp())
        shape, multipliers = unknowns.release(shape, self.newest, multipliers)
        return shape, multipliers[0]

    def _mix(self, shape: Tensor, squared: Tensor, layer: int, t: float) -> Tensor:
        """From (t, h, older, Y h) to (t, Δ, y, newer), with Δ = b1 + W1 x - anchor and y = b0 + W0 x."""
        b0, b1 = self.coefficients.biases[layer]
        offsets = t * torch.cat([b1 - self.anchors[layer], b0])[:, None]

        def rows(pair: Tensor, offsets: Tensor) -> Tensor:
            mixed = pair.flip(0).flatten(0, 1) @ self._x + offsets * self._t
            return torch.cat([t * self._t, mixed, self._x[: -2 * self.n]])

        return transform(
            rows(self.coefficients.matrices[layer], offsets),
            torch.block_diag(shape, squared.expand(self.n).diag()),
            rows(self.coefficients.sizes[layer], offsets.abs()),
            self.coefficients.error,
        )

    def _activate(
        self, shape: Tensor, row: Tensor, sector: Chords, layer: int, t: float
    ) -> tuple[Tensor, Tensor]:
        """From (t, Δ, y, newer) to the next state, with h = y + t φ(anchor) + slope·Δ + spread·w."""
        block = shape[self.newest, self.newest]
        direction = block.diagonal().detach().sqrt() / sector.spread * row[1:].exp()
        multipliers = unknowns.feasible(block, direction, self.depth * row[0].exp())
        shape, multipliers = unknowns.release(shape, self.newest, multipliers)
        one, delta, y, newer, w = self._after
        offset = t * self.coefficients.activation(self.anchors[layer])
        h = y + offset[:, None] * one + sector.slope[:, None] * delta + sector.spread[:, None] * w
        matrix = torch.cat([t * one, h, newer])
        shape = torch.block_diag(shape, multipliers.diag())
        return transform(matrix, shape, matrix.abs(), 2 * UNIT), multipliers

    def anchored(self, layer: int, reach: Tensor) -> Chords:
        """For chords from the anchor to a point within `reach` of it."""
        ratio = self.anchors[layer] / reach
        return Chords.of(ratio.clamp(0, 1), (1 + ratio).clamp(0, 1), self.coefficients.leak)

    def free(self, layer: int, reach: Tensor) -> Chords:
        """For chords between any two points within `reach` of the anchor."""
        anchor = self.anchors[layer]
        always_on = (anchor >= reach).double()
        always_off = (anchor <= -reach).double()
        return Chords.of(always_on, 1 - always_off, self.coefficients.leak)


def _pickers(*lengths: int) -> tuple[Tensor, ...]:
    return torch.eye(sum(lengths), dtype=torch.float64).split(list(lengths))


def _divide(squared: Tensor, logit: Tensor) -> tuple[Tensor, Tensor]:
    """Two numbers whose reciprocals add up to at most 1 / `squared`."""
    odds = logit.exp()
    padded = squared * (1 + 8 * UNIT)
    return padded * (1 + odds), padded * (1 + 1 / odds)

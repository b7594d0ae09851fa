"""Affine functions of a network's states, from which `Circuit` assembles layers."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Signal:
    """A vector whose entry i is offset[i] + Σ_t weights[i, t] · source[sources[i, t]].

    Units are numbered through all layers. Source 2u is the value of unit u, and source 2u + 1 is that unit's
    entry of diag(X, ..., X) h. Signals add, scale and index like vectors, and `matrix @ signal` works.
    """

    sources: Tensor
    weights: Tensor
    offset: Tensor

    def __len__(self) -> int:
        return len(self.offset)

    def __getitem__(self, rows: Tensor | slice) -> "Signal":
        return Signal(self.sources[rows], self.weights[rows], self.offset[rows])

    def __add__(self, other: "Signal | Tensor | float") -> "Signal":
        if not isinstance(other, Signal):
            return Signal(self.sources, self.weights, self.offset + other)
        sources = torch.cat([self.sources, other.sources], dim=1)
        return Signal(sources, torch.cat([self.weights, other.weights], dim=1), self.offset + other.offset)

    def __sub__(self, other: "Signal | Tensor | float") -> "Signal":
        return self + -other

    def __neg__(self) -> "Signal":
        return -1 * self

    def __rmul__(self, factor: float) -> "Signal":
        return Signal(self.sources, factor * self.weights, factor * self.offset)

    def __rmatmul__(self, matrix: Tensor) -> "Signal":
        sources = self.sources.flatten().expand(len(matrix), -1)
        return Signal(sources, (matrix[:, :, None] * self.weights).flatten(1), matrix @ self.offset)


class State(Signal):
    """Consecutive units of one layer, starting at a multiple of n. Only these can be multiplied by X."""

    @property
    def times_x(self) -> Signal:
        """diag(X, ..., X) applied to this state, whose length must be a multiple of n."""
        return Signal(self.sources + 1, self.weights, self.offset)


@dataclass(frozen=True)
class Rectified:
    """outer + relu(inner): what the units of one layer can compute."""

    outer: Signal
    inner: Signal

    def __add__(self, other: Signal | Tensor | float) -> "Rectified":
        return Rectified(self.outer + other, self.inner)

    def __sub__(self, other: Signal | Tensor | float) -> "Rectified":
        return self + -other


def constant(vector: Tensor) -> Signal:
    return Signal(
        vector.new_empty(len(vector), 0, dtype=torch.long), vector.new_empty(len(vector), 0), vector
    )


def zero_like(signal: Signal) -> Signal:
    return constant(torch.zeros_like(signal.offset))


def relu(inner: Signal) -> Rectified:
    return Rectified(zero_like(inner), inner)


def magnitude(signal: Signal) -> Rectified:
    """|u| = relu(2u) - u."""
    return relu(2 * signal) - signal


def negated_tent(signal: Signal) -> Rectified:
    """Minus the tent map min(2u, 2 - 2u). A unit is convex, so it cannot hold the concave tent itself."""
    return relu(4 * signal - 2) - 2 * signal


def stack(signals: list[Signal]) -> Signal:
    """Signals with equally many terms, one below the other."""
    return Signal(
        torch.cat([signal.sources for signal in signals]),
        torch.cat([signal.weights for signal in signals]),
        torch.cat([signal.offset for signal in signals]),
    )

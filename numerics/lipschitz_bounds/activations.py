"""Elementwise activations, and the range of their slopes on any interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Function = Callable[[Tensor], Tensor]

# Beyond this, every derivative below equals its limit to the last bit, whatever the activation's parameters.
FAR = 1e307
# Covers the relative and the absolute error of a computed derivative, and that of the turning points below.
SLACK = 1e-13

# The derivative of each activation is monotone between these points, which are kinks or zeros of f''.
TURNS = {
    "sigmoid": [0.0],
    "tanh": [0.0],
    "atan": [0.0],
    "erf": [0.0],
    "asinh": [0.0],
    "elu": [0.0],
    "celu": [0.0],
    "softplus": [],
    "log_sigmoid": [],
    "gelu": [-math.sqrt(2), math.sqrt(2)],
    "gelu_tanh": [-1.4185040087908284, 1.4185040087908284],
    "silu": [-2.3993572805154677, 2.3993572805154677],
    "mish": [-2.256376396360793, 1.4905711794854285],
    "hardswish": [-3.0, 3.0],
}


@dataclass(frozen=True, eq=False)
class Activation:
    """A continuous `function` of each entry, whose derivative is monotone between the `turns`."""

    function: Function
    turns: list[float]
    far: float = FAR

    def __call__(self, z: Tensor) -> Tensor:
        return self.function(z)

    def slope(self, z: Tensor) -> Tensor:
        """The derivative, as a constant for autograd."""
        with torch.enable_grad():
            z = z.detach().requires_grad_()
            return torch.autograd.grad(self.function(z).sum(), z)[0]

    def smoothed_slope(self, z: Tensor, width: Tensor) -> Tensor:
        """A stand-in for the derivative that has a useful gradient at kinks too."""
        return (self.function(z + width) - self.function(z - width)) / (2 * width)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        """Bounds on the difference quotients between points of [low, high], entry by entry."""
        far = max([self.far, *map(abs, self.turns)])
        low, high = low.clamp(-far, far), high.clamp(-far, far)
        # Stepping off each end and each turn to both sides sees both slopes of a kink.
        sides = [
            point + step * (point.abs() * 1e-15 + 1e-200)
            for point in (low, high, *(torch.full_like(low, turn).clamp(low, high) for turn in self.turns))
            for step in (-1, 0, 1)
        ]
        found = self.slope(torch.stack(sides))
        margin = SLACK * (found.abs().amax(0) + 1)
        return found.amin(0) - margin, found.amax(0) + margin


class Hinge(Activation):
    """z for z > 0, and `left` * z otherwise: ReLU, its leaky and parametric kinds, and the absolute value."""

    def __init__(self, left: Tensor) -> None:
        plain = not left.any()
        super().__init__(torch.relu if plain else lambda z: torch.where(z > 0, z, left * z), [0.0])
        self.left = left

    def slope(self, z: Tensor) -> Tensor:
        return torch.lerp(self.left, z.new_ones(()), z.detach().sign().relu())

    def smoothed_slope(self, z: Tensor, width: Tensor) -> Tensor:
        return self.left + (1 - self.left) * torch.sigmoid(z / width)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        first, last = torch.where(low >= 0, 1.0, self.left), torch.where(high <= 0, self.left, 1.0)
        return torch.minimum(first, last), torch.maximum(first, last)


class Wave(Activation):
    """The sine or the cosine: their derivatives turn without end, and stay in [-1, 1]."""

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        return -torch.ones_like(low), torch.ones_like(low)


def hinge(left: float) -> Hinge:
    """The hinge with one slope for all entries."""
    return Hinge(torch.tensor(float(left), dtype=torch.float64))


def clamp(low: float | None, high: float | None) -> Activation:
    """min(max(z, low), high), where None is no limit."""
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if (low, high) == (0, math.inf):
        return hinge(0)
    return Activation(lambda z: z.clamp(low, high), [limit for limit in (low, high) if math.isfinite(limit)])


def smooth(name: str, options: dict[str, Any]) -> Activation:
    """The ATen activation `name`, with its parameters."""
    operation = getattr(torch.ops.aten, name)
    key = "gelu_tanh" if options.get("approximate") == "tanh" else name
    # These have no parameter, and some of their derivatives overflow far out.
    far = FAR if key in ("elu", "celu", "softplus") else 1e20
    return Activation(lambda z: operation(z, **options), TURNS[key], far)

"""A learning problem with a known reference network theta_0, as Definition 4.1 of the ORNN paper assumes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nets import ORNN
from numerics.problems import inversion

WIDTH = 2


@dataclass(frozen=True)
class Teacher:
    """Equally likely inputs X (count, 2, 2) of norm at most 1/2, and targets y (count, 2).

    Attributes:
        reference: theta_0, of depth 2 with R = 1, truncated at the largest norm of a target.
        directions: the directions of the noise: 2 x 2 matrices of Frobenius norm 1.
    """

    reference: ORNN
    X: Tensor
    y: Tensor
    directions: Tensor

    def noisy(self, sigma: float) -> tuple[Tensor, Tensor]:
        """Every input with every value ±n·sigma·direction of the noise, so the two are independent."""
        if not 0 <= WIDTH * sigma <= 1 / 2:
            raise ValueError(f"sigma must lie in [0, 1/4] to keep inputs in the unit ball, got {sigma}")
        noise = WIDTH * sigma * torch.cat([self.directions, -self.directions])
        return (self.X + noise[:, None]).flatten(0, 1), self.y.repeat(len(noise), 1)


def teacher(count: int, *, misfit: float, directions: int = 1, seed: int = 0) -> Teacher:
    """The target is X ↦ h hᵀ X h, for a unit vector h, plus an error of length `misfit` at each input."""
    generator = torch.Generator().manual_seed(seed)
    X, _ = inversion.sample(count, WIDTH, radius=0.5, condition=2, sign="mixed", seed=seed)
    reference = ORNN(WIDTH, 2, rank=WIDTH, fixed={}, dtype=torch.float64)
    with torch.no_grad():
        reference.factors.zero_()
        reference.biases.zero_()
        reference.biases[0, 0] = reference.h0  # the first layer gives h
        reference.factors[1, 0, 1, :, 0] = reference.h0  # B0 of the second is h hᵀ
        error = _unit_vectors(count, WIDTH, generator)
        noise = _unit_vectors(directions, WIDTH**2, generator)
        y = reference(X) + misfit * error
    reference.truncation = y.norm(dim=-1).max().item()
    return Teacher(reference, X, y, noise.view(-1, WIDTH, WIDTH))


def _unit_vectors(count: int, size: int, generator: torch.Generator) -> Tensor:
    gaussian = torch.randn(count, size, generator=generator, dtype=torch.float64)
    return torch.nn.functional.normalize(gaussian, dim=-1)


def sparse_network(n: int, depth: int, *, seed: int = 0) -> ORNN:
    """A residual ORNN in Θ with one rank-one term in each layer, B0 and B1 in turn, and no other weight.

    Its first bias takes back a part of the initial state, which keeps the outputs near the unit ball.
    """
    generator = torch.Generator().manual_seed(seed)
    net = ORNN(n, depth, rank=1).requires_grad_(False)
    net.factors.zero_()
    net.biases.zero_()
    net.biases[0, 0] = -net.h0 / 2
    for layer in range(depth):
        net.factors[layer, 0, 1 + 2 * (layer % 2), :, 0] = _unit_vectors(2, n, generator)
    return net

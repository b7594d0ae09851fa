"""Deblurring by plug-and-play, and the claims that give its rate of convergence.

Pictures are (batch, 1, height, width). The blur A is Gaussian and periodic, so the FFT diagonalises it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import sympy
import torch
from torch import Tensor

from theory import Claim, Induction, norm


@dataclass(frozen=True)
class Blur:
    """A, with a standard deviation of `width` pixels."""

    width: float

    def __call__(self, pictures: Tensor) -> Tensor:
        return _filtered(pictures, self._response(pictures))

    def tikhonov(self, blurred: Tensor, *, weight: float) -> Tensor:
        """The x that minimises weight·|Ax − blurred|² + |∇x|²."""
        response = self._response(blurred)
        return _filtered(blurred, weight * response / (weight * response**2 + _squared_frequencies(blurred)))

    def fitted(self, guess: Tensor, blurred: Tensor, *, weight: float) -> Tensor:
        """The x that minimises weight·|Ax − blurred|² + |x − guess|²."""
        return _filtered(guess + weight * self(blurred), 1 / (1 + weight * self._response(blurred) ** 2))

    @torch.no_grad()
    def plug_and_play(
        self, denoiser: Callable[[Tensor], Tensor], blurred: Tensor, *, weight: float, steps: int
    ) -> tuple[Tensor, Tensor]:
        """Denoise and fit in turn, from `blurred`. Returns the estimates, and each move (steps, batch)."""
        estimate = blurred
        moves = []
        for _ in range(steps):
            previous = estimate
            estimate = self.fitted(denoiser(previous), blurred, weight=weight)
            moves.append((estimate - previous).flatten(1).norm(dim=1))
        return estimate, torch.stack(moves)

    def _response(self, pictures: Tensor) -> Tensor:
        return torch.exp(-(self.width**2) * _squared_frequencies(pictures) / 2)


def convergence(K: sympy.Expr) -> list[Claim]:
    """How fast `Blur.plug_and_play` converges, for any A, weight and size, if the denoiser D is K-Lipschitz.

    The later claims take the earlier ones as hypotheses. The last is false if K > 1.
    """
    m, n = sympy.symbols("m n", integer=True, positive=True)
    k = sympy.Symbol("k", integer=True, nonnegative=True)
    weight = sympy.Symbol("eta", positive=True)
    A = sympy.MatrixSymbol("A", m, n)
    M = sympy.MatrixSymbol("M", n, n)
    x, y, Dx, Dy, Tx, c, limit = (
        sympy.MatrixSymbol(name, n, 1) for name in ("x", "y", "Dx", "Dy", "Tx", "c", "z")
    )
    move = sympy.Function("r")
    return [
        Claim(
            "fit",
            norm((sympy.Identity(n) + weight * A.T * A) ** -1) <= 1,
            title="The fit is x ↦ Mx + c, for a matrix M that stretches nothing",
        ),
        Claim(
            "step",
            norm((M * Dx + c) - (M * Dy + c)) <= K * norm(x - y),
            given=[norm(M) <= 1, norm(Dx - Dy) <= K * norm(x - y)],
            title="So a step T has the Lipschitz constant of D",
        ),
        Claim(
            "rate",
            move(k) <= K**k * move(0),
            induction=Induction(k, step={"the claim 'step'": move(k + 1) <= K * move(k)}),
            title="So the length r of a move changes geometrically",
        ),
        Claim(
            "error",
            norm(x - limit) <= norm(Tx - x) / (1 - K),
            given=[norm(Tx - limit) <= K * norm(x - limit)],
            title="The next move bounds the distance to a fixed point z",
        ),
    ]


def _squared_frequencies(pictures: Tensor) -> Tensor:
    """In radians for each pixel, on the grid of `rfft2`."""
    height, width = pictures.shape[-2:]
    squares = torch.fft.fftfreq(height)[:, None] ** 2 + torch.fft.rfftfreq(width) ** 2
    return (2 * math.pi) ** 2 * squares.to(pictures)


def _filtered(pictures: Tensor, response: Tensor) -> Tensor:
    return torch.fft.irfft2(torch.fft.rfft2(pictures) * response, s=pictures.shape[-2:])

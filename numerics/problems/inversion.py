"""Matrix inversion, (267)-(268): given X, find y with X y = h for a fixed vector h."""

import math
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from nets.wave_ornn import chebyshev_steps

Solver = Callable[[Tensor, Tensor, int, float], Tensor]


def right_hand_side(n: int, dtype: torch.dtype = torch.float64) -> Tensor:
    """The constant unit vector, which is also the default initial state of `nets.ORNN`."""
    return torch.full((n,), n**-0.5, dtype=dtype)


def sample(
    count: int,
    n: int,
    *,
    radius: float = 1.0,
    condition: float = 4.0,
    sign: Literal["positive", "mixed"] = "positive",
    seed: int = 0,
    dtype: torch.dtype = torch.float64,
) -> tuple[Tensor, Tensor]:
    """Independent pairs X (count, n, n) and y = X⁻¹h (count, n), with |X| ≤ radius and |y| ≤ 1.

    X is symmetric with uniformly random eigenvectors and eigenvalues uniform on [radius/condition, radius].
    With sign="mixed", each X is negated with probability 1/2. h is radius/condition times `right_hand_side`.

    Args:
        count: the number of pairs.
        n: the size of a matrix.
        radius: the greatest modulus of an eigenvalue.
        condition: the ratio of the greatest modulus to the least.
        sign: "positive" or "mixed".
        seed: fixes the pairs.
        dtype: of the results. They are computed in float64.

    >>> X, y = sample(5, 4)
    >>> torch.allclose(X[0] @ y[0], right_hand_side(4) / 4)
    True
    """
    if count < 1 or n < 1:
        raise ValueError(f"count and n must be positive, got {count} and {n}")
    if not (0 < radius < math.inf and 1 <= condition < math.inf):
        raise ValueError(
            f"need a positive radius and a condition of at least 1, got {radius} and {condition}"
        )
    if sign not in ("positive", "mixed"):
        raise ValueError(f"sign must be 'positive' or 'mixed', got {sign!r}")
    generator = torch.Generator().manual_seed(seed)
    smallest = radius / condition
    vectors = torch.linalg.qr(torch.randn(count, n, n, generator=generator, dtype=torch.float64)).Q
    values = torch.empty(count, 1, n, dtype=torch.float64).uniform_(smallest, radius, generator=generator)
    if sign == "mixed":
        values *= 2 * torch.randint(2, (count, 1, 1), generator=generator) - 1
    X = (vectors * values) @ vectors.mT
    y = (vectors / values) @ vectors.mT @ (smallest * right_hand_side(n))
    return ((X + X.mT) / 2).to(dtype), y.to(dtype)


def neumann(X: Tensor, h: Tensor, products: int, condition: float) -> Tensor:
    """The series (269) for X⁻¹h, cut off after `products` products with X. It needs |I - X| < 1."""
    return _richardson(X, h, [1.0] * (products + 1))


def chebyshev(X: Tensor, h: Tensor, products: int, condition: float) -> Tensor:
    """The polynomial of least residual for eigenvalues of either sign, of size 1/condition to 1.

    It is odd, X q(X²), so an even number of products does no better than one fewer.
    """
    return _richardson(X @ X, _times(X, h), chebyshev_steps((products + 1) // 2, condition**-2, 1))


def conjugate_gradients(X: Tensor, h: Tensor, products: int, condition: float) -> Tensor:
    """The polynomial that is best for this X and h, in the norm that X defines. It needs no sign."""
    residual = h.expand(X.shape[:-1])
    direction = residual
    y = torch.zeros_like(residual)
    for _ in range(min(products, X.shape[-1])):
        image = _times(X, direction)
        square = residual.square().sum(-1, keepdim=True)
        # Once a system is solved exactly, both quotients are 0/0.
        step = (square / (direction * image).sum(-1, keepdim=True)).nan_to_num()
        y = y + step * direction
        residual = residual - step * image
        direction = residual + (residual.square().sum(-1, keepdim=True) / square).nan_to_num() * direction
    return y


def _positive_chebyshev(X: Tensor, h: Tensor, products: int, condition: float) -> Tensor:
    return _richardson(X, h, chebyshev_steps(products + 1, 1 / condition, 1))


def _with_sign(solve: Solver) -> Solver:
    """A solver for positive definite X, extended to negative definite X by the sign of a diagonal entry."""

    def signed(X: Tensor, h: Tensor, products: int, condition: float) -> Tensor:
        sign = X[..., 0, :1].sign()
        return solve(sign[..., None] * X, sign * h, products, condition)

    return signed


def _richardson(X: Tensor, h: Tensor, steps: list[float]) -> Tensor:
    """y <- y + g(h - X y) from y = 0, for each g. The first step needs no product."""
    y = steps[0] * h.expand(X.shape[:-1])
    for step in steps[1:]:
        y = y + step * (h - _times(X, y))
    return y


def _times(X: Tensor, h: Tensor) -> Tensor:
    return (X @ h[..., None])[..., 0]


POLYNOMIALS: dict[str, Solver] = {
    "Neumann": neumann,
    "Chebyshev": chebyshev,
    "Neumann with the sign": _with_sign(neumann),
    "Chebyshev with the sign": _with_sign(_positive_chebyshev),
    "conjugate gradients": conjugate_gradients,
}
"""Classical estimates of X⁻¹h for |X| ≤ 1, as functions of X, h, a number of products and the condition."""

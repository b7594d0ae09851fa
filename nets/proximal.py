"""The training problem (177), by proximal gradient descent: weight vectors become exactly zero."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import vector_norm

from nets.ensemble import Ensemble, flatten, same_architecture
from nets.ornn import ORNN

MEMORY = 10
"""A step must improve on the worst of this many recent objectives, which lets it cross a kink of the ReLU."""
LONGEST_MOVE = 0.3
"""Longer steps can jump to where the truncation is active on every pair, and the gradient is zero."""
TEST_STEP = 0.01
"""The size of the proximal step whose length is the residual."""
_FIRST_SIZE = 0.1
_SIZE_RANGE = (1e-8, 30)
"""Barzilai-Borwein sizes are quotients, which degenerate where the loss is flat or has a kink."""
_SUFFICIENT_DECREASE = 1e-4
"""The customary constant of Armijo's test."""
_BISECTIONS = 50
"""About the bits of a float64."""


@dataclass(frozen=True)
class Fits:
    """Networks trained side by side. Each tensor has a leading axis over them.

    Attributes:
        vectors: the factors and then the biases, (count, vectors, n).
        loss: the training loss, without the penalty.
        penalty: R of (92).
        objective: loss + alpha·R.
        residual: the length of a short proximal step over its size. It is 0 exactly at a stationary point
            where the loss is smooth, and need not vanish at a minimiser on a kink.
    """

    ensemble: Ensemble
    vectors: Tensor
    loss: Tensor
    penalty: Tensor
    objective: Tensor
    residual: Tensor

    def network(self, index: int = 0) -> ORNN:
        return self.ensemble.network(self.vectors[index])


def minimise(
    start: ORNN | Sequence[ORNN],
    X: Tensor,
    y: Tensor,
    *,
    alpha: float | Sequence[float] | Tensor,
    cap: float | Sequence[float] | Tensor = math.inf,
    weights: Tensor | None = None,
    steps: int = 1000,
    tolerance: float = 1e-6,
) -> Fits:
    """Descend on mean |f(X) - y|² + alpha·R over Θ with R ≤ cap, for several problems at once.

    The search is local. Zero factors are always a local minimum, so start from a fit without the penalty.

    Args:
        start: a network, which is left as it is, or one for each problem. These must differ only in their
            factors and biases. A learned leak is held fixed.
        X, y: the pairs, (pairs, n, n) and (pairs, n).
        alpha, cap: one number, or one for each problem.
        weights: how much each pair counts in each problem, (count, pairs). Rows are scaled to sum to 1.
        steps: the most gradients to take.
        tolerance: stop once every residual is below it.

    >>> X = torch.randn(8, 2, 2)
    >>> fits = minimise(ORNN(2, 1), X, X[:, 0], alpha=[0.0, 10.0], steps=300)
    >>> fits.network(1).count_nonzero()
    0
    """
    starts = [start] if isinstance(start, ORNN) else list(start)
    if not starts or not all(same_architecture(starts[0], each) for each in starts[1:]):
        raise ValueError(
            "start must be networks of one architecture, which differ only in factors and biases"
        )
    ensemble = Ensemble(starts[0])
    vectors = torch.stack([flatten(each) for each in starts])
    shares = _shares(starts[0], X, y, weights)
    alphas = torch.as_tensor(alpha, dtype=X.dtype, device=X.device).reshape(-1)
    caps = torch.as_tensor(cap, dtype=X.dtype, device=X.device).reshape(-1)
    if not ((alphas >= 0).all() and alphas.isfinite().all() and (caps >= 0).all()):
        raise ValueError(f"alpha must be finite, and neither it nor cap negative; got {alpha} and {cap}")
    counts = {"start": len(starts), "alpha": len(alphas), "cap": len(caps), "weights": len(shares)}
    if len(set(counts.values()) - {1}) > 1 or 0 in counts.values():
        raise ValueError(f"give one value of each option, or the same number of each; got {counts}")
    price = ensemble.price

    def evaluate(point: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            point = point.detach().requires_grad_()
            loss = (ensemble.losses(point, X, y) * shares).sum(-1)
            (gradient,) = torch.autograd.grad(loss.sum(), point)
        return loss.detach() + alphas * (vector_norm(point.detach(), dim=-1) @ price), gradient

    def advance(point: Tensor, gradient: Tensor, size: Tensor) -> Tensor:
        return proximal_map(point - size[:, None, None] * gradient, price, size * alphas, caps)

    feasible = proximal_map(vectors.expand(max(counts.values()), -1, -1), price, 0 * alphas, caps)
    vectors, objective, residual = _descend(evaluate, advance, feasible, steps, tolerance)
    with torch.no_grad():
        loss = (ensemble.losses(vectors, X, y) * shares).sum(-1)
    return Fits(ensemble, vectors, loss, vector_norm(vectors, dim=-1) @ price, objective, residual)


def proximal_map(vectors: Tensor, price: Tensor, amount: Tensor, cap: Tensor) -> Tensor:
    """The minimiser of amount·R(θ) + |θ - vectors|²/2 over Θ with R ≤ cap, where R = Σ price·length.

    Directions stay. Lengths become clamp(length - t·price, 0, 1), for the least t ≥ amount within the cap.
    """
    lengths = vector_norm(vectors, dim=-1)

    def shrunk(threshold: Tensor) -> Tensor:
        return (lengths - threshold[:, None] * price).clamp(0, 1)

    low = high = amount.expand(len(lengths))
    over = shrunk(low) @ price > cap
    if over.any():
        high = torch.where(over, 2 * lengths.amax(-1), low)  # a nonzero price is at least 1/2
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            over = shrunk(middle) @ price > cap
            low = torch.where(over, middle, low)
            high = torch.where(over, high, middle)
    return vectors * (shrunk(high) / lengths.clamp(min=torch.finfo(lengths.dtype).tiny))[..., None]


def _shares(net: ORNN, X: Tensor, y: Tensor, weights: Tensor | None) -> Tensor:
    if X.shape[1:] != (net.n, net.n) or y.shape != X.shape[:2] or len(X) == 0:
        shapes = f"{tuple(X.shape)} and {tuple(y.shape)}"
        raise ValueError(f"X and y must be (pairs, {net.n}, {net.n}) and (pairs, {net.n}); got {shapes}")
    if X.dtype != net.biases.dtype:
        raise ValueError(f"the network is {net.biases.dtype} and X is {X.dtype}: convert one with .to()")
    if not (X.isfinite().all() and y.isfinite().all()):
        raise ValueError("X or y holds values that are not finite")
    weights = X.new_ones(1, len(X)) if weights is None else weights.to(X)
    shares = weights / weights.sum(-1, keepdim=True)
    if weights.shape[1:] != (len(X),) or (weights < 0).any() or not shares.isfinite().all():
        raise ValueError(
            f"weights must be (count, {len(X)}), nonnegative, with no zero row; got shape "
            f"{tuple(weights.shape)}"
        )
    return shares


def _descend(
    evaluate: Callable[[Tensor], tuple[Tensor, Tensor]],
    advance: Callable[[Tensor, Tensor, Tensor], Tensor],
    point: Tensor,
    steps: int,
    tolerance: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Barzilai-Borwein steps with a nonmonotone test, so that no objective ends above its start."""
    objective, gradient = evaluate(point)
    recent = deque([objective], maxlen=MEMORY)
    size = torch.full_like(objective, _FIRST_SIZE)

    def residual() -> Tensor:
        moved = advance(point, gradient, torch.full_like(size, TEST_STEP))
        return vector_norm(moved - point, dim=(1, 2)) / TEST_STEP

    for step in range(steps):
        if step % MEMORY == 0 and residual().max() <= tolerance:
            break
        trial = advance(point, gradient, size)
        trial_objective, trial_gradient = evaluate(trial)
        length = (trial - point).square().sum((1, 2))
        curvature = ((trial - point) * (trial_gradient - gradient)).sum((1, 2))
        worst = torch.stack(list(recent)).amax(0)
        accept = trial_objective <= worst - _SUFFICIENT_DECREASE * length / size
        accept &= length <= LONGEST_MOVE**2
        proposed = torch.where(curvature > 0, length / curvature, 2 * size)
        size = torch.where(accept, proposed, size / 4).clamp(*_SIZE_RANGE)
        point = torch.where(accept[:, None, None], trial, point)
        gradient = torch.where(accept[:, None, None], trial_gradient, gradient)
        objective = torch.where(accept, trial_objective, objective)
        recent.append(objective)
    return point, objective, residual()

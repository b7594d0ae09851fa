"""Blind control (295): sources whose waves fill M(s), and from them the volumes V(s) = ∫_{M(s)} c⁻² dx.

Controls are arrays (*batch, n/2, n/2) and volumes (*batch, n/2); row j belongs to s = (j + 1)·dt.
"""

import numpy as np

from numerics.problems.wave.grid import Array
from numerics.problems.wave.operators import windows


def soft_threshold(z: Array, threshold: Array | float) -> Array:
    return np.sign(z) * np.maximum(np.abs(z) - threshold, 0)


def descend(
    K: Array, target: Array, *, steps: int, step: float | None = None, l1: float = 0.0, momentum: bool = False
) -> Array:
    """Controls f = P_s f that minimise ½ fᵀKf - targetᵀf + l1·|f|₁, by iterated soft-thresholding from zero.

    `step` defaults to 1/|K|. `momentum` adds Nesterov's extrapolation (FISTA).
    """
    size = 1 / np.linalg.eigvalsh(K)[..., -1:, None] if step is None else step
    kept = windows(len(target))
    f = ahead = np.zeros_like(K)
    for k in range(steps):
        previous = f
        f = soft_threshold(ahead - size * kept * (ahead @ K - target), size * l1)
        ahead = f + k / (k + 3) * (f - previous) if momentum else f
    return f


def volumes(controls: Array, K: Array, target: Array, dt: float) -> Array:
    """V = dt·(2 targetᵀf - fᵀKf), whose error is the square of the control's."""
    return dt * ((2 * target - controls @ K) * controls).sum(-1)


def tikhonov_volumes(K: Array, target: Array, dt: float, alpha: float) -> Array:
    """V = dt·targetᵀf for (P K P + alpha)f = P target. One factorisation serves every window.

    Raises:
        numpy.linalg.LinAlgError: K + alpha is not positive definite.
    """
    factor = np.linalg.cholesky(K[..., ::-1, ::-1] + alpha * np.eye(len(target)))
    return dt * np.cumsum(np.linalg.solve(factor, target[::-1]) ** 2, axis=-1)

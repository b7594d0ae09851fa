"""The inverse map: data to volumes, volumes to the speed in travel time, and that to c(x)."""

import math
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from numerics.problems.wave import control, operators
from numerics.problems.wave.grid import Array, time_step

Method = Literal["tikhonov", "l1", "krein"]

_KREIN_STEPS = 50
"""The preconditioned system's condition number does not grow with n, and that of K does."""
_L1_STEPS_PER_BOX = 8


def reconstruct(
    X: ArrayLike,
    T: float,
    *,
    method: Method = "tikhonov",
    alpha: float = 0.0,
    steps: int | None = None,
    smoothing: float = 0.0,
) -> tuple[Array, Array]:
    """Positions x and the speed c(x) there, each (*batch, n/2), from data X (*batch, n, n) on [0, 2T].

    X is first replaced by the nearest lower-triangular Toeplitz matrix, which removes most entrywise noise.

    Args:
        X: the data, as `response` gives them.
        T: half the length of the recording.
        method: "tikhonov" solves directly. "l1" finds sparse controls by accelerated soft-thresholding.
            "krein" iterates on the preconditioned system.
        alpha: the weight of the penalty, for "tikhonov" and "l1".
        steps: iterations, for "l1" (default 8n) and "krein" (default 50).
        smoothing: a travel time. Detail of 1/c on shorter scales is damped.

    >>> x, c = reconstruct(2 * np.eye(4), 1.0)
    >>> x.round(6).tolist(), c.round(6).tolist()
    ([0.5, 1.5], [2.0, 2.0])
    """
    data = np.asarray(X, dtype=np.float64)
    if data.ndim < 2 or data.shape[-1] != data.shape[-2]:
        raise ValueError(f"X must be a square matrix (n, n) or a batch of them, got shape {data.shape}")
    dt = time_step(data.shape[-1], T)
    if not np.isfinite(data).all():
        raise ValueError("X holds values that are not finite")
    _check_options(method, alpha, steps, smoothing)
    data = operators.toeplitz(operators.average_diagonals(data))
    volumes = _volumes(data, T, method, alpha, steps)
    slowness = smooth(np.diff(volumes, prepend=0) / dt, smoothing / dt)
    if not (slowness > 0).all():
        raise ValueError("the recovered speed is not positive; take more steps, or change alpha or smoothing")
    return positions(1 / slowness, dt), 1 / slowness


def positions(Z: Array, dt: float) -> Array:
    """χ(s) = ∫ Z at the midpoints of cells of travel time dt, given the speed Z in each."""
    return dt * (np.cumsum(Z, axis=-1) - Z / 2)


def smooth(values: Array, cells: float) -> Array:
    """The u that minimises |u - values|² + cells⁴·|second differences of u|², along the last axis."""
    if not cells:
        return values
    identity = np.eye(values.shape[-1])
    curvature = np.diff(identity, 2, axis=0)
    return values @ np.linalg.inv(identity + cells**4 * curvature.T @ curvature)


def _volumes(X: Array, T: float, method: Method, alpha: float, steps: int | None) -> Array:
    n = X.shape[-1]
    dt = time_step(n, T)
    K, target = (operators.krein(X), np.ones(n // 2)) if method == "krein" else operators.connecting(X, T)
    try:
        direct = control.tikhonov_volumes(K, target, dt, alpha if method == "tikhonov" else 0.0)
    except np.linalg.LinAlgError:
        raise ValueError(_indefinite(K)) from None
    if method == "tikhonov":
        return direct
    if method == "krein":
        controls = control.descend(K, target, steps=steps or _KREIN_STEPS)
    else:
        controls = control.descend(K, target, steps=steps or _L1_STEPS_PER_BOX * n, l1=alpha, momentum=True)
    return control.volumes(controls, K, target, dt)


def _indefinite(K: Array) -> str:
    values = np.linalg.eigvalsh(K)
    remedy = (
        "Data for the convention u_x(0, t) = h have the opposite sign: pass -X"
        if values.max() < 0
        else "No medium gives an indefinite or singular K; for noisy data, raise Tikhonov's alpha"
    )
    return (
        "the connecting operator K is not positive definite "
        f"(eigenvalues from {values.min():.3g} to {values.max():.3g}). {remedy}"
    )


def _check_options(method: str, alpha: float, steps: int | None, smoothing: float) -> None:
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(get_args(Method))}; got {method!r}")
    if not (0 <= alpha < math.inf and 0 <= smoothing < math.inf):
        raise ValueError(f"alpha and smoothing must be finite and not negative, got {alpha} and {smoothing}")
    if alpha and method == "krein":
        raise ValueError("the method 'krein' has no penalty; leave out alpha, or stop early with steps")
    if steps is not None and (method == "tikhonov" or steps < 1):
        raise ValueError(
            f"steps must be positive and needs the method 'l1' or 'krein'; got {steps}, {method!r}"
        )

"""The operators S, R, J and K of (287)-(294) as matrices. Leading axes of X are a batch."""

import numpy as np

from numerics.problems.wave.grid import Array, midpoints, time_step


def toeplitz(columns: Array) -> Array:
    """The lower-triangular Toeplitz matrices (*batch, n, n) with these first columns."""
    index = np.arange(columns.shape[-1])
    return np.tril(columns[..., index[:, None] - index])


def average_diagonals(X: Array) -> Array:
    """The first column of the lower-triangular Toeplitz matrix nearest to X in the Frobenius norm."""
    return np.stack([np.diagonal(X, -k, -2, -1).mean(-1) for k in range(X.shape[-1])], axis=-1)


def integration(n: int, T: float) -> Array:
    """S of (287), evaluated at the boxes' midpoints."""
    return time_step(n, T) * (np.tri(n) - np.eye(n) / 2)


def reversal(n: int) -> Array:
    """R of (292)."""
    return np.eye(n)[::-1]


def time_filter(n: int, T: float) -> Array:
    """J of (293), evaluated at the boxes' midpoints."""
    S = integration(n, T)
    return (np.arange(n) < n // 2)[:, None] * (reversal(n) @ S - S) / 2


def ramp(n: int, T: float) -> Array:
    """Φ_T of (294) at the boxes' midpoints."""
    return np.maximum(T - midpoints(n, 2 * T), 0)


def connecting_as_printed(X: Array, T: float) -> Array:
    """K = JSX - RXSRJ of (291), (n, n). Second-order accurate, but too ill-conditioned to iterate on."""
    n = X.shape[-1]
    S = integration(n, T)
    R = reversal(n)
    J = time_filter(n, T)
    return J @ S @ X - R @ X @ S @ R @ J


def krein(X: Array) -> Array:
    """C = Eᵀ(X + Xᵀ)E/4 with E = [I; flip], (n/2, n/2). Its condition number does not grow with n."""
    half = X.shape[-1] // 2
    rows = (X + X[..., ::-1, :])[..., :half, :]
    folded = (rows + rows[..., ::-1])[..., :half]
    return (folded + folded.mT) / 4


def connecting(X: Array, T: float) -> tuple[Array, Array]:
    """K (n/2, n/2) and Φ_T (n/2,) for sources at the times 0, dt, ..., T - dt.

    K = SᵀCS and Φ_T = Sᵀ1, where S sums from the left and C is `krein(X)`. Like (291), it gives the products
    of waves: ⟨u^f(T), u^h(T)⟩ ≈ dt·hᵀKf.
    """
    n = X.shape[-1]
    S = time_step(n, T) * np.tri(n // 2)
    return S.T @ krein(X) @ S, S.sum(0)


def windows(count: int) -> Array:
    """Row j is the diagonal of P_s for s = (j + 1)·dt: it keeps the sources that act during [T - s, T]."""
    return np.tri(count)[:, ::-1]

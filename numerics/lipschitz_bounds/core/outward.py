"""Upper bounds that survive float64 rounding.

Everything rests on the standard model (Higham, Accuracy and Stability of Numerical Algorithms, chapters 3, 8
and 10): a sum of n products, a triangular solve and a Cholesky factorisation of order n are exact for data
whose entries are off by at most `slop(n)` times their natural scale, in whatever order they are summed.
"""

import math

import torch
from scipy.sparse.linalg import ArpackError, eigsh
from torch import Tensor

UNIT = 2.0**-53
# Added to every scale, so that errors from underflow lie far below the relative ones.
FLOOR = 1e-100
# Above this order, Lanczos steps propose an eigenvalue faster than the full eigensolver.
LANCZOS = 400
# Their estimate lies below the eigenvalue. It is raised by this share, so that a factorisation can prove it.
LANCZOS_RAISE = 1e-7


def slop(terms: int) -> float:
    """The relative error allowed for `terms` products and their sum, real or complex."""
    return 4 * (terms + 4) * UNIT


def up(value: float) -> float:
    """A float above the exact result of the few operations on non-negative numbers that gave `value`."""
    return math.inf if math.isnan(value) else math.nextafter(value * (1 + 8 * UNIT), math.inf)


def times(first: float, second: float) -> float:
    """An upper bound on the product of two bounds. Zero is exact, and beats infinity."""
    return 0.0 if first == 0 or second == 0 else up(first * second)


def normalised(values: Tensor) -> tuple[Tensor, float]:
    """(values / scale, scale) for a power of two that brings the largest entry near 1; scale 0 for zeros."""
    largest = float(values.abs().max()) if values.numel() else 0.0
    if largest == 0:
        return values, 0.0
    scale = 2.0 ** max(math.frexp(largest)[1] - 1, -1022)
    return values / scale, scale


def length(vector: Tensor) -> float:
    """The l2 norm as computed, not rounded outward; also where the squares would overflow or underflow."""
    scaled, scale = normalised(vector)
    return float(scaled.norm()) * scale


def diagonal(matrices: Tensor) -> Tensor:
    """The real part of the diagonals of (..., n, n)."""
    return matrices.diagonal(dim1=-2, dim2=-1).real


def transform(matrix: Tensor, shape: Tensor | None, envelope: Tensor, error: float) -> Tensor:
    """A Hermitian matrix above M K M*, for every M within `error * envelope` of `matrix`, entry by entry.

    K is `shape` (positive semidefinite; None for the identity), and |matrix| <= envelope. Entry (i, j) of the
    product is off by at most e v_i v_j with v = envelope sqrt(diag K), and so the whole by m e diag(v^2).
    """
    rows, columns = matrix.shape[-2:]
    if shape is None:
        product = matrix @ matrix.mH
        reach = envelope.square().sum(-1) + FLOOR**2
    else:
        product = matrix @ shape @ matrix.mH
        reach = ((diagonal(shape).detach().sqrt() + FLOOR) @ envelope.mT + FLOOR).square()
    product = (product + product.mH) / 2
    product.diagonal(dim1=-2, dim2=-1).add_(rows * (3 * error + slop(2 * columns)) * reach)
    return product


def top_eigenvalues(matrices: Tensor, floor: float = 0.0) -> Tensor:
    """Upper bounds (batch,) on the largest eigenvalues of positive semidefinite (batch, n, n).

    The eigensolver only proposes t: a Cholesky factorisation of t I - K proves it, up to a known margin.
    The result is infinite where that fails. A positive `floor` is tried first, which saves the eigensolver.
    """
    margin = matrices.shape[-1] * slop(matrices.shape[-1])
    finite = diagonal(matrices).sum(-1).isfinite()
    is_one_large = len(matrices) == 1 and matrices.shape[-1] > LANCZOS
    if is_one_large and finite.all():
        floor = max(floor, _lanczos(matrices[0]) * (1 + LANCZOS_RAISE))
    levels = torch.full(matrices.shape[:1], floor, dtype=torch.float64)
    proved = _lies_below(matrices, levels) if floor > 0 else torch.zeros_like(finite)
    rest = finite & ~proved
    if rest.any():
        levels[rest] = torch.linalg.eigvalsh(matrices[rest])[:, -1] * (1 + margin) + FLOOR**2
        proved[rest] = _lies_below(matrices[rest], levels[rest])
    return torch.where(proved & finite, levels * (1 + margin), math.inf)


def _lanczos(matrix: Tensor) -> float:
    """An estimate of the largest eigenvalue, or 0."""
    start = torch.arange(len(matrix)).double().cos().to(matrix.dtype).numpy()
    try:
        values, _ = eigsh(matrix.resolve_conj().numpy(), 1, which="LA", v0=start, tol=1e-6, maxiter=30)
    except ArpackError:
        return 0.0
    return float(values[0])


def _lies_below(matrices: Tensor, levels: Tensor) -> Tensor:
    gap = -matrices
    gap.diagonal(dim1=-2, dim2=-1).add_(levels[:, None])
    factor, failed = torch.linalg.cholesky_ex(gap)
    return (failed == 0) & diagonal(factor).isfinite().all(-1)


def largest_norm(matrices: Tensor, envelope: Tensor, error: float, floor: float = 0.0) -> float:
    """An upper bound on the spectral norms of all of (batch, m, n), with errors as in `transform`."""
    if matrices.shape[-2] > matrices.shape[-1]:
        matrices = matrices.mH
        envelope = envelope.mT
    grams = transform(matrices, None, envelope, error)
    return up(math.sqrt(top_eigenvalues(grams, floor**2).max()))


def spectral_norm(matrix: Tensor) -> float:
    """A proved upper bound on the largest singular value of a real matrix, at any scale."""
    scaled, scale = normalised(torch.as_tensor(matrix).detach().double())
    return times(largest_norm(scaled[None], scaled.abs(), UNIT), scale) if scale else 0.0


def entrywise_norm(matrix: Tensor) -> float:
    """A cheap upper bound on the largest singular value: Frobenius's or Schur's, whichever is less."""
    scaled, scale = normalised(matrix.abs())
    square = min(float(scaled.square().sum()), float(scaled.sum(0).max() * scaled.sum(1).max()))
    return times(math.sqrt(square) * (1 + slop(matrix.numel())), scale)

"""Bounds for an ORNN from the triangle inequality and operator norms alone: loose, but cheap at any width."""

from torch import Tensor

from numerics.lipschitz_bounds.core.outward import entrywise_norm, slop, spectral_norm, times, up
from numerics.lipschitz_bounds.ornn.upper.coefficients import Coefficients


def recursion(coefficients: Coefficients) -> tuple[list[float], list[float]]:
    """Upper bounds H_l on |h_l| and Λ_l on its Lipschitz constant in Y, for l = 0, ..., L.

    With a = |A0| + |A1| and b = |B0| + |B1| for each lag k,
    H_l = |b0| + |b1| + Σ_k (a + b) H_{l-k} and Λ_l = Σ_k (a + b) Λ_{l-k} + b H_{l-k}.
    """
    n = len(coefficients.start)
    lengths = [entrywise_norm(coefficients.start[None])]
    slopes = [0.0]
    for matrices, sizes, biases in zip(
        coefficients.matrices, coefficients.sizes, coefficients.biases, strict=True
    ):
        blocks = zip(matrices.split(n, -1), sizes.split(n, -1), strict=True)
        norms = [_norms(block, size, coefficients.error) for block, size in blocks]
        length = sum(entrywise_norm(bias[None]) for bias in biases)
        slope = 0.0
        for a, b, earlier, steepness in zip(
            norms[::2], norms[1::2], lengths[::-1], slopes[::-1], strict=False
        ):
            length += times(a + b, earlier)
            slope += times(a + b, steepness) + times(b, earlier)
        lengths.append(times(length, 1 + slop(len(norms))))
        slopes.append(times(slope, 1 + slop(len(norms))))
    return lengths, slopes


def _norms(pair: Tensor, sizes: Tensor, error: float) -> float:
    """|A0| + |A1| or |B0| + |B1|, where each entry may be off by `error` times that of `sizes`."""
    return sum(
        up(spectral_norm(matrix) + error * entrywise_norm(size))
        for matrix, size in zip(pair, sizes, strict=True)
    )

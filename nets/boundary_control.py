"""Iterations of the boundary control method, written exactly as basic ORNNs.

The input is the data X (n, n) of the wave problem, on n boxes of length dt = 2T/n. A network serves one
window of sources, those acting in the last `window` boxes before T. The networks are in float64.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from nets.ornn import ORNN


def mirror(n: int) -> Tensor:
    """E = [I; flip], (n, n/2), which continues a signal on [0, T] evenly about T."""
    if n < 2 or n % 2:
        raise ValueError(f"n must be a positive even integer, so that the time T ends a box; got {n}")
    identity = torch.eye(n // 2, dtype=torch.float64)
    return torch.cat([identity, identity.flip(0)])


def cutoff(n: int, window: int) -> Tensor:
    """P_s for s = window·dt, (n/2, n/2)."""
    if not 1 <= window <= n // 2:
        raise ValueError(f"window counts boxes before T, from 1 to {n // 2}; got {window}")
    return torch.diag((torch.arange(n // 2) >= n // 2 - window).double())


def soft_threshold_network(n: int, T: float, window: int, *, steps: int, step: float, l1: float) -> ORNN:
    """`steps` rounds of f <- soft(f - step·P(K f - Φ), step·l1) from f = 0, in two layers each.

    K = 2 J X Jᵀ for Toeplitz X. The output holds the positive part of f, then its negative part.

    Args:
        n: the even number of boxes. The network maps (*batch, n, n) to (*batch, n).
        T: half the length of the recording.
        window: the number of boxes before T in which the source f acts.
        steps: the number of rounds.
        step: the step size, at most 1/|K|.
        l1: the weight of the penalty on f.

    >>> soft_threshold_network(8, 1.0, window=2, steps=5, step=1.0, l1=1e-3).depth
    10
    """
    if steps < 1 or not (T > 0 and step > 0 and l1 >= 0):
        raise ValueError(
            f"steps, T and step must be positive and l1 at least 0; got {steps}, {T}, {step}, {l1}"
        )
    E = mirror(n)
    P = cutoff(n, window)
    S = torch.full_like(P, 2 * T / n).tril()
    J = S.T @ E.T / 2
    ramp = S.sum(0)
    split = torch.cat([P, -P])
    nothing = E.new_zeros(n, n)

    def rounds(first: Tensor, second: Tensor) -> Tensor:
        return torch.stack([first, second]).repeat(steps, *[1] * first.ndim)

    # The first layer spreads f into Jᵀf. The second recovers f from that, takes the step and thresholds.
    return ORNN.from_matrices(
        A0=rounds(J.T @ split.T, nothing),
        A1=rounds(nothing, split @ torch.linalg.solve(S, E.T)),
        B1=rounds(nothing, -2 * step * split @ J),
        b1=rounds(nothing[0], step * (split @ ramp - l1)),
    )


def krein_network(n: int, window: int, *, step_sizes: Sequence[float]) -> ORNN:
    """v <- v + g·P(1 - C v) from v = 0 with C = EᵀXE/2, in one layer for each g. The output is E v.

    Args:
        n: the even number of boxes. The network maps (*batch, n, n) to (*batch, n).
        window: the number of boxes before T in which the source acts.
        step_sizes: the g of each layer.

    >>> krein_network(4, window=1, step_sizes=[1.0])(torch.eye(4).double()).tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    E = mirror(n)
    inside = E @ cutoff(n, window)
    sizes = E.new_tensor(step_sizes)
    return ORNN.from_matrices(
        A0=torch.eye(n, dtype=E.dtype).expand(len(sizes), n, n),
        B0=-sizes[:, None, None] * inside @ E.T / 2,
        b0=sizes[:, None] * inside.sum(1),
    )

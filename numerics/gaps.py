"""Generalisation gaps over repeated training sets.

The distribution is uniform on finitely many pairs. So expected losses are exact sums, and a training set of
any size is a row of counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nets import ORNN
from nets.proximal import minimise

LARGEST_SIZE = 2**63 - 1


@dataclass(frozen=True)
class Gaps:
    """Each tensor is (sizes, repeats), for local minimisers.

    Attributes:
        gap: the distance (204) between the training loss and the expected loss.
        loss: the expected loss.
        excess: the regularised expected loss above the least that any run reached, one run on the whole
            distribution included. It is a lower bound on the distance (230) to the global optimum.
    """

    sizes: tuple[int, ...]
    gap: Tensor
    loss: Tensor
    excess: Tensor


def repeated_gaps(
    start: ORNN,
    X: Tensor,
    y: Tensor,
    sizes: Sequence[int],
    *,
    alpha: float,
    cap: float = math.inf,
    repeats: int = 64,
    steps: int = 300,
    seed: int = 0,
) -> Gaps:
    """Train from `start` on `repeats` independent sets of each size, drawn with replacement from (X, y).

    Args:
        start: the network that every run begins with.
        X: the inputs of the distribution, (pairs, n, n).
        y: their targets, (pairs, n).
        sizes: those of the training sets.
        alpha: the weight of the penalty R.
        cap: a limit on R.
        repeats: the training sets of each size.
        steps: those of each run.
        seed: seeds the draws.

    >>> X = torch.eye(2) * torch.linspace(0, 1, 9)[:, None, None]
    >>> repeated_gaps(ORNN(2, 1), X, X.sum(-1), [5, 50], alpha=0.01, repeats=3, steps=5).gap.shape
    torch.Size([2, 3])
    """
    if len(sizes) == 0 or not all(1 <= size <= LARGEST_SIZE and size == int(size) for size in sizes):
        raise ValueError(f"sizes must be whole numbers from 1 to 2^63 - 1, got {sizes}")
    if repeats < 1 or len(X) == 0:
        raise ValueError(f"need at least one repeat and one pair, got {repeats} and {len(X)}")
    generator = np.random.default_rng(seed)
    uniform = np.full(len(X), 1 / len(X))
    counts = [generator.multinomial(int(size), uniform, repeats) for size in sizes]
    weights = torch.from_numpy(np.vstack([*counts, uniform]))
    fits = minimise(start, X, y, alpha=alpha, cap=cap, weights=weights, steps=steps)
    loss = fits.ensemble.losses(fits.vectors, X, y).mean(-1)
    objective = loss + alpha * fits.penalty
    measured = ((loss - fits.loss).abs(), loss, objective - objective.min())
    return Gaps(tuple(map(int, sizes)), *(values[:-1].view(len(sizes), repeats) for values in measured))

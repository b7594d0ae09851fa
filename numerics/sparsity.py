"""Sparse training along a path of alpha, and the choice of alpha by cross-validation."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from nets import ORNN
from nets.ensemble import Ensemble, flatten
from nets.proximal import Fits, minimise
from numerics.devices import check_copy, cpu_float64

# The step of a difference quotient: about the root of float64's precision.
NUDGE = 1e-7
# The fit without the penalty takes one step in this many.
_WARM_UP_RATIO = 4


@dataclass(frozen=True)
class CrossValidation:
    """`errors` (folds, alphas) is the mean squared error on each held-out fold: an estimate, not a bound."""

    alphas: tuple[float, ...]
    errors: Tensor

    def choose(self, tolerance: float | None = None) -> float:
        """The smallest alpha whose mean error is within `tolerance`, by default the least error."""
        means = self.errors.mean(0).tolist()
        limit = min(means) if tolerance is None else tolerance
        passing = [alpha for alpha, mean in zip(self.alphas, means, strict=True) if mean <= limit]
        if not passing:
            raise ValueError(f"no alpha has an error within {tolerance}; the least is {min(means):.4g}")
        return min(passing)


def sparsity_path(
    net: ORNN,
    X: Tensor,
    y: Tensor,
    alphas: Sequence[float],
    *,
    cap: float | Sequence[float] = math.inf,
    steps: int = 1000,
) -> Fits:
    """One network for each alpha, each started from a short fit of `net` without the penalty.

    Args:
        net: the start, of width n. It is left unchanged.
        X: the inputs, (pairs, n, n).
        y: the targets, (pairs, n).
        alphas: the weights of the penalty R.
        cap: a limit on R, for all networks or for each.
        steps: those of each fit.

    >>> X = torch.eye(2) * torch.linspace(0, 1, 9)[:, None, None]
    >>> fits = sparsity_path(ORNN(2, 1), X, X.sum(-1), [1e-3, 100], steps=40)
    >>> fits.penalty.shape, fits.network(1).n
    (torch.Size([2]), 2)
    """
    dense = minimise(net, X, y, alpha=0, steps=steps // _WARM_UP_RATIO)
    return minimise(dense.network(), X, y, alpha=alphas, cap=cap, steps=steps)


def cross_validate(
    net: ORNN,
    X: Tensor,
    y: Tensor,
    alphas: Sequence[float],
    *,
    folds: int = 5,
    steps: int = 1000,
    seed: int = 0,
) -> CrossValidation:
    """Train as `sparsity_path` does with each fold left out, and measure the error on that fold.

    Args:
        net, X, y, alphas, steps: as for `sparsity_path`.
        folds: from 2 to the number of pairs.
        seed: seeds the division into folds.

    >>> X = torch.eye(2) * torch.linspace(0, 1, 9)[:, None, None]
    >>> cross_validate(ORNN(2, 1), X, X.sum(-1), [1e-3, 100], folds=3, steps=8).errors.shape
    torch.Size([3, 2])
    """
    if not 2 <= folds <= len(X):
        raise ValueError(f"folds must be between 2 and the number of pairs, {len(X)}; got {folds}")
    if len(alphas) == 0:
        raise ValueError("give at least one alpha to compare")
    generator = torch.Generator().manual_seed(seed)
    fold_of = torch.randperm(len(X), generator=generator, device="cpu") % folds
    held_out = (fold_of == torch.arange(folds, device="cpu")[:, None]).to(X.device)
    dense = minimise(net, X, y, alpha=0, weights=~held_out, steps=steps // _WARM_UP_RATIO)
    starts = [start for start in map(dense.network, range(folds)) for _ in alphas]
    held_out = held_out.repeat_interleave(len(alphas), 0)
    fits = minimise(starts, X, y, alpha=list(alphas) * folds, weights=~held_out, steps=steps)
    errors = (fits.ensemble.losses(fits.vectors, X, y) * held_out).sum(-1) / held_out.sum(-1)
    return CrossValidation(tuple(map(float, alphas)), errors.view(folds, len(alphas)))


def shrink_rates(net: ORNN, X: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """For each nonzero factor, how fast the loss rises and the outputs move (root mean square) as it shrinks.

    These are one-sided differences in float64 on the CPU, so they have a meaning on a kink. At a local
    minimiser, each rise is at least alpha/2.

    Args:
        net, X, y: as for `sparsity_path`.

    >>> X = torch.eye(2) * torch.linspace(0, 1, 9)[:, None, None]
    >>> rises, moves = shrink_rates(ORNN(2, 1, rank=1), X, X.sum(-1))
    >>> rises.shape, moves.shape  # two vectors for each of four matrices
    (torch.Size([8]), torch.Size([8]))
    """
    precise = copy.deepcopy(net).cpu().double()
    vectors = flatten(precise)
    check_copy(vectors, flatten(net), "the weights")
    ensemble = Ensemble(precise)
    active = torch.nonzero(vectors.any(-1) & (ensemble.price > 0))[:, 0]
    moved = vectors.repeat(len(active) + 1, 1, 1)
    moved[range(len(active)), active] -= NUDGE * torch.nn.functional.normalize(vectors[active], dim=-1)
    outputs = ensemble.outputs(moved, cpu_float64(X, "X"))
    rates = (outputs[:-1] - outputs[-1]) / NUDGE
    return 2 * (rates * (outputs[-1] - cpu_float64(y, "y"))).sum(-1).mean(-1), rates.square().sum(-1).mean(
        -1
    ).sqrt()

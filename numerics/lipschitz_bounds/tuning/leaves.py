"""The multipliers of a branch, and the hinge at which to split it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR
from numerics.lipschitz_bounds.tuning.sweep_gradients import barrier, pulls
from numerics.lipschitz_bounds.upper.branches import Branches
from numerics.lipschitz_bounds.upper.choices import given
from numerics.lipschitz_bounds.upper.ellipsoid import Sector, sweep

BARRIER_WEIGHT = 1e-3
SHARPNESS = 64  # of the soft maximum over the logarithms of the eigenvalues
# A hinge must cost exp(DELAY) times as much to be split before one of the layer above it.
DELAY = 2.0
LEAST_COST = 1e-9  # keeps the logarithm of a cost finite
# Steps in log D, as multiples of Newton's: the first, the range of later ones, and the fall after a failure.
FIRST_PACE = 0.5
PACES = (0.01, 4)
PACE_FALL = 4
LONGEST_STEP = 2


@dataclass(eq=False, slots=True)
class Leaf:
    """A branch, and the `hinge` to split next (-1 if none is open). With a `conflict`, it is empty."""

    pattern: np.ndarray
    multipliers: np.ndarray
    bound: float
    hinge: int
    conflict: np.ndarray | None = None

    @property
    def can_split(self) -> bool:
        return self.conflict is None and self.hinge >= 0


class _Objective(NamedTuple):
    """A smooth log lmax K plus the barrier (batch, 1), at the multipliers exp(`place`) (batch, hinges)."""

    place: Tensor
    value: Tensor
    slope: Tensor
    curvature: Tensor
    costs: Tensor  # each hinge's share in the value


def leaves(branches: Branches, patterns: np.ndarray, multipliers: Tensor, steps: int) -> list[Leaf]:
    """The patterns with tuned multipliers. Costly hinges are split first, and early ones."""
    best = _tuned(branches, patterns, multipliers, steps)
    tuned = best.place.exp()
    scores = np.log(np.abs(best.costs.nan_to_num().numpy()) + LEAST_COST) - DELAY * branches.cells.layers
    hinges = np.where(patterns.all(1), -1, np.where(patterns == 0, scores, -np.inf).argmax(1))
    bounds = branches.bounds(patterns, tuned)
    return list(map(Leaf, patterns, tuned.numpy(), bounds.tolist(), hinges.tolist()))


def _tuned(branches: Branches, patterns: np.ndarray, multipliers: Tensor, steps: int) -> _Objective:
    """Gradient steps of the Barzilai-Borwein length, for all patterns at once."""
    sectors = branches.sectors(patterns)
    start = multipliers.masked_fill(torch.from_numpy(patterns != 0), FLOOR**2).log()
    best = _objective(branches, sectors, start)
    pace = torch.full((len(start), 1), FIRST_PACE, dtype=torch.float64)
    for _ in range(steps):
        step = (-pace * best.slope / best.curvature).clamp(-LONGEST_STEP, LONGEST_STEP).nan_to_num()
        trial = _objective(branches, sectors, best.place + step)
        better = trial.value < best.value
        expected = (step**2 * best.curvature).sum(1, keepdim=True)
        observed = (step * (trial.slope - best.slope)).sum(1, keepdim=True)
        pace = torch.where(better, (expected / observed).nan_to_num(1.0).clamp(*PACES), pace / PACE_FALL)
        best = _Objective(*(torch.where(better, new, old) for new, old in zip(trial, best, strict=True)))
    return best


def _objective(branches: Branches, sectors: list[Sector], place: Tensor) -> _Objective:
    done = sweep(branches.maps, sectors, given(branches.chain, place.exp()))
    values, vectors = torch.linalg.eigh(done.shape.masked_fill(~done.valid[:, None, None], 1.0))
    values = values.clamp_min(FLOOR**2)
    sharpened = SHARPNESS * values.log()
    seed = vectors * (sharpened.softmax(1) / values)[:, None] @ vectors.mT
    down, up = pulls(branches.maps, sectors, done, seed, BARRIER_WEIGHT, relative=False)
    value = sharpened.logsumexp(1) / SHARPNESS + BARRIER_WEIGHT * barrier(done)
    return _Objective(place, value.masked_fill(~done.valid, math.inf)[:, None], down - up, down + up, down)

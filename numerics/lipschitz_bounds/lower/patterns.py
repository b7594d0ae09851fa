"""Guesses about activation patterns, in floats: whether they occur, where, and how steep they are."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import nnls

from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.lower.witness import Witness
from numerics.lipschitz_bounds.upper.branches import Branches
from numerics.lipschitz_bounds.upper.cells import Cells
from numerics.lipschitz_bounds.upper.ellipsoid import padded

# Rows of size 1 seem to cancel if their hull comes this close to zero.
CANCELLED = 1e-11
# A row with less than this share in the cancellation is left out of the conflict.
LEAST_SHARE = 1e-12


class Guess(NamedTuple):
    """A mask of constraints that seem to conflict, or a point that seems to meet them all, or neither."""

    conflict: np.ndarray | None = None
    point: np.ndarray | None = None


def examine(cells: Cells, patterns: np.ndarray) -> list[Guess]:
    """A guess for each of `patterns` (batch, hinges). `Cells.excludes` can prove a conflict."""
    with np.errstate(all="ignore"):
        rows = cells.rounded_rows(patterns)
        rows /= np.abs(rows).max(2, keepdims=True)
    systems = np.concatenate([rows, np.ones_like(rows[..., :1])], 2)
    return list(map(_guess, systems, np.isfinite(rows).all(2)))


def _guess(system: np.ndarray, used: np.ndarray) -> Guess:
    """From the point of the rows' hull that is nearest to zero. The last column makes the shares sum to 1."""
    goal = np.zeros(system.shape[1])
    goal[-1] = 1
    try:
        shares, miss = nnls(system[used].T, goal)
    except RuntimeError:
        return Guess()
    if miss > CANCELLED:
        nearest = shares @ system[used]
        return Guess(point=nearest[:-2] / nearest[-2]) if nearest[-2] > 0 else Guess()
    conflict = used.copy()
    conflict[used] = shares > LEAST_SHARE
    return Guess(conflict=conflict)


def slopes(branches: Branches, patterns: np.ndarray) -> np.ndarray:
    """Estimates of the Jacobian's norm, for patterns without an open hinge."""
    jacobians = branches.maps[0].matrix.expand(len(patterns), -1, -1)
    for (centre, _), following in zip(branches.sectors(patterns), branches.maps[1:], strict=True):
        jacobians = following.matrix @ (padded(centre, jacobians.shape[1])[..., None] * jacobians)
    squares = torch.linalg.eigvalsh((jacobians @ jacobians.mT).nan_to_num(0.0, 0.0, 0.0))
    return squares[:, -1].abs().sqrt().numpy()


def offer_cell(witness: Witness, point: np.ndarray) -> Steps:
    """Offer the witness a point of a cell, with a fixed direction that is unlikely to be special."""
    return witness.offer(torch.from_numpy(point), torch.arange(len(point)).double().cos())

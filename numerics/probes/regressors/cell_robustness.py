"""The (K, epsilon) robustness of Definition 1 in the regressors paper, measured on a partition."""

from typing import NamedTuple

import numpy as np


class Robustness(NamedTuple):
    """A lower bound on epsilon, and the training pair and the other pair that attain it, by row."""

    epsilon: float
    seen: int
    other: int


def measure_robustness(cells: np.ndarray, losses: np.ndarray, *, training: int) -> Robustness:
    """The largest difference in loss between a training pair and any given pair in the same cell.

    Args:
        cells: (count, k) integers; two pairs share a cell if their rows are equal. See `Box.cells`.
        losses: (count,) the loss of each pair.
        training: how many of the first rows are the training set. The rest probe the sample space.
    """
    if cells.ndim != 2 or losses.shape != cells.shape[:1] or not 0 < training <= len(losses):
        raise ValueError(
            f"expected cells (count, k), losses (count,) and 1 <= training <= count, "
            f"not {cells.shape}, {losses.shape} and {training}"
        )
    order = np.lexsort((losses, *cells.T))
    starts = np.concatenate([[True], (np.diff(cells[order], axis=0) != 0).any(axis=1)])
    cell_of = np.empty_like(order)
    cell_of[order] = starts.cumsum() - 1
    # Each cell's least and greatest loss come first and last in the order.
    ends = np.roll(starts, -1)
    extremes = np.stack([order[starts], order[ends]])[:, cell_of[:training]]
    differences = abs(losses[extremes] - losses[:training])
    side, seen = np.unravel_index(differences.argmax(), differences.shape)
    return Robustness(float(differences[side, seen]), int(seen), int(extremes[side, seen]))

"""The arrays of a chain in a MATLAB file."""

import math
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from torch import Tensor

from numerics.loading.arrays import check_size, listed, reading


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """The variables of a MATLAB file. The cell arrays `weights` and `biases` become W0, b0, W1, ..."""
    with reading(path, "a MATLAB file of version 7 or older"):
        variables = {
            name: value for name, value in scipy.io.loadmat(path).items() if not name.startswith("__")
        }
    if "weights" in variables:
        if others := variables.keys() - {"weights", "biases"}:
            raise ValueError(f"{path} holds {listed(sorted(others))} beside `weights`: keep only the chain")
        weights = _cells(variables.pop("weights"), 2, f"weights in {path}")
        biases = _cells(variables.pop("biases"), 1, f"biases in {path}") if "biases" in variables else []
        variables |= {f"W{index}": weight for index, weight in enumerate(weights)}
        variables |= {f"b{index}": bias for index, bias in enumerate(biases)}
    check_size(
        path, 8 * sum(math.prod(value.shape) for value in variables.values())
    )  # with sparse ones filled
    return {
        name: value.toarray() if scipy.sparse.issparse(value) else value for name, value in variables.items()
    }


def _cells(value: np.ndarray, axes: int, name: str) -> list[np.ndarray]:
    """The arrays of a cell array. scipy's savemat stacks a list of equal shapes along a first axis."""
    if scipy.sparse.issparse(value):
        return [value]
    if value.dtype != object:
        if value.ndim > axes and len(value) == value.shape[-1] == value.shape[1] > 1:
            raise ValueError(
                f"{name} has shape {value.shape}, so its layers may lie along the first axis or, as "
                "MATLAB stacks them, along the last: save a cell array, or name them W0, b0, W1, b1, ..."
            )
        return list(value) if value.ndim > axes else [value]
    if value.ndim == 3:  # As above, after numpy.array(list, dtype=object): every number is a cell.
        return [np.block(matrix.tolist()) for matrix in value]
    if value.squeeze().ndim > 1:
        raise ValueError(f"{name} must be one row or one column of cells, not {value.shape}")
    return list(value.ravel())


def with_trailing_axes(weights: dict[str, Tensor], shape: tuple[int | None, ...] | None) -> dict[str, Tensor]:
    """MATLAB drops trailing axes of length 1. The other layers, or the input's `shape`, show how many."""
    axes = max(weight.ndim for weight in weights.values())
    channels = next(iter(weights.values())).shape[1:2]
    # Matrices that fit the input's last axis act on it, as nn.Linear does.
    if shape and shape[:1] == channels and (axes > 2 or shape[-1:] != channels):
        axes = max(axes, len(shape) + 1)
    return {
        name: weight.reshape(*weight.shape, *[1] * (axes - weight.ndim)) for name, weight in weights.items()
    }

"""The search for multipliers that make an ellipsoid small."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy.optimize
import torch
from torch import Tensor

from numerics.lipschitz_bounds.ornn.upper.propagation import Pass

_SHARPNESS = 40  # of the soft maximum over the logarithms of the eigenvalues
_LIMIT = 16  # multipliers are logarithms; past this, a margin would drown in rounding
_HISTORY = 30  # the pairs that L-BFGS keeps


def tune(
    run: Callable[[Tensor], Pass], shape: tuple[int, ...], steps: Iterator[None], tolerance: float
) -> Tensor:
    """The multipliers of `shape` with the least ellipsoid `run(multipliers)` that L-BFGS meets."""
    start = torch.zeros(shape, dtype=torch.float64)
    best = start
    least = math.inf

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best, least
        next(steps)
        multipliers = torch.tensor(flat).view_as(start).requires_grad_()
        logarithms = torch.linalg.eigvalsh(run(multipliers).shape).clamp(min=1e-300).log()
        if logarithms[-1] < least:
            best = multipliers.detach()
            least = logarithms[-1].item()
        smooth = (_SHARPNESS * logarithms).logsumexp(0) / _SHARPNESS
        (gradient,) = torch.autograd.grad(smooth, multipliers)
        return smooth.item(), gradient.nan_to_num(0, 0, 0).numpy().ravel()

    with contextlib.suppress(StopIteration, torch.linalg.LinAlgError):
        scipy.optimize.minimize(
            objective,
            start.numpy().ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(-_LIMIT, _LIMIT),
            options={"maxcor": _HISTORY, "ftol": tolerance, "gtol": tolerance},
        )
    return best

"""The user's example inputs and starts, checked and in the certifier's own terms."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from numerics.devices import cpu_copy, cpu_float64
from numerics.lipschitz_bounds.capture.shadow import as_real
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.signature import TYPES, Signature

# Each start costs a power iteration, whatever the time allowed.
MAX_STARTS = 64


def read_examples(example_inputs: Tensor | Sequence[Tensor], wrt: int) -> tuple[Signature, Tensor]:
    """How the model takes its arguments, and the batch of argument `wrt` as real numbers."""
    given = [example_inputs] if isinstance(example_inputs, Tensor) else list(example_inputs)
    if not given or not all(isinstance(example, Tensor) for example in given):
        raise ValueError(
            "example_inputs must be tensors; fix any other argument in a module around the model"
        )
    if type(wrt) is not int or not 0 <= wrt < len(given):
        raise ValueError(f"wrt must be the number of an input, from 0 to {len(given) - 1}, not {wrt!r}")
    examples = [_widened(example) for example in given]
    x = examples.pop(wrt)
    if not (x.is_floating_point() or x.is_complex()) or not x.ndim or not x.numel():
        raise ValueError(
            f"input {wrt} must be real or complex with a batch axis, not {x.dtype} of {tuple(x.shape)}"
        )
    others = tuple(other[:1] if other.shape[:1] == (len(x),) else other for other in examples)
    return Signature(others, wrt, x.is_complex()), as_real(x)


def _widened(example: Tensor) -> Tensor:
    copy = cpu_copy(example, "an example input")
    if copy.layout != torch.strided or not copy.isfinite().all():
        raise ValueError("example_inputs must be dense, and hold no NaN or infinite values")
    if copy.is_complex():
        return copy.to(torch.complex128)
    return copy if copy.dtype in TYPES.values() else copy.long()


def real_values(values: Tensor | ArrayLike, name: str) -> Tensor:
    """In float64. Complex ones get a last axis with their two parts."""
    if isinstance(values, list | tuple) and any(isinstance(part, Tensor | np.ndarray) for part in values):
        return _stacked([real_values(part, name) for part in values], name)
    try:
        if not torch.as_tensor(values).is_complex():
            return cpu_float64(values, name)
        if not isinstance(values, Tensor):
            values = torch.as_tensor(values, dtype=torch.complex128)
        return cpu_float64(as_real(values), name)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None


def _stacked(parts: list[Tensor], name: str) -> Tensor:
    shapes = list(dict.fromkeys(tuple(part.shape) for part in parts))
    if len(shapes) > 1:
        raise ValueError(
            f"the arrays in {name} must all have one shape, but have {shapes[0]} and {shapes[1]}"
        )
    return torch.stack(parts)


def checked_starts(starts: Tensor | ArrayLike, scope: Scope) -> Tensor:
    """(count, *shape), for a shape that the scope speaks of."""
    points = real_values(starts, "starts")
    if points.ndim == len(scope.shape):
        points = points[None]
    if not scope.admits(points.shape[1:]) or not 0 < len(points) <= MAX_STARTS:
        raise ValueError(
            f"starts must be 1 to {MAX_STARTS} inputs of shape {scope.open_shape}, "
            f"not of {tuple(points.shape)}"
        )
    if not points.isfinite().all():
        raise ValueError("starts holds NaN or infinite values")
    if not scope.holds(points):
        raise ValueError(f"starts must lie {scope.place}")
    return points

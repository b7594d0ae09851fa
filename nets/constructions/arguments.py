"""Checks on what the constructions are given."""

from collections.abc import Sequence

import torch
from torch import Tensor

Numbers = Tensor | Sequence[float]


def array(name: str, values: Numbers, ndim: int = 1) -> Tensor:
    """`values` in float64 on the CPU, where networks are assembled."""
    if isinstance(values, Tensor):
        values = values.cpu()  # first: a copy from MPS that also widens may give zeros
    given = torch.as_tensor(values, device="cpu")
    if given.is_complex():
        raise ValueError(f"{name} must be real, as the weights of a network are; got {given.dtype}")
    if given.ndim != ndim or not given.numel():
        raise ValueError(f"{name} must be a nonempty array with {ndim} axes, got shape {tuple(given.shape)}")
    result = torch.as_tensor(values, dtype=torch.float64, device="cpu").detach()
    if not result.isfinite().all():
        raise ValueError(f"{name} holds values that are not finite")
    return result


def require_count(name: str, value: int) -> None:
    if not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"{name} must be a positive integer, got {value!r}")


def identity(n: int) -> Tensor:
    return torch.eye(n, dtype=torch.float64, device="cpu")

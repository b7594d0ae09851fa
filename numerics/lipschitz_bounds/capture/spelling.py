"""Operations that are recorded as the simpler ones that they are made of. Each takes ATen's arguments."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.exceptions import Refusal


def _variance(
    self: Tensor, dim: Any = None, correction: float | None = None, keepdim: bool = False
) -> Tensor:
    axes = dim or list(range(self.ndim))
    squares = (self - self.mean(axes, keepdim=True)).pow(2).sum(axes, keepdim=keepdim)
    return squares / (self.numel() // squares.numel() - (1 if correction is None else correction))


def _variance_and_mean(self: Tensor, dim: Any = None, keepdim: bool = False, **options: Any) -> Any:
    return _variance(self, dim, keepdim=keepdim, **options), self.mean(dim, keepdim=keepdim)


def _gated(self: Tensor, dim: int) -> Tensor:
    value, gate = self.chunk(2, dim)
    return value * gate.sigmoid()


def _extremes(self: Tensor, dim: int | None, keepdim: bool) -> Any:
    axes = [] if dim is None else [dim]
    return self.amin(axes, keepdim), self.amax(axes, keepdim)


def _remainder(self: Tensor, other: Any) -> Tensor:
    if not isinstance(self, Tensor):
        raise Refusal("it divides by a value that depends on the input")
    return self - other * (self / other).floor()


SPELLINGS: dict[str, Callable[..., Any]] = {
    "var": _variance,
    "std": lambda **arguments: _variance(**arguments).sqrt(),
    "var_mean": _variance_and_mean,
    "glu": _gated,
    "aminmax": _extremes,
    "remainder": _remainder,
    "expm1": lambda self: self.exp() - 1,
    "log1p": lambda self: (self + 1).log(),
    "fmax": lambda self, other: torch.maximum(self, other),
    "fmin": lambda self, other: torch.minimum(self, other),
    "addcmul": lambda self, tensor1, tensor2, value: self + value * (tensor1 * tensor2),
    "addcdiv": lambda self, tensor1, tensor2, value: self + value * (tensor1 / tensor2),
}

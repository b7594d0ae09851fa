"""Linear maps of a known norm, whose entries are not at hand: the FFT, and an operator of the user's."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.outward import FLOOR, slop
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap

# The model of costs: what a call takes for each entry of its input and its output.
ENTRY_FLOPS = 100
# The error of a short FFT, as a number of terms for `slop`.
TRANSFORM_TERMS = 256
# A user's operator may compute in float32, and is taken to miss by no more than this share.
DECLARED_NOISE = 1e-4
# Two maps within one bound on the norm differ by at most this multiple of it.
ANY_OTHER_MAP = 2.0
# The shape of a tensor's real numbers, and whether they pair up as complex ones.
Layout = tuple[tuple[int, ...], bool]


class KnownNorm(LinearMap):
    """A map of at most the norm `bound`, which then bounds each of its rows too."""

    bound: float

    @abstractmethod
    def has_adjoint(self, other: object) -> bool:
        """Whether `other` is known to be its adjoint."""

    @property
    def flops(self) -> float:
        return ENTRY_FLOPS * sum(self.shape)

    def costs(self) -> list[float]:
        return [0.0]

    def norm(self, level: int) -> Iterator[float]:
        yield self.bound

    def in_float32(self) -> "KnownNorm":
        return self

    def reach(self, sizes: Tensor) -> Tensor:
        lengths = (sizes.norm(dim=1, keepdim=True) + FLOOR) * (1 + slop(sizes.shape[1]))
        return (self.bound * lengths).expand(-1, self.shape[0])

    def row_norms(self) -> Tensor:
        return torch.full((1, self.shape[0]), self.bound, dtype=torch.float64)

    def span(self, source: Interval) -> Interval:
        largest = self.reach(source.defined().size[None])[0]
        return Interval(-largest, largest).defined()

    @property
    def has_tight_norm(self) -> bool:
        return True

    def fits_densely(self, width: int) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class Transform(KnownNorm):
    """The unitary Fourier transform, or its `inverse`, on (`count`, *`lengths`, 2)."""

    count: int
    lengths: tuple[int, ...]
    inverse: bool

    bound = 1.0

    @property
    def noise(self) -> float:
        """Far above that of any FFT, which grows with the logarithm of the length."""
        return slop(TRANSFORM_TERMS + sum(self.lengths))

    def fits_densely(self, width: int) -> bool:
        return self.shape[0] <= width

    def has_adjoint(self, other: object) -> bool:
        layout = self.count, self.lengths, not self.inverse
        return isinstance(other, Transform) and (other.count, other.lengths, other.inverse) == layout

    @property
    def shape(self) -> tuple[int, int]:
        size = 2 * self.count * math.prod(self.lengths)
        return size, size

    def __call__(self, x: Tensor) -> Tensor:
        transform = torch.fft.ifftn if self.inverse else torch.fft.fftn
        values = torch.complex(*x.reshape(-1, *self.lengths, 2).unbind(-1))
        result = transform(values, dim=list(range(1, values.ndim)), norm="ortho")
        return torch.view_as_real(result).reshape(len(x), -1)


@dataclass(frozen=True, eq=False)
class Declared(KnownNorm):
    """The user's `operator` or its adjoint, on one flat sample at a time. Only the user vouches for `bound`.

    Attributes:
        name: that of its module.
        layouts: those of its output and of its input.
        backward: the adjoint of `forward`, if the user gave one.
        reads_others: whether it depends on the model's other inputs. A call takes them at their examples.
    """

    operator: object
    is_adjoint: bool
    name: str
    bound: float
    layouts: tuple[Layout, Layout]
    forward: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor], Tensor] | None
    reads_others: bool

    @property
    def noise(self) -> float:
        """At other values of the inputs that it reads, it may be any map within its bound."""
        return DECLARED_NOISE + (ANY_OTHER_MAP if self.reads_others else 0.0)

    @property
    def shape(self) -> tuple[int, int]:
        target, source = (math.prod(shape) for shape, _ in self.layouts)
        return target, source

    def has_adjoint(self, other: object) -> bool:
        if not isinstance(other, Declared) or other.operator is not self.operator:
            return False
        return (other.is_adjoint, other.layouts) == (not self.is_adjoint, self.layouts[::-1])

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.double()
        images = (
            _Applied.apply(rows, self) if self.backward else torch.stack([self.forward(row) for row in rows])
        )
        return images.to(x.dtype)


class _Applied(torch.autograd.Function):
    """With its adjoint, an operator need not be written in torch."""

    @staticmethod
    def forward(context: Any, rows: Tensor, declared: Declared) -> Tensor:
        context.declared = declared
        return torch.stack([declared.forward(row.detach()) for row in rows])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return torch.stack([context.declared.backward(row.detach()) for row in gradients[0]]), None

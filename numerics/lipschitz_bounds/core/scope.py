"""What a bound speaks of: which inputs, in which norm, and for which biases."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike
from torch import Tensor

from numerics.devices import cpu_float64
from numerics.lipschitz_bounds.core.input_norms import InputNorm

OpenShape = tuple[int | None, ...]

MAX_INPUT = 1 << 22
MAX_OPEN_AXES = 3
# Data that were stored in float32 may leave a ball by this share of its radius.
FLOAT32_SLACK = 1e-6


def checked_open_shape(input_shape: Sequence[int | None] | int) -> OpenShape:
    """`input_shape` as a tuple of positive integers, and of None for any length."""
    lengths = input_shape if isinstance(input_shape, Sequence) else [input_shape]
    try:
        shape = tuple(None if length is None else operator.index(length) for length in lengths)
    except TypeError:
        shape = (0,)
    fixed = [length for length in shape if length is not None]
    if input_shape is None or any(length < 1 for length in fixed):
        raise ValueError(f"input_shape must be positive integers without the batch axis, not {input_shape!r}")
    if math.prod(fixed) > MAX_INPUT:
        raise ValueError(f"input_shape {shape} is too large: the limit is {MAX_INPUT:,} entries")
    if len(shape) - len(fixed) > MAX_OPEN_AXES:
        raise ValueError(f"input_shape {shape} has too many open axes: the limit is {MAX_OPEN_AXES}")
    return shape


def checked_shape(input_shape: Sequence[int] | int) -> tuple[int, ...]:
    """`input_shape` as a tuple of positive integers."""
    shape = checked_open_shape(input_shape)
    if None in shape:
        raise ValueError(f"input_shape must be positive integers here, not {input_shape!r}")
    return least_of(shape)


def least_of(shape: OpenShape) -> tuple[int, ...]:
    return tuple(length or 1 for length in shape)


def open_axes_of(shape: OpenShape) -> tuple[int, ...]:
    return tuple(axis for axis, length in enumerate(shape) if length is None)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The closed ball of `radius` about the flat, float64 `center`."""

    center: Tensor
    radius: float

    @classmethod
    def checked(
        cls, center: Tensor | ArrayLike | None, radius: float | None, shape: tuple[int, ...]
    ) -> "Neighbourhood | None":
        """The ball that the user's options describe, or None for the whole space."""
        if center is None and radius is None:
            return None
        if center is None or radius is None:
            raise ValueError("a local bound needs both center and radius")
        try:
            length = float(radius)
            point = cpu_float64(center, "center")
        except (TypeError, OverflowError, RuntimeError) as error:
            raise ValueError(
                f"center must be an array of real numbers, and radius a number: {error}"
            ) from None
        if not 0 < length < math.inf:
            raise ValueError(f"radius must be positive and finite, not {radius!r}")
        if point.shape not in (shape, (1, *shape)):
            raise ValueError(f"center must have the input's shape {shape}, not {tuple(point.shape)}")
        if not point.isfinite().all():
            raise ValueError("center holds NaN or infinite values")
        return cls(point.flatten(), length)


@dataclass(frozen=True, eq=False)
class Scope:
    """The inputs of `shape`, measured in `norm`: all of them, or those in `ball`.

    With `any_biases`, a bound must hold whatever constants the model adds. Nothing may then rest on where a
    neuron switches. Along the `open_axes`, an input may also be longer than `shape` says.
    """

    shape: tuple[int, ...]
    norm: InputNorm
    ball: Neighbourhood | None = None
    any_biases: bool = False
    open_axes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.open_axes and self.ball:
            raise ValueError("a ball's center fixes the size, so input_shape may have no open axes")

    @property
    def open_shape(self) -> OpenShape:
        return tuple(None if axis in self.open_axes else length for axis, length in enumerate(self.shape))

    def admits(self, shape: Sequence[int]) -> bool:
        """Whether it speaks of inputs of `shape`."""
        return len(shape) == len(self.shape) and all(
            length >= least if axis in self.open_axes else length == least
            for axis, (length, least) in enumerate(zip(shape, self.shape, strict=True))
        )

    def holds(self, inputs: Tensor, slack: float = FLOAT32_SLACK) -> bool:
        """Whether all of `inputs` (count, *shape) are inside, up to the share `slack` of the radius."""
        if self.ball is None:
            return True
        distances = self.norm.lengths(inputs - self.ball.center.view(self.shape))
        return bool((distances <= self.ball.radius * (1 + slack)).all())

    @property
    def place(self) -> str:
        """The words that complete "the inputs lie"."""
        if self.ball is None:
            return "anywhere"
        middle = "the certificate's center" if self.ball.center.any() else "0"
        return f"within {self.ball.radius:.15g} of {middle} in the {self.norm.name} norm"

    @property
    def inputs(self) -> str:
        """The words that complete "a bound for"."""
        shape = ",".join(str(length or "?") for length in self.open_shape)
        if any(self.shape[axis] > 1 for axis in self.open_axes):
            shape += f" (from {','.join(map(str, self.shape))} on)"
        return f"inputs of shape {shape} {self.place}" if self.ball else f"all inputs of shape {shape}"

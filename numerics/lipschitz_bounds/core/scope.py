"""What a bound speaks of: which inputs, in which norm, and for which biases."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from numerics.devices import cpu_float64
from numerics.lipschitz_bounds.core.input_norms import InputNorm
from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.signature import ONE_INPUT, Signature

OpenShape = tuple[int | None, ...]

MAX_INPUT = 1 << 22
MAX_OPEN_AXES = 3
# Data that were stored in float32 may leave a ball by this share of its radius.
FLOAT32_SLACK = 1e-6


def checked_open_shape(input_shape: Sequence[int | None] | int | None) -> OpenShape:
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
class Box:
    """The inputs whose entries lie between `low` and `high`, which broadcast to an input.

    An end may be infinite.
    """

    low: Tensor
    high: Tensor

    @classmethod
    def checked(cls, box: Any, shape: tuple[int, ...]) -> "Box | None":
        """The box that the user's pair (low, high) describes."""
        if box is None:
            return None
        try:
            low, high = (cpu_float64(end, "box") for end in box)
            low, high = torch.broadcast_tensors(low, high)
            if low.ndim > len(shape) and len(low) == 1:
                low, high = low[0], high[0]
            low.expand(shape)
        except (TypeError, ValueError, RuntimeError) as error:
            raise ValueError(
                f"box must be a pair (low, high) that broadcasts to the shape {shape}: {error}"
            ) from None
        if not (low < high).all():
            raise ValueError("box must have low < high in every entry")
        return cls(low.clone(), high.clone())

    def flat(self, shape: tuple[int, ...]) -> Interval:
        return Interval(self.low, self.high).mapped(lambda end: end.expand(shape).flatten())

    def around(self, x: Tensor) -> Tensor:
        """A point of the box that rises with `x`, entry by entry; its middle for 0."""
        low = torch.where(self.low.isfinite(), self.low, self.high.clamp_max(1) - 2)
        high = torch.where(self.high.isfinite(), self.high, low.clamp_min(-1) + 2)
        return torch.lerp(low, high, x.sigmoid())

    def __str__(self) -> str:
        if self.low.numel() > 1:
            return "the certificate's box"
        return f"[{float(self.low):.15g}, {float(self.high):.15g}]"


@dataclass(frozen=True, eq=False)
class Scope:
    """The inputs of `shape`, measured in `norm`: all of them, or those in `ball` and in `box`.

    With `any_biases`, a bound must hold whatever constants are added to values that depend on the input.
    Nothing may then rest on where a neuron switches. Along the `open_axes`, an input may also be longer than
    `shape` says.
    """

    shape: tuple[int, ...]
    norm: InputNorm
    ball: Neighbourhood | None = None
    any_biases: bool = False
    open_axes: tuple[int, ...] = ()
    box: Box | None = None
    signature: Signature = ONE_INPUT

    def __post_init__(self) -> None:
        if self.open_axes and self.ball:
            raise ValueError("a ball's center fixes the size, so input_shape may have no open axes")
        if self.open_axes and not self.signature.is_plain:
            raise ValueError("with several inputs or a complex one, input_shape may have no open axes")
        if self.open_axes and not self.may_be_pictured:
            raise ValueError("with open axes, the box may differ only along the first axis")
        if self.ball and self.box and not self.holds(self.middle.view(1, *self.shape), slack=0):
            raise ValueError("center must lie in the box")

    @property
    def is_local(self) -> bool:
        return bool(self.ball or self.box)

    @property
    def may_be_pictured(self) -> bool:
        """Whether it treats all positions of an image alike, as a graph for every size does."""
        is_even = self.box is None or all(
            length == 1 for length in self.box.low.shape[::-1][: len(self.shape) - 1]
        )
        return is_even and not self.ball and self.signature.is_plain

    @property
    def middle(self) -> Tensor:
        """A flat input inside."""
        if self.ball:
            return self.ball.center
        zeros = torch.zeros(self.shape, dtype=torch.float64)
        return (self.box.around(zeros) if self.box else zeros).flatten()

    @property
    def open_shape(self) -> OpenShape:
        return tuple(None if axis in self.open_axes else length for axis, length in enumerate(self.shape))

    def admits(self, shape: Sequence[int]) -> bool:
        """Whether it speaks of inputs of `shape`."""
        return len(shape) == len(self.shape) and all(
            length >= least if axis in self.open_axes else length == least
            for axis, (length, least) in enumerate(zip(shape, self.shape, strict=True))
        )

    def contains(self, inputs: Tensor, slack: float = FLOAT32_SLACK) -> Tensor:
        """Which of `inputs` (count, *shape) are inside, up to the share `slack` of each limit."""
        inside = torch.ones(len(inputs), dtype=torch.bool)
        if self.box:
            limits = Interval(self.box.low, self.box.high).widened(slack) if slack else self.box
            inside &= ((limits.low <= inputs) & (inputs <= limits.high)).flatten(1).all(1)
        if self.ball:
            distances = self.norm.lengths(inputs - self.ball.center.view(self.shape))
            inside &= distances <= self.ball.radius * (1 + slack)
        return inside

    def holds(self, inputs: Tensor, slack: float = FLOAT32_SLACK) -> bool:
        """Whether all of them are."""
        return bool(self.contains(inputs, slack).all())

    @property
    def place(self) -> str:
        """The words that complete "the inputs lie"."""
        places = [f"in {self.box}, entry by entry"] if self.box else []
        if self.ball:
            middle = "the certificate's center" if self.ball.center.any() else "0"
            places.insert(0, f"within {self.ball.radius:.15g} of {middle} in the {self.norm.name} norm")
        return " and ".join(places) or "anywhere"

    @property
    def inputs(self) -> str:
        """The words that complete "a bound for"."""
        shape = ",".join(str(length or "?") for length in self.open_shape)
        if any(self.shape[axis] > 1 for axis in self.open_axes):
            shape += f" (from {','.join(map(str, self.shape))} on)"
        inputs = f"inputs of shape {shape} {self.place}" if self.is_local else f"all inputs of shape {shape}"
        if self.signature.others:
            return (
                f"{inputs} as argument {self.signature.wrt}, and all values of the others "
                "at which their roots, logarithms and quotients are defined"
            )
        return inputs

"""Functions of one entry, with the ranges of their slopes and of their values on any interval."""

import math
from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import ClassVar

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval, chosen
from numerics.lipschitz_bounds.graph.piecewise import Piecewise

Elementwise = Callable[[Tensor], Tensor]

# Beyond this, every derivative below equals its limit to the last bit, whatever the activation's parameters.
FAR = 1e307
# The same for an activation without parameters. Some of their derivatives overflow further out.
NEARER = 1e20
# Covers the relative and the absolute error of a computed derivative, and that of the turning points.
SLACK = 1e-13
# A step of this relative and this absolute size leaves a kink, and changes no derivative by `SLACK`.
RELATIVE_STEP = 1e-15
ABSOLUTE_STEP = 1e-200


@dataclass(eq=False)
class Activation:
    """A continuous `function` of each entry. Its derivative is monotone between the `turns`.

    Attributes:
        dips: the points other than turns at which the function itself turns round.
        noise: the absolute error of a computed value, beside the relative `SLACK`.
        shortfall: how far the true derivative may lie below a computed one that is 1.
        pieces: the function exactly, if it is piecewise linear.
        fades: for negative and for positive z, whether the derivative is at most 1 / z^2 in size.
        label: the operation and the arguments that it was built from, if they are plain numbers.
    """

    function: Elementwise
    turns: list[float]
    far: float = FAR
    _: KW_ONLY
    dips: tuple[float, ...] = ()
    noise: float = SLACK
    shortfall: float = 0.0
    pieces: Piecewise | None = None
    fades: tuple[bool, bool] = (False, False)
    label: str = ""

    # Whether its slopes may be unbounded on the whole line.
    is_steep: ClassVar[bool] = False
    # Whether it stands for several operations, so that only `values` bounds its rounding.
    is_derived: ClassVar[bool] = False

    @property
    def is_partial(self) -> bool:
        """Whether it may be undefined at some number."""
        return False

    def is_defined_on(self, low: Tensor, high: Tensor) -> bool:
        """Whether that is known from the ends alone."""
        return not self.is_partial

    @property
    def key(self) -> Hashable:
        """Two with one key, and equal `parameters`, are the same function."""
        return self.label or self

    @property
    def parameters(self) -> Tensor | None:
        """A number for each entry, if the entries may differ."""
        return None

    def single(self, parameter: float) -> "Activation":
        """The function of the entries with that parameter."""
        raise NotImplementedError

    def after(self, inner: Piecewise) -> Piecewise | None:
        """This function of `inner`, if that is piecewise linear."""
        return self.pieces and self.pieces.after(inner)

    def exactly(self, z: Fraction) -> Fraction | None:
        """Its value, if that is known to be a fraction."""
        constant = self.after(Piecewise.line(0, z))
        return constant(z) if constant else None

    def __call__(self, z: Tensor) -> Tensor:
        return self.function(z)

    def slope(self, z: Tensor) -> Tensor:
        """The derivative, as a constant for autograd."""
        with torch.enable_grad():
            z = z.detach().requires_grad_()
            return torch.autograd.grad(self.function(z).sum(), z)[0]

    def smoothed_slope(self, z: Tensor, width: Tensor) -> Tensor:
        """A stand-in for the derivative that has a useful gradient at kinks too. It guides searches."""
        return (self.function(z + width) - self.function(z - width)) / (2 * width)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        """Bounds on the difference quotients between points of [low, high], entry by entry."""
        far = max([self.far, *map(abs, self.turns)])
        low = low.clamp(-far, far)
        high = high.clamp(-far, far)
        points = [low, high, *(torch.full_like(low, turn).clamp(low, high) for turn in self.turns)]
        # Stepping off each end and each turn to both sides sees both slopes of a kink.
        sides = [
            point + step * (point.abs() * RELATIVE_STEP + ABSOLUTE_STEP)
            for point in points
            for step in (-1, 0, 1)
        ]
        found = self.slope(torch.stack(sides))
        margin = SLACK * (found.abs().amax(0) + 1)
        lowest = torch.where(found == 1, found - self.shortfall, found).amin(0)
        return lowest - margin, found.amax(0) + margin

    def values(self, z: Interval) -> Interval:
        """Its extremes lie at the ends, the turns or the dips.

        Far out it is constant, or grows without end.
        """
        z = z.defined()
        far = max([self.far, *map(abs, self.turns)])
        ends = torch.stack(torch.broadcast_tensors(z.low, z.high))
        inner = [torch.full_like(ends[:1], point).clamp(z.low, z.high) for point in (*self.turns, *self.dips)]
        points = torch.cat([ends, *inner])
        outermost = points.clamp(-far, far)
        rise = self(2 * outermost) - self(outermost)
        limits = torch.where(rise == 0, self(outermost), rise * math.inf)
        found = torch.where(points.isfinite(), self(points), limits)
        return Interval(*found.aminmax(dim=0)).widened(SLACK, self.noise)

    def in_float32(self) -> "Activation":
        """The same for float32 inputs. It guides searches."""
        return self


class Hinge(Activation):
    """z for z > 0, and `left` * z otherwise: ReLU, its leaky and parametric kinds, and the absolute value."""

    def __init__(self, left: Tensor | float) -> None:
        self.left = torch.as_tensor(left, dtype=None if isinstance(left, Tensor) else torch.float64)
        super().__init__(self._leaky if self.left.any() else torch.relu, [0.0])

    @property
    def key(self) -> Hashable:
        return "hinge"

    @property
    def parameters(self) -> Tensor:
        return self.left

    def single(self, parameter: float) -> "Hinge":
        return Hinge(parameter)

    def after(self, inner: Piecewise) -> Piecewise:
        return Piecewise.hinge(float(self.left)).after(inner)

    def values(self, z: Interval) -> Interval:
        negative = z.mapped(lambda end: end.clamp_max(0)) * self.left
        positive = z.mapped(torch.relu)
        return chosen(z.low > 0, positive, chosen(z.high < 0, negative, negative | positive))

    def _leaky(self, z: Tensor) -> Tensor:
        return torch.where(z > 0, z, self.left * z)

    def slope(self, z: Tensor) -> Tensor:
        return torch.lerp(self.left, z.new_ones(()), z.detach().sign().relu())

    def smoothed_slope(self, z: Tensor, width: Tensor) -> Tensor:
        return self.left + (1 - self.left) * torch.sigmoid(z / width)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        first = torch.where(low >= 0, 1.0, self.left)
        last = torch.where(high <= 0, self.left, 1.0)
        return torch.minimum(first, last), torch.maximum(first, last)

    def in_float32(self) -> "Hinge":
        return Hinge(self.left.float())


class SineOrCosine(Activation):
    """The sine or the cosine: their derivatives turn without end, and stay in [-1, 1]."""

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        return -torch.ones_like(low), torch.ones_like(low)

    def values(self, z: Interval) -> Interval:
        near = (z - z.low).size
        return (Interval(-near, near) + self(z.low)).widened(SLACK, SLACK) & Interval.of(-1, 1)

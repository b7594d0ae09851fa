"""A bracket on a covering number, and the checks that every set shares."""

import math
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, Protocol

import numpy as np


@dataclass(frozen=True, repr=False)
class CoveringNumber:
    """Bounds on the least number of closed balls of one radius that cover a set.

    They hold under both conventions: lower <= N(centres anywhere) <= N(centres in the set) <= upper.

    Attributes:
        of: "sample" for a finite set of points, whose `upper` says nothing about the space that they came
            from, and "space" for a closed form.
        centres: for a sample, the rows that are the centres of a cover.
        packing: for a sample, rows that are pairwise more than twice the radius apart.

    >>> from numerics.covering import Box
    >>> Box(1).covering(0.125)
    CoveringNumber(lower=4, upper=4, of='space')
    """

    lower: int
    upper: int
    of: Literal["sample", "space"]
    centres: np.ndarray | None = field(default=None, compare=False)
    packing: np.ndarray | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"CoveringNumber(lower={_short(self.lower)}, upper={_short(self.upper)}, of={self.of!r})"


class Coverable(Protocol):
    """A bounded set whose covering numbers can be bracketed."""

    @property
    def diameter(self) -> float:
        """The diameter or a bound on it, to set the scale of a grid of radii."""

    def covering(self, radius: float) -> CoveringNumber:
        """The bracket for closed balls of this radius."""


def checked_size(name: str, value: Any, *, zero: bool = False) -> float:
    """`value` as a finite float that is positive, or zero if that is allowed."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (0 < number < math.inf or (zero and number == 0)):
        least = ">= 0" if zero else "> 0"
        raise ValueError(f"{name} must be a finite number {least}, not {value!r}")
    return number


def checked_count(name: str, value: Any) -> int:
    """`value` as a positive int."""
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def _short(count: int) -> str:
    return str(count) if count < 10**15 else f"10^{math.log10(count):.2f}"

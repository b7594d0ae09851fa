"""The length of an image along one axis, as an exact function of the input's length n."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from numerics.lipschitz_bounds.core.exceptions import Refusal

# Twelve halvings. A table of this length still takes no time to work through.
MAX_PERIOD = 4096


@dataclass(frozen=True)
class Length:
    """f(n) = table[n % period] + growth * (n // period), with the least period.

    Such functions are closed under sums, multiples and floor division, and two of them agree at every n only
    if they are equal as objects.

    >>> n = Length.of_input()
    >>> halved = (n + 1) // 2
    >>> [halved(k) for k in range(1, 6)], n // 2 + halved == n, (2 * halved - n).greatest
    ([1, 1, 2, 2, 3], True, 1)
    """

    table: tuple[int, ...]
    growth: int

    @staticmethod
    def of_input() -> "Length":
        return Length((0,), 1)

    @staticmethod
    def fixed(length: int) -> "Length":
        return Length((length,), 0)

    def __call__(self, n: int) -> int:
        turns, place = divmod(n, len(self.table))
        return self.table[place] + turns * self.growth

    @property
    def is_fixed(self) -> bool:
        return not self.growth and len(self.table) == 1

    @property
    def greatest(self) -> float:
        """An upper bound for all n."""
        return math.inf if self.growth else max(self.table)

    def at_most(self, other: "Length | int") -> bool:
        """Whether it is certain never to exceed `other`."""
        return (self - other).greatest <= 0

    def reaches(self, level: int) -> int:
        """The least n >= 1 from which it stays at `level` or above. It must grow."""
        period = len(self.table)
        last_below = [
            place + period * ((level - 1 - value) // self.growth) for place, value in enumerate(self.table)
        ]
        return max(1, max(last_below) + 1)

    def __add__(self, other: "Length | int") -> "Length":
        return self._with(other, operator.add)

    def __sub__(self, other: "Length | int") -> "Length":
        return self._with(other, operator.sub)

    def __mul__(self, factor: int) -> "Length":
        return _tabulated(lambda n: self(n) * factor, len(self.table))

    __rmul__ = __mul__

    def __floordiv__(self, divisor: int) -> "Length":
        return _tabulated(lambda n: self(n) // divisor, len(self.table) * abs(divisor))

    def __mod__(self, divisor: int) -> "Length":
        return self - self // divisor * divisor

    def _with(self, other: "Length | int", operation: Callable[[int, int], int]) -> "Length":
        second = other if isinstance(other, Length) else Length.fixed(other)
        period = math.lcm(len(self.table), len(second.table))
        return _tabulated(lambda n: operation(self(n), second(n)), period)


def _tabulated(function: Callable[[int], int], period: int) -> Length:
    """A function for which f(n + `period`) - f(n) does not depend on n."""
    if period > MAX_PERIOD:
        raise Refusal(f"it divides the image's size by over {MAX_PERIOD:,}")
    values = [function(n) for n in range(2 * period)]
    divisors = (step for step in range(1, period + 1) if period % step == 0)
    least = next(step for step in divisors if len({values[n + step] - values[n] for n in range(period)}) == 1)
    return Length(tuple(values[:least]), values[least] - values[0])

"""Closed forms for the covering numbers of balls, boxes, sparse sets and their products.

The counts are Python integers, computed without rounding, and may have thousands of digits.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from numerics.covering.count import Coverable, CoveringNumber, checked_count, checked_size

# A count has about 20 bits for each dimension, and dividing such numbers takes quadratic time.
MAX_DIMENSION = 2**18
_PI_ABOVE = Fraction(355, 113)
_PLACES = 20  # Ratios are rounded to this many binary places, which keeps their high powers short.


@dataclass(frozen=True)
class Ball:
    """A closed l2 ball. By volumes, (R/r)^d <= N(r) <= (1 + 2R/r)^d.

    Args:
        dimension: d.
        radius: R.

    >>> Ball(2, radius=1).covering(0.25)
    CoveringNumber(lower=16, upper=81, of='space')
    """

    dimension: int
    radius: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "dimension", checked_count("dimension", self.dimension))
        object.__setattr__(self, "radius", checked_size("the ball's radius", self.radius, zero=True))

    @property
    def diameter(self) -> float:
        return 2 * self.radius

    def covering(self, radius: float) -> CoveringNumber:
        ratio = _ratio(self.radius, radius)
        if ratio <= 1:
            return CoveringNumber(1, 1, "space")
        if self.dimension == 1:
            return CoveringNumber(math.ceil(ratio), math.ceil(ratio), "space")
        _check_dimension(self.dimension)
        lower = max(2, _power_below(ratio, self.dimension))
        return CoveringNumber(lower, _volume_bound(ratio, self.dimension), "space")


@dataclass(frozen=True)
class Box:
    """A cube such as [0, side]^d, in l2. Images with values in [0, 1] lie in `Box(pixels)`.

    Above: the better of a grid of small cubes and the ball around the cube. Below: the better of a grid of
    points and the ratio of volumes. In one dimension the two agree.

    Args:
        dimension: d.
        side: the length of its edges.

    >>> Box(2, side=1).covering(0.25)
    CoveringNumber(lower=5, upper=9, of='space')
    """

    dimension: int
    side: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "dimension", checked_count("dimension", self.dimension))
        object.__setattr__(self, "side", checked_size("side", self.side, zero=True))

    @property
    def diameter(self) -> float:
        return self.side * math.sqrt(self.dimension)

    def covering(self, radius: float) -> CoveringNumber:
        d = self.dimension
        ratio = _ratio(self.side, radius)
        divisions = self.divisions(radius)
        if divisions == 1:
            return CoveringNumber(1, 1, "space")
        _check_dimension(d)
        # A cube is convex, so moving a centre to the nearest point of the cube loses nothing.
        around = _volume_bound(ratio * _root_above(d) / 2, d)
        volume, unit = _unit_ball_volume_above(d)
        by_volume = _power_below(ratio, d, times=unit) // volume
        by_points = math.ceil(ratio / 2) ** d
        return CoveringNumber(max(2, by_points, by_volume), min(divisions**d, around), "space")

    def divisions(self, radius: float) -> int:
        """Into how many parts to cut each side so that every small cube fits in a ball of this radius."""
        square = math.ceil(self.dimension * (_ratio(self.side, radius) / 2) ** 2)
        return math.isqrt(max(square, 1) - 1) + 1

    def cells(self, points: np.ndarray, radius: float) -> np.ndarray:
        """The integer coordinates of the small cube that holds each row of `points`, in [0, side]^d."""
        divisions = self.divisions(radius)
        return np.clip((points * (divisions / self.side)).astype(int), 0, divisions - 1)


@dataclass(frozen=True)
class Sparse:
    """The vectors of an l2 ball about 0 that have at most `nonzeros` nonzero entries.

    Above: one ball for each support. Below: the better of one such ball and a Gilbert-Varshamov packing of
    vectors with equal entries.

    Args:
        dimension: the length of the vectors.
        nonzeros: from 1 to `dimension`.
        radius: that of the ball.

    >>> Sparse(10, nonzeros=1).covering(0.25)
    CoveringNumber(lower=10, upper=40, of='space')
    """

    dimension: int
    nonzeros: int
    radius: float = 1.0

    def __post_init__(self) -> None:
        Ball(self.dimension, self.radius)
        if checked_count("nonzeros", self.nonzeros) > self.dimension:
            raise ValueError(f"nonzeros must be at most the dimension {self.dimension}, not {self.nonzeros}")

    @property
    def diameter(self) -> float:
        return 2 * self.radius

    def covering(self, radius: float) -> CoveringNumber:
        n = self.dimension
        k = self.nonzeros
        piece = Ball(k, self.radius).covering(radius)
        if piece.upper == 1:
            return piece
        supports = math.comb(n, k)
        # Supports that differ in j places give vectors at squared distance 2 j R^2 / k.
        swaps = min(k, math.floor(2 * k / _ratio(self.radius, radius) ** 2))
        close = term = 1
        for j in range(1, swaps + 1):
            term = term * (k - j + 1) * (n - k - j + 1) // j**2  # C(k, j) C(n - k, j)
            close += term
        packing = -(-supports // close)
        return CoveringNumber(max(piece.lower, packing), supports * piece.upper, "space")


@dataclass(frozen=True)
class Product:
    """X x Y in the sup product metric.

    Products of covers cover it. Lower bounds need not multiply, so `lower` is the larger factor's.

    Args:
        first: X, a space or a `Sample`.
        second: Y, likewise.

    >>> Product(Box(1), Ball(1)).covering(0.25)
    CoveringNumber(lower=4, upper=8, of='space')
    """

    first: Coverable
    second: Coverable

    @property
    def diameter(self) -> float:
        return max(self.first.diameter, self.second.diameter)

    def covering(self, radius: float) -> CoveringNumber:
        first = self.first.covering(radius)
        second = self.second.covering(radius)
        upper = first.upper * second.upper
        lower = min(upper, max(first.lower, second.lower))
        return CoveringNumber(lower, upper, "space" if first.of == second.of == "space" else "sample")


def _ratio(size: float, radius: float) -> Fraction:
    return Fraction(float(size)) / Fraction(checked_size("radius", radius))


def _root_above(number: int) -> Fraction:
    """The square root, rounded up to 16 binary places."""
    return Fraction(math.isqrt(number << 32) + 1, 1 << 16)


def _check_dimension(dimension: int) -> None:
    if dimension > MAX_DIMENSION:
        raise ValueError(f"the dimension {dimension:,} is too large to cover: the limit is {MAX_DIMENSION:,}")


def _power_below(ratio: Fraction, exponent: int, times: int = 1) -> int:
    """An integer that is at most `times` * ratio^exponent."""
    return times * math.floor(ratio * 2**_PLACES) ** exponent >> _PLACES * exponent


def _volume_bound(ratio: Fraction, dimension: int) -> int:
    """An upper bound on every integer below (1 + 2 ratio)^dimension."""
    return math.ceil((1 + 2 * ratio) * 2**_PLACES) ** dimension >> _PLACES * dimension


def _unit_ball_volume_above(dimension: int) -> tuple[int, int]:
    """As a numerator and a denominator: reducing the fraction would take far longer than using it."""
    half = dimension // 2
    numerator = _PI_ABOVE.numerator**half
    denominator = _PI_ABOVE.denominator**half
    if dimension % 2 == 0:
        return numerator, denominator * math.factorial(half)
    return 2 * 4**half * numerator, denominator * math.perm(dimension, half + 1)

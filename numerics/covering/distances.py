"""Which points lie within a radius of which, decided exactly for the stored numbers.

A matrix product in float32 settles most pairs, with a margin for its rounding. What falls inside the margin
goes on to float64, then to direct differences, and at last to integers. Where points are far apart, the
leading columns alone rule most pairs out.
"""

import math
from fractions import Fraction

import numpy as np

_PAIR_ENTRIES = 1 << 19
"""The number of coordinates that the pair-by-pair stages hold at once."""

# A stage is enough if it leaves at most one pair in this many: each of those costs that much more.
_AFTER_LEADING_COLUMNS = 512
_AFTER_FLOAT32 = 256
# The leading columns are judged on this many pairs, whose squares must pass the radius's by a factor.
_TRIAL_PAIRS = 64
_CLEARLY_BEYOND = 1.25
# Beyond this relative error, a product in that type decides too little to be worth forming.
_USELESS_SLACK = 0.25


def within(a: np.ndarray, b: np.ndarray, radius: float) -> np.ndarray:
    """The (len(a), len(b)) truth table of |a_i - b_j| <= radius in l2."""
    if radius == math.inf or not (len(a) and len(b)):
        return np.ones((len(a), len(b)), dtype=bool)
    with np.errstate(all="ignore"):
        inside, unsure = _screen(a, b, radius)
        pairs = np.flatnonzero(unsure)
        step = max(1, _PAIR_ENTRIES // a.shape[1])
        for start in range(0, len(pairs), step):
            rows, columns = np.divmod(pairs[start : start + step], len(b))
            inside[rows, columns] = _by_differences(a[rows].astype(float), b[columns].astype(float), radius)
    return inside


def _screen(a: np.ndarray, b: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The pairs surely inside, and the undecided ones, from the cheapest product that leaves few."""
    if columns := _telling_columns(a, b, radius):
        unsure = np.logical_or(*_by_products(a[:, :columns], b[:, :columns], radius, np.float32))
        if np.count_nonzero(unsure) <= unsure.size // _AFTER_LEADING_COLUMNS:
            return np.zeros_like(unsure), unsure
    inside, unsure = _by_products(a, b, radius, np.float32)
    if np.count_nonzero(unsure) <= unsure.size // _AFTER_FLOAT32:
        return inside, unsure
    return _by_products(a, b, radius, np.float64)


def _telling_columns(a: np.ndarray, b: np.ndarray, radius: float) -> int:
    """A guess at how many leading columns put nearly all pairs beyond the radius, or 0 if half do not."""
    half = a.shape[1] // 2
    pairs = _TRIAL_PAIRS
    if min(half, len(a) // 2, len(b) // 2) < pairs:
        return 0
    partial = np.square(a[:pairs, :half].astype(float) - b[-pairs:, :half]).cumsum(axis=1).min(axis=0)
    columns = int(np.searchsorted(partial, _CLEARLY_BEYOND * radius * radius))
    return max(columns, pairs) if columns < half else 0


def _by_products(
    a: np.ndarray, b: np.ndarray, radius: float, dtype: type[np.floating]
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs surely inside, and the undecided ones, from |a|^2 + |b|^2 - 2 <a, b>.

    In dimension d, and in any order of summation, rounding moves that by about (d + 5) eps (|a|^2 + |b|^2) at
    most. The margin is twice as wide, and has an absolute part for underflow.
    """
    limits = np.finfo(dtype)
    slack = 2 * (a.shape[1] + 8) * float(limits.eps)
    left = _shifted(a, a[0], dtype)
    right = _shifted(b, a[0], dtype)
    sizes = np.einsum("ij,ij->i", left, left)[:, None] + np.einsum("ij,ij->i", right, right)
    largest = sizes.max()
    if slack > _USELESS_SLACK or not largest < limits.max / 8:
        return np.zeros(sizes.shape, dtype=bool), np.ones(sizes.shape, dtype=bool)
    left *= -2
    squares = left @ right.T
    squares += sizes
    if dtype is np.float64 and largest < 2**50 and _is_integral(a) and _is_integral(b):
        return squares <= min(math.floor(Fraction(radius) ** 2), 2**53), np.zeros(sizes.shape, dtype=bool)
    margin = np.multiply(sizes, slack, out=sizes)
    margin += 8 * a.shape[1] * limits.tiny
    inside = squares + margin < dtype(radius * radius * (1 - slack))
    outside = squares - margin > dtype(radius * radius * (1 + slack))
    return inside, ~(inside | outside)


def _shifted(points: np.ndarray, origin: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """points - origin as `dtype`. Subtracting before narrowing keeps an offset from costing digits."""
    working = np.promote_types(points.dtype, dtype)
    return np.subtract(points, origin, dtype=working).astype(dtype, copy=False)


def _is_integral(points: np.ndarray) -> bool:
    return points.dtype.kind != "f" or bool((points == np.rint(points)).all())


def _by_differences(a: np.ndarray, b: np.ndarray, radius: float) -> np.ndarray:
    """Whether |a_i - b_i| <= radius for each i. In units of the radius, over- and underflow do no harm."""
    if radius == 0:
        return (a == b).all(axis=1)
    differences = a - b
    squares = np.square(differences / radius).sum(axis=1)
    inside = squares <= 1
    ties = abs(squares - 1) <= 2 * (a.shape[1] + 8) * np.finfo(float).eps
    if ties.any():
        inside[ties] = _by_integers(a[ties], b[ties], radius)
    return inside


def _by_integers(a: np.ndarray, b: np.ndarray, radius: float) -> np.ndarray:
    """The same without rounding: every float is an integer times a common power of two."""
    mantissas, exponents = np.frexp(np.stack([a, b]))
    lowest = int(exponents.min())
    whole = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    left, right = whole << (exponents - lowest).astype(object)
    limit = math.floor((Fraction(radius) / Fraction(2) ** (lowest - 53)) ** 2)
    return ((left - right) ** 2).sum(axis=1) <= limit

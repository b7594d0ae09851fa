"""Rigorous arithmetic on numbers of any size: exact where that is cheap, else in Arb's balls or in log space.

Every function returns a `Real` that contains the true value, or raises `Unknown`. The precision is
flint's, which all threads share: set it with `precision` alone.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import flint
from flint import arb, fmpq

EXACT_BITS = 40_000
_LARGEST_EXPONENT = 2**20
"""Beyond this, exp is held as a `Tower`."""
_HIGHEST_DIRECT_POWER = 64
ZERO = fmpq(0)
ONE = fmpq(1)
_ORIGIN = arb(0)
_PRECISION_LOCK = threading.RLock()


class Unknown(ArithmeticError):
    """The enclosures are too wide to go on, or the operation is outside its domain."""


@dataclass(frozen=True)
class Tower:
    """sign * exp(log), for magnitudes beyond a ball's."""

    sign: int
    log: "Real"


Real: TypeAlias = fmpq | arb | Tower


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work with `bits` bits, while other threads wait."""
    with _PRECISION_LOCK, flint.ctx.workprec(bits):
        yield


def finite(x: arb) -> arb:
    """`x`, unless Arb says by an infinite ball that it knows nothing."""
    if not x.is_finite():
        raise Unknown
    return x


def sign(x: Real) -> int | None:
    """-1, 0 or 1, or None if the enclosure does not tell."""
    if isinstance(x, Tower):
        return x.sign
    if isinstance(x, fmpq):
        return (x > ZERO) - (x < ZERO)
    if not x.is_finite():
        return None
    if x.is_zero():
        return 0
    return (x > _ORIGIN) - (x < _ORIGIN) or None


def ball(x: Real) -> arb:
    """`x` as a ball. A tiny tower loses its sign, and a huge one is refused."""
    if not isinstance(x, Tower):
        return arb(x)
    if sign(add(x.log, fmpq(_LARGEST_EXPONENT // 2))) == -1:
        return arb(0).union(x.sign * arb(-_LARGEST_EXPONENT // 2).exp())
    if isinstance(x.log, Tower) or not x.log < _LARGEST_EXPONENT:
        raise Unknown
    return x.sign * arb(x.log).exp()


def _bounded(x: fmpq | arb) -> fmpq | arb:
    return arb(x) if isinstance(x, fmpq) and x.height_bits() > EXACT_BITS else x


def negative(x: Real) -> Real:
    return Tower(-x.sign, x.log) if isinstance(x, Tower) else -x


def absolute(x: Real) -> Real:
    return Tower(1, x.log) if isinstance(x, Tower) else abs(x)


def add(x: Real, y: Real) -> Real:
    if isinstance(x, Tower):
        return _add_to_tower(x, y)
    if isinstance(y, Tower):
        return _add_to_tower(y, x)
    return _bounded(x + y)


def subtract(x: Real, y: Real) -> Real:
    return add(x, negative(y))


def _add_to_tower(x: Tower, y: Real) -> Real:
    y_sign = sign(y)
    if y_sign == 0:
        return x
    if y_sign is None:
        if sign(x.log) == -1:
            return ball(x) + y
        return multiply(x, 1 + ball(Tower(x.sign, negative(x.log))) * y)
    y_log = log(absolute(y))
    excess = subtract(y_log, x.log)
    if sign(excess) is None and y_sign == x.sign:
        return multiply(fmpq(x.sign), exp(ball(x.log).union(ball(y_log)) + arb(0).union(1)))
    larger, log_ratio = (y, negative(excess)) if sign(excess) == 1 else (x, excess)
    return multiply(larger, 1 + x.sign * y_sign * ball(exp(log_ratio)))


def multiply(x: Real, y: Real) -> Real:
    if not isinstance(x, Tower) and not isinstance(y, Tower):
        return ZERO if x.is_zero() or y.is_zero() else _bounded(x * y)
    x_sign = sign(x)
    y_sign = sign(y)
    if x_sign == 0 or y_sign == 0:
        return ZERO
    if x_sign is None or y_sign is None:
        return ball(x) * ball(y)
    size = exp(add(log(absolute(x)), log(absolute(y))))
    return size if x_sign == y_sign else negative(size)


def exp(x: Real) -> Real:
    if sign(x) == 0:
        return ONE
    if isinstance(x, Tower):
        return ball(x).exp() if sign(x.log) == -1 else Tower(1, x)
    return arb(x).exp() if abs(x) < _LARGEST_EXPONENT else Tower(1, x)


def log(x: Real) -> Real:
    if sign(x) != 1:
        raise Unknown
    if isinstance(x, Tower):
        return x.log
    return ZERO if x == 1 else arb(x).log()


def power(base: Real, exponent: Real) -> Real:
    """base^exponent, with 0^0 = 1. A negative base needs an exact integer exponent."""
    base_sign = sign(base)
    if sign(exponent) == 0 or (isinstance(base, fmpq) and base == 1):
        return ONE
    if base_sign == 0 and sign(exponent) == 1:
        return ZERO
    if isinstance(exponent, fmpq) and not isinstance(base, Tower):
        direct = _rational_power(base, exponent)
        if direct is not None:
            return direct
    if base_sign == -1 and isinstance(exponent, fmpq) and exponent.q == 1:
        size = power(negative(base), exponent)
        return negative(size) if exponent.p % 2 else size
    return exp(multiply(exponent, log(base)))


def reciprocal(x: Real) -> Real:
    return power(x, -ONE)


def _rational_power(base: fmpq | arb, exponent: fmpq) -> Real | None:
    if exponent < 0 and not sign(base):
        raise Unknown
    if isinstance(base, arb):
        return base ** int(exponent.p) if exponent.q == 1 and abs(exponent) <= _HIGHEST_DIRECT_POWER else None
    if base.height_bits() * abs(exponent) > EXACT_BITS or exponent.q > _HIGHEST_DIRECT_POWER:
        return None
    if exponent.q == 1:
        return base ** int(exponent.p)
    if base < 0:
        raise Unknown
    root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
    return root ** int(exponent.p) if root ** int(exponent.q) == base else None


def maximum(x: Real, y: Real) -> Real:
    order = sign(subtract(x, y))
    if order is None:
        return ball(x).union(ball(y))
    return x if order >= 0 else y


def minimum(x: Real, y: Real) -> Real:
    return negative(maximum(negative(x), negative(y)))


def floor(x: Real) -> Real:
    if isinstance(x, fmpq):
        return fmpq(x.floor())
    if isinstance(x, Tower) and sign(x.log) == -1:
        return ZERO if x.sign > 0 else -ONE
    if isinstance(x, arb) and abs(x) < arb(2) ** EXACT_BITS:
        whole = x.floor().unique_fmpz()
        return x.floor() if whole is None else fmpq(whole)
    return add(x, arb(0).union(-1))


def midpoint(x: Real, bits: int) -> fmpq:
    """A rational with about `bits` significant bits near `x`: an approximation, for use as a guess."""
    centre = ball(x).mid()
    if not centre.is_finite():
        raise Unknown
    mantissa, exponent = map(int, centre.man_exp())
    if abs(exponent) > EXACT_BITS:
        raise Unknown
    excess = max(0, mantissa.bit_length() - bits)
    return fmpq(mantissa >> excess) * fmpq(2) ** (exponent + excess)


def endpoints(x: Real, bits: int) -> tuple[fmpq, fmpq]:
    """Rationals of about `bits` significant bits, between which `x` lies."""
    centre = midpoint(x, bits)
    radius = 2 * midpoint(abs(ball(x) - centre).upper(), 4)  # cutting to 4 bits loses less than half
    return centre - radius, centre + radius

"""The numbers that the search tries: simple ones, random ones on every scale, and astronomical ones."""

import random
from collections.abc import Iterator
from fractions import Fraction

import sympy
from flint import fmpq

from theory.language.functions.algebraic import Root
from theory.language.functions.constants import Pi
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.terms import Term

_SIMPLE = "0 1 2 -1 1/2 3 -2 -1/2 4 1/4 3/2 1/3 5 10 1/10 -3 3/4 -10 100 1/100"
SIMPLE = tuple(fmpq(*Fraction(text).as_integer_ratio()) for text in _SIMPLE.split())
IRRATIONAL = (Exp(1), Exp(-1), Log(2), Log(3), Root(2, 2), Pi())
_LONG_DENOMINATOR = 10**40
_AT_AN_END = 0.15
_SIMPLE_OR_AT_AN_END = 0.3
"""Shares of the random numbers. Inequalities fail most often at such places."""
_FAR_EXPONENTS = (3, 5, 8, 12, 20, 35, 60, 100, 200, 400, 1000, 2000, 4000)


def far(*, integer: bool) -> Iterator[fmpq | Term]:
    """Powers of ten up to 10^4000, and then numbers too large to write out."""
    yield from (fmpq(10) ** exponent for exponent in _FAR_EXPONENTS)
    for exponent in (10**4, 10**6, 10**12, 10**30, 10**100, 10**1000):
        yield Power(10, exponent) if integer else Exp(exponent)
    if not integer:
        yield Exp(Exp(10**6))


def recognised(approximation: sympy.Rational) -> Term:
    """A low root of a small fraction, if `approximation` gives its first digits; else that number itself."""
    if approximation.q < _LONG_DENOMINATOR:
        return approximation
    for degree in (2, 3, 4):
        power = abs(approximation) ** degree
        simple = power.limit_denominator(10**6)
        if 0 < simple < 10**12 and abs(simple - power) * _LONG_DENOMINATOR < 1:
            return sympy.sign(approximation) * Root(simple, degree)
    return approximation


def magnitude(generator: random.Random, spread: int) -> fmpq:
    """A positive number whose binary exponent is uniform within `spread` of 0."""
    return fmpq(generator.randint(16, 31), 16) * fmpq(2) ** generator.randint(-spread, spread)


def between(generator: random.Random, low: fmpq | None, high: fmpq | None, spread: int) -> fmpq:
    """A number in the range: at an end, near an end, simple, or anywhere."""
    choice = generator.random()
    ends = [end for end in (low, high) if end is not None]
    if choice < _AT_AN_END and ends:
        return generator.choice(ends)
    if choice < _SIMPLE_OR_AT_AN_END:
        simple = generator.choice(SIMPLE)
        if (low is None or low <= simple) and (high is None or simple <= high):
            return simple
    size = magnitude(generator, spread)
    if low is not None and high is not None:
        share = fmpq(generator.randint(1, 1023), 1024) if spread <= 4 else min(size, 1 / size)
        return low + (high - low) * share if generator.random() < 0.5 else high - (high - low) * share
    if low is not None:
        return low + size
    return high - size if high is not None else generator.choice((size, -size))


def complexity(value: fmpq | Term) -> int:
    if not isinstance(value, fmpq):
        return 10**6
    return 2 * (abs(int(value.p)).bit_length() + int(value.q).bit_length()) + (value < 0)


def simpler(value: fmpq | Term) -> Iterator[fmpq]:
    """Numbers to try in place of `value`, the simplest first: small ones, then roundings of it."""
    yield from (simple for simple in SIMPLE if complexity(simple) < complexity(value))
    if not isinstance(value, fmpq) or value == 0:
        return
    exact = Fraction(int(value.p), int(value.q))
    for most in (1, 4, 12, 100):
        yield from _if_simpler(fmpq(*exact.limit_denominator(most).as_integer_ratio()), value)
    digits = int((abs(int(value.p)).bit_length() - int(value.q).bit_length()) * 0.30103)
    for kept in range(-1, 60):
        unit = fmpq(10) ** (digits - kept)
        if (value / unit).q == 1:
            return
        yield unit * (value / unit).floor()
        yield unit * (value / unit).ceil()


def _if_simpler(candidate: fmpq, value: fmpq) -> Iterator[fmpq]:
    if complexity(candidate) < complexity(value):
        yield candidate

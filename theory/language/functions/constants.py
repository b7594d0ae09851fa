"""Pi, floats that have been rounded, and the parts of a real number that sympy takes for complex."""

import math

import sympy
from flint import arb, fmpq

from theory.language.arithmetic import Real
from theory.language.formulas import as_typed, looks_computed
from theory.language.functions.record import Function, spelt
from theory.language.terms import ZERO, Term

_LEAST_DOUBT = sympy.Rational(1, 2**32)
"""The relative error that any computed float may carry: it covers the cancellation of six digits."""
_MOST_DOUBT = sympy.Rational(1, 2**6)
_UNITS_OF_DOUBT = 64
"""A difference of floats ends in zero bits. Its last nonzero bit shows how finely they were rounded."""


class Pi(Function):
    spelling = type(sympy.pi)
    takes = ()

    @staticmethod
    def enclosure() -> Real:
        return arb.pi()

    def evidently_positive(self, *, strictly: bool) -> bool:
        return True

    def written(self) -> sympy.Expr:
        return sympy.pi


class Rounded(Function):
    """Some number within `doubt` of a computed float. A verdict has to hold whichever it is."""

    takes = (sympy.Rational, sympy.Rational)

    @staticmethod
    def enclosure(centre: fmpq, doubt: fmpq) -> Real:
        return arb(centre - doubt).union(arb(centre + doubt))

    def evidently_positive(self, *, strictly: bool) -> bool:
        centre, doubt = self.args
        return bool(centre > abs(doubt))

    def written(self, centre: sympy.Expr, doubt: sympy.Expr) -> sympy.Expr:
        return sympy.Float(float(centre), 17)


def read_float(number: sympy.Float) -> Term:
    """The number that was typed, or `Rounded` for a float that came out of a computation."""
    if not looks_computed(number):
        return as_typed(number)
    size = sympy.Rational(*abs(float(number)).as_integer_ratio())
    last_bit = sympy.Rational(size.p & -size.p, size.q)
    doubt = max(size * _LEAST_DOUBT, min(_UNITS_OF_DOUBT * last_bit, size * _MOST_DOUBT))
    return int(math.copysign(1, number)) * Rounded(size, doubt)


@spelt(sympy.re, sympy.conjugate, sympy.UnevaluatedExpr)
def _itself(x: Term) -> Term:
    return x


@spelt(sympy.im)
def _imaginary_part(x: Term) -> Term:
    return ZERO

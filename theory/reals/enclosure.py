"""`evaluate`: the rigorous value of an expression, however large."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import flint
import sympy

from theory.language import arithmetic
from theory.language.arithmetic import Real, Tower, Unknown, precision, sign
from theory.language.formulas import Unsupported, Variable, require_modest, variables_of
from theory.language.meaning import read
from theory.language.terms import Term
from theory.reals.evaluation import PRECISIONS, Evaluator, Point, decide
from theory.reals.points import point_of

_ACCURATE_BITS = 56
_SHORT_FRACTION_BITS = 20
_DIGITS = (6, 12, 20, 30)
_LARGEST_FLOAT_EXPONENT = 300
_LARGEST_SHOWN_EXPONENT = 1e9


@dataclass(frozen=True)
class Enclosure:
    """A real number, held exactly, as an interval, or as an interval around its (iterated) logarithm."""

    value: Real

    def __float__(self) -> float:
        """The nearest float, which is infinite or 0 beyond the range of floats."""
        if isinstance(self.value, Tower):
            return self.value.sign * (math.inf if sign(self.value.log) == 1 else 0.0)
        return float(flint.arb(self.value))

    @property
    def log(self) -> "Enclosure":
        """The natural logarithm."""
        if sign(self.value) != 1:
            raise ValueError(f"{self} has no logarithm")
        with precision(PRECISIONS[0]):
            return Enclosure(arithmetic.log(self.value))

    @property
    def log10(self) -> float:
        """The decimal logarithm of the absolute value, as a float."""
        if not sign(self.value):
            return -math.inf
        return float(Enclosure(arithmetic.absolute(self.value)).log) / math.log(10)

    def __str__(self) -> str:
        """Four significant digits; 10^(...) where not even the first digit is known."""
        if not sign(self.value) or abs(self.log10) < _LARGEST_FLOAT_EXPONENT:
            return f"{float(self):.4g}"
        minus = "-" if sign(self.value) == -1 else ""
        with precision(PRECISIONS[0]):
            exponent = arithmetic.multiply(
                arithmetic.log(arithmetic.absolute(self.value)), 1 / flint.arb(10).log()
            )
        if abs(self.log10) >= _LARGEST_SHOWN_EXPONENT:
            return f"{minus}10^({Enclosure(exponent)})"
        whole = math.floor(round(self.log10, 5))
        return f"{minus}{10 ** (self.log10 - whole):.4g}e{whole:+d}"

    def beside(self, other: "Enclosure") -> str:
        """As text, with as many digits as it takes to differ from `other`. A short fraction is exact."""
        if isinstance(self.value, flint.fmpq) and self.value.height_bits() <= _SHORT_FRACTION_BITS:
            return str(self.value)
        if isinstance(self.value, Tower) or isinstance(other.value, Tower):
            return str(self)
        with precision(PRECISIONS[0]):
            shown = [
                [flint.arb(x.value).str(digits, radius=False) for x in (self, other)] for digits in _DIGITS
            ]
        return next((own for own, others in shown if own != others), shown[-1][0])

    def __repr__(self) -> str:
        return f"Enclosure({self})"


def evaluate(expression: Any, values: Mapping[Variable, Any] | None = None) -> Enclosure:
    """The value of `expression`, rigorously, and in log space where it is beyond any float.

    Args:
        expression: a sympy expression. A float stands for the digits that it shows.
        values: a number for each of its variables.

    >>> x = sympy.Symbol("x")
    >>> str(evaluate(sympy.exp(sympy.exp(x)), {x: 4_000_000}))
    '10^(3.676e+1737177)'
    """
    typed = sympy.sympify(expression, strict=True)
    require_modest(typed)
    known = dict(values or {})
    missing = [str(variable) for variable in variables_of(typed) if variable not in known]
    if missing:
        raise ValueError(f"no value is given for {', '.join(missing)}")
    try:
        point = point_of(known)
        term, domain = read(typed, floats_as_typed=True)
    except Unsupported as error:
        raise ValueError(str(error)) from error
    exists = decide(domain, point)
    if not exists:
        verb = "is not" if exists is False else "is not shown to be"
        raise ValueError(f"{typed} {verb} a real number at {known}")
    try:
        return enclosure_at(term, point)
    except ValueError:
        raise ValueError(
            f"{typed} cannot be evaluated at {known}: its terms cancel, or are too many"
        ) from None


def enclosure_at(term: Term, point: Point) -> Enclosure:
    """The value of `term` to the precision of a float; else `ValueError` is raised."""
    for bits in PRECISIONS[:-1]:
        with precision(bits):
            try:
                value = Evaluator(point, exactly=bits == PRECISIONS[1]).value(term)
            except Unknown:
                continue
        if _is_accurate(value):
            return Enclosure(value)
    raise ValueError("the value is not known to the precision of a float")


def _is_accurate(value: Real) -> bool:
    if isinstance(value, Tower):
        return _is_accurate(value.log)
    return isinstance(value, flint.fmpq) or (
        value.is_finite() and value.rel_accuracy_bits() >= _ACCURATE_BITS
    )

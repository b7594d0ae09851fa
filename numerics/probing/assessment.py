"""Compares one measured case with a claim. The numbers come from the claim's own formulas."""

import math
import numbers
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy

from theory.claim import Claim, Values
from theory.language import arithmetic
from theory.language.formulas import Formula, Unsupported, variables_of
from theory.language.functions.piecewise import Abs
from theory.language.logic import Compare, Condition, Ranging, all_of, declared, some_of
from theory.language.meaning import Reader, read
from theory.language.terms import Term
from theory.reals.enclosure import Enclosure
from theory.reals.evaluation import PRECISIONS, Evaluator, Point, decide
from theory.reals.points import point_of

_RELATIVE = sympy.Rational(1, 10**9)
_ABSOLUTE = sympy.Rational(1, 10**12)


@dataclass(frozen=True)
class Assessment:
    """`sides` is log10 of the smaller and the larger side, where two positive numbers are compared."""

    violated: bool
    sides: tuple[float, float] | None = None
    vacuous: bool = False
    broken_facts: tuple[str, ...] = ()


def is_exact(values: Values) -> bool:
    return all(
        isinstance(value, numbers.Rational) or (isinstance(value, sympy.Basic) and not value.has(sympy.Float))
        for value in values.values()
    )


def assess(claim: Claim, values: Values) -> Assessment | None:
    """How `claim` fares at the measured `values`; None if they lack a variable or miss a hypothesis."""
    if not all(variable in values for variable in claim.variables):
        return None
    try:
        return _assessed(claim, values)
    except Unsupported:  # the checker says why
        return None


def _assessed(claim: Claim, values: Values) -> Assessment | None:
    point = point_of({variable: _exactly(variable, value) for variable, value in values.items()})
    rounded = not is_exact({variable: values[variable] for variable in claim.variables})
    if not all(decide(_condition(hypothesis, rounded), point) for hypothesis in claim.given.values()):
        return None
    if not decide(all_of(*(declared(_term(variable)) for variable in claim.variables)), point):
        return None
    truth = decide(_condition(claim.statement, rounded), point)
    if truth is None:
        return None
    measured = (name for name, fact in claim.assumed.items() if all(v in values for v in _variables(fact)))
    broken = tuple(name for name in measured if decide(_condition(claim.assumed[name], True), point) is False)
    with arithmetic.precision(PRECISIONS[0]):
        return replace(_sizes(claim, point), violated=not truth, broken_facts=broken)


def _exactly(variable: sympy.Expr, value: Any) -> sympy.Expr:
    if isinstance(value, sympy.Basic | numbers.Rational):
        return int(value) if isinstance(value, bool) else value
    if not math.isfinite(value):
        raise ValueError(f"the measurement of {variable} is {value}")
    return sympy.Rational(*float(value).as_integer_ratio())


def _sizes(claim: Claim, point: Point) -> Assessment:
    if not isinstance(claim.statement, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt):
        return Assessment(False)
    at = Evaluator(point)
    try:
        smaller, larger = (at.value(_term(side)) for side in (claim.statement.lts, claim.statement.gts))
    except arithmetic.Unknown:
        return Assessment(False)
    vacuous = claim.trivial is not None and bool(
        at.truth(Compare(_term(claim.statement.gts), ">=", _term(claim.trivial)))
    )
    if arithmetic.sign(smaller) not in (0, 1) or arithmetic.sign(larger) != 1:
        return Assessment(False, vacuous=vacuous)
    return Assessment(False, (Enclosure(smaller).log10, Enclosure(larger).log10), vacuous)


_variables = lru_cache(maxsize=4096)(variables_of)


@lru_cache(maxsize=4096)
def _condition(formula: Formula, rounded: bool) -> Condition:
    condition = Reader().formula(formula, True)
    return _with_tolerance(condition) if rounded else condition


@lru_cache(maxsize=4096)
def _term(expression: sympy.Expr) -> Term:
    return read(expression)[0]


def _with_tolerance(condition: Condition) -> Condition:
    """`condition` with room for the rounding of floats in each comparison that allows equality."""
    if isinstance(condition, Ranging):
        return condition
    if not isinstance(condition, Compare):
        return type(condition)(tuple(map(_with_tolerance, condition.parts)))
    left = condition.left
    right = condition.right
    if condition.relation == ">=":
        either_is_zero = some_of(Compare(left, "=="), Compare(right, "=="))
        near_zero = all_of(either_is_zero, Compare(left + _ABSOLUTE, ">=", right))
        return some_of(condition, Compare(_RELATIVE * Abs(left), ">=", right - left), near_zero)
    if condition.relation == "==":
        return Compare(_RELATIVE * (1 + Abs(left)), ">=", Abs(left - right))
    return condition

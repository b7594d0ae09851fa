"""A claim's formulas as conditions on measured values, with room for the rounding of floats."""

from functools import lru_cache

import sympy

from theory.language.formulas import Formula
from theory.language.functions.piecewise import Abs
from theory.language.logic import Compare, Condition, Ranging, all_of, some_of
from theory.language.meaning import Reader, read
from theory.language.terms import Term

_RELATIVE = sympy.Rational(1, 10**9)
_ABSOLUTE = sympy.Rational(1, 10**12)


@lru_cache(maxsize=4096)
def condition_of(formula: Formula, rounded: bool) -> Condition:
    condition = Reader().formula(formula, True)
    return _with_tolerance(condition) if rounded else condition


@lru_cache(maxsize=4096)
def term_of(expression: sympy.Expr) -> Term:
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

"""`solve_for`: the sample size or the depth at which a bound starts, or stops, to say something."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from theory.language.formulas import (
    Formula,
    Unsupported,
    Variable,
    as_formula,
    require_real_and_distinct,
    variables_of,
)
from theory.language.meaning import Reader
from theory.reals.enclosure import evaluate
from theory.reals.evaluation import decide
from theory.reals.points import point_of

_LARGEST = 2**64
_LOG_OF_LARGEST = 44
_MOST_LEVELS = 4
_STEPS = 2**40


@dataclass(frozen=True)
class Threshold:
    """The inequality was checked to hold at `value`, and to fail just below it (if `is_least`) or just above.

    `value` is the exact integer up to 2^64. Beyond, it is exp(t), exp(exp(t)), ... with t right to 2^-40.
    """

    symbol: sympy.Symbol
    value: sympy.Expr
    is_least: bool

    @property
    def log10(self) -> float:
        return evaluate(self.value).log10

    def __str__(self) -> str:
        shown = self.value if self.value.is_Integer else evaluate(self.value)
        return f"{self.symbol} {'>=' if self.is_least else '<='} {shown}"

    def __repr__(self) -> str:
        return f"Threshold({self})"


def solve_for(
    inequality: Formula, symbol: sympy.Symbol, values: Mapping[Variable, Any] | None = None
) -> Threshold:
    """Where `inequality` changes its truth as the positive integer `symbol` grows, by bisection in log space.

    If it changes more than once, this is the last change that the powers of two show. So a bound such as
    log(s) / s may be zero, or undefined, at its first values.

    >>> s = sympy.Symbol("s")
    >>> solve_for(2 * sympy.exp(-s / 200) <= 0.05, s)
    Threshold(s >= 738)

    Args:
        inequality: a sympy formula.
        symbol: the one of its symbols that runs over the positive integers.
        values: a number for each of the others.
    """
    formula = as_formula(inequality)
    for variable in (symbol, *(values or {})):
        if not isinstance(variable, sympy.Expr):
            raise TypeError(f"expected a sympy symbol, not {variable!r}")
    require_real_and_distinct(variables_of(formula, symbol, *(values or {})))
    if symbol not in variables_of(formula):
        raise ValueError(f"{symbol} does not occur in {formula}")
    known = dict(values or {})
    if symbol.is_integer is False:
        raise ValueError(f"solve_for runs over the integers only, and {symbol} is declared to be none")
    missing = [str(variable) for variable in variables_of(formula) if variable not in (symbol, *known)]
    if missing:
        raise ValueError(f"no value is given for {', '.join(missing)}")
    try:
        reader = Reader(floats_as_typed=True)
        true = reader.formula(formula, True)
        false = reader.formula(formula, False)
        fixed = point_of(known)
    except Unsupported as error:
        raise ValueError(str(error)) from error

    def truth(value: sympy.Expr) -> bool | None:
        point = {**fixed, **point_of({symbol: value})}
        if decide(true, point):
            return True
        return False if decide(false, point) else None

    last, (number, low, high) = _last_change(truth, formula)
    while high - low > 1:
        middle = (low + high) // 2
        if truth(number(middle)) == last:
            high = middle
        else:
            low = middle
    if truth(number(low)) in (last, None):
        raise ValueError(
            f"{formula} is undefined, or too close to call, at {symbol} = {evaluate(number(low))}"
        )
    return Threshold(symbol, number(high if last else low), is_least=last)


def _last_change(
    truth: Callable[[sympy.Expr], bool | None], formula: Formula
) -> tuple[bool, tuple[Callable[[int], sympy.Expr], int, int]]:
    """The truth at the largest value tried, and a numbering with two indices between which it sets in."""
    tried = [(0, 2**power // 2, 2**power) for power in range(_LARGEST.bit_length())]
    tried += [(level, _LOG_OF_LARGEST * _STEPS, _LARGEST * _STEPS) for level in range(1, _MOST_LEVELS + 1)]
    last = None
    since = tried[-1]
    for level, low, high in reversed(tried):
        here = truth(_numbering(level)(high))
        if last is not None and here not in (last, None):
            return last, (_numbering(since[0]), *since[1:])
        if here is not None:
            last = here
            since = level, low, high
    if last is None:
        raise ValueError(f"{formula} is undefined, or too close to call, at every value that was tried")
    first = evaluate(_numbering(since[0])(since[2]))
    raise ValueError(
        f"{formula} is {last} at {first}, and at every larger value that was tried. "
        "solve_for runs over the positive integers only"
    )


def _numbering(level: int) -> Callable[[int], sympy.Expr]:
    """The integers themselves at level 0, and else `level` exponentials of t, in steps of 2^-40."""

    def number(index: int) -> sympy.Expr:
        # No t is round, since a round one can cancel against a constant beyond any working precision.
        value = (index + sympy.Rational(1, 1009)) / _STEPS if level else sympy.Integer(index)
        for _ in range(level):
            value = sympy.exp(value, evaluate=False)
        return value

    return number

"""The values of infinite series: geometric ones, and rational ones in numbers alone."""

import mpmath
import sympy

from theory.language.formulas import SYMPY_FAILURES, Unsupported
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.exponential import Exp, Power
from theory.language.functions.piecewise import Abs
from theory.language.logic import Condition, compare, some_of
from theory.language.notation import written
from theory.language.terms import (
    ONE,
    ZERO,
    Term,
    evidently_integer,
    evidently_positive,
    factors_of,
    parts_of,
    substitute,
    symbols_in,
)

_LARGEST_NUMBER = 24
_MOST_OPERATIONS = 16
"""With larger numbers or longer summands, sympy can take minutes."""
_DIGITS = 30
_AGREEING_DIGITS = 15


def geometric_series(summand: Term, count: sympy.Symbol) -> tuple[Term, Condition] | None:
    """The sum over the natural numbers `count`, and where it converges; None if it is not geometric."""
    ratio = ONE
    for factor, times in factors_of(summand):
        step = _ratio(factor, count)
        if step is None:
            return None
        ratio *= step**times
    head = substitute(summand, {count: ZERO})
    converges = some_of(compare(ONE, ">", Abs(ratio)), compare(head, "=="))
    return head * Reciprocal(1 - ratio), converges


def _ratio(factor: Term, count: sympy.Symbol) -> Term | None:
    """What `factor` is multiplied by when `count` grows by 1, if that is constant."""
    if count not in symbols_in(factor):
        return ONE
    if isinstance(factor, Reciprocal):
        inverse = _ratio(factor.args[0], count)
        return None if inverse is None else Reciprocal(inverse)
    if not isinstance(factor, Exp | Power):
        return None
    base, exponent = (Exp(ONE), *factor.args)[-2:]
    start = substitute(exponent, {count: ZERO})
    rate = substitute(exponent, {count: ONE}) - start
    if count in symbols_in(base) or sympy.expand(exponent - start - rate * count, deep=False) != 0:
        return None
    natural = all(
        evidently_integer(part) and evidently_positive(part, strictly=False) for part in (start, rate)
    )
    return Power(base, rate) if natural or evidently_positive(base) else None


def rational_series(summand: Term, count: sympy.Symbol) -> sympy.Expr:
    """sympy's closed form for a series of rational numbers, if an independent summation confirms it."""
    refusal = Unsupported("the checker cannot tell the value of an infinite series in it")
    rational = all(part == count or isinstance(part, Reciprocal) for part in parts_of(summand))
    small = all(max(abs(number.p), number.q) <= _LARGEST_NUMBER for number in summand.atoms(sympy.Rational))
    if not (rational and small):
        raise refusal
    plain = written(summand).doit()
    numerator, denominator = sympy.cancel(plain).as_numer_denom()
    converges = sympy.degree(numerator, count) + 2 <= sympy.degree(denominator, count)
    if not converges or sympy.count_ops(plain) > _MOST_OPERATIONS:
        raise refusal
    try:
        closed = sympy.summation(plain, (count, 0, sympy.oo))
    except SYMPY_FAILURES:
        raise refusal from None
    if closed.has(sympy.Sum, sympy.RootSum) or not (closed.is_finite and closed.is_real):
        raise refusal
    context = mpmath.mp.clone()
    context.dps = _DIGITS
    added = context.nsum(sympy.lambdify(count, numerator / denominator, "math"), [0, context.inf])
    if not context.almosteq(added, context.mpf(str(closed.evalf(_DIGITS))), 10**-_AGREEING_DIGITS):
        raise refusal
    return closed

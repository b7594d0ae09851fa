"""The values of long sums. sympy is asked for a closed form only where it is quick, and then checked."""

from functools import lru_cache
from typing import Any

import sympy
from flint import arb, fmpq

from theory.language import arithmetic
from theory.language.arithmetic import Real, Unknown
from theory.language.formulas import SYMPY_FAILURES, Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Exp, Power
from theory.language.logic import Condition
from theory.language.meaning import Reader
from theory.language.notation import written
from theory.language.terms import ONE, REMEMBERED, Term, factors_of, parts_of, symbols_in
from theory.language.totals import Accumulation

_LARGEST_NUMBER = 24
_MOST_OPERATIONS = 16
_HIGHEST_MIXED_DEGREE = 6
_HIGHEST_ZETA_EXPONENT = 100
_MOST_BITS = 4096
_ELEMENTARY = (sympy.exp, sympy.log, sympy.Piecewise, sympy.harmonic)
_INDEX = sympy.Dummy("index", integer=True)
_START = sympy.Dummy("start", integer=True)
_STOP = sympy.Dummy("stop", integer=True)


def long_sum(total: Accumulation, at: Any, *, longest: int) -> Real | None:
    """The value of a proper sum at the point of the `Evaluator` `at`, without adding it up; or None."""
    closed = closed_form(total)
    try:
        if closed is not None and at.truth(closed[1]):
            return at.value(closed[0])
        return _sum_of_powers(total, at) if at.sign(total.over.size - longest) == 1 else None
    except Unknown:
        return None


@lru_cache(maxsize=REMEMBERED)
def closed_form(total: Accumulation) -> tuple[Term, Condition] | None:
    """A term, and a condition under which it equals the proper sum `total`; or None.

    The condition includes that all the summands exist.
    """
    first, last = total.over.args
    summand = total.at(_INDEX)
    moving = [part for part in parts_of(summand) if _INDEX in symbols_in(part) and part != _INDEX]
    if not all(isinstance(part, Reciprocal | Exp | Power) for part in moving):
        return None
    constants = _constant_parts(summand)
    plain = written(summand, constants).doit()
    lower = first if first.is_Integer and abs(first) <= _LARGEST_NUMBER else _START
    closed = _summed(plain, lower)
    if closed is None:
        return None
    reader = Reader({_START: first, _STOP: last, **{name: part for part, name in constants.items()}})
    try:
        term = reader.term(closed)
    except Unsupported:
        return None
    index = total.over.variable("i")
    for part in moving:
        inner = Reader({_INDEX: index, **reader.bound})
        inner.term(written(part, constants))
        reader.throughout(index, total.over, inner.domain)
    return term, reader.domain


def _constant_parts(summand: Term) -> dict[Any, sympy.Symbol]:
    """A plain symbol for each part without the index, so that sympy can assume nothing of it."""
    parts = [part for part in parts_of(summand) if _INDEX not in symbols_in(part)]
    return {part: sympy.Symbol(f"part{number}", real=True) for number, part in enumerate(parts)}


@lru_cache(maxsize=REMEMBERED)
def _summed(summand: sympy.Expr, lower: sympy.Expr) -> sympy.Expr | None:
    if not _is_simple(summand):
        return None
    count = sympy.Dummy("count", integer=True, nonnegative=True)
    try:
        closed = sympy.summation(summand, (_INDEX, lower, count)).xreplace({count: _STOP})
        is_right = _is_elementary(closed) and _telescopes(closed, summand.xreplace({_INDEX: _STOP}), lower)
    except SYMPY_FAILURES:
        return None
    return closed if is_right else None


def _is_simple(summand: sympy.Expr) -> bool:
    """Whether `summand` is a small rational function of the index, or a polynomial times exponentials."""
    if sympy.count_ops(summand) > _MOST_OPERATIONS or summand.has(sympy.zoo, sympy.nan):
        return False
    powers = [part.as_base_exp() for part in summand.atoms(sympy.Pow, sympy.exp) if part.has(_INDEX)]
    exponentials = [(base, exponent) for base, exponent in powers if not exponent.is_Integer]
    if any(base.has(_INDEX) or exponent.diff(_INDEX).has(_INDEX) for base, exponent in exponentials):
        return False
    degree = sum(abs(exponent) for _, exponent in powers if exponent.is_Integer)
    poles = [base for base, exponent in powers if exponent.is_Integer and exponent < 0]
    small = all(abs(number) <= _LARGEST_NUMBER for pole in poles for number in pole.atoms(sympy.Rational))
    highest = _HIGHEST_MIXED_DEGREE if poles or exponentials else _LARGEST_NUMBER
    return degree <= highest and small and not (poles and exponentials)


def _is_elementary(closed: sympy.Expr) -> bool:
    known = all(isinstance(part, _ELEMENTARY) for part in closed.atoms(sympy.Function))
    first_order = all(len(part.args) == 1 for part in closed.atoms(sympy.harmonic))
    strange = (sympy.Sum, sympy.RootSum, sympy.I, sympy.EulerGamma, sympy.nan, sympy.zoo, sympy.oo, -sympy.oo)
    return known and first_order and not closed.has(*strange)


def _telescopes(closed: sympy.Expr, last_term: sympy.Expr, lower: sympy.Expr) -> bool:
    """Whether, in each branch, the closed form of the empty sum is 0 and its increment is the last term."""
    folded = sympy.piecewise_fold(closed)
    branches = folded.args if isinstance(folded, sympy.Piecewise) else [(folded, sympy.true)]
    for value, condition in branches:
        if condition.has(_STOP):
            return False
        special = {condition.lhs: condition.rhs} if isinstance(condition, sympy.Eq) else {}
        increment = value - value.xreplace({_STOP: _STOP - 1}) - last_term
        for residual in (increment, value.xreplace({_STOP: lower - 1})):
            if sympy.simplify(sympy.expand_func(residual).subs(special)) != 0:
                return False
    return True


def _sum_of_powers(total: Accumulation, at: Any) -> Real | None:
    """By Hurwitz's zeta function, for which zeta(s, a) - zeta(s, a + 1) = a^-s at every s but 1."""
    factor = ONE
    exponent = sympy.S.Zero
    for base, count in factors_of(total.body):
        share = _exponent_of(base, total.index)
        if share is None:
            return None
        exponent += share * count
        factor *= ONE if share else base**count
    first = at.value(total.over.first)
    last = at.value(total.over.last)
    if not (isinstance(first, fmpq) and isinstance(last, fmpq)) or last.height_bits() > _MOST_BITS:
        return None
    if first == 0 and exponent != 0:  # the term is 0 there, since 1/0 is
        first = arithmetic.ONE
    if first < 1 or exponent == -1 or abs(exponent) > _HIGHEST_ZETA_EXPONENT:
        return None
    s = arb(fmpq(-exponent.p, exponent.q))
    return arithmetic.multiply(at.value(factor), s.zeta(arb(first)) - s.zeta(arb(last + 1)))


def _exponent_of(factor: Term, index: sympy.Symbol) -> sympy.Rational | None:
    """The power of `index` that `factor` is; 0 if it is free of the index."""
    if index not in symbols_in(factor):
        return sympy.S.Zero
    if factor == index:
        return ONE
    inner = _exponent_of(factor.args[0], index) if isinstance(factor, Reciprocal | Root) else None
    if inner is None:
        return None
    return -inner if isinstance(factor, Reciprocal) else inner / factor.args[1]

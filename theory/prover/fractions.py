"""Terms as fractions. What is computed here is a guess, which a later step has to confirm."""

from collections import Counter
from functools import reduce
from operator import and_, or_

import sympy

from theory.language.functions.algebraic import Reciprocal
from theory.language.terms import Term, factors_of


def over_one_denominator(term: Term) -> tuple[Term, Term]:
    """A numerator and a denominator of `term`, neither of which has a reciprocal outside its functions."""
    above, below = _fraction(term)
    return above, _product(below)


def _fraction(term: Term) -> tuple[Term, Counter[Term]]:
    if isinstance(term, Reciprocal):
        above, below = _fraction(term.args[0])
        return _product(below), Counter(dict(factors_of(above)))
    if term.is_Pow:
        above, below = _fraction(term.base)
        return above**term.exp, Counter({base: count * int(term.exp) for base, count in below.items()})
    if not (term.is_Add or term.is_Mul):
        return term, Counter()
    parts = [_fraction(argument) for argument in term.args]
    if term.is_Mul:
        factors = Counter(dict(factors_of(sympy.Mul(*(above for above, _ in parts)))))
        below = sum((below for _, below in parts), Counter())
        return _product(factors - below), below - factors
    common = reduce(or_, (below for _, below in parts))
    return sympy.Add(*(above * _product(common - below) for above, below in parts)), common


def common_factor(term: Term) -> tuple[Term, Term]:
    """The factors that all the summands of `term` share, but for numbers, and what is left of it."""
    summands = [Counter(dict(factors_of(summand))) for summand in sympy.Add.make_args(term)]
    shared = Counter({base: count for base, count in reduce(and_, summands).items() if not base.is_Rational})
    return _product(shared), sympy.Add(*(_product(summand - shared) for summand in summands))


def _product(factors: Counter[Term]) -> Term:
    return sympy.Mul(*(base**count for base, count in factors.items()))

"""Derivatives of terms, the conditions under which they are valid, and cancellation in fractions."""

from functools import lru_cache

import sympy

from theory.language.facts import law
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.record import Function
from theory.language.logic import FALSE, TRUE, Condition, all_of, compare, implies
from theory.language.terms import ONE, REMEMBERED, ZERO, Term, factors_of, parts_of, rebuilt, symbols_in


@lru_cache(maxsize=REMEMBERED)
def derivative(term: Term, variable: sympy.Symbol) -> Term:
    """The derivative of `term`, wherever it is `differentiable`."""
    if variable not in symbols_in(term):
        return ZERO
    if term == variable:
        return ONE
    if term.is_Add:
        slopes = [ONE] * len(term.args)
    elif term.is_Mul:
        slopes = [sympy.Mul(*term.args[:at], *term.args[at + 1 :]) for at in range(len(term.args))]
    elif term.is_Pow:
        slopes = [term.exp * term.base ** (term.exp - 1), ZERO]
    else:
        slopes = list(term.slopes())
    inner = (derivative(argument, variable) for argument in term.args)
    return sympy.Add(*(slope * rate for slope, rate in zip(slopes, inner, strict=True)))


def differentiable(term: Term, variable: sympy.Symbol) -> Condition:
    """Where every function of `variable` in `term` is differentiable."""
    return all_of(*(part.differentiable() if known else FALSE for part, known in _moving(term, variable)))


def continuous(term: Term, variable: sympy.Symbol) -> Condition:
    """A condition such that `term` is continuous in `variable` on any interval throughout which it holds."""
    return all_of(*(part.continuous() if known else FALSE for part, known in _moving(term, variable)))


def _moving(term: Term, variable: sympy.Symbol) -> list[tuple[Function, bool]]:
    """The parts that depend on `variable`, and whether each is a function that has a record."""
    parts = [part for part in parts_of(term) if part != variable and variable in symbols_in(part)]
    return [(part, isinstance(part, Function)) for part in parts]


def cancelled(term: Term) -> tuple[Term, Condition]:
    """`term` with x · (1/x) taken out of its products, and the condition that those x are not 0."""
    if not (term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, Function)) or not term.args:
        return term, TRUE
    arguments, conditions = zip(*map(cancelled, term.args), strict=True)
    term = rebuilt(term.func, list(arguments))
    counts = dict(factors_of(term))
    nonzero = list(conditions)
    for factor in list(counts):
        if isinstance(factor, Reciprocal) and factor.args[0] in counts:
            common = min(counts[factor], counts[factor.args[0]])
            counts[factor] -= common
            counts[factor.args[0]] -= common
            nonzero.append(compare(factor.args[0], "!="))
    return sympy.Mul(*(factor**count for factor, count in counts.items())), all_of(*nonzero)


@law()
def cancellation(term: Term) -> Condition:
    shorter, nonzero = cancelled(term)
    return implies(nonzero, compare(term, "==", shorter))

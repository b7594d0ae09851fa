"""Terms and conditions in sympy's notation again, unevaluated: for display, and for witnesses."""

from collections.abc import Mapping
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from theory import norms
from theory.language.formulas import is_random
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.piecewise import Choice
from theory.language.logic import All, Compare, Condition, Ranging
from theory.language.matrices.measures import Trace
from theory.language.notions import Notion, Random
from theory.language.ranges import Outcomes
from theory.language.terms import ONE, ZERO, Binder, Local, Part, Term, factors_of, symbols_in

Names = Mapping[sympy.Basic, sympy.Basic]
_INDEX_LETTERS = "ijklmpqrstuv"
_RELATIONS = {">": sympy.Gt, ">=": sympy.Ge, "==": sympy.Eq, "!=": sympy.Ne}


class Mean(sympy.Function):
    """An expectation, for display. sympy's own would take random variables to be independent."""

    def _sympystr(self, printer: Any) -> str:
        return f"E[{printer._print(self.args[0])}]"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\mathbb{{E}}\left[{printer._print(self.args[0])}\right]{power}"


class Chance(sympy.Function):
    """The probability of an event, for display."""

    def _sympystr(self, printer: Any) -> str:
        return f"P({printer._print(self.args[0])})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\mathbb{{P}}\left({printer._print(self.args[0])}\right){power}"


class Indicator(sympy.Function):
    """1 where an event happens, and 0 elsewhere, for display."""

    def _sympystr(self, printer: Any) -> str:
        return f"1[{printer._print(self.args[0])}]"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\mathbb{{I}}\left[{printer._print(self.args[0])}\right]{power}"


def written(term: sympy.Basic, names: Names | None = None) -> sympy.Basic:
    """`term` as the user would write it. `names` stand for some of its parts."""
    names = names or {}
    if term in names:
        return names[term]
    if isinstance(term, Local):
        return sympy.Symbol(term.name, **term.assumptions0)
    if isinstance(term, Binder):
        return _binder(term, names)
    if isinstance(term, Choice) and set(term.args[1:]) == {ZERO, ONE}:
        return Indicator(_event(term, names), evaluate=False)
    halves = term.halves() if isinstance(term, Trace) and term.matrix.shape[0] == 1 else None
    if halves:
        first, second = (written(half, names) for half in halves)
        return (
            sympy.Pow(norms.norm(first), 2, evaluate=False) if first == second else norms.inner(first, second)
        )
    if term.is_Mul or term.is_Pow:
        return _product(term, names)
    arguments = [written(argument, names) for argument in term.args]
    if isinstance(term, Part):
        return term.written(*arguments)
    if isinstance(term, AppliedUndef):
        return _entry(term, arguments)
    return sympy.Add(*arguments, evaluate=False) if term.is_Add else term


def _event(indicator: Choice, names: Names) -> sympy.Basic:
    selector, chosen, _ = indicator.args
    summands = sympy.Add.make_args(selector)
    below = sympy.Add(*(-summand for summand in summands if summand.could_extract_minus_sign()))
    above = Compare(selector + below, ">", below)
    return stated(above if chosen == ONE else above.negated(), names)


def _entry(term: AppliedUndef, arguments: list[sympy.Basic]) -> sympy.Basic:
    origin = getattr(term, "origin", None)
    if origin is None:
        return term.func(*arguments)
    subscripts = arguments[:-1] if is_random(origin) else arguments
    return origin[tuple(subscripts)] if subscripts else origin


def _product(term: Term, names: Names) -> sympy.Expr:
    factors = []
    for base, count in factors_of(term):
        exponent = sympy.Integer(count)
        if isinstance(base, Reciprocal) and base not in names:
            base = base.args[0]
            exponent = -exponent
        if isinstance(base, Root) and base not in names and exponent % base.args[1] != 0:
            exponent /= base.args[1]
            base = base.args[0]
        shown = written(base, names)
        factors.append(shown if exponent == 1 else sympy.Pow(shown, exponent, evaluate=False))
    return sympy.Mul(*factors, evaluate=False)


def _binder(term: Binder, names: Names) -> sympy.Basic:
    index = _unused_index(term, term.index, names)
    body = written(term.body, {**names, term.index: index})
    if isinstance(term.over, Outcomes):
        return body if isinstance(term, Random) else _mean(body)
    limits = sympy.Tuple(index, *written(term.over, names))
    if not body.has(Mean, Chance) or term.notation is sympy.Tuple:
        return term.notation(body, limits)
    whole = sympy.Expr.__new__(term.notation, body, limits)  # sympy would pull cases out of an expectation
    whole.is_commutative = True
    return whole


def _mean(body: sympy.Basic) -> sympy.Expr:
    return Chance(*body.args, evaluate=False) if isinstance(body, Indicator) else Mean(body)


def _unused_index(scope: sympy.Basic, bound: sympy.Symbol, names: Names) -> sympy.Symbol:
    taken = {str(names.get(symbol, symbol)) for symbol in symbols_in(scope)}
    letters = _INDEX_LETTERS if bound.is_integer else _INDEX_LETTERS[::-1]
    letter = next((letter for letter in letters if letter not in taken), bound.name)
    return sympy.Symbol(letter, **bound.assumptions0)


def stated(condition: Condition, names: Names | None = None) -> sympy.Basic:
    """`condition`, which has no quantifier, as a sympy formula."""
    if isinstance(condition, Ranging):
        raise ValueError("sympy has no notation for a quantifier")
    if not isinstance(condition, Compare):
        join = sympy.And if isinstance(condition, All) else sympy.Or
        return join(*(stated(part, names) for part in condition.parts), evaluate=False)
    if isinstance(condition.left, Notion):
        return written(condition.left, names)
    if isinstance(condition.right, Notion):
        return sympy.Not(written(condition.right, names), evaluate=False)
    if condition.relation in _RELATIONS:
        left = written(condition.left, names)
        return _RELATIONS[condition.relation](left, written(condition.right, names), evaluate=False)
    whole = sympy.Contains(written(condition.gap, names), sympy.S.Integers, evaluate=False)
    return whole if condition.relation == "integer" else sympy.Not(whole, evaluate=False)

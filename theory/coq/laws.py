"""The kernel's laws, each from a lemma of the library.

Most need no code. The law is stated for plain symbols, the lemma of the same name says the same with its
parts in the same order, and both are taken at the arguments of the step.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy

from theory.coq import evidence, expressions, library, numbers, syntax
from theory.coq.expressions import OPERATIONS, Expression, body_of, built, difference, equation, plain, total
from theory.coq.formulas import (
    Formula,
    Source,
    all_of,
    cast,
    comparison,
    implication,
    instantiated,
    is_integer,
)
from theory.coq.graph import on_graph
from theory.coq.scope import NAMES, Scope, assembled, congruent
from theory.coq.syntax import by, given, use
from theory.language import calculus, logic
from theory.language.facts import LAWS
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.counting import Binomial
from theory.language.functions.exponential import Exp, Power, graph_point
from theory.language.functions.piecewise import Extreme
from theory.language.functions.record import Function
from theory.language.functions.trigonometric import Wave
from theory.language.logic import Compare, Condition, comparisons, conjuncts
from theory.language.terms import Node, Term, evidently_integer, factors_of, parts_of, stand_in
from theory.language.totals import Accumulation
from theory.reals.evaluation import decide

_SPECIAL: dict[str, Callable[..., list[Source]]] = {}
_ON_THE_GRAPH = (
    "exp_increases",
    "equal_exponents",
    "equal_values",
    "exp_above_tangent",
    "exp_taylor",
    "exp_pade",
    "exp_above_line",
    "exp_below_chord",
)
_BITS_NEAR_A_LINE = 120


def is_exported(name: str) -> bool:
    return name in _SPECIAL or not {name, f"{name}_sin"}.isdisjoint(library.entries())


def sources(scope: Scope, name: str, arguments: tuple[Any, ...]) -> list[Source]:
    """Proved formulas from which the law `name` follows at `arguments`."""
    if not is_exported(name):
        raise Unsupported(f"its proof cites a law that the export lacks: {LAWS[name].words or name}")
    if name in _SPECIAL:
        return _SPECIAL[name](scope, *arguments)
    if name in _ON_THE_GRAPH:
        return _on_the_graph(scope, name, arguments)
    return [_from_library(scope, name, arguments)]


def _special(prove: Callable[..., list[Source]]) -> Callable[..., list[Source]]:
    _SPECIAL[prove.__name__.lstrip("_")] = prove
    return prove


def _as_it_is(scope: Scope, proof: str, condition: Condition) -> Source:
    return Source(proof, Formula(scope.proposition(condition), condition))


def _from_library(scope: Scope, name: str, arguments: tuple[Any, ...]) -> Source:
    law = LAWS[name]
    first = arguments[0]
    lemma = f"{name}_{NAMES[type(first)]}" if law.takes[0] is Wave else name
    values: dict[Term, Expression] = {}

    def symbol_for(term: Term) -> sympy.Symbol:
        symbol = sympy.Symbol(f"x{len(values)}", real=True)
        values[symbol] = plain(scope, term)
        return symbol

    general = []
    degree = []
    for kind, argument in zip(law.takes, arguments, strict=True):
        if kind is Root:
            degree = [argument.args[1] - 2]
            general.append(Root(symbol_for(argument.args[0]), argument.args[1]))
        elif issubclass(kind, Node):
            general.append(argument.func(*map(symbol_for, argument.args)))
        else:
            general.append(symbol_for(argument))
    proof = use(lemma, *degree, *(value.code for value in values.values()))
    return Source(proof, instantiated(scope, law(*general).condition(), values))


def _on_the_graph(scope: Scope, name: str, arguments: tuple[Any, ...]) -> list[Source]:
    """A law on points of the graph of exp. Its lemma takes the proofs that they lie there."""
    law = LAWS[name]
    terms = [argument for kind, argument in zip(law.takes, arguments, strict=True) if kind is Term]
    constants = arguments[len(terms) :]
    points = list(map(graph_point, terms))
    exists = logic.all_of(*(point.exists for point in points))
    inner = scope.inside()
    label = inner.label()
    inner.learn(exists, label)
    exponents = [sympy.Symbol(f"x{place}", real=True) for place in range(len(points))]
    values = {}
    for exponent, point in zip(exponents, points, strict=True):
        values[exponent] = plain(scope, point.exponent)
        values[Exp(exponent)] = plain(scope, point.value)
    premises = [
        by(given([numbers.confirmed(scope, fact), "exp_0"], "algebra"))
        for fact in _computed_premises(name, constants)
    ]
    lemma = use(name, *map(scope.code, constants), *premises, *(on_graph(inner, term) for term in terms))
    general = instantiated(scope, law(*map(Exp, exponents), *constants).condition(), values)
    guard = Formula(scope.proposition(exists), exists)
    return [
        Source(f"(fun {label} : {guard.code.text} => {proof})", implication(guard, formula))
        for proof, formula in Source(lemma, general).pieces()
    ]


def _computed_premises(name: str, constants: tuple[sympy.Rational, ...]) -> list[Compare]:
    if name == "exp_above_line":
        centre, height = constants
        return [Compare(Exp(centre), ">=", height), Compare(height, ">=")]
    if name == "exp_below_chord":
        left, right, start, end = constants
        return [Compare(right, ">", left), Compare(start, ">=", Exp(left)), Compare(end, ">=", Exp(right))]
    return []


@_special
def _declaration(scope: Scope, variable: Term) -> list[Source]:
    return _evident(scope, LAWS["declaration"](variable).condition())


@_special
def _evident_sign(scope: Scope, term: Term) -> list[Source]:
    return _evident(scope, LAWS["evident_sign"](term).condition())


def _evident(scope: Scope, condition: Condition) -> list[Source]:
    return [_as_it_is(scope, evidence.proof_of(scope, part), part) for part in conjuncts(condition)]


@_special
def _extreme_is_beyond(scope: Scope, value: Extreme) -> list[Source]:
    return _on_extreme(scope, "beyond", value)


@_special
def _extreme_is_attained(scope: Scope, value: Extreme) -> list[Source]:
    return _on_extreme(scope, "attained", value)


def _on_extreme(scope: Scope, fact: str, value: Extreme) -> list[Source]:
    condition = LAWS[f"extreme_is_{fact}"](value).condition()
    facts = evidence.extreme_facts(fact, type(value), list(map(scope.code, value.args)))
    statements = {part: scope.proposition(part) for part in conjuncts(condition)}
    return [_as_it_is(scope, by(given(facts, "algebra"), code), part) for part, code in statements.items()]


@_special
def _congruence(scope: Scope, first: Term, second: Term) -> list[Source]:
    pairs = [(plain(scope, a), plain(scope, b)) for a, b in zip(first.args, second.args, strict=True)]
    same = all_of(*(comparison(scope, left, "=", right) for left, right in pairs))
    label = scope.label()
    proof = congruent(first.func, [left.code for left, _ in pairs], syntax.projections(label, len(pairs)))
    conclusion = comparison(scope, plain(scope, first), "=", plain(scope, second))
    return [cast(f"(fun {label} : {same.code.text} => {proof})", implication(same, conclusion))]


@_special
def _power_of_opposite(scope: Scope, value: Power) -> list[Source]:
    general = _from_library(scope, "power_of_opposite", (value,))
    exponent = value.args[1]
    for lemma, half in (("power_even", exponent / 2), ("power_odd", (exponent + 1) / 2)):
        if evidently_integer(half):
            proof = use(lemma, *map(scope.code, value.args), evidence.whole(scope, half), by("algebra"))
            return [Source(proof, general.formula)]
    return [general]


@_special
def _binomial_polynomial(scope: Scope, value: Binomial) -> list[Source]:
    natural = instantiated(scope, expressions.counting(value.args[0]), {})
    label = scope.label()
    proof = expressions.binomial_as_polynomial(label, int(value.args[1]))
    return [Source(f"(fun {label} : {natural.code.text} => {proof})", replace(natural, parts=()))]


@_special
def _cancellation(scope: Scope, term: Term) -> list[Source]:
    shorter, nonzero = calculus.cancelled(term)
    inner = scope.inside()
    label = inner.label()
    inner.learn(nonzero, label)
    guard = Formula(scope.proposition(nonzero), nonzero)
    equal = comparison(scope, plain(scope, term), "=", plain(scope, shorter))
    return [
        cast(f"(fun {label} : {guard.code.text} => {_cancelled(inner, term)})", implication(guard, equal))
    ]


def _cancelled(scope: Scope, term: Term) -> str:
    """The proof that `term` equals what cancellation leaves of it."""
    shorter = calculus.cancelled(term)[0]
    if shorter == term:
        return use("eq_refl", scope.code(term))
    arguments = [plain(scope, calculus.cancelled(part)[0]) for part in term.args]
    inside = congruent(
        term.func, [part.code for part in arguments], [_cancelled(scope, p) for p in term.args]
    )
    rebuilt = built(scope, term.func, *arguments)
    powers = dict(factors_of(rebuilt.term))
    tactics = []
    for factor, power in powers.items():
        if isinstance(factor, Reciprocal) and factor.args[0] in powers:
            nonzero = evidence.proof_of(scope, Compare(factor.args[0], "!="))
            tactics.append(f"apply {use('cancelling', min(power, powers[factor.args[0]]), nonzero)}")
    outside = by("; ".join([*tactics, "algebra"]), scope.proposition(Compare(rebuilt.term, "==", shorter)))
    return use("eq_trans", inside, use("eq_trans", equation(scope, rebuilt), outside))


@_special
def _computed(scope: Scope, claim: Condition) -> list[Source]:
    decided = {part: decide(part, {}) for part in comparisons(claim)}
    facts = [part if truth else part.negated() for part, truth in decided.items() if truth is not None]
    return [_as_it_is(scope, numbers.confirmed(scope, fact), fact) for fact in facts]


@_special
def _near_line(scope: Scope, value: Function, *constants: sympy.Rational) -> list[Source]:
    numbers.require_computable(parts_of(value.func(sympy.Symbol("t"), *value.args[1:])))
    centre, radius, line, slope, error = map(scope.code, constants)
    at = assembled(value.func, [syntax.Code("t'"), *map(scope.code, value.args[1:])])
    statement = f"forall t', {centre} - {radius} <= t' <= {centre} + {radius} -> "
    statement += f"- {error} <= {at} - {line} - {slope} * (t' - {centre}) <= {error}"
    bits = f"{_BITS_NEAR_A_LINE}%positive"
    tactic = (
        f"clear; intros t' H'; elementary {bits}; interval with (i_prec {bits}, i_bisect t', i_taylor t')"
    )
    proof = use(by(tactic, syntax.Code(statement)), scope.code(value.args[0]))
    general = sympy.Symbol("x", real=True)
    law = LAWS["near_line"](value.func(general, *value.args[1:]), *constants)
    return [Source(proof, instantiated(scope, law.condition(), {general: plain(scope, value.args[0])}))]


class _Total:
    """A sum or a product, to be taken between other limits."""

    def __init__(self, scope: Scope, whole: Accumulation) -> None:
        self.scope = scope
        self.whole = whole
        self.itself = plain(scope, whole)
        self.first, self.last = (plain(scope, end) for end in whole.over.args)

    def within(self, first: Expression, last: Expression) -> Expression:
        whole = self.whole
        return total(self.scope, type(whole), stand_in(whole.index), first, last, body_of(whole, {}))

    def split(self, end: Expression, *parts: Expression) -> Formula:
        """That it is made of `parts`, if `end` is a member of its range."""
        scope = self.scope
        member = all_of(is_integer(scope, end), comparison(scope, self.first, "<=", self.last))
        return implication(member, comparison(scope, self.itself, "=", built(scope, self.whole.join, *parts)))

    def at(self, index: Expression) -> Expression:
        return body_of(self.whole, {})(self.scope, index)

    def lemma(self, name: str, *premises: str) -> str:
        inner = self.scope.inside()
        body = syntax.function(inner.bind(self.whole.index), inner.code(self.whole.body))
        return use(name, OPERATIONS[type(self.whole)], body, self.first.code, self.last.code, *premises)


@_special
def _empty_range(scope: Scope, whole: Accumulation) -> list[Source]:
    parts = _Total(scope, whole)
    empty = comparison(scope, parts.itself, "=", plain(scope, whole.join()))
    return [
        cast(parts.lemma("total_empty"), implication(comparison(scope, parts.last, "<", parts.first), empty))
    ]


@_special
def _split_off_last(scope: Scope, whole: Accumulation) -> list[Source]:
    parts = _Total(scope, whole)
    rest = parts.within(parts.first, difference(parts.last, plain(scope, 1)))
    return [cast(parts.lemma("total_last"), parts.split(parts.last, rest, parts.at(parts.last)))]


@_special
def _split_off_first(scope: Scope, whole: Accumulation) -> list[Source]:
    parts = _Total(scope, whole)
    rest = parts.within(built(scope, sympy.Add, parts.first, plain(scope, 1)), parts.last)
    lemma = parts.lemma("total_first", by("intros; algebra"), by("intros; algebra"))
    return [cast(lemma, parts.split(parts.first, parts.at(parts.first), rest))]


@_special
def _same_limits(scope: Scope, whole: Accumulation, first: Term, last: Term) -> list[Source]:
    parts = _Total(scope, whole)
    limits = plain(scope, first), plain(scope, last)
    same = all_of(
        comparison(scope, parts.first, "=", limits[0]), comparison(scope, parts.last, "=", limits[1])
    )
    equal = comparison(scope, parts.itself, "=", parts.within(*limits))
    return [cast(parts.lemma("total_limits", *(str(end.code) for end in limits)), implication(same, equal))]

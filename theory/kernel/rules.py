"""The rules of proof. Each says what it needs, which side proofs it asks for, and what it then gives."""

from typing import NamedTuple

import sympy

from theory.kernel.polynomials import Ring
from theory.kernel.steps import Branch, Inference, require, rule
from theory.language import calculus, terms
from theory.language.logic import (
    FALSE,
    Compare,
    Condition,
    Ranging,
    Relation,
    all_of,
    compare,
    disjuncts,
    implies,
    negate,
    ranging,
    some_of,
    substitute,
)
from theory.language.ranges import From
from theory.language.terms import Local, Term, evidently_positive


@rule
def have(claim: Condition) -> Inference:
    """`claim` holds, since its negation leads to a contradiction."""
    return Inference(claim, branches=[Branch(negate(claim))])


@rule
def clash(claim: Condition) -> Inference:
    return Inference(FALSE, needs=all_of(claim, negate(claim)))


def cases_of(claim: Condition) -> tuple[Condition, ...]:
    if isinstance(claim, Compare) and claim.relation == "!=":
        return Compare(claim.left, ">", claim.right), Compare(claim.right, ">", claim.left)
    return disjuncts(claim)


@rule
def cases(claim: Condition, excluded: tuple[Condition, ...]) -> Inference:
    """Some cases of `claim` each lead to a contradiction, so one of the others holds."""
    others = [case for case in cases_of(claim) if case not in excluded]
    require(all(isinstance(case, Condition) for case in excluded), "a case is not a condition")
    return Inference(some_of(*others), needs=claim, branches=[Branch(case) for case in excluded])


class Summand(NamedTuple):
    """`weight` times the differences of the sides of `factors`; for a factor a != b, times (a - b)^2."""

    weight: Term
    factors: tuple[Compare, ...]


@rule
def combination(conclusion: Compare, summands: tuple[Summand, ...]) -> Inference:
    """The difference of the sides of `conclusion` is identically a sum of terms whose signs are known."""
    summands = tuple(Summand(*summand) for summand in summands)
    factors = [factor for summand in summands for factor in summand.factors]
    require(all(isinstance(factor, Compare) for factor in factors), "a factor is not a comparison")
    signs = set(map(_sign_of, summands))
    allowed = {">": ">" in signs, ">=": True, "==": signs <= {"=="}}
    require(allowed.get(conclusion.relation), "a sum does not have the sign of its conclusion")
    products = [[summand.weight, *map(_difference, summand.factors)] for summand in summands]
    ring = Ring([conclusion.gap, *(term for product in products for term in product)])
    total = sum(ring.product(map(ring.polynomial, product)) for product in products)
    require(ring.polynomial(conclusion.gap) == total, "an identity is false")
    absurd = compare(conclusion.left, conclusion.relation, conclusion.right) == FALSE
    return Inference(FALSE if absurd else conclusion, needs=all_of(*factors))


def _sign_of(summand: Summand) -> str:
    relations = {factor.relation for factor in summand.factors}
    require(isinstance(summand.weight, sympy.Expr), "a weight is not a term")
    require(relations <= {">", ">=", "==", "!="}, "a factor says nothing of a sign")
    if "==" in relations:
        return "=="
    require(evidently_positive(summand.weight, strictly=False), "a weight may be negative")
    return ">" if ">=" not in relations and evidently_positive(summand.weight) else ">="


def _difference(factor: Compare) -> Term:
    return factor.gap**2 if factor.relation == "!=" else factor.gap


@rule
def instance(claim: Ranging, value: Term) -> Inference:
    require(claim.every, "only what holds for every index has instances")
    return Inference(implies(claim.over.contains(value), claim.at(value)), needs=claim)


@rule
def choose(claim: Ranging, name: Local) -> Inference:
    """Whichever index it is that `claim` speaks of, it leads to a contradiction."""
    require(not claim.every, "only what holds for some index can be named")
    require(name == claim.over.variable(name.name), f"{name} is declared to be more than its range gives")
    chosen = all_of(claim.over.contains(name), claim.at(name))
    return Inference(FALSE, needs=claim, branches=[Branch(chosen)], fresh=name)


@rule
def induction(index: Local, first: Term, invariant: Condition) -> Inference:
    """`invariant` holds for every integer `index` from `first` on."""
    over = From(first)
    require(index == over.variable(index.name), f"{index} is declared to be more than its range gives")
    require(terms.evidently_integer(first), "an induction starts at an integer")
    base = Branch(all_of(), substitute(invariant, {index: first}))
    step = Branch(all_of(over.contains(index), invariant), substitute(invariant, {index: index + 1}))
    require(index not in terms.symbols_in(first), "an induction starts at a fixed place")
    return Inference(ranging(index, over, invariant), branches=[base, step], fresh=index)


@rule
def mean_value(variable: Local, function: Term, low: Term, high: Term, strictly: bool) -> Inference:
    """`function` rises from `low` to `high`: it is continuous, with a positive derivative between."""
    require(variable == Local(variable.name, real=True), f"{variable} is not a plain real")
    require(variable not in terms.symbols_in(low) | terms.symbols_in(high), "the ends of an interval move")
    relation: Relation = ">" if strictly else ">="
    closed = all_of(Compare(variable, ">=", low), Compare(high, ">=", variable))
    between = all_of(Compare(variable, ">", low), Compare(high, ">", variable))
    smooth = calculus.differentiable(function, variable)
    require(smooth != FALSE, "a function has no derivative")
    rising = compare(calculus.derivative(function, variable), relation)
    branches = [
        Branch(closed, calculus.continuous(function, variable)),
        Branch(between, all_of(smooth, rising)),
    ]
    start, end = (terms.substitute(function, {variable: place}) for place in (low, high))
    gives = implies(compare(high, relation, low), compare(end, relation, start))
    return Inference(gives, branches=branches, fresh=variable)

"""Two-valued conditions on terms, in which every side condition of a formula is spelt out.

A formula can be true, false or undefined (1/x > 0 at x = 0). `meaning` says when it is the first and the
second, by putting the conditions under which its terms exist before each comparison. What a term is worth
outside its domain then never matters, and both the prover and the search can use classical logic.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias

import sympy
from sympy.core.function import AppliedUndef

from theory.language import terms
from theory.language.formulas import Variable
from theory.language.terms import REMEMBERED, ZERO, Term, evidently_integer, evidently_positive

Relation: TypeAlias = Literal[">", ">=", "==", "!=", "integer", "fractional"]
_OPPOSITE: dict[Relation, Relation] = {
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "integer": "fractional",
    "fractional": "integer",
}
RELATIONS = tuple(_OPPOSITE)
_UNDERSTOOD = (
    "real",
    "positive",
    "negative",
    "nonnegative",
    "nonpositive",
    "nonzero",
    "integer",
    "even",
    "odd",
)


@dataclass(frozen=True)
class Compare:
    """`left relation right`. The last two relations say whether `left - right` is an integer."""

    left: Term
    relation: Relation
    right: Term = ZERO

    @cached_property
    def gap(self) -> Term:
        return self.left - self.right

    def negated(self) -> "Compare":
        if self.relation in (">", ">="):
            return Compare(self.right, _OPPOSITE[self.relation], self.left)
        return Compare(self.left, _OPPOSITE[self.relation], self.right)


@dataclass(frozen=True)
class All:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Some:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Ranging:
    """`body` for every (or for some) `index` in the range `over`. Build it with `ranging`."""

    index: terms.Bound
    over: Any
    body: "Condition"
    every: bool

    @lru_cache(maxsize=REMEMBERED)  # noqa: B019 (conditions are immutable)
    def at(self, value: Term) -> "Condition":
        return substitute(self.body, {self.index: value})


Condition: TypeAlias = Compare | All | Some | Ranging
TRUE = All(())
FALSE = Some(())


def all_of(*parts: Condition) -> Condition:
    flat = tuple(dict.fromkeys(inner for part in parts for inner in conjuncts(part)))
    if FALSE in flat:
        return FALSE
    return flat[0] if len(flat) == 1 else All(flat)


def some_of(*parts: Condition) -> Condition:
    flat = tuple(dict.fromkeys(inner for part in parts for inner in disjuncts(part)))
    if TRUE in flat:
        return TRUE
    return flat[0] if len(flat) == 1 else Some(flat)


def implies(premise: Condition, conclusion: Condition) -> Condition:
    return some_of(negate(premise), conclusion)


def ranging(index: sympy.Symbol, over: Any, body: Condition, *, every: bool = True) -> Condition:
    """`body` for every value of its symbol `index` in the range `over`, or for some value."""
    if body == (TRUE if every else FALSE):
        return body
    bound = terms.bound_variable(_levels(body), index)
    terms.require_no_capture(bound, index, parts_in(body))
    return Ranging(bound, over, substitute(body, {index: bound}), every)


def _levels(condition: Condition) -> int:
    if isinstance(condition, Compare):
        return max(terms.levels(condition.left), terms.levels(condition.right))
    if isinstance(condition, Ranging):
        return 1 + max(_levels(condition.body), terms.levels(condition.over))
    return max(map(_levels, condition.parts), default=0)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, All) else (condition,)


def disjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, Some) else (condition,)


def negate(condition: Condition) -> Condition:
    if isinstance(condition, All):
        return some_of(*map(negate, condition.parts))
    if isinstance(condition, Some):
        return all_of(*map(negate, condition.parts))
    if isinstance(condition, Ranging):
        return Ranging(condition.index, condition.over, negate(condition.body), not condition.every)
    return condition.negated()


def comparisons(condition: Condition) -> Iterator[Compare]:
    """The comparisons in `condition`, except those under a quantifier."""
    if isinstance(condition, Compare):
        yield condition
    elif not isinstance(condition, Ranging):
        for part in condition.parts:
            yield from comparisons(part)


@lru_cache(maxsize=REMEMBERED)
def parts_in(condition: Condition) -> tuple[sympy.Basic, ...]:
    """The variables and other parts of the terms in `condition`, but for those with a bound index."""
    if isinstance(condition, Compare):
        found = [*terms.parts_of(condition.left), *terms.parts_of(condition.right)]
    elif isinstance(condition, Ranging):
        found = [part for part in parts_in(condition.body) if condition.index not in terms.symbols_in(part)]
        found += terms.parts_of(condition.over)
    else:
        found = [part for inner in condition.parts for part in parts_in(inner)]
    return tuple(dict.fromkeys(found))


def variables_in(condition: Condition) -> set[Variable]:
    return set(filter(terms.is_variable, parts_in(condition)))


def sequences_in(condition: Condition) -> set[Any]:
    """The sequences that `condition` speaks of, at any index."""
    return {entry.func for entry in all_in(condition, AppliedUndef)}


def all_in(condition: Condition, kind: type) -> frozenset[Any]:
    """The parts of a `kind` in the terms of `condition`, under binders too."""
    if isinstance(condition, Compare):
        return terms.all_in(condition.left, kind) | terms.all_in(condition.right, kind)
    parts = [condition.body] if isinstance(condition, Ranging) else condition.parts
    return frozenset().union(*(all_in(part, kind) for part in parts))


def substitute(condition: Condition, values: Mapping[Variable, Term]) -> Condition:
    """`condition` with terms in place of variables, all at once."""
    occurring = frozenset((part, values[part]) for part in parts_in(condition) if part in values)
    return _substituted(condition, occurring) if occurring else condition


@lru_cache(maxsize=REMEMBERED)
def _substituted(condition: Condition, pairs: frozenset[tuple[Variable, Term]]) -> Condition:
    values = {variable: sympy.sympify(value) for variable, value in pairs}
    if isinstance(condition, Compare):
        left = terms.substitute(condition.left, values)
        return compare(left, condition.relation, terms.substitute(condition.right, values))
    if isinstance(condition, Ranging):
        index, inside = terms.opened(condition.index, values)
        body = substitute(condition.body, inside)
        return ranging(index, terms.substitute(condition.over, values), body, every=condition.every)
    combine = all_of if isinstance(condition, All) else some_of
    return combine(*(substitute(part, values) for part in condition.parts))


def compare(left: Term, relation: Relation, right: Term = ZERO) -> Condition:
    """A comparison, or `TRUE` or `FALSE` where that is evident."""
    comparison = Compare(sympy.sympify(left), relation, sympy.sympify(right))
    if _is_evident(comparison):
        return TRUE
    return FALSE if _is_evident(comparison.negated()) else comparison


def _is_evident(comparison: Compare) -> bool:
    left = comparison.left
    relation = comparison.relation
    right = comparison.right
    if left == right:
        return relation in (">=", "==", "integer")
    if left.is_Rational and right.is_Rational:
        whole = (left - right).is_Integer
        truth = {"==": False, "!=": True, "integer": whole, "fractional": not whole}
        return bool(truth.get(relation, left > right))
    if relation == "integer":
        return evidently_integer(left) and evidently_integer(right)
    if relation in (">", ">=", "!=") and right == 0:
        return evidently_positive(left, strictly=relation != ">=")
    return False


@lru_cache(maxsize=REMEMBERED)
def declared(variable: Variable, value: Term | None = None) -> Condition:
    """The sign and integrality that `variable` is declared to have, as a condition on it or on `value`."""
    term = variable if value is None else value
    real = _as_real(variable)
    signed = real.is_positive or real.is_negative
    meanings = [
        (real.is_positive, Compare(term, ">")),
        (real.is_negative, Compare(ZERO, ">", term)),
        (real.is_nonnegative and not signed, Compare(term, ">=")),
        (real.is_nonpositive and not signed, Compare(ZERO, ">=", term)),
        (real.is_zero is False and not signed, Compare(term, "!=")),
        (real.is_integer, Compare(term, "integer")),
        (real.is_integer is False, Compare(term, "fractional")),
        (real.is_even, Compare(term / 2, "integer")),
        (real.is_odd, Compare((term + 1) / 2, "integer")),
    ]
    return all_of(*(condition for applies, condition in meanings if applies))


def assumptions_of(variable: Variable) -> dict[str, bool]:
    """What a symbol, or the sequence of a term, was declared to be."""
    stated = variable.assumptions0 if variable.is_Symbol else variable.func.default_assumptions
    return {name: truth for name, truth in stated.items() if truth is not None}


@lru_cache(maxsize=REMEMBERED)
def _as_real(variable: Variable) -> sympy.Symbol:
    """sympy draws no conclusion from negative=False, say, unless it knows that the symbol is real."""
    return sympy.Dummy(**{**assumptions_of(variable), "real": True})


@lru_cache(maxsize=REMEMBERED)
def is_fully_declared(variable: Variable) -> bool:
    """Whether `declared` says all that the assumptions do. It does not for `prime=True`, for example."""
    real = _as_real(variable)
    plain = sympy.Dummy(**{name: True for name in _UNDERSTOOD if getattr(real, f"is_{name}")})
    return all(plain.assumptions0.get(name) == truth for name, truth in assumptions_of(variable).items())

"""Propositions as Coq sees them, each beside the kernel's condition and the way from one to the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy

from theory.coq import evidence, syntax
from theory.coq.expressions import (
    Expression,
    Rewrites,
    Values,
    built,
    equation,
    merged,
    plain,
    restated,
    rewriting,
)
from theory.coq.scope import OPERATORS, Scope, membership, sides
from theory.coq.syntax import Code, applied, by, given, use
from theory.language import logic
from theory.language.logic import FALSE, TRUE, All, Compare, Condition, Ranging, Relation, compare, conjuncts
from theory.language.ranges import From, Integers
from theory.language.terms import stand_in

_RELATIONS: dict[str, Relation] = {">": ">", ">=": ">=", "<": ">", "<=": ">=", "=": "==", "<>": "!="}


@dataclass(frozen=True)
class Formula:
    """Given `facts`, and after `rewrites`, `code` and `condition` are equivalent by linear arithmetic.

    `parts` are those of a conjunction. Each is taken by itself, since `lra` multiplies cases out.
    """

    code: Code
    condition: Condition
    rewrites: Rewrites = field(default_factory=dict)
    facts: tuple[str, ...] = ()
    parts: tuple["Formula", ...] = ()


class Source(NamedTuple):
    """A formula with its proof."""

    proof: str
    formula: Formula

    def pieces(self) -> Iterator["Source"]:
        parts = self.formula.parts
        if not parts:
            yield self
        for proof, part in zip(syntax.projections(self.proof, len(parts)), parts, strict=True):
            yield from Source(proof, part).pieces()


def cast(proof: str, formula: Formula) -> Source:
    """A source whose proof shows the formula up to the unfolding of definitions."""
    return Source(f"({proof} : {formula.code.text})", formula)


def logically(proofs: Sequence[str], *formulas: Formula) -> str:
    """The tactic for a goal that follows from `proofs` once `formulas` are brought to their conditions."""
    facts = [fact for formula in formulas for fact in formula.facts]
    return given([*proofs, *facts], *rewriting(*formulas), "logic")


def established(scope: Scope, formula: Formula) -> str:
    """The proof of a formula whose condition is known."""
    if formula.parts:
        return syntax.joined([established(scope, part) for part in formula.parts])
    proofs = [evidence.proof_of(scope, part) for part in conjuncts(formula.condition)]
    if formula.code == scope.proposition(formula.condition):
        return syntax.joined(proofs)
    return by(logically(proofs, formula), formula.code)


def comparison(scope: Scope, left: Expression, operator: str, right: Expression) -> Formula:
    larger, smaller = (right, left) if operator in ("<", "<=") else (left, right)
    meant = Compare(larger.term, _RELATIONS[operator], smaller.term)
    condition = compare(meant.left, meant.relation, meant.right)
    facts = () if meant.gap.is_Rational else _evident(scope, meant, condition)
    return Formula(syntax.related(left.code, operator, right.code), condition, merged([left, right]), facts)


def is_integer(scope: Scope, value: Expression) -> Formula:
    condition = compare(value.term, "integer")
    facts = _evident(scope, Compare(value.term, "integer"), condition)
    if value.code != scope.code(value.term):
        facts += (use("integer_same", equation(scope, value)),)
    return Formula(applied("integer", value.code), condition, facts=facts)


def _evident(scope: Scope, meant: Compare, condition: Condition) -> tuple[str, ...]:
    if condition not in (TRUE, FALSE):
        return ()
    return (evidence.proof_of(scope, meant if condition == TRUE else meant.negated()),)


def _made_of(code: Code, condition: Condition, parts: Sequence[Formula]) -> Formula:
    return Formula(code, condition, merged(parts), tuple(fact for part in parts for fact in part.facts))


def all_of(*parts: Formula) -> Formula:
    code = syntax.conjunction([part.code for part in parts])
    whole = _made_of(code, logic.all_of(*(part.condition for part in parts)), parts)
    return parts[0] if len(parts) == 1 else replace(whole, parts=parts)


def some_of(*parts: Formula) -> Formula:
    code = syntax.disjunction([part.code for part in parts])
    return _made_of(code, logic.some_of(*(part.condition for part in parts)), parts)


def negation(formula: Formula) -> Formula:
    return _made_of(syntax.prefixed("~", formula.code), logic.negate(formula.condition), [formula])


def implication(premise: Formula, conclusion: Formula) -> Formula:
    condition = logic.implies(premise.condition, conclusion.condition)
    return _made_of(syntax.arrow(premise.code, conclusion.code), condition, [premise, conclusion])


def member(scope: Scope, index: Expression, ends: Sequence[Expression]) -> Formula:
    """That `index` is an integer from the first of `ends` on, and up to the second if there is one."""
    first, *last = ends
    bounds = [comparison(scope, first, "<=", index), *(comparison(scope, index, "<=", end) for end in last)]
    return all_of(is_integer(scope, index), *bounds)


def instantiated(scope: Scope, condition: Condition, values: Values) -> Formula:
    """`condition` as Coq sees it once `values` are substituted."""
    if isinstance(condition, Compare) and condition.relation in OPERATORS:
        left, right = (restated(scope, side, values) for side in sides(condition))
        return comparison(scope, left, OPERATORS[condition.relation], right)
    if isinstance(condition, Compare):
        whole = is_integer(scope, restated(scope, condition.gap, values))
        return whole if condition.relation == "integer" else negation(whole)
    if not isinstance(condition, Ranging):
        join = all_of if isinstance(condition, All) else some_of
        return join(*(instantiated(scope, part, values) for part in condition.parts))
    if not condition.every:
        return negation(instantiated(scope, logic.negate(condition), values))
    return quantified(
        scope,
        stand_in(condition.index),
        [restated(scope, end, values) for end in condition.over.args],
        lambda inner, index: instantiated(inner, condition.body, {**values, condition.index: index}),
    )


def quantified(
    scope: Scope,
    index: sympy.Symbol,
    ends: Sequence[Expression],
    body: Callable[[Scope, Expression], Formula],
    *,
    by_steps: bool = False,
) -> Formula:
    """`body` at every integer `index` between `ends`.

    With `by_steps` it is true if that is evident at the first index plus a natural number. In an endless
    range, it may also be known there. That is how the kernel reads the terms of a sum and of a series.
    """
    over = _range(ends)
    inner = scope.inside()
    name = inner.bind(index)
    label = inner.label()
    evidence.admit(inner, index, over, label)
    here = plain(inner, index)
    each = body(inner, here)
    within = member(inner, here, ends).code
    code = syntax.for_all(name, within, each.code)
    ranges = [syntax.function(name, text) for text in (within, inner.proposition(membership(index, over)))]
    same_range = by("; ".join([f"intro {name}", "cbv beta", *rewriting(*ends), "logic"]))
    if each.condition == TRUE or (by_steps and _learnt_by_steps(inner, index, over, each.condition)):
        throughout = f"(fun {name} {label} => {established(inner, each)})"
        proof = use("forall_true", *ranges, syntax.function(name, each.code), same_range, throughout)
        return Formula(code, TRUE, facts=(f"({proof} : {code.text})",))
    condition = logic.ranging(index, over, each.condition)
    assert isinstance(condition, Ranging)
    stored = instantiated(inner, condition.body, {condition.index: here})
    bodies = [syntax.function(name, formula.code) for formula in (each, stored)]
    same_body = by(f"intros {name} {label}; cbv beta; {logically([], each, stored)}")
    proof = use("forall_same", *ranges, *bodies, same_range, same_body)
    return Formula(code, condition, facts=(f"({proof} : {code} <-> {scope.proposition(condition)})",))


def throughout(
    scope: Scope,
    index: sympy.Symbol,
    ends: Sequence[Expression],
    conditions: Callable[[Scope, Expression], list[Formula]],
) -> Iterator[Formula]:
    """Each of `conditions` at every `index` between `ends`: where the terms of a sum exist."""
    inner = scope.inside()
    inner.bind(index)
    evidence.admit(inner, index, _range(ends), "_")

    def only(place: int) -> Callable[[Scope, Expression], Formula]:
        return lambda where, at: conditions(where, at)[place]

    for place in range(len(conditions(inner, plain(inner, index)))):
        yield quantified(scope, index, ends, only(place), by_steps=True)


def _range(ends: Sequence[Expression]) -> From:
    return (From if len(ends) == 1 else Integers)(*(end.term for end in ends))


def _learnt_by_steps(scope: Scope, index: sympy.Symbol, over: From, condition: Condition) -> bool:
    steps = sympy.Dummy("s", integer=True, nonnegative=True)
    left = conjuncts(logic.substitute(condition, {index: over.first + steps}))
    if left and (isinstance(over, Integers) or not scope.known.keys() >= set(left)):
        return False
    inner = scope.inside()
    name = inner.bind(steps)
    label = inner.label()
    evidence.admit(inner, steps, From(0), label)
    place = built(inner, sympy.Add, plain(inner, over.first), plain(inner, steps))
    each = f"(fun {name} {label} => {established(inner, instantiated(inner, condition, {index: place}))})"
    predicate = syntax.function(scope.code(index).text, scope.proposition(condition))
    onwards = [scope.known[part] for part in conjuncts(membership(index, over))[:2]]
    proof = use("by_steps", predicate, evidence.whole(scope, over.first), each, scope.code(index), *onwards)
    scope.learn(condition, f"({proof} : {scope.proposition(condition).text})")
    return True

"""Proofs by induction on an integer variable."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.logic import (
    Compare,
    Condition,
    Ranging,
    all_of,
    compare,
    conjuncts,
    declared,
    implies,
    parts_in,
    substitute,
    variables_in,
)
from theory.language.matrices.algebra import Factor
from theory.language.ranges import From
from theory.prover.goals import Subproof, gained, new_name

_LATEST_START = 1000


class Plan(NamedTuple):
    """An induction on `index`. Without an `invariant`, it carries the goal."""

    index: sympy.Symbol
    start: int
    invariant: Condition | None = None


class Failure(NamedTuple):
    """The part of an induction that was not proved."""

    part: str


def by_induction(plan: Plan, premises: Condition, goal: Condition, prove: Subproof) -> list[Step] | Failure:
    """Steps from `premises` to `goal`: the base, the step, and the conclusion from them."""
    index = plan.index
    start = sympy.Integer(plan.start)
    in_range = prove(premises, compare(index, ">=", start))
    if in_range is None:
        return Failure("range")
    running = From(start).variable(new_name("k", premises, goal))
    # A matrix keeps its size: the induction is on the length of sums.
    matrices = [part for part in parts_in(all_of(premises, goal)) if isinstance(part, Factor)]
    letters = {part: part for part in matrices if sympy.Tuple(*part.shape).has(index)}
    onward = {**letters, index: running}
    moving = [part for part in conjuncts(premises) if substitute(part, onward) != part]
    # What is given for all terms up to the index stays as it is, and the induction stops there.
    bounded = [part for part in moving if isinstance(part, Ranging)]
    varying = all_of(*(part for part in moving if part not in bounded))
    fixed = all_of(*(part for part in conjuncts(premises) if part in bounded or part not in moving))
    if plan.invariant is None and letters and substitute(goal, onward) == goal:
        return Failure("step")
    invariant = substitute(implies(varying, goal) if plan.invariant is None else plan.invariant, onward)
    if bounded:
        invariant = implies(compare(index, ">=", running), invariant)
    shape = rules.induction(running, start, invariant)
    proofs = []
    for name, branch in zip(("base", "step"), shape.inference.branches, strict=True):
        proof = prove(all_of(fixed, branch.assumes), branch.goal)
        if proof is None:
            return Failure(name)
        proofs.append(proof)
    step = rules.induction(*shape.arguments, by=proofs)
    every = step.inference.gives
    here = [rules.instance(part, index) for part in conjuncts(every)]
    ending = prove(all_of(premises, gained(in_range), gained(here)), goal)
    return Failure("conclusion") if ending is None else [*in_range, step, *here, *ending]


def guesses(premises: Condition, goal: Condition) -> Iterator[Plan]:
    """An induction on each integer variable of the goal that the premises bound from below."""
    for index in sorted(variables_in(goal), key=sympy.default_sort_key):
        if index.is_Symbol and index.is_integer:
            starts = list(_starts(index, all_of(premises, declared(index))))
            if starts and abs(max(starts)) <= _LATEST_START:
                yield Plan(index, max(starts))


def _starts(index: sympy.Symbol, premises: Condition) -> Iterator[int]:
    for part in conjuncts(premises):
        if (
            isinstance(part, Compare)
            and part.relation in (">", ">=")
            and part.left == index
            and part.right.is_Integer
        ):
            yield int(part.right) + (part.relation == ">")

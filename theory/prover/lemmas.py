"""Discharges the hypotheses of a lemma about objects, so that its conclusion is known outright."""

from collections.abc import Iterator
from functools import partial

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.logic import (
    Condition,
    Ranging,
    all_of,
    conjuncts,
    disjuncts,
    implies,
    negate,
    parts_in,
)
from theory.language.notions import Family, Notion, independent_functions
from theory.language.terms import Local
from theory.prover.goals import Subproof, after, gained
from theory.prover.tactics import part_by_part

_DEEPEST_QUANTIFIER = 3


def discharged(
    prove: Subproof, premises: Condition, required: Condition, conclusion: Condition
) -> list[Step] | Condition:
    """Steps to `conclusion` from the premise that `required` implies it; or the part that was not shown."""
    steps: list[Step] = []
    for part in conjuncts(required):
        proof = part_by_part(partial(_with_instances, prove), all_of(premises, gained(steps)), part)
        if proof is None:
            return part
        steps += proof
    return steps + _detached(required, conclusion)


def _detached(required: Condition, conclusion: Condition) -> list[Step]:
    """Modus ponens."""
    whole = implies(required, conclusion)
    if whole == conclusion or not disjuncts(whole):
        return []
    denials = {denial: part for part in conjuncts(required) for denial in disjuncts(negate(part))}
    return [rules.cases(whole, tuple(denials), by=[[rules.clash(negate(denial))] for denial in denials])]


def _with_instances(prove: Subproof, premises: Condition, goal: Condition) -> list[Step] | None:
    steps: list[Step] = []
    for _ in range(_DEEPEST_QUANTIFIER):
        steps += _instances(all_of(premises, gained(steps)))
    known = all_of(premises, gained(steps))
    steps += _independence(known, goal)
    return after(steps, prove(all_of(premises, gained(steps)), goal))


def _instances(premises: Condition) -> Iterator[Step]:
    """What holds for every index, at each local variable that is known to lie in its range."""
    known = set(conjuncts(premises))
    indices = [part for part in parts_in(premises) if isinstance(part, Local)]
    for claim in conjuncts(premises):
        if not (isinstance(claim, Ranging) and claim.every):
            continue
        for index in indices:
            within = claim.over.contains(index)
            fits = index.is_integer == claim.index.is_integer and known.issuperset(conjuncts(within))
            if fits and not known.issuperset(conjuncts(claim.at(index))):
                yield rules.instance(claim, index)
                yield from _detached(within, claim.at(index))


def _independence(premises: Condition, goal: Condition) -> list[Step]:
    pairs = ((given, wanted) for given in _families(premises) for wanted in _families(goal))
    return [Step.citing(independent_functions(given, wanted)) for given, wanted in pairs if given != wanted]


def _families(condition: Condition) -> list[Family]:
    notions = [part for part in parts_in(condition) if isinstance(part, Notion)]
    return [notion.args[1] for notion in notions if isinstance(notion.args[1], Family)]

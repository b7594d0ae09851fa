"""What a reduction is given, and the two ways in which it hands a goal on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from theory.kernel.steps import Step
from theory.language import logic
from theory.language.integrals import Integrable
from theory.language.logic import Compare, Condition, all_of, conjuncts, disjuncts, parts_in
from theory.language.terms import Term
from theory.prover.goals import Attempt, Subproof, after, gained
from theory.prover.tactics import attempt, prove_restated
from theory.solver.queries import Budget

_SHARE_FOR_RESTATING = 0.8


@dataclass(frozen=True)
class Task:
    """A goal about objects. With `hard`, the cheap ways have failed, and slow ones may be tried.

    `reduce` proves a side goal that may itself be about objects. `later` holds the claim's whole goal, and
    `memory` what the cheap ways have found.
    """

    premises: Condition
    goal: Condition
    hard: bool
    budget: Budget
    reduce: Callable[[bool], Subproof]
    later: Condition
    memory: dict[Any, Any] = field(default_factory=dict)

    @property
    def quickly(self) -> Subproof:
        return partial(attempt, self.budget, thoroughly=False)

    @property
    def thoroughly(self) -> Subproof:
        return partial(attempt, self.budget)

    def in_every_way(self, premises: Condition, goal: Condition) -> list[Step] | None:
        """A claim about numbers: in other forms, and then as it stands."""
        steps = self.budget.within(_SHARE_FOR_RESTATING, partial(prove_restated, self.budget, premises, goal))
        return attempt(self.budget, premises, goal) if steps is None else steps

    def knowing(self, steps: list[Step]) -> "Task":
        return replace(self, premises=all_of(self.premises, gained(steps)))

    def through(self, known: list[Step], values: Mapping[Term, Term], prove: Subproof) -> list[Step] | None:
        """Prove the goal with `values` in place of some terms, and then itself by the steps `known`."""
        restated = logic.substitute(self.goal, values)
        steps = prove(_without(all_of(self.premises, gained(known)), values), restated)
        if steps is None or restated == self.goal:
            return after(known, steps)
        return after(known + steps, self.quickly(all_of(self.premises, gained(known), restated), self.goal))


Reduction = Callable[[Task], Iterator[Attempt]]
"""The ways to try, in order. There is none if the task has no object of its kind."""


def conclusion_of(condition: Condition) -> Condition:
    """Of an implication, what it concludes."""
    return disjuncts(condition)[-1] if disjuncts(condition) else condition


def equated(steps: list[Step]) -> dict[Term, Term]:
    """The right side of each equation that `steps` conclude, by its left."""
    conclusions = map(conclusion_of, conjuncts(gained(steps)))
    return {
        part.left: part.right for part in conclusions if isinstance(part, Compare) and part.relation == "=="
    }


def _without(premises: Condition, replaced: Mapping[Term, Term]) -> Condition:
    """The premises that speak neither of the replaced terms, nor of whether an integral exists."""
    kept = []
    for premise in conjuncts(premises):
        if not any(part in replaced or isinstance(part, Integrable) for part in parts_in(premise)):
            kept.append(premise)
    return all_of(*kept)

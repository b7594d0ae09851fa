"""The order in which a claim is attacked: directly, by the reductions of its objects, by induction."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from theory.kernel.problem import Application, Problem
from theory.kernel.steps import Step
from theory.language.functions.exponential import Power
from theory.language.integrals import Integral
from theory.language.logic import Condition, Some, all_of, conjuncts, implies, negate, parts_in, some_of
from theory.language.matrices.measures import Measure
from theory.language.ranges import Integers
from theory.language.terms import Binder, Local, Term
from theory.language.totals import Accumulation, split_off_last
from theory.prose.sentences import plain
from theory.prover import induction, lemmas
from theory.prover.direct import Prover
from theory.prover.goals import Attempt, Subproof, after, assuming, first_of, gained, is_opaque
from theory.prover.reductions import closed_sums, integrals, matrices, totals
from theory.prover.reductions.interface import Reduction, Task, equated
from theory.prover.tactics import attempt, part_by_part, prove, prove_restated
from theory.solver.queries import Budget

REDUCTIONS: tuple[Reduction, ...] = (matrices.ways, totals.ways, integrals.ways)
Listener = Callable[[Mapping[Term, Term]], None]
_SHARE_FOR_RESTATEMENTS = 0.5
_SHARE_OF_A_WAY = 0.6
_SHARE_OF_THE_LAST_WAY = 0.9
"""Of what is left. So a hopeless way leaves something for the next."""
_DEEPEST_REDUCTION = 2


class Strategy:
    """The attempts on one goal. `listener` hears z3's models; without it, a false goal ends an attempt."""

    def __init__(
        self,
        premises: Condition,
        goal: Condition,
        budget: Budget,
        plan: induction.Plan | None = None,
        listener: Listener | None = None,
    ) -> None:
        self._premises = premises
        self._goal = goal
        self._plan = plan
        self._budget = budget
        self._whole_budget = budget.total
        self._prove = (
            partial(attempt, budget) if listener is None else partial(prove, Prover(budget, listener))
        )
        self._memory: dict[Any, Any] = {}
        self.known: list[Step] = []
        """What was shown beforehand. The steps of every attempt follow these."""
        self.remarks: list[str] = []

    @classmethod
    def of_problem(cls, problem: Problem, budget: Budget, listener: Listener | None = None) -> "Strategy":
        stated = problem.claim.induction
        plan = None
        if stated is not None:
            invariant = None if stated.invariant is None else problem.reader.formula(stated.invariant, True)
            plan = induction.Plan(stated.index, stated.start, invariant)
        strategy = cls(problem.premises, problem.goal, budget, plan, listener)
        for application in problem.applications:
            if not application.lemma.is_scalar and not application.lemma.assumed:
                strategy._apply(application)
        return strategy

    def _apply(self, application: Application) -> None:
        """z3 can use a lemma about numbers as it is. One about objects needs its hypotheses shown first."""
        lemma, premise, conclusion = application
        found = lemmas.discharged(self._reducing(0, False), self._premises, premise, conclusion)
        self._budget.total = self._whole_budget
        if isinstance(found, list):
            others = [part for part in conjuncts(self._premises) if part != implies(premise, conclusion)]
            self.known += found
            self._premises = all_of(*others, conclusion)
        else:
            self.remarks.append(f"The lemma {lemma.id} needs {plain(found)}, which was not shown.")

    def quickly(self) -> list[Step] | None:
        return None if self._plan else self._prove(self._premises, self._goal, thoroughly=False)

    def by_laws(self) -> list[Step] | None:
        """The cheap reductions of a claim about objects. They leave the budget to what follows."""
        if self._plan or not any(
            isinstance(part, Integral) or is_opaque(part)
            for part in parts_in(all_of(self._premises, self._goal))
        ):
            return None
        steps = part_by_part(self._easily, self._premises, self._goal)
        self._budget.total = self._whole_budget
        return steps

    def thoroughly(self) -> list[Step] | None:
        return (
            self._as_planned(self._plan)
            if self._plan
            else part_by_part(self._part, self._premises, self._goal)
        )

    def restated(self) -> list[Step] | None:
        """It has a budget of its own, since the direct attempts may have used all of theirs."""
        if any(map(is_opaque, parts_in(self._goal))):
            return None
        self._budget.total = int(self._whole_budget * _SHARE_FOR_RESTATEMENTS)
        return prove_restated(self._budget, self._premises, self._goal)

    def _as_planned(self, plan: induction.Plan) -> list[Step] | None:
        found = induction.by_induction(plan, self._premises, self._goal, self._reducing(0, False))
        if isinstance(found, induction.Failure):
            found = induction.by_induction(plan, self._premises, self._goal, self._reducing(0, True))
        if not isinstance(found, induction.Failure):
            return found
        self.remarks.append(f"The {found.part} of the induction was not proved.")
        return self._prove(self._premises, self._goal)

    def _easily(self, premises: Condition, goal: Condition) -> list[Step] | None:
        if (premises, goal) not in self._memory:
            self._memory[premises, goal] = first_of(self._ways(premises, goal, hard=False))
        return self._memory[premises, goal]

    def _part(self, premises: Condition, goal: Condition) -> list[Step] | None:
        steps = self._easily(premises, goal)
        return first_of(self._ways(premises, goal, hard=True)) if steps is None else steps

    def _ways(self, premises: Condition, goal: Condition, *, hard: bool) -> Iterator[Attempt]:
        if not hard:
            yield partial(self._prove, premises, goal, thoroughly=False)
        known = closed_sums.closed_forms(premises, goal, partial(attempt, self._budget, thoroughly=False))
        informed = all_of(premises, gained(known))
        if known and not hard:
            yield lambda: after(known, self._prove(informed, goal, thoroughly=False))
        by_objects = partial(self._by_objects, 0, hard, premises, goal)
        by_induction = partial(self._by_guessed_induction, 0, hard, premises, goal)
        is_about_objects = any(map(is_opaque, parts_in(all_of(premises, goal))))
        has_binders = any(isinstance(part, Binder) for part in parts_in(goal))
        share = _SHARE_OF_A_WAY if any(induction.guesses(premises, goal)) else _SHARE_OF_THE_LAST_WAY
        if is_about_objects or (has_binders and not hard):
            yield partial(self._budget.within, share, by_objects)
        if is_about_objects or has_binders:
            yield partial(self._budget.within, _SHARE_OF_THE_LAST_WAY, by_induction)
        if hard:
            yield lambda: after(known, self._prove(informed, goal))
        if not (is_about_objects or has_binders):
            yield by_induction

    def _by_guessed_induction(
        self, depth: int, hard: bool, premises: Condition, goal: Condition
    ) -> list[Step] | None:
        for plan in induction.guesses(premises, goal):
            found = induction.by_induction(plan, premises, goal, self._reducing(depth, hard))
            if not isinstance(found, induction.Failure):
                return found
        return None

    def _reducing(self, depth: int, hard: bool) -> Subproof:
        """A prover for side goals, which may themselves be about objects."""
        return partial(part_by_part, partial(self._side_goal, depth, hard))

    def _side_goal(self, depth: int, hard: bool, premises: Condition, goal: Condition) -> list[Step] | None:
        again = self._reducing(depth, hard)
        has_objects = any(isinstance(part, Binder | Measure) for part in parts_in(goal))
        if isinstance(goal, Some) and has_objects:
            case = negate(some_of(*goal.parts[:-1]))
            return assuming(case, goal.parts[-1], again(all_of(premises, case), goal.parts[-1]))
        splits = [Step.citing(split_off_last(part)) for part in parts_in(goal) if _ends_at_a_step(part)]
        if splits:
            return self._task(depth, hard, premises, goal).through(splits, equated(splits), again)
        steps = attempt(self._budget, premises, goal, thoroughly=False)
        if steps is not None or self._budget.spent:
            return steps
        if any(map(is_opaque, parts_in(goal))):
            steps = self._by_objects(depth, hard, premises, goal)
        if steps is None and depth == 1 and _is_new_to_induction(goal):
            steps = self._by_guessed_induction(_DEEPEST_REDUCTION, hard, premises, goal)
        return attempt(self._budget, premises, goal) if steps is None and hard else steps

    def _by_objects(self, depth: int, hard: bool, premises: Condition, goal: Condition) -> list[Step] | None:
        if depth > _DEEPEST_REDUCTION:
            return None
        task = self._task(depth, hard, premises, goal)
        return first_of(way for reduction in REDUCTIONS for way in reduction(task))

    def _task(self, depth: int, hard: bool, premises: Condition, goal: Condition) -> Task:
        return Task(
            premises, goal, hard, self._budget, partial(self._reducing, depth + 1), self._goal, self._memory
        )


def _is_new_to_induction(goal: Condition) -> bool:
    """Whether a reduction has left a sum or a power, and no induction or index is under way."""
    parts = parts_in(goal)
    return any(isinstance(part, Accumulation | Power) for part in parts) and not any(
        isinstance(part, Local) for part in parts
    )


def _ends_at_a_step(part: object) -> bool:
    """Whether `part` runs to k + 1, for the variable k of an induction."""
    if not (isinstance(part, Accumulation) and isinstance(part.over, Integers)):
        return False
    return isinstance(part.over.last - 1, Local)

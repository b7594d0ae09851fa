"""The reduction of sums, products and expectations: in which order facts about them are gathered and used."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from theory.kernel.steps import Step
from theory.language import logic, terms
from theory.language.logic import Compare, Condition, all_of, conjuncts, parts_in
from theory.language.terms import ONE, ZERO, Term
from theory.language.totals import Accumulation, Product
from theory.prover.goals import Attempt, after, gained, is_opaque, plausible
from theory.prover.reductions.interface import Task, conclusion_of, equated
from theory.prover.reductions.termwise import Termwise, about_the_same_totals

_MOST_RANGES = 3
_MOST_BOUNDS = 4
_STAGES = (
    (Termwise.whole_goal,),
    (Termwise.linearity,),
    (Termwise.whole_goal_again,),
    (Termwise.signs, Termwise.hypotheses),
    (Termwise.pairs, Termwise.holder),
    (Termwise.tangents,),
)


def ways(task: Task) -> Iterator[Attempt]:
    wholes = [part for part in parts_in(all_of(task.goal, task.premises)) if isinstance(part, Accumulation)]
    if not wholes:
        return
    key = "totals", task.premises, task.goal
    if key not in task.memory:
        overs = list(dict.fromkeys(whole.over for whole in wholes))[:_MOST_RANGES]
        task.memory[key] = [Termwise(over, task) for over in overs]
    stages = _STAGES if any(map(is_opaque, wholes)) else _STAGES[:1]
    for methods in stages:
        yield partial(_after_stage, task, task.memory[key], methods)
    if task.hard and len(stages) > 1:
        yield partial(_after_stage, task, task.memory[key], (Termwise.chords,))
        yield partial(_through_bounds, task, task.memory[key])
        yield lambda: after(
            _shown(task.memory[key]),
            task.thoroughly(task.knowing(_shown(task.memory[key])).premises, task.goal),
        )


def _shown(totals: list[Termwise]) -> list[Step]:
    return [step for termwise in totals for step in termwise.steps]


def _after_stage(task: Task, totals: list[Termwise], methods: tuple) -> list[Step] | None:
    before = len(_shown(totals))
    for termwise in totals:
        for method in methods:
            method(termwise)
    shown = _shown(totals)
    return (
        after(shown, task.quickly(task.knowing(shown).premises, task.goal)) if len(shown) > before else None
    )


def _through_bounds(task: Task, totals: list[Termwise]) -> list[Step] | None:
    """Put a bound in place of one total, which leaves a claim about fewer numbers."""
    shown = _shown(totals)
    products = {left: right for left, right in equated(shown).items() if isinstance(left, Product)}
    goal = logic.substitute(task.goal, products)
    signs = [step for step in shown if _totals_in(step.inference.gives) == 1]
    simple = task.knowing(signs).premises
    candidates = (
        (step, restated)
        for step in reversed(shown)
        for restated in _restated(goal, step)
        if step not in signs and plausible(simple, restated)
    )
    for step, restated in islice(candidates, _MOST_BOUNDS):
        steps = task.in_every_way(about_the_same_totals(simple, restated), restated)
        if steps is not None:
            links = [link for link in shown if link is step or link.name == "product_by_logs"]
            ending = task.quickly(all_of(simple, gained(links), restated), task.goal)
            if ending is not None:
                return [*shown, *steps, *ending]
    return None


def _totals_in(condition: Condition) -> int:
    return sum(isinstance(part, Accumulation) for part in parts_in(condition))


def _restated(goal: Condition, step: Step) -> Iterator[Condition]:
    for bound in map(conclusion_of, conjuncts(step.inference.gives)):
        if not isinstance(bound, Compare):
            continue
        for total in parts_in(goal):
            value = _solved_for(total, bound.gap) if isinstance(total, Accumulation) else None
            if value is not None:
                yield logic.substitute(goal, {total: value})


def _solved_for(total: Term, gap: Term) -> Term | None:
    rest = terms.substitute(gap, {total: ZERO})
    return next((-rest * sign for sign in (ONE, -ONE) if gap - sign * total == rest), None)

"""Tries the ways of proving an implication, the cheap ones first. Each returns the steps, or None."""

from collections.abc import Iterator
from functools import partial

from theory.kernel import rules
from theory.kernel.computed import computed
from theory.kernel.steps import Step
from theory.language.functions.exponential import Power
from theory.language.functions.record import Function
from theory.language.logic import (
    FALSE,
    All,
    Condition,
    Ranging,
    Some,
    all_of,
    conjuncts,
    disjuncts,
    negate,
    parts_in,
    some_of,
    variables_in,
)
from theory.language.matrices.spectra import SpectralValue
from theory.prover import families
from theory.prover.abstraction import Abstraction
from theory.prover.calculus import by_concavity, by_monotonicity
from theory.prover.direct import CONVEX, ESTIMATES, IN_LOGS, QUICK, RARE, SMALL_SHARE, USUAL, Prover, Tiers
from theory.prover.goals import (
    Attempt,
    Subproof,
    assuming,
    by_contradiction,
    first_of,
    gained,
    is_opaque,
    new_name,
)
from theory.prover.restatements import Form, restatements
from theory.reals.evaluation import decide
from theory.refuter.search import Found, Search
from theory.solver.queries import Budget

MOST_DERIVATIVES = 4
_SAMPLES_AGAINST_AN_OBLIGATION = 40
_SHARE_OF_A_DERIVATIVE = 0.4
_SHARE_OF_A_SECOND_FORM = 0.5
_COST_OF_SAMPLING = 10_000
"""To set a search up. What it evaluates is charged besides."""


def prove(
    prover: Prover, premises: Condition, goal: Condition, *, thoroughly: bool = True
) -> list[Step] | None:
    """Steps that show `goal` at every point that meets `premises`."""
    return _prove(prover, MOST_DERIVATIVES if thoroughly else None, premises, goal)


def attempt(
    budget: Budget, premises: Condition, goal: Condition, *, thoroughly: bool = True
) -> list[Step] | None:
    """Like `prove`, for an obligation that may well be false: it stops at the first point that shows so."""
    return _attempt(budget, MOST_DERIVATIVES if thoroughly else None, premises, goal)


def prove_restated(budget: Budget, premises: Condition, goal: Condition) -> list[Step] | None:
    """The last resort: `goal` in other forms."""
    return part_by_part(partial(_restated_part, budget, True), premises, goal)


def part_by_part(prove_part: Subproof, premises: Condition, goal: Condition) -> list[Step] | None:
    """Each part of the goal in turn, so a side condition is known before the comparison that needs it."""
    steps: list[Step] = []
    for part in conjuncts(goal):
        if premises == FALSE or part in conjuncts(premises):
            continue
        proof = (
            _for_every(prove_part, premises, part)
            if isinstance(part, Ranging)
            else prove_part(premises, part)
        )
        if proof is None:
            return None
        steps += proof
        premises = all_of(premises, part)
    return steps


def _for_every(prove_part: Subproof, premises: Condition, goal: Ranging) -> list[Step] | None:
    if not goal.every:
        return None
    index = goal.over.variable(new_name("j", premises, goal))
    body = goal.at(index)
    proof = part_by_part(prove_part, all_of(premises, goal.over.contains(index)), body)
    if proof is None:
        return None
    exception = negate(goal)
    assert isinstance(exception, Ranging)
    return by_contradiction(goal, [rules.choose(exception, index, by=[[*proof, rules.clash(body)]])])


def _attempt(
    budget: Budget, derivatives: int | None, premises: Condition, goal: Condition
) -> list[Step] | None:
    if set(conjuncts(goal)) <= set(conjuncts(premises)):
        return []
    if budget.spent:
        return None
    if any(is_opaque(part) or isinstance(part, SpectralValue) for part in parts_in(goal)):
        return _prove(Prover(budget), derivatives, premises, goal)
    budget.total -= _COST_OF_SAMPLING
    search = Search(premises, negate(goal), shrink=False)
    try:
        budget.charging(partial(search.sample, _SAMPLES_AGAINST_AN_OBLIGATION))
        return _prove(Prover(budget, search.hint), derivatives, premises, goal)
    except Found:
        return None


def _prove(
    prover: Prover, derivatives: int | None, premises: Condition, goal: Condition
) -> list[Step] | None:
    return part_by_part(partial(_prove_part, prover, derivatives), premises, goal)


def _prove_part(
    prover: Prover, derivatives: int | None, premises: Condition, goal: Condition
) -> list[Step] | None:
    if not variables_in(goal) and decide(goal, {}):
        return [Step.citing(computed(goal))]
    return first_of(_ways(prover, derivatives, premises, goal))


def _ways(prover: Prover, derivatives: int | None, premises: Condition, goal: Condition) -> Iterator[Attempt]:
    counterexample = all_of(premises, negate(goal))

    def directly(tiers: Tiers, share: float = 1) -> Attempt:
        return lambda: by_contradiction(goal, prover.excludes(counterexample, tiers, share=share))

    def by_refining(*, in_logs: bool) -> Attempt:
        return lambda: by_contradiction(goal, prover.excludes_by_refining(counterexample, in_logs=in_logs))

    def by_calculus(*, touching: bool) -> Attempt:
        if not derivatives or prover.budget.spent:
            return lambda: None
        deeper = partial(_attempt, prover.budget, derivatives - 1)
        settle = partial(_attempt, prover.budget, None)
        return lambda: by_monotonicity(premises, goal, deeper, settle, touching=touching)

    def by_assuming() -> list[Step] | None:
        *denied, conclusion = disjuncts(goal)
        case = negate(some_of(*denied))
        return assuming(
            case, conclusion, _attempt(prover.budget, derivatives, all_of(premises, case), conclusion)
        )

    is_compound = isinstance(goal, Some) and any(isinstance(part, All | Ranging) for part in goal.parts[-1:])
    if is_compound:
        yield by_assuming
    yield directly(QUICK, SMALL_SHARE)
    if derivatives is None:
        return
    if len(disjuncts(goal)) > 1 and not is_compound:
        yield by_assuming
    if derivatives < MOST_DERIVATIVES:
        yield directly((*QUICK[:1], *USUAL), SMALL_SHARE)
        yield by_calculus(touching=True)
    else:
        if any(isinstance(part, Function) and any(part.estimates()) for part in parts_in(goal)):
            yield lambda: by_contradiction(goal, prover.lazily(Abstraction(counterexample), ESTIMATES[0]))
        yield directly((*USUAL, *CONVEX))
        yield lambda: by_contradiction(goal, prover.excludes_by_squares(counterexample))
        yield by_calculus(touching=True)
        yield lambda: by_concavity(
            premises,
            goal,
            partial(_attempt, prover.budget, derivatives - 1),
            partial(_attempt, prover.budget, None),
        )
        yield directly(RARE)
        if any(isinstance(part, Power) for part in parts_in(counterexample)):
            yield lambda: by_contradiction(goal, prover.lazily(Abstraction(counterexample), IN_LOGS))
        yield by_refining(in_logs=False)
        yield by_refining(in_logs=True)
    yield by_calculus(touching=False)


def _restated_part(budget: Budget, again: bool, premises: Condition, goal: Condition) -> list[Step] | None:
    prover = Prover(budget)
    steps = _prove(prover, None, premises, goal)
    if steps is None:
        steps = first_of(
            partial(_by_form, budget, again, premises, goal, form) for form in restatements(premises, goal)
        )
    if steps is not None:
        return steps
    lowered = ((families.lowered_powers, families.monotone),)
    return by_contradiction(goal, prover.excludes(all_of(premises, negate(goal)), lowered))


def _by_form(
    budget: Budget, again: bool, premises: Condition, goal: Condition, form: Form
) -> list[Step] | None:
    steps = [Step.citing(fact) for fact in form.facts]
    for case, restated in form.cases:
        if case == FALSE:
            continue
        within = all_of(premises, case)
        ways: list[Attempt] = []
        if again and form.opens_cases:
            by_a_derivative = partial(_attempt, budget, 1, within, restated)
            in_a_second_form = partial(_restated_part, budget, False, within, restated)
            ways.append(partial(budget.within, _SHARE_OF_A_DERIVATIVE, by_a_derivative))
            ways.append(partial(budget.within, _SHARE_OF_A_SECOND_FORM, in_a_second_form))
        ways.append(partial(attempt, budget, within, restated))
        proof = assuming(case, restated, first_of(ways))
        if proof is None:
            return None
        steps += proof
    ending = attempt(budget, all_of(premises, gained(steps)), goal, thoroughly=False)
    return None if ending is None else steps + ending

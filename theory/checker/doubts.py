"""Two ways in which a point can break a true claim about sequences, and what rules them out.

Its terms may have no continuation. Or it may break a hypothesis just outside the range that was read for
its index, as e[n] < 0 breaks e[i] >= 0 beside a sum up to n - 1: an author would hardly accept that.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

import sympy

from theory.kernel.continuation import TIME, Continuation, Recurrence
from theory.kernel.problem import Problem
from theory.kernel.steps import Branch, replay
from theory.kernel.witnesses import Counterexample
from theory.language import logic, terms
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal
from theory.language.logic import FALSE, Condition, Ranging, all_of, conjuncts, variables_in
from theory.language.notation import written
from theory.language.ranges import Integers
from theory.language.terms import ONE, ZERO, Term
from theory.prover.strategy import Strategy
from theory.reals.evaluation import decide
from theory.reals.grounding import Grounding, is_endless
from theory.solver.queries import Budget

_MOST_RECURRENCES = 40
_MOST_PROOF_ATTEMPTS = 3
_BUDGET = 500_000
_BUDGET_OF_A_QUERY = 100_000


def beyond_doubt(problem: Problem, found: Counterexample) -> Counterexample | str:
    """`found` with its continuation; or why it is in doubt."""
    for (name, index), condition in just_outside(problem, found.grounding).items():
        if decide(condition, found.point) is False:
            return f"it breaks the hypothesis {name} at the index {index}, which the sums leave out"
    return continued(problem, found) or "its sequences were not shown to go on for every index"


def just_outside(problem: Problem, grounding: Grounding) -> dict[tuple[str, Term], Condition]:
    """The hypotheses at the neighbours of their ranges, where they speak only of what the claim does."""
    if not problem.running:
        return {}
    mentioned = variables_in(grounding.condition(all_of(problem.hypotheses, problem.broken)))
    found = {}
    for name, hypothesis in problem.running.items():
        parts = [part for part in conjuncts(hypothesis) if isinstance(part, Ranging)]
        for over in dict.fromkeys(part.over for part in parts if isinstance(part.over, Integers)):
            for index in (over.first - 1, over.last + 1):
                with suppress(Unsupported):
                    there = grounding.condition(
                        all_of(*(part.at(index) for part in parts if part.over == over))
                    )
                    if there != FALSE and variables_in(there) <= mentioned:
                        found[name, written(index)] = there
    return found


def continued(problem: Problem, found: Counterexample) -> Counterexample | None:
    """`found` with a recurrence that is proved to keep its sequences within the hypotheses for ever."""
    if not is_endless(problem.hypotheses):
        return found
    with suppress(Unsupported):
        for cut, recurrence, longer, step in islice(
            _likely(Continuation(problem, found), found), _MOST_PROOF_ATTEMPTS
        ):
            strategy = Strategy(step.assumes, step.goal, Budget(_BUDGET, _BUDGET_OF_A_QUERY))
            steps = strategy.quickly()
            steps = strategy.by_laws() if steps is None else steps
            if steps is not None:
                replay(tuple(steps), set(), step)
                rules = [
                    f"{written(sequence(TIME))} = {written(term)}" for sequence, term in recurrence.items()
                ]
                return replace(
                    longer, sequel=f"For {TIME} > {cut} it goes on by {', '.join(rules)}." if rules else ""
                )
    return None


def _likely(
    continuation: Continuation, found: Counterexample
) -> Iterator[tuple[int, Recurrence, Counterexample, Branch]]:
    """The recurrences whose first terms meet the hypotheses, each after the subscript where it starts."""
    sequences = continuation.sequences
    guesses = [list(enumerate(dict.fromkeys(_next_terms(continuation, sequence)))) for sequence in sequences]
    choices = islice(product(*guesses), _MOST_RECURRENCES**2)
    simplest = sorted(choices, key=lambda choice: sum(rank for rank, _ in choice))[:_MOST_RECURRENCES]
    for cut in sorted({continuation.kept, max(continuation.kept, found.grounding.horizon or 0)}):
        for choice in simplest:
            newest = {sequence(TIME): term for sequence, (_, term) in zip(sequences, choice, strict=True)}
            recurrence = {entry.func: terms.substitute(term, newest) for entry, term in newest.items()}
            with suppress(Unsupported):
                outcome = continuation.continued(cut, recurrence)
                if outcome is not None:
                    yield cut, recurrence, *outcome


def _next_terms(continuation: Continuation, sequence: Any) -> Iterator[Term]:
    """The last term again, 0, what makes a demand tight, and what leaves it some room."""
    newest = sequence(TIME)
    tight = []
    for demand in continuation.demands:
        for comparison in logic.comparisons(demand.condition):
            at_zero, at_one = (terms.substitute(comparison.gap, {newest: value}) for value in (ZERO, ONE))
            tight.append(terms.expanded(-at_zero * Reciprocal(terms.expanded(at_one - at_zero))))
    yield from (sequence(TIME - 1), ZERO, *tight)
    for term in tight:
        yield from (term / 2, term + 1, term - 1)
    yield sympy.S.Half * sequence(TIME - 1)

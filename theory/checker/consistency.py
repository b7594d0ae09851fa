"""Whether the premises of a proof can be met. If they cannot, it proves nothing."""

from contextlib import suppress
from itertools import chain, islice

from theory.checker.points import find_point, shapes
from theory.kernel.derivation import shows_consistency
from theory.kernel.problem import Problem
from theory.language import terms
from theory.language.formulas import Unsupported
from theory.language.logic import (
    TRUE,
    Condition,
    all_of,
    conjuncts,
    negate,
    parts_in,
    sequences_in,
    substitute,
    variables_in,
)
from theory.language.notions import Notion
from theory.prose.sentences import plain
from theory.prover.direct import EVERY_TIER, Prover
from theory.prover.strategy import Strategy
from theory.prover.tactics import attempt
from theory.reals.entries import entries_of_letter
from theory.reals.evaluation import Point, as_point
from theory.reals.grounding import STRUCTURE, Shape, is_endless, sample_condition, sizes_in
from theory.reals.ties import as_term
from theory.solver.queries import Budget
from theory.verdict import Verdict

_MOST_SHAPES = 6
_BUDGET = 1_500_000
_BUDGET_OF_A_QUERY = 200_000


def consistent_point(problem: Problem, *, seed: int) -> Point | None:
    """A point that meets the hypotheses and the assumed facts."""
    hypotheses = problem.hypotheses
    sizes = sizes_in(hypotheses, subscripts=False)
    smallest = [dict.fromkeys(sizes, terms.ONE)] if problem.claim.is_layered else []
    for shape in chain(smallest, islice(shapes(sizes, hypotheses), _MOST_SHAPES)):
        with suppress(Unsupported):
            found = _point_in(sample_condition(hypotheses, shape), problem, shape, seed)
            if found is not None and shows_consistency(problem, {**found, **as_point(shape)}):
                return {**found, **as_point(shape)}
    return None


def _point_in(condition: Condition, problem: Problem, shape: Shape, seed: int) -> Point | None:
    """The equations of a network are hard to meet by chance, and easy with all its weights at zero."""
    if not problem.claim.is_layered or STRUCTURE not in shape:
        return find_point(condition, seed=seed)
    letters = [terms.substitute(letter, shape) for letter in problem.letters.values()]
    free = {entry for letter in letters for entry in entries_of_letter(letter, shape[STRUCTURE]).values()}
    weights = [entry for entry in variables_in(condition) - free if isinstance(entry, terms.Local)]
    zeros = dict.fromkeys(weights, terms.ZERO)
    rest = sorted(variables_in(condition) - set(zeros), key=str)
    found = find_point(substitute(condition, zeros), seed=seed, variables=tuple(rest))
    return find_point(condition, seed=seed) if found is None else {**found, **as_point(zeros)}


def objection_to(problem: Problem, point: Point | None, *, seed: int) -> tuple[Verdict, str] | None:
    """Why the premises are not known to be consistent, as a verdict with its reason; None if they are."""
    budget = Budget(_BUDGET, _BUDGET_OF_A_QUERY)
    if point is None:
        if _is_contradictory(problem.hypotheses):
            return Verdict.ILL_POSED, "The hypotheses contradict each other."
        return Verdict.UNDECIDED, "No point was found that meets the hypotheses."
    values = {variable: as_term(value) for variable, value in point.items() if variable.is_Symbol}
    # Such a part says where a step exists, and no choice of the sequences can mend it.
    domains = [part for part in conjuncts(problem.hypotheses) if is_endless(part) and not sequences_in(part)]
    for part in domains:
        if attempt(budget, all_of(), substitute(part, values)) is None:
            return Verdict.UNDECIDED, f"A step of the induction needs {plain(part)}, which was not shown."
    return None


def _is_contradictory(hypotheses: Condition) -> bool:
    prover = Prover(Budget(_BUDGET, _BUDGET_OF_A_QUERY))
    if prover.excludes(_with_first_steps(hypotheses), EVERY_TIER) is not None:
        return True
    *others, last = conjuncts(hypotheses) or [TRUE]
    return Strategy(all_of(*others), negate(last), Budget(_BUDGET, _BUDGET_OF_A_QUERY)).by_laws() is not None


def _with_first_steps(hypotheses: Condition) -> Condition:
    if any(isinstance(part, Notion) for part in parts_in(hypotheses)):  # only a special case is written out
        return hypotheses
    with suppress(Unsupported):
        return sample_condition(hypotheses, {})
    return hypotheses

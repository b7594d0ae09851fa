"""Replaces each step that rests on z3's word by a certificate, where one is found."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from theory.certificates.allowance import Allowance, Exhausted
from theory.certificates.pruning import pruned
from theory.certificates.refutation import Refutation
from theory.kernel.computed import computed
from theory.kernel.steps import Step
from theory.language.formulas import Unsupported
from theory.language.logic import Compare, Condition
from theory.language.terms import is_constant
from theory.reals.evaluation import decide
from theory.solver.queries import Unsatisfiable

_EFFORT = 8000
_DIGITS = (1, 2, 4, 8)


def certified(steps: Sequence[Step], goal: Condition, *, scale: int) -> list[Step]:
    """`steps` without z3; or as they are, if the budget does not suffice."""
    try:
        return pruned(_elaborated(steps, Allowance(_EFFORT * scale)), goal)
    except (Exhausted, Unsupported):
        return list(steps)


def _elaborated(steps: Sequence[Step], effort: Allowance) -> list[Step]:
    found = []
    for step in steps:
        if not isinstance(step, Unsatisfiable):
            proofs = tuple(tuple(_elaborated(proof, effort)) for proof in step.proofs)
            found.append(replace(step, proofs=proofs) if proofs else step)
            continue
        search = Refutation(effort, integers=step.integers)
        cited, conditions = _with_short_numbers(step.arguments, search)
        certificate = search.of(conditions)
        if certificate is None:
            raise Exhausted
        found += cited + certificate
    return found


def _with_short_numbers(
    conditions: Sequence[Condition], search: Refutation
) -> tuple[list[Step], list[Condition]]:
    """The conditions with the bounds on constants cut to as few digits as the contradiction needs."""
    bounds = [part for part in conditions if isinstance(part, Compare) and _is_long_bound(part)]
    if not bounds:
        return [], list(conditions)
    for digits in _DIGITS:
        cited = [Step.citing(computed(_rounded(bound, digits))) for bound in bounds]
        shorter = [part for part in conditions if part not in bounds] + [
            step.inference.gives for step in cited
        ]
        if search.guide.ask(shorter).step is not None:
            return cited, shorter
    return [], list(conditions)


def _is_long_bound(condition: Compare) -> bool:
    if not (condition.relation == ">=" and is_constant(condition.gap)):
        return False
    numbers = [side for side in (condition.left, condition.right) if side.is_Rational]
    return len(numbers) == 1 and numbers[0].q > 10 ** max(_DIGITS) and bool(decide(condition, {}))


def _rounded(bound: Compare, digits: int) -> Compare:
    unit = sympy.Rational(1, 10**digits)
    if bound.right.is_Rational:
        return Compare(bound.left, ">=", bound.right // unit * unit)
    return Compare(-(-bound.left // unit) * unit, ">=", bound.right)

"""Asks z3 which of some conditions a contradiction needs. Its answers guide the search, and prove nothing."""

from collections.abc import Sequence

import sympy

from theory.certificates.allowance import UNITS_PER_EFFORT, Allowance
from theory.language.logic import Compare, Condition, comparisons, parts_in
from theory.solver.queries import Answer, Budget, Engine, Status, solve
from theory.solver.translation import Translation

_BUDGET_OF_A_QUERY = 200_000
_SHARE_FOR_A_DELETION = 0.1


class Guide:
    """z3, at the cost of `effort`."""

    def __init__(self, effort: Allowance) -> None:
        self._effort = effort
        self._budget = Budget(10**12, _BUDGET_OF_A_QUERY)
        self._engines = list(Engine)

    def ask(self, conditions: Sequence[Condition], *, share: float = 1, core: bool = False) -> Answer:
        problem = Translation(conditions)
        for engine in list(self._engines):
            before = self._budget.total
            answer = solve(problem, engine, self._budget, share=share, core=core)
            self._effort.spend((before - self._budget.total) / UNITS_PER_EFFORT)
            if answer.status != Status.UNKNOWN:
                self._engines.sort(
                    key=lambda other: other != engine
                )  # it will likely suit the next query too
                break
        return answer

    def core(self, conditions: Sequence[Condition], *, share: float = 1) -> list[Condition] | Status:
        """A part of `conditions` from which none can be dropped, or why there is none.

        Long conditions are dropped first, and the signs of the unknowns that remain are kept.
        """
        answer = self.ask(conditions, share=share, core=True)
        if answer.step is None:
            return answer.status
        signs = [part for part in conditions if is_sign(part)]
        kept = [part for part in answer.step.arguments if not is_sign(part)]
        for candidate in sorted(kept, key=_length, reverse=True):
            if candidate in kept:
                others = [part for part in kept if part != candidate]
                smaller = self.ask(signs + others, share=_SHARE_FOR_A_DELETION, core=True).step
                kept = kept if smaller is None else [part for part in others if part in smaller.arguments]
        present = {part for condition in kept for part in parts_in(condition)}
        return [
            part
            for part in signs
            if not kept or parts_in(part)[-1] in present or part in answer.step.arguments
        ] + kept


def is_sign(condition: Condition) -> bool:
    if not isinstance(condition, Compare) or condition.relation not in (">", ">="):
        return False
    gap = condition.left if condition.right == 0 else condition.right
    return 0 in (condition.left, condition.right) and not (
        gap.is_Add or gap.is_Mul or gap.is_Pow or gap.is_Rational
    )


def _length(condition: Condition) -> tuple[int, int]:
    parts = list(comparisons(condition))
    return len(parts), sum(len(list(sympy.preorder_traversal(part.gap))) for part in parts)

"""What can be said of a sum by itself: its closed form."""

from contextlib import suppress

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.formulas import Unsupported
from theory.language.logic import Compare, Condition, all_of, parts_in
from theory.language.ranges import From, Integers
from theory.language.totals import Sum
from theory.prover.goals import Subproof, new_name
from theory.reals.closed_forms import closed_form


def closed_forms(premises: Condition, goal: Condition, prove: Subproof) -> list[Step]:
    """Steps that equate sums with the closed forms that sympy suggests, each by induction."""
    steps = []
    for part in parts_in(all_of(premises, goal)):
        if isinstance(part, Sum) and isinstance(part.over, Integers):
            with suppress(Unsupported):
                steps += _closed_form(part, premises, new_name("k", premises, goal), prove)
    return steps


def _closed_form(total: Sum, premises: Condition, name: str, prove: Subproof) -> list[Step]:
    first, last = total.over.args
    length = From(first - 1).variable(name)
    partial_sum = total.within(first, length)
    closed = closed_form(partial_sum)
    if closed is None:
        return []
    shape = rules.induction(length, first - 1, Compare(partial_sum, "==", closed[0]))
    proofs = [prove(all_of(premises, branch.assumes), branch.goal) for branch in shape.inference.branches]
    if None in proofs:
        return []
    step = rules.induction(*shape.arguments, by=proofs)
    return [step, rules.instance(step.inference.gives, last)]

"""Other forms of an inequality, in which its derivatives are simpler.

A form is a list of cases, each with an inequality to prove, and the facts by which those give the original.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from typing import NamedTuple

import sympy

from theory.language import terms
from theory.language.facts import Fact, congruence
from theory.language.formulas import Unsupported
from theory.language.functions import exponential
from theory.language.functions.exponential import Exp, Power, graph_point
from theory.language.functions.piecewise import Abs, Choice
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, variables_in
from theory.language.terms import is_constant
from theory.language.totals import Accumulation, same_limits
from theory.prover.fractions import over_one_denominator
from theory.prover.tangents import tangent_bounds
from theory.refuter.equations import solve_equations

_MOST_OPERATIONS = 60
_MOST_ABSOLUTE_VALUES = 3


class Form(NamedTuple):
    cases: list[tuple[Condition, Condition]]
    facts: tuple[Fact, ...] = ()
    opens_cases: bool = False
    """Whether its cases are worth restating in their turn."""


def restatements(premises: Condition, goal: Condition) -> Iterator[Form]:
    if not isinstance(goal, Compare) or goal.relation not in (">", ">="):
        return
    for bounds in tangent_bounds(premises, goal):
        yield Form([(TRUE, bound) for bound in bounds])
    if sympy.count_ops(goal.gap) > _MOST_OPERATIONS or goal.gap.has(Choice):
        return
    for restate in (partial(_by_equations, premises), _by_signs, _in_logarithms, _without_denominators):
        with suppress(Unsupported):
            form = restate(goal)
            if form is not None:
                yield form


def _by_equations(premises: Condition, goal: Compare) -> Form | None:
    """With each variable that a hypothesis defines replaced by its definition."""
    solved, _, restated = solve_equations(
        premises, goal, sorted(variables_in(goal), key=sympy.default_sort_key)
    )
    if not solved or not isinstance(restated, Compare):
        return None
    pairs = [
        (part, terms.substitute(part, solved))
        for side in (goal.left, goal.right)
        for part in terms.parts_of(side)
    ]
    moved = [
        (old, new)
        for old, new in pairs
        if isinstance(old, sympy.Expr) and old.args and old != new and old.func is new.func
    ]
    links = [
        same_limits(old, *new.over.args) if isinstance(old, Accumulation) else congruence(old, new)
        for old, new in moved
    ]
    return Form([(TRUE, restated)], tuple(links))


def _by_signs(goal: Compare) -> Form | None:
    """One case for each choice of signs under the absolute values."""
    bars = [part for part in terms.parts_of(goal.gap) if isinstance(part, Abs)]
    if not 0 < len(bars) <= _MOST_ABSOLUTE_VALUES or any(bar.args[0].has(Abs) for bar in bars):
        return None
    cases = []
    for signs in product((1, -1), repeat=len(bars)):
        opened = {bar: sign * bar.args[0] for bar, sign in zip(bars, signs, strict=True)}
        case = all_of(*(compare(value, ">=") for value in opened.values()))
        cases.append((case, compare(terms.substitute(goal.gap, opened), goal.relation)))
    return Form(cases, opens_cases=True)


def _in_logarithms(goal: Compare) -> Form | None:
    """Two products of powers compare as the sums of their logarithms do."""
    parts = terms.parts_of(goal.left) + terms.parts_of(goal.right)
    if not any(isinstance(part, Exp | Power) and not is_constant(part) for part in parts):
        return None
    if goal.left.is_Add and goal.right.is_Add:
        return None
    larger = graph_point(goal.left)
    smaller = graph_point(goal.right)
    positive = all_of(larger.exists, smaller.exists)
    in_logs = compare(larger.exponent - smaller.exponent, goal.relation)
    return Form([(TRUE, positive), (TRUE, in_logs)], (exponential.exp_increases(goal.left, goal.right),))


def _without_denominators(goal: Compare) -> Form | None:
    """The inequality times its common denominator, for either sign of that."""
    above, below = over_one_denominator(goal.gap)
    if is_constant(below):
        return None
    return Form([(compare(sign * below, ">"), compare(sign * above, goal.relation)) for sign in (1, -1)])

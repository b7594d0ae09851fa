"""The tangent-line trick: bound each summand by its tangent at the point where the inequality is tight."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import sympy

from theory.language import calculus, terms
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Log
from theory.language.logic import FALSE, Compare, Condition, all_of, compare, variables_in
from theory.language.terms import Node, Term, is_constant
from theory.prover.goals import plausible
from theory.reals.evaluation import as_point, decide

_COMMON_VALUES = tuple(map(sympy.Rational, ("1", "1/3", "1/2", "1/4", "2", "3", "1/5", "2/3", "3/2", "4")))
_COORDINATES: tuple[Callable[[Term], Term], ...] = (
    lambda x: x,
    lambda x: x**2,
    lambda x: Root(x, 2),
    Log,
    Reciprocal,
)
"""A tangent is linear in one of these functions of each variable."""


def tangent_bounds(premises: Condition, goal: Compare) -> Iterator[list[Condition]]:
    """Inequalities that add up to `goal`: one for each curved summand, and one for the tangents' sum."""
    variables = sorted(variables_in(goal), key=sympy.default_sort_key)
    summands = sympy.Add.make_args(goal.gap)
    curved = [summand for summand in summands if _is_curved(summand)]
    if len(curved) < 2 or len(variables) < 2 or not all(variable.is_Symbol for variable in variables):
        return
    tight = all_of(premises, compare(goal.gap, "=="))
    points = (dict.fromkeys(variables, value) for value in _COMMON_VALUES)
    point = next((point for point in points if decide(tight, as_point(point))), None)
    if point is None:
        return
    for coordinate in _COORDINATES:
        with suppress(Unsupported):
            tangents = {summand: _tangent(summand, point, coordinate) for summand in curved}
            total = sympy.Add(*(tangents.get(summand, summand) for summand in summands))
            bounds = [compare(summand, ">=", tangent) for summand, tangent in tangents.items()]
            bounds.append(compare(total, goal.relation))
            if all(plausible(premises, bound) for bound in bounds):
                yield bounds


def _is_curved(summand: Term) -> bool:
    return any(isinstance(part, Node) and not is_constant(part) for part in terms.parts_of(summand))


def _tangent(summand: Term, point: dict[Term, Term], coordinate: Callable[[Term], Term]) -> Term:
    tangent = terms.substitute(summand, point)
    for variable in point:
        if calculus.differentiable(summand, variable) == FALSE:
            raise Unsupported("a summand has no derivative")
        along = coordinate(variable)
        slope = calculus.derivative(summand, variable) * Reciprocal(calculus.derivative(along, variable))
        tangent += terms.substitute(slope, point) * (along - terms.substitute(along, point))
    return terms.expanded(tangent)

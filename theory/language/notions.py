"""Maxima over a range, and notions such as independence, which only the library's theorems can use.

A notion is a node that is 1 where it applies, and 0 elsewhere. It may only be assumed, never denied. So a
point meets it if it meets `special_case`, which is all that a witness needs.
"""

from collections.abc import Callable
from typing import Any

import sympy
from sympy.core.symbol import Str

from theory import notions
from theory.language.facts import law
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.counting import natural
from theory.language.functions.exponential import Power
from theory.language.functions.piecewise import Max
from theory.language.functions.rounding import Floor
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, implies
from theory.language.ranges import Integers, Outcomes
from theory.language.terms import Binder, Bound, Node, Term, stand_in, symbols_in

Members = Callable[[Any], list[sympy.Integer]]


class Maximum(Binder):
    """The largest value of the body; 0 over a range that is empty or not proper."""

    takes = (sympy.Expr, Integers, Bound)
    join = Max
    notation = notions.maximum


class Random(Binder):
    """A random variable, as an argument of a notion. As a number it is 0."""

    takes = (sympy.Expr, Outcomes, Bound)


class Family(Binder):
    """A finite sequence, as an argument of a notion. As a number it is 0."""

    takes = (sympy.Expr, Integers, Bound)
    notation = sympy.Tuple


class Notion(Node):
    takes = (Str, sympy.Expr)
    variadic = True

    def written(self, name: Str, *arguments: sympy.Basic) -> sympy.Basic:
        kind = getattr(notions, name.name)
        if not issubclass(kind, notions.OverRange):
            return kind(*arguments)
        bodies = [argument[0] if isinstance(argument, sympy.Tuple) else argument for argument in arguments]
        return kind(*bodies, arguments[-1][1])

    def special_case(self, members: Members) -> Condition:
        """A condition under which it applies, given the members of each range."""
        return _SPECIAL_CASES[self.args[0].name](members, *self.args[1:])


def applies(notion: Notion) -> Condition:
    return Compare(notion, ">")


def _independent(members: Members, family: Family) -> Condition:
    """All the variables but the first are constant."""
    first, *others = members(Outcomes())
    later = [family.at(index) for index in members(family.over)[1:]]
    return all_of(*(compare(each.at(first), "==", each.at(other)) for each in later for other in others))


def _bounded_differences(members: Members, value: Random, arguments: Family, bounds: Family) -> Condition:
    """The function is its first argument, which takes values within the first bound of each other."""
    outcomes = members(Outcomes())
    first = arguments.over.first
    spreads = [value.at(one) - value.at(other) for one in outcomes for other in outcomes]
    return all_of(
        arguments.over.contains(first),
        *(compare(value.at(outcome), "==", arguments.at(first).at(outcome)) for outcome in outcomes),
        *(compare(bounds.at(first), ">=", spread) for spread in spreads),
        *(compare(bounds.at(index), ">=") for index in members(bounds.over)),
    )


def _covering_number(members: Members, count: Term, dimension: Term, large: Term, small: Term) -> Condition:
    """The norm is the largest coordinate, so the balls are cubes."""
    cubes = Power(-Floor(-large * Reciprocal(small)), dimension)
    return all_of(
        natural(dimension - 1), compare(large, ">"), compare(small, ">"), compare(count, "==", cubes)
    )


def _robust(members: Members, gap: Random, cells: Term, slack: Random, top: Term, size: Term) -> Condition:
    """The loss is 0 throughout."""
    outcomes = members(Outcomes())
    return all_of(
        natural(cells - 1),
        natural(size - 1),
        compare(top, ">="),
        *(compare(gap.at(outcome), "==") for outcome in outcomes),
        *(compare(slack.at(outcome), ">=") for outcome in outcomes),
    )


def _steep_point(members: Members, change: Term, rate: Term) -> Condition:
    """The path is straight."""
    return all_of(compare(change, ">="), compare(change, "==", rate))


def _separated(members: Members, count: Term, dimension: Term, large: Term, small: Term) -> Condition:
    """There is one point."""
    return all_of(natural(dimension - 1), compare(large, ">="), compare(small, ">"), compare(count - 1, "=="))


def _cell_deviation(members: Members, deviation: Random, cells: Term, size: Term) -> Condition:
    """One cell has all the probability."""
    exact = (compare(deviation.at(outcome), "==") for outcome in members(Outcomes()))
    return all_of(natural(cells - 1), natural(size - 1), *exact)


def _largest_gap(members: Members, gap: Random, top: Term, integral: Term, size: Term) -> Condition:
    """The class holds the function 0 alone."""
    exact = (compare(gap.at(outcome), "==") for outcome in members(Outcomes()))
    return all_of(natural(size - 1), compare(top, ">="), compare(integral, ">=", top), *exact)


_SPECIAL_CASES: dict[str, Callable[..., Condition]] = {
    "independent": _independent,
    "bounded_differences": _bounded_differences,
    "covering_number": _covering_number,
    "robust": _robust,
    "steep_point": _steep_point,
    "separated": _separated,
    "cell_deviation": _cell_deviation,
    "largest_gap": _largest_gap,
}


@law("the maximum is above each member")
def below_maximum(largest: Maximum, index: Term) -> Condition:
    within = all_of(largest.over.proper(), largest.over.contains(index))
    return implies(within, compare(largest, ">=", largest.at(index)))


@law("functions of independent variables are independent")
def independent_functions(arguments: Family, values: Family) -> Condition:
    index = stand_in(arguments.index)
    outcome = stand_in(Outcomes().variable("outcome"))
    argument = arguments.at(index)
    value = values.at(index)
    if arguments.over != values.over or not (isinstance(argument, Random) and isinstance(value, Random)):
        return TRUE
    if outcome in symbols_in(value.at(outcome).xreplace({argument.at(outcome): sympy.Dummy(real=True)})):
        return TRUE
    name = Str(notions.independent.__name__)
    return implies(applies(Notion(name, arguments)), applies(Notion(name, values)))

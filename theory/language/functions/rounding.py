"""Floors and ceilings."""

from collections.abc import Iterator

import sympy

from theory.language import arithmetic
from theory.language.arithmetic import Real
from theory.language.facts import Fact, integer_gap, law
from theory.language.functions.record import Function, spelt
from theory.language.logic import Compare, Condition, all_of, compare, implies
from theory.language.terms import Term, evidently_integer, evidently_positive


class Floor(Function):
    spelling = sympy.floor

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        if x.is_Rational:
            return sympy.Integer(x.p // x.q)
        return x if evidently_integer(x) else None

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.floor(x)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly and evidently_positive(self.args[0], strictly=False)

    def evidently_integer(self) -> bool:
        return True

    def facts(self) -> Iterator[Fact]:
        yield floor_bounds(self)
        yield integer_gap(self + 1)


@law("the definition of the floor")
def floor_bounds(value: Floor) -> Condition:
    (x,) = value.args
    return all_of(Compare(x, ">=", value), Compare(value + 1, ">", x))


@law()
def integer_is_its_floor(x: Term) -> Condition:
    whole = compare(x, "integer")
    equal = compare(x, "==", Floor(x))
    return all_of(implies(whole, equal), implies(equal, whole))


@spelt(sympy.ceiling)
def _ceiling(x: Term) -> Term:
    return -Floor(-x)

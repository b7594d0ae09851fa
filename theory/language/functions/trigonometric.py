"""sin, cos, atan and the functions that are made of them."""

from collections.abc import Iterator

import sympy

from theory.language import arithmetic
from theory.language.arithmetic import Real
from theory.language.facts import Fact, law
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi
from theory.language.functions.piecewise import Abs
from theory.language.functions.record import SPELLINGS, Function
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, implies
from theory.language.terms import ONE, ZERO, Term

_SINES_AT_RIGHT_ANGLES = (ZERO, ONE, ZERO, -ONE)


def _sine_at_right_angle(x: Term, shift: int) -> Term | None:
    multiple, rest = x.as_coeff_Mul()
    if x == 0 or (rest == Pi() and (2 * multiple).is_Integer):
        return _SINES_AT_RIGHT_ANGLES[(2 * multiple + shift) % 4]
    return None


class Wave(Function, abstract=True):
    """What sin and cos share."""

    def differentiable(self) -> Condition:
        return TRUE

    def facts(self) -> Iterator[Fact]:
        yield wave_is_bounded(self)

    def recurrences(self) -> Iterator[Fact]:
        yield pythagoras(self.args[0])

    def finer_facts(self) -> Iterator[Fact]:
        yield sine_below_line(self.args[0])
        yield wave_signs(self.args[0])

    def facts_beside(self, other: "Wave") -> Iterator[Fact]:
        yield wave_contracts(self, other)


class Sin(Wave):
    spelling = sympy.sin

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return _sine_at_right_angle(x, shift=0)

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.ZERO if arithmetic.sign(x) == 0 else arithmetic.ball(x).sin()

    def slopes(self) -> tuple[Term, ...]:
        return (Cos(self.args[0]),)


class Cos(Wave):
    spelling = sympy.cos

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return _sine_at_right_angle(x, shift=1)

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.ONE if arithmetic.sign(x) == 0 else arithmetic.ball(x).cos()

    def slopes(self) -> tuple[Term, ...]:
        return (-Sin(self.args[0]),)


@law("sin and cos lie in [-1, 1]")
def wave_is_bounded(value: Wave) -> Condition:
    return all_of(Compare(ONE, ">=", value), Compare(value, ">=", -ONE))


@law("Pythagoras")
def pythagoras(x: Term) -> Condition:
    return compare(Sin(x) ** 2 + Cos(x) ** 2, "==", ONE)


@law("|sin x| < |x| unless x = 0")
def sine_below_line(x: Term) -> Condition:
    rightwards = all_of(compare(x, ">", Sin(x)), compare(Sin(x), ">", -x))
    leftwards = all_of(compare(Sin(x), ">", x), compare(-x, ">", Sin(x)))
    at_zero = all_of(compare(Sin(x), "=="), compare(Cos(x), "==", ONE))
    return all_of(
        implies(compare(x, ">"), rightwards),
        implies(compare(ZERO, ">", x), leftwards),
        implies(compare(x, "=="), at_zero),
    )


@law("the signs of sin and cos")
def wave_signs(x: Term) -> Condition:
    arches = [(ZERO, Pi(), Sin(x)), (-Pi(), ZERO, -Sin(x)), (-Pi() / 2, Pi() / 2, Cos(x))]
    arches.append((Pi() / 2, 3 * Pi() / 2, -Cos(x)))
    return all_of(
        *(
            implies(all_of(compare(x, relation, low), compare(high, relation, x)), compare(value, relation))
            for low, high, value in arches
            for relation in (">", ">=")
        )
    )


@law("sin and cos have slopes in [-1, 1]")
def wave_contracts(first: Wave, second: Wave) -> Condition:
    if first.func is not second.func:
        return TRUE
    distance = Abs(first.args[0] - second.args[0])
    return all_of(compare(distance, ">=", first - second), compare(distance, ">=", second - first))


class Atan(Function):
    spelling = sympy.atan

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return x * Pi() / 4 if x in (ZERO, ONE, -ONE) else None

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.ZERO if arithmetic.sign(x) == 0 else arithmetic.ball(x).atan()

    def differentiable(self) -> Condition:
        return TRUE

    def slopes(self) -> tuple[Term, ...]:
        return (Reciprocal(1 + self.args[0] ** 2),)

    def facts(self) -> Iterator[Fact]:
        yield atan_is_bounded(self)
        yield atan_increases_slowly(self.args[0], ZERO)

    def facts_beside(self, other: "Atan") -> Iterator[Fact]:
        yield atan_increases_slowly(self.args[0], other.args[0])


@law("atan lies between -π/2 and π/2")
def atan_is_bounded(value: Atan) -> Condition:
    return all_of(Compare(Pi() / 2, ">", value), Compare(value, ">", -Pi() / 2))


@law("atan has slopes in (0, 1]")
def atan_increases_slowly(x: Term, y: Term) -> Condition:
    rise = Atan(x) - Atan(y)
    return all_of(
        implies(compare(x, ">", y), all_of(compare(rise, ">"), compare(x - y, ">", rise))),
        implies(compare(y, ">", x), all_of(compare(-rise, ">"), compare(y - x, ">", -rise))),
        implies(compare(x, "==", y), compare(rise, "==")),
    )


class Asin(Function):
    spelling = sympy.asin

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return x * Pi() / 2 if x in (ZERO, ONE, -ONE) else None

    @classmethod
    def domain(cls, x: Term) -> Condition:
        return all_of(compare(ONE, ">=", x), compare(x, ">=", -ONE))

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.ZERO if arithmetic.sign(x) == 0 else arithmetic.finite(arithmetic.ball(x).asin())

    def differentiable(self) -> Condition:
        return all_of(compare(ONE, ">", self.args[0]), compare(self.args[0], ">", -ONE))

    def continuous(self) -> Condition:
        return self.domain(*self.args)

    def slopes(self) -> tuple[Term, ...]:
        return (Reciprocal(Root(1 - self.args[0] ** 2, 2)),)

    def facts(self) -> Iterator[Fact]:
        yield asin_inverts(self)


@law("the definition of asin")
def asin_inverts(value: Asin) -> Condition:
    (x,) = value.args
    within = all_of(Compare(Pi() / 2, ">=", value), Compare(value, ">=", -Pi() / 2))
    return implies(Asin.domain(x), all_of(within, Compare(Sin(value), "==", x)))


SPELLINGS[sympy.acos] = lambda x: (Pi() / 2 - Asin(x), Asin.domain(x))
SPELLINGS[sympy.tan] = lambda x: (Sin(x) * Reciprocal(Cos(x)), compare(Cos(x), "!="))

"""exp, log and general powers, which are three views of the graph of exp; and the hyperbolic functions."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy

from theory.language import arithmetic
from theory.language.arithmetic import Real
from theory.language.facts import Fact, law
from theory.language.functions.algebraic import HIGHEST_ROOT, Reciprocal, Root
from theory.language.functions.record import SPELLINGS, Function, spelt
from theory.language.logic import TRUE, Condition, all_of, compare, implies, some_of
from theory.language.terms import (
    ONE,
    ZERO,
    Term,
    evidently_integer,
    evidently_positive,
    factors_of,
    is_too_large,
)

HIGHEST_DEGREE = 64
"""Higher whole powers are not multiplied out."""


class Exp(Function):
    spelling = sympy.exp

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return ONE if x == 0 else None

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.exp(x)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return True

    def differentiable(self) -> Condition:
        return TRUE

    def slopes(self) -> tuple[Term, ...]:
        return (self,)

    def written(self, x: sympy.Expr) -> sympy.Expr:
        return sympy.E if x == 1 else super().written(x)


class Log(Function):
    spelling = sympy.log

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        if isinstance(x, Exp):
            return x.args[0]
        return ZERO if x == 1 else None

    @classmethod
    def domain(cls, x: Term) -> Condition:
        return compare(x, ">")

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.log(x)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return bool(self.args[0].is_Rational and self.args[0] > 1)

    def differentiable(self) -> Condition:
        return self.domain(*self.args)

    def slopes(self) -> tuple[Term, ...]:
        return (Reciprocal(self.args[0]),)


class Power(Function):
    """base^exponent. 0^0 is 1, and a negative base needs an integer exponent. Elsewhere it is 0."""

    takes = (sympy.Expr, sympy.Expr)

    @classmethod
    def simplified(cls, base: Term, exponent: Term) -> Term | None:
        if base == 1:
            return ONE
        if isinstance(base, Exp):
            return Exp(base.args[0] * exponent)
        if not exponent.is_Rational or abs(exponent.p) > HIGHEST_DEGREE or exponent.q > HIGHEST_ROOT:
            return None
        unit = base if exponent.q == 1 else Root(base, exponent.q)
        if is_too_large(unit, exponent.p):
            return None
        return unit**exponent.p if exponent >= 0 else Reciprocal(unit) ** -exponent.p

    @classmethod
    def domain(cls, base: Term, exponent: Term) -> Condition:
        if exponent.is_Rational and exponent.q > 1:
            return compare(base, ">=" if exponent > 0 else ">")
        real = some_of(compare(base, ">="), compare(exponent, "integer"))
        return all_of(real, some_of(compare(base, "!="), compare(exponent, ">=")))

    @staticmethod
    def enclosure(base: Real, exponent: Real) -> Real:
        return arithmetic.power(base, exponent)

    def evidently_positive(self, *, strictly: bool) -> bool:
        even = evidently_integer(self.args[1] / 2)
        return evidently_positive(self.args[0], strictly=strictly) or (even and not strictly)

    def evidently_integer(self) -> bool:
        return all(map(evidently_integer, self.args)) and evidently_positive(self.args[1], strictly=False)

    def differentiable(self) -> Condition:
        return compare(self.args[0], ">")

    def continuous(self) -> Condition:
        """0^y jumps at y = 0."""
        base, exponent = self.args
        return some_of(compare(base, ">"), all_of(compare(base, ">="), compare(exponent, ">")))

    def slopes(self) -> tuple[Term, ...]:
        base, exponent = self.args
        return exponent * self * Reciprocal(base), self * Log(base)

    def facts(self) -> Iterator[Fact]:
        base, exponent = self.args
        yield power_sign(self)
        if not evidently_positive(base):
            yield power_at_special_values(self)
        if not evidently_positive(base, strictly=False) and evidently_integer(exponent):
            yield power_of_opposite(self)

    def finer_facts(self) -> Iterator[Fact]:
        yield power_at_special_values(self)

    def written(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        return sympy.Pow(base, exponent, evaluate=False)


@law()
def power_sign(value: Power) -> Condition:
    return implies(compare(value.args[0], ">"), compare(value, ">"))


@law()
def power_at_special_values(value: Power) -> Condition:
    base, exponent = value.args
    return all_of(
        implies(all_of(compare(base, "=="), compare(exponent, ">")), compare(value, "==")),
        implies(compare(exponent, "=="), compare(value, "==", ONE)),
        implies(compare(exponent, "==", ONE), compare(value, "==", base)),
    )


@law("a whole power of -b is that of b, up to its sign")
def power_of_opposite(value: Power) -> Condition:
    base, exponent = value.args
    mirrored = Power(-base, exponent)
    signs = [1, -1]
    if evidently_integer(exponent / 2) or evidently_integer((exponent + 1) / 2):
        signs = [1] if evidently_integer(exponent / 2) else [-1]
    applies = all_of(compare(ZERO, ">", base), compare(exponent, "integer"))
    return implies(applies, some_of(*(compare(value, "==", sign * mirrored) for sign in signs)))


@law("the law of powers")
def power_step(base: Term, exponent: Term) -> Condition:
    lower = Power(base, exponent)
    return implies(Power.domain(base, exponent), compare(Power(base, exponent + 1), "==", base * lower))


@law("the law of logarithms")
def log_of_product(first: Term, second: Term) -> Condition:
    positive = all_of(compare(first, ">"), compare(second, ">"))
    return implies(positive, compare(Log(first * second), "==", Log(first) + Log(second)))


@law("the law of logarithms")
def log_of_power(base: Term, exponent: Term) -> Condition:
    return implies(compare(base, ">"), compare(Log(Power(base, exponent)), "==", exponent * Log(base)))


class GraphPoint(NamedTuple):
    """Terms with value = exp(exponent) wherever `exists` holds."""

    exponent: Term
    value: Term
    exists: Condition


def graph_point(term: Term) -> GraphPoint:
    """The point that `term` stands for: (log x, x) for log x, and (its logarithm, itself) for any other.

    The logarithm of a product of powers is the sum that the laws of exp give.
    """
    if isinstance(term, Log):
        return GraphPoint(term, term.args[0], compare(term.args[0], ">"))
    exponent = ZERO
    positive: list[Condition] = []
    for factor, count in factors_of(term):
        base, share = _as_power(factor)
        exponent += count * share * Log(base)
        positive.append(compare(base, ">"))
    return GraphPoint(exponent, term, all_of(*positive))


def _as_power(factor: Term) -> tuple[Term, Term]:
    if isinstance(factor, Reciprocal):
        base, exponent = _as_power(factor.args[0])
        return base, -exponent
    if isinstance(factor, Root):
        return factor.args[0], 1 / factor.args[1]
    return factor.args if isinstance(factor, Power) else (factor, ONE)


def _both(first: Term, second: Term) -> tuple[GraphPoint, GraphPoint, Condition]:
    a = graph_point(first)
    b = graph_point(second)
    return a, b, all_of(a.exists, b.exists)


@law("exp and log increase")
def exp_increases(first: Term, second: Term) -> Condition:
    a, b, exist = _both(first, second)
    weakly = implies(compare(a.exponent, ">=", b.exponent), compare(a.value, ">=", b.value))
    strictly = implies(compare(a.exponent, ">", b.exponent), compare(a.value, ">", b.value))
    return all_of(implies(exist, weakly), implies(exist, strictly))


@law("the laws of exp and log")
def equal_exponents(first: Term, second: Term) -> Condition:
    a, b, exist = _both(first, second)
    return implies(all_of(exist, compare(a.exponent, "==", b.exponent)), compare(a.value, "==", b.value))


@law("the laws of exp and log")
def equal_values(first: Term, second: Term) -> Condition:
    a, b, exist = _both(first, second)
    return implies(all_of(exist, compare(a.value, "==", b.value)), compare(a.exponent, "==", b.exponent))


@law("exp lies above its tangents")
def exp_above_tangent(at: Term, other: Term) -> Condition:
    a, b, exist = _both(at, other)
    tangent = a.value * (1 + b.exponent - a.exponent)
    strictly = some_of(compare(b.value, ">", tangent), compare(b.exponent, "==", a.exponent))
    return all_of(implies(exist, compare(b.value, ">=", tangent)), implies(exist, strictly))


@law("Taylor's bound on exp")
def exp_taylor(term: Term) -> Condition:
    u, value, exists = graph_point(term)
    quadratic = 1 + u + u**2 / 2
    return all_of(
        implies(exists, compare(value, ">=", quadratic + u**3 / 6)),
        implies(all_of(exists, compare(u, ">")), compare(value, ">", quadratic)),
        implies(all_of(exists, compare(ZERO, ">", u)), compare(quadratic, ">", value)),
    )


@law("Padé's bound on exp")
def exp_pade(term: Term) -> Condition:
    u, value, exists = graph_point(term)
    return all_of(
        implies(all_of(exists, compare(u, ">")), compare(2 + u, ">", value * (2 - u))),
        implies(all_of(exists, compare(ZERO, ">", u)), compare(value * (2 - u), ">", 2 + u)),
    )


def _read_log(x: Term, base: Term | None = None) -> tuple[Term, Condition]:
    if base is None:
        return Log(x), Log.domain(x)
    exists = all_of(Log.domain(x), Log.domain(base), compare(base, "!=", ONE))
    return Log(x) * Reciprocal(Log(base)), exists


SPELLINGS[sympy.log] = _read_log
SPELLINGS[sympy.Pow] = lambda base, exponent: (Power(base, exponent), Power.domain(base, exponent))


@spelt(type(sympy.E))
def _euler() -> Term:
    return Exp(ONE)


@spelt(sympy.sinh)
def _sinh(x: Term) -> Term:
    return (Exp(x) - Exp(-x)) / 2


@spelt(sympy.cosh)
def _cosh(x: Term) -> Term:
    return (Exp(x) + Exp(-x)) / 2


@spelt(sympy.tanh)
def _tanh(x: Term) -> Term:
    return (Exp(x) - Exp(-x)) * Reciprocal(Exp(x) + Exp(-x))

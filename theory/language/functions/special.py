"""The gamma function and the error function."""

from collections.abc import Iterator

import sympy

from theory.language import arithmetic
from theory.language.arithmetic import Real
from theory.language.facts import Fact, law
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi
from theory.language.functions.counting import Factorial, natural, near_stirling
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.functions.record import Function, spelt
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, implies, some_of
from theory.language.terms import ONE, ZERO, Term, evidently_positive


class Gamma(Function):
    """Γ(x). At its poles it is 1."""

    spelling = sympy.gamma

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return Factorial(x - 1) if natural(x - 1) == TRUE else None

    @classmethod
    def domain(cls, x: Term) -> Condition:
        return some_of(compare(x, ">"), compare(x, "fractional"))

    @staticmethod
    def enclosure(x: Real) -> Real:
        if arithmetic.sign(x) != 1:
            return arithmetic.finite(arithmetic.ball(x).gamma())
        return arithmetic.exp(arithmetic.ball(x).lgamma())

    def evidently_positive(self, *, strictly: bool) -> bool:
        return evidently_positive(self.args[0])

    def facts(self) -> Iterator[Fact]:
        yield gamma_sign(self.args[0])

    def finer_facts(self) -> Iterator[Fact]:
        yield gamma_between_one_and_two(self.args[0])

    def estimates(self) -> Iterator[Fact]:
        yield stirling_for_gamma(self.args[0])

    def facts_beside(self, other: "Gamma") -> Iterator[Fact]:
        for low, high in ((self.args[0], other.args[0]), (other.args[0], self.args[0])):
            step = high - low
            if step.is_Rational and 0 < step <= 1:
                yield gamma_step(low)
                yield gamma_is_log_convex(low, step)


@law()
def gamma_sign(x: Term) -> Condition:
    return implies(compare(x, ">"), compare(Gamma(x), ">"))


@law("Γ(x + 1) = x Γ(x)")
def gamma_step(x: Term) -> Condition:
    return implies(compare(x, ">"), compare(Gamma(x + 1), "==", x * Gamma(x)))


@law("Wendel's inequality, from the convexity of log Γ", cited=True)
def gamma_is_log_convex(x: Term, step: Term) -> Condition:
    applies = all_of(compare(x, ">"), compare(step, ">="), compare(ONE, ">=", step))
    above = compare(Power(x, step) * Gamma(x), ">=", Gamma(x + step))
    return implies(
        applies, all_of(above, compare(Power(x + step, 1 - step) * Gamma(x + step), ">=", x * Gamma(x)))
    )


@law("Γ is at most 1 between 1 and 2")
def gamma_between_one_and_two(x: Term) -> Condition:
    return implies(all_of(compare(x, ">=", ONE), compare(2, ">=", x)), compare(ONE, ">=", Gamma(x)))


@law("Stirling's bounds", cited=True)
def stirling_for_gamma(x: Term) -> Condition:
    return implies(compare(x, ">"), near_stirling(Log(Gamma(x)) + Log(x), x))


class Erf(Function):
    spelling = sympy.erf

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        return ZERO if x == 0 else None

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.ZERO if arithmetic.sign(x) == 0 else arithmetic.ball(x).erf()

    def differentiable(self) -> Condition:
        return TRUE

    def slopes(self) -> tuple[Term, ...]:
        return (2 * Exp(-(self.args[0] ** 2)) * Reciprocal(Root(Pi(), 2)),)

    def facts(self) -> Iterator[Fact]:
        yield erf_is_bounded(self)

    def finer_facts(self) -> Iterator[Fact]:
        yield gaussian_tail(self)

    def facts_beside(self, other: "Erf") -> Iterator[Fact]:
        yield erf_increases(self.args[0], other.args[0])
        yield erf_increases(other.args[0], self.args[0])


@law("erf lies between -1 and 1, and has the sign of its argument")
def erf_is_bounded(value: Erf) -> Condition:
    (x,) = value.args
    signs = [
        implies(compare(s * x, relation), compare(s * value, relation))
        for s in (1, -1)
        for relation in (">", ">=")
    ]
    return all_of(Compare(ONE, ">", value), Compare(value, ">", -ONE), *signs)


@law("erf increases")
def erf_increases(x: Term, y: Term) -> Condition:
    return all_of(
        *(implies(compare(x, relation, y), compare(Erf(x), relation, Erf(y))) for relation in (">", ">="))
    )


@law("the bounds of Chernoff and Mills on a Gaussian tail", cited=True)
def gaussian_tail(value: Erf) -> Condition:
    (x,) = value.args
    density = Exp(-(x**2))
    bounds = all_of(
        compare(density, ">=", 1 - value), compare(density, ">=", Root(Pi(), 2) * x * (1 - value))
    )
    return implies(compare(x, ">="), bounds)


@spelt(sympy.erfc)
def _erfc(x: Term) -> Term:
    return 1 - Erf(x)

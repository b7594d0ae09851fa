"""Factorials, binomial coefficients and harmonic numbers, of natural numbers."""

from collections.abc import Iterator

import sympy
from flint import arb, fmpq, fmpz

from theory.language import arithmetic
from theory.language.arithmetic import Real, Unknown
from theory.language.facts import Fact, law
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.constants import Pi
from theory.language.functions.exponential import Log
from theory.language.functions.record import Function
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, implies
from theory.language.terms import ONE, ZERO, Term

_LARGEST_EXACT = 2000
"""Larger counts are enclosed through the gamma function, and not multiplied out."""
_LARGEST_WRITTEN = 20
_LONGEST_PRODUCT = 12


def natural(*counts: Term) -> Condition:
    return all_of(*(all_of(compare(count, ">="), compare(count, "integer")) for count in counts))


def _is_small(count: Term) -> bool:
    return bool(count.is_Integer and 0 <= count <= _LARGEST_WRITTEN)


def _exact_count(count: Real) -> int | None:
    """`count` if it is small enough for exact arithmetic. A number that is no count is refused."""
    if arithmetic.sign(count) not in (0, 1) or (isinstance(count, fmpq) and count.q != 1):
        raise Unknown
    return int(count.p) if isinstance(count, fmpq) and count <= _LARGEST_EXACT else None


class Factorial(Function):
    """n!. Between the integers it is Γ(n + 1), and for a negative n it is 1."""

    spelling = sympy.factorial

    @classmethod
    def simplified(cls, count: Term) -> Term | None:
        return sympy.factorial(count) if _is_small(count) else None

    @classmethod
    def domain(cls, count: Term) -> Condition:
        return natural(count)

    @staticmethod
    def enclosure(count: Real) -> Real:
        exact = _exact_count(count)
        if exact is not None:
            return fmpq(fmpz.fac_ui(exact))
        return arithmetic.exp((arithmetic.ball(count) + 1).lgamma())

    def evidently_positive(self, *, strictly: bool) -> bool:
        return True

    def evidently_integer(self) -> bool:
        return compare(self.args[0], "integer") == TRUE

    def facts(self) -> Iterator[Fact]:
        yield factorial_start(self)

    def recurrences(self) -> Iterator[Fact]:
        yield factorial_step(self)

    def estimates(self) -> Iterator[Fact]:
        yield stirling(*self.args)


@law()
def factorial_start(value: Factorial) -> Condition:
    (count,) = value.args
    at_zero = implies(compare(count, "=="), Compare(value, "==", ONE))
    return all_of(at_zero, implies(natural(count), Compare(value, ">=", ONE)))


@law("the definition of the factorial")
def factorial_step(value: Factorial) -> Condition:
    (count,) = value.args
    positive = all_of(compare(count, "integer"), compare(count, ">=", ONE))
    return implies(positive, Compare(value, "==", count * Factorial(count - 1)))


class Binomial(Function):
    """n! / (k! (n - k)!), and 0 where k > n or either is negative."""

    spelling = sympy.binomial
    takes = (sympy.Expr, sympy.Expr)

    @classmethod
    def simplified(cls, count: Term, chosen: Term) -> Term | None:
        return sympy.binomial(count, chosen) if _is_small(count) and _is_small(chosen) else None

    @classmethod
    def domain(cls, count: Term, chosen: Term) -> Condition:
        return natural(count, chosen)

    @staticmethod
    def enclosure(count: Real, chosen: Real) -> Real:
        whole = Factorial.enclosure(count)
        part = Factorial.enclosure(chosen)
        rest = arithmetic.subtract(count, chosen)
        if arithmetic.sign(rest) == -1:
            return arithmetic.ZERO
        divisor = arithmetic.multiply(part, Factorial.enclosure(rest))
        return arithmetic.multiply(whole, arithmetic.reciprocal(divisor))

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly

    def evidently_integer(self) -> bool:
        return all(compare(argument, "integer") == TRUE for argument in self.args)

    def facts(self) -> Iterator[Fact]:
        chosen = self.args[1]
        if chosen.is_Integer and 0 <= chosen <= _LONGEST_PRODUCT:
            yield binomial_polynomial(self)

    def recurrences(self) -> Iterator[Fact]:
        if not self.args[1].is_Integer:
            yield binomial_by_factorials(self)

    def estimates(self) -> Iterator[Fact]:
        yield binomial_bounds(*self.args)


@law("the definition of the binomial coefficient")
def binomial_polynomial(value: Binomial) -> Condition:
    count, chosen = value.args
    if not (chosen.is_Integer and 0 <= chosen <= _LONGEST_PRODUCT):
        return TRUE
    polynomial = sympy.Mul(*((count - step) / (step + 1) for step in range(chosen)))
    return implies(natural(count), Compare(value, "==", polynomial))


@law("the definition of the binomial coefficient")
def binomial_by_factorials(value: Binomial) -> Condition:
    count, chosen = value.args
    product = value * Factorial(chosen) * Factorial(count - chosen)
    within = all_of(natural(count, chosen), compare(count, ">=", chosen))
    beyond = all_of(natural(count, chosen), compare(chosen, ">", count))
    return all_of(
        implies(within, Compare(product, "==", Factorial(count))), implies(beyond, Compare(value, "=="))
    )


@law("Stirling's bounds", cited=True)
def stirling(count: Term) -> Condition:
    logarithm = Log(Factorial(count))
    crude = compare(1 + (count + sympy.S.Half) * Log(count) - count, ">=", logarithm)
    return implies(natural(count - 1), all_of(near_stirling(logarithm, count), crude))


def near_stirling(logarithm: Term, x: Term) -> Condition:
    leading = (x + sympy.S.Half) * Log(x) - x + Log(2 * Pi()) / 2
    return all_of(compare(logarithm, ">", leading), compare(leading + Reciprocal(x) / 12, ">", logarithm))


@law("a binomial coefficient lies between (n/k)^k and n^k / k!, and below 2^n", cited=True)
def binomial_bounds(count: Term, chosen: Term) -> Condition:
    logarithm = Log(Binomial(count, chosen))
    above = compare(chosen * Log(count) - Log(Factorial(chosen)), ">=", logarithm)
    below = compare(logarithm, ">=", chosen * (Log(count) - Log(chosen)))
    bounds = all_of(
        compare(Binomial(count, chosen), ">"), above, below, compare(count * Log(2), ">=", logarithm)
    )
    return implies(all_of(natural(count, chosen - 1), compare(count, ">=", chosen)), bounds)


class Harmonic(Function):
    """1 + 1/2 + ... + 1/n. Between the integers it is ψ(n + 1) + γ."""

    spelling = sympy.harmonic

    @classmethod
    def simplified(cls, count: Term) -> Term | None:
        return sympy.harmonic(count) if _is_small(count) else None

    @classmethod
    def domain(cls, count: Term) -> Condition:
        return natural(count)

    @staticmethod
    def enclosure(count: Real) -> Real:
        exact = _exact_count(count)
        if exact is not None:
            return fmpq.harmonic(exact)
        return (arithmetic.ball(count) + 1).digamma() + arb.const_euler()

    def facts(self) -> Iterator[Fact]:
        yield harmonic_start(self)

    def recurrences(self) -> Iterator[Fact]:
        yield harmonic_step(self)


@law()
def harmonic_start(value: Harmonic) -> Condition:
    (count,) = value.args
    at_zero = implies(compare(count, "=="), Compare(value, "=="))
    return all_of(at_zero, implies(natural(count), Compare(value, ">=", ZERO)))


@law("the definition of the harmonic number")
def harmonic_step(value: Harmonic) -> Condition:
    (count,) = value.args
    positive = all_of(compare(count, "integer"), compare(count, ">=", ONE))
    return implies(positive, Compare(value, "==", Harmonic(count - 1) + Reciprocal(count)))

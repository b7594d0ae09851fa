"""Reciprocals and roots."""

from collections.abc import Iterator

import sympy
from flint import fmpq

from theory.language import arithmetic
from theory.language.arithmetic import Real
from theory.language.facts import Fact, law
from theory.language.formulas import Unsupported
from theory.language.functions.record import Function
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, implies
from theory.language.terms import ONE, ZERO, Term, evidently_positive, factors_of

HIGHEST_ROOT = 12
"""Higher roots are read as general powers: z3 is slow on polynomials of such a degree."""


class Reciprocal(Function):
    """1/x, and 0 at 0. With that value, the reciprocal of a product is the product of the reciprocals."""

    is_fixed_by_facts = True

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        if x.is_Rational:
            return ZERO if x == 0 else 1 / x
        if x.is_Mul or x.is_Pow:
            return sympy.Mul(*(cls(base) ** count for base, count in factors_of(x)))
        return x.args[0] if isinstance(x, Reciprocal) else None

    @classmethod
    def domain(cls, x: Term) -> Condition:
        return compare(x, "!=")

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.reciprocal(x)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return evidently_positive(self.args[0], strictly=strictly)

    def differentiable(self) -> Condition:
        return self.domain(*self.args)

    def slopes(self) -> tuple[Term, ...]:
        return (-(self**2),)

    def facts(self) -> Iterator[Fact]:
        yield reciprocal_inverts(self)
        yield reciprocal_sign(self)

    def written(self, x: sympy.Expr) -> sympy.Expr:
        return sympy.Pow(x, -1, evaluate=False)


@law()
def reciprocal_inverts(value: Reciprocal) -> Condition:
    (x,) = value.args
    return implies(compare(x, "!="), Compare(x * value, "==", ONE))


@law()
def reciprocal_sign(value: Reciprocal) -> Condition:
    (x,) = value.args
    above = implies(compare(x, ">"), compare(value, ">"))
    return all_of(above, implies(compare(ZERO, ">", x), compare(ZERO, ">", value)))


class Root(Function):
    """The nonnegative root of x of a whole degree, and 0 for a negative x."""

    takes = (sympy.Expr, sympy.Integer)
    is_fixed_by_facts = True

    @classmethod
    def simplified(cls, x: Term, degree: sympy.Integer) -> Term | None:
        if not 2 <= degree <= HIGHEST_ROOT:
            raise Unsupported(f"there is no root of degree {degree}")
        if not x.is_Rational or x < 0:
            return None
        root = sympy.Rational(*(sympy.integer_nthroot(part, int(degree))[0] for part in (x.p, x.q)))
        return root if root**degree == x else None

    @classmethod
    def domain(cls, x: Term, degree: Term) -> Condition:
        return compare(x, ">=")

    @staticmethod
    def enclosure(x: Real, degree: fmpq) -> Real:
        return arithmetic.power(x, 1 / degree)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly or evidently_positive(self.args[0])

    def differentiable(self) -> Condition:
        return compare(self.args[0], ">")

    def continuous(self) -> Condition:
        return TRUE

    def slopes(self) -> tuple[Term, ...]:
        degree = self.args[1]
        return Reciprocal(self) ** (degree - 1) / degree, ZERO

    def facts(self) -> Iterator[Fact]:
        yield root_power(self)
        yield root_sign(self)

    def written(self, x: sympy.Expr, degree: sympy.Expr) -> sympy.Expr:
        return sympy.Pow(x, 1 / degree, evaluate=False)


@law()
def root_power(value: Root) -> Condition:
    x, degree = value.args
    return implies(compare(x, ">="), Compare(value**degree, "==", x))


@law()
def root_sign(value: Root) -> Condition:
    return implies(compare(value.args[0], ">"), compare(value, ">"))

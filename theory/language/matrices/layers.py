"""Terms of matrix sequences, and activations, with the two laws that bound an activation."""

from collections.abc import Callable
from typing import Any, ClassVar

import sympy
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

from theory import layers
from theory.language.facts import law
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Root
from theory.language.functions.piecewise import Abs
from theory.language.logic import Condition, all_of, compare, implies, ranging
from theory.language.matrices.algebra import Factor, Matrix, Transposed, dimension, product
from theory.language.matrices.measures import Frobenius
from theory.language.matrices.reading import MATRIX_READERS, matrix_of
from theory.language.meaning import Reader, reads
from theory.language.ranges import Reals
from theory.language.terms import Binder, Bound, Term, stand_in


class Member(Factor):
    """One matrix of each shape, for each sequence and each value of its arguments."""

    takes = (AppliedUndef, sympy.Expr, sympy.Expr)
    is_plain = True

    @property
    def shape(self) -> tuple[Term, Term]:
        return self.args[1], self.args[2]

    def transposed(self) -> Factor:
        return Transposed(self)

    def written(self, *arguments: sympy.Basic) -> sympy.Basic:
        return layers.Labelled(*arguments)


class Curve(Binder):
    """A function of one real, as an argument of `Shaped`. As a number it is 0."""

    takes = (sympy.Expr, Reals, Bound)

    @staticmethod
    def notation(body: sympy.Expr, limits: tuple[sympy.Expr, ...]) -> sympy.Lambda:
        return sympy.Lambda(limits[0], body)


class Activated(Factor):
    """A function at each entry of a matrix. Each name stands for one with slopes between -1 and 1."""

    takes: ClassVar[tuple[Any, ...]] = (Str, Matrix)

    @property
    def argument(self) -> Matrix:
        return self.args[1]

    @property
    def shape(self) -> tuple[Term, Term]:
        return self.argument.shape

    def of(self, matrix: Matrix) -> "Activated":
        """The same function at the entries of another matrix."""
        return self.func(self.args[0], matrix, *self.args[2:])

    def transposed(self) -> Factor:
        return self.of(self.argument.transposed())

    def example(self, entry: Term) -> Term:
        """A value that the function may take, for a point that meets a claim's hypotheses."""
        return entry

    def written(self, *arguments: sympy.Basic) -> sympy.Basic:
        return layers.Activated(*arguments)


class Shaped(Activated):
    """The function is a curve, whatever its slopes. The name is only displayed."""

    takes = (Str, Matrix, Curve)

    def example(self, entry: Term) -> Term:
        return self.args[2].at(entry)


@reads(layers.Labelled, table=MATRIX_READERS)
def _member(reader: Reader, matrix: layers.Labelled) -> Matrix:
    return product(Member(*map(reader.term, matrix.args)))


@reads(layers.Activated, table=MATRIX_READERS)
def _activated(reader: Reader, matrix: layers.Activated) -> Matrix:
    name, argument, *formula = matrix.args
    if not formula:
        return product(Activated(name, matrix_of(reader, argument)))
    ((variable,), body) = formula[0].args
    entry = stand_in(Reals().variable("t"))
    inner = reader.inside({variable: entry})
    curve = Curve.of(entry, Reals(), inner.term(body))
    reader.throughout(entry, Reals(), inner.domain)
    return product(Shaped(name, matrix_of(reader, argument), curve))


def _distance(first: Factor, second: Factor) -> Term:
    return Frobenius(product(first).plus(product(second), -1))


@law("the activation has slopes of at most 1")
def nonexpansive(value: Activated, other: Matrix) -> Condition:
    if isinstance(value, Shaped):
        raise Unsupported("the slopes of a curve have to be shown")
    return compare(_distance(value.argument, other), ">=", _distance(value, value.of(other)))


def _taken_apart(side: Factor) -> tuple[Callable[[Term], Term], Factor]:
    return (side.example, side.argument) if isinstance(side, Shaped) else (lambda entry: entry, side)


@law("entry by entry")
def entrywise_distance(first: Factor, second: Factor, slope: Term, offset: Term) -> Condition:
    """From |f(s) - g(t)| <= slope |s - t| + offset, to f(A) - g(B). A side without a curve is A or B itself.

    No entry of B is larger than its norm. The last step is Minkowski's inequality.
    """
    (f, A), (g, B) = map(_taken_apart, (first, second))
    s = stand_in(Reals().variable("s"))
    t = stand_in(Reals().variable("t"))
    near = compare(slope * Abs(s - t) + offset, ">=", Abs(f(s) - g(t)))
    each = implies(compare(Frobenius(product(B)), ">=", Abs(t)), near)
    applies = all_of(
        compare(slope, ">="), compare(offset, ">="), ranging(s, Reals(), ranging(t, Reals(), each))
    )
    entries = sympy.Mul(*map(dimension, first.shape))
    bound = slope * _distance(A, B) + offset * Root(entries, 2)
    return implies(applies, compare(bound, ">=", _distance(first, second)))

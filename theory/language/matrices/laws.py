"""The theorems of linear algebra that a proof may cite."""

import sympy

from theory.language.facts import law
from theory.language.formulas import Unsupported
from theory.language.functions.counting import natural
from theory.language.functions.exponential import Power
from theory.language.functions.piecewise import Abs
from theory.language.logic import Compare, Condition, all_of, compare, implies
from theory.language.matrices.algebra import Inverse, Matrix, MatrixPower, dimension, identity, product, total
from theory.language.matrices.measures import (
    Determinant,
    Frobenius,
    LeastEigenvalue,
    Norm,
    Nuclear,
    Spectral,
    Trace,
    inner,
)
from theory.language.terms import ONE, ZERO, Term


def is_symmetric(matrix: Matrix) -> Condition:
    return compare(Frobenius(matrix.plus(matrix.transposed(), -1)), "==")


def _within(bound: Term, value: Term) -> Condition:
    return all_of(compare(bound, ">=", value), compare(bound, ">=", -value))


def _equal(first: Matrix, second: Matrix) -> Condition:
    return all_of(*(compare(number, "==") for number in first.plus(second, -1).multiplied_out().values()))


@law()
def squared_norm(matrix: Matrix) -> Condition:
    return compare(Frobenius(matrix) ** 2, "==", inner(matrix, matrix))


@law()
def inner_square(matrix: Matrix) -> Condition:
    return Compare(inner(matrix, matrix), ">=", ZERO)


@law("Cauchy-Schwarz")
def cauchy_schwarz(first: Matrix, second: Matrix) -> Condition:
    return _within(Frobenius(first) * Frobenius(second), inner(first, second))


@law("Hölder's inequality", cited=True)
def trace_duality(first: Matrix, second: Matrix) -> Condition:
    return _within(Spectral(first) * Nuclear(second), inner(first, second))


@law("Hölder's inequality", cited=True)
def nuclear_of_product(first: Matrix, second: Matrix) -> Condition:
    return compare(Frobenius(first) * Frobenius(second), ">=", Nuclear(product(first, second)))


@law("the order of the norms, and their ratios at full rank", cited=True)
def norms_in_order(matrix: Matrix) -> Condition:
    spectral = Spectral(matrix)
    frobenius = Frobenius(matrix)
    nuclear = Nuclear(matrix)
    pairs = [(frobenius, spectral), (nuclear, frobenius), (spectral * nuclear, frobenius**2)]
    for rank in map(dimension, matrix.shape):
        pairs += [
            (rank * spectral**2, frobenius**2),
            (rank * frobenius**2, nuclear**2),
            (rank * spectral, nuclear),
        ]
    return all_of(*(compare(larger, ">=", smaller) for larger, smaller in pairs))


@law("the triangle inequality, and that a factor multiplies a norm by at most its spectral norm", cited=True)
def norm_of_sum(
    value: Norm, summands: tuple[tuple[Term, tuple[Matrix, ...], Matrix, tuple[Matrix, ...]], ...]
) -> Condition:
    """Each summand is a number, the factors before a special one, that one, and the factors after it."""
    parts = []
    bound = ZERO
    for number, before, special, after in summands:
        parts.append(product(*before, special, *after).scaled(number))
        bound += Abs(number) * sympy.Mul(*map(Spectral, before + after)) * value.func(special)
    if total(parts).shape != value.matrix.shape:
        raise Unsupported("a sum has another shape than the matrix that it should equal")
    return implies(_equal(value.matrix, total(parts)), compare(bound, ">=", value))


@law("the singular values of AᵀA are the squares of A's", cited=True)
def norms_of_gram_matrix(matrix: Matrix) -> Condition:
    gram = product(matrix.transposed(), matrix)
    return all_of(
        compare(Spectral(gram), "==", Spectral(matrix) ** 2),
        compare(Nuclear(gram), "==", Frobenius(matrix) ** 2),
        compare(LeastEigenvalue(gram), ">="),
    )


@law("the definition of the inverse")
def inverse_inverts(inverse: Inverse) -> Condition:
    (matrix,) = inverse.args
    residuals = [
        product(*pair).plus(identity(matrix.shape[0]), -1) for pair in ((matrix, inverse), (inverse, matrix))
    ]
    vanish = (
        compare(kind(residual), "==") for residual in residuals for kind in (Spectral, Frobenius, Nuclear)
    )
    conditioned = compare(Spectral(matrix) * Spectral(product(inverse)), ">=", ONE)
    return implies(compare(Determinant(matrix), "!="), all_of(*vanish, conditioned))


@law("the norm of a power is at most the power of the norm", cited=True)
def norm_of_power(power: MatrixPower) -> Condition:
    matrix, exponent = power.args
    return implies(
        natural(exponent), compare(Power(Spectral(matrix), exponent), ">=", Spectral(product(power)))
    )


@law("the eigenvalues bound the trace, and the norm bounds them", cited=True)
def least_eigenvalue_bounds(matrix: Matrix) -> Condition:
    least = LeastEigenvalue(matrix)
    below_trace = compare(Trace(matrix), ">=", dimension(matrix.shape[0]) * least)
    return all_of(_within(Spectral(matrix), least), below_trace)


@law("a positive definite matrix has a positive determinant, and a positive definite inverse", cited=True)
def definite_is_invertible(matrix: Matrix) -> Condition:
    follows = all_of(
        compare(Determinant(matrix), ">"), compare(LeastEigenvalue(product(Inverse(matrix))), ">")
    )
    return implies(compare(LeastEigenvalue(matrix), ">"), follows)


@law("Weyl's inequality", cited=True)
def least_eigenvalue_of_sum(matrix: Matrix, summands: tuple[tuple[Term, Matrix], ...]) -> Condition:
    positive = all_of(*(compare(number, ">=") for number, _ in summands))
    equal = _equal(matrix, total(summand.scaled(number) for number, summand in summands))
    bound = sympy.Add(*(number * LeastEigenvalue(summand) for number, summand in summands))
    return implies(all_of(positive, equal), compare(LeastEigenvalue(matrix), ">=", bound))


@law("Rayleigh's bounds on a quadratic form", cited=True)
def quadratic_form(matrix: Matrix, other: Matrix) -> Condition:
    form = product(other.transposed(), matrix, other)
    least = LeastEigenvalue(matrix)
    return all_of(
        compare(Trace(form), ">=", least * inner(other, other)),
        compare(Spectral(matrix) * inner(other, other), ">=", Trace(form)),
        implies(compare(least, ">="), compare(LeastEigenvalue(form), ">=")),
    )


@law("the trace against a semidefinite matrix", cited=True)
def trace_against_semidefinite(matrix: Matrix, weight: Matrix) -> Condition:
    paired = Trace(product(matrix, weight))
    below = compare(paired, ">=", LeastEigenvalue(matrix) * Trace(weight))
    semidefinite = all_of(is_symmetric(weight), compare(LeastEigenvalue(weight), ">="))
    return implies(semidefinite, all_of(below, compare(Spectral(matrix) * Trace(weight), ">=", paired)))


@law("inversion reverses the order of positive definite matrices", cited=True)
def inverse_reverses_order(smaller: Matrix, larger: Matrix) -> Condition:
    definite = all_of(is_symmetric(smaller), is_symmetric(larger), compare(LeastEigenvalue(smaller), ">"))
    before = LeastEigenvalue(larger.plus(smaller, -1))
    after = LeastEigenvalue(product(Inverse(smaller)).plus(product(Inverse(larger)), -1))
    return all_of(
        implies(all_of(definite, compare(before, ">")), compare(after, ">")),
        implies(all_of(definite, compare(before, ">=")), compare(after, ">=")),
    )

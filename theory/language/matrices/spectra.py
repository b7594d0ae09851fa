"""A matrix that is built from one letter A acts on each singular vector of A as one function of a number.

Let A v = σ u. Then AᵀA + I takes v to (σ² + 1) v, and its inverse takes v to v / (σ² + 1). Reading a
matrix in that way gives its own singular values. A symmetric letter has eigenvectors, for which u is v.
"""

from collections.abc import Iterator

import sympy

from theory.language.facts import Fact, law
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.counting import natural
from theory.language.functions.exponential import Power
from theory.language.functions.piecewise import Abs, choose
from theory.language.logic import Compare, Condition, all_of, compare, implies
from theory.language.matrices.algebra import (
    Factor,
    Inverse,
    Letter,
    Matrix,
    MatrixPower,
    SymmetricLetter,
    Transposed,
    dimension,
    product,
)
from theory.language.matrices.measures import (
    Determinant,
    Frobenius,
    LeastEigenvalue,
    Measure,
    Nuclear,
    Spectral,
    Trace,
)
from theory.language.ranges import Integers
from theory.language.terms import ONE, ZERO, Node, Term
from theory.language.totals import Product, Sum


class SpectralValue(Node):
    """A singular value of a letter, one for each column; of a symmetric one, an eigenvalue.

    The second argument numbers them. A number out of range names the first.
    """

    takes = (Letter | Transposed, sympy.Expr)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly and not isinstance(self.args[0], SymmetricLetter)

    def facts(self) -> Iterator[Fact]:
        yield spectral_value_bounds(self)

    def written(self, letter: sympy.Basic, place: sympy.Expr) -> sympy.Basic:
        name = "lambda" if isinstance(self.args[0], SymmetricLetter) else "sigma"
        return sympy.Function(name)(letter, place)


class Extremal(Node):
    """The number of a spectral value of the letter at which the measure is attained, if there is one."""

    takes = (Measure, Letter | Transposed)

    def written(self, *arguments: sympy.Basic) -> sympy.Basic:
        return sympy.Symbol("i_*")


@law()
def spectral_value_bounds(value: SpectralValue) -> Condition:
    matrix = product(value.args[0])
    bounds: list[Condition] = [Compare(Spectral(matrix), ">=", value)]
    if isinstance(value.args[0], SymmetricLetter):
        bounds += [Compare(value, ">=", LeastEigenvalue(matrix)), Compare(value, ">=", -Spectral(matrix))]
    if matrix.shape[0] == matrix.shape[1]:
        bounds.append(implies(compare(Determinant(matrix), "!="), Compare(value, "!=")))
    return all_of(*bounds)


@law("the spectral theorem", cited=True)
def by_spectrum(value: Measure, letter: Letter | Transposed) -> Condition:
    """`value` in terms of the spectral values of `letter`. Its matrix must start on the letter's columns."""
    if value.matrix.shape[1] != letter.shape[1]:
        raise Unsupported("a matrix does not act on the columns of the letter")
    over = Integers(ONE, dimension(letter.shape[1]))
    index = sympy.Dummy("index", integer=True, positive=True)
    typical, crosses = _image(value.matrix, letter, SpectralValue(letter, index), crossed=False)
    extreme, _ = _image(value.matrix, letter, SpectralValue(letter, Extremal(value, letter)), crossed=False)
    if crosses and isinstance(value, Trace | Determinant | LeastEigenvalue):
        raise Unsupported("a matrix is not a function of AᵀA")
    equal = {
        Spectral: (value, Abs(extreme)),
        LeastEigenvalue: (value, extreme),
        Frobenius: (value**2, Sum.of(index, over, typical**2)),
        Nuclear: (value, Sum.of(index, over, Abs(typical))),
        Trace: (value, Sum.of(index, over, typical)),
        Determinant: (value, Product.of(index, over, typical)),
    }[value.func]
    return Compare(equal[0], "==", equal[1])


@law("the spectral theorem", cited=True)
def top_of_spectrum(value: Spectral, letter: Letter | Transposed) -> Condition:
    """The norm of a letter is one of its singular values."""
    if isinstance(letter, SymmetricLetter) or value.matrix.shape[1] != letter.shape[1]:
        raise Unsupported("a matrix does not act on the singular vectors of the letter")
    image, _ = _image(value.matrix, letter, Spectral(product(letter)), crossed=False)
    return compare(value, ">=", Abs(image))


@law("the spectral theorem", cited=True)
def extreme_of_spectrum(value: Spectral | LeastEigenvalue, at: SpectralValue) -> Condition:
    """A norm or a least eigenvalue bounds what its matrix does to each singular vector of the letter."""
    letter = at.args[0]
    if value.matrix.shape[1] != letter.shape[1]:
        raise Unsupported("a matrix does not act on the columns of the letter")
    image, crosses = _image(value.matrix, letter, at, crossed=False)
    if isinstance(value, Spectral):
        return compare(value, ">=", Abs(image))
    if crosses:
        raise Unsupported("a matrix is not a function of AᵀA")
    return compare(image, ">=", value)


def _image(matrix: Matrix, letter: Factor, number: Term, *, crossed: bool) -> tuple[Term, bool]:
    """What `matrix` multiplies a singular vector by, which is a u if `crossed`; and if the result is a u."""
    image = ZERO
    ends = set()
    for word, coefficient in matrix.multiplied_out().items():
        side = crossed
        for factor in reversed(word):
            gain, side = _gain(factor, letter, number, side)
            coefficient *= gain
        image += coefficient
        ends.add(side)
    if len(ends) != 1:
        raise Unsupported("a matrix mixes left and right singular vectors")
    return image, ends.pop()


def _gain(factor: Factor, letter: Factor, number: Term, crossed: bool) -> tuple[Term, bool]:
    if factor == (letter.transposed() if crossed else letter):
        return number, not crossed and not isinstance(letter, SymmetricLetter)
    if isinstance(factor, Inverse | MatrixPower):
        image, side = _image(factor.args[0], letter, number, crossed=crossed)
        if side == crossed and isinstance(factor, Inverse):
            return Reciprocal(image), side
        if side == crossed:
            return choose(natural(factor.args[1]), Power(image, factor.args[1]), ONE), side
    raise Unsupported("a matrix is not a function of one letter")

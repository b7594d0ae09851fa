"""How sympy's matrix expressions, and what is said of them, are read."""

from collections.abc import Iterable
from typing import Any

import sympy
from sympy.assumptions.assume import AppliedPredicate
from sympy.core.symbol import Str

from theory import norms
from theory.language.formulas import Formula, Unsupported
from theory.language.functions.counting import natural
from theory.language.logic import Condition, all_of, compare, negate
from theory.language.matrices import algebra, measures
from theory.language.matrices.algebra import Letter, Matrix, SymmetricLetter, identity, product
from theory.language.matrices.laws import is_symmetric
from theory.language.meaning import FORMULA_READERS, Reader, reads
from theory.language.terms import Term

MATRIX_READERS: dict[type | str, Any] = {}
_MEASURES: dict[type, Any] = {
    norms.norm: measures.Spectral,
    norms.spectral: measures.Spectral,
    norms.frobenius: measures.Frobenius,
    norms.nuclear: measures.Nuclear,
    norms.inner: measures.inner,
    sympy.Trace: measures.Trace,
    sympy.Determinant: measures.Determinant,
}


@reads(*_MEASURES)
def _measure(reader: Reader, measure: sympy.Expr) -> Term:
    return _MEASURES[type(measure)](*(matrix_of(reader, argument) for argument in measure.args))


@reads(sympy.MatrixExpr)
def _misplaced(reader: Reader, matrix: sympy.MatrixExpr) -> Term:
    if matrix.shape != (1, 1):
        raise Unsupported(f"the matrix {matrix} stands where a number should")
    return measures.Trace(matrix_of(reader, matrix))


def matrix_of(reader: Reader, matrix: sympy.Basic) -> Matrix:
    if not isinstance(matrix, sympy.MatrixExpr):
        raise Unsupported(f"{matrix} stands where a matrix should")
    rows, columns = (reader.term(sympy.sympify(size)) for size in matrix.shape)
    if type(matrix) is sympy.MatrixSymbol:  # a random matrix is a subclass
        return product(reader.bound.get(matrix) or Letter(Str(matrix.name), rows, columns))
    if isinstance(matrix, sympy.Identity):
        return identity(rows)
    if isinstance(matrix, sympy.ZeroMatrix):
        return Matrix(rows, columns)
    if isinstance(matrix, sympy.MatAdd):
        return algebra.total(matrix_of(reader, summand) for summand in matrix.args)
    if isinstance(matrix, sympy.MatMul):
        numbers = [reader.term(factor) for factor in matrix.args if not factor.is_Matrix]
        factors = [matrix_of(reader, factor) for factor in matrix.args if factor.is_Matrix]
        return product(*factors).scaled(sympy.Mul(*numbers))
    if isinstance(matrix, sympy.Transpose | sympy.Adjoint):
        return matrix_of(reader, matrix.args[0]).transposed()
    if isinstance(matrix, sympy.MatPow):
        return _power(reader, matrix_of(reader, matrix.base), reader.term(matrix.exp))
    if type(matrix) in MATRIX_READERS:
        return MATRIX_READERS[type(matrix)](reader, matrix)
    raise Unsupported(f"the checker does not know {type(matrix).__name__}")


def _power(reader: Reader, base: Matrix, exponent: Term) -> Matrix:
    if exponent.is_Rational and not exponent.is_Integer:
        raise Unsupported("the checker knows no root of a matrix")
    if exponent.could_extract_minus_sign():
        reader.require(compare(measures.Determinant(base), "!="))
        base = product(algebra.Inverse(base))
        exponent = -exponent
    if natural(exponent) != all_of():
        raise Unsupported("the exponent of a matrix has to be declared a natural number")
    return product(algebra.MatrixPower(base, exponent))


@reads(AppliedPredicate, norms.semidefinite, table=FORMULA_READERS)
def _property(reader: Reader, formula: Formula, truth: bool) -> Condition:
    name, argument = _predicate(formula)
    sides = reader.inside()
    if name not in _PROPERTIES:
        raise Unsupported(f"the checker does not know Q.{name}")
    condition = _PROPERTIES[name](algebra.square(matrix_of(sides, argument)))
    return all_of(sides.domain, condition if truth else negate(condition))


def _predicate(formula: Formula) -> tuple[str, sympy.Basic]:
    if isinstance(formula, norms.semidefinite):
        return "semidefinite", formula.args[0]
    return formula.function.name, formula.arguments[0]


def _vanishes(matrix: Matrix) -> Condition:
    return compare(measures.Frobenius(matrix), "==")


_PROPERTIES = {
    "symmetric": is_symmetric,
    "positive_definite": lambda m: all_of(is_symmetric(m), compare(measures.LeastEigenvalue(m), ">")),
    "semidefinite": lambda m: all_of(is_symmetric(m), compare(measures.LeastEigenvalue(m), ">=")),
    "invertible": lambda m: compare(measures.Determinant(m), "!="),
    "singular": lambda m: compare(measures.Determinant(m), "=="),
    "orthogonal": lambda m: all_of(
        *(
            _vanishes(product(*pair).plus(identity(m.shape[0]), -1))
            for pair in ((m, m.transposed()), (m.transposed(), m))
        )
    ),
}


@reads(sympy.Eq, sympy.Ne, table=FORMULA_READERS)
def _equation(reader: Reader, formula: sympy.Eq | sympy.Ne, truth: bool) -> Condition:
    if not (formula.lhs.is_Matrix and formula.rhs.is_Matrix):
        return FORMULA_READERS[sympy.Rel](reader, formula, truth)
    sides = reader.inside()
    equal = _vanishes(matrix_of(sides, formula.lhs).plus(matrix_of(sides, formula.rhs), -1))
    return all_of(sides.domain, equal if truth == isinstance(formula, sympy.Eq) else negate(equal))


def symmetric_letters(hypotheses: Iterable[Formula]) -> dict[sympy.MatrixSymbol, SymmetricLetter]:
    """The matrices that the hypotheses force to be symmetric: A, if A is definite; then B, if B - A is."""
    parts = [part for formula in hypotheses for part in sympy.And.make_args(formula)]
    stated = [_predicate(part) for part in parts if isinstance(part, AppliedPredicate | norms.semidefinite)]
    matrices = [
        matrix for name, matrix in stated if name in ("symmetric", "positive_definite", "semidefinite")
    ]
    found: dict[sympy.MatrixSymbol, SymmetricLetter] = {}
    for matrix in matrices * len(matrices):
        read = algebra.square(matrix_of(Reader(found), matrix))
        skew = read.plus(read.transposed(), -1).multiplied_out()
        for symbol in matrix.atoms(sympy.MatrixSymbol) - set(found):
            (word,) = matrix_of(Reader(), symbol).multiplied_out()
            if set(skew) == {word, (word[0].transposed(),)} and skew[word].is_Rational:
                found[symbol] = SymmetricLetter(*word[0].args[:2])
    return found

"""Matrix expressions, multiplied out: a sum of chains, each a number times a product of factors.

A letter stands for one matrix of each shape. Whatever term gives its rows, it has `dimension(rows)` of them.
"""

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import Any, ClassVar

import sympy
from sympy.core.symbol import Str

from theory.language.formulas import Unsupported
from theory.language.functions.piecewise import Max
from theory.language.functions.rounding import Floor
from theory.language.terms import (
    ONE,
    REMEMBERED,
    ZERO,
    Part,
    Term,
    evidently_integer,
    evidently_positive,
    expanded,
)

_MOST_CHAINS = 300
_LONGEST_CHAIN = 40
_HIGHEST_POWER = 12
Word = tuple["Factor", ...]


def dimension(size: Term) -> Term:
    return size if evidently_integer(size) and evidently_positive(size) else Max(ONE, Floor(size))


class Factor(Part, abstract=True):
    """A matrix that can stand in a chain. Nothing simpler is known of the transpose of a plain one."""

    is_plain: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[Term, Term]:
        raise NotImplementedError

    def transposed(self) -> "Factor":
        raise NotImplementedError

    def multiplied_out(self) -> dict[Word, Term]:
        return {(self,): ONE}


class Letter(Factor):
    takes: ClassVar[tuple[Any, ...]] = (Str, sympy.Expr, sympy.Expr)

    @property
    def shape(self) -> tuple[Term, Term]:
        return self.args[1], self.args[-1]

    def transposed(self) -> Factor:
        return Transposed(self)

    def written(self, name: Str, *sizes: sympy.Expr) -> sympy.Basic:
        return sympy.MatrixSymbol(name.name, sizes[0], sizes[-1])


class SymmetricLetter(Letter):
    takes = (Str, sympy.Expr)

    def transposed(self) -> Factor:
        return self


class Transposed(Factor):
    takes = (Factor,)

    @classmethod
    def simplified(cls, factor: Factor) -> Factor | None:
        return None if type(factor) is Letter or factor.is_plain else factor.transposed()

    @property
    def shape(self) -> tuple[Term, Term]:
        return self.args[0].shape[::-1]

    def transposed(self) -> Factor:
        return self.args[0]

    def written(self, factor: sympy.Basic) -> sympy.Basic:
        return sympy.Transpose(factor)


class Chain(Part):
    takes = (sympy.Expr, Factor)
    variadic = True

    def written(self, *arguments: sympy.Basic) -> sympy.Basic:
        return sympy.Tuple(*arguments)


class Matrix(Factor):
    """A matrix of `rows` by `columns`. Its chains are distinct and in a fixed order; the empty one is I."""

    takes = (sympy.Expr, sympy.Expr, Chain)
    variadic = True

    @classmethod
    def simplified(cls, rows: Term, columns: Term, *chains: Chain) -> "Matrix | None":
        total: dict[Word, Term] = {}
        for coefficient, *factors in (chain.args for chain in chains):
            joints = [rows, *(size for factor in factors for size in factor.shape), columns]
            if joints[::2] != joints[1::2]:
                raise Unsupported("the shapes of two matrices do not fit")
            start: dict[Word, Term] = {(): coefficient}
            product = reduce(multiplied, (factor.multiplied_out() for factor in factors), start)
            for word, number in product.items():
                total[word] = total.get(word, ZERO) + number
        numbers = {word: expanded(total[word]) for word in sorted(total, key=_order)}
        normal = tuple(Chain(number, *word) for word, number in numbers.items() if number != 0)
        return None if normal == chains else sympy.Basic.__new__(cls, rows, columns, *normal)

    @property
    def shape(self) -> tuple[Term, Term]:
        return self.args[0], self.args[1]

    def multiplied_out(self) -> dict[Word, Term]:
        return {chain.args[1:]: chain.args[0] for chain in self.args[2:]}

    @lru_cache(maxsize=REMEMBERED)  # noqa: B019 (matrices are small, and immutable)
    def transposed(self) -> "Matrix":
        words = self.multiplied_out().items()
        chains = (Chain(number, *(factor.transposed() for factor in word[::-1])) for word, number in words)
        return Matrix(*self.shape[::-1], *chains)

    def scaled(self, number: Term) -> "Matrix":
        return Matrix(*self.shape, Chain(number, self))

    def plus(self, other: "Matrix", sign: int = 1) -> "Matrix":
        return Matrix(*self.shape, Chain(ONE, self), Chain(sign, other))

    def written(self, rows: sympy.Expr, columns: sympy.Expr, *chains: sympy.Tuple) -> sympy.Basic:
        products = []
        for number, *factors in chains:
            parts = ([] if number == 1 else [number]) + (factors or [sympy.Identity(rows)])
            products.append(parts[0] if len(parts) == 1 else sympy.MatMul(*parts))
        if len(products) < 2:
            return products[0] if products else sympy.ZeroMatrix(rows, columns)
        return sympy.MatAdd(*products)


class Inverse(Factor):
    """The inverse of a square matrix; of a singular one, the pseudo-inverse."""

    takes = (Matrix,)

    @property
    def shape(self) -> tuple[Term, Term]:
        return square(self.args[0]).shape

    def transposed(self) -> Factor:
        return Inverse(self.args[0].transposed())

    def written(self, matrix: sympy.Basic) -> sympy.Basic:
        return sympy.Inverse(matrix)


class MatrixPower(Factor):
    """A square matrix to a natural power. For any other exponent it is I."""

    takes = (Matrix, sympy.Expr)

    @property
    def shape(self) -> tuple[Term, Term]:
        return square(self.args[0]).shape

    def transposed(self) -> Factor:
        return MatrixPower(self.args[0].transposed(), self.args[1])

    def multiplied_out(self) -> dict[Word, Term]:
        """M^(k + 1) is M M^k."""
        matrix, exponent = self.args
        count, rest = exponent.as_coeff_Add()
        natural = evidently_integer(rest) and evidently_positive(rest, strictly=False)
        if not (natural and count.is_Integer and 0 <= count <= _HIGHEST_POWER):
            return {(self,): ONE}
        tail: dict[Word, Term] = {(MatrixPower(matrix, rest),) if rest != 0 else (): ONE}
        return reduce(multiplied, [*[matrix.multiplied_out()] * int(count), tail])

    def written(self, matrix: sympy.Basic, exponent: sympy.Expr) -> sympy.Basic:
        return sympy.MatPow(matrix, exponent)


def square(matrix: Matrix) -> Matrix:
    if matrix.shape[0] != matrix.shape[1]:
        raise Unsupported("a matrix is not square")
    return matrix


def identity(size: Term) -> Matrix:
    return Matrix(size, size, Chain(ONE))


def product(*factors: Factor) -> Matrix:
    return Matrix(factors[0].shape[0], factors[-1].shape[1], Chain(ONE, *factors))


def total(matrices: Iterable[Factor]) -> Matrix:
    summands = list(matrices)
    return Matrix(*summands[0].shape, *(Chain(ONE, summand) for summand in summands))


def multiplied(first: dict[Word, Term], second: dict[Word, Term]) -> dict[Word, Term]:
    longest = max(map(len, first), default=0) + max(map(len, second), default=0)
    if len(first) * len(second) > _MOST_CHAINS or longest > _LONGEST_CHAIN:
        raise Unsupported(f"a product of matrices has over {_MOST_CHAINS} terms, or {_LONGEST_CHAIN} factors")
    found: dict[Word, Term] = {}
    for left, a in first.items():
        for right, b in second.items():
            found[left + right] = found.get(left + right, ZERO) + a * b
    return found


def _order(word: Word) -> tuple[Any, ...]:
    return len(word), *map(name_of, word)


@lru_cache(maxsize=REMEMBERED)
def name_of(part: sympy.Basic) -> str:
    """A text by which parts are sorted alike in every run."""
    if not part.args:
        return str(part)
    return f"{type(part).__name__}({','.join(map(name_of, part.args))})"

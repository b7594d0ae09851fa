"""The numbers that measure a matrix: its norms, its trace, its determinant and its least eigenvalue."""

from collections.abc import Iterator
from typing import Any, ClassVar

import sympy

from theory import norms
from theory.language.functions.algebraic import Root
from theory.language.functions.piecewise import Abs
from theory.language.matrices.algebra import Chain, Matrix, Word, dimension, name_of, product, square
from theory.language.terms import ONE, ZERO, Node, Term


class Measure(Node, abstract=True):
    takes = (Matrix,)
    notation: ClassVar[Any]

    @property
    def matrix(self) -> Matrix:
        return self.args[0]

    def written(self, matrix: sympy.Basic) -> sympy.Basic:
        return self.notation(matrix)


class Norm(Measure, abstract=True):
    """A norm that depends on the singular values alone. For a row or a column it is always `Frobenius`."""

    @classmethod
    def of_identity(cls, size: Term) -> Term:
        raise NotImplementedError

    @classmethod
    def simplified(cls, matrix: Matrix) -> Term | None:
        chains = matrix.multiplied_out()
        if not chains:
            return ZERO
        if 1 in matrix.shape and cls is not Frobenius:
            return Frobenius(matrix)
        if list(chains) == [()]:
            return Abs(chains[()]) * cls.of_identity(dimension(matrix.shape[0]))
        if len(chains) == 1 and ONE not in chains.values():
            ((word, number),) = chains.items()
            return Abs(number) * cls(product(*word))
        if [len(word) == 1 and word[0].is_plain for word in chains] == [True] and matrix.shape[0] != 1:
            return None  # it is the plainest of its forms
        forms = [form.scaled(sign) for form in (matrix, matrix.transposed()) for sign in (ONE, -ONE)]
        plainest = min(forms, key=_plainness)
        return None if plainest == matrix else cls(plainest)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly


def _plainness(matrix: Matrix) -> tuple[Any, ...]:
    """Columns come first, then few transposes, then a first chain without a minus."""
    name = name_of(matrix)
    first = next(iter(matrix.multiplied_out().values()))
    return matrix.shape[1] != 1, name.count("Transposed"), first.could_extract_minus_sign(), name


class Spectral(Norm):
    notation = norms.spectral

    @classmethod
    def of_identity(cls, size: Term) -> Term:
        return ONE


class Frobenius(Norm):
    @classmethod
    def of_identity(cls, size: Term) -> Term:
        return Root(size, 2)

    def written(self, matrix: sympy.Basic) -> sympy.Basic:
        return norms.norm(matrix) if 1 in self.matrix.shape else norms.frobenius(matrix)


class Nuclear(Norm):
    notation = norms.nuclear

    @classmethod
    def of_identity(cls, size: Term) -> Term:
        return size


class Trace(Measure):
    """It is linear, so it remains only around one chain, in the first of its rotations and transposes."""

    @classmethod
    def simplified(cls, matrix: Matrix) -> Term | None:
        chains = square(matrix).multiplied_out()
        if list(chains.values()) != [ONE]:
            return sympy.Add(
                *(number * cls(Matrix(*matrix.shape, Chain(ONE, *word))) for word, number in chains.items())
            )
        (word,) = chains
        if not word:
            return dimension(matrix.shape[0])
        best = min(
            _equal_words(word), key=lambda form: (form[0].shape[0] != 1, [name_of(f) for f in form[::-1]])
        )
        cut = next((at for at in range(1, len(best)) if best[at].shape[0] == 1), None)
        if cut is not None:  # it is a product of two numbers
            return cls(product(*best[:cut])) * cls(product(*best[cut:]))
        return None if best == word else cls(product(*best))

    def halves(self) -> tuple[Matrix, Matrix] | None:
        """X and Y such that this is the trace of XᵀY."""
        (word,) = self.matrix.multiplied_out()
        middle = len(word) // 2
        return (product(*word[:middle]).transposed(), product(*word[middle:])) if middle else None

    def written(self, matrix: sympy.Basic) -> sympy.Basic:
        return sympy.Trace(matrix)


def _equal_words(word: Word) -> Iterator[Word]:
    for form in (word, tuple(factor.transposed() for factor in word[::-1])):
        yield from (form[at:] + form[:at] for at in range(len(form)))


def inner(first: Matrix, second: Matrix) -> Term:
    return Trace(product(first.transposed(), second))


class Determinant(Measure):
    notation = sympy.Determinant

    @classmethod
    def simplified(cls, matrix: Matrix) -> Term | None:
        words = square(matrix).multiplied_out()
        if list(words.values()) != [ONE]:
            return None
        (word,) = words
        if len(word) != 1 and all(factor.shape == matrix.shape for factor in word):
            return sympy.Mul(*(cls(product(factor)) for factor in word))
        return cls(matrix.transposed()) if _plainness(matrix.transposed()) < _plainness(matrix) else None


class LeastEigenvalue(Measure):
    """The least value of xᵀMx on the unit sphere. For a symmetric M it is the least eigenvalue."""

    notation = sympy.Function("lambda_min")

    @classmethod
    def simplified(cls, matrix: Matrix) -> Term | None:
        chains = square(matrix).multiplied_out()
        if not chains:
            return ZERO
        if () not in chains:
            return None
        return chains[()] + cls(
            Matrix(*matrix.shape, *(Chain(number, *word) for word, number in chains.items() if word))
        )

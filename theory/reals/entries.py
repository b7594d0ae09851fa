"""Matrices of a known size, entry by entry, and their measures as terms in those entries."""

import itertools
import zlib
from collections.abc import Iterator
from enum import IntEnum
from functools import reduce
from itertools import pairwise

import sympy
from flint import arb, fmpq, fmpq_mat
from sympy.core.symbol import Str

from theory.language import arithmetic
from theory.language.arithmetic import Real, Unknown
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.piecewise import Abs, Max, Min
from theory.language.functions.record import Function
from theory.language.matrices import measures
from theory.language.matrices.algebra import (
    Factor,
    Inverse,
    Letter,
    Matrix,
    SymmetricLetter,
    Transposed,
    name_of,
)
from theory.language.matrices.layers import Activated, Member
from theory.language.terms import ONE, ZERO, Local, Term

LARGEST_SIZE = 64
_BLOCK = 3
_MOST_BITS = 300
_LARGEST_DENSE = 6
Entries = dict[tuple[int, int], Term]
"""Those that are not 0."""


class Structure(IntEnum):
    """Which entries of a letter are variables."""

    SCALAR = 1
    """One for the whole diagonal."""
    BLOCK = 2
    """The diagonal, and a leading block of 3 by 3."""
    DENSE = 3


def size_of(factor: Factor) -> tuple[int, int]:
    if not all(size.is_Integer and 1 <= size <= LARGEST_SIZE for size in factor.shape):
        raise Unsupported(f"a matrix is written out only at sizes from 1 to {LARGEST_SIZE}")
    return int(factor.shape[0]), int(factor.shape[1])


def entries_of_letter(letter: Letter, structure: int) -> Entries:
    rows, columns = size_of(letter)
    name = f"m{zlib.crc32(letter.args[0].name.encode()):08x}"
    block = {Structure.SCALAR: 0, Structure.BLOCK: _BLOCK}.get(Structure(structure), LARGEST_SIZE)
    places = [(at, at) for at in range(min(rows, columns))]
    places += [(row, column) for row in range(min(rows, block)) for column in range(min(columns, block))]
    entries = {}
    for place in places:
        shared = sorted(place) if isinstance(letter, SymmetricLetter) else place
        row, column = (0, 0) if structure == Structure.SCALAR else shared
        entries[place] = Local(f"{name}_{row}_{column}", real=True)
    return entries


def letter_for(member: Member) -> Letter:
    label = member.args[0]
    if not all(argument.is_Rational for argument in label.args):
        raise Unsupported(f"a subscript of {label} has no value")
    return Letter(Str(name_of(label)), *member.shape)


class Entrywise:
    """Writes measures out. The numbers in their matrices must have been written out before."""

    def __init__(self, structure: int) -> None:
        self.structure = structure

    def measure(self, kind: type[measures.Measure], matrix: Matrix) -> Term:
        entries = self.entries(matrix)
        rows, columns = size_of(matrix)
        if kind is measures.Trace:
            return sympy.Add(*(entries.get((at, at), ZERO) for at in range(rows)))
        if kind is measures.Determinant:
            return _determinant(entries, list(range(rows)), list(range(rows)))
        if kind is measures.LeastEigenvalue:
            both = _sum([entries, _transposed(entries)])
            return Min(*dict.fromkeys(_eigenvalues(both, rows))) / 2
        if kind is measures.Frobenius:
            alone = list(entries.values()) if len(entries) == 1 else []
            return Abs(*alone) if alone else Root(sympy.Add(*(entry**2 for entry in entries.values())), 2)
        values = _singular_values(entries if columns <= rows else _transposed(entries), min(rows, columns))
        return Max(*dict.fromkeys(values)) if kind is measures.Spectral else sympy.Add(*values)

    def entries(self, factor: Factor) -> Entries:
        rows, _ = size_of(factor)
        if isinstance(factor, Letter):
            return entries_of_letter(factor, self.structure)
        if isinstance(factor, Member):
            return entries_of_letter(letter_for(factor), self.structure)
        if isinstance(factor, Activated):
            inner = self.entries(factor.argument)
            places = itertools.product(range(rows), range(size_of(factor)[1]))
            return _sum([{place: factor.example(inner.get(place, ZERO)) for place in places}])
        if isinstance(factor, Transposed):
            return _transposed(self.entries(factor.args[0]))
        if isinstance(factor, Inverse):
            return _inverse(self.entries(factor.args[0]), rows)
        if not isinstance(factor, Matrix):
            raise Unsupported("a power of a matrix is too high to write out")
        chains = []
        for word, number in factor.multiplied_out().items():
            chains.append(reduce(_product, map(self.entries, word), {(at, at): number for at in range(rows)}))
        return _sum(chains)


def _transposed(entries: Entries) -> Entries:
    return {(column, row): entry for (row, column), entry in entries.items()}


def _sum(summands: list[Entries]) -> Entries:
    places = dict.fromkeys(place for summand in summands for place in summand)
    totals = {place: sympy.Add(*(summand.get(place, ZERO) for summand in summands)) for place in places}
    return {place: entry for place, entry in totals.items() if entry != 0}


def _product(first: Entries, second: Entries) -> Entries:
    rows: dict[int, list[tuple[int, Term]]] = {}
    for (row, column), entry in second.items():
        rows.setdefault(row, []).append((column, entry))
    found: Entries = {}
    for (row, joint), left in first.items():
        for column, right in rows.get(joint, []):
            found[row, column] = found.get((row, column), ZERO) + left * right
    return {place: entry for place, entry in found.items() if entry != 0}


def _split(entries: Entries, size: int) -> tuple[int, list[Term]]:
    """The size of the leading block outside which a matrix is diagonal, and the rest of its diagonal."""
    block = max((max(place) + 1 for place in entries if place[0] != place[1]), default=0)
    if block > _LARGEST_DENSE:
        raise Unsupported(f"a dense matrix is written out only up to the size {_LARGEST_DENSE}")
    return block, [entries.get((at, at), ZERO) for at in range(block, size)]


def _determinant(entries: Entries, rows: list[int], columns: list[int]) -> Term:
    _split(entries, 0)
    if not rows:
        return ONE
    summands = []
    for place, column in enumerate(columns):
        if (rows[-1], column) in entries:
            minor = _determinant(entries, rows[:-1], columns[:place] + columns[place + 1 :])
            summands.append((-1) ** (place + len(rows) - 1) * entries[rows[-1], column] * minor)
    return sympy.Add(*summands)


def _inverse(entries: Entries, size: int) -> Entries:
    """It is right where the determinant is not 0, which a claim's own conditions say."""
    block, diagonal = _split(entries, size)
    inverse = {(at, at): Reciprocal(entry) for at, entry in enumerate(diagonal, start=block)}
    places = list(range(block))
    scale = Reciprocal(_determinant(entries, places, places))
    for row in places:
        for column in places:
            minor = _determinant(
                entries, [at for at in places if at != column], [at for at in places if at != row]
            )
            inverse[row, column] = (-1) ** (row + column) * minor * scale
    return inverse


def _eigenvalues(symmetric: Entries, size: int) -> list[Term]:
    block, diagonal = _split(symmetric, size)
    square = [symmetric.get((row, column), ZERO) for row in range(block) for column in range(block)]
    if block != 2:
        return [Eigenvalue(place, *square) for place in range(block)] + diagonal
    a, b, _, d = square
    spread = Root((a - d) ** 2 + 4 * b**2, 2)
    return [(a + d - spread) / 2, (a + d + spread) / 2, *diagonal]


def _singular_values(entries: Entries, columns: int) -> list[Term]:
    """Of a matrix that has no more columns than rows."""
    block, diagonal = _split(entries, columns)
    rest = [Abs(entry) for entry in diagonal]
    if block == 2 <= columns:
        a, b, c, d = (entries.get((row, column), ZERO) for row in range(2) for column in range(2))
        turning = Root((a + d) ** 2 + (b - c) ** 2, 2)
        mirroring = Root((a - d) ** 2 + (b + c) ** 2, 2)
        return [(turning + mirroring) / 2, Abs(turning - mirroring) / 2, *rest]
    if block == 0:
        return rest
    return [Root(value, 2) for value in _eigenvalues(_product(_transposed(entries), entries), columns)]


class Eigenvalue(Function):
    """The eigenvalue at a place, counted upwards from 0, of the symmetric matrix that follows by rows."""

    takes = (sympy.Integer, sympy.Expr)
    variadic = True

    @staticmethod
    def enclosure(place: fmpq, *entries: Real) -> Real:
        size = round(len(entries) ** 0.5)
        if (
            not all(isinstance(entry, fmpq) for entry in entries)
            or size**2 != len(entries)
            or not 0 <= place < size
        ):
            raise Unknown
        if any(
            fmpq(entry).height_bits() > _MOST_BITS for entry in entries
        ):  # isolating the roots would take long
            raise Unknown
        matrix = fmpq_mat(size, size, list(entries))
        if matrix != matrix.transpose():
            raise Unknown
        roots = sorted(_real_roots(matrix), key=lambda root: arb(root[0]).mid())
        for (lower, _), (higher, _) in pairwise(roots):
            if arithmetic.sign(arithmetic.subtract(higher, lower)) != 1:
                raise Unknown
        return [root for root, count in roots for _ in range(count)][int(place.p)]

    def written(self, *arguments: sympy.Expr) -> sympy.Expr:
        raise Unsupported("an eigenvalue has no closed form")


def _real_roots(matrix: fmpq_mat) -> Iterator[tuple[Real, int]]:
    for factor, count in matrix.charpoly().factor()[1]:
        if factor.degree() == 1:
            yield -factor[0] / factor[1], count
        else:
            yield from ((root.real, count) for root, _ in factor.complex_roots())

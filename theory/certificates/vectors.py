"""Squares of vectors, for a semidefinite program.

Each is cited as the fact that an inner product of a vector with itself is not negative, so it holds in every
dimension.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from flint import fmpq_mpoly

from theory.certificates.semidefinite import Block, Vector
from theory.certificates.systems import Column, System
from theory.kernel.steps import Step
from theory.language.logic import Compare
from theory.language.matrices import algebra, laws
from theory.language.matrices.algebra import Matrix
from theory.language.matrices.measures import Trace, inner

_MOST_VECTORS = 12


class Gram:
    """The inner products of some vectors of one shape, as polynomials of a system."""

    def __init__(self, system: System, vectors: Sequence[Matrix]) -> None:
        self.vectors = vectors
        self.entries = [
            system.ring.polynomial(inner(first, second)) for first in vectors for second in vectors
        ]

    def block(self, system: System, factor: Column, roots: Sequence[fmpq_mpoly]) -> Block:
        """The squares of the vectors' combinations, with coefficients from the span of `roots`."""
        count = len(self.vectors)
        basis = [(root, place) for root in roots for place in range(count)]
        entries = [
            factor.polynomial * a * b * self.entries[i * count + j] for a, i in basis for b, j in basis
        ]
        return Block(len(basis), entries, partial(self._square, system, factor, roots))

    def _square(self, system: System, factor: Column, roots: Sequence[fmpq_mpoly], weights: Vector) -> Column:
        count = len(self.vectors)
        shares = [
            sum(w * root for w, root in zip(weights[at::count], roots, strict=True)) for at in range(count)
        ]
        square = sum(
            a * b * self.entries[i * count + j] for i, a in enumerate(shares) for j, b in enumerate(shares)
        )
        cite = partial(self._cited, system, shares)
        return replace(factor, polynomial=factor.polynomial * square, strict=False, cite=cite)

    def _cited(self, system: System, shares: Sequence[fmpq_mpoly]) -> Step:
        scaled = (
            vector.scaled(system.term(share)) for vector, share in zip(self.vectors, shares, strict=True)
        )
        return Step.citing(laws.inner_square(algebra.total(scaled)))


def vectors_in(unknowns: Iterable[object]) -> list[list[Matrix]]:
    """The vectors of whose inner products the unknowns speak, by shape."""
    groups: dict[object, dict[Matrix, None]] = {}
    for unknown in unknowns:
        halves = unknown.halves() if isinstance(unknown, Trace) else None
        for vector in halves or ():
            groups.setdefault(vector.shape, {})[vector] = None
    return [list(group) for group in groups.values() if len(group) <= _MOST_VECTORS]


def with_grams(comparisons: Sequence[Compare]) -> tuple[System, list[Gram]]:
    groups = vectors_in(System(comparisons).unknowns)
    system = System(
        comparisons, [inner(first, second) for group in groups for first in group for second in group]
    )
    return system, [Gram(system, group) for group in groups]

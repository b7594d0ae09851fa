"""Random matrices of the kinds that hypotheses ask for, which random entries would seldom be."""

import random
from collections.abc import Sequence

import sympy

from theory.language.matrices.algebra import Letter, SymmetricLetter
from theory.language.terms import Term
from theory.reals.entries import entries_of_letter, size_of

_ENTRIES = (-1, 0, 0, 1, 1, 2)
_SCALES = (sympy.S.One, sympy.S.One, sympy.S.Half, sympy.Rational(1, 4))
_RIDGES = (0, sympy.Rational(1, 100), sympy.Rational(1, 100), 1)
_ABOVE_THE_LAST = 0.6
"""How often a symmetric matrix lies above the one before it in the semidefinite order."""


def random_entries(letters: Sequence[Letter], structure: int, generator: random.Random) -> dict[Term, Term]:
    """Small entries. A symmetric letter is semidefinite, and often nearly singular."""
    values: dict[Term, Term] = {}
    last = None
    for letter in generator.sample(letters, len(letters)):
        rows, columns = size_of(letter)
        scale = generator.choice(_SCALES)
        matrix = sympy.Matrix(rows, columns, lambda *_: generator.choice(_ENTRIES)) * scale
        if isinstance(letter, SymmetricLetter):
            factor = matrix[:, : generator.randint(1, columns)]
            matrix = factor * factor.T + generator.choice(_RIDGES) * sympy.eye(rows)
            if last is not None and last.shape == matrix.shape and generator.random() < _ABOVE_THE_LAST:
                matrix += last
            last = matrix
        values |= {entry: matrix[place] for place, entry in entries_of_letter(letter, structure).items()}
    return values

"""Between a point of a written-out claim and the objects that it stands for."""

from collections.abc import Mapping
from typing import Any

import sympy
from flint import fmpq

from theory.language import terms
from theory.language.formulas import Variable, is_random
from theory.language.logic import Condition
from theory.language.matrices.algebra import Letter
from theory.language.meaning import Reader
from theory.language.notation import written
from theory.language.probability import OUTCOME
from theory.reals.entries import Structure, entries_of_letter, size_of
from theory.reals.evaluation import Point
from theory.reals.grounding import OUTCOMES, STRUCTURE, WEIGHT, Grounding, sizes_in
from theory.reals.points import number_of, point_of
from theory.reals.ties import as_term

PROBABILITIES = sympy.Symbol("probabilities")
"""In a witness: those of the outcomes, on which each random variable takes the values that are listed."""


def lifted(point: Point, grounding: Grounding, letters: Mapping[Variable, Letter]) -> dict[Variable, Any]:
    """The user's variables with their values: numbers, matrices, and one value for each outcome."""
    values = {variable: as_term(value) for variable, value in point.items()}
    witness: dict[Variable, Any] = {
        size: value for size, value in grounding.shape.items() if not isinstance(size, terms.Local)
    }
    outcomes = range(1, int(grounding.shape.get(OUTCOMES, 0)) + 1)
    for variable, value in values.items():
        origin = getattr(variable, "origin", None)
        if variable.func == WEIGHT or isinstance(variable, terms.Local):
            continue
        if origin is None or not is_random(origin):
            witness[written(variable)] = written(value)
        else:
            values_at = [variable.func(*variable.args[:-1], at) for at in outcomes]
            witness[written(variable)] = sympy.Tuple(
                *(written(values.get(entry, value)) for entry in values_at)
            )
    for symbol, letter in letters.items():
        sized = terms.substitute(letter, grounding.shape)
        entries = entries_of_letter(sized, int(grounding.shape.get(STRUCTURE, Structure.SCALAR)))
        numbers = {place: written(values.get(entry, terms.ZERO)) for place, entry in entries.items()}
        witness[symbol] = sympy.ImmutableMatrix(*size_of(sized), lambda *place: numbers.get(place, 0))  # noqa: B023
    if outcomes:
        weights = {WEIGHT(at): values.get(WEIGHT(at), terms.ONE) for at in outcomes}
        shares = (terms.substitute(share, weights) for share in grounding.probabilities())
        witness[PROBABILITIES] = sympy.Tuple(*map(written, shares))
    return witness


def instance_from(
    condition: Condition,
    values: Mapping[Variable, Any],
    letters: Mapping[Variable, Letter],
    *,
    subscripts: bool,
) -> tuple[Grounding, Point]:
    """The reverse of `lifted`. With `subscripts`, sequences are written out at the sizes among `values`."""
    point = dict(point_of({name: value for name, value in values.items() if not _is_object(name, letters)}))
    point[STRUCTURE] = fmpq(int(Structure.DENSE))
    if PROBABILITIES in values:
        point[OUTCOMES] = fmpq(len(values[PROBABILITIES]))
    sizes = sizes_in(condition, subscripts=subscripts)
    for size in sizes:
        if not (isinstance(point.get(size), fmpq) and point[size].q == 1):
            raise ValueError(f"it has no whole value for {size}")
    shape = {size: as_term(point.pop(size)) for size in sizes}
    placed = {terms.substitute(variable, shape): value for variable, value in point.items()}
    for name, value in values.items():
        if name in letters:
            placed |= _entries(terms.substitute(letters[name], shape), sympy.Matrix(value))
        elif _is_object(name, letters):
            placed |= {_at_outcome(name, at): number_of(number) for at, number in enumerate(value, start=1)}
    return Grounding.complete(condition, shape), placed


def _at_outcome(name: Variable, outcome: int) -> Variable:
    if name == PROBABILITIES:
        return WEIGHT(outcome)
    return Reader({OUTCOME: sympy.Integer(outcome)}).term(name)


def _is_object(name: Variable, letters: Mapping[Variable, Letter]) -> bool:
    return name in letters or name == PROBABILITIES or is_random(name)


def _entries(letter: Letter, matrix: sympy.Matrix) -> Point:
    if matrix.shape != size_of(letter) or (letter.transposed() == letter and matrix != matrix.T):
        raise ValueError(f"its {letter.args[0]} has the wrong shape, or is not symmetric")
    return {
        entry: number_of(matrix[place]) for place, entry in entries_of_letter(letter, Structure.DENSE).items()
    }

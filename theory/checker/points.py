"""Points that meet conditions, for claims whose sequences or matrices first need a size."""

from collections.abc import Iterator
from itertools import islice, product

import sympy

from theory.language.formulas import Variable
from theory.language.logic import (
    FALSE,
    TRUE,
    Condition,
    all_of,
    conjuncts,
    declared,
    negate,
    substitute,
    variables_in,
)
from theory.prover.direct import QUICK, Prover
from theory.reals.entries import Structure
from theory.reals.evaluation import Point, as_point, decide
from theory.reals.grounding import STRUCTURE, Shape
from theory.refuter.search import Found, Search
from theory.solver.queries import Budget

_FIRST_SAMPLES = 40
_MORE_SAMPLES = 600
_STARTS = 4
_SWEEPS = 12
_LARGEST_SIZE = 24
_LARGEST_BLOCK = 3
_SMALL_MATRIX_SHAPES = 8
_SIZES_OF_IDENTITIES = (4, 5, 7, 10, 17, 26, 40, 64)


def find_point(
    hypotheses: Condition, target: Condition = TRUE, *, seed: int, variables: tuple[Variable, ...] = ()
) -> Point | None:
    """A point that meets both conditions, from samples, from z3's models or by descent."""
    wanted = all_of(hypotheses, target)
    if wanted == FALSE or any(negate(part) in conjuncts(wanted) for part in conjuncts(wanted)):
        return None
    search = Search(hypotheses, target, variables=variables, seed=seed, shrink=target != TRUE)
    prover = Prover(Budget(1_000_000, 200_000), search.hint)
    try:
        search.sample(_FIRST_SAMPLES)
        if prover.excludes(wanted, QUICK) is None:
            search.sample(_MORE_SAMPLES)
            search.descend(_STARTS, _SWEEPS)
            prover.excludes_by_refining(wanted)
    except Found as found:
        return found.point
    return None


def shapes(sizes: list[Variable], hypotheses: Condition) -> Iterator[Shape]:
    """Values for `sizes` that `hypotheses` do not evidently exclude, the smallest first."""
    if STRUCTURE in sizes:
        yield from _matrix_shapes([size for size in sizes if size != STRUCTURE], hypotheses)
        return
    choices = []
    for size in sizes:
        own = all_of(
            declared(size), *(part for part in conjuncts(hypotheses) if variables_in(part) == {size})
        )
        counts = map(sympy.Integer, range(_LARGEST_SIZE + 1))
        choices.append([value for value in counts if decide(own, as_point({size: value})) is not False])
    width = max(2, round(_LARGEST_SIZE ** (1 / max(1, len(sizes)))))
    grid = islice(product(*(values[:width] for values in choices)), _LARGEST_SIZE**2)
    for values in sorted(grid, key=sum):
        shape = dict(zip(sizes, values, strict=True))
        if substitute(hypotheses, shape) != FALSE:
            yield shape


def _matrix_shapes(sizes: list[Variable], hypotheses: Condition) -> Iterator[Shape]:
    """Small matrices with free entries, all of one size first; then multiples of large identities."""
    small = [shape for shape in shapes(sizes, hypotheses) if 0 not in shape.values()]
    small = [shape for shape in small if max(shape.values(), default=0) <= _LARGEST_BLOCK] or small[:1]
    alike = [dict.fromkeys(sizes, sympy.Integer(size)) for size in range(1, _LARGEST_BLOCK + 1)]
    chosen: list[Shape] = [*alike, *(shape for shape in small if shape not in alike)] if sizes else [{}]
    ordered = [(Structure.BLOCK, shape) for shape in chosen[:_SMALL_MATRIX_SHAPES]]
    large = _SIZES_OF_IDENTITIES if sizes else [1]
    ordered += [(Structure.SCALAR, dict.fromkeys(sizes, sympy.Integer(size))) for size in large]
    for structure, shape in ordered:
        if substitute(all_of(hypotheses, *map(declared, sizes)), shape) != FALSE:
            yield {**shape, STRUCTURE: sympy.Integer(int(structure))}

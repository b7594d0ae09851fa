"""Lets a semidefinite program suggest squares. A linear program then weighs them exactly.

An inequality that touches has no interior solution. So the range of each Gram matrix is snapped to small
rationals, and the program is solved again on that range.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

import clarabel
import numpy as np
import scipy.linalg
import scipy.sparse
from flint import fmpq

from theory.certificates.allowance import Allowance
from theory.certificates.linear import coefficients, contradiction
from theory.certificates.systems import Column, Monomial, System
from theory.kernel.steps import Step

Vector = list[fmpq]
_REDUCTIONS = 3
_NOISE = 1e-5
"""Relative to the largest eigenvalue. Without an interior, the solver gets only half its usual digits."""
_SNAPPING = ((12, 4e-3), (120, 4e-4), (2000, 2e-5), (10**6, 1.0))
"""Denominators, and how near a fraction must be to be believed."""
_EIGENVECTOR_DENOMINATOR = 2**12
_MOST_ITERATIONS = 60
_CUBED_ENTRIES_PER_UNIT = 150_000
_ENTRIES_PER_UNIT = 30
_HOPELESS = ("PrimalInfeasible", "AlmostPrimalInfeasible")


@dataclass(frozen=True)
class Block:
    """A family of squares. `square` maps the coefficients of a root to its column."""

    size: int
    entries: Sequence[object]
    """The polynomials of the bilinear form, row by row."""
    square: Callable[[Vector], Column]
    span: list[Vector] | None = None
    """The roots that are still allowed, or None for all."""

    def basis(self) -> list[Vector]:
        units = [[fmpq(int(row == at)) for at in range(self.size)] for row in range(self.size)]
        return units if self.span is None else self.span


def by_squares(
    system: System, columns: Sequence[Column], blocks: Sequence[Block], effort: Allowance
) -> list[Step] | None:
    """A contradiction from `columns`, and from squares in `blocks`."""
    for _ in range(_REDUCTIONS):
        solved = _solve(columns, blocks, effort)
        if solved is None:
            return None
        weights, grams = solved
        floor = _NOISE * max([1.0, *(np.linalg.eigvalsh(gram)[-1] for gram in grams)])
        reduced = [
            replace(block, span=_span(block, gram, floor)) for block, gram in zip(blocks, grams, strict=True)
        ]
        plain = [*columns, *(block.square(root) for block in reduced for root in _with_sums(block.basis()))]
        steps = contradiction(system, plain, effort)
        if steps is not None:
            return steps
        tilted = [
            block.square(root)
            for block, smaller, gram in zip(blocks, reduced, grams, strict=True)
            for root in _eigenvectors(block, smaller, gram)
        ]
        steps = contradiction(system, plain + tilted, effort)
        if steps is not None:
            return steps
        columns = [
            column
            for column, weight in zip(columns, weights, strict=True)
            if column.is_zero or weight > floor
        ]
        blocks = [block for block in reduced if block.span]
    return None


def _floats(vectors: Sequence[Vector]) -> np.ndarray:
    return np.array([[float(entry) for entry in vector] for vector in vectors])


def _solve(
    columns: Sequence[Column], blocks: Sequence[Block], effort: Allowance
) -> tuple[np.ndarray, list[np.ndarray]] | None:
    """Weights and Gram matrices of the largest rank, as an interior-point method finds them."""
    rows: dict[Monomial, int] = {}
    groups = [[column.polynomial for column in columns], *(block.entries for block in blocks)]
    triples = [coefficients(group, rows) for group in groups]
    matrices = [
        scipy.sparse.csc_array((values, (down, across)), (len(rows), len(group)))
        for (values, down, across), group in zip(triples, groups, strict=True)
    ]
    sizes = [len(block.basis()) for block in blocks]
    cubes = sum((size * (size + 1) // 2) ** 3 for size in sizes) + len(rows) ** 3 / 20
    effort.spend(5 + sum(map(len, groups)) / _ENTRIES_PER_UNIT + cubes / _CUBED_ENTRIES_PER_UNIT)
    forms = [matrix @ _unpacking(block) for matrix, block in zip(matrices[1:], blocks, strict=True)]
    identity = scipy.sparse.hstack([matrices[0], *forms], format="csc")
    count = identity.shape[1]
    strict = np.zeros((1, count))
    strict[0, : len(columns)] = [column.strict for column in columns]
    signed = [place for place, column in enumerate(columns) if not column.is_zero]
    in_cones = scipy.sparse.eye_array(count, format="csr")[[*signed, *range(len(columns), count)]]
    constraints = scipy.sparse.vstack([strict, identity, -in_cones], format="csc")
    target = np.zeros(constraints.shape[0])
    target[0] = 1
    cones = [clarabel.ZeroConeT(len(rows) + 1), clarabel.NonnegativeConeT(len(signed))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_iter = _MOST_ITERATIONS
    settings.max_threads = 1
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-11
    solution = clarabel.DefaultSolver(
        scipy.sparse.csc_matrix((count, count)),
        np.zeros(count),
        scipy.sparse.csc_matrix(constraints),
        target,
        [*cones, *map(clarabel.PSDTriangleConeT, sizes)],
        settings,
    ).solve()
    values = np.array(solution.x)
    if str(solution.status) in _HOPELESS or not np.isfinite(values).all() or solution.r_prim > _NOISE:
        return None
    weights, *packed = np.split(values, np.cumsum([len(columns), *(form.shape[1] for form in forms)])[:-1])
    return weights, [
        (_symmetric(size) @ entries).reshape(size, size) for size, entries in zip(sizes, packed, strict=True)
    ]


def _symmetric(size: int) -> scipy.sparse.csc_array:
    """From Clarabel's upper triangle, by columns and with √2 off the diagonal, to the matrix by rows."""
    across, down = np.tril_indices(size)
    scale = np.where(across == down, 0.5, 0.5**0.5)
    places = np.concatenate([down * size + across, across * size + down])
    packed = np.tile(np.arange(len(down)), 2)
    return scipy.sparse.csc_array((np.tile(scale, 2), (places, packed)), (size * size, len(down)))


def _unpacking(block: Block) -> scipy.sparse.csc_array:
    if block.span is None:
        return _symmetric(block.size)
    basis = scipy.sparse.csc_array(_floats(block.span).T)
    return scipy.sparse.kron(basis, basis, format="csc") @ _symmetric(len(block.span))


def _span(block: Block, gram: np.ndarray, floor: float) -> list[Vector]:
    """The range of `gram`, in echelon form and in small fractions."""
    values, vectors = np.linalg.eigh(gram)
    kept = vectors[:, values > floor].T
    if len(kept) in (0, len(gram)):
        return block.basis()[: len(kept)]
    _, _, order = scipy.linalg.qr(kept, pivoting=True)
    echelon = np.linalg.solve(kept[:, order[: len(kept)]], kept)
    return [_combined([_snapped(entry) for entry in row], block.basis()) for row in echelon]


def _snapped(number: float) -> fmpq:
    near = ((Fraction(number).limit_denominator(most), tolerance) for most, tolerance in _SNAPPING)
    return fmpq(
        *next(guess for guess, tolerance in near if abs(guess - number) < tolerance).as_integer_ratio()
    )


def _combined(weights: Vector, vectors: Sequence[Vector]) -> Vector:
    used = [(weight, vector) for weight, vector in zip(weights, vectors, strict=True) if weight]
    return [sum((weight * vector[at] for weight, vector in used), fmpq(0)) for at in range(len(vectors[0]))]


def _with_sums(vectors: Sequence[Vector]) -> Iterator[Vector]:
    yield from vectors
    for pair in combinations(vectors, 2):
        yield _combined([fmpq(1), fmpq(1)], pair)
        yield _combined([fmpq(1), fmpq(-1)], pair)


def _eigenvectors(block: Block, smaller: Block, gram: np.ndarray) -> Iterator[Vector]:
    """Those of `gram`, rounded within the snapped range."""
    if len(smaller.basis()) < 2:
        return
    _, vectors = np.linalg.eigh(gram)
    leading = vectors[:, -len(smaller.basis()) :].T @ _floats(block.basis())
    for row in np.linalg.lstsq(_floats(smaller.basis()).T, leading.T)[0].T:
        scaled = np.round(row / np.abs(row).max() * _EIGENVECTOR_DENOMINATOR)
        yield _combined([fmpq(int(entry)) for entry in scaled], smaller.basis())

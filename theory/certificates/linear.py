"""Finds a combination of columns that is identically 0 and yet positive, by linear programming.

The program only chooses which columns to use. Their weights are then solved for exactly, and never rounded.
"""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import scipy.optimize
import scipy.sparse
from flint import fmpq, fmpq_mat

from theory.certificates.allowance import Allowance
from theory.certificates.systems import Column, Monomial, System, terms_of
from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.logic import Compare
from theory.language.terms import ZERO, Term

ABSURD = Compare(ZERO, ">", ZERO)
_MOST_ITERATIONS = 20_000
_COST_OF_A_PROGRAM = 2
_ENTRIES_PER_UNIT = 150
_LARGEST_COEFFICIENT = fmpq(10) ** 150
_LARGEST_SUPPORT = 600
_DENOMINATOR_OF_A_FREE_WEIGHT = 10**6


def contradiction(system: System, columns: Sequence[Column], effort: Allowance) -> list[Step] | None:
    """Steps that end in a contradiction, by a combination of `columns`; None if there is none."""
    columns = _usable(columns)
    if not any(column.strict for column in columns):
        return None
    effort.spend(_COST_OF_A_PROGRAM + sum(len(column.polynomial) for column in columns) / _ENTRIES_PER_UNIT)
    rough = _solve(columns)
    if rough is None:
        return None
    support = [column for column, weight in zip(columns, rough, strict=True) if weight]
    weights = _exact_weights(support, rough[rough != 0]) if len(support) <= _LARGEST_SUPPORT else None
    if weights is None:
        return None
    merged: dict[tuple[Compare, ...], Term] = defaultdict(lambda: ZERO)
    summands = []
    for column, weight in zip(support, weights, strict=True):
        summand = system.summand(column, weight)
        if column.is_zero:
            merged[summand.factors] += summand.weight
        elif weight:
            summands.append(summand)
    summands += [rules.Summand(weight, factors) for factors, weight in merged.items() if weight != 0]
    cited = [column.cite() for column in support if column.cite]
    return [*cited, rules.combination(ABSURD, tuple(summands))]


def _usable(columns: Sequence[Column]) -> list[Column]:
    """Without the columns that have a monomial which nothing can cancel."""
    kept = [(column, terms_of(column.polynomial)) for column in columns]
    while True:
        signs: dict[Monomial, list[int]] = defaultdict(lambda: [0, 0, 0])
        for column, terms in kept:
            for monomial, coefficient in terms.items():
                signs[monomial][2 if column.is_zero else coefficient > 0] += 1
        stuck = {
            monomial for monomial, (minus, plus, free) in signs.items() if bool(minus) + bool(plus) + free < 2
        }
        if not stuck:
            return [column for column, _ in kept]
        kept = [(column, terms) for column, terms in kept if stuck.isdisjoint(terms)]


def coefficients(
    polynomials: Sequence, rows: dict[Monomial, int]
) -> tuple[list[float], list[int], list[int]]:
    """The entries of the matrix whose columns are `polynomials`. `rows` gains the monomials that it lacks."""
    values = []
    down = []
    across = []
    for place, polynomial in enumerate(polynomials):
        for monomial, coefficient in terms_of(polynomial).items():
            values.append(_as_float(coefficient))
            down.append(rows.setdefault(monomial, len(rows)))
            across.append(place)
    return values, down, across


def _as_float(number: fmpq) -> float:
    clipped = max(-_LARGEST_COEFFICIENT, min(number, _LARGEST_COEFFICIENT))
    return int(clipped.p) / int(clipped.q)


def _solve(columns: Sequence[Column]) -> np.ndarray | None:
    """Weights that favour few and short columns, at a vertex."""
    rows: dict[Monomial, int] = {}
    values, down, across = coefficients([column.polynomial for column in columns], rows)
    scales = np.full(len(columns), 1e-300)
    np.maximum.at(scales, across, np.abs(values))
    scales[[not len(column.polynomial) for column in columns]] = 1
    matrix = scipy.sparse.csc_array(
        (np.array(values) / scales[across], (down, across)), (len(rows), len(columns))
    )
    matrix = scipy.sparse.vstack(
        [matrix, np.array([[float(column.strict) for column in columns]])], format="csc"
    )
    free = [place for place, column in enumerate(columns) if column.is_zero]
    costs = np.array([1.0 + len(column.literals) + sum(column.monomial) / 4 for column in columns])
    target = np.zeros(len(rows) + 1)
    target[-1] = 1
    found = scipy.optimize.linprog(
        np.concatenate([costs, costs[free]]),
        A_eq=scipy.sparse.hstack([matrix, -matrix[:, free]]),
        b_eq=target,
        method="highs-ds",
        options={"maxiter": _MOST_ITERATIONS, "primal_feasibility_tolerance": 1e-10},
    )
    if found.status != 0:
        return None
    weights = found.x[: len(columns)].copy()
    weights[free] -= found.x[len(columns) :]
    return weights / scales


def _exact_weights(columns: Sequence[Column], rough: np.ndarray) -> list[fmpq] | None:
    """An exact solution on the support, scaled so that a strict column has the weight 1."""
    terms = [terms_of(column.polynomial) for column in columns]
    monomials = list(dict.fromkeys(monomial for entries in terms for monomial in entries))
    strict = [place for place, column in enumerate(columns) if column.strict]
    if not strict:
        return None
    unit = max(strict, key=lambda place: (len(columns[place].literals) > 0, rough[place]))
    order = [place for place in range(len(columns)) if place != unit] + [unit]
    entries = [terms[place].get(monomial, 0) for monomial in monomials for place in order]
    reduced, rank = fmpq_mat(len(monomials), len(order), entries).rref()
    pivots = [next(at for at in range(len(order)) if reduced[row, at]) for row in range(rank)]
    if len(order) - 1 in pivots:
        return None
    free = {at: _fraction(rough[order[at]] / rough[unit]) for at in range(len(order)) if at not in pivots}
    solved = {
        at: -sum(reduced[row, other] * value for other, value in free.items())
        for row, at in enumerate(pivots)
    }
    weights = {order[at]: value for at, value in (free | solved).items()}
    if any(weights[place] < 0 and not column.is_zero for place, column in enumerate(columns)):
        return None
    return [weights[place] for place in range(len(columns))]


def _fraction(number: float) -> fmpq:
    return fmpq(*Fraction(number).limit_denominator(_DENOMINATOR_OF_A_FREE_WEIGHT).as_integer_ratio())

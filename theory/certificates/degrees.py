"""The columns and the squares for a semidefinite program: all whose monomials stay within some degrees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, combinations_with_replacement, islice
from typing import NamedTuple

import numpy as np
from flint import fmpq_mpoly

from theory.certificates.semidefinite import Block, Vector
from theory.certificates.systems import Column, Literal, Monomial, System, degrees_of, monomials_of
from theory.certificates.vectors import Gram

_MOST_MONOMIALS = 4000
_LARGEST_BLOCK = 45
_MOST_PRODUCTS = 60
_LONGEST_PRODUCT = 3


class Program(NamedTuple):
    columns: list[Column]
    blocks: list[Block]


class Degrees:
    """Bounds on the degree in each unknown and in all together: those of the literals, plus `level`.

    With vectors, the inner products and the unknowns that occur like them are bounded apart, and get no
    more degree. Where all the literals are homogeneous, the degree is exact.
    """

    def __init__(self, system: System, level: int, grams: Sequence[Gram]) -> None:
        self.system = system
        self.grams = grams
        exponents = [
            np.array(monomials_of(literal.polynomial), int)
            for literal in system.literals
            if literal.polynomial
        ]
        stacked = np.vstack(exponents)
        self.linear = _linear_unknowns(system, stacked, grams)
        self.highest = np.where(self.linear, 1, stacked.max(axis=0) + level * stacked.any(axis=0))
        totals = [rows[:, ~self.linear].sum(axis=1) for rows in exponents]
        self.total = max(map(max, totals)) + level
        homogeneous = all(min(degrees) == max(degrees) for degrees in totals)
        self.least_total = self.total if homogeneous else 0
        self.linear_total = stacked[:, self.linear].sum(axis=1).max()
        self.highest[self.linear] = self.linear_total

    def program(self) -> Program | None:
        """None if it would be too large."""
        monomials = list(islice(self._monomials(), _MOST_MONOMIALS + 1))
        if len(monomials) > _MOST_MONOMIALS:
            return None
        table = np.array(monomials, int)
        program = Program([], [])
        for product in islice(self._products(), _MOST_PRODUCTS):
            base = self.system.column(self.system.one, product)
            assert base is not None
            fitting = self._fitting(table, base.polynomial)
            columns = [column for column in (self.system.column(m, product) for m in fitting) if column]
            program.columns.extend(columns)
            if base.is_zero:
                continue
            program.blocks.extend(self._blocks(columns, product))
            for gram in self.grams:
                scalars = self._fitting(table, base.polynomial * gram.entries[0])
                scaled = [column for column in (self.system.column(m, product) for m in scalars) if column]
                program.blocks.extend(self._blocks(scaled, product, gram))
        return program if all(block.size <= _LARGEST_BLOCK for block in program.blocks) else None

    def _monomials(self) -> Iterator[Monomial]:
        places = {flag: np.flatnonzero((self.linear == flag) & (self.highest > 0)) for flag in (False, True)}
        for linear in _multisets(places[True], self.linear_total):
            for others in _multisets(places[False], self.total):
                monomial = np.bincount(np.array(linear + others, int), minlength=len(self.highest))
                if (monomial <= self.highest).all():
                    yield tuple(map(int, monomial))

    def _products(self) -> Iterator[tuple[Literal, ...]]:
        yield ()
        yield from ((literal,) for literal in self.system.literals if literal.polynomial)
        inequalities = [
            literal for literal in self.system.literals if literal.polynomial and not literal.is_equation
        ]
        for count in range(2, _LONGEST_PRODUCT + 1):
            for product in combinations(inequalities, count):
                if (
                    sum(literal.polynomial.total_degree() for literal in product)
                    <= self.total + self.linear_total
                ):
                    yield product

    def _fitting(self, table: np.ndarray, polynomial: fmpq_mpoly) -> list[Monomial]:
        """The monomials by which `polynomial` can be multiplied within the bounds."""
        own = np.array(monomials_of(polynomial), int)
        totals = table[:, ~self.linear].sum(axis=1) + own[:, ~self.linear].sum(axis=1).max()
        linear = table[:, self.linear].sum(axis=1) + own[:, self.linear].sum(axis=1).max()
        fits = (table + own.max(axis=0) <= self.highest).all(axis=1)
        fits &= (totals <= self.total) & (totals >= self.least_total) & (linear <= self.linear_total)
        return [tuple(map(int, row)) for row in table[fits]]

    def _blocks(
        self, columns: Sequence[Column], product: Sequence[Literal], gram: Gram | None = None
    ) -> Iterator[Block]:
        """Monomials whose exponents have the same parities are a common factor times squares."""
        classes: dict[Monomial, list[Monomial]] = {}
        for column in columns:
            parity = tuple(exponent % 2 for exponent in column.monomial)
            classes.setdefault(parity, []).append(tuple(exponent // 2 for exponent in column.monomial))
        for parity, halves in classes.items():
            factor = self.system.column(parity, product)
            assert factor is not None
            roots = [self.system.power_product(half) for half in halves]
            if gram is not None:
                yield gram.block(self.system, factor, roots)
            elif len(roots) > 1:
                entries = [factor.polynomial * first * second for first in roots for second in roots]
                yield Block(len(roots), entries, partial(_square, factor, roots))


def _square(factor: Column, roots: Sequence[fmpq_mpoly], weights: Vector) -> Column:
    root = sum(weight * root for weight, root in zip(weights, roots, strict=True))
    return replace(factor, polynomial=factor.polynomial * root**2, root=root, strict=False)


def _multisets(places: np.ndarray, largest: int) -> Iterator[tuple[int, ...]]:
    for count in range(largest + 1):
        yield from combinations_with_replacement(places, count)


def _linear_unknowns(system: System, exponents: np.ndarray, grams: Sequence[Gram]) -> np.ndarray:
    """The inner products, and the unknowns that are never multiplied by one of these or by themselves."""
    linear = np.zeros(exponents.shape[1], bool)
    for gram in grams:
        for polynomial in gram.entries:
            linear |= np.array(degrees_of(polynomial)) > 0
    if not grams:
        return linear
    for place in range(len(system.unknowns)):
        rows = exponents[exponents[:, place] > 0]
        if len(rows) and rows[:, place].max() == 1 and not rows[:, linear].any():
            linear[place] = True
    return linear

"""Which symbols of a hypothesis are running indices, as i is in a[i] >= 0, and what each runs over."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import sympy
from sympy.core.function import AppliedUndef

from theory.language.formulas import Formula, Unsupported, variables_of
from theory.language.logic import TRUE, Condition, declared, is_fully_declared, substitute
from theory.language.meaning import read
from theory.language.ranges import From, Integers, Range
from theory.language.terms import Term, expanded, symbols_in

Limits = tuple[sympy.Symbol, sympy.Expr, sympy.Expr]


class Running(NamedTuple):
    """An index with its ranges. One that no sum binds keeps to what it was declared to be."""

    name: sympy.Symbol
    ranges: tuple[Range, ...]
    keeps_assumptions: bool = False

    def admits(self, value: Term) -> Condition:
        if not self.keeps_assumptions:
            return TRUE
        if not is_fully_declared(self.name):
            raise Unsupported(f"the assumptions on the index {self.name} do not say what it runs over")
        return substitute(declared(self.name), {self.name: value})


class Indices:
    """The running indices of one claim.

    A symbol of the statement, a constant, a size and the limit of a sum are numbers wherever they stand.
    """

    def __init__(
        self, statement: Formula, hypotheses: Iterable[Formula], constants: Iterable[sympy.Symbol] = ()
    ) -> None:
        self._statement = statement
        self._hypotheses = sympy.Tuple(*hypotheses)
        whole = sympy.Tuple(statement, *self._hypotheses)
        self._summed = {name for name, _, _ in _limits(whole)}
        sizes = [size for matrix in whole.atoms(sympy.MatrixExpr) for size in matrix.shape]
        self._fixed = {*variables_of(statement, *map(sympy.sympify, sizes)), *constants}
        self._plain: set[sympy.Basic] = set()
        for formula in self._hypotheses:
            plain = set(variables_of(formula)) - set(self._subscripts(formula)) - self._summed
            ends = [end for _, *pair in _limits(formula) for end in pair]
            self._fixed |= plain.intersection(variables_of(*ends))
            self._plain |= plain

    def running_in(self, formula: Formula) -> list[Running]:
        """An index runs over the range of each sum or product of the claim that it is the variable of.

        The index of an `IndexedBase` that no sum binds runs over the ranges of the statement's sums. Without
        any, it runs on from the first value at which no subscript is negative.
        """
        found = []
        for index, entries in self._subscripts(formula).items():
            if index in self._fixed:
                continue
            ranges = self._ranges(sympy.Tuple(self._statement, formula), index)
            if not ranges and any(isinstance(entry, sympy.Indexed) for entry in entries):
                ranges = self._ranges(self._statement) or [From(_first_index(index, entries))]
            if ranges and index in self._plain:
                raise Unsupported(
                    f"{index} is an index in one hypothesis and a number in another. Join the two with & for "
                    f"one value of {index} that the statement mentions, or with Implies for every value"
                )
            if ranges and type(ranges[0]) is Integers:
                ranges += self._ranges(self._hypotheses, index)
            if ranges:
                found.append(Running(index, tuple(dict.fromkeys(ranges)), index not in self._summed))
        return found

    def held_in(self, formula: Formula) -> list[sympy.Symbol]:
        """The symbols of the statement that `formula` steps, as e[k + 1] <= e[k] does k, but at one value."""
        return [
            index
            for index, entries in self._subscripts(formula).items()
            if index in variables_of(self._statement)
            and (index in self._summed or len(set(_shifts(index, entries))) > 1)
        ]

    def _subscripts(self, formula: Formula) -> dict[sympy.Symbol, list[sympy.Expr]]:
        """The free symbols that can be indices, each with the terms of sequences in which it stands."""
        entries = [part for part in variables_of(formula) if isinstance(part, sympy.Indexed | AppliedUndef)]
        found = {}
        for index in variables_of(formula):
            own = [entry for entry in entries if index.is_Symbol and index in entry.free_symbols]
            if own and (index.is_integer or index in self._summed or _shifts(index, own, sympy.Indexed)):
                found[index] = own
        return found

    def _ranges(self, formula: sympy.Basic, index: sympy.Symbol | None = None) -> list[Range]:
        """Of the sums in `formula`, or of those over `index`. Those of inner sums come last."""
        plain: list[Range] = []
        inner: list[Range] = []
        for name, first, last in _limits(formula):
            if index not in (None, name) or last.is_finite is False:
                continue
            if self._is_fixed(first, last):
                plain.append(Integers(read(first)[0], read(last)[0]))
            elif index is not None:
                inner += self._widest(formula, first, last)
        return plain + inner

    def _widest(self, formula: sympy.Basic, first: sympy.Expr, last: sympy.Expr) -> Iterator[Range]:
        """All that an inner sum runs over, where its limits are linear in the index of an outer one."""
        for outer, *ends in _limits(formula):
            if not self._is_fixed(*ends) or not (self._fixed | {outer}).issuperset(variables_of(first, last)):
                continue
            lowest = _extreme(first, outer, *ends)
            highest = _extreme(last, outer, *reversed(ends))
            if lowest is not None and highest is not None and ends[1].is_finite is not False:
                yield Integers(lowest, highest)

    def _is_fixed(self, *ends: sympy.Expr) -> bool:
        return self._fixed.issuperset(variables_of(*ends))


def _extreme(end: sympy.Expr, outer: sympy.Symbol, rising: sympy.Expr, falling: sympy.Expr) -> Term | None:
    """`end` at the first value for `outer` if it rises with that, and at the second if it falls."""
    slope = expanded(read(end)[0]).coeff(outer)
    if not slope.is_Rational or outer in symbols_in(expanded(read(end)[0] - slope * outer)):
        return None
    return expanded(read(end)[0] + slope * (read(rising if slope > 0 else falling)[0] - outer))


def _limits(formula: sympy.Basic) -> list[Limits]:
    wholes = sorted(formula.atoms(sympy.Sum, sympy.Product), key=sympy.default_sort_key)
    return [tuple(limit) for whole in wholes for limit in whole.limits]


def _shifts(index: sympy.Symbol, entries: list[sympy.Expr], kind: Any = sympy.Expr) -> list[int]:
    """By how much `index` exceeds those subscripts that follow it."""
    chosen = [entry for entry in entries if isinstance(entry, kind)]
    subscripts = [subscript for entry in chosen for subscript in getattr(entry, "indices", entry.args)]
    return [int(index - subscript) for subscript in subscripts if (index - subscript).is_Integer]


def _first_index(index: sympy.Symbol, entries: list[sympy.Expr]) -> int:
    return max([int(bool(index.is_positive)), *_shifts(index, entries)])

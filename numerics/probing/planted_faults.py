"""Faults planted in a claim's own formula. A probe that rejects none of them could hardly have failed."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import lru_cache

import sympy

from theory.language.formulas import Formula

INEQUALITY = sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt


class Subtlety(IntEnum):
    """The kinds of planted fault. A report names the first kind that was rejected."""

    WRONG_OBJECT = auto()
    FACTOR_TWO = auto()
    FACTOR_TEN = auto()
    FASTER_DECAY = auto()
    DROPPED_PART = auto()


@dataclass(frozen=True)
class PlantedFault:
    """`formula` is the faulty statement, or None if the fault is in the measured object."""

    subtlety: Subtlety
    name: str
    formula: Formula | None = field(default=None, compare=False)


@lru_cache(maxsize=1024)
def planted_in(statement: Formula) -> tuple[PlantedFault, ...]:
    """The faulty forms of a statement, the most telling first. An error that is said to be zero has none.

    >>> x, y = sympy.symbols("x y")
    >>> [fault.name for fault in planted_in(x <= 3 * y)]
    ['a bound 2 times tighter', 'a bound 10 times tighter', 'the bound without its factor y']
    """
    return tuple(sorted(_faults(statement), key=lambda fault: fault.subtlety))


def _faults(formula: Formula) -> Iterator[PlantedFault]:
    if isinstance(formula, INEQUALITY):
        yield from _tighter_bounds(*_sides(formula))
    elif isinstance(formula, sympy.Eq) and 0 not in formula.args:
        doubled = sympy.Eq(formula.lhs, 2 * formula.rhs, evaluate=False)
        yield PlantedFault(Subtlety.FACTOR_TWO, "the right side doubled", doubled)
    elif isinstance(formula, sympy.And):
        # Beside a bound, an equation mostly records a shape, such as a width. Doubling that shows nothing.
        bounds = [part for part in formula.args if not isinstance(part, sympy.Eq)]
        for part in bounds or formula.args:
            yield from _faults(part)
    elif isinstance(formula, sympy.Or):
        for part in formula.args:
            others = [other for other in formula.args if other is not part]
            for fault in _faults(part):
                yield replace(fault, formula=sympy.Or(fault.formula, *others, evaluate=False))
    elif isinstance(formula, sympy.Implies):
        premise, conclusion = formula.args
        for fault in _faults(conclusion):
            yield replace(fault, formula=sympy.Implies(premise, fault.formula, evaluate=False))


def _sides(inequality: Formula) -> tuple[sympy.Expr, sympy.Expr]:
    """The smaller and the larger side. Where one is zero, the subtracted terms of the other go there."""
    if 0 not in inequality.args:
        return inequality.lts, inequality.gts
    terms = sympy.Add.make_args(inequality.gts - inequality.lts)
    subtracted = [-term for term in terms if term.could_extract_minus_sign()]
    added = [term for term in terms if not term.could_extract_minus_sign()]
    return sympy.Add(*subtracted), sympy.Add(*added)


def _tighter_bounds(smaller: sympy.Expr, larger: sympy.Expr) -> Iterator[PlantedFault]:
    def fault(subtlety: Subtlety, name: str, bound: sympy.Expr) -> PlantedFault:
        return PlantedFault(subtlety, name, sympy.Le(smaller, bound, evaluate=False))

    if 0 in (smaller, larger):
        return
    for subtlety, factor in ((Subtlety.FACTOR_TWO, 2), (Subtlety.FACTOR_TEN, 10)):
        # The second is the tighter where the bound is negative.
        bound = sympy.Min(larger / factor, larger * factor, evaluate=False)
        yield fault(subtlety, f"a bound {factor} times tighter", bound)
    if larger.has(sympy.exp):
        # A tail bound is off by a growing factor even where its exponent is the best one.
        steeper = {power: sympy.exp(10 * power.exp, evaluate=False) for power in larger.atoms(sympy.exp)}
        yield fault(Subtlety.FASTER_DECAY, "an exponent 10 times larger", larger.xreplace(steeper))
    if larger.is_Add:
        for term in larger.args:
            yield fault(Subtlety.DROPPED_PART, f"the bound without its term {term}", _without(term, larger))
    if larger.is_Mul:
        # To drop a numerical factor would pass a bound as tested however large that factor is.
        for part in (part for part in larger.args if not part.is_number):
            yield fault(Subtlety.DROPPED_PART, f"the bound without its factor {part}", _without(part, larger))


def _without(part: sympy.Expr, whole: sympy.Expr) -> sympy.Expr:
    return whole.func(*(other for other in whole.args if other is not part))

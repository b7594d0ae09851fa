"""Compares one measured case with a claim. The numbers come from the claim's own formulas."""

import math
import numbers
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy
from flint import fmpq

from numerics.probing.conditions import condition_of, term_of
from numerics.probing.planted_faults import INEQUALITY, PlantedFault, planted_in
from theory.claim import Claim, Values
from theory.language import arithmetic
from theory.language.formulas import Formula, Unsupported, variables_of
from theory.language.logic import Compare, Condition, all_of, declared
from theory.language.terms import Term
from theory.reals.enclosure import Enclosure
from theory.reals.evaluation import PRECISIONS, Evaluator, Point, decide
from theory.reals.points import number_of


@dataclass(frozen=True)
class Assessment:
    """`sides` is log10 of the smaller and the larger side, where two positive numbers are compared."""

    violated: bool
    sides: tuple[float, float] | None = None
    vacuous: bool = False


def is_exact(values: Values) -> bool:
    return all(
        isinstance(value, numbers.Rational) or (isinstance(value, sympy.Basic) and not value.has(sympy.Float))
        for value in values.values()
    )


def assess(claim: Claim, values: Values) -> Assessment | None:
    """How `claim` fares at the measured `values`; None if they lack a variable or miss a hypothesis."""
    if not all(variable in values for variable in claim.variables):
        return None
    try:
        return _assessed(claim, values)
    except Unsupported:  # the checker says why
        return None


def facts_at(claim: Claim, values: Values) -> dict[str, bool]:
    """Whether each assumed fact holds, for those that the `values` measure."""
    point = _point(values)
    facts = claim.assumed.items()
    measured = {name: fact for name, fact in facts if set(variables_of(fact)) <= values.keys()}
    truths = {name: decide(condition_of(fact, True), point) for name, fact in measured.items()}
    return {name: truth for name, truth in truths.items() if truth is not None}


def fault_rejected(claim: Claim, values: Values, *, beyond: PlantedFault | None) -> PlantedFault | None:
    """The most telling fault in the statement that the `values` break, if it is more so than `beyond`."""
    faults = [each for each in planted_in(claim.statement) if not beyond or each.subtlety < beyond.subtlety]
    point = _point(values) if faults else {}
    for fault in faults:
        if decide(condition_of(fault.formula, True), point) is False:
            return replace(fault, formula=None)
    return None


def _assessed(claim: Claim, values: Values) -> Assessment | None:
    point = _point(values)
    rounded = not is_exact({variable: values[variable] for variable in claim.variables})
    if not decide(_hypotheses(tuple(claim.given.values()), claim.variables, rounded), point):
        return None
    truth = decide(condition_of(claim.statement, rounded), point)
    if truth is None:
        return None
    with arithmetic.precision(PRECISIONS[0]):
        return replace(_sizes(claim, point), violated=not truth)


def _point(values: Values) -> Point:
    return {term_of(variable): _exactly(variable, value) for variable, value in values.items()}


def _exactly(variable: sympy.Expr, value: Any) -> fmpq | Term:
    if isinstance(value, int):
        return fmpq(int(value))
    if isinstance(value, sympy.Basic | numbers.Rational):
        return number_of(value)
    if not math.isfinite(value):
        raise ValueError(f"the measurement of {variable} is {value}")
    return fmpq(*float(value).as_integer_ratio())


def _sizes(claim: Claim, point: Point) -> Assessment:
    if not isinstance(claim.statement, INEQUALITY):
        return Assessment(False)
    at = Evaluator(point)
    try:
        smaller, larger = (at.value(term_of(side)) for side in (claim.statement.lts, claim.statement.gts))
    except arithmetic.Unknown:
        return Assessment(False)
    vacuous = claim.trivial is not None and bool(
        at.truth(Compare(term_of(claim.statement.gts), ">=", term_of(claim.trivial)))
    )
    if arithmetic.sign(smaller) not in (0, 1) or arithmetic.sign(larger) != 1:
        return Assessment(False, vacuous=vacuous)
    return Assessment(False, (Enclosure(smaller).log10, Enclosure(larger).log10), vacuous)


@lru_cache(maxsize=1024)
def _hypotheses(given: tuple[Formula, ...], variables: tuple[sympy.Expr, ...], rounded: bool) -> Condition:
    """What a claim is given, and what its variables are declared to be."""
    stated = [condition_of(hypothesis, rounded) for hypothesis in given]
    return all_of(*stated, *(declared(term_of(variable)) for variable in variables))

"""Points as users give them, and the rigorous test that every witness goes through."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from flint import fmpq

from theory.language.facts import congruence
from theory.language.formulas import Variable, as_number
from theory.language.logic import Compare, Condition, all_of, assumptions_of, declared, is_fully_declared
from theory.language.meaning import read
from theory.language.notation import written
from theory.language.terms import Term
from theory.reals.evaluation import Point, decide
from theory.reals.ties import as_term


def point_of(values: Mapping[Variable, Any]) -> Point:
    """The point for the user's variables and numbers. What is no real number is refused."""
    return {read(variable)[0]: number_of(value) for variable, value in values.items()}


def number_of(value: Any) -> fmpq | Term:
    term, exists = read(as_number(value), floats_as_typed=True)
    if not decide(exists, {}):
        raise ValueError(f"the value {value} is not a real number")
    return fmpq(term.p, term.q) if term.is_Rational else term


def admissible(variables: list[Variable]) -> Condition:
    """Each variable is what it was declared to be, and a sequence has one value at one argument."""
    entries = [variable for variable in variables if variable.args]
    pairs = [(a, b) for a, b in combinations(entries, 2) if a.func == b.func and len(a.args) == len(b.args)]
    return all_of(*map(declared, variables), *(congruence(a, b).condition() for a, b in pairs))


def meets(condition: Condition, point: Point) -> bool | None:
    """Whether `point` is admissible and meets `condition`; None if that is not known."""
    # A comparison of a variable with itself is decided only if its value can be evaluated.
    real = [Compare(variable, "==", variable) for variable in point]
    truth = decide(all_of(*real, admissible(list(point)), condition), point)
    if not truth:
        return truth
    special = [variable for variable in point if not is_fully_declared(variable)]
    return all(_has_assumptions(as_term(point[variable]), variable) for variable in special) or None


def _has_assumptions(value: Term, variable: Variable) -> bool:
    number = written(value)
    return all(getattr(number, f"is_{name}") == truth for name, truth in assumptions_of(variable).items())

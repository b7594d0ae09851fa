"""The rigorous test that turns values into the verdict `refuted`."""

from dataclasses import dataclass

import sympy

from theory.claim import Claim, Values
from theory.kernel.problem import Problem
from theory.language.formulas import Unsupported, Variable
from theory.language.logic import TRUE, all_of, sequences_in, variables_in
from theory.language.notation import written
from theory.reals.enclosure import enclosure_at
from theory.reals.evaluation import Point, as_point
from theory.reals.grounding import Grounding, is_endless
from theory.reals.instances import instance_from, lifted
from theory.reals.points import meets

Witness = dict[Variable, sympy.Expr]


@dataclass(frozen=True)
class Counterexample:
    """A point of the claim when that is written out by `grounding`."""

    point: Point
    grounding: Grounding
    sequel: str = ""
    """How its sequences go on, in words."""

    def witness(self, problem: Problem) -> Witness:
        return lifted(self.point, self.grounding, problem.letters)

    def sides(self, problem: Problem) -> tuple[str, str] | None:
        """The values of the two sides of the statement, with enough digits to tell them apart."""
        claim = problem.claim
        if not claim.statement.is_Relational:
            return None
        try:
            left, right = (
                self.grounding.term(problem.reader.inside().term(side)) for side in claim.statement.args
            )
            values = [enclosure_at(side, self.point) for side in (left, right)]
        except (Unsupported, ValueError):
            return None
        return values[0].beside(values[1]), values[1].beside(values[0])


def replay(problem: Problem, values: Values) -> Counterexample | str:
    """The counterexample that recorded `values` are; or why they do not refute the claim."""
    claim = problem.claim
    if not claim.is_free and any(sympy.sympify(values.get(v, 0)).has(sympy.Float) for v in claim.variables):
        return "it holds a float, and a measured quantity has to be exact"
    hypotheses = problem.hypotheses if claim.is_free else all_of(*problem.given.values())
    try:
        grounding, point = instance_from(
            all_of(hypotheses, problem.broken), values, problem.letters, subscripts=claim.is_free
        )
    except (Unsupported, ValueError) as error:
        return str(error)
    return confirmed(problem, point, grounding)


def confirmed(problem: Problem, point: Point, grounding: Grounding) -> Counterexample | str:
    """The counterexample that `point` is, at the sizes of `grounding`; or why it is none.

    What is assumed for every index is held against it as far as it goes: see `continuation`.
    """
    claim = problem.claim
    if not meets(TRUE, as_point(grounding.shape)):
        return "it does not have its symbols' assumptions"
    named = {**problem.given, **(problem.assumed if claim.is_free else {})}
    requirements = {
        "have its symbols' assumptions": TRUE,
        **{f"meet the hypothesis {name!r}": condition for name, condition in named.items()},
        "break the statement": problem.broken,
    }
    conditions = {name: grounding.condition(condition) for name, condition in requirements.items()}
    symbols = set(problem.symbols) - set(grounding.shape)
    needed = symbols | variables_in(all_of(*conditions.values()))
    missing = sorted(str(written(variable)) for variable in needed if variable not in point)
    if missing:
        return f"it has no value for {', '.join(missing)}"
    going_on = sequences_in(problem.hypotheses) if is_endless(problem.hypotheses) else set()
    point = {name: value for name, value in point.items() if name in needed or name.func in going_on}
    for requirement, condition in conditions.items():
        truth = meets(condition, point)
        if not truth:
            return f"it {'does not' if truth is False else 'is not shown to'} {requirement}"
    return Counterexample(point, grounding)


def refutes(claim: Claim, values: Values) -> bool:
    return isinstance(replay(Problem(claim), values), Counterexample)

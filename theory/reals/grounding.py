"""Claims about sequences, random variables and matrices, written out at one size as claims about numbers.

A point that meets the written-out condition is an instance of the original one.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from theory.language import logic, terms
from theory.language.formulas import Unsupported, Variable
from theory.language.functions.algebraic import Reciprocal
from theory.language.logic import All, Compare, Condition, Ranging, all_of, compare, implies, some_of
from theory.language.matrices.algebra import Factor, MatrixPower
from theory.language.matrices.layers import Member
from theory.language.matrices.measures import Measure
from theory.language.notions import Maximum, Notion
from theory.language.ranges import From, Integers, Outcomes
from theory.language.terms import Binder, Local, Term, symbols_in
from theory.language.totals import LONGEST_WRITTEN_OUT, Accumulation, Expectation
from theory.reals.entries import Entrywise

OUTCOMES = Local("outcomes", integer=True, positive=True)
"""The size of a random experiment."""
STRUCTURE = Local("structure", integer=True, positive=True)
"""The `Structure` of the matrices."""
WEIGHT = sympy.Function("weight", positive=True, origin=None)
"""The probability of an outcome, before the weights are scaled to add up to 1."""
_FIRST_STEPS = 3
_MOST_SPECIAL_STEPS = 6
Shape = Mapping[Variable, sympy.Integer]


def sizes_in(condition: Condition, *, subscripts: bool) -> list[Variable]:
    """The symbols that need a value before `condition` can be written out; with `subscripts`, those too."""
    found: set[Variable] = set()
    for over, speaks_of_a_sequence in _ranges(condition):
        if isinstance(over, Outcomes):
            found.add(OUTCOMES)
        elif speaks_of_a_sequence and isinstance(over, From):
            found |= symbols_in(over)
    for part in logic.all_in(condition, Factor):
        found |= {STRUCTURE, *symbols_in(sympy.Tuple(*part.shape))}
        found |= symbols_in(part.args[1]) if isinstance(part, MatrixPower) else set()
        found |= symbols_in(part.args[0]) if isinstance(part, Member) else set()
    for part in logic.parts_in(condition):
        if subscripts and isinstance(part, AppliedUndef):
            found |= {symbol for symbol in symbols_in(part) if symbol.is_integer}
    return sorted((size for size in found if not isinstance(size, terms.Bound)), key=sympy.default_sort_key)


def _ranges(condition: Condition) -> Iterator[tuple[Any, bool]]:
    if isinstance(condition, Compare):
        for binder in logic.all_in(condition, Binder):
            yield binder.over, _has_objects(binder.body)
    elif isinstance(condition, Ranging):
        yield condition.over, _is_about_objects(condition)
        yield from _ranges(condition.body)
    else:
        for part in condition.parts:
            yield from _ranges(part)


def _has_objects(term: Term) -> bool:
    return bool(terms.all_in(term, AppliedUndef) or terms.all_in(term, Factor))


def _is_about_objects(condition: Condition) -> bool:
    return bool(logic.sequences_in(condition) or logic.all_in(condition, Factor))


class Grounding:
    """Writes conditions out at the sizes in `shape`.

    What is assumed for every index from some point on is written out at its first indices, and at those that
    its numbers single out. With a `horizon`, it is written out at every index up to there.
    """

    def __init__(self, shape: Shape, *, horizon: int | None = None) -> None:
        self.shape = shape
        self.horizon = horizon

    @classmethod
    def complete(cls, condition: Condition, shape: Shape) -> "Grounding":
        """The grounding whose horizon lies past every subscript that `condition` mentions."""
        bounded = all_of(*(part for part in logic.conjuncts(condition) if not is_endless(part)))
        try:
            entries = logic.variables_in(cls(shape).condition(bounded))
        except Unsupported:
            return cls(shape, horizon=LONGEST_WRITTEN_OUT**2)
        subscripts = [subscript for entry in entries for subscript in entry.args]
        return cls(shape, horizon=max((int(at) for at in subscripts if at.is_Rational), default=0))

    def condition(self, condition: Condition) -> Condition:
        return self._condition(logic.substitute(condition, self.shape))

    def term(self, term: Term) -> Term:
        return self._term(terms.substitute(term, self.shape))

    def probabilities(self) -> list[Term]:
        weights = [WEIGHT(outcome) for outcome in self._members(Outcomes())]
        return [weight * Reciprocal(sympy.Add(*weights)) for weight in weights]

    def _condition(self, condition: Condition) -> Condition:
        if isinstance(condition, Compare) and isinstance(condition.left, Notion):
            return self._condition(condition.left.special_case(self._members))
        if isinstance(condition, Compare):
            return compare(self._term(condition.left), condition.relation, self._term(condition.right))
        if not isinstance(condition, Ranging):
            combine = all_of if isinstance(condition, All) else some_of
            return combine(*map(self._condition, condition.parts))
        if type(condition.over) is From:
            members = self._steps(condition)
        elif _is_about_objects(condition):
            members = self._members(condition.over)
        else:
            return condition
        combine = all_of if condition.every else some_of
        return combine(*(self._condition(condition.at(member)) for member in members))

    def _term(self, term: Any) -> Any:
        if isinstance(term, Accumulation | Maximum) and _has_objects(term.body):
            values = [self._term(term.at(member)) for member in self._members(term.over)]
            if isinstance(term, Expectation):
                values = [value * share for value, share in zip(values, self.probabilities(), strict=True)]
            return term.join(*values) if values or isinstance(term, Accumulation) else terms.ZERO
        if not term.args or isinstance(term, Binder):
            return term
        arguments = [self._term(argument) for argument in term.args]
        if not isinstance(term, Measure):
            return terms.rebuilt(term.func, arguments)
        if STRUCTURE not in self.shape:
            raise Unsupported("the matrices have no size")
        return Entrywise(int(self.shape[STRUCTURE])).measure(term.func, *arguments)

    def _members(self, over: Any) -> list[sympy.Integer]:
        if isinstance(over, Outcomes):
            over = Integers(1, self.shape.get(OUTCOMES, OUTCOMES))
        if not isinstance(over, Integers) or not all(end.is_Integer for end in over.args):
            raise Unsupported("a range has no value")
        if over.size > LONGEST_WRITTEN_OUT:
            raise Unsupported(f"a sequence is written out for at most {LONGEST_WRITTEN_OUT} terms")
        return [over.first + step for step in range(over.size)]

    def _steps(self, condition: Ranging) -> list[sympy.Integer]:
        first = condition.over.first
        if not (condition.every and first.is_Integer):
            raise Unsupported("a range has no value")
        if self.horizon is not None:
            return self._members(Integers(first, max(first, self.horizon)))
        last = first + _FIRST_STEPS - 1
        sides = sympy.Tuple(*(part.gap for part in logic.comparisons(condition.body)))
        numbers = sorted(abs(number.p) // number.q for number in sides.atoms(sympy.Rational))
        special = sorted({number + shift for number in numbers for shift in (0, 1) if number + shift > last})
        return self._members(Integers(first, last)) + list(map(sympy.Integer, special[:_MOST_SPECIAL_STEPS]))


def is_endless(condition: Condition) -> bool:
    """Whether a part of `condition` is about every index from some point on."""
    if isinstance(condition, Ranging):
        return type(condition.over) is From or is_endless(condition.body)
    return not isinstance(condition, Compare) and any(map(is_endless, condition.parts))


def sample_condition(hypotheses: Condition, shape: Shape) -> Condition:
    """What a point has to meet, to show that `hypotheses` do not contradict each other.

    What is assumed for every index is also asked of each integer at which a sequence is mentioned.
    """
    mentioned = [symbol for symbol in sizes_in(hypotheses, subscripts=True) if symbol != OUTCOMES]
    endless = [part for part in logic.conjuncts(hypotheses) if isinstance(part, Ranging) and is_endless(part)]
    here = [implies(part.over.contains(index), part.at(index)) for part in endless for index in mentioned]
    return Grounding(shape).condition(all_of(hypotheses, *here))

"""Whether a witness, which lists finitely many terms, is the start of sequences that go on for ever.

It need not be: f[i + 1] <= f[i] - 1 and f[i] >= 0 can be met up to any index, and not at all of them.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import sympy
from sympy.core.function import AppliedUndef

from theory.kernel.problem import Problem
from theory.kernel.steps import Branch
from theory.kernel.witnesses import Counterexample
from theory.language import logic, terms
from theory.language.formulas import Unsupported, Variable
from theory.language.logic import Compare, Condition, Ranging, all_of, compare, conjuncts, variables_in
from theory.language.ranges import From, Integers
from theory.language.terms import ONE, Binder, Local, Term, stand_in
from theory.language.totals import LONGEST_WRITTEN_OUT
from theory.reals.evaluation import as_point
from theory.reals.grounding import Grounding, is_endless
from theory.reals.points import meets
from theory.reals.ties import as_term

TIME = Local("t", integer=True)
Recurrence: TypeAlias = Mapping[Any, Term]
"""For each sequence, its term at `TIME` from earlier ones."""


class Demand(NamedTuple):
    """A hypothesis whose highest subscript is `TIME`. It is asked for from the time `start` on."""

    start: int
    condition: Condition

    def at(self, time: Term) -> Condition:
        return logic.substitute(self.condition, {TIME: time})


class Continuation:
    """What the hypotheses for every index ask of the terms that follow `found`.

    Attributes:
        kept: the highest subscript on which the witness rests. Later terms may be chosen anew.
        memory: how far back from `TIME` a demand looks.
    """

    def __init__(self, problem: Problem, found: Counterexample) -> None:
        self._found = found
        self._values = {variable: as_term(value) for variable, value in found.point.items()}
        parts = conjuncts(logic.substitute(problem.hypotheses, found.grounding.shape))
        endless = list(filter(is_endless, parts))
        self.sequences = sorted(logic.sequences_in(all_of(*endless)), key=str)
        bounded = all_of(*(part for part in parts if part not in endless), problem.goal, problem.broken)
        self._needed = _mentioned(bounded, found.grounding) | _mentioned(all_of(*endless), found.grounding)
        self.memory = 1
        self.demands = [self._demand(part) for part in endless]
        entries = [entry for entry in self._needed if entry.func in self.sequences]
        self.kept = max([1, *map(self._subscript, entries), *(demand.start for demand in self.demands)])
        if self.kept > LONGEST_WRITTEN_OUT**2:
            raise Unsupported("a subscript is too high")

    def continued(self, cut: int, recurrence: Recurrence) -> tuple[Counterexample, Branch] | None:
        """The witness under `recurrence` past the subscript `cut`, if its next terms meet the demands.

        If the branch is proved, all its later terms do too, by induction.
        """
        backwards = all(shift < 0 for term in recurrence.values() for shift in _shifts(term, TIME))
        if cut < self.kept or set(recurrence) != set(self.sequences) or not backwards:
            return None
        last = cut + self.memory + 1
        values = self._written_out(cut, last, recurrence)
        times = [(demand, time) for demand in self.demands for time in range(demand.start, last + 1)]
        first_steps = Grounding({}).condition(all_of(*(demand.at(sympy.Integer(t)) for demand, t in times)))
        values = dict.fromkeys(variables_in(first_steps), ONE) | values
        if not meets(first_steps, as_point(values)):
            return None
        # A listed term past `last` was chosen without the recurrence, and is left out.
        point = as_point({variable: values[variable] for variable in self._values if variable in values})
        return Counterexample(point, self._found.grounding), self._step(last, recurrence)

    def _step(self, last: int, recurrence: Recurrence) -> Branch:
        newest = {sequence(TIME): term for sequence, term in recurrence.items()}
        demands = all_of(*(demand.condition for demand in self.demands))
        now = all_of(demands, *(compare(entry, "==", term) for entry, term in newest.items()))
        before = [logic.substitute(now, {TIME: TIME - back}) for back in range(1, self.memory + 1)]
        goal = logic.substitute(all_of(*map(logic.declared, newest), demands), newest)
        return Branch(all_of(compare(TIME, ">", last), *before), goal)

    def _written_out(self, cut: int, last: int, recurrence: Recurrence) -> dict[Variable, Term]:
        """The values up to the subscript `last`. A term that the witness leaves open is 1."""
        values = {
            variable: value
            for variable, value in self._values.items()
            if variable.func not in recurrence or self._subscript(variable) <= cut
        }
        for time in map(sympy.Integer, range(cut + 1, last + 1)):
            for sequence, term in recurrence.items():
                value = Grounding({}).term(terms.substitute(term, {TIME: time}))
                for entry in filter(terms.is_variable, terms.parts_of(value)):
                    values.setdefault(entry, ONE)
                values[sequence(time)] = terms.substitute(value, values)
        return values

    def _demand(self, hypothesis: Condition) -> Demand:
        if not (isinstance(hypothesis, Ranging) and type(hypothesis.over) is From):
            raise Unsupported("an index without an end runs inside another")
        numbers = {
            part: terms.substitute(self._found.grounding.term(part), self._values)
            for part in logic.parts_in(hypothesis)
            if isinstance(part, sympy.Expr)
        }
        index = stand_in(hypothesis.index)
        body = logic.substitute(hypothesis.at(index), numbers)
        shifts = _shifts(body, index) or {0}
        self.memory = max(self.memory, max(shifts) - min(shifts))
        start = int(hypothesis.over.first) + max(shifts)
        return Demand(start, logic.substitute(body, {index: TIME - max(shifts)}))

    def _subscript(self, entry: Variable) -> int:
        place = terms.substitute(entry.args[0], self._values)
        if len(entry.args) != 1 or not place.is_Rational or not logic.is_fully_declared(entry):
            raise Unsupported(f"the checker cannot continue the sequence {entry.func}")
        return int(sympy.ceiling(place))


def _mentioned(condition: Condition, grounding: Grounding) -> set[Variable]:
    """The variables of `condition` when it is written out, but for those that run with an endless index."""
    bounded = all_of(*(part for part in conjuncts(condition) if not is_endless(part)))
    numbers = [grounding.term(part) for part in logic.parts_in(condition) if isinstance(part, sympy.Expr)]
    found = {part for number in numbers for part in terms.parts_of(number) if terms.is_variable(part)}
    return found | variables_in(grounding.condition(bounded))


def _shifts(part: Any, index: sympy.Symbol) -> set[int]:
    """By how much the subscripts in a term or condition exceed `index`. Those up to 1 do not count."""
    shifts = set()
    for subscript in _subscripts(part):
        if (subscript - index).is_Integer:
            shifts.add(int(subscript - index))
        elif not (subscript.is_Integer and subscript <= 1):
            raise Unsupported("a subscript does not follow its index")
    return shifts


def _subscripts(part: Any) -> Iterator[Term]:
    """Under a sum, those at its two ends: subscripts are linear, so the others lie between."""
    if isinstance(part, Binder | Ranging):
        index = stand_in(part.index)
        inner = list(_subscripts(part.at(index)))
        if (inner and not isinstance(part.over, Integers)) or part.over.has(AppliedUndef):
            raise Unsupported("a hypothesis has a second index without an end")
        yield from (
            terms.substitute(subscript, {index: end}) for subscript in inner for end in part.over.args
        )
    elif isinstance(part, AppliedUndef):
        factors = [summand.as_coeff_Mul()[1] for summand in sympy.Add.make_args(part.args[0])]
        if len(part.args) != 1 or not all(factor.is_Symbol or factor == 1 for factor in factors):
            raise Unsupported("a subscript is not linear")
        yield part.args[0]
    else:
        if isinstance(part, Compare):
            inside = part.left, part.right
        else:
            inside = part.args if isinstance(part, sympy.Basic) else part.parts
        for argument in inside:
            yield from _subscripts(argument)

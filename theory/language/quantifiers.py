"""The quantifiers that authors leave out: a hypothesis on a[i] is meant for every index i, and a
formula with a random variable holds almost surely.
"""

from theory.language.formulas import Formula
from theory.language.indices import Running
from theory.language.logic import Condition, all_of, conjuncts, implies, parts_in, ranging
from theory.language.meaning import Reader
from theory.language.probability import OUTCOME, at_every_outcome
from theory.language.ranges import Integers, Outcomes
from theory.language.terms import stand_in
from theory.notions import for_every


def hypothesis(reader: Reader, formula: Formula, indices: list[Running]) -> Condition:
    """Where `formula` holds, at every value of each of its running `indices`."""
    if not indices and isinstance(formula, for_every):
        inner, (name, first, last) = formula.args
        ends = reader.inside()
        over = Integers(ends.term(first), ends.term(last))
        return all_of(ends.domain, hypothesis(reader, inner, [Running(name, (over,))]))
    if not indices:
        return almost_surely(reader, formula, True)
    running, *rest = indices
    conditions = []
    for members in running.ranges:
        index = stand_in(members.variable(running.name.name))
        body = hypothesis(reader.inside({running.name: index}), formula, rest)
        admitted = running.admits(index)
        conditions += [ranging(index, members, implies(admitted, part)) for part in conjuncts(body)]
    return all_of(*conditions)


def almost_surely(reader: Reader, formula: Formula, truth: bool) -> Condition:
    """Where `formula` holds on every outcome; or, without `truth`, where it fails on some."""
    outcome = stand_in(Outcomes().variable("outcome"))
    condition = reader.inside({OUTCOME: outcome}).formula(formula, truth)
    if not truth:
        return (
            ranging(outcome, Outcomes(), condition, every=False)
            if outcome in parts_in(condition)
            else condition
        )
    return at_every_outcome(outcome, condition)

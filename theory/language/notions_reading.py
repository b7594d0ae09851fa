"""How maxima and the library's notions are read."""

from typing import Any

import sympy
from sympy.core.symbol import Str

from theory import notions
from theory.language.formulas import Unsupported
from theory.language.logic import Condition, all_of, compare
from theory.language.meaning import FORMULA_READERS, Reader, reads
from theory.language.notions import Family, Maximum, Notion, Random, applies
from theory.language.probability import OUTCOME, at_every_outcome
from theory.language.ranges import Integers, Outcomes
from theory.language.terms import ONE, Term, stand_in


def _number(reader: Reader, expression: sympy.Basic) -> Term:
    """What does not depend on the outcome."""
    inner = reader.inside()
    inner.bound.pop(OUTCOME, None)
    term = inner.term(expression)
    reader.require(inner.domain)
    return term


def _random(reader: Reader, expression: sympy.Basic) -> Term:
    outcome = stand_in(Outcomes().variable("outcome"))
    inner = reader.inside({OUTCOME: outcome})
    body = inner.term(expression)
    reader.require(at_every_outcome(outcome, inner.domain))
    return Random.of(outcome, Outcomes(), body)


def _over(kind: Any, reader: Reader, expression: sympy.Basic, limits: sympy.Tuple, read_body: Any) -> Any:
    name, first, last = limits
    over = Integers(_number(reader, first), _number(reader, last))
    index = stand_in(over.variable(name.name))
    inner = reader.inside({name: index})
    body = read_body(inner, expression)
    reader.require(over.proper())
    reader.throughout(index, over, inner.domain)
    return kind.of(index, over, body)


@reads(notions.maximum)
def _maximum(reader: Reader, maximum: notions.maximum) -> Term:
    largest = _over(Maximum, reader, maximum.args[0], maximum.limits[0], Reader.term)
    reader.require(compare(largest.over.size, ">=", ONE))
    return largest


@reads(notions.OverRange, notions.Predicate, table=FORMULA_READERS)
def _notion(reader: Reader, formula: Any, truth: bool) -> Condition:
    name = type(formula).__name__
    if not truth or isinstance(formula, notions.for_every):
        raise Unsupported(f"{name} can only be a hypothesis of its own")
    sides = reader.inside()
    if isinstance(formula, notions.independent):
        arguments = [_over(Family, sides, formula.args[0], formula.limits[0], _random)]
    elif isinstance(formula, notions.bounded_differences):
        value, argument, bound, limits = formula.args
        if limits[0] in value.free_symbols:
            raise Unsupported(f"{value} depends on the index {limits[0]}")
        families = [
            _over(Family, sides, argument, limits, _random),
            _over(Family, sides, bound, limits, _number),
        ]
        arguments = [_random(sides, value), *families]
    elif isinstance(formula, notions.robust):
        kinds = (_random, _number, _random, _number, _number)
        arguments = [kind(sides, argument) for kind, argument in zip(kinds, formula.args, strict=True)]
    elif isinstance(formula, notions.cell_deviation | notions.largest_gap):
        arguments = [_random(sides, formula.args[0]), *(_number(sides, size) for size in formula.args[1:])]
    elif isinstance(formula, notions.steep_point):  # it is said of each outcome
        arguments = [sides.term(argument) for argument in formula.args]
    else:
        arguments = [_number(sides, argument) for argument in formula.args]
    return all_of(sides.domain, applies(Notion(Str(name), *arguments)))

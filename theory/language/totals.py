"""Sums, expectations and products, with the facts that unfold them."""

from collections.abc import Iterator
from typing import Any, ClassVar

import sympy

from theory.language.facts import Fact, law
from theory.language.logic import TRUE, Compare, Condition, all_of, compare, implies
from theory.language.ranges import Integers, Outcomes
from theory.language.terms import (
    Binder,
    Bound,
    Term,
    evidently_integer,
    evidently_positive,
    size_of,
    stand_in,
    substitute,
)

LONGEST_WRITTEN_OUT = 24
_MOST_PARTS_WRITTEN_OUT = 20_000
"""Or five nested sums, which fit on a line, would have eight million terms."""


class Accumulation(Binder, abstract=True):
    """The values of the body at the members of a range, joined by the operation `join`."""

    join: ClassVar[Any]
    notation: ClassVar[Any]
    takes = (sympy.Expr, Integers, Bound)

    @classmethod
    def simplified(cls, body: Term, over: Any, index: Bound) -> Term | None:
        if body == cls.join():
            return body
        if not (isinstance(over, Integers) and over.size.is_Integer and evidently_integer(over.first)):
            return None
        if over.size > LONGEST_WRITTEN_OUT or over.size * size_of(body) > _MOST_PARTS_WRITTEN_OUT:
            return None
        return cls.join(*(substitute(body, {index: over.first + step}) for step in range(over.size)))

    def typical(self) -> Term:
        """The body at a new symbol, which is declared to be what every member of the range is."""
        return self.at(stand_in(self.over.variable("i")))

    def within(self, first: Term, last: Term) -> Term:
        """The same over other limits."""
        return self.func(self.body, Integers(first, last), self.index)

    def evidently_integer(self) -> bool:
        return isinstance(self.over, Integers) and evidently_integer(self.typical())

    def recurrences(self) -> Iterator[Fact]:
        if isinstance(self.over, Integers):
            yield empty_range(self)
            yield split_off_last(self)


class Sum(Accumulation):
    join = sympy.Add
    notation = sympy.Sum

    def evidently_positive(self, *, strictly: bool) -> bool:
        inhabited = self.over.evidently_inhabited()
        return evidently_positive(self.typical(), strictly=strictly) and (inhabited or not strictly)


class Expectation(Sum):
    """The mean of the body over the outcomes. Every expectation in a proof is taken to be finite."""

    takes = (sympy.Expr, Outcomes, Bound)

    @classmethod
    def simplified(cls, body: Term, over: Any, index: Bound) -> Term | None:
        return None if body.has(index) else body


class Product(Accumulation):
    join = sympy.Mul
    notation = sympy.Product

    def evidently_positive(self, *, strictly: bool) -> bool:
        return evidently_positive(self.typical(), strictly=strictly)


@law()
def empty_range(whole: Accumulation) -> Condition:
    if not isinstance(whole.over, Integers):
        return TRUE
    return implies(compare(whole.over.first, ">", whole.over.last), Compare(whole, "==", whole.join()))


@law("splitting off the last term")
def split_off_last(whole: Accumulation) -> Condition:
    if not isinstance(whole.over, Integers):
        return TRUE
    first, last = whole.over.args
    split = whole.join(whole.within(first, last - 1), whole.at(last))
    return implies(whole.over.contains(last), Compare(whole, "==", split))


@law("splitting off the first term")
def split_off_first(whole: Accumulation) -> Condition:
    if not isinstance(whole.over, Integers):
        return TRUE
    first, last = whole.over.args
    split = whole.join(whole.at(first), whole.within(first + 1, last))
    return implies(whole.over.contains(first), Compare(whole, "==", split))


@law("equal limits")
def same_limits(whole: Accumulation, first: Term, last: Term) -> Condition:
    if not isinstance(whole.over, Integers):
        return TRUE
    same = all_of(compare(whole.over.first, "==", first), compare(whole.over.last, "==", last))
    return implies(same, compare(whole, "==", whole.within(first, last)))

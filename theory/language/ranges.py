"""What an index can run over: integers, an interval, or the outcomes of a random experiment."""

from typing import ClassVar

import sympy

from theory.language.logic import TRUE, Condition, all_of, compare
from theory.language.terms import ONE, Local, Part, Term, evidently_integer, evidently_positive


class Range(Part, abstract=True):
    def contains(self, value: Term) -> Condition:
        raise NotImplementedError

    def variable(self, name: str) -> Local:
        """A variable for a member. It is declared to be no more than every member is."""
        return Local(name, real=True)

    def written(self, *ends: sympy.Expr) -> sympy.Basic:
        return sympy.Tuple(*ends)


class From(Range):
    """The integers from `first` on."""

    @property
    def first(self) -> Term:
        return self.args[0]

    def contains(self, value: Term) -> Condition:
        return all_of(compare(value, "integer"), compare(value, ">=", self.first))

    def variable(self, name: str) -> Local:
        if evidently_positive(self.first):
            return Local(name, integer=True, positive=True)
        if evidently_positive(self.first, strictly=False):
            return Local(name, integer=True, nonnegative=True)
        return Local(name, integer=True)

    def written(self, *ends: sympy.Expr) -> sympy.Basic:
        return sympy.Tuple(*(*ends, sympy.oo)[:2])


class Integers(From):
    """The integers from `first` to `last`."""

    takes = (sympy.Expr, sympy.Expr)

    @property
    def last(self) -> Term:
        return self.args[1]

    @property
    def size(self) -> Term:
        """The number of members, where the range is `proper`."""
        return self.last - self.first + 1

    def contains(self, value: Term) -> Condition:
        return all_of(super().contains(value), compare(self.last, ">=", value))

    def proper(self) -> Condition:
        """The limits are integers, in order or just empty."""
        return all_of(compare(self.first, "integer"), compare(self.last, "integer"), compare(self.size, ">="))

    def evidently_inhabited(self) -> bool:
        return all(map(evidently_integer, self.args)) and evidently_positive(self.size)


class Reals(Range):
    """All the reals."""

    takes: ClassVar[tuple[type, ...]] = ()

    def contains(self, value: Term) -> Condition:
        return TRUE

    def written(self, *ends: sympy.Expr) -> sympy.Basic:
        return sympy.Tuple(*(*(ends or [-sympy.oo]), sympy.oo)[:2])


class Beyond(Reals):
    """The reals above `low`."""

    takes = (sympy.Expr,)

    def contains(self, value: Term) -> Condition:
        return compare(value, ">", self.args[0])


class Interval(Reals):
    """The reals strictly between `low` and `high`."""

    takes = (sympy.Expr, sympy.Expr)

    def contains(self, value: Term) -> Condition:
        low, high = self.args
        return all_of(compare(value, ">", low), compare(high, ">", value))

    def closure(self, value: Term) -> Condition:
        low, high = self.args
        return all_of(compare(value, ">=", low), compare(high, ">=", value))


class Outcomes(Range):
    """The outcomes of the one random experiment of a claim, less those on which a hypothesis fails."""

    takes = ()
    size = ONE

    def contains(self, value: Term) -> Condition:
        """Any number names some outcome."""
        return TRUE

    def proper(self) -> Condition:
        return TRUE

    def evidently_inhabited(self) -> bool:
        return True

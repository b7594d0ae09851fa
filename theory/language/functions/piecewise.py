"""Functions that are defined by cases: absolute values, maxima, minima, signs and `Piecewise`."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import ClassVar

import sympy

from theory.language import arithmetic
from theory.language.arithmetic import Real
from theory.language.facts import Fact, law
from theory.language.formulas import Unsupported
from theory.language.functions.record import Function, spelt
from theory.language.functions.rounding import Floor
from theory.language.logic import TRUE, All, Compare, Condition, Ranging, all_of, compare, implies, some_of
from theory.language.terms import ONE, ZERO, Term, evidently_integer, evidently_positive

SignOf = Callable[[Term], int | None]


class Abs(Function):
    spelling = sympy.Abs
    is_fixed_by_facts = True

    @classmethod
    def simplified(cls, x: Term) -> Term | None:
        for signed in (x, -x):
            if evidently_positive(signed, strictly=False):
                return signed
        is_turned = x.could_extract_minus_sign() and not (-x).could_extract_minus_sign()
        return cls(-x) if is_turned else None

    @staticmethod
    def enclosure(x: Real) -> Real:
        return arithmetic.absolute(x)

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly

    def evidently_integer(self) -> bool:
        return evidently_integer(self.args[0])

    def continuous(self) -> Condition:
        return TRUE

    def branch(self, sign_of: SignOf) -> Term | None:
        sign = sign_of(self.args[0])
        return None if sign is None else sign * self.args[0]

    def facts(self) -> Iterator[Fact]:
        yield abs_is_above(self)
        yield abs_is_attained(self)


@law()
def abs_is_above(value: Abs) -> Condition:
    return all_of(Compare(value, ">=", value.args[0]), Compare(value, ">=", -value.args[0]))


@law()
def abs_is_attained(value: Abs) -> Condition:
    return some_of(Compare(value, "==", value.args[0]), Compare(value, "==", -value.args[0]))


class Extreme(Function, abstract=True):
    """The largest of its arguments if `direction` is 1, and the smallest if it is -1."""

    direction: ClassVar[int]
    variadic = True
    is_fixed_by_facts = True

    @classmethod
    def simplified(cls, *arguments: Term) -> Term | None:
        if all(argument.is_Rational for argument in arguments):
            return max(arguments, key=lambda number: cls.direction * number)
        return arguments[0] if len(set(arguments)) == 1 else None

    @classmethod
    def enclosure(cls, *arguments: Real) -> Real:
        return reduce(arithmetic.maximum if cls.direction > 0 else arithmetic.minimum, arguments)

    def evidently_positive(self, *, strictly: bool) -> bool:
        signs = [evidently_positive(argument, strictly=strictly) for argument in self.args]
        return any(signs) if self.direction > 0 else all(signs)

    def evidently_integer(self) -> bool:
        return all(map(evidently_integer, self.args))

    def continuous(self) -> Condition:
        return TRUE

    def branch(self, sign_of: SignOf) -> Term | None:
        for candidate in self.args:
            if all(sign_of(candidate - other) in (0, self.direction) for other in self.args):
                return candidate
        return None

    def facts(self) -> Iterator[Fact]:
        yield extreme_is_beyond(self)
        yield extreme_is_attained(self)


class Max(Extreme):
    spelling = sympy.Max
    direction = 1


class Min(Extreme):
    spelling = sympy.Min
    direction = -1


@law()
def extreme_is_beyond(value: Extreme) -> Condition:
    if value.direction > 0:
        return all_of(*(Compare(value, ">=", argument) for argument in value.args))
    return all_of(*(Compare(argument, ">=", value) for argument in value.args))


@law()
def extreme_is_attained(value: Extreme) -> Condition:
    return some_of(*(Compare(value, "==", argument) for argument in value.args))


class Choice(Function):
    """The second argument where the first is positive, and else the third. Only that one is evaluated."""

    takes = (sympy.Expr, sympy.Expr, sympy.Expr)
    is_fixed_by_facts = True

    @classmethod
    def simplified(cls, selector: Term, chosen: Term, otherwise: Term) -> Term | None:
        if evidently_positive(selector) or chosen == otherwise:
            return chosen
        return otherwise if evidently_positive(-selector, strictly=False) else None

    def evidently_positive(self, *, strictly: bool) -> bool:
        return all(evidently_positive(value, strictly=strictly) for value in self.args[1:])

    def evidently_integer(self) -> bool:
        return all(map(evidently_integer, self.args[1:]))

    def branch(self, sign_of: SignOf) -> Term | None:
        selector, chosen, otherwise = self.args
        sign = sign_of(selector)
        if sign is None:
            return None
        return chosen if sign > 0 else otherwise

    def facts(self) -> Iterator[Fact]:
        yield choice_by_sign(self)

    def written(self, selector: sympy.Expr, chosen: sympy.Expr, otherwise: sympy.Expr) -> sympy.Expr:
        positive = sympy.Gt(selector, 0, evaluate=False)
        return sympy.Piecewise((chosen, positive), (otherwise, True), evaluate=False)


@law()
def choice_by_sign(value: Choice) -> Condition:
    selector, chosen, otherwise = value.args
    first = implies(compare(selector, ">"), Compare(value, "==", chosen))
    return all_of(first, implies(compare(ZERO, ">=", selector), Compare(value, "==", otherwise)))


def choose(condition: Condition, chosen: Term, otherwise: Term) -> Term:
    """The term that is `chosen` where `condition` holds, and `otherwise` elsewhere."""
    if isinstance(condition, Ranging):
        raise Unsupported("a case depends on whether all the terms of a sum exist")
    if not isinstance(condition, Compare):
        for part in reversed(condition.parts):
            if isinstance(condition, All):
                chosen = choose(part, chosen, otherwise)
            else:
                otherwise = choose(part, chosen, otherwise)
        return chosen if isinstance(condition, All) else otherwise
    gap = condition.gap
    if condition.relation in (">=", "==", "integer"):
        chosen, otherwise = otherwise, chosen
    selectors = {">": gap, ">=": -gap, "!=": Abs(gap), "==": Abs(gap)}
    return Choice(selectors.get(condition.relation, gap - Floor(gap)), chosen, otherwise)


@spelt(sympy.sign)
def _sign(x: Term) -> Term:
    return Choice(x, ONE, Choice(-x, -ONE, ZERO))

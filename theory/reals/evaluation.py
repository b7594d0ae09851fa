"""Rigorous values of terms, and three-valued truth of conditions, at a point."""

from collections.abc import Mapping
from functools import lru_cache, reduce
from typing import Any, ClassVar, TypeAlias

import sympy
from flint import arb, fmpq

from theory.language import arithmetic
from theory.language.arithmetic import ONE, ZERO, Real, Unknown, precision, sign
from theory.language.formulas import Variable
from theory.language.functions.exponential import Exp, Power
from theory.language.functions.piecewise import Choice
from theory.language.functions.record import Function
from theory.language.functions.rounding import Floor
from theory.language.integrals import Integrable, Integral
from theory.language.logic import Compare, Condition, Ranging, Some
from theory.language.ranges import Integers, Reals
from theory.language.terms import REMEMBERED, Term, factors_of
from theory.language.totals import Accumulation, Product
from theory.reals import closed_forms, quadrature, ties

Point: TypeAlias = Mapping[Variable, fmpq | Term]
"""An exact value for each variable: a rational, or a term without variables."""

PRECISIONS = (128, 1024, 8192, 65536)
_MOST_TERMS = 3000
_SHORT_SUM = 16
"""Up to this length a sum is added up, also where it has a closed form."""
_SPARE_BITS = 2000
"""Precision is raised until it exceeds four times the size of the point's numbers by this much."""
_SIGNS = {">": (1,), ">=": (0, 1), "==": (0,), "!=": (-1, 1)}


class Evaluator:
    """Evaluates at one point, at the current `precision`, and remembers subterms.

    With `exactly`, a tie that intervals cannot settle is passed to sympy. `terms` limits the total number of
    terms of sums that are added one by one.
    """

    work: ClassVar[int] = 0
    """How many terms have been evaluated so far. A search reads it, to count its own steps."""

    def __init__(self, point: Point, *, exactly: bool = False, terms: int = _MOST_TERMS) -> None:
        self.point = point
        self.exactly = exactly
        self._terms_left = [terms]
        self._known: dict[Term, Real] = {}

    def value(self, term: Term) -> Real:
        """An enclosure of `term`; raises `Unknown` outside its domain."""
        known = self._known.get(term)
        if known is None:
            Evaluator.work += 1
            known = self._known[term] = self._compute(term)
        return known

    def sign(self, term: Term) -> int | None:
        """-1, 0 or 1, or None if this precision does not tell."""
        try:
            known = sign(self.value(term))
        except Unknown:
            known = None
        if known is None and self.exactly and ties.is_zero(term, self):
            return 0
        return known

    def truth(self, condition: Condition) -> bool | None:
        """Whether `condition` holds, or None if this precision does not tell."""
        try:
            if isinstance(condition, Compare):
                return self._compare(condition)
            if isinstance(condition, Ranging) and isinstance(condition.over, Reals):
                return quadrature.throughout(condition, self, self._with)
            if isinstance(condition, Ranging):
                members = self._members(condition.over)
                truths = (self._with(condition.index, at).truth(condition.body) for at in members)
                decisive = not condition.every
            else:
                truths = (self.truth(part) for part in condition.parts)
                decisive = isinstance(condition, Some)
            unknown = False
            for truth in truths:
                if truth is decisive:
                    return decisive
                unknown |= truth is None
            return None if unknown else not decisive
        except Unknown:
            return None

    def _compute(self, term: Term) -> Real:
        if term in self.point:
            given = self.point[term]
            return self.value(given) if isinstance(given, sympy.Expr) else given
        if term.is_Rational:
            return fmpq(term.p, term.q)
        if term.is_Mul:
            return self._product(term)
        if isinstance(term, Accumulation):
            return self._accumulation(term)
        if isinstance(term, Integral | Integrable):
            integral = quadrature.integral(term, self, self._with)
            return integral if isinstance(term, Integral) else ONE
        if isinstance(term, Choice):
            return self.value(self._known_to_exist(term.branch(self.sign)))
        value = self._apply(term)
        return self._snapped(term, value) if self.exactly and isinstance(value, arb) else value

    def _product(self, term: Term) -> Real:
        """0 times anything is 0, since every term has some value."""
        values = []
        for factor in term.args:
            try:
                values.append(self.value(factor))
            except Unknown:
                continue
        if len(values) < len(term.args) and 0 not in map(sign, values):
            raise Unknown
        return reduce(arithmetic.multiply, values)

    def _apply(self, term: Term) -> Real:
        if term.is_Add:
            return reduce(arithmetic.add, map(self.value, term.args))
        if term.is_Pow:
            return arithmetic.power(*map(self.value, term.args))
        if isinstance(term, Function):
            return term.enclosure(*map(self.value, term.args))
        raise Unknown

    @staticmethod
    def _known_to_exist(term: Term | None) -> Term:
        if term is None:
            raise Unknown
        return term

    def _snapped(self, term: Term, value: arb) -> Real:
        """The integer that `term` equals, where a ball only surrounds it, as in floor(log 8 / log 2)."""
        inner = term.args[0] if isinstance(term, Floor) else term
        enclosure = self.value(inner) if isinstance(term, Floor) else value
        whole = enclosure.unique_fmpz() if isinstance(enclosure, arb) and abs(enclosure) < 2**64 else None
        if whole is None:
            return value
        self._known[term] = value  # the search for a tie asks for this value again
        return fmpq(whole) if ties.is_zero(inner - int(whole), self) else value

    def _compare(self, comparison: Compare) -> bool | None:
        left = self.value(comparison.left)
        right = self.value(comparison.right)
        if comparison.relation in ("integer", "fractional"):
            whole = self._is_integer(comparison.gap, arithmetic.subtract(left, right))
            return whole if whole is None else whole == (comparison.relation == "integer")
        order = _order(left, right)
        if order is None:
            order = self.sign(_without_common_growth(comparison.left, comparison.right))
        return None if order is None else order in _SIGNS[comparison.relation]

    def _is_integer(self, term: Term, value: Real) -> bool | None:
        if isinstance(value, fmpq):
            return value.q == 1
        if isinstance(value, arb) and value.is_finite() and not value.contains_integer():
            return False
        given = self.point.get(term)
        return True if isinstance(given, Power) and given.evidently_integer() else None

    def _accumulation(self, whole: Accumulation) -> Real:
        over = whole.over
        if isinstance(whole, Product):
            return reduce(arithmetic.multiply, self._values(whole), ONE)
        if (
            isinstance(over, Integers)
            and self.sign(over.size - _SHORT_SUM) == 1
            and self.truth(over.proper())
        ):
            value = closed_forms.long_sum(whole, self, longest=self._terms_left[0])
            if value is not None:
                return value
        return reduce(arithmetic.add, self._values(whole), ZERO)

    def _values(self, whole: Accumulation) -> list[Real]:
        return [self._with(whole.index, at).value(whole.body) for at in self._members(whole.over)]

    def _members(self, over: Any) -> list[fmpq]:
        if not isinstance(over, Integers):
            raise Unknown
        first = self.value(over.first)
        last = self.value(over.last)
        if not (isinstance(first, fmpq) and isinstance(last, fmpq)):
            raise Unknown
        count = max(0, int(last.floor() - first.ceil()) + 1)
        if count > self._terms_left[0]:
            raise Unknown
        self._terms_left[0] -= count
        return [fmpq(first.ceil() + step) for step in range(count)]

    def _with(self, index: sympy.Symbol, value: Real) -> "Evaluator":
        self._terms_left[0] -= isinstance(value, arb)
        if self._terms_left[0] < 0:
            raise Unknown
        inner = Evaluator({**self.point, index: value})
        inner._terms_left = self._terms_left
        return inner


def decide(condition: Condition, point: Point) -> bool | None:
    """Whether `condition` holds at `point`, raising the precision and then cancelling exactly as needed."""
    for bits in PRECISIONS:
        with precision(bits):
            truth = Evaluator(point, exactly=bits == PRECISIONS[1]).truth(condition)
        if truth is not None:
            return truth
        if bits > 4 * height(point) + _SPARE_BITS:
            break
    return None


def height(point: Point) -> int:
    """The most bits in any rational of `point`."""
    return max((value.height_bits() for value in point.values() if isinstance(value, fmpq)), default=0)


def as_point(values: Mapping[Variable, Term]) -> Point:
    return {
        variable: fmpq(value.p, value.q) if value.is_Rational else value for variable, value in values.items()
    }


def _order(left: Real, right: Real) -> int | None:
    try:
        return sign(arithmetic.subtract(left, right))
    except Unknown:
        return None


@lru_cache(maxsize=REMEMBERED)
def _without_common_growth(left: Term, right: Term) -> Term:
    """left - right over an exponential in its first term, so that exp(huge + 1) - 2 exp(huge) has a sign."""
    summands = [_split_growth(summand) for summand in sympy.Add.make_args(left - right)]
    common = summands[0][1]
    return sympy.Add(*(rest * Exp(growth - common) for rest, growth in summands))


def _split_growth(product: Term) -> tuple[Term, Term]:
    """`rest` and `growth` such that `product` is rest · exp(growth)."""
    factors = list(factors_of(product))
    rest = sympy.Mul(*(base**count for base, count in factors if not isinstance(base, Exp)))
    return rest, sympy.Add(*(count * base.args[0] for base, count in factors if isinstance(base, Exp)))

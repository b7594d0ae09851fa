"""Reads a sympy formula, once: when it is true, when it is false, and where its terms exist.

The reader walks the formula as it arrived and builds no sympy expression from it, so nothing is cancelled
or decided before its domain has been taken.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from theory.language import functions as functions  # loading it fills SPELLINGS
from theory.language import logic, series, terms
from theory.language.formulas import Formula, Unsupported, as_typed
from theory.language.functions.constants import read_float
from theory.language.functions.piecewise import choose
from theory.language.functions.record import SPELLINGS
from theory.language.logic import FALSE, TRUE, Condition, all_of, compare, negate, ranging, some_of
from theory.language.ranges import From, Integers, Range
from theory.language.terms import REMEMBERED, ZERO, Term, stand_in
from theory.language.totals import Product, Sum
from theory.notions import OverRange

_INFINITIES = (sympy.oo, -sympy.oo)
_MIRRORED = {"<": ">", "<=": ">="}
TERM_READERS: dict[type | str, Callable[["Reader", Any], Term]] = {}
FORMULA_READERS: dict[type | str, Callable[["Reader", Any, bool], Condition]] = {}


def reads(*kinds: type | str, table: dict[type | str, Any] = TERM_READERS) -> Callable[[Any], Any]:
    """Register how a kind of sympy expression is read. A class that is slow to import is given by name."""

    def register(read: Any) -> Any:
        table.update(dict.fromkeys(kinds, read))
        return read

    return register


def _reader_of(expression: sympy.Basic, table: dict[type | str, Any]) -> Any:
    for kind in type(expression).__mro__:
        for key in (kind, f"{kind.__module__}.{kind.__name__}"):
            if key in table:
                return table[key]
    return None


class Reader:
    """Turns expressions into terms, and gathers the conditions under which all of them exist.

    `bound` gives the terms for the symbols that an enclosing sum binds. With `floats_as_typed`, a float is
    the digits that it shows, even if it looks computed.
    """

    def __init__(self, bound: Mapping[Any, Term] | None = None, *, floats_as_typed: bool = False) -> None:
        self.bound = dict(bound or {})
        self.floats_as_typed = floats_as_typed
        self.domain: Condition = TRUE

    def require(self, *conditions: Condition) -> None:
        self.domain = all_of(self.domain, *conditions)

    def inside(self, bound: Mapping[Any, Term] | None = None) -> "Reader":
        """A reader with a domain of its own, for a part that need not exist everywhere."""
        return Reader({**self.bound, **(bound or {})}, floats_as_typed=self.floats_as_typed)

    def term(self, expression: sympy.Basic) -> Term:
        read = _reader_of(expression, TERM_READERS)
        if read is not None:
            return read(self, expression)
        spelling = SPELLINGS.get(type(expression))
        if spelling is None:
            raise Unsupported(f"the checker does not know {type(expression).__name__}")
        arguments = [self.term(argument) for argument in expression.args]
        try:
            term, exists = spelling(*arguments)
        except TypeError:
            raise Unsupported(f"the checker does not know {expression} with these arguments") from None
        self.require(exists)
        return term

    def formula(self, formula: Formula, truth: bool) -> Condition:
        """Where `formula` is defined, and has the value `truth`."""
        read = _reader_of(formula, FORMULA_READERS)
        if read is None:
            raise Unsupported(f"{formula} is not an inequality")
        return read(self, formula, truth)

    def throughout(self, index: sympy.Symbol, over: Range, exists: Condition) -> None:
        """Require `exists` at every `index` in `over`."""
        for part in logic.conjuncts(exists):
            if isinstance(over, From):
                steps = sympy.Dummy("steps", integer=True, nonnegative=True)
                if logic.substitute(part, {index: over.first + steps}) == TRUE:
                    continue
            self.require(ranging(index, over, part))


@lru_cache(maxsize=REMEMBERED)
def holds(formula: Formula) -> Condition:
    """Where `formula` is defined and true. A true branch of "or" needs no other branch to be defined."""
    return Reader().formula(formula, True)


@lru_cache(maxsize=REMEMBERED)
def fails(formula: Formula) -> Condition:
    """Where `formula` is defined and false."""
    return Reader().formula(formula, False)


def read(expression: Any, *, floats_as_typed: bool = False) -> tuple[Term, Condition]:
    """The term for an expression or a number, and where that is a real number."""
    reader = Reader(floats_as_typed=floats_as_typed)
    term = reader.term(sympy.sympify(expression, strict=True))
    return term, reader.domain


@reads(sympy.Symbol)
def _symbol(reader: Reader, symbol: sympy.Symbol) -> Term:
    return reader.bound.get(symbol, symbol)


@reads(sympy.Rational)
def _rational(reader: Reader, number: sympy.Rational) -> Term:
    return number


@reads(sympy.Float)
def _float(reader: Reader, number: sympy.Float) -> Term:
    return as_typed(number) if reader.floats_as_typed else read_float(number)


@reads(*map(type, (*_INFINITIES, sympy.zoo, sympy.nan, sympy.I)))
def _no_real_number(reader: Reader, value: sympy.Expr) -> Term:
    if value is sympy.I:
        raise Unsupported("the claim involves a number that is not real")
    reader.require(FALSE)
    return ZERO


@reads(sympy.Add, sympy.Mul, AppliedUndef)
def _same_kind(reader: Reader, expression: sympy.Expr) -> Term:
    return expression.func(*map(reader.term, expression.args))


@reads(sympy.Indexed)
def plain_entry(reader: Reader, entry: sympy.Indexed) -> Term:
    subscripts = [reader.term(subscript) for subscript in entry.indices]
    reader.require(*(compare(subscript, "integer") for subscript in subscripts))
    return reader.bound[entry.base] if entry.base in reader.bound else sequence_for(entry.base)(*subscripts)


@lru_cache(maxsize=REMEMBERED)
def sequence_for(origin: sympy.Basic) -> Any:
    """The sequence for an `IndexedBase`, or for a random variable as a function of the outcome."""
    declaration = origin if isinstance(origin, sympy.IndexedBase) else origin.symbol
    return sympy.Function(declaration.name, origin=origin, **declaration.assumptions0)


@reads(sympy.Piecewise)
def _cases(reader: Reader, cases: sympy.Piecewise) -> Term:
    term = ZERO
    exists: Condition = FALSE
    for value, condition in reversed(cases.args):
        branch = reader.inside()
        chosen = branch.term(value)
        if condition is sympy.true:
            term = chosen
            exists = branch.domain
            continue
        taken = reader.formula(condition, True)
        term = choose(taken, chosen, term)
        exists = some_of(all_of(taken, branch.domain), all_of(reader.formula(condition, False), exists))
    reader.require(exists)
    return term


@reads(sympy.Sum, sympy.Product)
def _accumulation(reader: Reader, whole: sympy.Sum | sympy.Product) -> Term:
    kind = Sum if isinstance(whole, sympy.Sum) else Product
    return _nested(reader, kind, whole.function, whole.limits)


def _nested(reader: Reader, kind: Any, body: sympy.Expr, limits: tuple[sympy.Tuple, ...]) -> Term:
    """A sum or a product needs integer limits, in order or just empty, and every term defined."""
    if not limits:
        return reader.term(body)
    name, first, last = limits[-1]
    if first in _INFINITIES or (last is sympy.oo and kind is Product):
        raise Unsupported("the checker knows no sum from -oo, and no infinite product")
    if last is sympy.oo:
        return _series(reader, body, limits)
    over = Integers(reader.term(first), reader.term(last))
    index = stand_in(over.variable(name.name))
    inner = reader.inside({name: index})
    term = _nested(inner, kind, body, limits[:-1])
    reader.require(over.proper())
    reader.throughout(index, over, inner.domain)
    return kind.of(index, over, term)


def _series(reader: Reader, body: sympy.Expr, limits: tuple[sympy.Tuple, ...]) -> Term:
    name, first, _ = limits[-1]
    start = reader.term(first)
    count = sympy.Dummy("count", integer=True, nonnegative=True)
    inner = reader.inside({name: start + count})
    summand = _nested(inner, Sum, body, limits[:-1])
    if count in logic.variables_in(inner.domain):
        raise Unsupported("the checker cannot tell whether all the terms of an infinite series exist")
    reader.require(compare(start, "integer"), inner.domain)
    geometric = series.geometric_series(summand, count)
    if geometric is None:
        return reader.term(series.rational_series(summand, count))
    value, converges = geometric
    reader.require(converges)
    return value


@reads(sympy.logic.boolalg.BooleanAtom, table=FORMULA_READERS)
def _already_decided(reader: Reader, formula: Formula, truth: bool) -> Condition:
    raise Unsupported(
        f"sympy decided a formula as it was typed, and handed over a bare {formula}. It can be wrong, so "
        "keep the formula as it is: write sympy.Le(a, b, evaluate=False), or likewise Lt, Ge, Gt, Eq or Ne. "
        "A hypothesis that only repeats a symbol's assumption, such as positive=True, can be left out"
    )


@reads(sympy.Not, table=FORMULA_READERS)
def _negation(reader: Reader, formula: sympy.Not, truth: bool) -> Condition:
    return reader.formula(formula.args[0], not truth)


@reads(sympy.And, sympy.Or, table=FORMULA_READERS)
def _junction(reader: Reader, formula: sympy.And | sympy.Or, truth: bool) -> Condition:
    combine = all_of if isinstance(formula, sympy.And) == truth else some_of
    return combine(*(reader.formula(part, truth) for part in formula.args))


@reads(sympy.Implies, table=FORMULA_READERS)
def _implication(reader: Reader, formula: sympy.Implies, truth: bool) -> Condition:
    premise, conclusion = formula.args
    combine = some_of if truth else all_of
    return combine(reader.formula(premise, not truth), reader.formula(conclusion, truth))


@reads(sympy.ITE, table=FORMULA_READERS)
def _alternative(reader: Reader, formula: sympy.ITE, truth: bool) -> Condition:
    test, chosen, otherwise = formula.args
    first = all_of(reader.formula(test, True), reader.formula(chosen, truth))
    return some_of(first, all_of(reader.formula(test, False), reader.formula(otherwise, truth)))


@reads(sympy.Equivalent, table=FORMULA_READERS)
def _equivalence(reader: Reader, formula: sympy.Equivalent, truth: bool) -> Condition:
    true = [reader.formula(part, True) for part in formula.args]
    false = [reader.formula(part, False) for part in formula.args]
    return some_of(all_of(*true), all_of(*false)) if truth else all_of(some_of(*true), some_of(*false))


@reads(sympy.Xor, table=FORMULA_READERS)
def _parity(reader: Reader, formula: sympy.Xor, truth: bool) -> Condition:
    odd: Condition = FALSE
    even: Condition = TRUE
    for part in formula.args:
        true = reader.formula(part, True)
        false = reader.formula(part, False)
        odd, even = (some_of(all_of(a, false), all_of(b, true)) for a, b in ((odd, even), (even, odd)))
    return odd if truth else even


@reads(sympy.core.relational.Relational, table=FORMULA_READERS)
def _relation(reader: Reader, formula: sympy.Rel, truth: bool) -> Condition:
    sides = reader.inside()
    comparison = _comparison(sides, formula.lhs, formula.rel_op, formula.rhs)
    return all_of(sides.domain, comparison if truth else negate(comparison))


def _comparison(reader: Reader, left: sympy.Expr, relation: Any, right: sympy.Expr) -> Condition:
    if relation in _MIRRORED:
        return _comparison(reader, right, _MIRRORED[relation], left)
    if (left in _INFINITIES) == (right in _INFINITIES):
        return compare(reader.term(left), relation, reader.term(right))
    reader.term(right if left in _INFINITIES else left)
    above = left is sympy.oo or right is -sympy.oo
    return TRUE if relation == "!=" or (above and relation != "==") else FALSE


@reads(sympy.Contains, table=FORMULA_READERS)
def _membership(reader: Reader, formula: sympy.Contains, truth: bool) -> Condition:
    member, collection = formula.args
    sides = reader.inside()
    term = sides.term(member)
    number_sets = {
        sympy.S.Reals: TRUE,
        sympy.S.Integers: compare(term, "integer"),
        sympy.S.Naturals0: all_of(compare(term, "integer"), compare(term, ">=")),
        sympy.S.Naturals: all_of(compare(term, "integer"), compare(term, ">")),
    }
    if collection in number_sets:
        inside = number_sets[collection]
    elif isinstance(collection, sympy.Interval):
        above = _comparison(sides, member, ">" if collection.left_open else ">=", collection.start)
        inside = all_of(
            above, _comparison(sides, member, "<" if collection.right_open else "<=", collection.end)
        )
    elif isinstance(collection, sympy.FiniteSet):
        inside = some_of(*(compare(term, "==", sides.term(element)) for element in collection.args))
    else:
        raise Unsupported(f"the checker does not know the set {collection}")
    return all_of(sides.domain, inside if truth else negate(inside))


def overstepped_indices(formula: sympy.Basic) -> list[str]:
    """The indices that a sum or an integral may take to 0 or below, against their declared sign.

    sympy simplifies a summand with that sign as it is typed. Where the range surely goes below 0, or the
    index is declared to be more than an integer with a sign, the formula is `Unsupported`.
    """
    doubtful = []
    for whole in formula.atoms(sympy.Sum, sympy.Product, sympy.Integral, OverRange):
        for index, *ends in whole.limits:
            is_integral = isinstance(whole, sympy.Integral)
            special = not logic.is_fully_declared(index) or index.is_even is not None
            special |= index.is_integer is is_integral
            flipped = -1 if index.is_nonpositive else 1
            signed = index.is_nonnegative or index.is_nonpositive
            special |= index.is_zero is False and not signed
            if special or (signed and any((flipped * end).is_extended_negative for end in ends)):
                raise Unsupported(
                    f"{index} runs over values that its assumptions exclude, and sympy simplifies with those "
                    f"as you type. Declare it with {'real' if is_integral else 'integer'}=True alone"
                )
            nearest = flipped * ends[0 if flipped > 0 else -1] if ends else terms.ONE
            open_end = is_integral or index.is_zero is None
            if signed and not (nearest.is_nonnegative if open_end else nearest.is_positive):
                doubtful.append(str(index))
    return sorted(set(doubtful))

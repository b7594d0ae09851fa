"""A place in a Coq proof: the names of the variables, and what is known there.

Coq's `lra` tells values of functions apart by how they are written. So every term and condition of the
kernel is printed here, in one way, which follows its structure exactly.
"""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from itertools import count
from typing import Any

import sympy

from theory.coq import syntax
from theory.coq.syntax import Code, applied
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi, Rounded
from theory.language.functions.counting import Binomial, Factorial, Harmonic
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.functions.piecewise import Abs, Choice, Max, Min
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Asin, Atan, Cos, Sin
from theory.language.logic import All, Compare, Condition, Ranging, conjuncts, negate
from theory.language.ranges import From
from theory.language.terms import Bound, Term
from theory.language.totals import Product, Sum

NAMES = {
    Abs: "Rabs",
    Asin: "asin",
    Atan: "atan",
    Binomial: "binomial",
    Choice: "choice",
    Cos: "cos",
    Exp: "exp",
    Factorial: "factorial",
    Floor: "floor",
    Harmonic: "harmonic",
    Log: "ln",
    Max: "Rmax",
    Min: "Rmin",
    Pi: "PI",
    Power: "power",
    Product: "product",
    Sin: "sin",
    Sum: "sum",
}
OPERATORS = {">": "<", ">=": "<=", "==": "=", "!=": "<>"}
"""Coq's lemmas speak of < and <=, so the sides of an inequality change places."""


class Scope:
    """Attributes:
    known: the proof term of each condition that is known.
    """

    def __init__(self) -> None:
        self.names: dict[sympy.Symbol, Code] = {}
        self.known: dict[Condition, str] = {}
        self._taken: set[str] = set()
        self._labels = count(1)

    def inside(self) -> "Scope":
        """The scope of a side proof, whose names and knowledge stay there."""
        inner = copy(self)
        inner.names = dict(self.names)
        inner.known = dict(self.known)
        inner._taken = set(self._taken)
        return inner

    def bind(self, symbol: sympy.Symbol, *, as_integer: bool = False) -> str:
        """A new name for `symbol`, which Coq holds as a real or `as_integer`."""
        wanted = syntax.identifier(symbol.name.replace("#", "k"))
        others = (f"{wanted.rstrip('_')}_{number}_" for number in count(2))
        name = wanted if wanted not in self._taken else next(n for n in others if n not in self._taken)
        self._taken.add(name)
        self.names[symbol] = applied("IZR", name) if as_integer else Code(name)
        return name

    def label(self) -> str:
        """A new name for a hypothesis."""
        return f"H'{next(self._labels)}"

    def learn(self, condition: Condition, proof: str) -> None:
        parts = conjuncts(condition)
        self.known.update(zip(parts, syntax.projections(proof, len(parts)), strict=True))

    def code(self, term: Term) -> Code:
        if term.is_Rational:
            return syntax.number(term)
        if isinstance(term, Bound):
            return self.names.get(term, _bound_name(term))
        if term.is_Symbol:
            return self.names[term]
        if type(term) in (Sum, Product):
            body = syntax.function(str(_bound_name(term.index)), self._under(term.index).code(term.body))
            return applied(NAMES[type(term)], body, *map(self.code, term.over.args))
        require_known(term.func)
        return assembled(term.func, [self.code(argument) for argument in term.args])

    def proposition(self, condition: Condition) -> Code:
        if isinstance(condition, Compare):
            return self._comparison(condition)
        if not isinstance(condition, Ranging):
            join = syntax.conjunction if isinstance(condition, All) else syntax.disjunction
            return join([self.proposition(part) for part in condition.parts])
        if not condition.every:
            return syntax.prefixed("~", self.proposition(negate(condition)))
        inner = self._under(condition.index)
        member = inner.proposition(membership(condition.index, condition.over))
        return syntax.for_all(str(_bound_name(condition.index)), member, inner.proposition(condition.body))

    def _under(self, index: Bound) -> "Scope":
        inner = self.inside()
        inner.names.pop(index, None)
        return inner

    def _comparison(self, comparison: Compare) -> Code:
        if comparison.relation not in OPERATORS:
            whole = applied("integer", self.code(comparison.gap))
            return whole if comparison.relation == "integer" else syntax.prefixed("~", whole)
        left, right = sides(comparison)
        return syntax.related(self.code(left), OPERATORS[comparison.relation], self.code(right))


def _bound_name(index: Bound) -> Code:
    return Code(index.name.replace("#", "k'"))


def sides(comparison: Compare) -> tuple[Term, Term]:
    """The sides in the order in which they are printed."""
    if comparison.relation in (">", ">="):
        return comparison.right, comparison.left
    return comparison.left, comparison.right


def membership(index: Term, over: Any) -> Condition:
    """That `index` lies in a range of integers, with nothing left out as evident."""
    if not isinstance(over, From):
        raise Unsupported("it speaks of an integral or an expectation")
    first, *last = over.args
    bounds = [Compare(index, ">=", first), *(Compare(end, ">=", index) for end in last)]
    return All((Compare(index, "integer"), *bounds))


def require_known(kind: Any) -> None:
    if kind is Rounded:
        raise Unsupported("it holds a float that has been rounded; write that number as a fraction")
    if kind not in (*NAMES, Reciprocal, Root, sympy.Add, sympy.Mul, sympy.Pow):
        raise Unsupported(f"the export has no definition of {kind.__name__}")


def assembled(kind: Any, arguments: Sequence[Code]) -> Code:
    """The term of a kind with these arguments."""
    require_known(kind)
    if kind in (sympy.Add, sympy.Mul):
        return syntax.chained("+" if kind is sympy.Add else "*", arguments)
    if kind is sympy.Pow:
        return syntax.raised(arguments[0], int(arguments[1].text))
    if kind is Reciprocal:
        return syntax.prefixed("/", arguments[0])
    if kind is Root:
        return applied("root", arguments[1], arguments[0])
    if kind in (Max, Min):
        return reduce(lambda left, right: applied(NAMES[kind], left, right), arguments)
    return applied(NAMES[kind], *arguments)


def congruent(kind: Any, arguments: Sequence[Code], equations: Sequence[str]) -> str:
    """The proof that two terms of a kind are equal, from the `equations` between their arguments."""
    binary = {sympy.Add: "Rplus", sympy.Mul: "Rmult", Max: "Rmax", Min: "Rmin"}
    if kind in binary:
        return reduce(lambda left, right: syntax.use("f_equal2", binary[kind], left, right), equations)
    if kind in (sympy.Pow, Root, Reciprocal):
        outer = syntax.function("x'", assembled(kind, [Code("x'"), *arguments[1:]]))
        return syntax.use("f_equal", outer, equations[0])
    return syntax.use(["f_equal", "f_equal2", "f_equal3"][len(equations) - 1], NAMES[kind], *equations)

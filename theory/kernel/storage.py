"""The stored form of terms, conditions and steps: a table, in which each row names earlier rows.

A row is rebuilt by the same constructors that made it, and only from the variables of the claim, from plain
local variables and from registered parts. Sizes are checked before anything is built.
"""

import re
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

from theory.kernel.steps import Step, Steps, require
from theory.language import logic, terms
from theory.language.logic import All, Compare, Condition, Ranging, Some
from theory.language.terms import Binder, Bound, Local, Part, Term

_MOST_PARTS = 200_000
"""In one row, written out."""
_DEEPEST = 250
_HIGHEST_POWER = 512
_RING = {"+": sympy.Add, "*": sympy.Mul, "^": sympy.Pow}
_JOINS = {"all": All, "some": Some}
_LOCAL_KINDS: dict[str, dict[str, bool]] = {
    "positive": {"integer": True, "positive": True},
    "nonnegative": {"integer": True, "nonnegative": True},
    "integer": {"integer": True},
    "real": {"real": True},
}


class Writer:
    """Writes rows. `names` lists the symbols and sequences, in the order in which they were first met."""

    def __init__(self, names: list[Any]) -> None:
        self.names = names
        self.rows: list[list[Any]] = []
        self._places: dict[tuple[type, Any], int] = {}

    def steps(self, steps: Steps) -> list[Any]:
        return [[step.name, self.place(step.arguments), *map(self.steps, step.proofs)] for step in steps]

    def place(self, item: Any) -> int:
        key = type(item), item
        if key not in self._places:
            row = self._row(item)
            self._places[key] = len(self.rows)
            self.rows.append(row)
        return self._places[key]

    def _row(self, item: Any) -> list[Any]:
        if isinstance(item, bool):
            return ["truth", item]
        if isinstance(item, sympy.Rational):
            return ["number", f"{item.p:x}", f"{item.q:x}"]  # Python refuses to print long decimals
        if isinstance(item, Str):
            return ["text", item.name]
        if isinstance(item, Local | Bound):
            kind = next(kind for kind in _LOCAL_KINDS if getattr(item, f"is_{kind}"))
            return ["local", item.name, kind]
        if isinstance(item, sympy.Symbol):
            return ["symbol", self._name(item)]
        if isinstance(item, AppliedUndef):
            return ["entry", self._name(item.func), self.place(item.args)]
        kind, parts = _taken_apart(item)
        return [kind, *map(self.place, parts)]

    def _name(self, named: Any) -> int:
        if named not in self.names:
            self.names.append(named)
        return self.names.index(named)


def _taken_apart(item: Any) -> tuple[str, tuple[Any, ...]]:
    if isinstance(item, tuple):
        return "tuple", item
    if isinstance(item, Compare):
        return item.relation, (item.left, item.right)
    if isinstance(item, Ranging):
        return "every" if item.every else "any", (item.body, item.over, item.index)
    if isinstance(item, All | Some):
        return "all" if isinstance(item, All) else "some", item.parts
    kinds = {kind: name for name, kind in _RING.items()}
    return kinds.get(item.func, type(item).__name__), item.args


class Table:
    """Rebuilds rows, over the symbols and sequences `names` of the claim."""

    def __init__(self, rows: list[Any], names: list[Any]) -> None:
        self._names = names
        self.items: list[Any] = []
        self._sizes: list[tuple[int, int]] = []
        for kind, *fields in rows:
            self._add(kind, fields)

    def steps(self, stored: list[Any]) -> Steps:
        return tuple(
            Step(name, self.item(arguments), tuple(map(self.steps, proofs)))
            for name, arguments, *proofs in stored
        )

    def item(self, place: int) -> Any:
        return _at(self.items, place)

    def _add(self, kind: str, fields: list[Any]) -> None:
        is_leaf = kind in ("truth", "number", "text", "local", "symbol")
        places = [] if is_leaf else fields[kind == "entry" :]
        sizes = [_at(self._sizes, place) for place in places]
        size = 1 + sum(size for size, _ in sizes)
        depth = 1 + max((depth for _, depth in sizes), default=0)
        require(size <= _MOST_PARTS and depth <= _DEEPEST, "a formula in the proof is too large")
        item = self._leaf(kind, *fields) if is_leaf else self._built(kind, fields)
        if isinstance(item, sympy.Expr):
            _require_modest(item)
        self.items.append(item)
        self._sizes.append((size, depth))

    def _leaf(self, kind: str, first: Any, second: Any = None) -> Any:
        if kind == "number":
            require(int(second, 16) > 0, "a denominator is not positive")
            require(len(first + second) <= terms.MOST_BITS // 2, "a number in the proof is too large")
            return sympy.Rational(int(first, 16), int(second, 16))
        if kind == "text":
            return Str(first)
        if kind == "local":
            require(re.fullmatch(r"[\w#]{1,16}", first), "a variable has an odd name")
            return Local(first, **_LOCAL_KINDS[second])
        item = first if kind == "truth" else _at(self._names, first)
        require(isinstance(item, bool if kind == "truth" else sympy.Symbol), f"{item!r} is no {kind}")
        return item

    def _built(self, kind: str, fields: list[int]) -> Any:
        if kind == "entry":
            sequence = _at(self._names, fields[0])
            require(isinstance(sequence, type), "a symbol is used as a sequence")
            return sequence(*_all(self.item(fields[1]), Term))
        parts = [self.item(place) for place in fields]
        if kind == "tuple":
            return tuple(parts)
        if kind in _JOINS:
            return _JOINS[kind](_all(parts, Condition))
        if kind in logic.RELATIONS:
            left, right = _all(parts, Term)
            return Compare(left, kind, right)
        if kind in _RING:
            whole = kind != "^" or (
                len(parts) == 2 and parts[1].is_Integer and 0 <= parts[1] <= _HIGHEST_POWER
            )
            require(whole, "an exponent is no small natural number")
            return terms.rebuilt(_RING[kind], list(_all(parts, Term)))
        if kind not in ("every", "any") and not issubclass(Part.kinds[kind], Binder):
            return Part.kinds[kind](*_all(parts, sympy.Basic))
        body, over, index = parts
        plain = over.variable("i").is_integer
        require(index == Local(index.name, **_LOCAL_KINDS["integer" if plain else "real"]), "an index is odd")
        if kind in ("every", "any"):
            return logic.ranging(index, over, *_all([body], Condition), every=kind == "every")
        return Part.kinds[kind].of(index, over, body)


def _at(items: list[Any], place: int) -> Any:
    require(type(place) is int and 0 <= place < len(items), "a row names one that does not come before it")
    return items[place]


def _all(parts: Any, kind: Any) -> tuple[Any, ...]:
    require(all(isinstance(part, kind) for part in parts), "a row has a part of the wrong kind")
    return tuple(parts)


def _require_modest(term: Term) -> None:
    for summand in sympy.Add.make_args(term):
        for base, count in terms.factors_of(summand):
            bits = max(abs(base.p), base.q).bit_length() if base.is_Rational else 0
            require(count <= _HIGHEST_POWER and bits <= terms.MOST_BITS, "a number in the proof is too large")

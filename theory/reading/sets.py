"""Membership of an interval, a set of numbers or a space of arrays, as relations and properties."""

from theory.reading.factors import Factor, factors_of, listed, lone_factor, spelling
from theory.reading.nodes import Node, Op, having, joined, number, relation
from theory.reading.parsing import Branch
from theory.reading.terms import Terms
from theory.reading.tokens import Token
from theory.reading.vocabulary import Terminal

_BOUNDS = {
    "_+": (">=", 0),
    "_>=0": (">=", 0),
    "^>=0": (">=", 0),
    "^+": (">", 0),
    "_++": (">", 0),
    "_>0": (">", 0),
    "^>0": (">", 0),
    "_>=1": (">=", 1),
}
_NATURALS = {"": (">", 0), "_0": (">=", 0), "^*": (">", 0), "_+": (">", 0)}
_CONVENTIONS = {
    "N": r"ℕ starts at 1. With 0 it is \mathbb{N}_0.",
    "R_+": r"ℝ₊ holds 0. Without 0 it is \mathbb{R}_{>0}.",
    "R^+": r"ℝ⁺ lacks 0. With 0 it is \mathbb{R}_{\ge 0}.",
    "Z_+": r"ℤ₊ holds 0. Without 0 it is \mathbb{Z}_{>0}.",
    "Z^+": r"ℤ⁺ lacks 0. With 0 it is \mathbb{Z}_{\ge 0}.",
}
_UNKNOWN = (
    r"this set is not read. Write an interval, a list in \{ and \}, or \mathbb{R}, \mathbb{Z} or \mathbb{N}"
)


def membership(terms: Terms, member: Node, collection: Branch) -> Node:
    factor = lone_factor(collection)
    if factor and factor.is_a(Terminal.SET):
        return _of_numbers(terms, member, factor)
    bracket = factor.bracket("(", "[", "{") if factor and not factor.scripts else None
    if not bracket:
        raise collection.place.refusal(_UNKNOWN)
    opening, closing = (token.text for token in bracket.tokens)
    elements = listed(bracket.branches[0])
    if opening == closing == "{":
        if any(map(is_dots, elements)):
            return counting(terms, member, elements)
        return joined(Op.OR, [relation(member, "==", terms.sum(element)) for element in elements])
    if opening == closing == "[" and len(elements) == 1:
        return _between(member, number(1, bracket.place), terms.sum(elements[0]))
    if len(elements) != 2 or not {opening, closing} <= {"(", "["}:
        raise collection.place.refusal(_UNKNOWN)
    low, high = map(terms.sum, elements)
    bounds = (
        [] if _is_infinite(low, Op.NEGATIVE) else [relation(member, ">" if opening == "(" else ">=", low)]
    )
    if high.op != Op.INFINITY:
        bounds.append(relation(member, "<" if closing == "(" else "<=", high))
    return joined(Op.AND, bounds or [having("real", member)])


def counting(terms: Terms, member: Node, elements: list[Branch]) -> Node:
    """That `member` is one of 1, ..., n, or of 0, 1, 2, ..."""
    dots = next(place for place, element in enumerate(elements) if is_dots(element))
    first = [terms.sum(element) for element in elements[:dots]]
    last = [terms.sum(element) for element in elements[dots + 1 :]]
    values = [int(node.text) for node in first if node.op == Op.NUMBER and node.text.isdigit()]
    counts = bool(values) and values == list(range(values[0], values[0] + len(first)))
    if not counts or len(last) > 1:
        raise elements[dots].place.refusal(
            r"dots are read only as in 1, \dots, n: from an integer, in steps of 1"
        )
    if last:
        return _between(member, first[0], last[0])
    return joined(Op.AND, [having("integer", member), relation(member, ">=", first[0])])


def is_dots(term: Branch) -> bool:
    factor = lone_factor(term)
    return factor is not None and factor.is_a(Terminal.DOTS)


def _between(member: Node, first: Node, last: Node) -> Node:
    return joined(
        Op.AND, [having("integer", member), relation(member, ">=", first), relation(member, "<=", last)]
    )


def _is_infinite(end: Node, sign: Op) -> bool:
    return end.op == sign and end.parts[0].op == Op.INFINITY


def _of_numbers(terms: Terms, member: Node, factor: Factor) -> Node:
    assert isinstance(factor.atom, Token)
    name = factor.atom.text
    above = factor.script("^")
    if name == "R" and isinstance(above, Branch) and len(factor.scripts) == 1:
        return having("array", member, *_sizes(terms, above))
    scripts = [(sign, factor.script(sign)) for sign in "^_"]
    variant = "".join(sign + spelling(script) for sign, script in scripts if script)
    bounds = {**_BOUNDS, **(_NATURALS if name == "N" else {})}
    if (variant and variant not in bounds) or any(isinstance(script, Token) for script in factor.scripts):
        raise factor.place.refusal(_UNKNOWN)
    if name + variant in _CONVENTIONS:
        terms.doubts.remarks.append(_CONVENTIONS[name + variant])
    parts = [having("real" if name == "R" else "integer", member)]
    if variant in bounds:
        sign, least = bounds[variant]
        parts.append(relation(member, sign, number(least, factor.place)))
    return joined(Op.AND, parts)


def _sizes(terms: Terms, exponent: Branch) -> list[Node]:
    product = exponent.only("product")
    size = terms.single(exponent)
    if product and [factor.joint for factor in factors_of(product)] == ["", "×"] and len(size.parts) == 2:
        return list(size.parts)
    if "×" in "".join(node.text for node in size.walk() if node.op == Op.PRODUCT):
        raise exponent.place.refusal(r"write the sizes as m \times n, each a letter, a number or a bracket")
    return [size]

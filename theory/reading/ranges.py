"""Which numbers are integers, and what the hypotheses say of their signs."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from theory.reading.kinds import Kind, Kinds
from theory.reading.nodes import Node, Op

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
_NEVER_NEGATIVE = ("abs", "sqrt", "exp", "norm", "spectral", "frobenius", "nuclear", "factorial", "relu")


def lower_bound(hypothesis: Node) -> tuple[Node, str, Fraction] | None:
    """For a hypothesis such as 0 < x or x ≥ 1: the letter, the relation turned to > or ≥, and the number."""
    if hypothesis.op != Op.RELATION or hypothesis.text not in _MIRRORED:
        return None
    left, right = hypothesis.parts
    for letter, sign, bound in ((left, hypothesis.text, right), (right, _MIRRORED[hypothesis.text], left)):
        digits = bound.parts[0] if bound.op == Op.NEGATIVE else bound
        if letter.is_letter() and sign not in ("<", "<=") and digits.op == Op.NUMBER:
            return letter, sign, Fraction(digits.text) * (1 if digits is bound else -1)
    return None


def integers(statement: Node, hypotheses: Sequence[Node], kinds: Kinds) -> dict[str, dict[str, bool]]:
    """sympy's assumptions for each letter that is declared an integer, or stands where one has to.

    One that counts is taken to be positive, or not negative, unless a hypothesis gives its range.
    """
    least: dict[str, int | None] = {}
    for node in (node for formula in (statement, *hypotheses) for node in formula.walk()):
        for name, start in _counted(node, kinds):
            starts = [value for value in (least.get(name), start) if value is not None]
            least[name] = max(starts, default=None)
    bounds = [bound for bound in map(lower_bound, hypotheses) if bound]
    for hypothesis in hypotheses:
        if hypothesis.op == Op.PROPERTY and hypothesis.text in ("integer", "even", "odd"):
            if hypothesis.parts[0].is_letter():
                least[hypothesis.parts[0].name] = None
        elif hypothesis.op == Op.PROPERTY and hypothesis.text == "real":
            least.pop(hypothesis.parts[0].name, None)
    free = statement.names() | {
        name for sizes in kinds.sizes.values() for size in sizes for name in size.names()
    }
    found = {}
    for name, start in least.items():
        stated = [
            bound + (sign == ">" and bound.denominator == 1)
            for letter, sign, bound in bounds
            if letter.name == name
        ]
        lowest = max(stated, default=start)
        is_index = name not in free and any(name in entry.names() for entry in _entries(hypotheses, kinds))
        found[name] = {"integer": True}
        if lowest is not None and lowest >= 0 and not is_index:
            found[name]["positive" if lowest > 0 else "nonnegative"] = True
    return found


def _entries(formulas: Sequence[Node], kinds: Kinds) -> Iterator[Node]:
    letters = (letter for formula in formulas for letter in formula.letters())
    return (letter for letter in letters if kinds.is_entry(letter))


def _counted(node: Node, kinds: Kinds) -> Iterator[tuple[str, int | None]]:
    """The letters that have to be integers in this node, each with its least natural value."""
    if node.op == Op.BINDER and node.text != "integral":
        _, low, high, _ = node.parts
        yield from ((name, 0) for name in _summands(low))
        is_from_zero = low.op == Op.NUMBER and low.text == "0" and high.is_letter()
        yield from ((name, 0 if is_from_zero or low.names() else 1) for name in _summands(high))
    elif node.op == Op.LETTER and (kinds.is_entry(node) or kinds.of(node) == Kind.IDENTITY):
        start = 0 if kinds.is_entry(node) else 1
        yield from ((name, start) for part in node.parts for name in _summands(part))
    elif node.op == Op.CALL and node.text in ("factorial", "binomial"):
        yield from ((name, 0) for part in node.parts for name in _summands(part))
    elif node.op == Op.PROPERTY and node.text == "array":
        yield from ((name, 1) for part in node.parts[1:] for name in _summands(part))
    elif node.op == Op.POWER and any(kinds.form(node)) and not kinds.is_transpose(node):
        yield from ((name, 0) for name in _summands(node.parts[1]))


def _summands(term: Node) -> Iterator[str]:
    """The letters of a term such as 2n - k + 1. In one such as ⌊x⌋ or pn, they need not be integers."""
    if term.is_letter():
        yield term.name
    elif term.op in (Op.SUM, Op.NEGATIVE):
        for part in term.parts:
            yield from _summands(part)
    elif term.op == Op.PRODUCT and len(term.parts) == 2 and term.parts[0].op == Op.NUMBER:
        yield from _summands(term.parts[1])


def is_never_negative(term: Node, hypotheses: Sequence[Node]) -> bool:
    """Whether that is evident from the term's form and its letters' bounds."""
    if term.op == Op.LETTER:
        bounds = [bound for bound in map(lower_bound, hypotheses) if bound]
        return any(letter == term and least >= 0 for letter, _, least in bounds)
    if term.op == Op.POWER:
        base, exponent = term.parts
        is_even = exponent.op == Op.NUMBER and Fraction(exponent.text) % 2 == 0
        return is_even or is_never_negative(base, hypotheses)
    if term.op in (Op.SUM, Op.PRODUCT, Op.RECIPROCAL):
        return all(is_never_negative(part, hypotheses) for part in term.parts)
    return term.op == Op.NUMBER or (term.op == Op.CALL and term.text in _NEVER_NEGATIVE)

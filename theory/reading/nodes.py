"""A formula once its structure is settled, and before it is known what its letters stand for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from theory.reading.places import Place


class Op(Enum):
    NUMBER = auto()
    INFINITY = auto()
    LETTER = auto()
    """Its parts are its subscripts."""
    SUM = auto()
    NEGATIVE = auto()
    PRODUCT = auto()
    """Its text has, for each factor, the sign before it or a space."""
    RECIPROCAL = auto()
    POWER = auto()
    TRANSPOSE = auto()
    CALL = auto()
    """The function that its text names. Absolute values, norms and expectations are such functions."""
    BINDER = auto()
    """A sum, a product or an integral. Its parts are the variable, the two limits and the body."""
    CASES = auto()
    """Values and their conditions, in turn. A last value without one holds otherwise."""
    RELATION = auto()
    PROPERTY = auto()
    """What its text says of its first part. The other parts of an "array" are its sizes."""
    AND = auto()
    OR = auto()
    NOT = auto()
    IMPLIES = auto()


@dataclass(frozen=True)
class Node:
    op: Op
    place: Place = field(compare=False)
    parts: tuple["Node", ...] = ()
    text: str = ""
    subscript: str = ""
    """Of a letter, as it is spelt."""

    @property
    def name(self) -> str:
        """Of a letter, with its subscript, as sympy spells it."""
        if not self.subscript:
            return self.text
        is_plain = self.subscript.isalnum()
        return f"{self.text}_{self.subscript}" if is_plain else f"{self.text}_{{{self.subscript}}}"

    def is_letter(self, *names: str) -> bool:
        return self.op == Op.LETTER and (not names or self.name in names)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def letters(self) -> Iterator["Node"]:
        """The letters that no sum or integral in this node binds, those in subscripts too."""
        if self.op == Op.BINDER:
            variable, low, high, body = self.parts
            yield from low.letters()
            yield from high.letters()
            yield from (letter for letter in body.letters() if letter.name != variable.name)
            return
        if self.op == Op.LETTER:
            yield self
        for part in self.parts:
            yield from part.letters()

    def names(self) -> set[str]:
        return {letter.name for letter in self.letters()}

    def conjuncts(self) -> list["Node"]:
        return [inner for part in self.parts for inner in part.conjuncts()] if self.op == Op.AND else [self]


def number(value: int, place: Place) -> Node:
    return Node(Op.NUMBER, place, text=str(value))


def call(function: str, place: Place, *arguments: Node) -> Node:
    return Node(Op.CALL, place, arguments, function)


def relation(left: Node, sign: str, right: Node) -> Node:
    return Node(Op.RELATION, left.place.to(right.place), (left, right), sign)


def having(quality: str, term: Node, *sizes: Node) -> Node:
    return Node(Op.PROPERTY, term.place, (term, *sizes), quality)


def joined(op: Op, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node(op, parts[0].place.to(parts[-1].place), tuple(parts))


def quotient(numerator: Node, denominator: Node, place: Place) -> Node:
    return Node(Op.PRODUCT, place, (numerator, Node(Op.RECIPROCAL, denominator.place, (denominator,))), " /")

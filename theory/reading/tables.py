"""The table that `to_latex` prints, read back. Its verdict and proof are passed over."""

import re
from dataclasses import dataclass, replace

from theory.reading.kinds import Kinds
from theory.reading.nodes import Node, Op
from theory.reading.places import Place
from theory.reading.sentences import Sentence
from theory.reading.statements import Clause

_OPENING = re.compile(r"\s*(\\\[|\$\\displaystyle)?\s*\\begin\{array\}\{rl\}\r?\n")
_ROW = re.compile(r"^(?P<label>.*?) & (?P<formula>.*?)( \\\\)?\r?$", re.MULTILINE)
_MOST_PARTS = 20_000


@dataclass(frozen=True)
class Table:
    statement: Place
    given: list[Place]
    constants: Place | None


def rows_of(place: Place) -> Table | None:
    opening = _OPENING.match(place.source.text)
    rows = list(_ROW.finditer(place.source.text, opening.end())) if opening else []
    if not rows:
        return None
    places = [(row["label"], Place(place.source, *row.span("formula"))) for row in rows]
    given = []
    constants = None
    for label, formula in places[1:]:
        if label == r"\text{verdict}":
            break
        if label == r"\text{for some}":
            constants = formula
        elif label in (r"\text{with}", r"\text{given}"):
            given.append(formula)
        else:
            raise formula.refusal("an array is read only as to_latex prints it")
    return Table(places[0][1], given, constants)


def require_no_variable_e(kinds: Kinds, place: Place) -> None:
    """Such a variable is printed just as the constant is."""
    for name in ("e", "pi"):
        if kinds.is_declared(name):
            raise place.refusal(
                f"{name} is a variable here, and may also be the constant. Rename the variable"
            )


def without_abbreviations(sentence: Sentence) -> Sentence:
    """A long formula is printed with names for its recurring parts, which are defined after 'where'."""
    claimed = sentence.claimed
    for definition in sentence.definitions:
        if definition.op != Op.RELATION or definition.text != "==" or not definition.parts[0].is_letter():
            return sentence
        claimed = [Clause(separator, _with(node, *definition.parts)) for separator, node in claimed]
        if (
            sum(1 for _, node in claimed for _ in zip(node.walk(), range(_MOST_PARTS), strict=False))
            >= _MOST_PARTS
        ):
            raise definition.place.refusal(f"a formula may have at most {_MOST_PARTS:,} parts")
    conditions = [condition for condition in sentence.conditions if condition not in sentence.definitions]
    return replace(sentence, claimed=claimed, conditions=conditions, definitions=[])


def _with(node: Node, name: Node, value: Node) -> Node:
    return (
        value if node == name else replace(node, parts=tuple(_with(part, name, value) for part in node.parts))
    )

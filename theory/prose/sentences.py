"""Sentences of words and formulas, and their three settings: plain text, LaTeX and Markdown."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import sympy

from theory import latex
from theory.language.integrals import Integrable
from theory.language.logic import FALSE, TRUE, All, Compare, Condition, Ranging, parts_in
from theory.language.notation import stated, written
from theory.language.notions import Notion
from theory.language.ranges import Outcomes, Reals
from theory.language.terms import ZERO, Local
from theory.prose.printing import as_text

Phrase: TypeAlias = list[str | sympy.Basic]


class Sentence(NamedTuple):
    """A line whose formulas are already set, so that it can pass between processes."""

    depth: int
    pieces: list[str | latex.Shown]

    def as_text(self) -> str:
        return "  " * self.depth + "".join(
            piece if isinstance(piece, str) else piece.text for piece in self.pieces
        )

    def as_latex(self) -> str:
        pieces = (_spaced_words(piece) if isinstance(piece, str) else piece.latex for piece in self.pieces)
        return r"\quad " * self.depth + "".join(pieces)


class Line(NamedTuple):
    depth: int
    phrase: Phrase

    def shown(self) -> Sentence:
        pieces = [
            piece if isinstance(piece, str) else latex.Shown(as_text(piece), latex.formula(piece))
            for piece in self.phrase
        ]
        return Sentence(self.depth, pieces)

    def as_text(self) -> str:
        return "  " * self.depth + "".join(
            piece if isinstance(piece, str) else as_text(piece) for piece in self.phrase
        )


def _spaced_words(text: str) -> str:
    before = r"\ " if text.startswith(" ") else ""
    after = r"\ " if text.endswith(" ") and text.strip() else ""
    return before + latex.words(text) + after


def listed(phrases: Sequence[Phrase], last: str = " and ") -> Phrase:
    joined: Phrase = []
    for place, phrase in enumerate(phrases):
        if place:
            joined.append(last if place == len(phrases) - 1 else ", ")
        joined += phrase
    return joined


def said(condition: Condition) -> Phrase:
    if condition in (TRUE, FALSE):
        return ["nothing more" if condition == TRUE else "a contradiction"]
    if isinstance(condition, Ranging):
        index = condition.over.variable(_unused_letter(condition))
        return [*said(condition.at(index)), *throughout(index, condition.over, every=condition.every)]
    if not isinstance(condition, Compare):
        parts = [_bracketed(part) for part in condition.parts]
        return listed(parts, " and " if isinstance(condition, All) else " or ")
    if isinstance(condition.left, Integrable) and condition.right == ZERO:
        return [written(condition.left).args[0], " to exist"]
    if (
        condition.left == ZERO
        and condition.relation in (">", ">=")
        and not isinstance(condition.right, Notion)
    ):
        condition = Compare(-condition.right, condition.relation)
    return [stated(condition)]


def _unused_letter(condition: Ranging) -> str:
    taken = {symbol.name for term in parts_in(condition) for symbol in term.atoms(sympy.Symbol)}
    letters = "ijklm" if condition.index.is_integer else "stuvw"
    numbered = (f"{letters[0]}{number}" for number in itertools.count(1))
    return next(name for name in itertools.chain(letters, numbered) if name not in taken)


def _bracketed(condition: Condition) -> Phrase:
    return said(condition) if isinstance(condition, Compare) else ["(", *said(condition), ")"]


def throughout(index: Local, over: object, *, every: bool = True) -> Phrase:
    if isinstance(over, Outcomes):
        return [" almost surely" if every else " with positive probability"]
    low, high = written(over)
    opening: Phrase = [" for every " if every else " for some ", written(index)]
    if high is sympy.oo:
        return (
            opening
            if low is -sympy.oo
            else [*opening, " above " if isinstance(over, Reals) else " from ", low]
        )
    words = (" between ", " and ") if isinstance(over, Reals) else (" from ", " to ")
    return [*opening, words[0], low, words[1], high]


def plain(condition: Condition) -> str:
    return Line(0, said(condition)).as_text()


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(depth + 1, phrase) for depth, phrase in lines]


def headed(heading: Phrase, lines: Sequence[Line]) -> list[Line]:
    """`lines` under a heading. A single one joins it, and none leaves it as a sentence."""
    if not lines:
        return [Line(0, [*heading, "."])]
    if len(lines) > 1:
        return [Line(0, [*heading, ":"]), *indented(lines)]
    first, *rest = lines[0].phrase
    opening = first[:1].lower() + first[1:] if isinstance(first, str) else first
    return [Line(0, [*heading, ": ", opening, *rest])]

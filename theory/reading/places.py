"""Places in the LaTeX that a user gave, and the error that points at one."""

from dataclasses import dataclass
from typing import NamedTuple

_CONTEXT = 45  # characters on each side of a fault, so that the excerpt fits a terminal's line


class UnreadableLatex(ValueError):
    """LaTeX that has no reading, or more than one. The message shows the place, and how to settle it."""


@dataclass(frozen=True, eq=False)
class Source:
    """A formula or a file, under the name by which an error calls it."""

    name: str
    text: str
    is_file: bool = False

    def whole(self) -> "Place":
        return Place(self, 0, len(self.text))


class Place(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    def to(self, last: "Place") -> "Place":
        return Place(self.source, min(self.start, last.start), max(self.end, last.end))

    def refusal(self, cause: str) -> UnreadableLatex:
        """The error to raise: the cause, and the line with this place marked."""
        text = self.source.text
        first = max(text.rfind("\n", 0, self.start) + 1, self.start - _CONTEXT)
        line = text[first : self.start + _CONTEXT].partition("\n")[0]
        shown = "".join(character if character.isprintable() else " " for character in line)
        offset = self.start - first
        marks = "^" * max(1, min(self.end - self.start, len(line) - offset))
        where = f"{self.source.name}, line {self.line}" if self.source.is_file else self.source.name
        return UnreadableLatex(f"{where}: {cause}\n    {shown}\n    {' ' * offset}{marks}")

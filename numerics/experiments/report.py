"""What an experiment returns: text and exhibits, with the numbers behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numerics.exhibits import Exhibit, Plot


@dataclass(frozen=True)
class Section:
    """Under a heading: paragraphs of plain text (`str`), bullet lists (`list[str]`) and exhibits."""

    heading: str
    blocks: Sequence[str | list[str] | Exhibit]


@dataclass(frozen=True)
class Report:
    """`configuration` (a dataclass or a mapping) and `results` go to results.json, and hold no path."""

    title: str
    sections: Sequence[Section]
    configuration: Any
    results: Mapping[str, Any] = field(default_factory=dict)


class Takeaway(NamedTuple):
    """A sentence of a conclusion that can be read by itself, and whether it tells of a success."""

    text: str
    positive: bool


def conclusion(takeaways: Sequence[Takeaway], figure: Plot) -> Section:
    """The section that opens every report: one paragraph, negative results first, and one figure."""
    ordered = sorted(takeaways, key=lambda takeaway: takeaway.positive)
    return Section("Conclusion", [" ".join(takeaway.text for takeaway in ordered), figure])


def listed(names: Sequence[str]) -> str:
    """The names as in a sentence.

    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))

"""The claims of a paper in LaTeX: one for each link of each display that its author has marked."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from theory.claim import Claim
from theory.reading import echo
from theory.reading.documents import Display, marked_displays
from theory.reading.lemmas import Lemma, Reading
from theory.reading.places import Source, UnreadableLatex

LARGEST_FILE = 5_000_000  # bytes: ten times a long book
_LABEL = re.compile(r"\\label\{([^{}]*)\}")


def files_of(path: Path) -> dict[str, str]:
    """The text of the paper and of each file that it includes, by the name under which it does."""
    texts = {path.name: _text_of(path)}

    def open_file(name: str) -> Source | None:
        if name not in texts and (path.parent / name).is_file():
            texts[name] = _text_of(path.parent / name)
        return _source(texts, name)

    marked_displays(Source(path.name, texts[path.name], is_file=True), open_file)
    return texts


def claims_in(texts: Mapping[str, str]) -> tuple[tuple[Claim, ...], tuple[str, ...]]:
    """The claims of what `files_of` found, and a note on each file that it did not find."""
    name, text = next(iter(texts.items()))
    document = marked_displays(Source(name, text, is_file=True), lambda other: _source(texts, other))
    if not document.displays:
        raise ValueError(
            f"{name} marks no formula. Put '% lemmacheck: x > 0', with the hypotheses, on the line "
            "before a display. The file has to be in UTF-8"
        )
    readings = []
    faults = []
    for display in document.displays:
        try:
            readings += [(link, display) for link in _links(display)]
        except UnreadableLatex as error:
            faults.append(str(error))
    if faults:
        raise UnreadableLatex("\n".join(faults))
    notes = (
        f"{place.source.name}, line {place.line}: {place.text} names no file, and is passed over."
        for place in document.missing
    )
    return tuple(_claims(readings)), tuple(notes)


def _text_of(path: Path) -> str:
    """A byte that is not UTF-8 does no harm in prose, and is refused in a formula."""
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} has more than {LARGEST_FILE:,} bytes")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _source(texts: Mapping[str, str], name: str) -> Source | None:
    return Source(name, texts[name], is_file=True) if name in texts else None


def _links(display: Display) -> list[Reading]:
    return Lemma(display.formula, [("", place) for place in display.hypotheses], display.macros).links()


def _claims(readings: list[tuple[Reading, Display]]) -> Iterator[Claim]:
    seen: Counter[str] = Counter()
    for reading, display in readings:
        place = reading.place
        name = f"{place.source.name}:{place.line}"
        seen[name] += 1
        labels = _LABEL.findall(display.formula.text)
        kinds = echo.kinds(reading)
        yield Claim(
            name if seen[name] == 1 else f"{name}.{seen[name]}",
            reading.statement,
            reading.given,
            exists=reading.exists,
            title=echo.shown(reading.statement),
            text=" ".join([*([f"Read with {kinds}."] if kinds else []), *echo.remarks(reading)]),
            source=labels[0] if len(labels) == 1 else "",
        )

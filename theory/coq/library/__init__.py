"""Definitions, lemmas and tactics in Coq. A file gets those that it names, and those that they name.

The .v files of this folder hold one entry between blank lines, and no entry names a later one.
"""

import re
from functools import cache
from importlib import resources

_ENTRY = re.compile(r"^(?:Definition|Fixpoint|Lemma|Ltac) (\w+)", re.MULTILINE)
_COMMENT = re.compile(r"\(\*.*?\*\)", re.DOTALL)
_IMPORTS = "From Coq Require Import Reals Lra Lia Classical."
_PACKAGES = {
    "elementary": "From Interval Require Import Tactic.",
    "series": "From Coquelicot Require Series.",
}
"""The entries that need more than Coq itself."""
_SETTINGS = "Local Open Scope R_scope.\nUnset Lia Cache.\nUnset Nra Cache."


@cache
def entries() -> dict[str, str]:
    """The text of each entry, by name, in an order that Coq accepts."""
    sources = [path for path in resources.files(__name__).iterdir() if path.name.endswith(".v")]
    texts = [path.read_text(encoding="utf-8") for path in sorted(sources, key=lambda path: path.name)]
    return {_ENTRY.findall(entry)[0]: entry.strip() for text in texts for entry in text.split("\n\n")}


def preamble(body: str, statement: str = "") -> str:
    """All that has to stand before `body`. The definitions on which its `statement` rests come first."""
    needed = _needed_by(body)
    definitions = _needed_by(statement)
    packages = [line for name, line in _PACKAGES.items() if name in needed]
    sections = [
        "\n".join([_IMPORTS, *packages, _SETTINGS]),
        *(entries()[name] for name in definitions),
        "(* Nothing from here to the theorem bears on what it says. *)",
        *(entries()[name] for name in needed if name not in definitions),
    ]
    return "\n\n".join(sections)


def _needed_by(text: str) -> list[str]:
    """The names of the entries that `text` rests on, in order."""
    words = _words(text)
    for name, entry in reversed(entries().items()):
        if name in words:
            words |= _words(entry)
    return [name for name in entries() if name in words]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w']+", _COMMENT.sub("", text)))

"""Finds the displays that an author has marked in a paper, and the macros that hold there. No TeX is run."""

import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field

from theory.reading.definitions import DEFINERS, define
from theory.reading.macros import Macro
from theory.reading.places import Place, Source
from theory.reading.vocabulary import DISPLAYS

MOST_FILES = 200
_DEEPEST_GROUP = 255  # TeX's own limit
_EVENT = re.compile(
    r"(?P<mark>%+[^\S\n]*(?i:lemmacheck)\b[^\S\n]*:?(?P<hypotheses>[^\n]*))"
    r"|%[^\n]*"
    r"|\\verb\*?(?P<fence>[^A-Za-z\s]).*?(?P=fence)"
    r"|\\(?P<edge>begin|end)\s*\{(?P<environment>[^{}]*)\}"
    r"|\\(?P<inclusion>input|include|subfile|usepackage)(?![A-Za-z])\s*(?:\[[^\[\]]*\]\s*)?"
    r"(?:\{(?P<files>[^{}]*)\}|(?P<file>[\w./-]+))"
    r"|\\[A-Za-z]+|\\.|\$\$?|[{}]|\n(?=[^\S\n]*\n)"
)
_CONDITIONAL = re.compile(r"%[^\n]*|\\[A-Za-z]+|\\.")
_NO_CONDITIONALS = (r"\iff", r"\ifthenelse")
_BETWEEN = re.compile(r"(?:\s|%[^\n]*|\\begin\{subequations\}|\\label\{[^{}]*\}|\\noindent)*+")
_CLOSING = {r"\[": r"\]", r"\(": r"\)", "$$": "$$", "$": "$"}
_LITERAL = ("verbatim", "Verbatim", "lstlisting", "minted", "comment")
_NO_DISPLAY = r"no formula follows this mark. Put it on the line before \[, $$, or \begin{align} or its like"
Opener = Callable[[str], Source | None]


@dataclass(frozen=True)
class Display:
    formula: Place
    hypotheses: list[Place]
    macros: dict[str, Macro]


@dataclass
class Document:
    """`missing` are the inclusions that name no file."""

    displays: list[Display] = field(default_factory=list)
    missing: list[Place] = field(default_factory=list)


def marked_displays(source: Source, open_file: Opener) -> Document:
    """`open_file` gives the file that \\input or \\usepackage names, or None."""
    document = Document()
    _Scan(source, open_file, document, [], [ChainMap()]).run()
    return document


@dataclass
class _Scan:
    """One file. `files` are all that were entered, and `scopes` hold the macros of each open group."""

    source: Source
    open_file: Opener
    document: Document
    files: list[Source]
    scopes: list[ChainMap[str, Macro]]
    position: int = 0
    marks: list[re.Match[str]] = field(default_factory=list)

    def run(self) -> None:
        self.files.append(self.source)
        while event := self._next():
            text = event[0]
            environment = (event["environment"] or "").removesuffix("*")
            if text in _CLOSING:
                self._formula(event, _CLOSING[text])
            elif event["edge"] == "begin" and environment in DISPLAYS:
                self._formula(event, event["environment"])
            elif event["edge"] == "begin" and environment in _LITERAL:
                self._skip_to(rf"\end{{{event['environment']}}}")
            elif text == r"\endinput" or (event["edge"] == "end" and environment == "document"):
                break
            elif text == r"\iffalse":
                self._skip_branch()
            elif event["inclusion"]:
                self._include(event)
            elif text in DEFINERS:
                self.position = define(text, self.source.text, self.position, self.scopes[-1])
            elif text in ("{", r"\begingroup") or event["edge"] == "begin":
                if len(self.scopes) > _DEEPEST_GROUP:
                    raise self._place(event).refusal(f"more than {_DEEPEST_GROUP} groups are open")
                self.scopes.append(self.scopes[-1].new_child())
            elif (text in ("}", r"\endgroup") or event["edge"]) and len(self.scopes) > 1:
                self.scopes.pop()
        if self.marks:
            raise self._place(self.marks[0]).refusal(_NO_DISPLAY)

    def _next(self) -> re.Match[str] | None:
        event = _EVENT.search(self.source.text, self.position)
        if event:
            self.position = event.end()
            if event["mark"]:
                self.marks.append(event)
        return event

    def _place(self, event: re.Match[str], group: str | int = 0) -> Place:
        return Place(self.source, *event.span(group))

    def _skip_to(self, closing: str) -> None:
        end = self.source.text.find(closing, self.position)
        self.position = len(self.source.text) if end < 0 else end + len(closing)

    def _skip_branch(self) -> None:
        depth = 1
        for match in _CONDITIONAL.finditer(self.source.text, self.position):
            self.position = match.end()
            depth += (match[0].startswith(r"\if") and match[0] not in _NO_CONDITIONALS) - (match[0] == r"\fi")
            if depth == 0 or (depth == 1 and match[0] == r"\else"):
                return

    def _formula(self, opening: re.Match[str], closing: str) -> None:
        if self.marks and not _BETWEEN.fullmatch(self.source.text, self.marks[0].start(), opening.start()):
            raise self._place(self.marks[0]).refusal(_NO_DISPLAY)
        event = self._next()
        while event and event[0] != "\n" and not _closes(event, closing):  # no formula holds an empty line
            event = self._next()
        if event and closing == "$" and event[0] == "$$":
            self.position -= 1
        if not self.marks:
            return
        if event is None or (event[0] == "\n" and not _closes(event, closing)):
            raise self._place(opening).refusal("this formula is not closed, or holds an empty line")
        formula = Place(self.source, opening.end(), event.start())
        hypotheses = [self._place(mark, "hypotheses") for mark in self.marks if mark["hypotheses"].strip()]
        self.document.displays.append(Display(formula, hypotheses, dict(self.scopes[-1])))
        self.marks.clear()

    def _include(self, event: re.Match[str]) -> None:
        is_package = event["inclusion"] == "usepackage"
        for name in map(str.strip, (event["files"] or event["file"] or "").split(",")):
            candidates = [f"{name}.sty"] if is_package else [f"{name}.tex", name]
            source = next(filter(None, map(self.open_file, candidates)), None)
            if len(self.files) >= MOST_FILES:
                raise self._place(event).refusal(
                    f"more than {MOST_FILES} files are included, or one includes itself"
                )
            if source:
                _Scan(source, self.open_file, self.document, self.files, self.scopes).run()
            elif not is_package:
                self.document.missing.append(self._place(event))


def _closes(event: re.Match[str], closing: str) -> bool:
    if event["edge"]:
        return event["edge"] == "end" and event["environment"] == closing
    return event[0] == closing or (closing == "$" and event[0] == "$$")

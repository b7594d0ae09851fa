"""The macro definitions in a file of LaTeX."""

import re
from collections import ChainMap

from theory.reading.macros import Macro

_NAME = r"\s*(?:\{\s*(?P<braced>\\[A-Za-z]+|\\.)\s*\}|(?P<bare>\\[A-Za-z]+|\\.))"
_NEW = re.compile(rf"\*?{_NAME}\s*(?:\[\s*(?P<count>\d)\s*\]\s*)?(?:\[(?P<default>[^\]]*)\]\s*)?")
_DEF = re.compile(rf"{_NAME}(?P<parameters>[^{{\n]*)")
_LET = re.compile(rf"{_NAME}\s*=?\s*(?P<meaning>\\[A-Za-z]+|\\.|.)")
_BRACES = re.compile(r"%[^\n]*|\\.|[{}]", re.DOTALL)
_ONE_PIECE = re.compile(r"(?:\s|%[^\n]*)*(\\[A-Za-z]+|\\.|.)", re.DOTALL)
_FIRST_TIME = (r"\newcommand", r"\DeclareMathOperator", r"\DeclarePairedDelimiter")
_FOLLOWED = (*_FIRST_TIME, r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand")
_NOT_FOLLOWED = (
    r"\NewDocumentCommand",
    r"\RenewDocumentCommand",
    r"\DeclareDocumentCommand",
    r"\DeclarePairedDelimiterX",
    r"\DeclareMathSymbol",
    r"\edef",
    r"\xdef",
)
DEFINERS = frozenset((*_FOLLOWED, *_NOT_FOLLOWED, r"\def", r"\gdef", r"\let"))


def define(command: str, text: str, position: int, macros: ChainMap[str, Macro]) -> int:
    """Record the definition that follows `command` at `position`, and return where it ends."""
    is_def = command in (r"\def", r"\gdef")
    head = (_LET if command == r"\let" else _DEF if is_def else _NEW).match(text, position)
    if head is None:
        return position
    name = head["braced"] or head["bare"]
    if command == r"\let":
        macros[name] = macros.get(head["meaning"], Macro(head["meaning"], is_final=True))
        return head.end()
    body, end = _argument(text, head.end())
    if is_def:
        parameters = head["parameters"].strip()
        is_plain = "#1#2#3#4#5#6#7#8#9".startswith(parameters)
        macro = Macro(body if is_plain else None, len(parameters) // 2)
    elif command == r"\DeclareMathOperator":
        macro = Macro(rf"\operatorname{{{body}}}")
    elif command == r"\DeclarePairedDelimiter":
        closing, end = _argument(text, end)
        macro = Macro(rf"\left{body} #1 \right{closing} ", 1, is_delimiter=True)
    else:
        macro = Macro(body if command in _FOLLOWED else None, int(head["count"] or 0), head["default"])
    if command in _FIRST_TIME and macros.get(name, macro) != macro:  # only a condition can have chosen one
        macro = Macro(None)
    if command == r"\gdef":
        for scope in macros.maps:
            scope[name] = macro
    elif command != r"\providecommand" or name not in macros:
        macros[name] = macro
    return end


def _argument(text: str, position: int) -> tuple[str | None, int]:
    """The argument at `position`, and where it ends. It is None if it does not."""
    first = _ONE_PIECE.match(text, position)
    if first is None or first[1] != "{":
        return (first[1], first.end()) if first else (None, position)
    depth = 1
    for match in _BRACES.finditer(text, first.end()):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return text[first.end() : match.start()], match.end()
    return None, len(text)

"""A formula as TeX splits it: commands, single characters and spaces. Unicode is spelt as LaTeX here."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from theory.reading.places import Place
from theory.reading.vocabulary import ACCENTS, GREEK, UNICODE

LONGEST_FORMULA = 4000
SPACE = " "
_PIECE = re.compile(r"%[^\n]*\n\s*|\\[A-Za-z]+|\\.|\s+|.", re.DOTALL)
_SCRIPTS = {"<super>": "^", "<sub>": "_"}
_FONTS = {"BOLD": r"\mathbf", "DOUBLE-STRUCK": r"\mathbb", "SCRIPT": r"\mathcal", "ITALIC": ""}


class Piece(NamedTuple):
    text: str
    place: Place


class Pieces(deque[Piece]):
    """What is left to read of a formula."""

    def peek(self, ahead: int = 0) -> str:
        return self[ahead].text if ahead < len(self) else ""

    def skip_spaces(self) -> None:
        while self.peek() == SPACE:
            self.popleft()

    def accept(self, text: str) -> bool:
        """Drop `text`, if it comes next after any spaces."""
        self.skip_spaces()
        if self.peek() != text:
            return False
        self.popleft()
        return True

    def put_back(self, pieces: Iterable[Piece]) -> None:
        self.extendleft(reversed(list(pieces)))

    def until(self, closing: str, opening: Piece) -> "Pieces":
        """Take what comes before `closing` outside all braces, and drop that."""
        taken = Pieces()
        depth = 0
        while self:
            piece = self.popleft()
            if depth == 0 and piece.text == closing:
                return taken
            depth += (piece.text == "{") - (piece.text == "}")
            taken.append(piece)
        raise opening.place.refusal(f"this is not closed by {closing}")

    def argument(self, command: Piece) -> "Pieces":
        """Take an argument as TeX does: a group in braces, or else one piece."""
        self.skip_spaces()
        if self.peek() in ("", "}"):
            raise command.place.refusal(f"{command.text} lacks an argument")
        first = self.popleft()
        return self.until("}", first) if first.text == "{" else Pieces([first])

    def spelt(self) -> str:
        return "".join(piece.text for piece in self if piece.text != SPACE)


def split(text: str, place: Place) -> Pieces:
    """The pieces of a text that stands for `place`, as the body of a macro does."""
    return Pieces(Piece(_plain(piece), place) for piece in _PIECE.findall(text) if not _is_comment(piece))


def pieces_at(place: Place) -> Pieces:
    if place.end - place.start > LONGEST_FORMULA:
        raise place.refusal(f"a formula may have at most {LONGEST_FORMULA:,} characters")
    pieces = Pieces()
    script = ""
    for match in _PIECE.finditer(place.source.text, place.start, place.end):
        here = Place(place.source, *match.span())
        text = _plain(match[0])
        if _is_comment(text):
            continue
        previous = script
        script, latex = ("", text) if text.isascii() else _as_latex(text)
        if script and script == previous:  # as in x⁻¹
            pieces.pop()
            latex += "}"
        elif script:
            latex = f"{script}{{{latex}}}"
        if text in ACCENTS and pieces:
            pieces.extend([Piece(ACCENTS[text], here), pieces.pop()])
        else:
            pieces.extend([Piece(text, here)] if latex == text else split(latex, here))
    return pieces


def _is_comment(text: str) -> bool:
    return text.startswith("%") and len(text) > 1


def _plain(text: str) -> str:
    if text.isspace():
        return SPACE
    return "\\ " if text.startswith("\\") and text[1:].isspace() else text


def _as_latex(character: str) -> tuple[str, str]:
    """The ^ or _ of a raised or lowered character, and its LaTeX. One that is not known stays as it is."""
    if character in UNICODE or len(character) > 1:
        return "", UNICODE.get(character, character)
    name = unicodedata.name(character, "")
    letter = name.rpartition(" ")[2].lower().replace("lamda", "lambda")
    letter = letter.capitalize() if "CAPITAL" in name else letter
    if re.fullmatch(r"GREEK \w+ LETTER \w+", name) and letter in GREEK:
        return "", f"\\{letter}"
    tag, *codes = unicodedata.decomposition(character).split() or [""]
    if not tag.startswith("<"):
        base, *marks = list(unicodedata.normalize("NFD", character))
        is_accented = len(marks) == 1 and marks[0] in ACCENTS
        return "", f"{ACCENTS[marks[0]]}{{{_as_latex(base)[1]}}}" if is_accented else character
    plain = "".join(_as_latex(chr(int(code, 16)))[1] for code in codes)
    fonts = [command for word, command in _FONTS.items() if word in name]
    if tag == "<font>" and fonts:
        return "", f"{fonts[0]}{{{plain}}}" if fonts[0] else plain
    if tag == "<fraction>":
        return "", r"\frac{{{}}}{{{}}}".format(*plain.split("/"))
    return (_SCRIPTS[tag], plain) if tag in _SCRIPTS else ("", character)

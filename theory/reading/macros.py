"""An author's macros, and their expansion. No TeX is run."""

from collections.abc import Mapping
from typing import NamedTuple

from theory.reading.pieces import LONGEST_FORMULA, Piece, Pieces, split

_MOST_EXPANDED = 5 * LONGEST_FORMULA  # pieces, those of macros that only lead to others included


class Macro(NamedTuple):
    """`body` is None if it cannot be followed. `default` makes the first argument optional."""

    body: str | None
    arity: int = 0
    default: str | None = None
    is_delimiter: bool = False
    """Whether a star or a size may follow the name, as after \\DeclarePairedDelimiter."""
    is_final: bool = False
    """Whether the body keeps the meaning that it has in LaTeX itself, as after \\let."""


def expanded(pieces: Pieces, macros: Mapping[str, Macro]) -> Pieces:
    """`pieces` without macros. What a macro brings has the place of its name."""
    done = Pieces()
    room = _MOST_EXPANDED
    while pieces:
        piece = pieces.popleft()
        if piece.text not in macros:
            done.append(piece)
            continue
        replacement = _replacement(piece, macros[piece.text], pieces)
        room -= 1 + len(replacement)
        if room < 0:
            raise piece.place.refusal(f"the macros here expand to more than {_MOST_EXPANDED:,} characters")
        if macros[piece.text].is_final:
            done += replacement
        else:
            pieces.put_back(replacement)
    return done


def _replacement(name: Piece, macro: Macro, rest: Pieces) -> Pieces:
    if macro.body is None:
        raise name.place.refusal(
            f"the definition of {name.text} cannot be followed. Define it once, with \\newcommand"
        )
    if macro.is_delimiter and not rest.accept("*") and rest.accept("["):
        rest.until("]", name)
    arguments = []
    if macro.default is not None:
        arguments.append(rest.until("]", name) if rest.accept("[") else split(macro.default, name.place))
    while len(arguments) < macro.arity:
        arguments.append(rest.argument(name))
    numbered = {str(number): argument for number, argument in enumerate(arguments, start=1)}
    body = split(macro.body, name.place)
    replacement = Pieces()
    while body and len(replacement) <= _MOST_EXPANDED:
        piece = body.popleft()
        is_parameter = piece.text == "#" and body.peek() in numbered
        replacement.extend(numbered[body.popleft().text] if is_parameter else [piece])
    return replacement

"""The formulas of one page, within the number that GitHub will typeset."""

from collections.abc import Sequence

import sympy

from lemmacheck.markdown import Markdown, code, text
from numerics.probing.description import assignments
from theory import latex
from theory.latex import Shown
from theory.prose.sentences import Sentence

PAGE_LIMIT = 2000
"""GitHub counts a page's formulas and their opening braces, and shows errors for those beyond this count."""


class Typesetter:
    """Gives formulas as mathematics while the page has room for them, and from then on as plain text."""

    def __init__(self) -> None:
        self._room = PAGE_LIMIT
        self.overflowed = False

    def inline(self, expression: sympy.Basic) -> Markdown:
        source = latex.formula(expression)
        return Markdown(f"$`{source}`$") if self._admits(source) else _plain(str(expression))

    def display(self, expression: sympy.Basic) -> Markdown:
        return self.quoted(latex.formula(expression), plain=str(expression))

    def quoted(self, source: str, *, plain: str = "") -> Markdown:
        """LaTeX as a displayed formula."""
        return Markdown(f"```math\n{source}\n```") if self._admits(source) else _plain(plain or source)

    def values(self, values: Sequence[tuple[Shown, Shown]]) -> Markdown:
        sources = [f"{variable.latex} = {value.latex}" for variable, value in values]
        if self._admits(*sources):
            return Markdown(", ".join(f"$`{source}`$" for source in sources))
        return _plain(assignments(values))

    def sentence(self, sentence: Sentence) -> Markdown:
        """A line of a proof, as an item of a list."""
        pieces = [
            _words(piece) if isinstance(piece, str) else self._shown(piece) for piece in sentence.pieces
        ]
        return Markdown("  " * sentence.depth + "- " + "".join(pieces))

    def _shown(self, formula: Shown) -> str:
        return f"$`{formula.latex}`$" if self._admits(formula.latex) else _plain(formula.text)

    def _admits(self, *sources: str) -> bool:
        cost = sum(1 + source.count("{") for source in sources)
        if cost > self._room:
            self.overflowed = True
            return False
        self._room -= cost
        return True


def _words(piece: str) -> str:
    """`piece` as literal text, with the spaces at its ends that join it to the formulas."""
    return (
        " " * piece.startswith(" ")
        + text(piece.strip())
        + " " * (piece.endswith(" ") and bool(piece.strip()))
    )


def _plain(formula: str) -> Markdown:
    return code(formula.replace("|", "∣"))  # a bar would end a table's cell, even in code

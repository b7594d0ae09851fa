"""Notation whose reading depends on the rest of the lemma. It is noted when met, and settled at the end."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from theory.reading.nodes import Node, Op
from theory.reading.places import Place

_FUNCTION_LETTERS = frozenset(("f", "g", "h", "F", "ell", "phi", "varphi", "psi"))
"""Of these, a hypothesis such as f > 0 does not show that they are numbers."""
_COUNTS = frozenset("dkmnpDKLMNT")
_LOOKALIKES = ({"epsilon", "varepsilon"},)


@dataclass
class Doubts:
    """
    Attributes:
        applied: letters before a bracket, which may be functions; and each Δ before a letter.
        operators: the letters E, P and Γ, where they were read as operators.
        raised: letters side by side in a superscript, which may be a label.
        unlimited: the indices of sums without limits.
        remarks: conventions that were followed, for the user to see.
    """

    applied: list[Node] = field(default_factory=list)
    operators: dict[str, Place] = field(default_factory=dict)
    raised: list[Place] = field(default_factory=list)
    unlimited: list[Node] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def settle(self, formulas: Sequence[Node], *, is_printed: bool) -> None:
        """In what `to_latex` printed, a letter before a bracket is a factor."""
        letters = _letters(formulas)
        if not is_printed:
            self._require_factors(formulas)
        for word in self.raised:
            elsewhere = {letter.name for letter in letters if not _is_within(letter.place, self.raised)}
            if not set(word.text) <= elsewhere:
                raise label_or_power(word)
        self._require_known_lengths(letters)
        for letter in letters:
            if letter.name in self.operators:
                raise self.operators[letter.name].refusal(
                    f"{letter.name} is an operator here, and a number elsewhere. Rename the number"
                )
        for spellings in _LOOKALIKES:
            if not is_printed and spellings <= {letter.text for letter in letters}:
                last = next(letter for letter in reversed(letters) if letter.text in spellings)
                raise last.place.refusal(
                    f"{' and '.join(sorted(spellings))} both occur, and may be one letter or two. Keep to one"
                )

    def _require_factors(self, formulas: Sequence[Node]) -> None:
        """p(1 - p) is a product, since p also stands by itself."""
        doubted = {id(letter) for letter in self.applied}
        plain = {_family(node) for node in _letters(formulas) if id(node) not in doubted}
        in_terms = {_family(node) for node in _letters(formulas, signs=False) if id(node) not in doubted}
        for letter in self.applied:
            if _family(letter) not in (in_terms if letter.text in _FUNCTION_LETTERS else plain):
                raise function_or_factor(letter)

    def _require_known_lengths(self, letters: list[Node]) -> None:
        """A sum without limits runs from 1 to n, if no letter could be meant as its length."""
        if not self.unlimited:
            return
        indices = {index.name for index in self.unlimited}
        written = [letter for letter in letters if letter.place.text == letter.name]
        if len(indices) > 1 or any(letter.name in _COUNTS - indices for letter in written) or "n" in indices:
            raise self.unlimited[0].place.refusal(r"say how far this index runs, as in \sum_{i=1}^n")
        self.remarks.append("A sum without limits runs from 1 to n.")


def function_or_factor(letter: Node) -> ValueError:
    return letter.place.refusal(
        f"{letter.name} can be a function here, or a factor. For a product, write \\cdot after it. "
        "For a function, name its value by a letter"
    )


def label_or_power(word: Place) -> ValueError:
    return word.refusal(r"this can be a label or an exponent. Lower a label, or write a product with \cdot")


def _is_within(place: Place, others: list[Place]) -> bool:
    return any(place.source is other.source and other.start <= place.start < other.end for other in others)


def _family(letter: Node) -> tuple[str, bool]:
    return letter.text, bool(letter.subscript)


def _letters(formulas: Sequence[Node], *, signs: bool = True) -> list[Node]:
    """Without `signs`, formulas such as f > 0, which could speak of a function's values, are left out."""
    kept = [formula for formula in formulas if signs or not _is_a_sign(formula)]
    return [node for formula in kept for node in formula.walk() if node.op == Op.LETTER]


def _is_a_sign(formula: Node) -> bool:
    return formula.op == Op.RELATION and any(side.is_letter() for side in formula.parts)

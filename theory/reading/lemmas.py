"""A statement with its hypotheses, read as a whole: only together do they say what their letters are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import sympy

from theory.language.formulas import Formula, require_modest
from theory.reading import tables
from theory.reading.building import Builder, junction
from theory.reading.doubts import Doubts
from theory.reading.indices import ends_of, without_index_ranges
from theory.reading.kinds import Kind, Kinds
from theory.reading.macros import Macro
from theory.reading.nodes import Node, Op, joined
from theory.reading.parsing import parsed
from theory.reading.places import Place, Source
from theory.reading.ranges import integers, lower_bound
from theory.reading.sentences import Sentence, is_a_range, sentence_of, subjects
from theory.reading.shapes import Shapes, SizesMerged
from theory.reading.statements import Statements

MOST_HYPOTHESES = 100
MOST_OPEN_SIZES = 60
"""Each time that two of them meet, the formulas are built again."""
_DIMENSIONS = ("n", "m", "d", "N")
_UP_TO_A_CONSTANT = {"lesssim": [(0, 1)], "gtrsim": [(1, 0)], "asymp": [(0, 1), (1, 0)]}
"""Which side is at most a constant times which."""
_LOST = {
    "\t": ("heta", "au", "imes", "ext", "op", "ilde", "an", "frac"),
    "\r": ("ho", "ight", "angle", "vert", "Vert", "floor", "ceil"),
    "\n": ("eq", "otin", "e ", "eg", "u "),
}
"""The ends of commands whose start Python takes for white space."""


@dataclass(frozen=True)
class Reading:
    """The arguments of a claim, the place of its statement, and the conventions that were followed."""

    statement: Formula
    given: dict[str, Formula]
    exists: tuple[sympy.Symbol, ...]
    place: Place
    remarks: tuple[str, ...]


def read(statement: str, given: Iterable[str] | Mapping[str, str] = ()) -> Reading:
    """One claim, from its statement or from what `to_latex` printed."""
    named = dict(given) if isinstance(given, Mapping) else {}
    texts = [given] if isinstance(given, str) else list(named.values() if named else given)
    for text in (statement, *texts):
        if not isinstance(text, str):
            raise TypeError(f"a formula in LaTeX is a string, such as r'x \\le 1', not {text!r}")
        _require_backslashes(text)
    labels = list(named) or [""] * len(texts)
    places = [Source(f"hypothesis {number}", text).whole() for number, text in enumerate(texts, start=1)]
    whole = Source("the statement", statement).whole()
    hypotheses = list(zip(labels, places, strict=True))
    if table := tables.rows_of(whole):
        lemma = Lemma(table.statement, [*(("", row) for row in table.given), *hypotheses], table=table)
    else:
        lemma = Lemma(whole, hypotheses)
    return lemma.reading(lemma.statement)


class Lemma:
    """`given` holds a name, which may be empty, and a place for each text of hypotheses."""

    def __init__(
        self,
        statement: Place,
        given: Sequence[tuple[str, Place]],
        macros: Mapping[str, Macro] | None = None,
        table: tables.Table | None = None,
    ) -> None:
        if len(given) > MOST_HYPOTHESES:
            raise statement.refusal(f"a claim may have at most {MOST_HYPOTHESES} hypotheses")
        self._doubts = Doubts()
        self._macros = macros or {}
        self._is_printed = table is not None
        self._universal: list[Node] = []
        self._hypotheses = [
            (name, part) for name, place in given for part in self._assumed(self._sentence(place))
        ]
        sentence = self._sentence(statement)
        self._constants = sentence.constants
        if table and table.constants:
            self._constants = subjects(self._assumed(self._sentence(table.constants, "\\forall")))
        self._hypotheses += [("", part) for part in sentence.conditions]
        self.statement = self._claimed(sentence, statement)
        if len(self._hypotheses) > MOST_HYPOTHESES:
            raise statement.refusal(f"a claim may have at most {MOST_HYPOTHESES} hypotheses")
        hypotheses = [part for _, part in self._hypotheses]
        for formula in (self.statement, *hypotheses):
            _require_clear_indices(formula)
        self._doubts.settle([self.statement, *hypotheses], is_printed=self._is_printed)
        self._kinds = Kinds(self.statement, hypotheses, declared_only=self._is_printed)
        if table:
            tables.require_no_variable_e(self._kinds, statement)
        self._integers = integers(self.statement, hypotheses, self._kinds)
        letters = (
            node for formula in (self.statement, *hypotheses) for node in formula.walk() if node.is_letter()
        )
        self._letters = list(letters)
        self._shapes = Shapes({name for letter in self._letters for name in (letter.name, letter.text)})
        self._builder = Builder(self._kinds, self._integers, self._shapes, hypotheses)
        self._settle_sizes()

    def links(self) -> list[Reading]:
        """A claim for each relation of the statement's chains."""
        return [self.reading(link) for link in self.statement.conjuncts()]

    def reading(self, claimed: Node) -> Reading:
        constants = [self._builder.number(letter) for letter in self._constants]
        statement = junction(
            sympy.And, [part for link in claimed.conjuncts() for part in self._link(link, constants)]
        )
        built = [
            (name, node, self._builder.formula(node)) for name, node in self._hypotheses if self._adds(node)
        ]
        built = without_index_ranges(statement, built, self._universal)
        for node, formula in [(claimed, statement), *((node, formula) for _, node, formula in built)]:
            try:
                require_modest(formula)
            except ValueError as error:
                raise node.place.refusal(str(error)) from None
        given = _by_name([(name, formula) for name, _, formula in built])
        used = sympy.Tuple(statement, *given.values())
        exists = tuple(constant for constant in constants if used.has(constant))
        return Reading(statement, given, exists, claimed.place, tuple(dict.fromkeys(self._doubts.remarks)))

    def _sentence(self, place: Place, opening: str = "") -> Sentence:
        sentence = sentence_of(parsed(place, self._macros, opening), Statements(self._doubts))
        return tables.without_abbreviations(sentence) if self._is_printed else sentence

    def _assumed(self, sentence: Sentence) -> list[Node]:
        """The hypotheses in a sentence. A condition within it can only give the range of an index."""
        if sentence.constants:
            raise sentence.constants[0].place.refusal(
                "'there is' is read only at the start of what is claimed"
            )
        claimed = [part for clause in sentence.claimed for part in clause.node.conjuncts()]
        if not claimed:
            return sentence.conditions
        conditions = sentence.conditions
        if conditions == sentence.definitions:
            return claimed + conditions
        quantified = subjects(conditions)
        letters = [letter for part in claimed for letter in part.letters()]
        subscripts = {name for letter in letters for part in letter.parts for name in part.names()}
        are_bounds = all(_is_a_bound(condition, quantified) for condition in conditions)
        if are_bounds and all(letter.name in subscripts for letter in quantified):
            return self._for_every(quantified, conditions, claimed)
        come_first = conditions[0].place.start < claimed[0].place.start
        if come_first and all(map(is_a_range, claimed)) and not set(letters) & set(quantified):
            return conditions + claimed  # as in: for all x > 0, y > 0
        raise conditions[0].place.refusal(
            r"in a hypothesis, a condition is read only on an index. Write \implies, or give both apart"
        )

    def _for_every(self, indices: list[Node], conditions: list[Node], claimed: list[Node]) -> list[Node]:
        """Hypotheses for each value of some indices. One without both its ends gets the checker's range."""
        for index in reversed(indices):
            own = [part for part in conditions if index in part.parts]
            ends = ends_of(index, own)
            if ends is None:
                self._universal.append(index)
                continue
            conditions = [part for part in conditions if part not in own]
            claimed = [
                Node(Op.BINDER, part.place, (index, *ends, part), "every")
                if index.name in part.names()
                else part
                for part in claimed
            ]
        return claimed + conditions

    def _claimed(self, sentence: Sentence, place: Place) -> Node:
        if not sentence.claimed:
            raise place.refusal("this has conditions, and claims nothing. Put a colon before the statement")
        first, *others = sentence.claimed
        claimed = [first.node]
        known = [part for _, part in self._hypotheses]
        mentioned = {name for part in known for name in part.names()}
        follows_a_condition = False
        for separator, node in others:
            is_new = is_a_range(node) and not node.names() & mentioned and not is_a_range(first.node)
            is_condition = is_new or all(part in known for part in node.conjuncts())
            if is_condition and (separator != "and" or follows_a_condition):
                self._hypotheses += [("", part) for part in node.conjuncts() if part not in known]
                follows_a_condition = True
            elif separator in ("and", "line") and not follows_a_condition:
                claimed.append(node)
            else:
                raise node.place.to(node.parts[0].place).refusal(
                    "this can be a hypothesis, or a second conclusion. "
                    r"Put \text{ for } or \text{ and } before it"
                )
        statement = joined(Op.AND, claimed)
        if statement.op == Op.IMPLIES and not self._is_printed and not self._constants:
            premise, statement = statement.parts
            self._hypotheses += [("", part) for part in premise.conjuncts()]
        for node in statement.walk():
            if node.op == Op.RELATION and node.text == ":=":
                raise node.place.refusal("a definition claims nothing. Give it as a hypothesis")
            if node.op == Op.BINDER and node.text in ("every", "independent"):
                raise node.place.refusal("a list with dots is read only as a hypothesis")
        return statement

    def _settle_sizes(self) -> None:
        for _ in range(MOST_OPEN_SIZES):
            try:
                self.reading(self.statement)
            except SizesMerged:
                continue
            break
        else:
            raise self.statement.place.refusal(
                r"too many sizes are open. Give them, as in x \in \mathbb{R}^n"
            )
        sized = {name for sizes in self._kinds.sizes.values() for size in sizes for name in size.names()}
        for letter in self._letters:
            is_a_number = letter.name in _DIMENSIONS and self._kinds.of(letter) == Kind.NUMBER
            if self._shapes.open and is_a_number and letter.name not in sized and self._stands_alone(letter):
                raise letter.place.refusal(
                    f"{letter.name} can be a size of the vectors or matrices, or another number. "
                    r"Give their sizes, as in x \in \mathbb{R}^n"
                )

    def _stands_alone(self, letter: Node) -> bool:
        """Whether a letter is more than a part of a name, or the exponent of a matrix."""
        formulas = [self.statement, *(part for _, part in self._hypotheses)]
        holders = [node for formula in formulas for node in formula.walk() if any(self._kinds.form(node))]
        scripts = [part for node in holders if node.op in (Op.LETTER, Op.POWER) for part in node.parts[-1:]]
        return not any(letter.name in script.names() for script in scripts)

    def _link(self, link: Node, constants: list[sympy.Symbol]) -> Iterator[Formula]:
        """a ≲ b is a ≤ C b, with a new constant."""
        if link.op != Op.RELATION or link.text not in _UP_TO_A_CONSTANT:
            yield self._builder.formula(link)
            return
        sides = [self._builder.number(side) for side in link.parts]
        for smaller, larger in _UP_TO_A_CONSTANT[link.text]:
            taken = {letter.name for letter in self._letters} | {str(constant) for constant in constants}
            names = (f"C_{number}" if number else "C" for number in count())
            constants.append(sympy.Symbol(next(name for name in names if name not in taken), positive=True))
            yield sympy.Le(
                sides[smaller], sympy.Mul(constants[-1], sides[larger], evaluate=False), evaluate=False
            )

    def _adds(self, hypothesis: Node) -> bool:
        """Whether a hypothesis says more than the kinds and the assumptions of its letters."""
        if hypothesis.op == Op.PROPERTY and hypothesis.parts[0].is_letter():
            if hypothesis.text == "integer":
                return self._kinds.of(hypothesis.parts[0]) != Kind.NUMBER
            return hypothesis.text not in ("real", "named", "array", "random", "constant")
        bound = lower_bound(hypothesis)
        if (
            bound is None
            or len(self._integers.get(bound[0].name, ())) < 2
            or self._kinds.of(bound[0]) != Kind.NUMBER
        ):
            return True
        return bound[1:] not in ((">", 0), (">=", 1), (">=", 0))


def _is_a_bound(condition: Node, indices: list[Node]) -> bool:
    """Whether it speaks of an index itself, and of no term of a sequence."""
    has_entries = any(letter.subscript for letter in condition.letters())
    return not has_entries and any(index in condition.parts for index in indices)


def _require_backslashes(text: str) -> None:
    """In a Python string without r, the \\f of \\frac is a form feed, and the \\t of \\theta a tab."""
    for position, character in enumerate(text):
        is_escape = character in "\a\b\f\v" or (
            character in "\t\r\n" and text.startswith(_LOST[character], position + 1)
        )
        if is_escape:
            place = Place(Source("the formula", text), position, position + 1)
            raise place.refusal(
                "a backslash was taken as an escape here. In Python, write the string as r'...'"
            )


def _require_clear_indices(formula: Node) -> None:
    bound = {node.parts[0].name for node in formula.walk() if node.op == Op.BINDER}
    for letter in formula.letters():
        if letter.name in bound:
            raise letter.place.refusal(
                f"{letter.name} stands outside the sum that binds it, which ends at the next + or -. "
                "Put the whole term in brackets, or rename one of them"
            )


def _by_name(formulas: list[tuple[str, Formula]]) -> dict[str, Formula]:
    """A name keeps all its formulas. Those without one are numbered."""
    named: dict[str, list[Formula]] = {}
    taken = {name for name, _ in formulas}
    numbered = (name for name in map("H{}".format, count(1)) if name not in taken)
    for name, formula in dict.fromkeys(formulas):
        named.setdefault(name or next(numbered), []).append(formula)
    return {name: junction(sympy.And, parts) for name, parts in named.items()}

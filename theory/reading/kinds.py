"""What each letter stands for: a number, a sequence, a random variable, a vector or a matrix.

Hypotheses say it, or else the way in which the letter is used. A use that contradicts the result is refused
when the formula is built.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum

from theory.reading.nodes import Node, Op
from theory.reading.vocabulary import DECORATIONS, GREEK, INDEX_LETTERS

OF_ARRAYS = ("norm", "spectral", "inner")
OF_MATRICES = ("frobenius", "nuclear", "trace", "det")
MEANS = ("expectation", "probability", "variance", "covariance")
MATRIX_PROPERTIES = ("symmetric", "invertible", "singular", "orthogonal", "positive_definite", "semidefinite")
MATRIX_ORDERS = ("preceq", "succeq", "prec", "succ")
EQUATIONS = ("==", ":=", "!=")
_RANDOM_LETTERS = frozenset("UVWXYZ")
_OFTEN_RANDOM = ("xi", "zeta")
_DECORATED = re.compile(f"(.+?)({'|'.join([*DECORATIONS.values(), 'prime'])}|\\^\\*)*")
Form = tuple[bool, bool]
"""Whether a term has several rows, and whether it has several columns."""
_NUMBER: Form = (False, False)
_COLUMN: Form = (True, False)
_ROW: Form = (False, True)
_MATRIX: Form = (True, True)


class Kind(StrEnum):
    NUMBER = "number"
    SEQUENCE = "sequence"
    RANDOM = "random variable"
    VECTOR = "vector"
    MATRIX = "matrix"
    IDENTITY = "identity"
    CONSTANT = "constant"
    """e or π."""


class Kinds:
    """With `declared_only`, nothing is guessed: `to_latex` declares whatever is no number.

    Attributes:
        sizes: the declared sizes of arrays, by name.
        indices: the names that a sum, a product or an integral binds.
    """

    def __init__(self, statement: Node, hypotheses: Sequence[Node], *, declared_only: bool = False) -> None:
        self._formulas = [statement, *hypotheses]
        self._nodes = [node for formula in self._formulas for node in formula.walk()]
        self._arrays: dict[str, Kind] = {}
        self._numbers: set[str] = set()
        self._sequences: set[str] = set()
        self._random: set[str] = set()
        self._random_sequences: set[str] = set()
        self._declared: dict[str, set[str]] = defaultdict(set)
        self.sizes: dict[str, tuple[Node, ...]] = {}
        self.indices = {node.parts[0].name for node in self._nodes if node.op == Op.BINDER}
        self._read_declarations(hypotheses)
        self._constants = {"euler"} | {
            name for name in ("e", "pi") if not self._is_variable(name, hypotheses)
        }
        self._plain = {letter.name for formula in self._formulas for letter in _outside_scripts(formula)}
        if not declared_only:
            self._find_arrays()
            self._find_random(statement)
        self._find_sequences(statement)
        self._require_distinct(statement)

    def of(self, letter: Node) -> Kind:
        name = letter.name
        if name in self._arrays:
            return self._arrays[name]
        if letter.text == "Id":
            return Kind.IDENTITY
        if self.is_entry(letter):
            return Kind.RANDOM if letter.text in self._random_sequences else Kind.SEQUENCE
        if name in self._random:
            return Kind.RANDOM
        return Kind.CONSTANT if name in self._constants else Kind.NUMBER

    def is_entry(self, letter: Node) -> bool:
        """Whether it is a term of a sequence, of numbers or of random variables."""
        return bool(letter.parts) and letter.text in self._sequences

    def is_declared(self, name: str) -> bool:
        return bool(self._declared[name])

    def form(self, term: Node) -> Form:
        if term.op == Op.LETTER:
            return {Kind.VECTOR: _COLUMN, Kind.MATRIX: _MATRIX, Kind.IDENTITY: _MATRIX}.get(
                self.of(term), _NUMBER
            )
        if term.op not in (Op.SUM, Op.NEGATIVE, Op.PRODUCT, Op.POWER, Op.TRANSPOSE):
            return _NUMBER
        forms = [
            form
            for form in map(self.form, term.parts[:1] if term.op == Op.POWER else term.parts)
            if any(form)
        ]
        if not forms:
            return _NUMBER
        if term.op == Op.PRODUCT:
            is_inner = "·" in term.text and forms == [_COLUMN, _COLUMN]
            return _NUMBER if is_inner else _form_of_product(forms)
        return forms[0][::-1] if self.is_transpose(term) else forms[0]

    def is_transpose(self, term: Node) -> bool:
        """A raised T is an exponent only on a number."""
        if term.op != Op.POWER or not term.parts[1].is_letter("T"):
            return term.op == Op.TRANSPOSE
        return any(self.form(term.parts[0]))

    def _read_declarations(self, hypotheses: Sequence[Node]) -> None:
        for hypothesis in hypotheses:
            if hypothesis.op == Op.BINDER and hypothesis.text == "independent":
                self._random.add(hypothesis.parts[3].name)
            if hypothesis.op != Op.PROPERTY or not hypothesis.parts[0].is_letter():
                continue
            letter, *sizes = hypothesis.parts
            self._declared[letter.name].add(hypothesis.text)
            if hypothesis.text == "random":
                self._random.add(letter.name)
            elif hypothesis.text in ("real", "integer", "even", "odd"):
                self._numbers.add(letter.name)
            elif sizes:
                if self.sizes.setdefault(letter.name, tuple(sizes)) != tuple(sizes):
                    raise letter.place.refusal(f"{letter.name} is given two sizes")
                self._arrays[letter.name] = Kind.VECTOR if len(sizes) == 1 else Kind.MATRIX

    def _is_variable(self, name: str, hypotheses: Sequence[Node]) -> bool:
        """Whether a hypothesis such as e > 0 or d, e ≥ 1 shows that e or π is no constant."""
        compared = [part for part in hypotheses if part.op == Op.RELATION and part.names() == {name}]
        is_compared = any(side.is_letter(name) for part in compared for side in part.parts)
        return is_compared or self.is_declared(name) or name in self.indices

    def _find_arrays(self) -> None:
        for formula in self._formulas:
            self._note_numbers(formula, is_number=False)
        for node in self._nodes:
            if node.is_letter() and re.search("bm|vec", node.text[1:]):
                self._demand(node)
        for node in self._nodes:  # what is certain comes before what a product suggests
            if node.op in (Op.CALL, Op.TRANSPOSE) and all(part.is_letter() for part in node.parts):
                self._follow_use(node)
        known = None
        while known != self._arrays:
            known = dict(self._arrays)
            for node in self._nodes:
                self._follow_use(node)
        for node in self._nodes:
            if node.op == Op.POWER and node.parts[1].is_letter("T"):
                self._require_a_clear_t(node)

    def _note_numbers(self, node: Node, *, is_number: bool) -> None:
        """Gather the letters that stand where only a number can."""
        if node.op == Op.LETTER and is_number:
            self._numbers.add(node.name)
        if node.op == Op.LETTER:
            return
        if node.op == Op.POWER:
            base, exponent = node.parts
            self._note_numbers(base, is_number=is_number and not exponent.is_letter("T"))
            self._note_numbers(exponent, is_number=not exponent.is_letter("T"))
            return
        if node.op == Op.SUM:
            is_number |= any(map(self._is_number, node.parts))
        elif node.op == Op.PRODUCT:
            open_factors = [part for part in node.parts if not self._is_number(part)]
            may_pair = "·" in node.text or any(_may_be_transposed(part) for part in open_factors)
            is_number &= len(open_factors) < 2 or not may_pair
        elif node.op == Op.RELATION:
            is_number = node.text not in (*EQUATIONS, *MATRIX_ORDERS)
        elif node.op != Op.NEGATIVE:
            takes_arrays = node.op in (Op.PROPERTY, Op.TRANSPOSE) or node.text in (*OF_ARRAYS, *OF_MATRICES)
            is_number = not takes_arrays
        for part in node.parts:
            self._note_numbers(part, is_number=is_number)

    def _is_number(self, term: Node) -> bool:
        """Whether that is certain."""
        if term.op == Op.LETTER:
            return term.name in self._numbers and term.name not in self._arrays
        if term.op == Op.SUM:
            return any(map(self._is_number, term.parts))
        if term.op == Op.POWER:
            return self._is_number(term.parts[0]) or term.parts[0].is_letter(*self._constants)
        return (
            all(map(self._is_number, term.parts))
            if term.op in (Op.PRODUCT, Op.NEGATIVE, Op.TRANSPOSE)
            else True
        )

    def _follow_use(self, node: Node) -> None:
        is_named = node.op in (Op.CALL, Op.PROPERTY, Op.RELATION)
        if is_named and node.text in (*OF_MATRICES, *MATRIX_PROPERTIES, *MATRIX_ORDERS):
            for part in node.parts:
                self._demand(part, is_matrix=True)
        elif (is_named and node.text in OF_ARRAYS) or node.op == Op.TRANSPOSE:
            for part in node.parts:
                self._demand(part)
        elif node.op == Op.SUM or (is_named and node.text in EQUATIONS):
            forms = set(map(self.form, node.parts)) - {_NUMBER}
            if forms:
                for part in node.parts:
                    self._demand(part, is_matrix=forms == {_MATRIX})
        elif node.op == Op.PRODUCT:
            for place, part in enumerate(node.parts):
                later = node.parts[place + 1 :]
                is_open = _may_be_transposed(part) and not self._is_number(part) and "T" not in self._numbers
                if is_open and (part.parts[0] in later or any(map(any, map(self.form, later)))):  # x^T A x
                    self._demand(part)
            rows = [place for place, part in enumerate(node.parts) if self.form(part) == _ROW]
            if rows and not any(self.form(part) == _COLUMN for part in node.parts[: rows[0]]):
                self._demand_factors(node.parts[rows[0] + 1 :], is_matrix=False)

    def _demand(self, term: Node, *, is_matrix: bool = False) -> None:
        """Make an array of `term`."""
        if term.op == Op.LETTER and self.of(term) in (Kind.NUMBER, Kind.CONSTANT):
            if term.name in self._numbers:
                raise term.place.refusal(
                    f"{term.name} is a vector or a matrix here, and a number elsewhere. Rename one of them"
                )
            kind = Kind.MATRIX if is_matrix or _is_capital(term) else Kind.VECTOR
            self._arrays[term.name] = Kind.IDENTITY if term.text == "I" else kind
        elif term.op == Op.PRODUCT:
            self._demand_factors(term.parts, is_matrix=is_matrix)
        elif term.op in (Op.SUM, Op.NEGATIVE, Op.TRANSPOSE, Op.POWER):
            for part in term.parts[:1] if term.op == Op.POWER else term.parts:
                self._demand(part, is_matrix=is_matrix)

    def _demand_factors(self, factors: Sequence[Node], *, is_matrix: bool) -> None:
        """In a product, the last open factor is an array, and capitals are matrices."""
        candidates = [factor for factor in factors if not self._is_number(factor)]
        for factor in candidates:
            letters = list(_outside_scripts(factor))
            others = [self.form(other) for other in candidates if other is not factor]
            is_last = factor is candidates[-1] and (_may_be_transposed(factor) or _COLUMN not in others)
            if is_last or any(map(_is_capital, letters)) or _may_be_transposed(factor):
                self._demand(factor, is_matrix=is_matrix and len(candidates) == 1)
                continue
            is_open = factor.is_letter() and not any(self.form(factor)) and _stem(factor) not in GREEK
            if is_open and not any(map(any, others)) and not any(map(_is_capital, candidates)):
                raise factor.place.refusal(
                    rf"{factor.name} can be a number or a matrix. Say which, as in a \in \mathbb{{R}}"
                )

    def _require_a_clear_t(self, power: Node) -> None:
        base = power.parts[0]
        is_variable = "T" in self._numbers
        form = self.form(base)
        is_clear = (form != _MATRIX or not is_variable) if any(form) else is_variable or self._is_number(base)
        if not is_clear:
            raise power.place.refusal(r"T can be a transpose or an exponent. Write \top, or give T's range")

    def _find_random(self, statement: Node) -> None:
        means = [node for node in self._nodes if node.op == Op.CALL and node.text in MEANS]
        outside = {letter.name for letter in _outside_scripts(statement, MEANS)}
        inside: list[Node] = []
        for mean in means:
            letters = {
                letter.name: letter for letter in _outside_scripts(mean) if self._may_be_random(letter)
            }
            inside += letters.values()
            self._random |= {name for name, letter in letters.items() if _stem(letter) in _RANDOM_LETTERS}
            if len(letters) == 1 and not set(letters) & outside:
                self._random |= set(letters)
        for letter in inside:
            is_open = not (letter.name in self._random | outside or self.is_declared(letter.name))
            if is_open and (_is_capital(letter) or _stem(letter) in _OFTEN_RANDOM):
                raise letter.place.refusal(
                    f"{letter.name} can be random or constant. Give the hypothesis "
                    f"'{letter.place.text} \\text{{ random}}' or '{letter.place.text} \\text{{ constant}}'"
                )
        for mean in means:
            if not any(letter.name in self._random for letter in _outside_scripts(mean)):
                raise mean.place.refusal(
                    r"say what is random here, by a hypothesis such as 'x \text{ random}'"
                )

    def _may_be_random(self, letter: Node) -> bool:
        is_free = letter.name not in self.indices and "constant" not in self._declared[letter.name]
        return is_free and self.of(letter) != Kind.CONSTANT

    def _find_sequences(self, statement: Node) -> None:
        """A subscript is a part of a name, unless it runs or is computed, or several share a letter."""
        counters = INDEX_LETTERS | {"m", "n"} | ({"t"} - self._plain)
        families = defaultdict(list)
        for node in self._nodes:
            if node.is_letter() and node.parts:
                families[node.text].append(node)
        for text, entries in families.items():
            names = {name for entry in entries for part in entry.parts for name in part.names()}
            runs = names & self.indices
            is_computed = any(part.op == Op.SUM for entry in entries for part in entry.parts)
            are_terms = len({entry.name for entry in entries}) > 1 and names & counters
            arrays = [entry for entry in entries if any(self.form(entry))]
            if runs and arrays:
                raise arrays[0].place.refusal("sequences of vectors or matrices are not read under a sum")
            for entry in arrays:
                indices = {name for part in entry.parts for name in part.names()} & counters
                if are_terms and indices - statement.names():
                    raise entry.place.refusal(
                        "a hypothesis on a sequence of vectors or matrices has to be stated one by one"
                    )
            if (runs or is_computed or are_terms) and not arrays:
                self._sequences.add(text)
                if any(entry.name in self._random for entry in entries):
                    self._random_sequences.add(text)

    def _require_distinct(self, statement: Node) -> None:
        """Refuse letters that would be read as unrelated, and that a reader would relate."""
        letters = [letter for formula in self._formulas for letter in _outside_scripts(formula)]
        arrays = {re.sub("bm|vec", "", name) for name, kind in self._arrays.items() if kind != Kind.IDENTITY}
        for letter in letters:
            kind = self.of(letter)
            name = letter.name
            if letter.subscript and kind in (Kind.NUMBER, Kind.SEQUENCE) and letter.text in arrays:
                raise letter.place.refusal(
                    "entries of a vector or a matrix are not read. Write all with sums, or none"
                )
            if (
                kind == Kind.NUMBER
                and letter.text in self._sequences
                and (letter.subscript or name not in statement.names())
            ):
                raise letter.place.refusal(
                    f"{name} can be a number by itself, or speak of the sequence {letter.text}. Rename it"
                )
            if kind == Kind.MATRIX and (letter.text.endswith(("^*", "prime"))) and name not in self.sizes:
                raise letter.place.refusal(
                    r"this can be a transpose or another matrix. Write \top, or give its size"
                )
            if name in self._random and name in self._arrays:
                raise letter.place.refusal("random vectors and matrices are not read")


def _outside_scripts(node: Node, unseen: Sequence[str] = ()) -> Iterator[Node]:
    """The letters, without those in subscripts and those inside the functions named in `unseen`."""
    if node.op == Op.LETTER:
        yield node
    elif node.op != Op.CALL or node.text not in unseen:
        for part in node.parts:
            yield from _outside_scripts(part, unseen)


def _stem(letter: Node) -> str:
    match = _DECORATED.fullmatch(letter.text)
    return match[1] if match else letter.text


def _is_capital(term: Node) -> bool:
    return term.is_letter() and term.text[0].isupper()


def _may_be_transposed(term: Node) -> bool:
    return term.op == Op.TRANSPOSE or (term.op == Op.POWER and term.parts[1].is_letter("T"))


def _form_of_product(forms: list[Form]) -> Form:
    """A row times a column is a number, which leaves the other factors as they are."""
    stack: list[Form] = []
    for form in forms:
        merged = (stack.pop()[0], form[1]) if stack and stack[-1][1] == form[0] else form
        if any(merged):
            stack.append(merged)
    return (stack[0][0], stack[-1][1]) if stack else _NUMBER

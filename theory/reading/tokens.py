"""From TeX's pieces to the tokens of the grammar. What only shapes the print is dropped here."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from theory.reading import vocabulary
from theory.reading.pieces import SPACE, Piece, Pieces, split
from theory.reading.places import Place, UnreadableLatex
from theory.reading.vocabulary import FUNCTIONS, GREEK, PHRASES, SIGNS, Terminal

DEEPEST_NESTING = 30
"""Of brackets, scripts and operators. It keeps a formula within the depth that a claim may have."""
TOO_DEEP = f"a formula may be nested at most {DEEPEST_NESTING} deep. Name its parts by letters"
_MATHEMATICS = {"$": "$", r"\(": r"\)", r"\[": r"\]"}
_LONGEST_PHRASE = max(map(len, PHRASES))
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?|\.[0-9]+")
_REASON = re.compile(r"[(\[]?(by|since|because|using|from|as)\b|\([A-Z][a-z]")
_HIDDEN_NAME = re.compile(
    "log|ln|exp|sin|cos|tan|sqrt|min|max|^(pi|mu|nu|eps|eta|rho|tau|phi|psi|inf|sup|mod)$"
)
_SHORTEST_LABEL = 3  # two letters in a subscript are rather two indices


class Token(NamedTuple):
    terminal: Terminal
    text: str
    place: Place
    style: str = ""
    """The size of a bar, or the font of a name."""


def tokens_of(pieces: Pieces) -> list[Token]:
    """A text with dollar signs or their like is prose around formulas. Any other is one formula."""
    depth = 0
    for piece in pieces:
        depth += (piece.text == "{") - (piece.text == "}")
        if depth == 0 and piece.text in _MATHEMATICS:
            return list(_Scanner(pieces, 0).prose())
    return list(_Scanner(pieces, 0).formula())


class _Scanner:
    def __init__(self, pieces: Pieces, depth: int) -> None:
        if depth > DEEPEST_NESTING and pieces:
            raise pieces[0].place.refusal(TOO_DEEP)
        self.rest = pieces
        self.depth = depth

    def _inner(self, pieces: Pieces) -> "_Scanner":
        return _Scanner(pieces, self.depth + 1)

    def prose(self) -> Iterator[Token]:
        rest = self.rest
        while rest:
            if phrase := self._phrase():
                yield phrase
                continue
            piece = rest.popleft()
            if piece.text in _MATHEMATICS:
                is_double = piece.text == rest.peek() == "$" and rest.accept("$")
                yield Token(Terminal.GAP, "$", piece.place)
                yield from self._inner(rest.until(_MATHEMATICS[piece.text], piece)).formula()
                yield Token(Terminal.GAP, "$", piece.place)
                if is_double:
                    rest.accept("$")
            elif piece.text in (",", ";", "."):
                yield Token(Terminal.SEPARATOR, ";", piece.place)
            elif piece.text in (":", "(", ")"):
                yield Token(*SIGNS[piece.text], piece.place)
            elif piece.text not in vocabulary.SILENT:
                raise piece.place.to(self._run(piece)[-1].place).refusal(
                    "these words are not understood. Keep to formulas, joined by 'for', 'if', 'then' or 'and'"
                )

    def _phrase(self) -> Token | None:
        """Take the longest phrase that comes next."""
        ahead = "".join(piece.text[0] for piece in islice(self.rest, _LONGEST_PHRASE + 1)).lower()
        fitting = [phrase for phrase in PHRASES if re.match(rf"{re.escape(phrase)}(?![a-z])", ahead)]
        if not fitting:
            return None
        phrase = max(fitting, key=len)
        taken = [self.rest.popleft() for _ in phrase]
        return Token(*PHRASES[phrase], taken[0].place.to(taken[-1].place))

    def formula(self) -> Iterator[Token]:
        previous = SPACE
        while self.rest:
            piece = self.rest.popleft()
            if piece.text == "!" and self.rest.peek() == "=":
                if previous != SPACE:
                    raise piece.place.refusal(r"!= can be a factorial or 'differs'. Write '! =' or \ne")
                yield Token(Terminal.RELATION, "!=", piece.place.to(self.rest.popleft().place))
            elif piece.text not in vocabulary.SILENT:
                yield from self._starting_with(piece)
            previous = piece.text

    def _starting_with(self, piece: Piece) -> Iterator[Token]:
        text = piece.text
        if _NUMBER.match(text + self.rest.peek()):
            yield self._number(piece)
        elif _is_letter(text):
            yield from self._letters(piece)
        elif text in ("^", "_"):
            yield from self._script(piece)
        elif text == "{":
            yield from self._group(piece)
        elif sign := self._sign(piece):
            yield sign
        elif text == "." and not _may_be_a_factor(self.rest.peek()):
            yield Token(Terminal.SEPARATOR, ";", piece.place)
        else:
            yield from self._command(piece)

    def _sign(self, piece: Piece) -> Token | None:
        for length in (2, 1, 0):
            following = list(islice(self.rest, length))
            spelling = piece.text + "".join(other.text for other in following)
            if spelling in SIGNS and (not following or not spelling.startswith("\\")):
                taken = [piece, *(self.rest.popleft() for _ in following)]
                if spelling == r"\\" and re.match(r"\[-?[\d.]+(pt|em|ex|mm|cm)\]", self.rest.spelt()):
                    self.rest.until("]", piece)
                return Token(*SIGNS[spelling], piece.place.to(taken[-1].place))
        return None

    def _number(self, first: Piece) -> Token:
        characters = (piece.text for piece in takewhile(lambda piece: len(piece.text) == 1, self.rest))
        ahead = first.text + "".join(characters)
        match = _NUMBER.match(ahead)
        assert match
        taken = [first, *(self.rest.popleft() for _ in match[0][1:])]
        place = first.place.to(taken[-1].place)
        if re.match("[eE][-+]?[0-9]", ahead[match.end() :]):
            raise place.refusal(
                r"this e can be Euler's number or a power of ten. Write \cdot 10^{...}, or a space before e"
            )
        if re.match("0[0-9]", match[0]):
            raise place.refusal("write a number without separators between its digits")
        return Token(Terminal.NUMBER, match[0], place)

    def _run(self, first: Piece) -> list[Piece]:
        return [first, *takewhile(lambda piece: _is_letter(piece.text), self.rest)]

    def _letters(self, first: Piece) -> Iterator[Token]:
        """Letters side by side are factors, unless they spell a word."""
        run = self._run(first)
        word = Pieces(run).spelt()
        place = first.place.to(run[-1].place)
        self.rest.appendleft(first)
        is_word = len(word) > 2 or word in ("if", "If", "or", "is")
        if is_word and word[1:].islower() and (phrase := self._phrase()):
            yield phrase
            return
        for _ in run:
            self.rest.popleft()
        if word in FUNCTIONS:
            yield Token(*FUNCTIONS[word], place)
        elif _HIDDEN_NAME.search(word) or _looks_like_a_word(word):
            raise place.refusal(
                f"{word} can be a name or a product of letters. Put a backslash before a command, "
                r"a name in \mathit{...}, or spaces between factors"
            )
        else:
            yield from (Token(Terminal.LETTER, piece.text, piece.place) for piece in run)

    def _group(self, opening: Piece) -> Iterator[Token]:
        content = self.rest.until("}", opening)
        content.skip_spaces()
        if content.peek() in vocabulary.OLD_FONTS:
            font = vocabulary.OLD_FONTS[content.popleft().text]
            self.rest.put_back([*split(font + "{", opening.place), *content, Piece("}", opening.place)])
            return
        inner = list(self._inner(content).formula())
        if [token.text for token in inner] == [","]:
            raise opening.place.refusal("write a number with a decimal point, and without separators")
        yield from _braced(inner, opening.place) if len(inner) > 1 or _is_an_operand(inner) else inner

    def _argument(self, command: Piece, *, is_last: bool = True) -> Pieces:
        """An argument as TeX takes it, unless the author seems to have meant a longer one."""
        rest = self.rest
        rest.skip_spaces()
        first = rest.peek()
        if first in {*vocabulary.UPRIGHT, *vocabulary.TEXT, *vocabulary.DECORATIONS, *vocabulary.FRACTIONS}:
            inner = rest.popleft()
            taken = Pieces([inner])
            for _ in range(2 if first in vocabulary.FRACTIONS else 1):
                taken.extend([Piece("{", inner.place), *rest.argument(inner), Piece("}", inner.place)])
            return taken
        following = rest.peek(1) + rest.peek(2)
        goes_on = first.isdigit() and is_last and _NUMBER.match(following)
        if goes_on or first == "(" or (first == "-" and following[:1] not in ("", SPACE)):
            raise command.place.to(rest[0].place).refusal(
                f"LaTeX takes only {first} as the argument of {command.text}. Put all of it in braces"
            )
        return rest.argument(command)

    def _braced_argument(self, command: Piece, *, is_last: bool = True) -> list[Token]:
        content = self._argument(command, is_last=is_last)
        return _braced(list(self._inner(content).formula()), command.place)

    def _script(self, script: Piece) -> Iterator[Token]:
        content = self._argument(script)
        place = script.place.to(content[-1].place) if content else script.place
        label = vocabulary.MARKS.get(content.spelt())
        if label is None and script.text == "_":
            label = _word_in(content)
        yield Token(Terminal.SCRIPT, script.text, script.place)
        inner = [Token(Terminal.LABEL, label, place)] if label else list(self._inner(content).formula())
        yield from _braced(inner, place)

    def _command(self, command: Piece) -> Iterator[Token]:
        name = command.text
        bare = name.removeprefix("\\")
        rest = self.rest
        if bare in GREEK:
            yield Token(Terminal.LETTER, bare, command.place)
        elif name in vocabulary.FRACTIONS:
            yield Token(*vocabulary.FRACTIONS[name], command.place)
            yield from self._braced_argument(command, is_last=False)
            yield from self._braced_argument(command)
        elif name == r"\sqrt" and rest.peek() != "(":
            has_degree = rest.accept("[")
            yield Token(Terminal.NTH_ROOT if has_degree else Terminal.ROOT, bare, command.place)
            if has_degree:
                yield from _braced(list(self._inner(rest.until("]", command)).formula()), command.place)
            yield from self._braced_argument(command)
        elif bare in FUNCTIONS or name == r"\surd":
            yield Token(*FUNCTIONS.get(bare, FUNCTIONS["sqrt"]), command.place)
        elif name in vocabulary.DECORATIONS:
            yield from self._decorated(command)
        elif name in vocabulary.UPRIGHT or name in vocabulary.TEXT:
            yield from self._upright(command)
        elif name in vocabulary.BLACKBOARD_FONTS:
            letter = rest.argument(command).spelt()
            if letter not in vocabulary.BLACKBOARD:
                raise command.place.refusal(f"of the letters in {name}, only R, Z, N, E, P, I and 1 are read")
            yield Token(*vocabulary.BLACKBOARD[letter], command.place)
        elif name in (r"\left", r"\right") or name.rstrip("lr") in vocabulary.SIZES:
            yield from self._delimiter(command)
        elif name in (r"\begin", r"\end"):
            yield from self._environment(command)
        elif name == r"\not" and rest.accept("="):
            yield Token(Terminal.RELATION, "!=", command.place)
        else:
            self._drop(command)

    def _drop(self, command: Piece) -> None:
        name = command.text
        if name in vocabulary.SILENT_WITH_ARGUMENT:
            self.rest.accept("*")
            self.rest.argument(command)
            return
        if name in vocabulary.ANNOTATED:
            remark = self.rest.argument(command)
            self.rest.skip_spaces()
            marked = self.rest.peek(1 if self.rest.peek() == "{" else 0)
            is_relation = marked in SIGNS and SIGNS[marked][0] == Terminal.RELATION
            if name != r"\textcolor" and (not is_relation or "def" in remark.spelt()):
                raise command.place.refusal(f"{name} is read only as a remark on a relation that is claimed")
        elif name not in vocabulary.WRAPPERS:
            raise _unknown(command)
        self.rest.put_back(self.rest.argument(command))

    def _decorated(self, command: Piece) -> Iterator[Token]:
        ending = vocabulary.DECORATIONS[command.text]
        content = self.rest.argument(command)
        if ending == "bm" and content.spelt() in ("E", "P", "1", "I"):
            yield Token(*vocabulary.BLACKBOARD[content.spelt()], command.place)
            return
        inner = list(self._inner(content).formula())
        head = list(takewhile(lambda token: token.terminal == Terminal.LETTER, inner))
        tail = inner[len(head) :]
        has_subscript_alone = [token.text for token in tail if token.terminal == Terminal.SCRIPT] == ["_"]
        fits = not tail or (has_subscript_alone and tail[0].text == "_" and tail[-1].terminal == Terminal.END)
        if not head or not fits or (len(head) > 1 and ending != "bm"):
            raise command.place.refusal(f"{command.text} is read only on one letter, as a part of its name")
        yield from (
            Token(token.terminal, token.text + ending, command.place.to(token.place)) for token in head
        )
        yield from tail

    def _upright(self, command: Piece) -> Iterator[Token]:
        self.rest.accept("*")
        content = self.rest.argument(command)
        word = Pieces(piece for piece in content if piece.text not in vocabulary.SILENT).spelt()
        place = command.place.to(content[-1].place) if content else command.place
        is_name = re.fullmatch("[A-Za-z]+", word) is not None
        if word in FUNCTIONS and command.text != r"\mathit":
            yield Token(*FUNCTIONS[word], place)
        elif word in ("E", "P") and command.text != r"\mathit":
            yield Token(*vocabulary.BLACKBOARD[word], place)
        elif command.text == r"\operatorname":
            raise place.refusal(f"the operator {word} is not known. Name its value by a letter")
        elif command.text in vocabulary.TEXT and word not in ("e", "d"):
            if not _REASON.match("".join(piece.text for piece in content).strip()):
                yield from self._inner(content).prose()
            else:
                yield Token(Terminal.GAP, "reason", place)
        elif not is_name:
            raise place.refusal(f"{command.text} is read only around a name")
        elif word in ("and", "or", "for", "if") and command.text != r"\mathit":
            yield Token(*PHRASES[word], place)
        elif len(word) == 2 and word[0] == "d" and command.text == r"\mathrm":
            yield from (Token(Terminal.LETTER, letter, place) for letter in word)
        else:
            yield Token(
                Terminal.LETTER,
                "euler" if word == "e" and command.text != r"\mathit" else word,
                place,
                command.text,
            )

    def _delimiter(self, size: Piece) -> Iterator[Token]:
        self.rest.skip_spaces()
        piece = self.rest.popleft() if self.rest else size
        spelling = {"<": r"\langle", ">": r"\rangle"}.get(piece.text, piece.text)
        terminal, text = SIGNS.get(spelling, (None, ""))
        if terminal == Terminal.BAR and size.text not in vocabulary.SIZES:
            opens = size.text == r"\left" or size.text.endswith("l")
            terminal = Terminal.OPEN if opens else Terminal.CLOSE
        if terminal in (Terminal.OPEN, Terminal.CLOSE, Terminal.BAR, Terminal.JOINT):
            yield Token(terminal, text, size.place.to(piece.place), size.text)
        elif piece.text != ".":
            raise size.place.refusal(f"{size.text} needs a bracket after it")

    def _environment(self, command: Piece) -> Iterator[Token]:
        name = self.rest.argument(command).spelt()
        if name in ("cases", "dcases"):
            yield Token(Terminal.CASES if command.text == r"\begin" else Terminal.END, "cases", command.place)
        elif name.removesuffix("*") not in vocabulary.DISPLAYS:
            raise command.place.refusal(f"the environment {name} is not read")


def _is_letter(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text.isalpha()


def _is_an_operand(tokens: list[Token]) -> bool:
    return bool(tokens) and tokens[0].terminal in (Terminal.LETTER, Terminal.NUMBER)


def _may_be_a_factor(text: str) -> bool:
    return text.isalnum() or text == "(" or text[1:] in GREEK


def _looks_like_a_word(letters: str) -> bool:
    """abcd and xyz are products, unlike loss and err."""
    tail = letters[1:]
    if len(letters) < 3 or not tail.islower():
        return False
    return len(set(letters)) < len(letters) or (len(letters) > 3 and list(tail) != sorted(tail))


def _word_in(subscript: Pieces) -> str | None:
    """The word in a subscript such as \\max, \\text{op} or loss."""
    styled = re.fullmatch(
        r"\\(?:text|math)\w*\{(\w+)\}|\\rm(\w+)|\\(m(?:in|ax))", subscript.spelt(), re.ASCII
    )
    if styled and subscript[0].text not in vocabulary.DECORATIONS:
        word = "".join(filter(None, styled.groups()))
        return word if len(word) > 1 else None
    word = "".join(piece.text for piece in subscript)
    is_word = all(_is_letter(piece.text) for piece in subscript) and len(word) >= _SHORTEST_LABEL
    return word if is_word and not set(word) <= vocabulary.INDEX_LETTERS else None


def _braced(tokens: list[Token], place: Place) -> list[Token]:
    last = tokens[-1].place if tokens else place
    return [Token(Terminal.BEGIN, "", place), *tokens, Token(Terminal.END, "", last)]


def _unknown(piece: Piece) -> UnreadableLatex:
    remedy = "If it is a macro of yours, write it out" if piece.text[1:].isalpha() else "Leave it out"
    shown = piece.text if piece.text.isprintable() else ascii(piece.text)
    return piece.place.refusal(f"{shown} is not read. {vocabulary.REMEDIES.get(piece.text, remedy)}")

"""From a formula's text to its tree in the grammar."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import lark

from theory.reading.bars import paired
from theory.reading.layout import laid_out
from theory.reading.macros import Macro, expanded
from theory.reading.pieces import pieces_at, split
from theory.reading.places import Place
from theory.reading.tokens import DEEPEST_NESTING, TOO_DEEP, Token, tokens_of
from theory.reading.vocabulary import Terminal


@dataclass(frozen=True, eq=False)
class Branch:
    """A rule of the grammar, with the tokens and rules that it matched."""

    rule: str
    children: list["Part"]
    place: Place

    @property
    def branches(self) -> list["Branch"]:
        return [child for child in self.children if isinstance(child, Branch)]

    @property
    def tokens(self) -> list[Token]:
        return [child for child in self.children if isinstance(child, Token)]

    def only(self, rule: str) -> "Branch | None":
        """The branch of this rule, if this one holds nothing else."""
        if self.rule == rule:
            return self
        child, *others = self.children
        return child.only(rule) if isinstance(child, Branch) and not others else None


Part: TypeAlias = Branch | Token


class _Builder(lark.Transformer):
    def __default__(self, data: str, children: list, meta: object) -> Branch | lark.Tree:
        if data.startswith("_"):  # Lark splices these into their parent
            return lark.Tree(data, children)
        parts = [child.value if isinstance(child, lark.Token) else child for child in children]
        return Branch(str(data), parts, parts[0].place.to(parts[-1].place))


@cache
def _parser() -> lark.Lark:
    return lark.Lark.open(
        "grammar.lark",
        rel_to=__file__,
        start="sentence",
        parser="lalr",
        lexer="basic",
        transformer=_Builder(),
    )


def parsed(place: Place, macros: Mapping[str, Macro], opening: str = "") -> Branch:
    """The tree of the formula at `place`, read as if the command `opening` stood before it."""
    pieces = pieces_at(place)
    pieces.put_back(split(opening, place))
    tokens = paired(laid_out(tokens_of(expanded(pieces, macros))))
    if not tokens:
        raise place.refusal("there is no formula")
    _require_balance(tokens)
    parser = _parser().parse_interactive("")
    for token in tokens:
        fed = lark.Token(token.terminal.name, token.text)
        fed.value = token
        try:
            parser.feed_token(fed)
        except lark.UnexpectedToken:
            raise token.place.refusal(
                "this cannot stand here: a term is missing, or a sign is stray"
            ) from None
    try:
        return parser.feed_eof()
    except lark.UnexpectedToken:
        raise tokens[-1].place.refusal("the formula breaks off after this") from None


def _require_balance(tokens: list[Token]) -> None:
    opened = []
    for token in tokens:
        if token.terminal == Terminal.OPEN:
            opened.append(token)
            if len(opened) > DEEPEST_NESTING:
                raise token.place.refusal(TOO_DEEP)
        elif token.terminal == Terminal.CLOSE:
            if not opened:
                raise token.place.refusal("this closes no bracket")
            opened.pop()
    if opened:
        raise opened[-1].place.refusal("this bracket is not closed")

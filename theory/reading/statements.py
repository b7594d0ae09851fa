"""Statements: chains of relations, lists such as a, b ≥ 0, and the connectives between them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from theory.reading import sets
from theory.reading.doubts import Doubts
from theory.reading.factors import holds_a_relation, leaves, lone_factor
from theory.reading.nodes import Node, Op, having, joined, number, relation
from theory.reading.parsing import Branch
from theory.reading.places import Place
from theory.reading.terms import Terms
from theory.reading.vocabulary import INDEX_LETTERS, Terminal

_DIRECTIONS = {"<": 1, "<=": 1, ">": -1, ">=": -1}
_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">="}
_NO_STATEMENT = r"this is a term and no statement: it lacks a relation, such as \le"


class Clause(NamedTuple):
    """A statement, and what separates it from the one before."""

    separator: str
    node: Node


@dataclass
class _Chain:
    """An item with a relation or a property, and the bare terms that share its first or its last term."""

    separator: str
    item: Branch
    before: list[Branch]
    after: list[Branch]

    @property
    def signs(self) -> list[str]:
        return [token.text for token in self.item.tokens if token.terminal == Terminal.RELATION]


class Statements:
    def __init__(self, doubts: Doubts) -> None:
        self.terms = Terms(doubts, self.formula)

    def formula(self, block: Branch) -> Node:
        sides = [self.whole(self.clauses(items)) for items in block.branches]
        if len(sides) == 1:
            return sides[0]
        forwards = Node(Op.IMPLIES, block.place, tuple(sides))
        if block.tokens[0].text == "implies":
            return forwards
        return joined(Op.AND, [forwards, Node(Op.IMPLIES, block.place, tuple(reversed(sides)))])

    @staticmethod
    def whole(clauses: list[Clause]) -> Node:
        nodes = [clause.node for clause in clauses]
        is_or = {clause.separator == "or" for clause in clauses[1:]}
        if len(is_or) > 1:
            raise joined(Op.OR, nodes).place.refusal(
                "'or' beside 'and' or a comma has two readings. Set brackets"
            )
        return joined(Op.OR if True in is_or else Op.AND, nodes)

    def clauses(self, items: Branch, *, may_name: bool = False) -> list[Clause]:
        """With `may_name`, a letter may stand by itself, as it does after 'for all'."""
        runs: list[tuple[str, list[Branch]]] = []
        for separator, item in zip(
            ["", *(token.text for token in items.tokens)], items.branches, strict=True
        ):
            if separator == ",":
                runs[-1][1].append(item)
            else:
                runs.append((separator, [item]))
        clauses = []
        for separator, run in runs:
            if may_name and (run is runs[-1][1] or separator != "and") and all(map(_is_bare, run)):
                names = [self._letter(item.branches[0]) for item in run]
                clauses.append(Clause(separator, joined(Op.AND, [having("named", name) for name in names])))
            else:
                clauses += [
                    Clause(chain.separator, self._chain(chain)) for chain in self._chains(separator, run)
                ]
        if any(clause.separator == "or" for clause in clauses) and len(runs) < len(items.branches):
            raise items.place.refusal("'or' beside a comma has two readings. Set brackets")
        return clauses

    def _letter(self, term: Branch) -> Node:
        node = self.terms.sum(term)
        if not node.is_letter():
            raise term.place.refusal(_NO_STATEMENT)
        return node

    def _chains(self, separator: str, run: list[Branch]) -> list[_Chain]:
        """Hand each bare term between the commas to the chain that it belongs to."""
        chains: list[_Chain] = []
        bare: list[Branch] = []
        for item in run:
            if _is_bare(item):
                bare.append(item.branches[0])
                continue
            if chains and chains[-1].signs == ["=="] and any(map(sets.is_dots, bare[:-1])):
                chains[-1].after = bare
                bare = []
            chain = _Chain("," if chains else separator, item, bare, [])
            if chains:
                _require_an_end(chains[-1], chain)
            chains.append(chain)
            bare = []
        if not chains:
            self.terms.sum(run[0].branches[0])  # its own faults come first
            raise run[0].place.refusal(_NO_STATEMENT)
        chains[-1].after = bare
        return chains

    def _chain(self, chain: _Chain) -> Node:
        item = chain.item
        qualities = [token.text for token in item.tokens if token.terminal == Terminal.PROPERTY]
        if any(map(sets.is_dots, chain.after)) and chain.signs == ["=="]:
            members = [self._letter(term) for term in (*chain.before, item.branches[0])]
            parts = [
                sets.counting(self.terms, member, [item.branches[1], *chain.after]) for member in members
            ]
        elif len(chain.before) in (2, 3) and sets.is_dots(chain.before[-1]):
            parts = self._of_all_terms(chain, qualities)
        elif chain.signs or qualities:
            parts = self._links(chain, qualities)
        else:
            parts = [self._bracketed(chain)]
        node = joined(Op.AND, parts)
        if item.tokens and item.tokens[0].terminal == Terminal.NOT:
            if chain.before or chain.after:
                raise item.place.refusal("a negation of a list has two readings. Set brackets")
            return Node(Op.NOT, item.place, (node,))
        return node

    def _of_all_terms(self, chain: _Chain, qualities: list[str]) -> list[Node]:
        """a_1, ..., a_n > 0 is a_i > 0 for every i from 1 to n."""
        *firsts, last = map(self._letter, (*chain.before[:-1], chain.item.branches[0]))
        starts = [letter.subscript for letter in firsts]
        is_one_sequence = all(
            letter.text == last.text and len(letter.parts) == 1 for letter in (*firsts, last)
        )
        if not is_one_sequence or starts not in (["0"], ["1"], ["0", "1"], ["1", "2"]):
            raise chain.before[-1].place.refusal(r"dots in a list are read only as in a_1, \dots, a_n")
        shown = {token.text for token in leaves(chain.item)}
        index = Node(Op.LETTER, last.place, text=min(INDEX_LETTERS - shown, default="index"))
        entry = replace(last, parts=(index,), subscript=index.text)
        limits = (index, firsts[0].parts[0], last.parts[0])
        others = [quality for quality in qualities if quality != "independent"]
        links = self._links(replace(chain, before=[]), others, first=entry)
        parts = [
            part if part.text in ("random", "real") else Node(Op.BINDER, part.place, (*limits, part), "every")
            for link in links
            for part in link.conjuncts()
        ]
        if others != qualities:
            parts.append(Node(Op.BINDER, last.place, (*limits, entry), "independent"))
        return parts

    def _bracketed(self, chain: _Chain) -> Node:
        block = _statement_in(chain.item.branches[0])
        if block is None or chain.before or chain.after:
            raise (chain.before or chain.after or chain.item.branches)[0].place.refusal(_NO_STATEMENT)
        with self.terms.nested(block.place):
            return self.formula(block)

    def _links(self, chain: _Chain, qualities: list[str], first: Node | None = None) -> list[Node]:
        """`first` stands in for the chain's first term."""
        signs = chain.signs
        terms = chain.item.branches
        is_member = signs[-1:] in (["in"], ["notin"])
        if {"in", "notin"} & set(signs[:-1]) or (is_member and chain.after):
            raise chain.item.place.refusal("a set has to end its statement")
        if "!=" in signs and len(signs) > 1:
            raise chain.item.place.refusal(r"a chain with \ne has two readings. State each pair by itself")
        columns = [[self.terms.sum(term)] for term in (terms[:-1] if is_member else terms)]
        columns[0] = [*map(self.terms.sum, chain.before), first or columns[0][0]]
        columns[-1] += map(self.terms.sum, chain.after)
        if any(len(column) > 1 and not term.names() for column in columns for term in column):
            raise chain.item.place.to([*chain.before, *chain.after][-1].place).refusal(
                "a number stands in a list of terms. Write it with a decimal point, and without separators"
            )
        places = [token.place for token in chain.item.tokens if token.terminal == Terminal.RELATION]
        links = [
            Node(Op.RELATION, place, (left, right), sign)
            for sign, place, lefts, rights in zip(signs, places, columns, columns[1:], strict=False)
            for left in lefts
            for right in rights
        ]
        if is_member:
            inside = [sets.membership(self.terms, member, terms[-1]) for member in columns[-1]]
            links += inside if signs[-1] == "in" else [Node(Op.NOT, part.place, (part,)) for part in inside]
        return links + _qualified(columns, qualities, chain.item.place)


def _require_an_end(first: _Chain, second: _Chain) -> None:
    """Refuse 0 < x, y < 1, which can be two bounds or four."""
    last = first.item.branches[-1]
    following = (second.before or second.item.branches)[0]
    may_be_a_list = not first.after and _shape(last) is not None and _shape(last) == _shape(following)
    directions = [_DIRECTIONS.get(sign) for sign in (*first.signs[-1:], *second.signs[:1])]
    runs_on = directions in ([1, 1], [-1, -1])
    recurs = _names(last) & _names(second.item) or _names(following) & _names(first.item)  # x < y, y < z
    competes = bool(second.before) and first.signs[-1:] not in ([], ["in"], ["notin"])
    opening = next(leaves(first.item))
    has_word_for_both = opening.terminal == Terminal.PROPERTY and _shape(following) == "letter"
    if has_word_for_both or (may_be_a_list and (competes or (runs_on and not recurs))):
        raise first.item.place.to(second.item.place).refusal(
            r"the comma can end a statement, or join a list of terms. Write \text{ and }, or x, y \in (0, 1)"
        )


def _qualified(columns: list[list[Node]], qualities: list[str], place: Place) -> list[Node]:
    """What words such as 'integer' say of the one term of a chain that is no number."""
    subjects = [column for column in columns if column[0].names()]
    if qualities and len(subjects) != 1:
        raise place.refusal("it is not clear of which term the word speaks. State that by itself")
    return [
        relation(term, _SIGNS[quality], number(0, place)) if quality in _SIGNS else having(quality, term)
        for quality in qualities
        for term in subjects[0]
    ]


def _statement_in(term: Branch) -> Branch | None:
    """The block in the brackets, if `term` is a statement in brackets."""
    factor = lone_factor(term)
    bracket = (factor.bracket("(", "[") or factor.branch("group")) if factor and not factor.scripts else None
    if bracket is None or bracket.tokens[0].text != bracket.tokens[-1].text:
        return None
    has_property = any(token.terminal == Terminal.PROPERTY for token in leaves(bracket))
    return bracket.branches[0] if holds_a_relation(bracket) or has_property else None


def _is_bare(item: Branch) -> bool:
    return not item.tokens and _statement_in(item.branches[0]) is None


def _shape(term: Branch) -> str | None:
    """What terms that may share a list have in common: they are letters, or stand in the same bars."""
    factor = lone_factor(term)
    if factor and factor.is_a(Terminal.LETTER):
        return "letter"
    bracket = factor.bracket("|", "‖") if factor else None
    return bracket.tokens[0].text if bracket else None


def _names(part: Branch) -> set[str]:
    """The letters, each with its scripts."""
    return {
        "".join(token.text for token in leaves(factor))
        for factor in _factors(part)
        if not isinstance(factor.children[0], Branch) and factor.tokens[0].terminal == Terminal.LETTER
    }


def _factors(part: Branch) -> list[Branch]:
    inner = [factor for branch in part.branches if branch.rule != "script" for factor in _factors(branch)]
    return [part, *inner] if part.rule == "factor" else inner

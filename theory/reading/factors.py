"""A factor as it is printed: an atom with its scripts, and the sign that joins it to the one before."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from theory.reading.parsing import Branch, Part
from theory.reading.places import Place
from theory.reading.tokens import Token
from theory.reading.vocabulary import GREEK, Terminal

_CLOSING = dict(zip("([{⟨⌊⌈", ")]}⟩⌋⌉", strict=True))


@dataclass(frozen=True)
class Factor:
    """`joint` is "", or one of · × /. `scripts` are the raised and lowered parts, primes and factorials."""

    atom: Part
    place: Place
    scripts: list[Part] = field(default_factory=list)
    joint: str = ""
    is_negated: bool = False
    is_braced: bool = False
    """Whether the atom stood in braces by itself, as an argument does."""

    def is_a(self, terminal: Terminal, *texts: str) -> bool:
        atom = self.atom
        return isinstance(atom, Token) and atom.terminal == terminal and (not texts or atom.text in texts)

    def branch(self, rule: str) -> Branch | None:
        return self.atom if isinstance(self.atom, Branch) and self.atom.rule == rule else None

    def bracket(self, *openings: str) -> Branch | None:
        """The atom, if it is a bracket that opens with one of these."""
        bracket = self.branch("bracket")
        return bracket if bracket and bracket.tokens[0].text in openings else None

    def script(self, sign: str) -> Part | None:
        """What follows ^ or _."""
        found = [part for part in self.scripts if isinstance(part, Branch) and part.tokens[0].text == sign]
        if len(found) > 1:
            raise found[1].place.refusal(f"a second {sign} has two readings. Set braces")
        return found[0].children[2] if found else None

    def without(self, sign: str) -> "Factor":
        kept = [part for part in self.scripts if isinstance(part, Token) or part.tokens[0].text != sign]
        return replace(self, scripts=kept)


def factors_of(product: Branch) -> list[Factor]:
    factors = []
    joint = ""
    is_negated = False
    for part in product.children:
        if isinstance(part, Branch):
            factors.append(replace(factor_of(part), joint=joint, is_negated=is_negated))
            joint = ""
            is_negated = False
        elif part.terminal == Terminal.JOINT:
            joint = part.text
        else:
            is_negated = part.text == "-"
    return factors


def factor_of(branch: Branch) -> Factor:
    """Braces around one factor are not printed, and so are dropped."""
    atom, *scripts = branch.children
    inner = atom.branches[0].only("factor") if isinstance(atom, Branch) and atom.rule == "group" else None
    if inner is None:
        return Factor(atom, branch.place, scripts)
    content = factor_of(inner)
    if content.scripts and scripts:
        return Factor(atom, branch.place, scripts)
    return Factor(content.atom, branch.place, content.scripts or scripts, is_braced=not content.scripts)


def lone_factor(part: Part | None) -> Factor | None:
    """The factor that is all there is in `part`."""
    only = part.only("factor") if isinstance(part, Branch) else None
    return factor_of(only) if only else None


def listed(block: Part) -> list[Branch]:
    """The terms between the commas of a block."""
    items = block.only("items") if isinstance(block, Branch) else None
    terms = [item.only("sum") for item in items.branches] if items else []
    if not items or not all(terms) or any(separator.text != "," for separator in items.tokens):
        raise block.place.refusal(r"a term has to stand here. Put 'for' before a condition, as \text{ for }")
    return [term for term in terms if term]


def leaves(part: Part) -> Iterator[Token]:
    if isinstance(part, Token):
        yield part
        return
    for child in part.children:
        yield from leaves(child)


def holds_a_relation(part: Part) -> bool:
    return any(token.terminal == Terminal.RELATION for token in leaves(part))


def spelling(subscript: Part) -> str:
    """A subscript as a part of a name. Different subscripts are spelt differently."""
    tokens = list(leaves(subscript))
    return tokens[0].text if len(tokens) == 1 else "".join(map(_spelt, tokens)).strip()


def _spelt(token: Token) -> str:
    if token.terminal in (Terminal.BEGIN, Terminal.END):
        return "{" if token.terminal == Terminal.BEGIN else "}"
    if token.terminal == Terminal.CLOSE:
        return _CLOSING.get(token.text, token.text)
    return f"\\{token.text} " if token.text in GREEK else token.text

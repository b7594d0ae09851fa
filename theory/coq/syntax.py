"""Coq's syntax: pieces of text that know how tightly they bind, proof terms, and names that are safe."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce

import flint
import sympy

_LONGEST_NAME = 40
_LONGEST_COMMENT = 100
_PLAIN_NAME = re.compile(
    r"(?![RZI]$)([A-Za-z]|alpha|gamma|epsilon|eta|theta|kappa|lambda|mu|nu|xi|rho|sigma|tau|phi|psi|omega)"
    r"(_?\d+)?"
)
"""Names that are no keyword of Coq's, and hide nothing that a file mentions."""


class Level(IntEnum):
    """Coq's own levels of precedence."""

    ATOM = 0
    APPLICATION = 10
    POWER = 30
    PREFIX = 35
    PRODUCT = 40
    SUM = 50
    COMPARISON = 70
    NOT = 75
    AND = 80
    OR = 85
    ARROW = 99
    BINDER = 200


@dataclass(frozen=True)
class Code:
    """A number or a proposition. In an f-string it stands as an argument, in parentheses if it needs them."""

    text: str
    level: Level = Level.ATOM

    def at(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"

    def __str__(self) -> str:
        return self.at(Level.ATOM)


def number(value: sympy.Rational) -> Code:
    if value.q != 1:
        return Code(f"{_digits(value.p)} / {_digits(value.q)}", Level.PRODUCT)
    return Code(_digits(value.p), Level.PREFIX if value < 0 else Level.ATOM)


def _digits(value: int) -> str:
    return str(flint.fmpz(value))  # Python refuses to print long decimals


def applied(function: str, *arguments: object) -> Code:
    if not arguments:
        return Code(function)
    return Code(" ".join([function, *map(str, arguments)]), Level.APPLICATION)


def prefixed(operator: str, operand: Code) -> Code:
    return Code(f"{operator} {operand.at(Level.POWER)}", Level.NOT if operator == "~" else Level.PREFIX)


def infix(left: Code, operator: str, right: Code) -> Code:
    """A sum, a difference, a product or a quotient."""
    level = Level.SUM if operator in "+-" else Level.PRODUCT
    return Code(f"{left.at(level)} {operator} {right.at(level - 1)}", level)


def chained(operator: str, operands: Sequence[Code]) -> Code:
    return reduce(lambda left, right: infix(left, operator, right), operands)


def raised(base: Code, count: int) -> Code:
    return Code(f"{base.at(Level.APPLICATION)} ^ {count}", Level.POWER)


def related(left: Code, operator: str, right: Code) -> Code:
    return Code(f"{left.at(Level.SUM)} {operator} {right.at(Level.SUM)}", Level.COMPARISON)


def conjunction(parts: Sequence[Code]) -> Code:
    return _connected(parts, " /\\ ", Level.AND) if parts else Code("True")


def disjunction(parts: Sequence[Code]) -> Code:
    return _connected(parts, " \\/ ", Level.OR) if parts else Code("False")


def arrow(premise: Code, conclusion: Code) -> Code:
    return _connected([premise, conclusion], " -> ", Level.ARROW)


def _connected(parts: Sequence[Code], connective: str, level: Level) -> Code:
    return parts[0] if len(parts) == 1 else Code(connective.join(part.at(level - 1) for part in parts), level)


def function(name: str, body: Code) -> Code:
    return Code(f"fun {name} : R => {body.text}", Level.BINDER)


def for_all(name: str, premise: Code, body: Code) -> Code:
    return Code(f"forall {name} : R, {arrow(premise, body).text}", Level.BINDER)


def use(lemma: str, *arguments: object) -> str:
    """The proof term that applies `lemma`."""
    return str(applied(lemma, *arguments))


def by(tactic: str, statement: Code | None = None) -> str:
    """The proof term that `tactic` finds: of `statement`, or of whatever is expected in its place."""
    return f"ltac:({tactic})" if statement is None else f"(ltac:({tactic}) : {statement.text})"


def given(proofs: Iterable[str], *tactics: str) -> str:
    """A tactic that puts what `proofs` show before the goal, and goes on with `tactics`."""
    shown = " ".join(dict.fromkeys(proofs))
    return "; ".join([f"generalize {shown}", *tactics] if shown else tactics)


def joined(proofs: Sequence[str]) -> str:
    """The proof of a conjunction, from those of its parts."""
    return reduce(lambda rest, proof: use("conj", proof, rest), reversed(proofs)) if proofs else "I"


def projections(proof: str, count: int) -> list[str]:
    """The proofs of the `count` parts of a conjunction."""
    parts = []
    for _ in range(count - 1):
        parts.append(use("proj1", proof))
        proof = use("proj2", proof)
    return [*parts, proof][:count]


def identifier(name: str) -> str:
    """A name for a user's symbol. Unless it is plain it ends in `_`, as no other name in a file does."""
    spelt = "".join(map(_in_ascii, name[:_LONGEST_NAME]))
    word = "_".join(re.findall(r"[A-Za-z0-9]+", spelt))
    if _PLAIN_NAME.fullmatch(word):
        return word
    return f"{word}_" if word[:1].isalpha() else f"x{word}_"


def _in_ascii(letter: str) -> str:
    if letter.isascii() or not letter.isalpha():
        return letter
    return unicodedata.name(letter, "x").split()[-1].lower()


def harmless(text: str) -> str:
    """`text` for a comment: on one line, and without the marks that open or close a comment or a string."""
    return re.sub(r"[^A-Za-z0-9 _.,:+/^{}|\\-]", "?", text[:_LONGEST_COMMENT])

"""Comparisons as polynomials, and the products of them whose signs are known."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy
from flint import fmpq, fmpq_mpoly

from theory.kernel.polynomials import Ring
from theory.kernel.rules import Summand
from theory.kernel.steps import Step
from theory.language.logic import Compare, comparisons
from theory.language.terms import ONE, Term, evidently_positive
from theory.reals.ties import as_term

Monomial = tuple[int, ...]


class Literal(NamedTuple):
    comparison: Compare
    polynomial: fmpq_mpoly

    @property
    def is_equation(self) -> bool:
        return self.comparison.relation == "=="

    @property
    def is_strict(self) -> bool:
        return self.comparison.relation in (">", "!=")


class Sign(NamedTuple):
    """The sign of an unknown: evident, or from a literal in which the unknown has the factor `scale`."""

    strict: bool
    literal: Compare | None = None
    scale: fmpq = fmpq(1)


@dataclass(frozen=True)
class Column:
    """A polynomial that is known to be at least 0, or to be 0: a monomial times a square times literals."""

    polynomial: fmpq_mpoly
    monomial: Monomial
    literals: tuple[Compare, ...]
    strict: bool
    is_zero: bool
    root: fmpq_mpoly | None = None
    cite: Callable[[], Step] | None = None
    """Makes the step that gives one more factor. Few columns are used, so that is put off."""


class System:
    """Comparisons as polynomials in `unknowns`.

    Attributes:
        signs: those of the unknowns, by their place.
        literals: the comparisons that say more than such a sign.
    """

    def __init__(self, comparisons: Sequence[Compare], extra: Iterable[Term] = ()) -> None:
        self.comparisons = list(comparisons)
        self.ring = Ring([*(side for part in comparisons for side in (part.left, part.right)), *extra])
        self.unknowns = list(self.ring.unknowns)
        self.every_literal = [Literal(part, self._difference(part)) for part in comparisons]
        self._sort()

    def _difference(self, comparison: Compare) -> fmpq_mpoly:
        gap = self.ring.polynomial(comparison.left) - self.ring.polynomial(comparison.right)
        return gap**2 if comparison.relation == "!=" else gap

    def _sort(self) -> None:
        self.signs: dict[int, Sign] = {}
        for place, unknown in enumerate(self.unknowns):
            if evidently_positive(unknown, strictly=False):
                self.signs[place] = Sign(evidently_positive(unknown))
        self.literals = []
        for literal in self.every_literal:
            polynomial = literal.polynomial
            if literal.is_equation or len(polynomial) != 1 or polynomial.total_degree() != 1:
                self.literals.append(literal)
                continue
            place = monomials_of(polynomial)[0].index(1)
            sign = Sign(literal.is_strict, literal.comparison, polynomial.coeffs()[0])
            known = self.signs.get(place)
            if known is not None and (known.scale > 0) != (sign.scale > 0):
                self.literals.append(literal)
            elif known is None or sign.strict > known.strict:
                self.signs[place] = sign

    def shift(self) -> bool:
        """Take linear inequalities as new unknowns, such as u for x - 1 >= 0. False if there is none."""
        shifted = False
        for position in range(len(self.every_literal)):
            literal = self.every_literal[position]
            place = self._place_for(literal)
            if place is None:
                continue
            values = list(self.ring.context.gens())
            slope = literal.polynomial.derivative(place).coeffs()[0]
            values[place] += (values[place] - literal.polynomial) / slope
            self.every_literal = [Literal(part, old.compose(*values)) for part, old in self.every_literal]
            self.unknowns[place] = literal.comparison.gap
            self._sort()
            shifted = True
        return shifted

    def _place_for(self, literal: Literal) -> int | None:
        polynomial = literal.polynomial
        if literal.is_equation or len(polynomial) < 2 or polynomial.total_degree() != 1:
            return None
        slopes = {
            monomial.index(1): slope for monomial, slope in terms_of(polynomial).items() if any(monomial)
        }
        free = [place for place in slopes if place not in self.signs]
        bounded_below = terms_of(polynomial).get(self.one, 0) <= 0
        rising = [place for place, slope in slopes.items() if slope > 0 and bounded_below]
        return next(iter(free + rising), None)

    @property
    def one(self) -> Monomial:
        return (0,) * self.ring.context.nvars()

    def power_product(self, monomial: Monomial) -> fmpq_mpoly:
        return self.ring.context.from_dict({monomial: 1})

    def column(
        self, monomial: Monomial, literals: Sequence[Literal], root: fmpq_mpoly | None = None
    ) -> Column | None:
        """The product, with the sign that makes it nonnegative; None if that of `monomial` is unknown."""
        is_zero = any(literal.is_equation for literal in literals)
        strict = not is_zero and root is None and all(literal.is_strict for literal in literals)
        polynomial = self.power_product(monomial)
        for place, exponent in enumerate(monomial):
            sign = self.signs.get(place)
            if is_zero or not exponent:
                continue
            if sign is None and exponent % 2:
                return None
            strict &= sign is not None and sign.strict
            if sign is not None and sign.scale < 0 and exponent % 2:
                polynomial = -polynomial
        for literal in literals:
            polynomial *= literal.polynomial
        if root is not None:
            polynomial *= root**2
        return Column(polynomial, monomial, tuple(part for part, _ in literals), strict, is_zero, root)

    def summand(self, column: Column, weight: fmpq) -> Summand:
        factors = list(column.literals)
        if column.cite is not None:
            factors += comparisons(column.cite().inference.gives)
        plain = ONE
        for place, exponent in enumerate(column.monomial):
            sign = None if column.is_zero else self.signs.get(place)
            if exponent and (sign is None or sign.literal is None):
                plain *= self.unknowns[place] ** int(exponent)
            elif exponent and sign is not None and sign.literal is not None:
                factors += [sign.literal] * exponent
                weight /= abs(sign.scale) ** exponent
        if column.root is not None:
            content, root = primitive(column.root)
            weight *= content**2
            plain *= self.term(root if root.coeffs()[0] > 0 else -root) ** 2
        return Summand(as_term(weight) * plain, tuple(factors))

    def term(self, polynomial: fmpq_mpoly) -> Term:
        summands = []
        for monomial, coefficient in terms_of(polynomial).items():
            powers = (
                self.unknowns[place] ** int(exponent) for place, exponent in enumerate(monomial) if exponent
            )
            summands.append(sympy.Mul(as_term(coefficient), *powers))
        return sympy.Add(*summands)


def primitive(polynomial: fmpq_mpoly) -> tuple[fmpq, fmpq_mpoly]:
    """A positive number, and a polynomial in coprime integers, whose product is `polynomial`."""
    content = fmpq(0)
    for coefficient in polynomial.coeffs():
        content = content.gcd(coefficient)
    return (content, polynomial / content) if content else (fmpq(1), polynomial)


def quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    exponents = tuple(above - below for above, below in zip(monomial, divisor, strict=True))
    return None if min(exponents) < 0 else exponents


def monomials_of(polynomial: fmpq_mpoly) -> list[Monomial]:
    """In Python's integers: flint's own are slow to hash."""
    return [tuple(map(int, monomial)) for monomial in polynomial.monoms()]


def terms_of(polynomial: fmpq_mpoly) -> dict[Monomial, fmpq]:
    return dict(zip(monomials_of(polynomial), polynomial.coeffs(), strict=True))


def degrees_of(polynomial: fmpq_mpoly) -> Monomial:
    return tuple(map(int, polynomial.degrees()))

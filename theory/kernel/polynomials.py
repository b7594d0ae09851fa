"""Exact polynomial arithmetic, in which every term that is no sum, product or power is an unknown."""

from collections.abc import Iterable, Iterator

import flint
from flint import fmpq, fmpq_mpoly

from theory.language.formulas import Unsupported
from theory.language.terms import Term

_MOST_WORK = 20_000_000
"""Products of coefficients in one ring, counted in machine words: about a second."""
_WORD = 64


def unknowns_of(term: Term) -> Iterator[Term]:
    if term.is_Add or term.is_Mul or term.is_Pow:
        for argument in term.args:
            yield from unknowns_of(argument)
    elif not term.is_Rational:
        yield term


class Ring:
    """The polynomials in the unknowns of some terms. It refuses to work without end."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.unknowns = list(dict.fromkeys(unknown for term in terms for unknown in unknowns_of(term)))
        self.context = flint.fmpq_mpoly_ctx.get(("x", len(self.unknowns) + 1), "lex")
        self._known: dict[Term, fmpq_mpoly] = dict(zip(self.unknowns, self.context.gens(), strict=False))
        self._work = 0

    def polynomial(self, term: Term) -> fmpq_mpoly:
        if term not in self._known:
            self._known[term] = self._expanded(term)
        return self._known[term]

    def product(self, factors: Iterable[fmpq_mpoly]) -> fmpq_mpoly:
        result = self.context.constant(1)
        for factor in factors:
            self._work += _size(result) * _size(factor)
            if self._work > _MOST_WORK:
                raise Unsupported("a polynomial is too large to multiply out")
            result *= factor
        return result

    def _expanded(self, term: Term) -> fmpq_mpoly:
        if term.is_Rational:
            return self.context.constant(fmpq(term.p, term.q))
        if term.is_Pow:
            base = self.polynomial(term.base)
            return self.product(base for _ in range(term.exp))
        parts = map(self.polynomial, term.args)
        return self.product(parts) if term.is_Mul else sum(parts, self.context.constant(0))


def _size(polynomial: fmpq_mpoly) -> int:
    return 1 + sum(1 + coefficient.height_bits() // _WORD for coefficient in polynomial.coeffs())

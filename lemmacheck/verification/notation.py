"""A claim's formulas with the constants that its paper names put back in place of their definitions."""

from functools import cache

import sympy

from theory import ledger
from theory.claim import Claim
from theory.language.formulas import Formula


@cache
class Notation:
    """`statement` and `given` as a page shows them, and the `definitions` of the names in them."""

    def __init__(self, claim: Claim) -> None:
        paper = ledger.paper_of(claim)
        self._named = list(paper.notation()) if paper else []
        self.definitions: dict[sympy.Expr, sympy.Expr] = {}
        self.statement = self._formula(claim.statement)
        self.given = {name: self._formula(formula) for name, formula in claim.given.items()}

    def _formula(self, formula: Formula) -> Formula:
        """Each side is rewritten alone, so that sympy never gets to decide the relation."""
        if not isinstance(formula, sympy.Rel | sympy.And | sympy.Or):
            return formula
        parts = [self._term(part) if formula.is_Relational else self._formula(part) for part in formula.args]
        return formula if parts == list(formula.args) else formula.func(*parts, evaluate=False)

    def _term(self, term: sympy.Expr) -> sympy.Expr:
        """`term` with each name that makes it shorter."""
        for place, (name, definition) in enumerate(self._named):
            if not definition.free_symbols <= term.free_symbols:
                continue
            shorter = term.subs(definition, name)
            if shorter.has(*name.free_symbols) and sympy.count_ops(shorter) < sympy.count_ops(term):
                term = shorter
                self._define(place)
        return term

    def _define(self, place: int) -> None:
        """A definition keeps the paper's form: it takes a later name only for a part that it has as it is."""
        name, definition = self._named[place]
        for later, (other, part) in enumerate(self._named[place + 1 :], start=place + 1):
            shorter = definition.xreplace({part: other})
            if shorter != definition:
                definition = shorter
                self._define(later)
        self.definitions[name] = definition

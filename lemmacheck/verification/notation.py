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
        parts = [
            self._term(part, 0) if formula.is_Relational else self._formula(part) for part in formula.args
        ]
        return formula if parts == list(formula.args) else formula.func(*parts, evaluate=False)

    def _term(self, term: sympy.Expr, first: int) -> sympy.Expr:
        """`term` in the names from the place `first` on."""
        for place, (name, definition) in enumerate(self._named[first:], start=first):
            if not definition.free_symbols <= term.free_symbols:
                continue
            shorter = term.subs(definition, name)
            if shorter.has(*name.free_symbols) and sympy.count_ops(shorter) < sympy.count_ops(term):
                term = shorter
                self.definitions[name] = self._term(definition, place + 1)
        return term

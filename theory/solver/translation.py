"""Conditions as polynomial arithmetic in SMT-LIB.

Each term that is no sum, product or power becomes a real of which z3 knows nothing, and each quantified or
integrality condition a truth value. So every real point gives a model, and "unsat" is a proof.
"""

from collections.abc import Iterable

import flint
import sympy

from theory.language.logic import All, Compare, Condition, Ranging, negate
from theory.language.terms import Term, evidently_integer

_OPERATORS = {"==": "=", "!=": "distinct", ">": ">", ">=": ">="}


def rational(number: sympy.Rational) -> str:
    size = f"{flint.fmpz(abs(number.p))}.0"
    fraction = size if number.q == 1 else f"(/ {size} {flint.fmpz(number.q)}.0)"
    return f"(- {fraction})" if number < 0 else fraction


class Translation:
    """An SMT-LIB problem. Without `integers`, whole numbers range over the reals."""

    def __init__(self, conditions: Iterable[Condition], *, integers: bool = False) -> None:
        self.integers = integers
        self.unknowns: dict[Term, str] = {}
        self._names: dict[Term | Condition, str] = {}
        self._declarations: list[str] = []
        self.conditions = list(conditions)
        self.formulas = [self._formula(condition) for condition in self.conditions]

    def text(self, *, named: bool = False) -> str:
        """The problem; with `named`, the conditions are called c0, c1, ..., for an unsatisfiable core."""
        bodies = self.formulas
        if named:
            bodies = [f"(! {formula} :named c{place})" for place, formula in enumerate(bodies)]
        return "\n".join([*self._declarations, *(f"(assert {body})" for body in bodies)])

    def _formula(self, condition: Condition) -> str:
        if isinstance(condition, Ranging):
            return self._truth(condition, holds=condition.every)
        if not isinstance(condition, Compare):
            parts = " ".join(map(self._formula, condition.parts))
            return f"(and true {parts})" if isinstance(condition, All) else f"(or false {parts})"
        if condition.relation not in _OPERATORS:
            return self._truth(condition, holds=condition.relation == "integer")
        return (
            f"({_OPERATORS[condition.relation]} {self._term(condition.left)} {self._term(condition.right)})"
        )

    def _truth(self, condition: Condition, *, holds: bool) -> str:
        positive = condition if holds else negate(condition)
        if positive not in self._names:
            self._names[positive] = self._declare("(declare-const {} Bool)")
        return self._names[positive] if holds else f"(not {self._names[positive]})"

    def _term(self, term: Term) -> str:
        if term.is_Rational:
            return rational(term)
        if term not in self._names:
            self._names[term] = self._new_term(term)
        return self._names[term]

    def _new_term(self, term: Term) -> str:
        if term.is_Add or term.is_Mul or term.is_Pow:
            factors = [term.base] * int(term.exp) if term.is_Pow else term.args
            body = f"({'+' if term.is_Add else '*'} {' '.join(map(self._term, factors))})"
            return self._declare(f"(define-fun {{}} () Real {body})")
        if self.integers and evidently_integer(term):
            self.unknowns[term] = f"(to_real {self._declare('(declare-const {} Int)')})"
        else:
            self.unknowns[term] = self._declare("(declare-const {} Real)")
        return self.unknowns[term]

    def _declare(self, template: str) -> str:
        name = f"v{len(self._declarations)}"
        self._declarations.append(template.format(name))
        return name

"""Replaces numbers, whole sequences and matrices at once. What holds for all holds for the new ones."""

from dataclasses import dataclass, field
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from theory.language import terms
from theory.language.formulas import Unsupported
from theory.language.logic import All, Compare, Condition, Ranging, all_of, compare, ranging, some_of
from theory.language.matrices.algebra import Letter, Matrix
from theory.language.terms import Binder, Term, stand_in


@dataclass
class Replacement:
    """`sequences` holds, for a sequence and its number of arguments, the parameters and the new term."""

    numbers: dict[sympy.Expr, Term] = field(default_factory=dict)
    sequences: dict[tuple[Any, int], tuple[tuple[sympy.Dummy, ...], Term]] = field(default_factory=dict)
    matrices: dict[Letter, Matrix] = field(default_factory=dict)

    def condition(self, condition: Condition) -> Condition:
        if isinstance(condition, Compare):
            return compare(self.term(condition.left), condition.relation, self.term(condition.right))
        if isinstance(condition, Ranging):
            index = stand_in(condition.index)
            body = self.condition(condition.at(index))
            return ranging(index, self.term(condition.over), body, every=condition.every)
        combine = all_of if isinstance(condition, All) else some_of
        return combine(*map(self.condition, condition.parts))

    def term(self, term: Any) -> Any:
        if term in self.numbers:
            return self.numbers[term]
        if term in self.matrices:
            if self.matrices[term].shape != tuple(map(self.term, term.shape)):
                raise Unsupported(f"the value for {term.args[0]} has another shape: replace its sizes too")
            return self.matrices[term]
        if isinstance(term, Binder):
            index = stand_in(term.index)
            return term.of(index, self.term(term.over), self.term(term.at(index)))
        arguments = [self.term(argument) for argument in term.args]
        if isinstance(term, AppliedUndef) and (term.func, len(arguments)) in self.sequences:
            parameters, body = self.sequences[term.func, len(arguments)]
            return terms.substitute(body, dict(zip(parameters, arguments, strict=True)))
        return terms.rebuilt(term.func, arguments) if arguments else term

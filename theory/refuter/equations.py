"""Solves the equations among the hypotheses for a variable each. A solution is a guess, and is rechecked."""

from collections.abc import Iterator
from contextlib import suppress

from theory.language import terms
from theory.language.formulas import Unsupported, Variable
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.logic import Compare, Condition, all_of, conjuncts, declared, parts_in, substitute
from theory.language.terms import ONE, ZERO, Term
from theory.refuter.region import linear_in


def solve_equations(
    hypotheses: Condition, target: Condition, variables: list[Variable]
) -> tuple[dict[Variable, Term], Condition, Condition]:
    """Eliminate a variable from each equation among the hypotheses: no sample would meet it by chance."""
    solved: dict[Variable, Term] = {}
    for _ in variables:
        found = next(_solutions(hypotheses, target, [v for v in variables if v not in solved]), None)
        if found is None:
            break
        equation, variable, solution = found
        values = {variable: solution}
        rest = all_of(*(part for part in conjuncts(hypotheses) if part != equation), declared(variable))
        with suppress(Unsupported):
            earlier = {known: terms.substitute(value, values) for known, value in solved.items()}
            hypotheses, target = [substitute(condition, values) for condition in (rest, target)]
            solved = {**earlier, **values}
    return solved, hypotheses, target


def _solutions(
    hypotheses: Condition, target: Condition, variables: list[Variable]
) -> Iterator[tuple[Compare, Variable, Term]]:
    entries = [part for part in parts_in(all_of(hypotheses, target)) if terms.is_variable(part) and part.args]
    subscripts = {symbol for entry in entries for symbol in terms.symbols_in(entry)}
    for part in conjuncts(hypotheses):
        if not isinstance(part, Compare) or part.relation != "==":
            continue
        gap = part.gap
        sides = (part.left, part.right)
        for variable in sorted(
            variables, key=lambda v: (bool(v.is_integer), not linear_in(gap, v), v not in sides)
        ):
            if variable in subscripts or (variable.is_integer and not linear_in(gap, variable)):
                continue
            solution = _solved(gap, ZERO, variable)
            if solution is not None:
                yield part, variable, solution


def _solved(term: Term, value: Term, variable: Variable) -> Term | None:
    """A guess at the `variable` for which `term` equals `value`; of an even root, the positive one."""
    if term == variable:
        return value
    varying = [part for part in term.args if part.has(variable)]
    if varying and linear_in(term, variable):
        offset = terms.substitute(term, {variable: ZERO})
        slope = terms.substitute(term, {variable: ONE}) - offset
        return (value - offset) * Reciprocal(slope) if slope != 0 else None
    if len(varying) != 1:
        return None
    (inner,) = varying
    if term.is_Add or term.is_Mul:
        rest = term.func(*(part for part in term.args if part is not inner))
        return _solved(inner, value - rest if term.is_Add else value * Reciprocal(rest), variable)
    inverse = _inverse(term, inner, value)
    return None if inverse is None else _solved(inner, inverse, variable)


def _inverse(term: Term, inner: Term, value: Term) -> Term | None:
    """The value of the argument `inner` of `term` at which that equals `value`."""
    if isinstance(term, Root):
        return Power(value, term.args[1])
    if term.is_Pow or isinstance(term, Power):
        base, exponent = term.args
        return Power(value, Reciprocal(exponent)) if inner == base else Log(value) * Reciprocal(Log(base))
    inverses = {Exp: Log, Log: Exp, Reciprocal: Reciprocal}
    return inverses[term.func](value) if term.func in inverses else None

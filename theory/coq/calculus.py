"""Proof terms for continuity and for derivatives, which follow the structure of a term."""

from collections.abc import Callable

import sympy

from theory.coq import evidence
from theory.coq.expressions import Expression, plain, restated, settled
from theory.coq.formulas import all_of, comparison, established, some_of
from theory.coq.scope import NAMES, Scope
from theory.coq.syntax import by, use
from theory.language import calculus
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Log, Power
from theory.language.functions.piecewise import Abs, Extreme
from theory.language.functions.trigonometric import Asin
from theory.language.logic import Compare
from theory.language.terms import Term, symbols_in


def continuity(scope: Scope, term: Term, variable: sympy.Symbol) -> str:
    """The proof that `term` is continuous at `variable`, where the kernel's conditions for that are known."""

    def at_function(value: Term, inner: list[str]) -> str:
        if isinstance(value, Root):
            return use("steady_root", value.args[1] - 2, inner[0])
        if isinstance(value, Extreme):
            return evidence.folded(f"steady_{type(value).__name__.lower()}", inner)
        if isinstance(value, Power):
            base, exponent = (plain(scope, part) for part in value.args)
            zero = plain(scope, 0)
            at_zero = all_of(comparison(scope, zero, "<=", base), comparison(scope, zero, "<", exponent))
            region = some_of(comparison(scope, zero, "<", base), at_zero)
            return use("steady_power", *inner, established(scope, region))
        guards = [] if isinstance(value, Asin) else _guards(scope, value)
        return use(f"steady_{_name(value)}", *inner, *guards)

    return _structurally(scope, term, variable, "steady", at_function)


def slope(scope: Scope, term: Term, variable: sympy.Symbol) -> str:
    """The proof that `term` has the kernel's derivative, where the conditions for that are known."""
    brought_in: list[Expression] = []

    def at_function(value: Term, inner: list[str]) -> str:
        brought_in.extend(_partial_derivatives(scope, value))
        if isinstance(value, Root):
            degree = value.args[1]
            return use(
                "slope_root", degree - 2, degree, by("simpl; algebra"), inner[0], *_guards(scope, value)
            )
        return use(f"slope_{_name(value)}", *inner, *_guards(scope, value))

    proof = _structurally(scope, term, variable, "slope", at_function)
    derivative = scope.code(calculus.derivative(term, variable))
    return use("slope_at", derivative, proof, by(f"cbv beta; {settled(*brought_in)}"))


def _structurally(
    scope: Scope,
    term: Term,
    variable: sympy.Symbol,
    prefix: str,
    at_function: Callable[[Term, list[str]], str],
) -> str:
    if variable not in symbols_in(term):
        return use(f"{prefix}_const", scope.code(term), scope.code(variable))
    if term == variable:
        return use(f"{prefix}_id", scope.code(variable))
    inner = [_structurally(scope, part, variable, prefix, at_function) for part in term.args]
    if term.is_Add or term.is_Mul:
        return evidence.folded(f"{prefix}_add" if term.is_Add else f"{prefix}_mul", inner)
    if not term.is_Pow:
        return at_function(term, inner)
    if prefix == "steady":
        return use("steady_pow", term.exp, inner[0])
    return use("slope_pow", term.exp - 1, term.exp, by("simpl; algebra"), inner[0])


def _name(value: Term) -> str:
    return {Reciprocal: "inv", Abs: "abs"}.get(type(value)) or NAMES[type(value)]


def _guards(scope: Scope, value: Term) -> list[str]:
    """The proofs that a function is differentiable at its argument."""
    argument = value.args[0]
    conditions = []
    if isinstance(value, Log | Root | Power):
        conditions = [Compare(argument, ">")]
    elif isinstance(value, Reciprocal):
        conditions = [Compare(argument, "!=")]
    elif isinstance(value, Asin):
        conditions = [Compare(sympy.S.One, ">", argument), Compare(argument, ">", sympy.S.NegativeOne)]
    return [evidence.proof_of(scope, condition) for condition in conditions]


def _partial_derivatives(scope: Scope, value: Term) -> list[Expression]:
    """The partial derivatives as the library's lemma writes them, before the kernel simplifies them."""
    arguments = value.args[:1] if isinstance(value, Root) else value.args
    values = {
        sympy.Symbol(f"x{place}", real=True): plain(scope, part) for place, part in enumerate(arguments)
    }
    general = value.func(*values, *value.args[len(arguments) :])
    return [restated(scope, partial, values) for partial in general.slopes()]

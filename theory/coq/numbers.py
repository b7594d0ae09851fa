"""Facts about numbers. Coq's `interval` computes each again, and takes no enclosure from Arb."""

import sympy
from flint import fmpq

from theory.coq import evidence, ties
from theory.coq.expressions import Expression, rewriting, rewritten
from theory.coq.scope import Scope
from theory.coq.syntax import by, given
from theory.language import arithmetic
from theory.language.formulas import Unsupported
from theory.language.functions.counting import Binomial, Factorial, Harmonic
from theory.language.functions.piecewise import Choice
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Asin
from theory.language.logic import Compare, parts_in
from theory.language.terms import Binder
from theory.reals.evaluation import Evaluator, decide
from theory.reals.ties import as_term

_PRECISIONS = (40, 160, 640)
"""The bits at which Arb is asked to decide a fact. Coq's enclosures are wider, so it gets twice as many."""


def confirmed(scope: Scope, fact: Compare) -> str:
    """The proof of a true comparison of two numbers."""
    statement = scope.proposition(fact)
    if fact.gap.is_Rational:
        return evidence.proof_of(scope, fact)
    if fact.relation in ("integer", "fractional"):
        raise Unsupported("its proof computes whether a number is an integer")
    for strict in (Compare(fact.left, ">", fact.right), Compare(fact.right, ">", fact.left)):
        if decide(strict, {}):
            return by(
                given([by(_numerically(scope, strict), scope.proposition(strict))], "algebra"), statement
            )
    return by(given([ties.vanishing(scope, fact.gap, confirmed)], "algebra"), statement)


def require_computable(parts: tuple[sympy.Basic, ...]) -> None:
    for part in parts:
        if isinstance(part, Asin | Binder | Binomial | Choice | Factorial | Harmonic):
            raise Unsupported(
                f"its proof computes a value of {type(part).__name__}, as Coq's intervals cannot"
            )


def _numerically(scope: Scope, fact: Compare) -> str:
    require_computable(parts_in(fact))
    floors = [_floor(scope, part) for part in parts_in(fact) if isinstance(part, Floor)]
    return "; ".join([*rewriting(*floors), f"numerically {2 * _bits(fact)}%positive"])


def _bits(fact: Compare) -> int:
    for bits in _PRECISIONS:
        with arithmetic.precision(bits):
            evaluator = Evaluator({})
            if evaluator.truth(fact):
                if any(isinstance(evaluator.value(part), arithmetic.Tower) for part in parts_in(fact)):
                    break
                return bits
    raise Unsupported("its proof compares numbers that are too close or too large for Coq's intervals")


def _floor(scope: Scope, value: Floor) -> Expression:
    (argument,) = value.args
    with arithmetic.precision(_PRECISIONS[-1]):
        whole = Evaluator({}).value(value)
    if not isinstance(whole, fmpq):
        raise Unsupported(
            "its proof takes the floor of a number that is too close to an integer, or too large"
        )
    below = as_term(whole)
    bounds = [
        confirmed(scope, Compare(argument, ">=", below)),
        confirmed(scope, Compare(below + 1, ">", argument)),
    ]
    return rewritten(scope, scope.code(value), below, f"apply floor_between; {given(bounds, 'algebra')}")

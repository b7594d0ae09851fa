"""A combination as a sentence: "the difference is (x - y)² + (x - 1)(y - 1) ≥ 0"."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy

from theory.kernel.rules import Summand
from theory.language.logic import Compare
from theory.language.notation import written
from theory.language.terms import Term
from theory.prose.sentences import Phrase

Shown = Callable[[Compare], Term]


def sum_of(summands: Sequence[Summand], shown: Shown, scale: sympy.Rational = sympy.S.One) -> sympy.Expr:
    """The summands over `scale`, each as a product, in their own order and with nothing multiplied out."""
    products = []
    for weight, factors in summands:
        number, rest = (weight / scale).as_coeff_Mul()
        counts = {factor: factors.count(factor) * (1 + (factor.relation == "!=")) for factor in factors}
        parts = [_power(written(shown(factor)), count) for factor, count in counts.items()]
        parts = [part for part in (number, *sympy.Mul.make_args(written(rest)), *parts) if part != 1]
        products.append(_joined(parts, bracketed=len(summands) > 1))
    return sympy.Add(*products, evaluate=False)


def _power(base: sympy.Expr, count: int) -> sympy.Expr:
    return base if count == 1 else sympy.Pow(base, count, evaluate=False)


def _joined(parts: Sequence[sympy.Expr], *, bracketed: bool) -> sympy.Expr:
    if len(parts) == 1 and parts[0].is_Add and bracketed:
        return Bracketed(parts[0])
    return sympy.Mul(*parts, evaluate=False)


class Bracketed(sympy.Function):
    """A sum that keeps its brackets within another, since it is known to be positive as a whole."""

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.args[0])}\right)"


def difference(goal: Compare, denial: Compare, summands: Sequence[Summand], shown: Shown) -> Phrase | None:
    """The sentence for a contradiction in which `denial`, the negation of `goal`, stands only linearly."""
    own = [summand for summand in summands if denial in summand.factors]
    rest = [summand for summand in summands if denial not in summand.factors]
    if (
        not own
        or any(summand.factors.count(denial) > 1 for summand in own)
        or denial.relation not in (">", ">=")
    ):
        return None
    multipliers = [Summand(weight, tuple(f for f in factors if f != denial)) for weight, factors in own]
    weight, factors = multipliers[0]
    is_number = len(multipliers) == 1 and weight.is_Rational and not factors
    scale = weight if is_number else weight.as_coeff_Mul()[0]
    times: Phrase = [] if is_number else [" times ", sum_of(multipliers, shown, scale)]
    if not rest:
        return ["the difference", *times, " is ", sympy.S.Zero]
    signed = (sympy.Gt if goal.relation == ">" else sympy.Ge)(sum_of(rest, shown, scale), 0, evaluate=False)
    return ["the difference", *times, " is ", signed]


def absurdity(summands: Sequence[Summand], shown: Shown) -> Phrase:
    if not summands:
        return ["that is absurd"]
    return [sum_of(summands, shown), " would be positive, and yet it is ", sympy.S.Zero]

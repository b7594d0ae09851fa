"""A combination as a sentence: "the difference is (x - y)² + (x - 1)(y - 1) ≥ 0"."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy

from theory.kernel.rules import Summand
from theory.language.logic import Compare
from theory.language.notation import written
from theory.language.terms import Term, factors_of
from theory.prose.printing import as_text
from theory.prose.sentences import Phrase

Shown = Callable[[Compare], Term]
_LONGEST_PLAIN = 120
"""Characters in a sum of multiples of known inequalities that is still written out."""
_LONGEST = 500
"""The same for any other identity."""


def is_plain(summands: Sequence[Summand]) -> bool:
    """Whether each summand is a multiple of one comparison at most."""
    return all(
        len(factors) <= 1 and not any(base.is_Add for base, _ in factors_of(weight))
        for weight, factors in summands
    )


def _is_short(total: sympy.Expr, summands: Sequence[Summand]) -> bool:
    return len(as_text(total)) <= (_LONGEST_PLAIN if is_plain(summands) else _LONGEST)


def _in_words(summands: Sequence[Summand]) -> str:
    kind = "multiples" if is_plain(summands) else "squares and products"
    return f"a sum of {kind} of what we know, in {len(summands)} terms"


def means(summands: Sequence[Summand], shown: Shown) -> Phrase:
    """What a conclusion is drawn from."""
    total = sum_of(summands, shown)
    if _is_short(total, summands):
        return ["from ", total]
    return ["by adding up"] if is_plain(summands) else [f"from {_in_words(summands)},"]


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
    total = sum_of(rest, shown, scale)
    if not _is_short(total, rest):
        if is_number and is_plain(rest):
            return ["it follows by adding up what we know"]
        sign = "positive" if goal.relation == ">" else "not negative"
        return ["the difference", *times, f" is {_in_words(rest)}, and so is {sign}"]
    signed = (sympy.Gt if goal.relation == ">" else sympy.Ge)(total, 0, evaluate=False)
    return ["the difference", *times, " is ", signed]


def absurdity(summands: Sequence[Summand], shown: Shown) -> Phrase:
    if not summands:
        return ["that is absurd"]
    total = sum_of(summands, shown)
    subject = total if _is_short(total, summands) else f"{_in_words(summands)},"
    return [subject, " would be positive, and yet it is ", sympy.S.Zero]

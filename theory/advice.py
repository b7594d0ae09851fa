"""Help with a claim once it has a verdict: its best constant, and the hypotheses that it does not need."""

from dataclasses import dataclass

import sympy

from theory.checker import check
from theory.checker.contest import is_refuted
from theory.claim import Claim
from theory.kernel.problem import Problem
from theory.language.formulas import Unsupported, with_values
from theory.result import Result
from theory.verdict import Verdict

_EXPONENTS = (0, 1, -1, 3, -3, 8, -8, 20, -20, -60, 60)
LARGEST_CONSTANT = 2 ** max(_EXPONENTS)
_BISECTIONS = 24
_BISECTIONS_FOR_OBJECTS = 6
"""A search over matrices or sequences is slow, and does not close in on the extreme."""
_MARGINS = (10**5, 10**3, 10, 1)
_LARGEST_DENOMINATOR = 100
_MOST_CLOSED_FORMS = 2


@dataclass(frozen=True)
class BestConstant:
    """The claim is refuted with the constant `refuted`, and proved with `proved`: the best lies between them.

    Either is None where no such value was found. `proof` is the result for `proved`.
    """

    constant: sympy.Symbol
    refuted: sympy.Expr | None
    proved: sympy.Expr | None
    proof: Result | None

    def __str__(self) -> str:
        refuted = "no value was refuted" if self.refuted is None else f"refuted at {self.refuted.evalf(8)}"
        proved = "no value was proved" if self.proved is None else f"proved at {self.proved}"
        return f"{self.constant}: {refuted}, {proved}"

    def _repr_latex_(self) -> str | None:
        return self.proof._repr_latex_() if self.proof else None


def best_constant(claim: Claim, constant: sympy.Symbol | None = None) -> BestConstant:
    """Bracket the positive value of `constant` at which `claim` turns true, and prove it there or nearby.

    >>> x, y = sympy.symbols("x y")
    >>> best_constant(Claim("square", (x + y) ** 2 <= x**2 + y**2)).proved
    2

    Args:
        claim: a claim about numbers, sequences, random variables or matrices, with no `quantities`.
        constant: one of its symbols. By default it is the one in `exists`, or else a new factor C on the
            larger side. Values from 2^-60 to 2^60 are tried.
    """
    if not isinstance(claim, Claim) or not isinstance(constant, sympy.Symbol | None):
        raise TypeError(f"best_constant takes a Claim and a sympy symbol, not {claim!r} and {constant!r}")
    if not claim.is_free:
        raise ValueError(f"{claim.id} is about an object, so no search can refute a value of its constant")
    if constant is None:
        claim, constant = (claim, claim.exists[0]) if claim.exists else _with_factor(claim)
    if constant not in claim.variables:
        raise ValueError(f"{constant} does not occur in {claim.id}")
    if set(claim.exists) - {constant}:
        raise ValueError(f"{claim.id} has other constants than {constant}: give them values first")
    try:
        return _bracketed(_Family(claim, constant))
    except Unsupported as error:
        raise ValueError(f"{claim.id} is not checked: {error}") from error


def unneeded_hypotheses(claim: Claim) -> list[str]:
    """The names of hypotheses that can all be dropped, with `claim` still proved.

    >>> x = sympy.Symbol("x")
    >>> unneeded_hypotheses(Claim("square", x**2 + 1 >= 2 * x, {"positive": x > 0}))
    ['positive']

    Args:
        claim: a claim that `check` proves.
    """
    verdict = check(claim, certificate=False).verdict
    if verdict != Verdict.PROVED:
        raise ValueError(f"{claim.id} is {verdict}; only a proof can do without a hypothesis")
    kept = dict(claim.given)
    for name in claim.given:
        fewer = {other: formula for other, formula in kept.items() if other != name}
        if check(claim.replace(given=fewer), certificate=False).verdict == Verdict.PROVED:
            kept = fewer
    return [name for name in claim.given if name not in kept]


def _with_factor(claim: Claim) -> tuple[Claim, sympy.Symbol]:
    statement = claim.statement
    if not isinstance(statement, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt):
        raise ValueError(f"{claim.id} is not one inequality, so name the symbol that is its constant")
    name = "C"
    while name in map(str, claim.variables):
        name += "'"
    factor = sympy.Symbol(name, positive=True)
    relation = sympy.Lt if statement.rel_op in "<>" else sympy.Le
    larger = sympy.Mul(factor, *sympy.Mul.make_args(statement.gts), evaluate=False)
    return claim.replace(statement=relation(statement.lts, larger, evaluate=False)), factor


class _Family:
    """A claim at each value of its constant."""

    def __init__(self, claim: Claim, constant: sympy.Symbol) -> None:
        self.claim = claim
        self.constant = constant
        self.bisections = _BISECTIONS if claim.is_scalar else _BISECTIONS_FOR_OBJECTS
        self._last: dict[sympy.Expr, sympy.Expr] = {}

    def at(self, value: sympy.Expr) -> Claim:
        values = {self.constant: value}
        given = {name: with_values(formula, values) for name, formula in self.claim.given.items()}
        statement = with_values(self.claim.statement, values)
        return self.claim.replace(
            statement=statement, given=given, exists=(), witness=None, expect=None, finding=None
        )

    def is_refuted(self, value: sympy.Expr) -> bool:
        return is_refuted(Problem(self.at(value)), seed=0, memory=self._last)


def _bracketed(family: _Family) -> BestConstant:
    bad = good = None
    for value in (sympy.Integer(2) ** exponent for exponent in _EXPONENTS):
        if family.is_refuted(value):
            bad = value
        elif good is None:
            good = value
        if bad is not None and good is not None:
            return _proved_near(family, *_bisect(family, bad, good))
    proof = None if good is None else check(family.at(good))
    if proof is None or proof.verdict != Verdict.PROVED:
        return BestConstant(family.constant, bad, None, None)
    return BestConstant(family.constant, bad, good, proof)


def _bisect(
    family: _Family, bad: sympy.Rational, good: sympy.Rational
) -> tuple[sympy.Rational, sympy.Rational]:
    while abs(good - bad) * 2**family.bisections > good:
        middle = (good + bad) / 2
        if max(good / bad, bad / good) > 4:  # bisect the exponent first
            middle = sympy.Integer(2) ** int(sympy.log(good * bad, 4).evalf().round())
        if family.is_refuted(middle):
            bad = middle
        else:
            good = middle
    return bad, good


def _proved_near(family: _Family, bad: sympy.Rational, good: sympy.Rational) -> BestConstant:
    """Try a closed form in the bracket, and then decimals ever further on the safe side."""
    side = 1 if good > bad else -1
    decimals = [_decimal_beyond(good, side, margin) for margin in _MARGINS]
    for value in [*_closed_forms(bad, good), *decimals]:
        result = check(family.at(value))
        if result.verdict == Verdict.PROVED:
            return BestConstant(family.constant, bad, value, result)
        if result.verdict == Verdict.REFUTED and side * (value - bad) > 0:
            bad = value
    return BestConstant(family.constant, bad, None, None)


def _decimal_beyond(value: sympy.Rational, side: int, margin: int) -> sympy.Rational:
    """A short decimal that lies about one part in `margin` beyond `value`."""
    rounding = sympy.ceiling if side > 0 else sympy.floor
    unit = sympy.Integer(10) ** int(sympy.floor(sympy.log(value, 10).evalf())) / (10 * margin)
    return rounding(value * (1 + sympy.Rational(1, 2 * margin)) ** side / unit) * unit


def _closed_forms(bad: sympy.Rational, good: sympy.Rational) -> list[sympy.Expr]:
    """Small fractions, their roots, and their multiples of e, 1/e and log 2, that lie within the bracket."""
    width = abs(good - bad)
    most = min(_LARGEST_DENOMINATOR, int((good / width) ** sympy.Rational(1, 3)) + 1)
    units = (sympy.E, 1 / sympy.E, sympy.log(2), 1 / sympy.log(2))
    forms = [sympy.root((good**degree).limit_denominator(most), degree) for degree in (1, 2, 3)]
    forms += [sympy.Rational((good / unit).evalf(20)).limit_denominator(most) * unit for unit in units]
    return [form for form in dict.fromkeys(forms) if abs(form - good) <= 2 * width][:_MOST_CLOSED_FORMS]

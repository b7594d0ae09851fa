"""Claims of the form "there is a constant C such that": finds one, or a family along which none works."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, product

import sympy

from theory.checker.contest import Contest, is_refuted
from theory.checker.families import refuting_family
from theory.claim import Claim
from theory.kernel.problem import Problem
from theory.language.formulas import Unsupported
from theory.language.logic import FALSE, all_of, conjuncts, variables_in
from theory.result import Result
from theory.verdict import Verdict

_SIZES = (1, 2, 4, 10, 100, 10**4, 10**9)
_MOST_PROOF_ATTEMPTS = 3
_MOST_CONSTANTS = 3
Constants = Mapping[sympy.Symbol, sympy.Rational]


def with_constants(claim: Claim, scale: int, seed: int, *, certificate: bool) -> Result:
    if len(claim.exists) > _MOST_CONSTANTS:
        raise Unsupported(f"at most {_MOST_CONSTANTS} constants are searched for")
    family = refuting_family(claim, scale) if claim.is_free else None
    if family is not None:
        return family
    unrefuted = (
        values
        for values in _candidates(claim)
        if not (claim.is_free and is_refuted(Problem(claim, constants=values), seed))
    )
    for values in islice(unrefuted, _MOST_PROOF_ATTEMPTS):
        result = Contest(claim, scale, seed, certificate=certificate, constants=values).result()
        if result.verdict == Verdict.PROVED:
            return result
        if result.verdict == Verdict.ILL_POSED and not _bear_on_domain(claim):
            return result
    return Result(
        claim,
        Verdict.UNDECIDED,
        "No constant was proved to work, and no family was found that defeats them all.",
    )


def _candidates(claim: Claim) -> Iterator[Constants]:
    """Ever larger or smaller values that the constants are allowed to have."""
    seen = []
    for size in map(sympy.Integer, _SIZES):
        for chosen in product((size, 1 / size, -size), repeat=len(claim.exists)):
            values = dict(zip(claim.exists, chosen, strict=True))
            with suppress(Unsupported):
                if values not in seen and Problem(claim, constants=values).hypotheses != FALSE:
                    seen.append(values)
                    yield values


def _bear_on_domain(claim: Claim) -> bool:
    """Whether other constants could change the hypotheses, or where the statement is defined."""
    problem = Problem(claim)
    domain = all_of(*(part for part in conjuncts(problem.goal) if part in conjuncts(problem.broken)))
    unclear = not claim.statement.is_Relational or FALSE in (problem.goal, problem.broken)
    return unclear or not variables_in(all_of(problem.hypotheses, domain)).isdisjoint(claim.exists)

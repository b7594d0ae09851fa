"""Runs a measurement under Hypothesis, steered towards a high ratio of measured to bound."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import hypothesis
from hypothesis.strategies import SearchStrategy

from numerics.probing.assessment import assess
from numerics.probing.cases import Case
from theory.claim import Claim, Values
from theory.verdict import Verdict

_LONGEST_LABEL = 2000  # characters: enough for a small network, and still fit for a page


class _Broken(Exception):
    """Tells Hypothesis that a draw breaks a claim, and is to be shrunk."""


def steer(
    claims: Sequence[Claim],
    over: SearchStrategy[Any],
    measure: Callable[[Any], Values],
    *,
    examples: int,
    seed: int,
) -> list[Case]:
    """The cases drawn. If one breaks a claim not known to be false, it is shrunk and comes first.

    Where `over` draws floats, text or large integers, the cases depend on more than the seed: Hypothesis also
    tries the literals of the user's imported modules.
    """
    cases: list[Case] = []
    violations: list[Case] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        derandomize=False,
        deadline=None,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink),
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        report_multiple_bugs=False,
    )
    @hypothesis.given(over)
    def attempt(drawn: Any) -> None:
        case = Case(measure(drawn), "generated")
        for claim in claims:
            assessed = assess(claim, case.values)
            if assessed is None:
                continue
            if assessed.violated and claim.expect != Verdict.REFUTED:
                label = " ".join(repr(drawn).split())
                violations.append(replace(case, label=label[:_LONGEST_LABEL]))
                raise _Broken
            if assessed.sides:
                smaller, larger = assessed.sides
                if math.isfinite(smaller - larger):
                    hypothesis.target(smaller - larger, label=claim.id)
        if not violations:
            cases.append(case)

    with suppress(_Broken):
        attempt()
    return violations[-1:] + cases

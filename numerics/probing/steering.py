"""Runs a measurement under Hypothesis, steered towards a high ratio of measured to bound."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import hypothesis
from hypothesis.strategies import SearchStrategy

from numerics.probing.assessment import assess
from numerics.probing.cases import Case
from theory.claim import Claim, Values
from theory.verdict import Verdict

Measured = Values | Case | Iterator[Values | Case]
Measure = Callable[[Any], Measured]
"""Takes a drawn object. It returns one measurement, or yields several."""

PHASES = (hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink)
_LONGEST_LABEL = 2000  # characters: enough for a small network, and still fit for a page


class _Broken(Exception):
    """Tells Hypothesis that a draw breaks a claim, and is to be shrunk."""


def steer(
    claims: Sequence[Claim],
    over: SearchStrategy[Any],
    measure: Measure,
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
        phases=PHASES,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        report_multiple_bugs=False,
    )
    @hypothesis.given(over)
    def attempt(drawn: Any) -> None:
        measured = _cases(measure(drawn))
        for claim in claims:
            ratios = []
            for place, case in enumerate(measured):
                counts = case.counts_for(claim) and not case.planted
                assessed = assess(claim, case.values) if counts else None
                if assessed and assessed.violated:
                    measured[place] = replace(case, label=_described(drawn)[:_LONGEST_LABEL])
                    if claim.expect != Verdict.REFUTED:
                        violations.append(measured[place])
                        raise _Broken
                if assessed and assessed.sides and not assessed.vacuous:
                    smaller, larger = assessed.sides
                    ratios.append(smaller - larger)
            if ratios and math.isfinite(max(ratios)):
                hypothesis.target(max(ratios), label=claim.id)
        if not violations:
            cases.extend(measured)

    with suppress(_Broken):
        attempt()
    return violations[-1:] + cases


def _cases(measured: Measured) -> list[Case]:
    listed = list(measured) if isinstance(measured, Iterator) else [measured]
    return [each if isinstance(each, Case) else Case(each, "generated") for each in listed]


def _described(drawn: Any) -> str:
    """Its `repr` on one line. That of a torch module omits the weights, so they are added."""
    if hasattr(drawn, "state_dict"):
        weights = {name: tensor.tolist() for name, tensor in drawn.state_dict().items()}
        return " ".join(f"{drawn!r} with {weights}".split())
    if isinstance(drawn, tuple) and any(hasattr(part, "state_dict") for part in drawn):
        return f"({', '.join(map(_described, drawn))})"
    return " ".join(repr(drawn).split())

"""Ratios and figures of measured against bound."""

import textwrap
from collections.abc import Iterable, Sequence

import sympy

from numerics.exhibits import Plot, Series
from numerics.probing.description import ratio
from numerics.probing.evidence import Group
from numerics.probing.outcome import Outcome
from theory.claim import Claim
from theory.verdict import Verdict

STANDING = (Verdict.PROVED, Verdict.TESTED)
_FEWEST_POINTS = 6  # fewer are read more easily from the table
_LARGEST_LOG_RATIO = 6  # beyond it, a ratio mostly measures rounding or the tail of an exponential
_LARGEST_TOLERANCE = 0.01  # a constant bound up to this is the room that a test leaves for its own error
_AXIS_WIDTH = 44  # characters that fit along the shorter axis
_OVERHANG = 0.1  # of the line of equality, in orders of magnitude
_LEAST_SLACK = 1e-3  # an attained bound has none, which a logarithmic axis cannot show
_DIGITS_RANKED = 6  # as in results.json, so that rounding does not reorder attained bounds


def shown_ratio(outcome: Outcome, group: Group | None = None) -> str:
    """The highest ratio of an outcome or of one of its groups, or nothing where it would say nothing."""
    log10 = (group or outcome).log10_ratio
    if log10 is None or _is_tolerance(outcome.claim):
        return ""
    if log10 > _LARGEST_LOG_RATIO:
        return f"over {ratio(_LARGEST_LOG_RATIO)}"
    return f"under {ratio(-_LARGEST_LOG_RATIO)}" if log10 < -_LARGEST_LOG_RATIO else ratio(log10)


def scatter(outcome: Outcome) -> list[Plot]:
    """Each case's two sides, beside the line on which they are equal; nothing if that would show little."""
    clouds: dict[str, list[tuple[float, float]]] = {}
    for group in outcome.groups:
        drawn = [(low, high) for low, high in group.sides if abs(low - high) <= _LARGEST_LOG_RATIO]
        clouds.setdefault(group.name, []).extend(drawn)
    points = {point for cloud in clouds.values() for point in cloud}
    bounds = {high for _, high in points}
    if len(points) < _FEWEST_POINTS or len(bounds) == 1:
        return []
    series = [
        Series(name, [high for _, high in cloud], [low for low, _ in cloud], "points")
        for name, cloud in clouds.items()
        if cloud
    ]
    ends = [min(bounds) - _OVERHANG, max(bounds) + _OVERHANG]
    series.append(Series("equality", ends, ends, "dashed"))
    claim = outcome.claim
    caption = (
        "A point above the dashed line breaks the statement. Cases that are vacuous, or whose sides are more "
        f"than {_LARGEST_LOG_RATIO} orders of magnitude apart, are left out."
    )
    labels = (
        _axis(claim, claim.statement.gts, f"the bound of {claim.source or claim.id}"),
        _axis(claim, claim.statement.lts, f"what {claim.source or claim.id} bounds"),
    )
    return [Plot(claim.id, *labels, series, caption=caption)]


def ranked(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """The bounds that stand and were measured, the tightest first."""
    standing = [outcome for outcome in outcomes if outcome.verdict in STANDING and shown_ratio(outcome)]
    return sorted(standing, key=lambda outcome: round(_slack(outcome), _DIGITS_RANKED))


def overview(outcomes: Sequence[Outcome]) -> list[Plot]:
    """How far below each of the `ranked` bounds the measurements stayed."""
    if len(outcomes) < _FEWEST_POINTS:
        return []
    slack = [min(max(_slack(outcome), _LEAST_SLACK), _LARGEST_LOG_RATIO) for outcome in outcomes]
    series = Series("least slack found", range(1, len(slack) + 1), slack, "points")
    attained = 1 - 10**-_LEAST_SLACK
    return [
        Plot(
            "How close the measurements came to each bound",
            "bounds from the tightest to the loosest, by their rows in the table",
            "log₁₀ of bound / measured, in the closest case",
            [series],
            log_y=True,
            caption=f"Bounds that were attained to {attained:.1%} or better are drawn at {_LEAST_SLACK}, and "
            f"none is drawn above {_LARGEST_LOG_RATIO}.",
        )
    ]


def _slack(outcome: Outcome) -> float:
    return -(outcome.log10_ratio or 0.0)


def _is_tolerance(claim: Claim) -> bool:
    bound = claim.statement.gts
    return bool(bound.is_Number and bound <= _LARGEST_TOLERANCE)


def _axis(claim: Claim, side: sympy.Expr, otherwise: str) -> str:
    """The meaning of a side that is one quantity, or else its formula if that is short and plain."""
    formula = str(side)
    is_plain = len(formula) <= _AXIS_WIDTH and "\\" not in formula
    name = claim.quantities.get(side, formula if is_plain else otherwise)
    return textwrap.fill(f"log₁₀ of {name}", _AXIS_WIDTH, max_lines=3, placeholder=" …")

"""Figures of measured against bound."""

import math
from collections.abc import Iterable, Sequence

from numerics.exhibits import Plot, Series
from numerics.probing.outcome import Outcome
from theory.verdict import Verdict

STANDING = (Verdict.PROVED, Verdict.TESTED)
_FEWEST_POINTS = 6  # fewer are read more easily from the table
_SMALLEST_LOG = -18  # a measured side below 1e-18 is a rounded zero, and would stretch the axis
_OVERHANG = 0.1  # of the line of equality, in orders of magnitude
_LEAST_SLACK = 1e-3  # an attained bound has none, which a logarithmic axis cannot show
_DIGITS_RANKED = 6  # as in results.json, so that rounding does not reorder attained bounds


def scatter(outcome: Outcome) -> list[Plot]:
    """Each case's two sides, beside the line on which they are equal; nothing if there are too few."""
    clouds: dict[str, list[tuple[float, float]]] = {}
    for group in outcome.groups:
        drawn = [(low, high) for low, high in group.sides if low > _SMALLEST_LOG and math.isfinite(high)]
        clouds.setdefault(group.name, []).extend(drawn)
    points = {point for cloud in clouds.values() for point in cloud}
    if len(points) < _FEWEST_POINTS:
        return []
    series = [
        Series(name, [high for _, high in cloud], [low for low, _ in cloud], "points")
        for name, cloud in clouds.items()
        if cloud
    ]
    bounds = [high for _, high in points]
    top = max(low for low, _ in points)
    ends = [min(min(bounds), top) - _OVERHANG, min(max(bounds), top) + _OVERHANG]
    series.append(Series("equality", ends, ends, "dashed"))
    caption = "A point above the dashed line breaks the statement."
    return [
        Plot(outcome.claim.id, "log10 of the bound", "log10 of the measured side", series, caption=caption)
    ]


def ranked(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """The bounds that stand and were measured, the tightest first."""
    measured = [outcome for outcome in outcomes if outcome.log10_ratio is not None]
    standing = [outcome for outcome in measured if outcome.verdict in STANDING]
    return sorted(standing, key=lambda outcome: round(_slack(outcome), _DIGITS_RANKED))


def overview(outcomes: Sequence[Outcome]) -> list[Plot]:
    """How far below each of the `ranked` bounds the measurements stayed."""
    if len(outcomes) < _FEWEST_POINTS:
        return []
    slack = [max(_slack(outcome), _LEAST_SLACK) for outcome in outcomes]
    series = Series("least slack found", range(1, len(slack) + 1), slack, "points")
    attained = 1 - 10**-_LEAST_SLACK
    return [
        Plot(
            "How close the measurements came to each bound",
            "row of the table",
            "orders of magnitude below the bound",
            [series],
            log_y=True,
            caption=f"Bounds that were attained to {attained:.1%} or better are drawn at {_LEAST_SLACK}.",
        )
    ]


def _slack(outcome: Outcome) -> float:
    return -(outcome.log10_ratio or 0.0)

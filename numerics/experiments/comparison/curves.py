"""The parts of a report on training itself: the choice of beta, learning curves and singular values."""

from typing import Any

import torch

from nets.regularisers.layers import layers_of, matrices
from numerics.exhibits import Plot, Series, Table
from numerics.experiments.comparison.protocol import LINEAR, Comparison
from numerics.experiments.comparison.takeaways import longer
from numerics.experiments.comparison.trials import SKIP
from numerics.experiments.report import Section

_FLAT_FROM = 0.8
"""The share of the steps after which a validation curve should be flat."""


def section(comparison: Comparison, heading: str = "Training") -> Section:
    if not comparison.betas:
        return Section(heading, ["Every run diverged."])
    return Section(heading, [_convergence(comparison), _learning(comparison), _singular_values(comparison)])


def _convergence(comparison: Comparison) -> str:
    curves = [network.outcome.values["curve"]["validation"] for network in comparison.firsts()]
    fall = max(1 - curve[-1] / curve[int(_FLAT_FROM * (len(curve) - 1))] for curve in curves)
    return (
        f"Over the last {1 - _FLAT_FROM:.0%} of the steps, no validation curve below falls by more than "
        f"{max(fall, 0):.1%}. But a falling learning rate flattens any curve. {longer(comparison).text}"
    )


def tuning(comparison: Comparison) -> Table:
    rows = []
    for method, grid in comparison.design.grids.items():
        cells = [
            f"{run.config.beta:g}: " + ("diverged" if run.diverged else f"{run.values['validation']:.4g}")
            for run in comparison.tuning
            if run.config.method == method
        ]
        beta = comparison.betas.get(method)
        at_an_end = " (an end of the grid)" if beta in (min(grid), max(grid)) else ""
        rows.append((method, *cells, "none" if beta is None else f"{beta:g}{at_an_end}"))
    tries = [f"try {number}" for number in range(1, len(rows[0]) - 1)]
    return Table("Validation loss for each β", ("method", *tries, "chosen"), rows)


def _learning(comparison: Comparison) -> Plot:
    task = comparison.task
    monitored = task.validation.thinned(comparison.design.recipe.monitored)
    curves = {network.trial.method: network.outcome.values["curve"] for network in comparison.firsts()}
    series = [Series(method, curve["step"], curve["validation"]) for method, curve in curves.items()]
    linear = task.losses(comparison.baselines[LINEAR], monitored).mean()
    steps = series[0].x
    return Plot(
        "Learning curves",
        "step",
        "validation loss",
        [*series, Series(LINEAR, steps, [linear] * len(steps), "dashed")],
        log_y=True,
        caption=f"At the chosen β and the first seed, on {len(monitored):,} examples.",
    )


def _singular_values(comparison: Comparison) -> Plot:
    models: dict[str, Any] = {network.trial.method: network.model() for network in comparison.firsts()}
    models.pop(SKIP, None)
    models[LINEAR] = comparison.baselines[LINEAR]
    series = []
    for name, model in models.items():
        (weight,) = matrices(layers_of(model)[0])
        values = torch.linalg.svdvals(weight).tolist()
        style: Any = "dashed" if name == LINEAR and len(values) > 1 else "line"
        series.append(Series(name, range(1, len(values) + 1), values, style))
    return Plot(
        "Singular values of the first layer",
        "index",
        "singular value",
        series,
        caption="At the chosen β and the first seed. A kernel is reshaped to one row for each filter.",
    )

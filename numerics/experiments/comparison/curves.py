"""The section of a report on training itself: the choice of beta, learning curves and singular values."""

import torch

from nets.regularisers.layers import layers_of, matrices
from numerics.exhibits import Plot, Series, Table
from numerics.experiments.comparison.protocol import Comparison
from numerics.experiments.report import Section


def section(comparison: Comparison, *, layer: int) -> Section:
    """`layer` is the index of the layer whose singular values are drawn."""
    if not comparison.betas:
        return Section("Training", [_tuning(comparison)])
    plots = [_learning(comparison, part) for part in ("training", "validation")]
    plots.append(_singular_values(comparison, layer))
    return Section("Training", [_tuning(comparison), *plots])


def _tuning(comparison: Comparison) -> Table:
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


def _learning(comparison: Comparison, part: str) -> Plot:
    curves = {network.trial.method: network.outcome.values["curve"] for network in comparison.firsts()}
    return Plot(
        f"Learning curves: {part}",
        "step",
        f"{part} loss, without the penalty",
        [Series(method, curve["step"], curve[part]) for method, curve in curves.items()],
        log_y=True,
        caption=f"At the chosen β and first seed, on up to {comparison.design.recipe.monitored} examples.",
    )


def _singular_values(comparison: Comparison, layer: int) -> Plot:
    series = []
    for network in comparison.firsts():
        (weight,) = matrices(layers_of(network.model())[layer])
        values = torch.linalg.svdvals(weight).tolist()
        series.append(Series(network.trial.method, range(1, len(values) + 1), values))
    return Plot(
        f"Singular values of layer {layer + 1}",
        "index",
        "singular value",
        series,
        caption="At the chosen β and the first seed. A kernel is reshaped to one row for each filter.",
    )

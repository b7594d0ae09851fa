"""Every model gets the same loss, optimiser and schedule, and the same search for its learning rate."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, nn

from nets import capture
from nets.descent import adam, cosine
from numerics.exhibits import Table
from numerics.experiments.intervals import Interval
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import Function, StoredRun, sweep
from numerics.experiments.training import TrainingRun


def relative_errors(estimate: Tensor, truth: Tensor) -> Tensor:
    """|estimate - truth| / |truth| for each row."""
    return (estimate - truth).norm(dim=-1) / truth.norm(dim=-1)


def fit(
    run: TrainingRun,
    model: nn.Module,
    loss: Callable[..., Tensor],
    draw: Callable[[int], Sequence[Tensor]],
    *,
    steps: int,
    learning_rate: float,
    after_step: Callable[[int], object] = lambda step: None,
) -> None:
    """Adam, with a learning rate that falls along a cosine.

    `loss` gets the tensors that `draw(step)` makes on the CPU. Where it can be, the whole step is captured.
    """
    captured = capture.graph_backend(run.device) is not None
    optimiser = adam(model.parameters(), learning_rate, captured=captured)
    rate = cosine(steps)
    run.fit(
        model, optimiser, loss, steps=steps, draw=draw, rate=rate, after_step=after_step, captured=captured
    )


def best(outcomes: Sequence[StoredRun[Any]]) -> StoredRun[Any]:
    """The run with the least validation error."""
    finished = [outcome for outcome in outcomes if not outcome.diverged]
    if not finished:
        raise ValueError(f"every run like {outcomes[0].config} diverged: {outcomes[0].diverged}")
    return min(finished, key=lambda outcome: outcome.values["validation"])


def tuned(
    setup: Setup,
    function: Function[Any],
    trials: Sequence[Any],
    data: Any,
    *,
    rates: Sequence[float],
    seeds: int,
    label: str = "Training",
) -> dict[Any, list[StoredRun[Any]]]:
    """For each trial, one run per seed at the learning rate that validates best on the first seed."""
    grid = [dataclasses.replace(t, learning_rate=rate, seed=setup.seed) for t in trials for rate in rates]
    searched = _groups(sweep(setup, function, grid, data, label=f"{label}, tuning"), len(rates))
    chosen = [
        dataclasses.replace(best(runs).config, seed=setup.seed + k) for runs in searched for k in range(seeds)
    ]
    return dict(zip(trials, _groups(sweep(setup, function, chosen, data, label=label), seeds), strict=True))


def mean(outcomes: Sequence[StoredRun[Any]], key: str) -> Interval:
    """Over seeds. A run that diverged makes the mean unavailable; it is not dropped."""
    return Interval.of(outcome.values.get(key, math.nan) for outcome in outcomes)


def ratio(ours: Sequence[StoredRun[Any]], theirs: Sequence[StoredRun[Any]], key: str = "test") -> Interval:
    """Their error divided by ours, paired by seed."""
    pairs = zip(ours, theirs, strict=True)
    return Interval.of(
        other.values.get(key, math.nan) / one.values.get(key, math.nan) for one, other in pairs
    )


def rate_table(runs: dict[str, list[StoredRun[Any]]], rates: Sequence[float]) -> Table:
    rows = [
        (name, outcomes[0].config.learning_rate, outcomes[0].values["parameters"])
        for name, outcomes in runs.items()
    ]
    caption = f"Each was chosen from {', '.join(map(str, rates))} by the first seed's validation error."
    return Table("Learning rates", ("model", "learning rate", "parameters"), rows, caption)


def _groups(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]

"""Tunes every method with the same budget, repeats the best setting over seeds, and measures all networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from torch import nn

from numerics.experiments.comparison import measures
from numerics.experiments.comparison.measures import Score
from numerics.experiments.comparison.task import Model, Task
from numerics.experiments.comparison.trials import NONE, SKIP, Recipe, RegulariserTrial, train
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import StoredRun, sweep

LINEAR = "best linear"
"""The baseline that every comparison has, and every plot shows."""


@dataclass(frozen=True)
class Design:
    """`grids` holds each method's candidates for beta. A Lipschitz bracket gets `seconds`."""

    recipe: Recipe
    grids: Mapping[str, Sequence[float]]
    seconds: float
    seeds: int = 3

    def __post_init__(self) -> None:
        sizes = {method: len(grid) for method, grid in self.grids.items()}
        if len(set(sizes.values())) != 1:
            raise ValueError(f"every method must try equally many values of beta, not {sizes}")

    @property
    def tries(self) -> int:
        return len(next(iter(self.grids.values())))

    def trial(self, method: str, beta: float, seed: int) -> RegulariserTrial:
        recipe = replace(self.recipe, network="MLP with a skip") if method == SKIP else self.recipe
        return RegulariserTrial(recipe, method, beta, seed)


def grids(centres: Mapping[str, float], ratios: Sequence[float]) -> dict[str, list[float]]:
    """The same multiples of each method's typical beta."""
    return {
        method: [float(f"{centre * ratio:.3g}") for ratio in ratios] for method, centre in centres.items()
    }


@dataclass(frozen=True)
class TrainedNetwork:
    """A run that did not diverge, with its losses and its `measures.certify`."""

    outcome: StoredRun[RegulariserTrial]
    score: Score
    norms: Mapping[str, Any]

    @property
    def trial(self) -> RegulariserTrial:
        return self.outcome.config

    def model(self) -> nn.Module:
        return self.trial.recipe.load(self.outcome.tensors())


@dataclass(frozen=True)
class Comparison:
    """`tuning` has the first seed's runs. `betas` lacks a method whose candidates all diverged.

    `longer` is the first run without a regulariser, repeated with twice the steps to test its convergence.
    """

    design: Design
    task: Task
    tuning: Sequence[StoredRun[RegulariserTrial]]
    betas: Mapping[str, float]
    networks: Sequence[TrainedNetwork]
    baselines: Mapping[str, Model] = field(default_factory=dict)
    longer: StoredRun[RegulariserTrial] | None = None

    @cached_property
    def baseline_scores(self) -> dict[str, Score]:
        return {name: Score.of(model, self.task) for name, model in self.baselines.items()}

    @property
    def methods(self) -> list[str]:
        return [NONE, *self.design.grids]

    def chosen(self, method: str) -> list[TrainedNetwork]:
        """The method's networks at its chosen beta, one for each seed that did not diverge."""
        setting = (method, self.betas.get(method))
        return [each for each in self.networks if (each.trial.method, each.trial.beta) == setting]

    def firsts(self) -> list[TrainedNetwork]:
        """One network for each method, at the first seed."""
        return [self.chosen(method)[0] for method in self.betas]

    def scores(self, name: str) -> dict[int, Score]:
        """By seed, for a method at its chosen beta, or for a baseline, which is the same at every seed."""
        if name in self.baselines:
            return {each.trial.seed: self.baseline_scores[name] for each in self.networks}
        return {each.trial.seed: each.score for each in self.chosen(name)}

    def mean_score(self, method: str) -> Score:
        """Each example's loss, averaged over the seeds."""
        networks = self.chosen(method)
        training = np.mean([each.score.training for each in networks], axis=0)
        return Score(self.task, training, np.mean([each.score.test for each in networks], axis=0))


def compare(setup: Setup, design: Design, task: Task, baselines: Mapping[str, Model]) -> Comparison:
    candidates = [
        design.trial(method, beta, setup.seed)
        for method, grid in {NONE: [0.0], **design.grids}.items()
        for beta in grid
    ]
    tuning = sweep(setup, train, candidates, task, label="Choosing beta")
    betas = choose(tuning)
    repeats = [
        design.trial(method, beta, setup.seed + offset)
        for method, beta in betas.items()
        for offset in range(1, design.seeds)
    ]
    repeated = sweep(setup, train, repeats, task, label="Further seeds")
    doubled = replace(design.recipe, steps=2 * design.recipe.steps, halve_every=2 * design.recipe.halve_every)
    (longer,) = sweep(setup, train, [replace(candidates[0], recipe=doubled)], task, label="Twice as long")
    trained = [outcome for outcome in (*tuning, *repeated) if not outcome.diverged]
    recipes = [outcome.config.recipe for outcome in trained]
    scores = sweep(setup, measures.score, recipes, task, label="Testing", parents=trained)
    norms = sweep(
        setup,
        measures.certify,
        [measures.Certification(recipe, design.seconds) for recipe in recipes],
        task.training.thinned(measures.JACOBIAN_INPUTS).inputs.clone(),
        label="Certifying",
        parents=trained,
    )
    networks = []
    for outcome, scored, norm in zip(trained, scores, norms, strict=True):
        losses = scored.tensors()
        score = Score(task, losses["training"].numpy(), losses["test"].numpy())
        networks.append(TrainedNetwork(outcome, score, norm.values))
    return Comparison(design, task, tuning, betas, networks, baselines, longer)


def choose(tuning: Sequence[StoredRun[RegulariserTrial]]) -> dict[str, float]:
    """Each method's beta of least validation loss. The test set has no say."""
    best: dict[str, StoredRun[RegulariserTrial]] = {}
    for outcome in tuning:
        if not outcome.diverged:
            rival = best.get(outcome.config.method, outcome)
            best[outcome.config.method] = min(rival, outcome, key=lambda run: run.values["validation"])
    return {method: outcome.config.beta for method, outcome in best.items()}

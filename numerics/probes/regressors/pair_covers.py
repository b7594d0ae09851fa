"""Lemma 2 on samples, the term C against exact probabilities, and Theorem 3 against a hostile learner."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.stats import binom

from numerics.covering import Sample
from numerics.exhibits import Exhibit, Table
from numerics.probes.regressors.gap_bounds import SENSORS
from numerics.probing import Case, Run, study
from theory.papers.regressors.claims import generalisation_bound as general
from theory.papers.regressors.claims import inverse_problems as inverse
from theory.papers.regressors.constants import C, K, L, M, P, delta, eta, m, spread, spread_repaired, zeta
from theory.papers.regressors.quantities import dx, dy, gap


@study(inverse.lemma_2_counted)
def covers_of_pairs(run: Run) -> Iterator[Case | Exhibit]:
    generator = torch.Generator().manual_seed(run.seed)
    rows: list[list[Any]] = []
    for name, sensor in SENSORS.items():
        x, y = sensor.sample(run.size(600, 2000), generator=generator)
        blocks = (sensor.dimension, 1)
        graph = Sample(torch.hstack([x, y]), blocks=blocks)
        mixed = Sample(torch.hstack([x, y.flip(0)]), blocks=blocks)  # each x with the y of another
        for diameter in (0.25, 0.125, 0.0625):
            setting = {L: sensor.lipschitz, eta: sensor.noise, delta: diameter}
            printed, repaired = (float(size.subs(setting)) / 2 for size in (spread, spread_repaired))
            signals = sensor.signals.covering(diameter / 2).upper
            pairs = graph.covering(repaired).lower
            # The sample is rounded, so its counts enter as floats, which cannot refute.
            yield Case(
                {inverse.pair_cover: float(pairs), inverse.signal_cover: float(signals)}, "sampled", name
            )
            counts = [mixed.covering(printed).lower, graph.covering(printed).lower, pairs]
            rows.append([name, diameter, signals, *counts])
    yield Table(
        "Both sides of Lemma 2",
        [
            "problem",
            "δ",
            "X, at most",
            "X × Y, at least",
            "pairs, at least",
            "pairs at the repaired radius, at least",
        ],
        rows,
        caption="The count for X is an upper bound for the whole space. The others are packings of "
        "samples, and so lower bounds for their spaces. Wherever one exceeds the count for X, that reading "
        "of the lemma fails.",
    )


@study(inverse.lemma_2_repaired, inverse.lemma_2_spread)
def distances_of_pairs(run: Run) -> Iterator[Case]:
    generator = torch.Generator().manual_seed(run.seed)
    for (name, sensor), claim in product(SENSORS.items(), (inverse.lemma_2_repaired, inverse.lemma_2_spread)):
        signals, readings = sensor.sample(run.size(15, 100), 2, generator=generator)
        for x, y in zip(signals, readings, strict=True):
            clean = sensor.forward(x)
            to_centre = claim is inverse.lemma_2_repaired
            if to_centre:
                y[1] = clean[1]
            ends = {dx: x, dy: y, inverse.clean: clean, inverse.noise: y - clean}
            values = {symbol: float(torch.dist(*pair)) for symbol, pair in ends.items()}
            diameter = 2 * values[dx] if to_centre else values[dx]
            values |= {L: sensor.lipschitz, eta: sensor.noise, delta: diameter}
            yield Case(values, "sampled", name, only=claim)


@study(general.theorem_2_constant)
def two_cells(run: Run) -> Iterator[Case]:
    """With two cells the counts are binomial, so the probability is a finite sum."""
    for samples, share, level in product((10, 100, 1000), (0.5, 0.1), (0.5, 0.05, 0.001)):
        setting: dict[Any, Any] = {K: 2, m: samples, zeta: level}
        counts = np.arange(samples + 1)
        strays = 2 * abs(counts / samples - share) > float((C / M).subs(setting))
        failure = float(binom.pmf(counts[strays], samples, share).sum())
        yield Case({**setting, general.failure: failure}, "binomial", f"m = {samples}, first cell {share}")


@study(inverse.theorem_3_small_spread, inverse.theorem_3)
def hostile_constant(run: Run) -> Iterator[Case]:
    """F = 0, x is one of N unit vectors, and the output goes as far towards the sample mean as does worst.

    The corners are sqrt(2) apart, so delta = 3 gives K = 1.
    """
    rng = np.random.default_rng(run.seed)
    scales = np.geomspace(0.1, 100, 60)[:, None]
    for corners, samples, _ in product((2, 30, 1000), (20, 200), range(run.size(5, 30))):
        shares = np.bincount(rng.integers(corners, size=samples), minlength=corners) / samples
        outputs = 1 / corners + scales * (shares - 1 / corners)
        squared_distances = np.square(outputs).sum(axis=1, keepdims=True) - 2 * outputs + 1  # to each corner
        losses = np.sqrt(np.maximum(0, squared_distances))
        gaps = abs(losses.mean(axis=1) - losses @ shares)
        largest = losses.max(axis=1)
        worst = (gaps / largest).argmax()
        values = {gap: float(gaps[worst]), M: float(largest[worst]), m: samples, zeta: 0.05}
        yield Case(
            {**values, P: 0, L: 0, eta: 0, delta: 3, K: 1}, "hostile", f"{corners} corners, m = {samples}"
        )

"""Lemma 2 on drawn and on sampled problems, and Theorem 3 against a hostile learner."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
from hypothesis import strategies as st

from numerics import strategies
from numerics.covering import Sample
from numerics.exhibits import Exhibit, Table
from numerics.probes.regressors.gap_bounds import SENSORS
from numerics.probing import Case, Run, probe, study
from numerics.strategies import Cover, InverseProblem
from theory import evaluate
from theory.claim import Values
from theory.papers.regressors.claims import inverse_problems as inverse
from theory.papers.regressors.constants import K, L, M, P, delta, eta, m, spread, spread_repaired, zeta
from theory.papers.regressors.quantities import dx, dy, gap

_CLEARLY = 1 + 1e-9  # two pairs count as apart beyond this factor, and so not by rounding


@study(inverse.lemma_2_counted)
def covers_of_pairs(run: Run) -> Iterator[Case | Exhibit]:
    generator = torch.Generator().manual_seed(run.seed)
    rows: list[list[Any]] = []
    for name, sensor in SENSORS.items():
        x, y = sensor.sample(run.size(400, 2000), generator=generator)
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


@st.composite
def _covered_problems(draw: st.DrawFn) -> tuple[Cover, InverseProblem]:
    cover = draw(strategies.covers())
    count, dimension = cover.points.shape
    problem = draw(strategies.inverse_problems(pairs=(count, count), unknowns=(dimension, dimension)))
    return cover, problem._replace(x=cover.points)


@probe(inverse.lemma_2_counted, over=_covered_problems(), examples=(25, 250))
def drawn_covers(drawn: tuple[Cover, InverseProblem]) -> Values:
    """Pairs that are more than the diameter apart need a ball each."""
    cover, problem = drawn
    setting = {L: problem.lipschitz, eta: problem.noise_level, delta: 2 * cover.radius}
    diameter = float(evaluate(spread_repaired, setting))
    # Each signal comes with its noise and with the opposite one.
    x = problem.x.repeat(2, 1)
    y = problem.forward(x) + torch.cat([problem.noise, -problem.noise])
    apart = (
        torch.maximum(*((points - points[:, None]).norm(dim=-1) for points in (x, y))) > _CLEARLY * diameter
    )
    packing: list[int] = []
    for index in range(len(x)):
        if apart[index, packing].all():
            packing.append(index)
    return {inverse.pair_cover: float(len(packing)), inverse.signal_cover: float(len(cover.centres))}


@probe(
    inverse.lemma_2_repaired,
    inverse.lemma_2_spread,
    over=strategies.inverse_problems(pairs=(2, 2), unknowns=(1, 3), readings=(1, 3)),
    examples=(15, 250),
)
def distances_of_pairs(problem: InverseProblem) -> Iterator[Case]:
    clean = problem.forward(problem.x)
    distance = float(torch.dist(*problem.x))
    to_centre = torch.stack([problem.y[0], clean[1]])
    for claim, y, diameter in (
        (inverse.lemma_2_spread, problem.y, distance),
        (inverse.lemma_2_repaired, to_centre, 2 * distance),
    ):
        ends = {dx: problem.x, dy: y, inverse.clean: clean}
        values = {symbol: float(torch.dist(*pair)) for symbol, pair in ends.items()}
        values |= {L: problem.lipschitz, eta: problem.noise_level, delta: diameter}
        yield Case(values, "generated", only=claim)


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

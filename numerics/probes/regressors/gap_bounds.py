"""Theorems 1 to 3 on low-dimensional inverse problems, over repeated training sets."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np
import torch

from numerics.covering import CoveringBound, Product, covering_bound, inverse_problem_bound
from numerics.covering.bound import GRID
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.probes.regressors.cell_robustness import measure_robustness
from numerics.probes.regressors.repeated_fits import QUADRATURE_PAIRS, Fit, repeated_fits
from numerics.probing import Case, Run, study
from numerics.problems.sensors import Sensor
from theory.papers.regressors.claims import generalisation_bound as general
from theory.papers.regressors.claims import inverse_problems as inverse
from theory.papers.regressors.claims import robustness as robust
from theory.papers.regressors.constants import K, L, M, P, delta, eta, m, psi, robustness, zeta
from theory.papers.regressors.quantities import dout, dx, dy, epsilon, frobenius, gap, spectral

SENSORS = {
    "invertible": Sensor(1, gain=1.5),
    "one reading of two unknowns": Sensor(2, gain=1.5),
    "contracting": Sensor(1, gain=0.2, noise=0.001),
}
ZETA = 0.05
FITS_WITH_CELLS = 4
"""For how many fits of each size ε is measured too, which needs all their pairs sorted into cells."""
COLUMNS = (
    "problem",
    "m",
    "risk",
    "M",
    "P",
    "gap",
    "Theorem 2",
    "Theorem 3",
    "m needed by 2",
    "m needed by 3",
)


def _pairs(sensor: Sensor) -> Product:
    return Product(sensor.signals, sensor.readings)


def _worst_pair(fit: Fit, cells: np.ndarray) -> dict[Any, float]:
    """The measured epsilon, and the distances between the two pairs that attain it."""
    found = measure_robustness(cells, fit.losses.numpy(), training=fit.samples)
    rows = [found.seen, found.other]
    distances = {dx: fit.x[rows], dy: fit.y[rows], dout: fit.outputs[rows]}
    return {
        epsilon: found.epsilon,
        P: fit.lipschitz,
        M: fit.loss_max,
        **{symbol: float(torch.dist(*ends)) for symbol, ends in distances.items()},
    }


def _pair_cells(fit: Fit, sensor: Sensor, diameter: float) -> np.ndarray:
    readings = sensor.readings.cells(fit.y.numpy() + sensor.noise, diameter / 2)
    return np.hstack([sensor.signals.cells(fit.x.numpy(), diameter / 2), readings])


def _bounds(fit: Fit, sensor: Sensor) -> tuple[CoveringBound, CoveringBound]:
    options: dict[str, Any] = {"samples": fit.samples, "loss_max": fit.loss_max, "confidence": 1 - ZETA}
    second = covering_bound(fit.lipschitz, _pairs(sensor), **options)
    third = inverse_problem_bound(
        fit.lipschitz, sensor.signals, forward=sensor.lipschitz, noise=sensor.noise, **options
    )
    return second, third


def _figures(fit: Fit, bounds: tuple[CoveringBound, ...]) -> list[float]:
    """A fit's entries in COLUMNS, from the risk on."""
    gaps = [bound.gap for bound in bounds]
    needed = [10**bound.log10_samples_needed for bound in bounds]
    return [fit.risk, fit.loss_max, fit.lipschitz, fit.gap, *gaps, *needed]


def _cases(
    fit: Fit, sensor: Sensor, name: str, bounds: tuple[CoveringBound, ...], *, cells: bool
) -> Iterator[Case]:
    """A case for each theorem, at its best diameter and the share of zeta that the union bound leaves."""
    shared = {gap: fit.gap, P: fit.lipschitz, M: fit.loss_max, m: fit.samples, zeta: ZETA / len(GRID)}
    wide, narrow = (bound.diameter for bound in bounds)
    second = {psi: wide, K: _pairs(sensor).covering(wide / 2).upper}
    second |= {spectral: fit.norms.spectral, frobenius: fit.norms.frobenius}
    third = {
        delta: narrow,
        K: sensor.signals.covering(narrow / 2).upper,
        L: sensor.lipschitz,
        eta: sensor.noise,
    }
    if cells:
        second |= _worst_pair(fit, _pair_cells(fit, sensor, wide))
        third |= _worst_pair(fit, sensor.signals.cells(fit.x.numpy(), narrow / 2))
    for values in (second, third):
        yield Case(shared | values, "trained", f"{name}, m = {fit.samples}")


@study(
    general.theorem_2,
    general.theorem_2_spectral,
    general.theorem_2_frobenius,
    inverse.theorem_3,
    inverse.theorem_3_repaired,
    inverse.theorem_3_large_spread,
    inverse.theorem_3_small_spread,
)
def gaps_against_sample_size(run: Run) -> Iterator[Case | Exhibit]:
    sizes = run.size((30, 30_000), (30, 300, 3000, 30_000))
    repeats = run.size(2, 30)
    rows: list[list[Any]] = []
    for name, sensor in SENSORS.items():
        for samples in sizes:
            fits = repeated_fits(sensor, samples=samples, repeats=repeats, seed=run.seed, device=run.device)
            bounds = [_bounds(fit, sensor) for fit in fits]
            for index, fit in enumerate(fits):
                yield from _cases(fit, sensor, name, bounds[index], cells=index < FITS_WITH_CELLS)
            figures = map(_figures, fits, bounds)
            rows.append([name, samples, *map(median, zip(*figures, strict=True))])
    yield Table(
        "Gaps and their bounds",
        COLUMNS,
        rows,
        caption=f"Medians over {repeats} training sets, for two-layer ReLU networks trained by Adam. Risk "
        "and gap are estimates by quadrature. The repaired theorems give upper bounds at confidence 95%, "
        f"with the diameter chosen from {len(GRID)} by a union bound. A bound is vacuous unless it is below "
        "M, the largest loss on X × Y, which it is from the m needed on.",
    )
    if run.effort == "full":  # two sizes make no curve
        yield from _gap_plots(rows, sizes)


def _gap_plots(rows: list[list[Any]], sizes: Sequence[int]) -> Iterator[Plot]:
    for name in SENSORS:
        own = [row for row in rows if row[0] == name]
        columns = dict(zip(COLUMNS, zip(*own, strict=True), strict=True))
        series = [
            Series("measured gap", sizes, columns["gap"]),
            Series("Theorem 2", sizes, columns["Theorem 2"]),
            Series("Theorem 3", sizes, columns["Theorem 3"]),
            Series("M: vacuous above", sizes, columns["M"], "dashed"),
        ]
        yield Plot(
            f"Median gap and bounds: {name}", "training pairs m", "loss", series, log_x=True, log_y=True
        )


@study(robust.theorem_1)
def robustness_on_a_grid(run: Run) -> Iterator[Case | Exhibit]:
    rows: list[list[Any]] = []
    for name, sensor in list(SENSORS.items())[: run.size(1, len(SENSORS))]:
        fits = repeated_fits(sensor, samples=300, repeats=run.size(2, 10), seed=run.seed, device=run.device)
        for diameter in (0.5, 0.1, 0.02):
            measured = [
                {psi: diameter, **_worst_pair(fit, _pair_cells(fit, sensor, diameter))} for fit in fits
            ]
            yield from (Case(values, "trained", f"{name}, ψ = {diameter}") for values in measured)
            signal_cells = sensor.signals.divisions(diameter / 2) ** sensor.dimension
            cells = signal_cells * sensor.readings.divisions(diameter / 2)
            bound = median(float(robustness.subs(values)) for values in measured)
            rows.append([name, diameter, cells, median(values[epsilon] for values in measured), bound])
    yield Table(
        "Robustness on a grid over X × Y",
        ["problem", "ψ", "K", "measured ε", "(1 + P)ψ"],
        rows,
        caption="Medians over training sets of 300 pairs. The measured ε compares each training pair with "
        f"{QUADRATURE_PAIRS:,} pairs that can occur, so it is a lower bound.",
    )

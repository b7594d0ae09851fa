"""The report of the wave study. Every verdict in it is computed from the runs."""

from typing import NamedTuple

import numpy as np

from numerics.exhibits import Plot, Series, Table
from numerics.experiments.intervals import Interval
from numerics.experiments.recurrent import protocol
from numerics.experiments.report import Section
from numerics.experiments.studies.wave import trials
from numerics.experiments.studies.wave.design import CONTRAST, Condition, Data, Results, WaveScale
from numerics.experiments.studies.wave.trials import FROZEN, MLP, ORNN, TIKHONOV, UNTRAINED
from numerics.problems.wave import operators, reconstruction

METHODS = (UNTRAINED, TIKHONOV, FROZEN, MLP, ORNN)
_SAMPLED_MEDIA = 100


class _Aim(NamedTuple):
    """On the set `key`, the rival's error is to be at least `factor` times the ORNN's."""

    text: str
    rival: str
    key: str
    factor: float


_AIMS = (
    _Aim("1.3 times better than tuned Tikhonov", TIKHONOV, "test", factor=1.3),
    _Aim("No worse than the MLP", MLP, "test", factor=1.0),
    _Aim("Twice as good as the MLP on stronger contrasts", MLP, "strong", factor=2.0),
    _Aim("No worse than tuned Tikhonov on stronger contrasts", TIKHONOV, "strong", factor=1.0),
    _Aim("5% better than the frozen iteration with a head", FROZEN, "test", factor=1.05),
)


def findings(results: Results, scale: WaveScale) -> Section:
    lines = []
    rows = []
    for aim, rival, key, factor in _AIMS:
        gains = [_gain(results, rival, condition, key) for condition in scale.by_noise]
        marks = ["met" if gain.mean >= factor else "missed" for gain in gains]
        levels = [
            f"{mark} at {noise:.0%} noise ({gain.mean:.2f})"
            for mark, noise, gain in zip(marks, scale.noises, gains, strict=True)
        ]
        lines.append(f"{aim}: {', '.join(levels)}.")
        rows.append((f"{rival}, stronger contrasts" if key == "strong" else rival, *map(str, gains)))
    header = ("rival", *(f"{noise:.0%} noise" for noise in scale.noises))
    table = Table(
        "The rival's error divided by the ORNN's",
        header,
        rows,
        f"Paired over {scale.seeds} seeds, with 95% intervals.",
    )
    return Section(
        "Findings",
        ["The aims for the trained ORNN. In brackets is the rival's error divided by its own.", lines, table],
    )


def _gain(results: Results, rival: str, condition: Condition, key: str) -> Interval:
    pairs = zip(results[rival, condition], results[ORNN, condition], strict=True)
    return Interval.of(
        theirs.values.get(key, np.nan) / ours.values.get(key, np.nan) for theirs, ours in pairs
    )


def setting(scale: WaveScale, alpha: float) -> Section:
    extra = scale.refining * trials.REFINING_BATCH / (scale.steps * trials.BATCH)
    return Section(
        "Setting",
        [
            f"The data X are {scale.n} × {scale.n} and Toeplitz; white noise is added to the first column, "
            f"in proportion to its length. log Z is a sum of three bumps of height up to {CONTRAST:g}, or "
            f"{2 * CONTRAST:g} for the stronger contrasts, which no method is trained or tuned on. The "
            f"error is the mean of |estimate − Z|/|Z| over {scale.held_out:,} test media. Every method gets "
            "the same noisy columns. A seed draws the noise, the initial weights and the training subset.",
            [
                f"The untrained iteration is {trials.DEPTH} Chebyshev steps on the preconditioned control "
                "problem. This is not the paper's l1 iteration, which needs hundreds of steps to reach 1%.",
                "Tuned Tikhonov solves directly. Its penalty and its smoothing are chosen on the "
                "validation media. Unlike the trained methods, it knows nothing else about how the media "
                "are distributed.",
                f"The head has one hidden layer of {trials.HIDDEN} units. The MLP has two of "
                f"{trials.HIDDEN // 2}, and reads the running sum of the column. Both predict log Z, have a "
                f"linear skip that starts from least squares, and take {scale.steps:,} Adam steps on "
                f"{scale.pool:,} noisy copies of the training media.",
                "The trained ORNN starts from the frozen iteration and its head. It takes "
                f"{scale.refining:,} more steps, on {extra:.0%} more examples, with rank-{trials.RANK} "
                f"parts added under α = {alpha:g}. That is the positive α that validates best with "
                f"{scale.audited}. These steps have a fixed learning rate of {trials.REFINING_RATE:g}, and "
                f"{trials.FACTOR_BOOST} times that for the factors.",
            ],
        ],
    )


def comparisons(results: Results, scale: WaveScale) -> list[Section]:
    noise = ("noise, %", [100 * level for level in scale.noises], scale.by_noise)
    size = ("training media", list(scale.sizes), scale.by_size)
    most = f"{scale.sizes[-1]:,} training media."
    least = f"{scale.noises[0]:.0%} noise."
    return [
        Section("By noise level", _errors(results, "Test error by noise", "test", *noise, most)),
        Section(
            "On stronger contrasts", _errors(results, "Error at twice the contrast", "strong", *noise, most)
        ),
        Section("By training-set size", _errors(results, "Test error by size", "test", *size, least)),
    ]


def _errors(
    results: Results, title: str, key: str, axis: str, x: list, conditions: list[Condition], caption: str
) -> list[Table | Plot]:
    means = {method: [protocol.mean(results[method, c], key) for c in conditions] for method in METHODS}
    rows = [(method, *(str(error.in_percent()) for error in row)) for method, row in means.items()]
    series = [
        Series(
            method,
            x,
            [100 * error.mean for error in row],
            "dashed" if method in (UNTRAINED, FROZEN) else "line",
        )
        for method, row in means.items()
    ]
    return [
        Table(
            f"{title}, %",
            (axis, *(f"{value:g}" for value in x)),
            rows,
            f"{caption} Means with 95% intervals.",
        ),
        Plot(title, axis, "relative error, %", series, log_x=True, log_y=True),
    ]


def speeds(results: Results, scale: WaveScale, data: Data) -> Section:
    plots = []
    for key, condition in (("test", scale.by_noise[-1]), ("strong", scale.by_noise[0])):
        curves = {"true": data.sets[key][1][0].tolist()}
        curves |= {
            m: results[m, condition][0].values.get(f"{key} example", []) for m in (TIKHONOV, MLP, ORNN)
        }
        series = [
            Series(
                name,
                reconstruction.positions(np.array(Z), 2 / scale.n).tolist(),
                Z,
                "line" if name == "true" else "dashed",
            )
            for name, Z in curves.items()
        ]
        title = f"The first {'stronger' if key == 'strong' else 'test'} medium at {condition.noise:.0%} noise"
        plots.append(Plot(title, "position x", "speed c", series))
    return Section("True and recovered speeds", plots)


def singular_values(data: Data) -> Section:
    n = data.scale.n
    X = operators.toeplitz(data.sets["test"][0][:_SAMPLED_MEDIA].double().numpy())
    K = operators.connecting(X, 1.0)[0]
    matrices = {
        "J": operators.time_filter(n, 1.0)[None],
        "K": K,
        "X − I": X - np.eye(n),
        "C − I": operators.krein(X) - np.eye(n // 2),
    }
    series = []
    rows = []
    for name, batch in matrices.items():
        values = np.linalg.svdvals(batch)[:, : n // 2]
        relative = np.median(values / values[:, :1], axis=0)
        series.append(Series(name, list(range(1, n // 2 + 1)), relative.tolist()))
        rows.append((name, int((relative > 0.1).sum()), int((relative > 0.01).sum())))
    text = (
        "Low-rank parts can only stand in for operators whose singular values fall. Those of J fall like "
        "1/k and those of K like 1/k². Their square roots, which R adds up, are therefore not summable as "
        "n grows. C − I is all that the preconditioned iteration learns about the medium."
    )
    caption = f"Among the largest {n // 2}, as medians over {_SAMPLED_MEDIA} noise-free test media."
    return Section(
        "Singular values",
        [
            text,
            Plot("Decay of singular values", "index k", "σₖ / σ₁", series, log_x=True, log_y=True),
            Table(
                "Singular values above a fraction of the largest", ("operator", "10%", "1%"), rows, caption
            ),
        ],
    )


def tuning(results: Results, scale: WaveScale) -> Section:
    named = {f"{method}, {c}": results[method, c] for method in (FROZEN, MLP) for c in scale.conditions}
    chosen = [
        (100 * c.noise, *(results[TIKHONOV, c][0].values[key] for key in ("alpha", "cells")))
        for c in scale.by_noise
    ]
    table = Table("Tikhonov's choices on the first seed", ("noise, %", "penalty", "smoothing, cells"), chosen)
    return Section("Tuning", [protocol.rate_table(named, scale.rates), table])

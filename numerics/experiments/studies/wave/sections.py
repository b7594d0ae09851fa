"""The report of the wave study. Every verdict in it is computed from the runs."""

from collections.abc import Sequence

import numpy as np

from numerics.exhibits import Plot, Series, Table
from numerics.experiments.intervals import Interval
from numerics.experiments.recurrent import protocol
from numerics.experiments.report import Section, Takeaway, conclusion
from numerics.experiments.studies.wave import design, trials
from numerics.experiments.studies.wave.design import Case, Data, Results, WaveScale
from numerics.experiments.studies.wave.trials import (
    CALIBRATED,
    DIRECT,
    FROZEN,
    MLP,
    ORNN,
    REGRESSION,
    TIKHONOV,
)
from numerics.problems.wave import operators, reconstruction

AIM = 1.3
"""The factor by which the ORNN's error should be below the best baseline's."""
_UNCALIBRATED = (TIKHONOV, REGRESSION, DIRECT, MLP, FROZEN)
_BASELINES = (*_UNCALIBRATED, CALIBRATED)
_SAMPLED_MEDIA = 100


def conclusions(results: Results) -> Section:
    found = [
        _against(results, _BASELINES, "the best baseline"),
        _against(results, _UNCALIBRATED, "the best baseline that does not calibrate the data"),
        _against(results, [FROZEN], "the same network with frozen operators"),
    ]
    numbers = range(1, len(results) + 1)
    series = [
        Series(method, numbers, [_gain(results, case, [method])[1].mean for case in results], "points")
        for method in _BASELINES[1:]
    ]
    cases = "; ".join(f"{number}: {case}" for number, case in zip(numbers, results, strict=True))
    plot = Plot(
        "Each baseline's error divided by the ORNN's",
        "case",
        "above 1, the ORNN is better",
        [*series, Series(ORNN, numbers, [1] * len(results), "dashed")],
        log_y=True,
        caption=f"Case {cases}. Each ± in this report is a 95% interval over seeds.",
    )
    return conclusion(found, plot)


def _gain(results: Results, case: Case, rivals: Sequence[str]) -> tuple[str, Interval]:
    """The best of the rivals, and its error divided by the ORNN's."""
    gains = {rival: protocol.ratio(results[case][ORNN], results[case][rival]) for rival in rivals}
    return min(gains.items(), key=lambda item: np.nan_to_num(item[1].mean, nan=np.inf))


def _against(results: Results, rivals: Sequence[str], described: str) -> Takeaway:
    gains = {case: _gain(results, case, rivals)[1] for case in results}
    met = [case for case, gain in gains.items() if gain.mean >= AIM and gain.mean - gain.half_width > 1]
    best = max(gains, key=lambda case: np.nan_to_num(gains[case].mean))
    text = (
        f"The trained ORNN is {AIM} times better than {described} in {len(met) or 'none'} of the "
        f"{len(results)} cases: the factor runs from {min(gain.mean for gain in gains.values()):.2f} to "
        f"{gains[best]:.2f} ({best})."
    )
    return Takeaway(text, bool(met))


def setting(scale: WaveScale) -> Section:
    return Section(
        "Setting",
        [
            f"The task is to recover a wave speed Z from {scale.n} × {scale.n} Toeplitz boundary data X. "
            f"log Z is a sum of three bumps of height up to {design.CONTRAST:g}. The error is the mean of "
            f"|estimate − Z|/|Z| over {scale.held_out:,} test media, and {scale.training:,} others serve for "
            "training. White noise is added to the first column of X, in proportion to its length. Every "
            "method gets the same noisy columns. A seed draws the noise and the initial weights.",
            "Every solver assumes the exact physics. Two kinds of case break it. With the unknown wavelet, "
            f"the source fires again after {scale.n // design.GHOST_ONE_IN} of the {scale.n} time steps, "
            f"with a height of {design.GHOST_HEIGHT:g}. With attenuation, an echo at the time t is weaker by "
            f"exp(−{design.ATTENUATION:g}·t/T), where the recording lasts 2T.",
            [
                "Tuned Tikhonov solves directly, with the penalty and the smoothing that validate best. It "
                "alone knows nothing else about how the media are distributed.",
                "The regression is a least-squares affine map from the logarithm of Tikhonov's output to "
                f"log Z. A head starts from that map, and adds a hidden layer of {trials.HIDDEN} units. It "
                f"takes {scale.steps:,} Adam steps on {scale.pool:,} noisy copies of the training media.",
                "Calibration is a least-squares affine map from measured columns to exact ones, applied "
                "before the solve. It needs the exact data of the training media, which a simulation gives.",
                f"The MLP is a head with two hidden layers of {trials.HIDDEN // 2}, which reads the running "
                "sum of the column.",
                "The frozen iteration takes one Chebyshev step a layer on the preconditioned control "
                "problem. It is not the paper's l1 iteration, which needs hundreds of steps to reach 1%.",
                f"The trained ORNN adds learned parts of rank {trials.RANK} to the frozen iteration. They "
                f"take {scale.operator_steps:,} Adam steps, and then get a head as the others do.",
            ],
        ],
    )


def errors(results: Results) -> Section:
    rows = [
        (case, *_gain(results, case, _BASELINES), *_gain(results, case, _UNCALIBRATED)) for case in results
    ]
    gains = Table(
        "The best baseline's error divided by the ORNN's",
        ("case", "best baseline", "factor", "best without calibration", "factor"),
        [tuple(map(str, row)) for row in rows],
        f"Paired by seed. A case counts as {AIM} times better if the mean reaches that, and the "
        "interval lies above 1.",
    )
    return Section("Errors", [_errors(results, "test", "Test error, %"), gains])


def _errors(results: Results, key: str, title: str, caption: str = "") -> Table:
    methods = (*_BASELINES, ORNN)
    rows = [
        (str(case), *(str(protocol.mean(runs[method], key).in_percent()) for method in methods))
        for case, runs in results.items()
    ]
    return Table(title, ("case", *methods), rows, caption)


def speeds(results: Results, data: Data) -> Section:
    case = list(results)[-1]
    true = data["test"][1][0].tolist()
    curves = {"true": true} | {m: results[case][m][0].values.get("example", []) for m in (TIKHONOV, ORNN)}
    series = [
        Series(
            name,
            reconstruction.positions(np.array(Z), 1 / len(true)).tolist(),
            Z,
            "line" if name == "true" else "dashed",
        )
        for name, Z in curves.items()
    ]
    plot = Plot("The first test medium", "position x", "speed c", series, caption=f"With {case}.")
    return Section("True and recovered speeds", [plot])


def singular_values(data: Data) -> Section:
    X = operators.toeplitz(data["test"][0][:_SAMPLED_MEDIA].double().numpy())
    n = X.shape[-1]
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
        "J is the time filter of boundary control, K its connecting operator, and C the preconditioned K. "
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


def tables(results: Results) -> Section:
    stronger = _errors(
        results,
        "strong",
        "Error at twice the contrast, %",
        f"No method is trained or tuned on these media. Under {trials.DEEP} layers, the Chebyshev steps are "
        f"fitted to speeds from {trials.SPEEDS[0]} to {trials.SPEEDS[1]}, which these media exceed.",
    )
    tuned = (DIRECT, MLP, FROZEN, CALIBRATED, ORNN)
    rows = [
        (
            str(case),
            *(runs[TIKHONOV][0].values[key] for key in ("alpha", "cells")),
            *(runs[method][0].config.learning_rate for method in tuned),
        )
        for case, runs in results.items()
    ]
    choices = Table(
        "What validated best at the first seed",
        ("case", "Tikhonov's penalty", "its smoothing, cells", *tuned),
        rows,
        "Under a method's name is its learning rate. The ORNN's is that of its learned parts; its head takes "
        "the frozen iteration's.",
    )
    return Section("Tables", [stronger, choices])

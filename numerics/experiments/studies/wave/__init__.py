"""Section 7 of the ORNN paper: recover a wave speed from noisy boundary data."""

from dataclasses import replace
from typing import Any

from numerics.experiments.recurrent import audit, protocol
from numerics.experiments.report import Report, Section
from numerics.experiments.setup import Setup
from numerics.experiments.studies.wave import sections, trials
from numerics.experiments.studies.wave.design import SCALES, Case, Data, Results, WaveScale, generate
from numerics.experiments.studies.wave.trials import (
    CALIBRATED,
    DIRECT,
    FROZEN,
    MLP,
    ORNN,
    REGRESSION,
    TIKHONOV,
    WaveTrial,
)
from numerics.experiments.sweeps import StoredRun, sweep


def run(setup: Setup) -> Report:
    if setup.data is not None:
        raise ValueError("the experiment 'wave' generates its data; leave out --data")
    scale = SCALES[setup.scale]
    data = generate(scale, setup.seed, shown=setup.progress)
    results: Results = {case: _compare(setup, scale, data, case) for case in scale.cases}
    return Report(
        "The wave problem: does learning the operator help?",
        [
            sections.conclusions(results),
            sections.setting(scale),
            sections.errors(results),
            sections.speeds(results, data),
            _certificates(setup, scale, data, results[scale.cases[-1]][ORNN][0].config),
            sections.singular_values(data),
            sections.tables(results),
        ],
        scale,
        {"errors": [_summary(case, *item) for case, methods in results.items() for item in methods.items()]},
    )


def _compare(setup: Setup, scale: WaveScale, data: Data, case: Case) -> dict[str, list[StoredRun[Any]]]:
    label = f"Case {scale.cases.index(case) + 1} of {len(scale.cases)}"
    # A method without layers has one set of runs for all depths.
    unlayered = replace(case, depth=0)
    results = {}
    for method, function in ((TIKHONOV, trials.tikhonov), (REGRESSION, trials.regress)):
        configs = [WaveTrial(method, unlayered, scale.pool, seed=setup.seed + k) for k in range(scale.seeds)]
        results[method] = sweep(setup, function, configs, data, label=f"{label}, {method}")
    heads = [WaveTrial(method, unlayered, scale.pool, scale.steps) for method in (DIRECT, CALIBRATED, MLP)]
    heads.append(WaveTrial(FROZEN, case, scale.pool, scale.steps))
    runs = protocol.tuned(
        setup, trials.regress, heads, data, rates=scale.rates, seeds=scale.seeds, label=f"{label}, heads"
    )
    results |= {trial.method: found for trial, found in runs.items()}
    head_rate = results[FROZEN][0].config.learning_rate
    ornn = WaveTrial(ORNN, case, scale.pool, scale.steps, scale.operator_steps, head_rate=head_rate)
    runs = protocol.tuned(
        setup,
        trials.learn,
        [ornn],
        data,
        rates=scale.operator_rates,
        seeds=scale.seeds,
        label=f"{label}, ORNN",
    )
    return results | {ORNN: runs[ornn]}


def _certificates(setup: Setup, scale: WaveScale, data: Data, trial: WaveTrial) -> Section:
    penalised = [replace(trial, alpha=alpha) for alpha in scale.alphas]
    attempts = sweep(setup, trials.learn, penalised, data, label="Penalties")
    finished = [found for found in attempts if not found.diverged]
    configs = [(found.config, scale.seconds) for found in finished]
    audits = sweep(setup, trials.certify, configs, data, label="Certificates", parents=finished)
    text = f"The ORNN for {trial.case}, trained under the penalty α·R."
    if audits:
        text += (
            f" The bounds hold on the ball of radius {audits[0].values['radius']:g}, in the operator norm, "
            f"around the mean of the training data. It holds the data of all {scale.held_out:,} test media."
        )
    domain = "The ORNN of the widest window, from X to the control."
    return Section("Regulariser, bounds and certificates", [text, *audit.exhibits(finished, audits, domain)])


def _summary(case: Case, method: str, outcomes: list[StoredRun[Any]]) -> dict[str, Any]:
    return {"method": method, **vars(case)} | {
        key: protocol.mean(outcomes, key) for key in ("test", "strong")
    }

"""Section 7 of the ORNN paper: recover a wave speed from noisy boundary data."""

import dataclasses
from typing import Any

from numerics.experiments.recurrent import audit, protocol
from numerics.experiments.report import Report, Section
from numerics.experiments.setup import Setup
from numerics.experiments.studies.wave import sections, trials
from numerics.experiments.studies.wave.design import SCALES, Condition, Results, generate
from numerics.experiments.studies.wave.trials import FROZEN, MLP, ORNN, TIKHONOV, UNTRAINED, WaveTrial
from numerics.experiments.sweeps import StoredRun, sweep


def run(setup: Setup) -> Report:
    if setup.data is not None:
        raise ValueError("the experiment 'wave' generates its data; leave out --data")
    scale = SCALES[setup.scale]
    data = generate(scale, setup.seed)
    results: Results = {}
    for method, function in ((UNTRAINED, trials.untrained), (TIKHONOV, trials.tikhonov)):
        for condition in scale.conditions:
            configs = [WaveTrial(method, condition.noise, seed=setup.seed + k) for k in range(scale.seeds)]
            results[method, condition] = sweep(setup, function, configs, data, label=method)
    plans = {(m, c): WaveTrial(m, c.noise, c.size) for m in (FROZEN, MLP) for c in scale.conditions}
    runs = protocol.tuned(
        setup, trials.regress, list(plans.values()), data, rates=scale.rates, seeds=scale.seeds
    )
    results |= {key: runs[trial] for key, trial in plans.items()}

    start = results[FROZEN, scale.audited][0]
    penalised = _refine(setup, data, [(start, alpha) for alpha in scale.alphas], "Penalties")
    alpha = protocol.best([found for found in penalised if found.config.alpha]).config.alpha
    for condition in scale.conditions:
        results[ORNN, condition] = _refine(
            setup, data, [(head, alpha) for head in results[FROZEN, condition]], ORNN
        )
    finished = [found for found in penalised if not found.diverged]
    configs = [found.config for found in finished]
    audits = sweep(setup, trials.certify, configs, data, label="Certificates", parents=finished)
    domain = f"The ORNN of the widest window, from X to the control, over |X − I| ≤ {trials.RADIUS:g}."
    return Report(
        "The wave problem: learned and classical boundary control",
        [
            sections.findings(results, scale),
            sections.setting(scale, alpha),
            *sections.comparisons(results, scale),
            sections.speeds(results, scale, data),
            sections.singular_values(data),
            Section(
                "Regulariser, bounds and certificates",
                [f"Trained with {scale.audited}.", *audit.exhibits(finished, audits, domain)],
            ),
            sections.tuning(results, scale),
        ],
        scale,
        {"errors": [_summary(*key, outcomes) for key, outcomes in results.items()]},
    )


def _refine(
    setup: Setup, data: Any, starts: list[tuple[StoredRun[Any], float]], label: str
) -> list[StoredRun[Any]]:
    if failed := [head for head, _ in starts if head.diverged]:
        raise ValueError(f"the run {failed[0].config} diverged: {failed[0].diverged}; try another --seed")
    configs = [dataclasses.replace(head.config, method=ORNN, alpha=alpha) for head, alpha in starts]
    return sweep(setup, trials.refine, configs, data, label=label, parents=[head for head, _ in starts])


def _summary(method: str, condition: Condition, outcomes: list[StoredRun[Any]]) -> dict[str, Any]:
    return {"method": method, **vars(condition)} | {
        key: protocol.mean(outcomes, key) for key in ("test", "strong")
    }

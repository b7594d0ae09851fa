import dataclasses

import numpy as np
import pytest
import torch

from numerics.experiments.comparison.protocol import LINEAR
from numerics.experiments.studies import denoising
from numerics.experiments.studies.denoising import sections, trials
from numerics.experiments.studies.denoising.trials import CONTRACTION, DEEP, FREE, TIKHONOV
from numerics.experiments.sweeps import StoredRun
from numerics.problems import deblurring


@pytest.mark.parametrize("side", [2, 5])
def test_the_network_starts_as_a_tight_frame_up_to_its_border(side):
    net = trials.shrinkage_network(side)
    net[1] = torch.nn.Identity()
    pictures = torch.randn(2, 1, 7, 9)
    torch.testing.assert_close(net(pictures) - net(0 * pictures), 0.95 * pictures)


def test_the_study_proves_a_rate_that_its_iterates_keep(monkeypatch, setup):
    sizes = {"side": 2, "counts": (40, 2, 8), "steps": 3, "deblurred": (1, 2), "iterations": 6}
    scale = dataclasses.replace(denoising.SCALES["quick"], **sizes, rates=(1e-3,), seeds=1, seconds=0.3)
    monkeypatch.setitem(denoising.SCALES, "quick", scale)
    claims = deblurring.convergence  # the notebook checks all four, which takes seconds
    monkeypatch.setattr(deblurring, "convergence", lambda K: claims(K)[-1:])
    report = denoising.run(setup)
    assert set(report.results["claims"].values()) == {"proved"}
    text, plot = report.sections[0].blocks
    curves = {series.label: np.array(series.y) for series in plot.series}
    assert curves["proved for the contraction"][1] == float(report.results["rate"]) < 1
    assert (curves[CONTRACTION] <= curves["proved for the contraction"]).all() and "stay under" in text


def planted(upper, moves):
    def run(method, **values):
        return StoredRun(trials.DenoisingTrial(method, 2, 1), values, None, None)

    scores = {CONTRACTION: 28.0, FREE: 29.5, DEEP: 28.5, LINEAR: 27.0}
    runs = {method: [run(method, psnr=[score, score + 3])] * 2 for method, score in scores.items()}
    brackets = [run(method, lower=0.5, upper=upper) for method in scores]
    deblurred = {method: {"psnr": [20, 21], "moves": moves, "weight": 3} for method in (*scores, TIKHONOV)}
    return sections.Results(runs, brackets, deblurred)


@pytest.mark.parametrize("upper", [0.9995, 1.2])
def test_no_rate_is_claimed_without_a_certificate(upper):
    results = planted(upper, moves=[1, 0.5])
    text, plot = sections.conclusions(results).blocks
    assert "No rate of convergence is proved" in text and len(plot.series) == 4
    assert "denoises 1.50 ± 0.00 dB below the same network" in text
    assert sections.details(results)[-1].blocks == ["None was tried."]


def test_a_divergence_is_reported_and_its_curve_cut_off():
    results = planted(1.2, moves=[1, 0.5])
    results.deblurred[FREE]["moves"] = [1, 40, 1600, float("inf"), float("nan")]
    text, plot = sections.conclusions(results).blocks
    assert text.endswith("With the unconstrained denoiser the moves grow 1,000-fold in 2 steps.")
    assert plot.series[1].y == [1, 40] and "at 0 of 1 seeds" in text


def test_moves_above_the_proved_rate_are_reported(monkeypatch):
    monkeypatch.setattr(sections.Results, "is_proved", True)
    text = sections.conclusions(planted(0.5, moves=[1, 0.6, 1e-4])).blocks[0]
    assert "moves exceed that bound" in text and "after 2 steps, where it promises 10." in text

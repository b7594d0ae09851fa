"""Runs that release 0.1.0 stored are found by their keys, and are not repeated."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from numerics.experiments import sweeps
from numerics.experiments.comparison import measures, trials
from numerics.experiments.comparison.task import Examples, Task
from numerics.experiments.setup import Setup
from numerics.experiments.studies import inversion, sensing, superresolution
from numerics.experiments.studies.wave import design
from numerics.experiments.studies.wave import trials as wave

FOLDER = Path(__file__).with_name("release-0.1.0")


def exact(*shape):
    """Numbers that are the same on every machine, as a key needs them."""
    return (torch.arange(np.prod(shape)).reshape(shape) * 7 % 11 + 1) / 16


def comparison_runs(setup):
    recipe = replace(sensing.scale_for("quick", 0).design.recipe, widths=(2, 3, 2), steps=2)
    examples = Examples(exact(4, 2), exact(4, 2) - 0.5, np.arange(4))
    task = Task(examples, examples, examples, squared=False)
    trained = sweeps.sweep(setup, trials.train, [trials.RegulariserTrial(recipe, "WO", 0.01, 0)], task)
    scored = sweeps.sweep(setup, measures.score, [recipe], task, parents=trained)
    certification = measures.Certification(recipe, 0)
    certified = sweeps.sweep(setup, measures.certify, [certification], exact(4, 2), parents=trained)
    return trained + scored + certified


def inversion_runs(setup):
    data = dict.fromkeys(("training", "validation", "test"), (exact(4, 2, 2), exact(4, 2)))
    trial = inversion.InversionTrial(inversion.BASIC, 2, 2, 2, learning_rate=0.01)
    return sweeps.sweep(setup, inversion.train, [trial], data)


def wave_runs(setup):
    sets = dict.fromkeys(("training", "validation", "test", "strong"), (exact(2, 32) / 8, exact(2, 16)))
    data = design.Data(design.SCALES["quick"], sets)
    return sweeps.sweep(setup, wave.untrained, [wave.WaveTrial(wave.UNTRAINED, 0.01)], data)


def scales():
    return [
        *(study.scale_for(name, 777) for study in (sensing, superresolution) for name in design.SCALES),
        inversion.SCALES,
        design.SCALES,
    ]


@pytest.mark.parametrize("runs", [comparison_runs, inversion_runs, wave_runs])
def test_a_stored_run_is_found(runs, tmp_path, monkeypatch):
    store = shutil.copytree(FOLDER, tmp_path / "runs")
    monkeypatch.setattr(sweeps, "_execute", lambda *_: pytest.fail("a stored run was repeated"))
    for run in runs(Setup(store=store)):
        assert run.values and (FOLDER / run.path.name).exists()


def test_the_scales_that_enter_the_keys_are_those_of_the_release():
    assert sweeps.fingerprint(scales()) == "433d933ad5e97d718831"

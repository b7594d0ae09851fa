"""Runs that release 0.1.0 stored are found by their keys, and are not repeated."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from numerics.experiments import storage, sweeps
from numerics.experiments.comparison import measures, trials
from numerics.experiments.comparison.task import Examples, Task
from numerics.experiments.setup import Setup
from numerics.experiments.studies import inversion, sensing, superresolution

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


@pytest.mark.parametrize("runs", [comparison_runs, inversion_runs])
def test_a_stored_run_is_found(runs, tmp_path, monkeypatch):
    store = shutil.copytree(FOLDER, tmp_path / "runs")
    monkeypatch.setattr(sweeps, "_execute", lambda *_: pytest.fail("a stored run was repeated"))
    for run in runs(Setup(store=store)):
        assert run.values and (FOLDER / run.path.name).exists()


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_every_stored_run_opens_under_its_key(path):
    """Also that of a method which no study has any more."""
    record = storage.load_record(path)
    identity = ("function", "module", "data", "device", "lemmacheck", "config", "seed", "parent")
    assert path.stem.endswith(sweeps.fingerprint({name: record[name] for name in identity}))
    assert record["values"] and all(tensor.isfinite().all() for tensor in storage.load_tensors(path).values())


def test_the_quick_recipes_are_those_of_the_release():
    recipes = [study.scale_for("quick", 777).design.recipe for study in (sensing, superresolution)]
    assert sweeps.fingerprint(recipes) == "415a3c157e88e0481a71"


def test_an_added_field_enters_the_key_only_when_it_is_used():
    trial = inversion.InversionTrial(inversion.BASIC, 2, 2, 2)
    assert storage.plain(replace(trial, batch=7)) == storage.plain(trial) | {"batch": 7}

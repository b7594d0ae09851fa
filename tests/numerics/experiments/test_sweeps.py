import pickle
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import pytest
import safetensors.torch
import torch

from numerics.experiments import progress, storage, training
from numerics.experiments.comparison.trials import OURS, RegulariserTrial, train
from numerics.experiments.setup import Setup
from numerics.experiments.sweeps import sweep

KILLED_WHILE_SAVING = """
import os, pickle, signal, sys
from numerics.experiments import sweeps, training
training.CHECKPOINT_SECONDS, writes = 0, []
os.fsync = lambda _: writes.append(1) or len(writes) < 7 or os.kill(os.getpid(), signal.SIGKILL)
sweeps.sweep(*pickle.load(sys.stdin.buffer))
"""


@pytest.fixture
def steps(monkeypatch):
    """The steps that this process takes."""
    taken = []
    monkeypatch.setattr(progress, "step", lambda done, steps: taken.append(done))
    return taken


def elsewhere(setup):
    return replace(setup, store=setup.store.with_name("elsewhere"))


def assert_equal(outcomes, others):
    for one, other in zip(outcomes, others, strict=True):
        assert one.values == other.values and one.values
        torch.testing.assert_close(one.tensors(), other.tensors(), rtol=0, atol=0)


@pytest.mark.parametrize("optimiser", ["SGD", "Adam"])
@pytest.mark.parametrize("method", ["SRIP", "JO", "Parseval, 30% of rows", OURS])
def test_an_interrupted_run_resumes_to_the_same_bits(setup, task, recipe, monkeypatch, method, optimiser):
    trials, taken = [RegulariserTrial(replace(recipe, optimiser=optimiser), method, 0.05, 1)], []
    whole = sweep(elsewhere(setup), train, trials, task)

    def interrupt(done, steps):
        taken.append(done)
        if len(taken) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(progress, "step", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(setup, train, trials, task)
    assert_equal(sweep(setup, train, trials, task), whole)
    assert taken == list(range(1, 13))


def test_a_process_killed_while_saving_resumes(setup, task, recipe, steps):
    trials = [RegulariserTrial(recipe, "JO", 0.01, 0)]
    command, arguments = [sys.executable, "-c", KILLED_WHILE_SAVING], (setup, train, trials, task)
    assert subprocess.run(command, input=pickle.dumps(arguments)).returncode == -signal.SIGKILL
    assert list(setup.store.glob(".*.tmp"))
    resumed = sweep(*arguments)
    assert steps == list(range(6, 13))
    assert {path.name for path in setup.store.iterdir()} == {".gitignore", resumed[0].path.name}
    assert_equal(resumed, sweep(elsewhere(setup), train, trials, task))


def test_only_a_changed_run_is_repeated(setup, task, recipe, steps):
    trial = RegulariserTrial(recipe, "WO", 0.01, 0)
    first = sweep(setup, train, [trial, trial], task)
    assert_equal(sweep(setup, train, [trial, trial], task), first)
    assert len(steps) == 12 and len(setup.runs) == 1
    changed = [
        replace(trial, beta=0.02),
        replace(trial, seed=1),
        replace(trial, recipe=replace(recipe, batch=4)),
    ]
    sweep(setup, train, changed, task)
    task.training.inputs[3, 0] += 0.01
    sweep(setup, train, [trial], task)
    assert len(steps) == 5 * 12
    assert len({run["values"]["validation"] for run in setup.runs}) == 5


def test_divergence_is_recorded_and_the_others_go_on(setup, task, recipe, steps, capsys):
    wild = replace(recipe, learning_rate=1e30)
    trials = [
        RegulariserTrial(wild, "none", 0, 0),
        RegulariserTrial(wild, OURS, 1, 0),
        RegulariserTrial(recipe, "none", 0, 0),
    ]
    outcomes = sweep(replace(setup, progress=True), train, trials, task)
    assert [bool(outcome.diverged) for outcome in outcomes] == [True, True, False]
    assert "run 1 of 3 diverged: the loss is" in capsys.readouterr().err
    steps.clear()
    assert sweep(setup, train, trials, task) == outcomes and not steps


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_serial_result(setup, task, recipe, backend):
    trials = [RegulariserTrial(recipe, "JO", 0.01, seed) for seed in range(3)]
    with joblib.parallel_config(backend=backend, n_jobs=2):
        parallel = sweep(setup, train, trials, task)
    assert_equal(parallel, sweep(elsewhere(setup), train, trials, task))


def test_a_child_is_tied_to_its_parent(setup, task, recipe):
    def total(config, data, run):
        return {"sum": run.parent["layers.0.weight"].sum()}

    parents = sweep(setup, train, [RegulariserTrial(recipe, "none", 0, seed) for seed in range(2)], task)
    sums = [child.values["sum"] for child in sweep(setup, total, [None, None], parents=parents)]
    assert sums == [parent.tensors()["layers.0.weight"].sum().item() for parent in parents]


def test_files_of_format_1_still_open(tmp_path):
    fixtures = Path(__file__).with_name("format-1")
    assert storage.load_record(fixtures / "run.safetensors")["values"] == {"weight": 1.5}
    assert storage.load_tensors(fixtures / "run.safetensors")["weight"].item() == 1.5
    # Two steps of SGD on the loss w, at rate 1 and momentum 1/2, left w = -2.5 and a velocity of 1.5.
    (tmp_path / "key.1.checkpoint").write_bytes((fixtures / "key.1.checkpoint").read_bytes())
    model, run = torch.nn.Linear(1, 1, bias=False), training.TrainingRun("key", tmp_path, torch.device("cpu"))
    run.fit(model, torch.optim.SGD(model.parameters(), 1, 0.5), lambda step: model.weight.sum(), steps=3)
    assert model.weight.item() == -4.25


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (safetensors.torch.save({}, {"format": "2"}), "has format 2.*upgrade"),
        (safetensors.torch.save({"a": torch.ones(1)}), "not a lemmacheck run"),
        (b"half a file", "damaged.*delete it"),
    ],
    ids=["newer", "foreign", "damaged"],
)
def test_an_unreadable_run_is_named(tmp_path, content, message):
    (tmp_path / "run").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        storage.load_record(tmp_path / "run")


@pytest.mark.parametrize("option", [{"device": "gpu"}, {"device": "meta"}, {"scale": "huge"}, {"seed": -1}])
def test_bad_choices_are_refused_before_any_work(tmp_path, option):
    with pytest.raises(ValueError, match=str(*option.values())):
        Setup(store=tmp_path, **option)


def test_the_device_is_tried_where_the_runs_take_place(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "zeros", lambda *_, **__: pytest.fail("the client tried the device"))
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert Setup(store=tmp_path, device="cpu:0").device == "cpu:0"
        with pytest.raises(ValueError, match="'cuda:99' cannot be used"):
            Setup(store=tmp_path, device="cuda:99")


def test_training_flushes_subnormal_numbers_and_nothing_after_it_does(tmp_path):
    model, seen = torch.nn.Linear(1, 1), []
    run = training.TrainingRun("key", tmp_path, torch.device("cpu"))
    optimiser = torch.optim.SGD(model.parameters(), 1)
    run.fit(model, optimiser, lambda step: seen.append(sys.float_info.min / 2) or model.bias.sum(), steps=1)
    assert seen == [0] and sys.float_info.min / 2 > 0

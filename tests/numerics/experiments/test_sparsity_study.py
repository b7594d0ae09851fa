import dataclasses
import math

import pytest
import torch

import nets
from nets.descent import cosine, descend
from nets.ensemble import flatten
from numerics.experiments import progress, training
from numerics.experiments.studies import sparsity
from numerics.experiments.studies.sparsity import sections, trials
from numerics.experiments.sweeps import sweep
from numerics.problems import teacher

DATA = trials.generate(trials.SPARSE, {"training": 40, "validation": 40, "test": 200}, seed=0)


@pytest.mark.parametrize(
    ("member", "penalty"),
    [(0, lambda net: 0), (1, lambda net: net.factors.square().sum() / 2), (2, nets.ORNN.penalty)],
    ids=["none", "weight decay", "R"],
)
def test_a_member_trains_as_it_would_alone(setup, member, penalty):
    (found,) = sweep(setup, trials.train, [trials.SparsityTrial(40, (0.01,), steps=8, seed=3)], DATA)
    torch.manual_seed(3)
    net = nets.ORNN(4, 4, rank=4, truncation=1.0)
    X, y = DATA["training"]

    def loss(step):
        return (net(X) - y).square().sum(1).mean() + 0.01 * penalty(net)

    descend(torch.optim.Adam(net.parameters(), 0.02), loss, steps=8, rate=cosine(8), project=net.project_)
    torch.testing.assert_close(found.tensors()["vectors"][member], flatten(net), atol=1e-4, rtol=0)


def test_early_stopping_survives_an_interruption(setup, monkeypatch):
    configs = [trials.SparsityTrial(2, (), steps=120, seed=0)]
    (whole,) = sweep(dataclasses.replace(setup, store=setup.store / "whole"), trials.train, configs, DATA)
    last, stopped = whole.values["networks"]
    assert stopped["validation"] < last["validation"] and stopped["training"] > last["training"]

    def interrupt(done, steps):
        monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0 if done == 114 else 20)
        if done == 115:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "step", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(setup, trials.train, configs, DATA)
    assert sweep(setup, trials.train, configs, DATA)[0].values == whole.values


def test_the_printed_bounds_by_hand():
    count, pairs = sections.printed_bounds(R=1.0, alpha=0.25)
    assert 10**count == pytest.approx(2 * 4 * 3**4 * 2 * math.exp(2))
    prefactor = 164 * 8 * 16 * 3**5 * 2 * math.exp(4) + 64 * 3**4 * math.exp(3) * math.log(20)
    assert 10**pairs == pytest.approx(prefactor * 36**2 / (2 * 0.05**2))
    assert sections.printed_bounds(R=0.0, alpha=0.25)[0] == 0


def test_alpha_is_chosen_on_validation_and_the_gain_is_paired():
    def seed(scale):
        losses = [(trials.PENALTY, 2, 0.1), (trials.PENALTY, 1, 0.6), (trials.DECAY, 1, 0.8)]
        return [{"method": method, "validation": v, "test": scale * test} for method, v, test in losses]

    gain = sections.gain([seed(1), seed(10)], trials.DECAY)
    assert (gain.mean, gain.half_width) == pytest.approx((0.25, 0))


def test_a_large_penalty_leaves_few_vectors_and_its_certificate_holds(monkeypatch, setup):
    scale = sparsity.SparsityScale(sizes=(8,), pairs=300, validation=50, steps=150, alphas=(0.1,), seeds=1)
    monkeypatch.setitem(sparsity.SCALES, "quick", scale)
    report = sparsity.run(setup)
    counts = {row["method"]: row["nonzero"].mean for row in report.results["chosen"]}
    assert counts[trials.PENALTY] < 16 and counts[trials.NONE] == sections.VECTORS
    assert all(
        each["gap"] < each["certified gap"] for run in setup.runs for each in run["values"]["networks"]
    )
    assert "Theorem 5.5 needs at least 10^" in report.sections[0].blocks[0]


def test_the_sparse_target_is_as_the_report_says():
    net = teacher.sparse_network(trials.WIDTH, trials.DEPTH)
    assert net.count_nonzero() == 2 * trials.DEPTH and net.in_theta()

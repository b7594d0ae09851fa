import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import nets
from numerics import risk_bound

QUICK = "--seconds 0"


@pytest.fixture
def chain(run):
    """x -> 2 relu(3 x0 + 4 x1), whose constant is 10, with pairs whose targets are off by 0.1 or by 3."""
    np.savez("net.npz", W0=[[3.0, 4.0]], b0=[0.0], W1=[[2.0]], b1=[0.0])
    x = np.random.default_rng(0).random((200, 2)) / 20
    np.savez("pairs.npz", x=x, y=2 * x @ [3, 4] + 0.1)
    np.savez("wild.npz", inputs=x, targets=2 * x @ [3, 4] + np.where(np.arange(200) < 5, 3, 0.1))


def results():
    return json.loads(Path("certificate/results.json").read_text())


def report():
    return " ".join(Path("certificate/README.md").read_text(encoding="utf-8").split())


def edit_record(change):
    arrays = dict(np.load("certificate/certificate.npz"))
    record = json.loads(str(arrays["record"]))
    change(record)
    np.savez("edited.npz", **arrays | {"record": json.dumps(record)})


def test_certify_then_run_the_printed_recheck(run, chain):
    run(f"certify net.npz --data pairs.npz {QUICK}")
    found = results()
    assert 9.999 < found["lipschitz"]["lower"] <= 10 <= found["lipschitz"]["upper"] < 10.001
    assert found["risk"]["upper"] == pytest.approx(risk_bound([0.01] * 200, 1))
    assert found["covering"]["bound"]["kind"] == "estimate"
    assert "certifies nothing" in report()
    assert "| of at most 0.01 in each entry | 0.01415 | 0.1415 |" in report()
    assert "| W0 (Linear) |" in report()
    assert run(re.search(r"`lemmacheck (recheck .*?)`", report())[1]).count("Confirmed") == 2


def test_the_range_of_the_loss_never_comes_from_the_sample(run, chain):
    assert "clipped at 1:" in run(f"certify net.npz --data wild.npz {QUICK}")
    assert "Clipping lowered the loss of 5 of them" in report()
    assert results()["risk"]["quantiles"]["0.9"] == pytest.approx(0.01)
    for options, maximum in (
        ("--loss-max 20", 20),
        ("--output-range -1,4 --loss squared", 25),
        ("--output-radius 4 --loss l2", 8),
    ):
        run(f"certify net.npz --data wild.npz {options} {QUICK}")
        assert (results()["risk"]["loss"]["maximum"], results()["risk"]["clipped"]) == (maximum, 0)
        run("recheck certificate net.npz --data wild.npz")


def test_stated_ranges_give_a_covering_certificate(run, chain):
    run(f"certify net.npz --data pairs.npz --input-range 0,0.05 --output-range 0,1 {QUICK}")
    covering = results()["covering"]
    assert (covering["bound"]["kind"], covering["loss_max"]) == ("upper bound", 1)
    assert covering["bound"]["robustness"] == pytest.approx(11 * covering["bound"]["diameter"], rel=1e-4)


def test_integer_targets_are_class_labels(run):
    np.savez("net.npz", W0=np.eye(2))
    np.savez("pairs.npz", x_train=[0], y_train=[0], x_test=[[1.0, 0], [0, 1]] * 2, y_test=[0, 1, 1, 1])
    run(f"certify net.npz --data pairs.npz {QUICK}")
    assert (results()["risk"]["loss"]["name"], results()["risk"]["mean"]) == ("error", 0.25)


def test_a_prior_replaces_the_held_out_bounds(run, chain):
    np.savez("early.npz", W0=[[3.0, 4.01]], b0=[0.0], W1=[[2.0]], b1=[0.0])
    assert "randomised model" in run(f"certify net.npz --data pairs.npz --prior early.npz {QUICK}")
    assert results()["risk"]["bounds"] == {}
    assert 0.01 < results()["risk"]["upper"] < 0.2


def test_the_gate(run, chain):
    assert "passed" in run(f"certify net.npz --max-lipschitz 10.01 {QUICK}")
    assert "exceeds 9" in run(f"certify net.npz --max-lipschitz 9 {QUICK}", 1)
    assert "neither proved nor refuted" in run("recheck certificate net.npz --max-lipschitz 10", 1)


def test_a_local_bound(run, chain):
    np.save("off.npy", [-1.0, -1.0])
    assert "within 0.5 of" in run(
        f"certify net.npz --center off.npy --radius 0.5 --max-lipschitz 1e-6 {QUICK}"
    )
    assert "within 0.5 of" in run("recheck certificate net.npz")


def test_a_truncated_ornn(run):
    Path("model.py").write_text("import nets\nnet = nets.ORNN(2, 2, truncation=2)\n")
    np.savez("pairs.npz", inputs=np.eye(2) * np.linspace(0, 1, 9)[:, None, None], targets=np.ones((9, 2)))
    assert "operator norm" in run(f"certify model.py:net --data pairs.npz {QUICK}")
    assert results()["risk"]["loss"]["maximum"] == pytest.approx(16)
    assert results()["covering"]["bound"]["kind"] == "upper bound"
    run("recheck certificate model.py:net")


def test_a_saved_ornn_needs_no_factory(run):
    net = nets.ORNN(2, 2, truncation=2)
    net.save("net.pt")
    Path("model.py").write_text("import nets\nnet = nets.ORNN.load('net.pt')\n")
    assert "operator norm" in run(f"certify net.pt {QUICK}")
    run("recheck certificate model.py:net")
    torch.save(net.state_dict(), "weights.pt")
    assert "does not say what its model computes" in run("certify weights.pt", 2)


def test_recheck_catches_what_is_false(run, chain):
    run(f"certify net.npz --data pairs.npz {QUICK}")
    np.savez("steeper.npz", W0=[[3.0, 4.1]], b0=[0.0], W1=[[2.0]], b1=[0.0])
    assert "proves only" in run("recheck certificate steeper.npz", 1)
    assert "risk bound of" in run("recheck certificate net.npz --data wild.npz", 1)
    for change, status, cause in (
        (lambda record: record["proof"].update(upper=9.9), 1, "proves only"),
        (lambda record: record.update(lower=10.1), 1, "the witness gives"),
        (lambda record: record["risk"].update(loss_max="1"), 2, "damaged"),
        (lambda record: record["risk"].update(outputs={"low": 1, "high": 0}), 2, "damaged"),
        (lambda record: record["chain"].update(activation=["relu"]), 2, "damaged"),
        (lambda record: record.update(format=4), 2, "upgrade"),
        (lambda record: record.pop("proof"), 2, "damaged"),
    ):
        edit_record(change)
        assert cause in run("recheck edited.npz net.npz", status)
    assert "not a certificate" in run("recheck pairs.npz net.npz", 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.npz", "does not exist"),
        ("net.pt", "--weights"),
        ("net.npz --weights w.pt", "its own weights"),
        ("net.npz --input-shape 3", "(3,)"),
        ("net.npz --input-shape 0,two", "positive integers"),
        ("net.npz --input-shape 9999x9999", "too large"),
        ("net.npz --loss-max 2", "need --data"),
        ("net.npz --max-lipschitz nan", "finite"),
        ("net.npz --data net.npz", "inputs and targets"),
        ("net.npz --data pairs.npz --confidence 95", "0.95"),
        ("net.npz --data pairs.npz --output-range 1,0", "LOW < HIGH"),
        ("net.npz --data wild.npz --output-range 0,1", "target 0 lies outside"),
        ("net.npz --data pairs.npz --loss error", "labels"),
        ("net.npz --data pairs.npz --prior net.npz --seconds 0", "own weights"),
        ("net.npz --data pairs.npz --prior early.pt", "same kind"),
        ("net.npz --data swapped.npz", "each input has shape (1,)"),
        ("net.npz --data short.npz", "one row for each pair"),
        ("net.npz --data holed.npz", "(1, 0)"),
        ("net.npz --data cut.npz", "truncated"),
        ("net.npz --data pairs.pt", "is a PyTorch file, not an .npz"),
        ("net.npz --out net.npz", "is a file"),
        ("net.npz --out .", "would be lost"),
    ],
)
def test_bad_input(run, chain, line, cause):
    np.savez("swapped.npz", x=np.ones(3), y=np.ones((3, 2)))
    np.savez("short.npz", x=np.ones((3, 2)), y=np.ones(2))
    np.savez("holed.npz", x=[[0, 0], [np.nan, 0]], y=np.ones(2))
    Path("cut.npz").write_bytes(Path("pairs.npz").read_bytes()[:-40])
    Path("README.md").write_text("mine")
    torch.save({"x": torch.ones(3, 2), "y": torch.ones(3)}, "pairs.pt")
    assert cause in run(f"certify {line}", 2)
    assert not Path("certificate").exists()


def test_an_unsupported_model_and_nan_weights(run):
    Path("model.py").write_text(
        "from torch import nn\n"
        "class Exp(nn.Linear):\n    def forward(self, x): return x.exp()\n"
        "growing = Exp(2, 2)\n"
        "plain = nn.Linear(1, 1, bias=False)\n"
    )
    assert "exp" in run("certify model.py:growing", 2)
    torch.save({"weight": torch.full((1, 1), torch.nan)}, "nan.pt")
    assert "NaN" in run("certify model.py:plain --weights nan.pt", 2)


def test_an_oversized_archive_is_refused_before_it_is_unpacked(run, monkeypatch):
    monkeypatch.setattr("numerics.loading.arrays.MAX_BYTES", 10_000)
    np.savez_compressed("big.npz", W0=np.zeros((100, 100)))
    assert "too large" in run("certify big.npz", 2)


def test_a_prior_does_not_overwrite_a_model_that_the_factory_keeps(run, chain):
    Path("kept_layer.py").write_text("from torch import nn\nnet = nn.Linear(2, 1, bias=False)\n")
    Path("model.py").write_text("from kept_layer import net\n")
    np.savez("late.npz", weight=[[6.0, 8.0]])
    np.savez("early.npz", weight=[[3.0, 4.0]])
    files = "--weights late.npz --prior early.npz --data pairs.npz"
    run(f"certify model.py:net {files} --max-lipschitz 6 {QUICK}", 1)
    assert results()["lipschitz"]["upper"] >= 10
    bound = results()["risk"]["pac_bayes"]
    assert bound["divergence"] == pytest.approx(25 / (2 * bound["noise"] ** 2))


def test_recheck_states_what_the_certificate_chose(run, chain):
    np.save("off.npy", [-1.0, -1.0])
    options = "--data pairs.npz --loss-max 0.00123456789 --confidence 0.9999999"
    run(f"certify net.npz --center off.npy --radius 0.5 {options} {QUICK}")
    assert "at least 0.9999999 " in report() and "clipped at 0.00123456789," in report()
    *_, risk, gate = run("recheck certificate net.npz --data pairs.npz --max-lipschitz 1").splitlines()
    assert "mse loss, clipped at 0.00123456789" in risk and "confidence 0.9999999 " in risk
    assert "passed" in gate and "shape 2 within 0.5 of" in gate


def test_rounding_noise_is_no_witness(run):
    np.savez("net.npz", W0=[[1.0]], b0=[1e8])
    run(f"certify net.npz {QUICK}")
    edit_record(lambda record: record.update(lower=100))
    np.savez("forged.npz", **dict(np.load("edited.npz")) | {"witness": [[7.4e-9], [7.5e-9]]})
    assert "exceeds the proved" in run("recheck forged.npz net.npz", 1)


def test_a_deeply_nested_record_is_damage(run, chain):
    np.savez("deep.npz", record="[" * 10**5)
    assert "damaged" in run("recheck deep.npz net.npz", 2)


def test_the_results_are_printed_when_the_disk_is_full(run, chain, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    printed = run(f"certify net.npz --max-lipschitz 11 {QUICK}", 2)
    assert "<= Lipschitz constant <= 10.0001" in printed
    assert "passed" in printed
    assert "No space left" in printed

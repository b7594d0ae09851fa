"""The weights below give 0 with zero biases, and relu(x + 1) - relu(x), of constant 1, with others."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from numerics import lipschitz

FIRST = np.array([[1.0], [1.0]])
SECOND = np.array([[1.0, -1.0]])
GATE = "--max-lipschitz 0.5"


@pytest.fixture(autouse=True)
def fixed_work(monkeypatch):
    """Enough for branch and bound to finish, however busy the machine is."""

    def search(model, shape, _, **options):
        return lipschitz(model, shape, 0.3, **options | {"reproducible": True})

    monkeypatch.setattr("lemmacheck.certification.run.lipschitz", search)


def results():
    return json.loads(Path("certificate/results.json").read_text())


@pytest.mark.parametrize(
    ("line", "arrays"),
    [
        ("net.npz", {"W0": FIRST, "W1": SECOND}),
        ("net.npz", {"fc1.weight": FIRST, "fc2.weight": SECOND, "fc2.bias": [3.0]}),
        ("net.npz --center far.npy --radius 1", {"W0": FIRST, "W1": SECOND}),
        ("net.npz --input-shape 1,2", {"W0": FIRST[..., None], "W1": SECOND[..., None]}),
        ("net.mat", {"W1": FIRST, "W2": SECOND}),
        ("net.mat", {"weights": np.fromiter([FIRST, SECOND], object)}),
    ],
)
def test_the_bound_holds_for_all_biases_unless_they_are_said_to_be_zero(run, line, arrays):
    file = line.split()[0]
    np.savez("net.npz", **arrays) if file == "net.npz" else scipy.io.savemat(file, arrays)
    np.save("far.npy", [-9.0])
    assert "give --zero-biases" in run(f"certify {line} {GATE}", 1)
    assert 1 <= results()["lipschitz"]["upper"] < 1.01
    assert (results()["format"], results()["biases"]) == (2, "any")
    assert "the lower one only with the missing biases at zero" in run(f"recheck certificate {file}")
    run(f"recheck certificate {file} --max-lipschitz 0.5", 1)

    run(f"certify {line} {GATE} --zero-biases")
    assert results()["biases"] == "zero"
    gate = run(f"recheck certificate {file} --max-lipschitz 0.5").splitlines()[-1]
    assert "passed" in gate and "with the missing biases at zero" in gate


def test_a_last_bias_has_no_bearing_on_the_slope(run):
    np.savez("net.npz", W0=FIRST, b0=[0.0, 0.0], W1=SECOND)
    assert "whatever the missing biases are" in run(f"certify net.npz {GATE}").splitlines()[-2]
    run("recheck certificate net.npz --max-lipschitz 0.5")


def test_a_certificate_made_with_biases_passes_no_gate_for_a_file_without_them(run):
    np.savez("whole.npz", W0=FIRST, b0=[0.0, 0.0], W1=SECOND, b1=[0.0])
    np.savez("bare.npz", W0=FIRST, W1=SECOND)
    assert "biases" not in run(f"certify whole.npz {GATE}")
    assert results()["format"] == 1
    run("recheck certificate bare.npz --max-lipschitz 0.5", 1)


def test_what_is_measured_says_that_it_is_for_zero_biases(run):
    np.savez("net.npz", W0=FIRST, W1=[[1.0, 1.0]])
    np.savez("pairs.npz", x=np.ones(9), y=np.ones(9))
    for command in ("certify net.npz", "recheck certificate net.npz"):
        lines = run(f"{command} --data pairs.npz --max-lipschitz 1", 1).splitlines()
        measured = [line for line in lines if "Expected mse" in line or "witness shows" in line]
        assert [line.count("with the missing biases at zero") for line in measured] == [1, 1]
    assert "about the network with the missing biases at zero" in Path("certificate/README.md").read_text(
        "utf-8"
    )


def test_the_flag_is_for_chains(run):
    Path("model.py").write_text("from torch import nn\nnet = nn.Linear(1, 1)\n")
    assert "only to a chain" in run("certify model.py:net --zero-biases", 2)

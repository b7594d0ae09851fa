"""The options that say what is asked: sizes, boxes, limits, starts, maps and several inputs."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

QUICK = "--seconds 0"
MODELS = """
import torch
import nets
from numerics.lipschitz_bounds import DeclaredOperator

class Step(torch.nn.Module):
    def forward(self, x, y, mask):
        return 3 * y + mask * x

square = type("Square", (torch.nn.Module,), {"forward": lambda self, x: x * x})
exponential = type("Exponential", (torch.nn.Module,), {"forward": lambda self, x: x.exp()})
ornn = lambda: torch.nn.Sequential(nets.ORNN(2, 1), torch.nn.Linear(2, 1))
declared = lambda: DeclaredOperator(lambda x: x.diff(), norm=2)
"""


@pytest.fixture
def files(run):
    Path("models.py").write_text(MODELS)
    np.savez("quarter.npz", W0=np.full((1, 1, 1, 1), 0.25), b0=[0.0])


def bracket():
    found = json.loads(Path("certificate/results.json").read_text())["lipschitz"]
    return found["lower"], found["upper"]


@pytest.mark.parametrize(("name", "constant"), [("network", 0.25), ("residual", 0.75), ("reflection", 0.5)])
def test_each_map_at_every_size(run, files, name, constant):
    np.savez("pairs.npz", x=np.zeros((9, 3, 5)), y=np.zeros((9, 3, 5)))
    printed = run(f"certify quarter.npz --input-shape 1,?,? --map {name} --data pairs.npz {QUICK}")
    assert bracket() == pytest.approx((constant, constant), rel=1e-3)
    confirmed = run("recheck certificate quarter.npz --data pairs.npz --max-lipschitz 0.8")
    for output in (printed, confirmed):
        assert "all inputs of shape 1,?,?" in output
        assert (f"of the {name}" in output) == (name != "network")


def test_a_box_with_starts_and_a_limit(run, files):
    np.save("starts.npy", [[0.5, 2.0]])
    line = (
        "certify models.py:square --input-shape 2 --box 0,2 --starts starts.npy --seconds 9999 --reproducible"
    )
    assert "--at-most passed" in run(f"{line} --at-most 4.1")
    assert bracket() == pytest.approx((4, 4), rel=1e-3)
    assert "in [0, 2], entry by entry" in run("recheck certificate models.py:square")
    assert "constant exceeds 3" in run(f"{line} --at-most 3", 1)


@pytest.mark.parametrize(("wrt", "constant"), [(0, 1), (1, 3)])
def test_several_inputs(run, files, wrt, constant):
    x = np.ones((1, 2), np.complex64)
    np.savez("inputs.npz", x=x, y=x, mask=np.array([[True, False]]))
    run(f"certify models.py:Step --example-inputs inputs.npz --wrt {wrt} {QUICK}")
    assert bracket() == pytest.approx((constant, constant), rel=1e-3)
    assert f"as argument {wrt}" in run("recheck certificate models.py:Step")


def test_a_complex_input_takes_a_complex_centre_and_starts(run, files):
    x = np.full((1, 2), 1 + 2j)
    np.savez("inputs.npz", x=x, y=x, mask=np.array([[True, False]]))
    np.save("x.npy", x)
    run(
        f"certify models.py:Step --example-inputs inputs.npz --center x.npy --radius 1 --starts x.npy {QUICK}"
    )
    assert abs(np.load("certificate/certificate.npz")["witness"] - [1, 2]).max() <= 1


def test_a_box_may_be_open_at_one_end(run, files):
    run(f"certify models.py:exponential --input-shape 2 --box -inf,0 {QUICK}")
    assert bracket() == pytest.approx((1, 1), rel=1e-2)
    assert "[-inf, 0]" in run("recheck certificate models.py:exponential")


def test_data_outside_the_ball_get_a_warning(run, files):
    np.savez("pairs.npz", x=np.eye(2) * np.array([0.5, 0.9, 1, 1.1])[:, None, None], y=np.zeros((4, 1)))
    assert "Warning: 1 of the 4 inputs (25%)" in run(f"certify models.py:ornn --data pairs.npz {QUICK}")
    assert "Warning" in Path("certificate/README.md").read_text(encoding="utf-8")
    assert "operator norm" in run("recheck certificate models.py:ornn")
    assert "Warning" not in run(f"certify models.py:ornn --data pairs.npz --radius 2 {QUICK}")


def test_a_declared_norm_is_stated(run, files):
    assert "declared norm 2" in run(f"certify models.py:declared --input-shape 5 {QUICK}")
    assert "declared norm 2" in run("recheck certificate models.py:declared")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_dynamic_axes_of_onnx_stay_open(run, mode):
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3, padding=1, padding_mode="reflect"),
        nn.GELU(),
        nn.MaxPool2d(2),
        nn.Upsample(scale_factor=2, mode=mode),
        nn.ConvTranspose2d(2, 1, 2, 2),
    )
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    example = (torch.zeros(1, 1, 4, 4),)
    torch.onnx.export(
        model, example, "net.onnx", input_names=["x"], dynamic_axes=axes, opset_version=17, dynamo=False
    )
    assert "all inputs of shape 1,?,?" in run(f"certify net.onnx {QUICK}")
    jacobian = torch.autograd.functional.jacobian(model, torch.randn(1, 1, 6, 5))
    assert torch.linalg.matrix_norm(jacobian.reshape(-1, 30), 2) <= bracket()[1]
    run("recheck certificate net.onnx")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--at-most 1 --max-lipschitz 1", "not both"),
        ("--at-most -1", "--at-most must be"),
        ("--box 1,0", "--box must be LOW,HIGH"),
        ("--wrt 1", "needs --example-inputs"),
        ("--example-inputs quarter.npz", "goes with file.py:factory"),
    ],
)
def test_bad_options(run, files, options, message):
    assert message in run(f"certify quarter.npz {options}", 2)


def test_a_map_needs_an_output_of_the_inputs_shape(run):
    np.savez("sum.npz", W0=[[1.0, 1]], b0=[0.0])
    assert "--map needs" in run("certify sum.npz --map residual", 2)

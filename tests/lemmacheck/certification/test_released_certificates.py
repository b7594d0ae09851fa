"""Certificates of each kind that release 0.1.0 wrote prove today what they stated then."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("chain", "chain.npz"),
        ("branches", "hinges.npz --data pairs.npz"),
        ("ball", "hinges.npz"),
        ("frequencies", "convolutions.npz"),
        ("onnx", "windows.onnx"),
        ("ornn", "ornn.py:build"),
        ("unbiased", "unbiased.npz"),
    ],
)
def test_version_1_rechecks(run, kind, model):
    if kind == "onnx":
        pytest.importorskip("onnx")
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)
    file = f"{kind}-certificate-v1.npz"
    with np.load(file) as arrays:
        record = json.loads(str(arrays["record"]))
    printed = run(f"recheck {file} {model}")
    lower, upper = re.search(r"Confirmed: (\S+) <= Lipschitz constant <= (\S+),", printed).groups()
    assert float(lower) == pytest.approx(record["lower"], rel=1e-5)
    assert float(upper) == pytest.approx(record["proof"]["upper"], rel=1e-5)
    assert printed.count("Confirmed") == 1 + ("--data" in model)


def test_zero_biases_that_nobody_stated_pass_no_gate(run):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)
    line = "recheck unbiased-certificate-v1.npz unbiased.npz --max-lipschitz"
    assert "The certificate takes them as zero" in run(f"{line} 0.5", 1)
    assert "with the missing biases at zero" in run(f"{line} 0.5 --zero-biases").splitlines()[-1]
    assert "whatever the missing biases are" in run(f"{line} 1.1").splitlines()[-1]

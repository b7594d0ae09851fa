"""What is imported is declared, and the libraries do what we need. `make lowest` runs this too."""

import ast
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat
import numpy as np
import onnx
import pytest
from nbclient import NotebookClient
from onnx import TensorProto, helper
from typer.testing import CliRunner

import numerics
from lemmacheck.cli import app

ROOT = Path(__file__).parent.parent
PACKAGES = ("theory", "nets", "numerics", "lemmacheck")


def normalised(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = set(
        map(normalised, project["dependencies"] + extras["fast"] + extras["onnx"] + extras["dask"])
    )
    imported = {
        name for package in PACKAGES for path in (ROOT / package).rglob("*.py") for name in imported_by(path)
    }
    libraries = imported - set(PACKAGES) - sys.stdlib_module_names - {"triton"}  # torch brings and pins it
    providers = packages_distributions()
    assert "sympy" in libraries
    assert [name for name in libraries if declared.isdisjoint(map(normalised, providers[name]))] == []


def test_claims_of_the_papers_are_proved_refuted_and_tested(tmp_path):
    ids = ["ornn.lemma-5.1", "ornn.eq-35", "ornn.eq-114", "ornn.lemma-5.4", "regressors.convolution"]
    result = CliRunner().invoke(app, ["verify", *ids, "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    claims = json.loads((tmp_path / "results.json").read_text())["claims"]
    assert {claim["verdict"] for claim in claims} == {"proved", "refuted", "tested"}


def test_an_onnx_model_in_bfloat16_is_certified_and_rechecked(tmp_path):
    kind = TensorProto.BFLOAT16
    three_and_four = TensorProto(name="w", data_type=kind, dims=[2, 1], int32_data=[0x4040, 0x4080])
    inputs = [helper.make_tensor_value_info("x", kind, ["batch", 2])]
    outputs = [helper.make_tensor_value_info("y", kind, ["batch", 1])]
    nodes = [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node("Relu", ["z"], ["y"])]
    graph = helper.make_graph(nodes, "unit", inputs, outputs, [three_and_four])
    model = str(tmp_path / "model.onnx")
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), model)
    out = tmp_path / "out"
    for command in (["certify", model, "--seconds", "0", "--out", str(out)], ["recheck", str(out), model]):
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0, result.output
    assert json.loads((out / "results.json").read_text())["lipschitz"]["upper"] == pytest.approx(5, rel=1e-3)


def test_a_risk_is_bounded():
    assert 0.25 < numerics.risk_bound(np.tile([0.0, 0.5], 500), loss_max=1) < 0.3


def test_a_notebook_displays_an_outcome(tmp_path):
    source = "import numerics, sympy, theory\nnumerics.verify(theory.Claim('c', sympy.Symbol('x') >= 0))"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    assert r"\textbf{refuted}" in notebook.cells[0].outputs[-1].data["text/latex"]

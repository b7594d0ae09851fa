import importlib
import json
import re
from dataclasses import replace

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from lemmacheck import experiment_report, figures
from lemmacheck.commands.experiment import experiment
from nets import SRCNN
from numerics.exhibits import Table
from numerics.experiments import progress

app = typer.Typer()
app.command()(experiment)


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def shrink(monkeypatch, name, **recipe):
    """The quick scale with two steps, one beta and two seeds. Figures are laid out, and not painted."""
    study = importlib.import_module(f"numerics.experiments.studies.{name}")
    scale = study.scale_for("quick", 0)
    design = replace(
        scale.design,
        recipe=replace(scale.design.recipe, steps=2, **recipe),
        grids={method: grid[:1] for method, grid in scale.design.grids.items() if method == "WO"},
        seeds=2,
        seconds=0,
    )
    scale = replace(scale, counts=(30, 10, 20), design=design)
    if name == "superresolution":
        scale = replace(scale, scarce=design)
    monkeypatch.setattr(study, "scale_for", lambda *_: scale)

    def embed(exhibit, *where):
        return figures.embed(exhibit, *where) if isinstance(exhibit, Table) else str(figures.draw(exhibit))

    monkeypatch.setattr(experiment_report, "embed", embed)


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "private pictures"
    folder.mkdir()
    for seed in range(10):
        pixels = np.random.default_rng(seed).integers(0, 256, (34 + seed, 50, 3), dtype=np.uint8)
        Image.fromarray(pixels).convert("RGB" if seed % 2 else "L").save(folder / f"{seed}.png")
    return folder


@pytest.mark.parametrize(("name", "widths"), [("sensing", (24, 4, 4, 48)), ("superresolution", (1, 2, 2))])
def test_a_study_writes_its_report_and_repeats_no_run(tmp_path, data, monkeypatch, name, widths):
    shrink(monkeypatch, name, widths=widths)
    weights = SRCNN().layers.state_dict()
    np.savez(data / "srcnn_x3.npz", **{key.replace(".", "_"): value for key, value in weights.items()})
    out = tmp_path / "out"
    result = invoke(name, "--data", data, "--out", out, "--seed", 5)
    assert result.exit_code == 0, result.output
    page, stored = ((out / file).read_text(encoding="utf-8") for file in ("README.md", "results.json"))
    record = json.loads(stored, parse_constant=pytest.fail)
    assert (record["format"], record["seed"], record["configuration"]["design"]["seeds"]) == (1, 5, 2)
    assert "torch" in record["versions"] and "private pictures" not in page + stored
    assert "covering bound is vacuous for 4 of the 4" in page
    assert re.findall("^## .*", page, re.MULTILINE)[0] == "## Conclusion"
    assert "Reading the pictures" in result.output
    assert ("srcnn_x3.npz" in page) == (name == "superresolution")
    for network in record["results"]["networks"]:
        norms = network["lipschitz"]
        assert norms["lower"] <= norms["upper"] <= norms["spectral"] * (1 + 1e-9) < norms["frobenius"]
        assert network["test_loss"] < network["held_out_certificate"] and network["seed"] in (5, 6)
    monkeypatch.setattr(progress, "step", pytest.fail)
    assert invoke(name, "--data", data, "--out", out, "--seed", 5).exit_code == 0
    assert (out / "results.json").read_text(encoding="utf-8") == stored


def test_a_report_is_written_even_if_every_run_diverges(tmp_path, monkeypatch):
    shrink(monkeypatch, "sensing", learning_rate=1e30)
    assert invoke("sensing", "--out", tmp_path).exit_code == 0
    assert "3 of them diverged" in (tmp_path / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sensng"], "no experiment 'sensng'; choose from .*sensing"),
        (["sensing", "--scale", "cpu"], "give --data"),
        (["sensing", "--data", "absent"], "absent do not exist"),
        (["superresolution", "--device", "cuda:99"], "'cuda:99' cannot be used"),
    ],
)
def test_bad_input_ends_with_status_2(tmp_path, arguments, message):
    result = invoke(*arguments, "--out", tmp_path)
    assert result.exit_code == 2 and re.search(message, result.output)


def test_an_unreadable_image_is_named(tmp_path, data):
    (data / "broken.JPG").write_text("not a picture")
    result = invoke("sensing", "--data", data, "--out", tmp_path / "out")
    assert result.exit_code == 2 and "broken.JPG" in result.output

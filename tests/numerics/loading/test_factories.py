import os
from pathlib import Path

import pytest
import torch

from numerics.loading.model_source import ModelSource

pytestmark = pytest.mark.usefixtures("run")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("model.py", "defines Config, build"),
        ("model.py:bild", "has no 'bild'"),
        ("model.py:needs", "without arguments"),
        ("model.py:number", "not int"),
        ("broken.py:f", "line 2: ZeroDivisionError"),
        ("script.py:f", "__main__"),
    ],
)
def test_bad_factories(trained, name, cause):
    Path("broken.py").write_text("\n1 / 0")
    Path("script.py").write_text("raise SystemExit(0)")
    with pytest.raises(ValueError, match=cause):
        ModelSource(name).load(None)


@pytest.mark.parametrize("file", ["model.py", "MODEL.PY"])
def test_an_edit_within_the_same_second_is_seen(file, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    for width in (2, 3):
        Path(file).write_text(f"from torch import nn\nnet = nn.Linear({width}, 1)\n")
        os.utime(file, (1e9, 1e9))
        assert ModelSource(f"{file}:net").load(None).input_shape == (width,)


def test_a_train_method_that_returns_nothing():
    Path("model.py").write_text(
        "from torch import nn\n"
        "class Net(nn.Linear):\n    def train(self, mode=True): super().train(mode)\n"
        "net = Net(2, 1)\n"
    )
    assert not ModelSource("model.py:net").load(None).model.training


def test_a_factory_leaves_the_generators_of_other_devices_alone(trained, monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    first, second = (ModelSource("model.py:build").load(None).model[0].weight for _ in range(2))
    assert first.equal(second)
    assert not seeds

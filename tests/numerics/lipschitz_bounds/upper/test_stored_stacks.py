"""Certificates with stacks, as each format first stored them."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from numerics.lipschitz_bounds import Certificate, recheck

STORED = Path(__file__).with_name("stored_stacks")


def row():
    return nn.Sequential(
        nn.Tanh(),
        nn.Conv2d(1, 3, 3, padding=1, padding_mode="reflect"),
        nn.BatchNorm2d(3),
        nn.PReLU(3, -1.5),
        nn.Conv2d(3, 3, 1),
        nn.Conv2d(3, 2, 3, padding=1, padding_mode="replicate"),
        nn.ReLU(),
        nn.Conv2d(2, 1, (1, 5), padding=(0, 2), padding_mode="reflect"),
        nn.LeakyReLU(2.0),
    ).eval()


@pytest.mark.parametrize("name", ["row-fixed-4", "row-every-4"])
def test_it_proves_what_it_stated(name):
    with np.load(STORED / f"{name}.npz") as file:
        arrays = dict(file)
    metadata = json.loads(str(arrays.pop("metadata")))
    model = row()
    model.load_state_dict({key: torch.from_numpy(arrays.pop(key)) for key in model.state_dict()})
    assert metadata["format"] == int(name[-1])
    assert "stack" in [kind for kind, *_ in metadata["regions"]]
    assert recheck(model, Certificate(metadata, arrays)) == pytest.approx(metadata["upper"], rel=1e-6)

from pathlib import Path

import pytest
import torch

from numerics.loading.model_source import ModelSource

MODEL = """
from dataclasses import dataclass
from torch import nn
from widths_of_the_model import WIDTH

@dataclass
class Config:
    width: "int" = WIDTH

def build():
    shared = nn.Linear(Config().width, WIDTH)
    return nn.Sequential(shared, nn.BatchNorm1d(WIDTH), nn.Dropout(), shared)

def needs(width): ...
def number(): return 3
"""


@pytest.fixture
def trained(run):
    Path("model.py").write_text(MODEL, encoding="utf-8-sig", newline="\r\n")
    Path("widths_of_the_model.py").write_text("WIDTH = 2")
    model = ModelSource("model.py:build").load(None).model
    for tensor in (*model.parameters(), model[1].running_mean):
        tensor.data = torch.randint(-8, 8, tensor.shape) / 4
    return model

import pytest
import torch
from torch import nn

from numerics.lipschitz_bounds import recheck


def test_refinement_reaches_lipsdp(bound, mlp):
    """0.59995 is LipSDP-neuron by SCS, as benchmarks/lipschitz_peers.py solves it."""
    bracket = bound(mlp(8, 32, 32, 8, activation=nn.Tanh), (8,), 0.6)
    assert bracket.method == "refinement"
    assert 0.5999 <= bracket.upper <= 0.59995 * 1.005
    assert bracket.upper < bracket.bounds["scan"] < bracket.bounds["product of norms"]


def test_frequencies_tighten_a_convolutional_stack(bound):
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 3)
    ).eval()
    bracket = bound(model, (1, 24, 24), 0.6)
    assert bracket.method.endswith("per frequency")
    assert bracket.upper < 0.9 * bracket.bounds["product of norms"]
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)

import pytest
import torch
from torch import nn

import numerics
from numerics.experiments.studies.denoising.trials import shrinkage_network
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


def test_a_frame_that_is_nearly_tight_at_every_frequency_is_proved_a_contraction():
    torch.manual_seed(0)
    model = shrinkage_network(4).requires_grad_(False)
    gains = 2 * torch.rand(16) + 0.2
    model[0].weight *= gains[:, None, None, None]
    model[2].weight /= gains[None, :, None, None]
    for weight in (model[0].weight, model[2].weight):
        weight *= 1 + 0.1 * torch.randn_like(weight)
    bracket = numerics.lipschitz(model, (1, None, None), seconds=3, reproducible=True, at_most=1)
    assert 0.95 < bracket.lower <= bracket.upper < 1


class MaxMin(nn.Module):
    def forward(self, x):
        first, second = x.chunk(2, 1)
        return torch.cat([torch.maximum(first, second), torch.minimum(first, second)], 1)


@pytest.mark.parametrize("rotated", [False, True])
def test_a_deep_stack_of_maxmin_needs_no_descent(rotated):
    torch.manual_seed(0)
    layers = []
    for _ in range(20):
        rotation = nn.Linear(6, 6).double()
        nn.init.orthogonal_(rotation.weight)
        layers += [rotation, MaxMin()] if rotated else [MaxMin()]
    bracket = numerics.lipschitz(nn.Sequential(*layers), (6,), seconds=0.5, reproducible=True)
    assert 1 <= bracket.bounds["scan"] < 1.002


def test_the_descents_build_on_each_other():
    """The limit is 0.89288. Descents that each start afresh stall at 0.89298."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(1, 8, 5), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU(), nn.Conv2d(8, 1, 5))
    assert numerics.lipschitz(model, (1, 32, 32), seconds=2, reproducible=True).upper < 0.89292

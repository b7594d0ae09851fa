import numpy as np
import pytest
import torch
from torch import nn


def test_a_small_ball_gives_the_jacobian(bound, mlp, steepest):
    model, center = mlp(6, 40, 40, 40, 3), torch.linspace(-1, 1, 6, dtype=torch.float64)
    bracket = bound(model, (6,), center=center, radius=1e-5)
    assert (bracket.lower, bracket.upper) == pytest.approx([steepest(model, center[None])] * 2, rel=2e-4)


def test_a_ball_narrows_a_smooth_activation(bound):
    bracket = bound(nn.Tanh(), (1,), center=[3.0], radius=1.0)
    assert bracket.upper == pytest.approx(np.cosh(2.0) ** -2)
    assert bracket.lower > 0.99 * bracket.upper

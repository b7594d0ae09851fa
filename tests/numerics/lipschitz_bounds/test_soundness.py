"""No measured slope exceeds a proved bound, on random architectures."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from torch import nn

from numerics.lipschitz_bounds import recheck
from numerics.lipschitz_bounds.graph.activations import ACTIVATIONS

EXAMPLES = [example for record in ACTIVATIONS for example in record.examples]


JOINS = [
    lambda x, f: f(x),
    lambda x, f: x - 0.7 * f(x),
    lambda x, f: torch.maximum(x, f(x)),
    lambda x, f: torch.cat([x, f(x)], 1)[:, 1:3],
    lambda x, f: f(f(x)),
    lambda x, f: x + F.interpolate(F.max_pool1d(f(x), 2, 1), size=x.shape[-1], mode="linear"),
]


blocks = st.tuples(
    st.sampled_from(JOINS),
    st.sampled_from(EXAMPLES),
    st.sampled_from(["zeros", "reflect", "replicate", "circular", "dense"]),
    st.sampled_from([0.1, 1.0, 5.0]),
)


@settings(max_examples=20, phases=[Phase.generate])
@given(st.lists(blocks, min_size=1, max_size=3), st.sampled_from([None, 0.05, 1.0]), st.integers(0, 999))
def test_random_architectures(bound, wrap, steepest, plan, radius, seed):
    torch.manual_seed(seed)
    model = nn.Sequential()
    for join, activation, mode, gain in plan:
        layer = nn.Linear(4, 4) if mode == "dense" else nn.Conv1d(2, 2, 3, padding=1, padding_mode=mode)
        layer.weight.data *= gain
        model.append(wrap(join, nn.Sequential(layer, wrap(activation))))
    center, noise = torch.randn(2, 4).double(), torch.randn(4, 2, 4).double()
    points = center + noise / noise.norm(dim=(1, 2), keepdim=True) * (radius or 5)
    bracket = bound(model, (2, 4), **({"center": center, "radius": radius} if radius else {}))
    assert steepest(model, points) <= bracket.upper * (1 + 1e-12)
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper, rel=1e-7)
    assert all((x - center).norm() <= (radius or math.inf) for x in bracket.witness)

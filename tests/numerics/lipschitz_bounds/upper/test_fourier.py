import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.tuning.multipliers import MultiplierSearch
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.fourier import fourier_chain


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([None, 0.0, 0.9, 1.0])), min_size=3, max_size=3),
    st.integers(0, 99),
)
def test_the_chain_per_frequency_is_sound(wrap, steepest, plan, seed):
    """Slopes near 1 make the model nearly linear, so that a fault in the cropping or the phases shows."""
    torch.manual_seed(seed)
    parts = []
    for dilation, slope in plan:
        parts.append(nn.Conv1d(2, 2, 3, padding=dilation + 1, dilation=dilation + 1))
        parts.append(nn.Identity() if slope is None else nn.LeakyReLU(slope))
    model = nn.Sequential(wrap(lambda x, f: f(x) - x, nn.Sequential(*parts[:4])), *parts[4:])
    graph = capture(Replica(model, (2, 4)))
    found = []
    finish(
        MultiplierSearch(
            fourier_chain(graph, Subgraph("fourier", 0, len(graph) - 1)), lambda b, *_: found.append(b)
        ).scan()
    )
    assert steepest(model, torch.randn(3, 2, 4).double()) <= min(found) < math.inf


def test_the_chain_per_frequency_aligns_a_skip(bound, wrap):
    blur = nn.Conv1d(1, 1, 3, padding=1)
    blur.weight.data = torch.tensor([[[0.1, 0.8, 0.1]]])
    bracket = bound(wrap(lambda x, f: x - f(x), blur), (1, 5000), 0.3, tolerance=0.01)
    assert bracket.upper == pytest.approx(0.4, rel=1e-5)

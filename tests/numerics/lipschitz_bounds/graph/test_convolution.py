import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.graph import convolution
from numerics.lipschitz_bounds.graph.convolution import symbol_error


@settings(max_examples=60)
@given(
    st.tuples(*[st.integers(1, 4)] * 3), st.integers(0, 3), st.integers(10, 70), st.booleans(), st.booleans()
)
def test_every_level_bounds_a_convolution(sizes, padding, length, transposed, grouped):
    torch.manual_seed(length)
    kernel, stride, dilation = sizes
    kind = nn.ConvTranspose1d if transposed else nn.Conv1d
    layer = kind(2, 4, kernel, stride, padding, dilation=dilation, groups=1 + grouped)
    (operator,) = capture(Replica(layer, (2, length + 3)))[-1].terms
    norm = float(torch.linalg.matrix_norm(operator.matrix(), 2))
    levels = [min(operator.norm(level)) for level in range(4)]
    assert min(levels) >= norm
    assert length < 60 or levels[-1] <= 1.05 * norm


def taps(graph_of, kernel, length, **options):
    kernel = torch.tensor(kernel, dtype=torch.float64)
    return graph_of(lambda x: torch.conv1d(x, kernel, groups=len(kernel), **options), (len(kernel), length))[
        -1
    ].terms[0]


@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("length", [5, 7, 200])
def test_a_peak_between_the_frequencies_is_covered(length, stride, graph_of, monkeypatch):
    monkeypatch.setattr(convolution, "PIECE_ENTRIES", 2)
    for angle in (0.2, 0.6, 1.0, 2.2, 2.9):
        linear = taps(graph_of, [[[math.cos(angle * k) for k in range(5)]]], length, stride=stride, padding=1)
        assert min(min(linear.norm(level)) for level in (2, 3)) >= torch.linalg.matrix_norm(
            linear.matrix(), 2
        )


def test_the_largest_group_counts_with_room_for_rounding(graph_of, room, units):
    assert room(min(taps(graph_of, [[[0.5]], [[1.0]]], 3).norm(0))) >= units(1) + 16


def test_the_error_of_a_symbol_is_allowed_for(graph_of, room, units):
    assert room(1 + symbol_error(1)) > units(1)
    assert room(min(taps(graph_of, [[[1.0]]], 3).norm(2))) >= room(1 + symbol_error(1))

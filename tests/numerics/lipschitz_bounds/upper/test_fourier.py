import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.tuning.multipliers import MultiplierSearch
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.fourier import as_filter, fourier_chain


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


def whole(graph):
    return fourier_chain(graph, Subgraph("fourier", 0, len(graph) - 1))


def blur(x, padding=1):
    return functional.conv1d(x, x.new_ones(1, 1, 3), padding=padding)


def slopes(chain):
    return [
        (round(float(centre - radius), 9), round(float(centre + radius), 9))
        for centre, radius in chain.sectors
    ]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: functional.leaky_relu(2 * x, 0.5), [(0.5, 1)]),
        (lambda x: functional.leaky_relu(2 * blur(x), 0.5), [(0, 1)]),
        (lambda x: blur(2 * blur(x)), [(0, 1)]),
        (lambda x: blur(blur(x), padding=0), []),
        (lambda x: blur(blur(x).relu()), [(0, 1)]),
    ],
)
def test_what_spills_out_of_its_window_is_cut_before_it_is_read(function, expected, graph_of):
    assert slopes(whole(graph_of(function, (1, 5)))) == expected


def test_a_channel_has_the_slopes_of_all_its_positions(graph_of):
    *start, gate = graph_of(lambda x: functional.leaky_relu(2 * x, 0.5), (1, 2))
    signs = torch.tensor([-1.0, 1.0], dtype=torch.float64)
    assert slopes(whole([*start, gate.narrowed(signs, signs)])) == [(0.5, 1)]


def test_the_torus_holds_the_padding(graph_of):
    assert len(whole(graph_of(blur, (1, 5))).frequencies) == 6 // 2 + 1


@pytest.mark.parametrize(
    ("function", "shape"),
    [(torch.relu, (3,)), (lambda x: blur(x.view(-1, 1, 3)), (2, 3)), (lambda x: x.flip(2).relu(), (1, 3))],
)
def test_only_what_treats_the_positions_of_one_image_alike_fits(function, shape, graph_of):
    with pytest.raises(ValueError, match="do not form"):
        whole(graph_of(function, shape))


def test_a_batch_of_images_does_not_fit(graph_of):
    graph = graph_of(lambda x: x.view(-1, 1, 3).tanh().relu(), (2, 3))
    with pytest.raises(ValueError, match="do not form"):
        fourier_chain(graph, Subgraph("fourier", 1, 2))


def test_a_symbol_carries_its_error(graph_of, room, units):
    (linear,) = whole(graph_of(blur, (1, 5))).maps()
    assert min(room(linear.envelope, 3), room(1 + linear.error)) > units(3)
    (zero,) = whole(graph_of(lambda x: functional.conv1d(x, x.new_zeros(1, 1, 3)), (1, 5))).maps()
    assert zero.envelope > 0


@pytest.mark.parametrize(
    ("layer", "source", "is_filter"),
    [
        (nn.Conv1d(1, 1, 2), (1, 1, 6), True),
        (nn.Conv1d(1, 1, 2), (1, 2, 3), False),
        (nn.Conv1d(1, 1, 2, stride=2), (1, 1, 6), False),
        (nn.ConvTranspose1d(1, 1, 2), (1, 1, 6), False),
        (nn.Linear(6, 6), (1, 1, 6), False),
        (nn.BatchNorm1d(1).eval(), (1, 1, 6), True),
        (nn.BatchNorm1d(1).eval(), (1, 1, 3, 2), False),
    ],
)
def test_only_a_plain_convolution_or_a_mixture_is_a_filter(layer, source, is_filter):
    node = capture(Replica(layer, (1, 6)))[-1]
    assert bool(as_filter(node.terms[0], source, (1, 1, *node.shape[-1:]))) == is_filter


def test_these_regions_have_one_root(graph_of):
    graph = graph_of(lambda x: blur(x).relu() + x, (1, 5))
    with pytest.raises(ValueError, match="one root"):
        fourier_chain(graph, Subgraph("fourier", 1, 3, (0,)))

"""What counts as a stencil or as slopes must be that, entry for entry."""

from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn import functional

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, GraphNode
from numerics.lipschitz_bounds.graph.operators import Transform
from numerics.lipschitz_bounds.graph.stencils import Border, Pixel, Stencil
from numerics.lipschitz_bounds.upper import images
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.images import Images

RAMP = torch.arange(1.0, 7, dtype=torch.float64)


def blur(x, **options):
    return functional.conv1d(x, RAMP[:3].view(1, 1, 3), **options)


def affine(linear, shape):
    return Affine("", "", shape, (0,), (linear,), torch.zeros(linear.shape[0], dtype=torch.float64))


def term_of(matrix):
    """Of a sparse map between images of one channel."""
    rows, columns = matrix.nonzero().T
    linear = SparseMap(rows, columns, matrix[rows, columns].double(), tuple(matrix.shape))
    graph = [GraphNode("", "", (1, 1, matrix.shape[1]), ()), affine(linear, (1, 1, len(matrix)))]
    return Images(graph).terms.get(1, [None])[0]


def steps_of(graph):
    return Images(graph).steps(Subgraph("", 0, len(graph) - 1))


@pytest.mark.parametrize(
    ("function", "border"),
    [
        (lambda x: 2 * x, Border.ZEROS),
        (lambda x: blur(x, padding=1), Border.ZEROS),
        (lambda x: blur(x, stride=2), Border.ZEROS),
        (lambda x: x[..., 1:], Border.ZEROS),
        (lambda x: functional.avg_pool1d(x, 2), Border.ZEROS),
        (lambda x: functional.interpolate(x, scale_factor=2), Border.ZEROS),
        (lambda x: functional.pad(x, (4, 4)), Border.ZEROS),
        (lambda x: functional.pad(x, (2, 1), "reflect"), Border.REFLECT),
        (lambda x: x.roll(1, 2), Border.CIRCULAR),
    ],
)
def test_a_stencil_is_the_whole_map(function, border, graph_of):
    *_, step = steps_of(graph_of(function, (1, 8)))
    (stencil,) = step.stencils
    x = torch.eye(8, dtype=torch.float64)[:, None]
    assert torch.equal(stencil.applied(x, [0]), function(x))
    assert stencil.axes[0].border is border


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x.flip(2), (1, 6)),
        (lambda x: x @ torch.outer(RAMP, RAMP), (1, 6)),
        (lambda x: x.softmax(2), (1, 6)),
        (lambda x: blur(x.view(-1, 1, 6)).view(len(x), -1), (2, 6)),
        (lambda x: blur(x.view(-1, 1, 12), stride=2, padding=1), (2, 6)),
        (torch.relu, (6,)),
        (lambda x: 2 * x, (6,)),
    ],
)
def test_what_does_not_treat_the_positions_of_one_image_alike(function, shape, graph_of):
    with pytest.raises(ValueError, match="do not form"):
        steps_of(graph_of(function, shape))


def test_a_convolution_has_its_own_target(graph_of):
    """Two channels of 3 positions have as many entries as one of the source's 6."""
    found = Images(graph_of(lambda x, layer: layer(x), (1, 6), nn.Conv1d(1, 2, 4)))
    assert (found.windows[-1], found.channels(1)) == ((Length.fixed(3),), 2)


def test_a_convolution_reads_its_source_in_the_same_shape(graph_of):
    graph = graph_of(lambda x: blur(x.view(-1, 1, 12), padding=1), (2, 6))
    assert len(graph) - 1 not in Images(graph).terms


def test_a_map_from_what_is_no_image_is_no_stencil():
    source = GraphNode("", "", (1, 1, 6), ())
    flat = GraphNode("", "", (6,), (0,))
    assert not Images(
        [source, flat, replace(affine(SparseMap.scaling(RAMP), source.shape), sources=(1,))]
    ).terms


def test_slopes_keep_the_window_of_their_source(graph_of):
    graph = graph_of(lambda x: x.flatten(1).relu(), (2, 3))
    assert Images(graph).windows[-1] == (Length.fixed(3),)
    source, linear, gate = graph_of(lambda x, layer: layer(x.flatten(1)).relu(), (2, 3), nn.Linear(6, 5))
    assert not Images([source, replace(linear, shape=(5,)), replace(gate, shape=(1, 1, 5))]).terms


def test_a_mask_has_the_slopes_of_all_its_positions(graph_of):
    _, step = steps_of(graph_of(lambda x: x * RAMP.view(2, 3), (2, 3)))
    assert [end.tolist() for end in step.slopes] == [[1, 4], [3, 6]]


def test_a_mask_counts_the_entries_that_it_drops():
    assert [float(end) for end in term_of(torch.tensor([2, 0, 3]).diag())] == [0, 3]


def test_a_mask_within_a_sum_is_a_step_of_its_own():
    source = GraphNode("", "", (1, 1, 6), ())
    total = Affine("", "", source.shape, (0, 0), (SparseMap.scaling(RAMP), SparseMap.scaling(-RAMP)), RAMP)
    assert [step.sources for step in steps_of([source, total])] == [(), (0,), (0,), (1, 2)]


def test_a_mixture_of_channels_needs_no_search(graph_of, monkeypatch):
    monkeypatch.setattr(images, "MAX_TAPS", 0)
    assert steps_of(graph_of(lambda x: 2 * x, (1, 6)))[1].stencils


def test_several_taps_have_a_border_of_zeros():
    """Where two taps read one position, the sum of their floats is not exact."""
    assert term_of(torch.eye(5) + torch.eye(5).roll(1, 1)) is None
    assert isinstance(term_of(torch.eye(5) + torch.ones(4).diag(1)), Stencil)


def test_a_map_without_a_middle_is_no_stencil():
    assert term_of(torch.tensor([[0, 1, 0], [0, 0, 0], [0, 0, 0]])) is None


@pytest.mark.parametrize(("limit", "value"), [("MAX_TAPS", 2), ("MAX_CHANNEL_MATRIX", 2)])
def test_a_kernel_has_a_limited_size(limit, value, monkeypatch):
    matrix = torch.eye(6) + torch.ones(4).diag(2)
    assert term_of(matrix).axes[0].taps == 3
    monkeypatch.setattr(images, limit, value)
    assert term_of(matrix) is None


def test_for_every_size_the_terms_are_read(picture_of):
    graph = picture_of(lambda x: 2 * blur(x).relu(), (1, None)).graph
    _, filtered, gated, scaled = steps_of(graph)
    assert filtered.stencils[0].kernel.tolist() == [[[1, 2, 3]]]
    assert [float(end) for end in gated.slopes] == [0, 1]
    assert (scaled.channels, scaled.stencils[0].kernel.tolist()) == (1, [[[2]]])


def test_for_every_size_only_exact_matrices_are_read(monkeypatch):
    pixel = Pixel("", "", (4,), (), 1)
    assert not Images([pixel, affine(Transform(1, (2,), inverse=False), (4,))]).terms
    assert not Images([pixel, GraphNode("", "", (4,), (0,))]).terms
    monkeypatch.setattr(images, "MAX_CHANNEL_MATRIX", 15)
    assert not Images([pixel, affine(SparseMap.scaling(RAMP[:4]), (4,))]).terms

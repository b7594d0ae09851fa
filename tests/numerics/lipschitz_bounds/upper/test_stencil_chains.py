"""Where a layout cuts its signals, how long its torus is, and what it refuses."""

import pytest
import torch
from torch.nn import functional

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil
from numerics.lipschitz_bounds.upper import stencil_chains
from numerics.lipschitz_bounds.upper.images import Step
from numerics.lipschitz_bounds.upper.stencil_chains import TORUS, Layout, StencilChain, cells, stencil_chain

SIX = Length.fixed(6)
ANY = Length.of_input()
CUT = (0, 1)
LEAKY = (0.5, 1)

# A filter is the options of its `Axis`, with taps of 1. Its target is `longer` than its source.
SAME = {"taps": 3, "start": -1}
VALID = {"taps": 3, "longer": -2}
FULL = {"taps": 3, "start": -2, "longer": 2}
POINT = {"taps": 1}
AROUND = SAME | {"border": Border.CIRCULAR}
WRAPPED = {"start": -1, "longer": 2, "border": Border.CIRCULAR}
HALVED = {"taps": 2, "stride": 2}


def stencil(source, longer=0, **options):
    axis = Axis(source, source // options.get("stride", 1) * options.get("spacing", 1) + longer, **options)
    return Stencil(torch.ones(1, 1, axis.taps, dtype=torch.float64), (axis,))


def row(*layers, length=SIX):
    """Each layer is a pair of slopes, a filter, or a list of (source, filter) to be added."""
    steps = [Step(1, (length,))]
    for last, layer in enumerate(layers):
        if isinstance(layer, tuple):
            slopes = tuple(torch.tensor(layer, dtype=torch.float64)[:, None])
            steps.append(Step(1, steps[last].window, (last,), slopes=slopes))
            continue
        terms = layer if isinstance(layer, list) else [(last, layer)]
        stencils = tuple(stencil(steps[source].window[0], **options) for source, options in terms)
        steps.append(Step(1, stencils[0].window, tuple(source for source, _ in terms), stencils))
    return steps


def slopes(layout):
    sectors = [link.sector for link in layout.links if link.sector is not None]
    return [(round(float(middle - half), 9), round(float(middle + half), 9)) for middle, half in sectors]


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([SAME], []),
        ([SAME, SAME], [CUT]),
        ([SAME, VALID], []),
        ([FULL, SAME], []),
        ([SAME, POINT, SAME], [CUT]),
        ([AROUND, AROUND], []),
        ([POINT | {"border": Border.REFLECT}], []),
        ([POINT, LEAKY], [LEAKY]),
        ([SAME, LEAKY, SAME], [CUT]),
        ([SAME, (-1, -0.5)], [(-1, 0)]),
        ([SAME, [(0, POINT), (1, POINT)], SAME], [CUT]),
        ([FULL, LEAKY, [(1, SAME), (2, POINT)]], [LEAKY]),
    ],
)
def test_what_spills_out_of_its_window_is_cut_before_it_is_read(layers, expected):
    assert slopes(Layout(row(*layers), convex=False)) == expected


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([POINT, LEAKY], [CUT]),
        ([AROUND, AROUND], []),
        ([AROUND, LEAKY, AROUND], [CUT]),
        ([AROUND, LEAKY, [(1, POINT), (2, AROUND)]], [CUT]),
        ([AROUND, LEAKY, [(1, AROUND), (2, POINT)]], [CUT, CUT]),
        ([AROUND, LEAKY, [(1, AROUND), (2, AROUND)]], [CUT, CUT]),
        ([POINT, LEAKY, [(1, AROUND), (2, POINT)]], [CUT]),
        ([AROUND, LEAKY, [(1, POINT), (2, POINT)], AROUND], [CUT, CUT]),
        ([AROUND, LEAKY, [(1, POINT), (2, AROUND)], AROUND], [CUT, CUT]),
    ],
)
def test_for_the_hull_nothing_is_filtered_on_both_sides_of_a_sector(layers, expected):
    assert slopes(Layout(row(*layers, length=ANY), convex=True)) == expected


@pytest.mark.parametrize(
    ("layers", "length", "expected"),
    [
        ([SAME], SIX, 7),
        ([VALID], SIX, 6),
        ([{"taps": 3, "start": -2}], SIX, 8),
        ([{"taps": 3}], SIX, 8),
        ([FULL | {"longer": 3}], SIX, 9),
        ([AROUND], SIX, 6),
        ([POINT], ANY, 1),
    ],
)
def test_nothing_wraps_around_the_torus_unless_its_border_does(layers, length, expected):
    assert stencil_chain(row(*layers, length=length), TORUS).grid == [expected]


@pytest.mark.parametrize(
    ("layers", "length", "reason"),
    [
        ([SAME], ANY, "no torus"),
        ([SAME | {"border": Border.REFLECT}], SIX, "border of copies"),
        ([[(0, POINT), (0, HALVED | {"longer": 3})]], SIX, "different resolutions"),
        ([AROUND, HALVED], Length.fixed(7), "does not divide"),
        ([WRAPPED], SIX, "twice"),
        ([WRAPPED, LEAKY, VALID], SIX, "twice"),
        ([AROUND, SAME], SIX, "other borders"),
        ([VALID, AROUND], SIX, "other borders"),
    ],
)
def test_what_does_not_fit(layers, length, reason):
    with pytest.raises(ValueError, match=reason):
        stencil_chain(row(*layers, length=length), TORUS)


@pytest.mark.parametrize(
    ("layers", "wraps"),
    [([WRAPPED, VALID], {0}), ([SAME], set()), ([POINT | {"border": Border.CIRCULAR}, SAME], set())],
)
def test_an_axis_wraps_around_only_if_it_is_read_around(layers, wraps):
    assert cells(row(*layers))[1] == wraps


def test_a_cell_covers_the_same_part_of_each_image():
    assert cells(row(HALVED, LEAKY, {"spacing": 3}))[0] == [(2,), (1,), (1,), (3,)]


def test_a_sector_at_either_end_has_the_identity_beside_it():
    assert [stage.taps.tolist() for stage in Layout(row(LEAKY), convex=False).stages] == [[[[1]]]] * 2


def test_only_a_convex_layout_is_sampled():
    layout = Layout(row(SAME), convex=False)
    assert StencilChain(layout, TORUS).grid
    with pytest.raises(ValueError, match="convex"):
        StencilChain(layout, 4)


@pytest.mark.parametrize("limit", ["MAX_WIDTH", "MAX_POINTS"])
def test_memory_is_limited(limit, monkeypatch):
    monkeypatch.setattr(stencil_chains, limit, 1)
    with pytest.raises(ValueError, match="over 1 "):
        stencil_chain(row(SAME, HALVED), TORUS)


def test_a_sampled_grid_covers_the_peak_between_its_points():
    """The taps 1, -2, 1 at a dilation of 2 have their peak of 4 at a quarter turn."""
    steps = row(SAME | {"dilation": 2, "start": -2}, length=ANY)
    steps[1].stencils[0].kernel[0, 0, 1] = -2
    chain = stencil_chain(steps, 3)
    assert chain.grid == [6]
    assert chain.maps()[0].matrix.abs().max() >= 4


def test_the_torus_gives_the_norm_of_a_circular_filter():
    steps = row(AROUND, [(0, POINT), (1, AROUND)])
    blur = functional.conv1d(functional.pad(torch.eye(6)[:, None], (1, 1), "circular"), torch.ones(1, 1, 3))
    exact = torch.linalg.matrix_norm(torch.eye(6) + blur[:, 0] @ blur[:, 0], 2)
    assert stencil_chain(steps, TORUS).maps()[0].matrix.abs().max() == pytest.approx(float(exact))

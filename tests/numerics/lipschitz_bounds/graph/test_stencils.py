"""Stencils against the dense matrices of torch's own padding and convolution."""

import itertools
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.nodes import Affine
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.graph.rewriting.splicing import picking
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Pixel, Stencil, evaluate_on, windows

N = Length.of_input()


def filtering(taps, before, after, border):
    kernel = torch.tensor([[taps]], dtype=torch.float64)
    axis = Axis(N, N + (before + after + 1 - len(taps)), len(taps), -before, border=border)
    return Stencil(kernel, (axis,))


@pytest.mark.parametrize("border", Border)
@pytest.mark.parametrize("pad", [(0, 0), (2, 0), (0, 2), (2, 2), (2, -1), (-1, 2)])
@pytest.mark.parametrize("taps", [[1], [1, -2]])
def test_a_border_and_its_copies(taps, pad, border):
    stencil = filtering(taps, *pad, border)
    for length in (3, 4, 7):
        basis = torch.eye(length, dtype=torch.float64)[:, None]
        padded = F.pad(basis, [max(0, side) for side in pad], border)
        dense = F.conv1d(F.pad(padded, [min(0, side) for side in pad]), stencil.kernel)
        assert torch.equal(stencil.applied(basis, [length]), dense)
        assert stencil.sparse([length]).toarray().tolist() == dense[:, 0].T.tolist()
        assert torch.linalg.matrix_norm(dense[:, 0], 2) <= min(stencil.norm(0))


def test_the_allowance_for_copies(room):
    plain = min(filtering([1], 0, 0, Border.REPLICATE).norm(0))
    assert room(min(filtering([1], 3, 0, Border.REPLICATE).norm(0)), 2 * plain) >= 2 * 8


def test_what_an_axis_reads_and_keeps():
    for start, extra in itertools.product(range(-2, 2), range(-2, 3)):
        axis = Axis(N, N + extra, 2, start)
        reads = {p + start + tap for p in range(9 + extra) for tap in range(2)}
        readers = {q - start - tap for q in range(9) for tap in range(2)}
        assert axis.stays_inside == (reads <= set(range(9)))
        assert axis.keeps_all == (readers <= set(range(9 + extra)))


@pytest.mark.parametrize(
    ("axis", "low"),
    [
        (Axis(N, N), 1),
        (Axis(N, N + 1), 0),
        (Axis(N, N + 1, border=Border.REPLICATE), 1),
        (Axis(N, 2 * N - 1, spacing=2), 0),
    ],
)
def test_a_range_holds_the_zeros_that_are_read(axis, low):
    stencil = Stencil(torch.ones(1, 1, 1, dtype=torch.float64), (axis,))
    assert stencil.applied(torch.ones(1, 1, 3, dtype=torch.float64), [3]).min() == low
    assert stencil.span(Interval.of(torch.ones(1))).low == pytest.approx(low)


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("convolve", [F.conv1d, F.conv_transpose1d])
def test_strides_and_groups(convolve, groups, picture_of):
    generator = torch.Generator().manual_seed(0)
    kernel = torch.randn(4, 4 // groups, 3, dtype=torch.float64, generator=generator)

    def function(x):
        return convolve(x, kernel, stride=2, padding=1, groups=groups)

    graph = picture_of(function, (4, None)).graph
    (stencil,) = graph[-1].terms
    dense = function(torch.eye(36, dtype=torch.float64).view(36, 4, 9)).flatten(1).T
    assert stencil.sparse([9]).toarray().tolist() == dense.tolist()
    assert torch.linalg.matrix_norm(dense, 2) <= min(stencil.norm(1))


def test_an_enlarging_filter_has_the_norm_of_its_adjoint():
    """It copies each position to two channels. The same kernel with a stride has the norm 1."""
    stencil = Stencil(torch.eye(2, dtype=torch.float64)[:, None], (Axis(N, 2 * N, 2, -1, spacing=2),))
    pixel = torch.ones(1, 1, 1, dtype=torch.float64)
    assert 1.41 < stencil.applied(pixel, [1]).norm() <= min(stencil.norm(1))


def test_a_constant_image_has_no_size_of_its_own_until_it_is_filtered():
    one = torch.ones(1, dtype=torch.float64)
    halving = Stencil(one.view(1, 1, 1), (Axis(N, N // 2, stride=2),))
    label = "", "", (1,)
    graph = [
        Pixel(*label, (), 1),
        Affine(*label, (0,), (picking(torch.tensor([-1]), 1),), 2 * one),
        Product(*label, (1, 1)),
        Affine(*label, (0,), (halving,), one),
        Affine(*label, (3,), (picking(torch.tensor([0]), 1),), 0 * one),
        Product(*label, (2, 4)),
    ]
    assert windows(graph)[-1] == (N // 2,)
    assert evaluate_on(graph, torch.arange(5, dtype=torch.float64)[None])[-1].tolist() == [[4, 12]]
    graph[3] = replace(graph[3], sources=(1,))
    assert windows(graph)[-1] == (N // 2,)

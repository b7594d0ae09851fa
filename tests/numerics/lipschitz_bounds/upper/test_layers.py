"""The parts of a stack's proof, on steps that are written out."""

import math
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.core.blocks import Blocks
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil
from numerics.lipschitz_bounds.upper import stacks
from numerics.lipschitz_bounds.upper.images import Step
from numerics.lipschitz_bounds.upper.miniatures import Ruler, Side
from numerics.lipschitz_bounds.upper.stacks import Stack, layers_of

N = Length.of_input()


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


def filtering(taps, source=N, target=N, **axis):
    kernel = tensor(*taps).view(1, 1, -1)
    return Step(1, (target,), stencils=(Stencil(kernel, (Axis(source, target, len(taps), **axis),)),))


def mixing(*rows):
    return Step(len(rows), (N,), stencils=(Stencil.mixing(tensor(*rows), (N,)),))


def gate(low, high, window=N):
    return Step(1, (window,), slopes=(tensor(low), tensor(high)))


def row(*steps, channels=1):
    return [Step(channels, (N,)), *(replace(step, sources=(place,)) for place, step in enumerate(steps))]


SHIFT = filtering([1, 0, 0], start=-1, border=Border.REPLICATE)
PAD = filtering([1], target=N + 2, start=-1, border=Border.REFLECT)
INNER = filtering([1, 0, 1], source=N + 2)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([*row(SHIFT), replace(SHIFT, sources=(0,))], "no row"),
        (row(PAD, gate(0, 1, N + 2), INNER), "no row"),
        (row(SHIFT, PAD), "ends in a border"),
        (row(gate(0, 1)), "no filter"),
        (row(SHIFT, gate(0, math.inf)), "unbounded"),
        (row(filtering([1, 1], border=Border.CIRCULAR)), "wraps"),
        (row(filtering([1, 1], stride=2)), "size"),
        (row(PAD, filtering([1, 1], source=N + 2, target=N + 1)), "size"),
        (row(filtering([2], target=N + 2, start=-1), INNER), "size"),
        (row(filtering([1, 1], target=N + 2, start=-1), INNER), "size"),
        (row(filtering([1], target=N + 2, start=-1, spacing=2), INNER), "size"),
        (row(PAD, filtering([1, 1, 1], source=N + 2, start=-1)), "two borders"),
    ],
)
def test_what_is_refused(steps, message):
    with pytest.raises(ValueError, match=message):
        layers_of(steps)


def test_gains_take_only_what_scales_each_channel(room, units):
    layers, gains = layers_of(row(gate(-3, 1), SHIFT, filtering([-2]), filtering([1], start=1), gate(0, 5)))
    assert [float(layer.gains) for layer in layers] == pytest.approx([3, 2])
    assert room(gains, 5) >= units(1)
    assert len(layers_of(row(mixing([1, 1], [0, 1]), mixing([1, 0]), channels=2))[0]) == 2
    assert layers_of(row(SHIFT, gate(0, 1e-200), gate(0, 1e-200)))[1] > 0
    assert len(layers_of(row(SHIFT, filtering([2], border=Border.CIRCULAR)))[0]) == 1


@pytest.mark.parametrize("pad", [(1, 1), (0, 2), (2, 0), (1, -1)])
def test_a_filter_takes_over_the_border_before_it(pad):
    """The second axis has a border of its own, which the padding must leave to it."""
    padding = Axis(N, N + sum(pad), start=-pad[0], border=Border.REFLECT), Axis(N, N)
    own = Axis(N + sum(pad), N, 1 + sum(pad)), Axis(N, N, 3, -1)
    first = Stencil(torch.ones(1, 1, 1, 1, dtype=torch.float64), padding)
    second = Stencil(torch.ones(1, 1, 1 + sum(pad), 3, dtype=torch.float64), own)
    x = torch.arange(20, dtype=torch.float64).view(1, 1, 5, 4).square()
    joined = replace(second, axes=stacks.bordered(second, first))
    assert torch.equal(joined.applied(x, [5, 4]), second.applied(first.applied(x, [5, 4]), [5, 4]))


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate"])
@pytest.mark.parametrize("length", [None, 3, 40])
@pytest.mark.parametrize(("taps", "start"), [([1, 0, 1], -1), ([1, 1, -1], 0)])
def test_a_weighted_layer_against_its_matrix(taps, start, length, mode):
    depth = max(-start, start + 2)
    step = filtering(taps, start=start, border=Border(mode))
    stack = Stack(row(gate(0, 2), step, gate(0, 3), step, gate(-5, 0)), [length], depth)
    (ruler,) = stack.rulers
    weights = 1.5 + torch.arange(ruler.kinds, dtype=torch.float64).sin()[:, None]
    true = torch.zeros(2, dtype=torch.float64)
    for n in [length] if length else [3, 4, 5, 6, 40]:
        basis = torch.eye(n, dtype=torch.float64)[:, None]
        matrix = F.conv1d(F.pad(basis, (-start, start + 2), mode), tensor(*taps).view(1, 1, 3))[:, 0].T
        own = weights[ruler.kinds_at(torch.arange(n))]
        true = true.maximum(torch.linalg.matrix_norm(torch.stack([2 * own * matrix, 15 * matrix / own.T]), 2))
    for number, norm in enumerate(true.tolist()):
        assert finish(stack.norm(number, [weights], 3 * depth, norm**2 * (1 - 1e-9))) == math.inf
        assert finish(stack.norm(number, [weights], 3 * depth, 9 * norm**2)) == pytest.approx(3 * norm)


def test_the_small_images_and_their_kinds():
    assert Ruler(None, 1).sides(2) == [Side(1), Side(2), Side(3), Side(4, 2)]
    assert [Ruler(length, 1).sides(2) for length in (3, 9)] == [[Side(3)], [Side(4, 2)]]
    kinds = [Ruler(None, 1).kinds_at(torch.arange(length)).tolist() for length in (1, 2, 3, 5)]
    assert kinds == [[0], [1, 2], [3, 4, 5], [3, 4, 4, 4, 5]]
    assert [Ruler(length, 1).kinds for length in (None, 2, 9)] == [6, 2, 3]


def test_the_largest_of_the_small_images_counts_with_its_rounding(monkeypatch, room, units):
    monkeypatch.setattr(Blocks, "norm_at", lambda own, level: (1 + own.error) / len(own.rows))
    assert room(finish(Stack(row(SHIFT), [None], 1).norm(0, [], 4, 9)), 1 / 3) >= 2 * units(8)


@pytest.mark.parametrize(
    ("depth", "evidence", "message"),
    [
        (0, [], "depth"),
        (17, [], "depth"),
        (1, [4, 4, 3, 3, 1, 1], "numbers"),
        (1, [1, 4, 3, 3, 1, 1, 1], "span"),
        (1, [4.5, 4, 3, 3, 1, 1, 1], "whole"),
        (1, [4, 4, 3, 3, 1e-31, 1, 1], "weights"),
        (1, [4, 4, 3, 3, 1e31, 1, 1], "weights"),
    ],
)
def test_malformed_evidence(depth, evidence, message):
    with pytest.raises(ValueError, match=message):
        finish(Stack(row(SHIFT, SHIFT), [9], depth).bound(tensor(*evidence)))


def test_the_depth_must_cover_the_longest_reach_of_any_axis():
    axes = Axis(N, N), Axis(N, N, 3)
    step = Step(1, (N, N), (0,), (Stencil(torch.ones(1, 1, 1, 3, dtype=torch.float64), axes),))
    with pytest.raises(ValueError, match="depth"):
        Stack([Step(1, (N, N)), step], [None, None], 1)


@pytest.mark.parametrize("limit", ["MAX_BAND", "MAX_MINIATURES"])
def test_the_limits_on_size(limit, monkeypatch):
    monkeypatch.setattr(stacks, limit, 2)
    assert Stack(row(SHIFT), [None], 1).flops(0, 4) == math.inf


def test_without_sizes_the_window_gives_them():
    nine = Length.fixed(9)
    steps = [Step(1, (nine,)), replace(filtering([1, 1], nine, nine), sources=(0,))]
    assert Stack(steps, (), 1).rulers == [Ruler(9, 1)]
    assert Stack(row(SHIFT), (), 1).rulers == [Ruler(None, 1)]

"""The parts of a stack's proof, on steps that are written out."""

import itertools
import math
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.core.blocks import Blocks
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil
from numerics.lipschitz_bounds.upper import layers, miniatures, pieces
from numerics.lipschitz_bounds.upper.images import Step
from numerics.lipschitz_bounds.upper.layers import bordered, layers_of
from numerics.lipschitz_bounds.upper.miniatures import Ruler, Side, sheets, sites
from numerics.lipschitz_bounds.upper.stacks import Stack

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


def reading(step, *sources):
    return replace(step, sources=sources)


def adding(*terms):
    """Of pairs (filter, source)."""
    stencils = tuple(step.stencils[0] for step, _ in terms)
    return Step(1, (N,), tuple(source for _, source in terms), stencils)


def proves(stack, numbers, weights, span, norm):
    return finish(stack.piece(numbers, span).bound(stack.scales(weights)[numbers], norm**2))


SAME = filtering([1])
SHIFT = filtering([1, 0, 0], start=-1, border=Border.REPLICATE)
PAD = filtering([1], target=N + 2, start=-1, border=Border.REFLECT)
HALVING = filtering([1], target=N // 2, stride=2)
INNER = filtering([1, 0, 1], source=N + 2)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (row(PAD, gate(0, 1, N + 2), INNER), "more than a padding"),
        (row(PAD, filtering([1], source=N + 2, target=N + 2), INNER), "more than a padding"),
        ([*row(SHIFT), replace(adding((PAD, 0), (PAD, 1)), window=(N + 2,)), reading(INNER, 2)], "more than"),
        (row(SHIFT, PAD), "size"),
        (row(filtering([1, 1], target=N // 2, stride=2), gate(0, 1, N // 2)), "more than a padding"),
        (row(filtering([1, 1], target=N // 2 + 1, stride=2)), "size"),
        (row(filtering([1, 1], target=N - 1, spacing=2)), "size"),
        (row(filtering([1, 1], stride=2), SHIFT), "size"),
        (
            [
                *row(),
                replace(adding((HALVING, 0), (filtering([1], target=N // 3, stride=3), 0)), window=(N // 2,)),
            ],
            "strides",
        ),
        ([*row(filtering([1e-200, 1], start=-1)), adding((filtering([1e-200]), 1), (SAME, 0))], "underflows"),
        (row(gate(0, 1)), "no filter"),
        (row(SHIFT, gate(0, math.inf)), "unbounded"),
        (row(filtering([1, 1], border=Border.CIRCULAR)), "wraps"),
        (row(filtering([1, 1], start=-1, border=Border.CIRCULAR)), "wraps"),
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
    found, gains = layers_of(row(gate(-3, 1), SHIFT, filtering([-2]), filtering([1], start=1), gate(0, 5)))
    assert [float(layer.gains) for layer in found] == pytest.approx([-3, -2])
    assert room(gains, 5) >= units(1)
    assert len(layers_of(row(mixing([1, 1], [0, 1]), mixing([1, 0]), channels=2))[0]) == 2
    assert layers_of(row(SHIFT, gate(0, 1e-200), gate(0, 1e-200)))[1] > 0
    assert len(layers_of(row(SHIFT, filtering([2], border=Border.CIRCULAR)))[0]) == 1


RANGES = [(0, 1), (0.2, 3), (-1, 4), (-4, 1), (-2, 2), (-3, -1), (-2, 0), (0, 0)]


@pytest.mark.parametrize(("first", "second"), list(itertools.product(RANGES, RANGES)))
def test_the_sector_is_the_least_that_holds_the_slopes_and_zero(first, second):
    layer = layers_of(row(SHIFT, gate(*first), gate(*second), SHIFT))[0][1]
    low, high = sorted([float(layer.gains), float(-layer.dips * layer.gains)])
    ends = [0, *(one * other for one in first for other in second)]
    assert low <= min(ends) <= max(ends) <= high
    assert [low, high] == pytest.approx([min(ends), max(ends)])


def test_a_dip_is_rounded_up(room, units):
    def dip(low, high):
        return layers_of(row(SHIFT, gate(low, high), SHIFT))[0][1].dips

    assert room(dip(-1, 4), 1 / 4) >= units(1)
    assert dip(-1e-300, 1e100) > 0
    assert dip(-1, 1) == 1


SMOOTH = filtering([1, 2, 0.5], start=-1, border=Border.REFLECT)
EDGE = filtering([-1, 0, 3], start=-1)
SKIPS = {
    "around all": (
        [*row(SMOOTH, gate(0, 2), EDGE, gate(0, 1), SMOOTH), adding((SAME, 0), (SAME, 5))],
        [2, 2],
    ),
    "a scaled branch": (
        [*row(SMOOTH, filtering([-2]), gate(3, 3)), adding((SAME, 0), (filtering([5]), 3))],
        [],
    ),
    "a bent branch": ([*row(SMOOTH, gate(0, 2)), adding((SAME, 0), (SAME, 2))], [2]),
    "one tap twice": ([*row(), adding((SMOOTH, 0), (SMOOTH, 0), (EDGE, 0))], []),
    "a bent input": ([*row(gate(0, 2), gate(0, 3), SMOOTH), adding((SAME, 1), (SAME, 3))], [2]),
    "an input that is bent on one way": (
        [*row(gate(0, 2), SMOOTH), adding((SAME, 0), (SAME, 2))],
        [2],
    ),
    "a branch that is switched off": ([*row(SMOOTH), adding((SAME, 0), (filtering([0]), 1))], []),
    "a bent sum": ([*row(SMOOTH, gate(0, 2), EDGE), adding((SAME, 1), (SAME, 3))], [2]),
    "a shared activation": (
        [*row(SMOOTH, gate(0, 2), gate(0, 3), EDGE), adding((SAME, 2), (SAME, 4))],
        [1, 2],
    ),
    "a shared sum": ([*row(SMOOTH, EDGE), adding((SAME, 1), (SAME, 2))], [1]),
    "a shared carry": (
        [*row(SMOOTH, gate(0, 1)), adding((EDGE, 2), (SAME, 0)), adding((SHIFT, 3), (SMOOTH, 0))],
        [2, 2],
    ),
    "a shared padding": ([*row(PAD, INNER, gate(0, 2)), adding((INNER, 1), (EDGE, 3))], [2]),
}


@pytest.mark.parametrize("name", SKIPS)
def test_the_layers_compute_what_the_steps_do(name):
    """With the greatest slopes. No level is wider, and none is there, without need."""
    steps, widths = SKIPS[name]
    values = [torch.eye(5, dtype=torch.float64)[:, None]]
    for step in steps[1:]:
        terms = zip(step.stencils, step.sources, strict=False)
        filtered = sum(stencil.applied(values[source], [5]) for stencil, source in terms)
        values.append(step.slopes[1] * values[step.sources[0]] if step.slopes else filtered)
    found, gains = layers_of(steps)
    x = values[0]
    for layer in found:
        _, reads, boosts = sites([Ruler(5, 1)], [[Side(5)]], layer.taps)
        x = torch.einsum("oit,i,bipt,pt->bop", layer.kernel, layer.gains, x[:, :, reads], boosts)
    assert torch.allclose(gains * x, values[-1])
    assert [len(layer.gains) for layer in found] == [1, *widths]


def test_a_filter_shrinks_only_where_it_may():
    (stencil,) = HALVING.stencils
    assert bordered(stencil, None, may_shrink=True) == stencil.axes
    with pytest.raises(ValueError, match="size"):
        bordered(stencil, None)


def test_taps_of_zeros_are_left_out():
    assert [len(layers_of(row(step))[0][0].taps) for step in (SMOOTH, EDGE, SHIFT)] == [3, 2, 1]
    assert not layers_of(row(filtering([0, 0])))[0][0].kernel.any()


def test_kernels_that_are_too_large_are_refused(monkeypatch):
    monkeypatch.setattr(layers, "MAX_ENTRIES", 6)
    assert len(layers_of(row(SMOOTH, SMOOTH))[0]) == 2
    with pytest.raises(ValueError, match="entries"):
        layers_of(row(SMOOTH, SMOOTH, SHIFT))


@pytest.mark.parametrize("pad", [(1, 1), (0, 2), (2, 0), (1, -1)])
def test_a_filter_takes_over_the_border_before_it(pad):
    """The second axis has a border of its own, which the padding must leave to it."""
    padding = Axis(N, N + sum(pad), start=-pad[0], border=Border.REFLECT), Axis(N, N)
    own = Axis(N + sum(pad), N, 1 + sum(pad)), Axis(N, N, 3, -1)
    first = Stencil(torch.ones(1, 1, 1, 1, dtype=torch.float64), padding)
    second = Stencil(torch.ones(1, 1, 1 + sum(pad), 3, dtype=torch.float64), own)
    x = torch.arange(20, dtype=torch.float64).view(1, 1, 5, 4).square()
    joined = replace(second, axes=bordered(second, first))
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
        alone = slice(number, number + 1)
        assert proves(stack, alone, [weights], 3 * depth, norm * (1 - 1e-9)) == math.inf
        assert proves(stack, alone, [weights], 3 * depth, 3 * norm) == pytest.approx(3 * norm)


def least_level(stack, weights, span):
    """The least norm of the matrix of all layers that is proved, and the bound that it gives."""
    low, high = 0.0, 100.0
    for _ in range(40):
        middle = (low + high) / 2
        if math.isinf(proves(stack, slice(None), weights, span, middle)):
            low = middle
        else:
            high = middle
    return high, proves(stack, slice(None), weights, span, high)


def joined_row(ranges):
    steps = [SMOOTH]
    for own, step in zip(ranges, [EDGE, SHIFT, SMOOTH], strict=False):
        steps += [gate(*own), step]
    return row(*steps)


JOINED_RANGES = [[(0, 1)], [(-1, 3)], [(-1, 1), (0, 2)], [(-2, 1), (-0.5, 1)], [(0, 1), (-1, 2), (-1, 0)]]


@pytest.mark.parametrize("ranges", JOINED_RANGES, ids=str)
def test_joined_layers_against_their_matrix_and_all_extreme_slopes(ranges):
    steps = joined_row(ranges)
    stack = Stack(steps, [3], 1)
    weights = [1.5 + (number + torch.arange(3.0).double()).sin()[:, None] for number in range(len(ranges))]
    kernels = [torch.from_numpy(step.stencils[0].sparse([3]).toarray()) for step in steps[1::2]]
    ones = torch.ones(3, 1, dtype=torch.float64)
    gains = [1, *(max(own, key=lambda slope: (abs(slope), slope)) for own in ranges)]
    dips = [-min(low / gain, high / gain, 0) for (low, high), gain in zip(ranges, gains[1:], strict=True)]
    matrix = torch.zeros(len(kernels) + 1, 6, len(kernels) + 1, 6, dtype=torch.float64)
    for level, (before, after) in enumerate(itertools.pairwise([ones, *weights, ones])):
        shares = tensor((1 - dips[level]) / 2, dips[level] ** 0.5) if level < len(dips) else tensor(1, 0)
        matrix[level + 1, :, level, :3] = shares[:, None].kron(
            after * kernels[level] * gains[level] / before.T
        )
    matrix = matrix.flatten(2).flatten(0, 1)
    level, bound = least_level(stack, weights, 4)
    assert level == pytest.approx(float(torch.linalg.eigvalsh(matrix + matrix.T)[-1]))
    assert bound == pytest.approx(level ** len(kernels))
    jacobians = kernels[0][None]
    for own, kernel in zip(ranges, kernels[1:], strict=True):
        slopes = tensor(*itertools.product(own, repeat=3))
        jacobians = (kernel @ (slopes[:, None, :, None] * jacobians)).flatten(0, 1)
    assert torch.linalg.matrix_norm(jacobians, 2).max() <= bound


@pytest.mark.parametrize("span", [2, 5, 8])
@pytest.mark.parametrize("ranges", JOINED_RANGES[:3], ids=str)
def test_joined_layers_at_every_length_cover_each_length(ranges, span):
    steps = joined_row(ranges)
    weights = [1.5 + (number + torch.arange(6.0).double()).sin()[:, None] for number in range(len(ranges))]
    level, _ = least_level(Stack(steps, [None], 1), weights, span)
    for length in (*range(3, 11), 40):
        own = [part[3:] for part in weights]
        assert math.isfinite(proves(Stack(steps, [length], 1), slice(None), own, 50, level))


def test_the_largest_slight_dip_of_any_level_and_channel_counts():
    dipping = Step(2, (N,), slopes=(tensor(0, -1e-12), tensor(1, 1)))
    stack = Stack(row(SHIFT, mixing([1], [1]), dipping, mixing([1, 1])), [3], 1)
    weights = [torch.ones(shape, dtype=torch.float64) for shape in stack.shapes]
    assert proves(stack, slice(None), weights, 4, 10) >= (10 * (1 + 2e-6)) ** 3


def test_a_piece_has_the_longest_reach_of_its_layers_and_axes():
    assert Stack(row(SHIFT, filtering([1, 0, 1])), [None], 2).piece(slice(None), 9).reaches == [2]
    axes = Axis(N, N), Axis(N, N, 3)
    step = Step(1, (N, N), (0,), (Stencil(torch.ones(1, 1, 1, 3, dtype=torch.float64), axes),))
    assert Stack([Step(1, (N, N)), step], [3, 3], 2).piece(slice(None), 2).flops() == math.inf


def test_a_careless_factorisation_covers_no_length(careless_cholesky):
    assert not miniatures._is_covered.__wrapped__(2, 20, 1)


def test_a_slight_dip_is_paid_for_without_a_spare_entry():
    stack = Stack(joined_row([(-1e-12, 1)]), [3], 1)
    assert stack.piece(slice(None), 4).widths == [1, 1, 1]
    assert proves(stack, slice(None), [torch.ones(3, 1).double()], 4, 10) >= (10 * (1 + 2e-6)) ** 2
    assert proves(stack, slice(1, 2), [torch.ones(3, 1).double()], 4, 10) == pytest.approx(10, rel=1e-9)


def test_the_small_images_and_their_kinds():
    assert Ruler(None, 1).sides(2, 1, 1) == [Side(1), Side(2), Side(4, 2)]
    assert Ruler(None, 1).sides(1, 0, 1) == [Side(1), Side(2), Side(3, 1)]
    assert [side.length for side in Ruler(None, 2).sides(8, 1, 1)] == [*range(1, 8), 12]
    assert [side.length for side in Ruler(None, 2).sides(12, 2, 1)] == [*range(1, 10), 16]
    assert [Ruler(length, 1).sides(2, 1, 1) for length in (3, 9)] == [[Side(3)], [Side(4, 2)]]
    kinds = [Ruler(None, 1).kinds_at(torch.arange(length)).tolist() for length in (1, 2, 3, 5)]
    assert kinds == [[0], [1, 2], [3, 4, 5], [3, 4, 4, 4, 5]]
    assert [Ruler(length, 1).kinds for length in (None, 2, 9)] == [6, 2, 3]


@pytest.mark.parametrize(("reach", "span"), [(1, 6), (1, 9), (2, 10), (3, 14)])
def test_no_length_is_left_out_at_which_a_filter_is_larger(reach, span):
    """Heavy weights at the two ends make the short lengths the worst."""
    generator = torch.Generator().manual_seed(0)
    ruler = Ruler(None, reach)
    sides = ruler.sides(span, reach, 1)
    taps = [(layers.Read(offset, Border.REFLECT),) for offset in range(-reach, reach + 1)]

    def norm(side, kernel, weights):
        kinds, reads, boosts = sites([ruler], [[side]], taps)
        matrix = torch.zeros(side.length, side.length, dtype=torch.float64).scatter_add(
            1, reads, boosts * kernel
        )
        return torch.linalg.matrix_norm(weights[0, kinds, None] * matrix * weights[1, kinds], 2)

    left_out = [Side(length) for length in range(1, 3 * span) if Side(length) not in sides]
    for _ in range(20):
        kernel = torch.rand(len(taps), dtype=torch.float64, generator=generator)
        weights = 1 + 0.2 * torch.rand(2, ruler.kinds, dtype=torch.float64, generator=generator)
        assert max(norm(side, kernel, weights) for side in left_out) <= norm(sides[-1], kernel, weights)


@pytest.mark.parametrize("positions", [0, 12, 1000])
def test_the_sheets_hold_each_small_image_once(positions):
    sides = [Ruler(None, 1).sides(6, 1, stride) for stride in (1, 2, 1)]
    found = sheets(sides, positions)
    assert sorted(image for sheet in found for image in itertools.product(*sheet)) == sorted(
        itertools.product(*sides)
    )
    assert all(sum(len(own) > 1 for own in sheet) <= 1 for sheet in found)
    assert (len(found) == math.prod(map(len, sides))) == (positions == 0)


def test_the_images_of_a_sheet_do_not_read_each_other():
    taps = [(layers.Read(1, Border.REPLICATE), layers.Read(-1, Border.REFLECT))]
    _, reads, _ = sites([Ruler(None, 1)] * 2, [[Side(2)], [Side(1), Side(3)]], taps)
    assert reads[:, 0].tolist() == [1, 1, 5, 5, 3, 3, 5, 5]


@pytest.mark.parametrize("stride", [2, 3])
@pytest.mark.parametrize("length", [None, 5, 30, 31, 32])
@pytest.mark.parametrize("taps", [[1, 0, 1], [1, 1, 1], [0, 0, 1], [1, 0, 0, 0, 2]])
def test_a_stride_against_its_matrix(taps, length, stride):
    """Whether the last position is read twice depends on the length modulo the stride."""
    reach = len(taps) // 2
    step = filtering(taps, N, (N - 1) // stride + 1, start=-reach, stride=stride, border=Border.REFLECT)
    stack = Stack(row(step), [length], reach)
    matrices = (step.stencils[0].sparse([n]).toarray() for n in ([length] if length else range(1, 33)))
    true = max(float(torch.linalg.matrix_norm(torch.from_numpy(own), 2)) for own in matrices)
    assert proves(stack, slice(None), [], 5 * reach, true * (1 - 1e-9)) == math.inf
    assert math.isfinite(proves(stack, slice(None), [], 20 * reach, true * 1.02))


def test_the_small_images_of_a_stride():
    assert [side.length for side in Ruler(None, 1).sides(4, 1, 3) if side.span] == [6, 7, 8]
    fixed = [Ruler(length, 1).sides(4, 1, 3) for length in (7, 10, 11, 12, 13)]
    assert fixed == [[Side(7)], [Side(10)], [Side(8, 4)], [Side(9, 4)], [Side(10, 4)]]


def test_too_many_weights_are_refused_before_they_are_made():
    step = Step(1, (N,) * 3, (0,), (Stencil(torch.ones(1, 1, 2, 2, 2).double(), (Axis(N, N, 2),) * 3),))
    with pytest.raises(ValueError, match="weights"):
        Stack([Step(1, (N,) * 3), step], [None] * 3, 16)


def test_the_largest_of_the_small_images_counts_with_its_rounding(monkeypatch, room, units):
    monkeypatch.setattr(pieces, "SHEET_ENTRIES", 1)
    monkeypatch.setattr(Blocks, "norm_at", lambda own, level: (1 + own.error) / own._count)
    assert room(proves(Stack(row(SHIFT), [None], 1), slice(None), [], 4, 3)) >= 3 * units(8) + 2 * units(1)


@pytest.mark.parametrize(
    ("depth", "evidence", "message"),
    [
        (0, [], "depth"),
        (17, [], "depth"),
        (1, [4, 4, 3, 3, 1, 1], "numbers"),
        (1, [1, 4, 3, 3, 1, 1, 1], "span"),
        (1, [0, 4, 3, 3, 1, 1, 1], "span"),
        (1, [4, -4, 3, 3, 1, 1, 1], "span"),
        (1, [4, 1025, 3, 3, 1, 1, 1], "span"),
        (1, [4.5, 4, 3, 3, 1, 1, 1], "whole"),
        (1, [4, 4, 3, 3, 1e-31, 1, 1], "weights"),
        (1, [4, 4, 3, 3, 1e31, 1, 1], "weights"),
    ],
)
def test_malformed_evidence(depth, evidence, message):
    with pytest.raises(ValueError, match=message):
        finish(Stack(row(SHIFT, SHIFT), [9], depth).bound(tensor(*evidence)))


@pytest.mark.parametrize(("spans", "bound"), [([4, 4, 4], 2 * 3 * 4), ([4, 0, 4], 2 * 2 * 4), ([4, 0, 0], 8)])
def test_a_piece_has_the_level_of_its_first_layer(spans, bound):
    evidence = tensor(*spans, 4, 9, 16, *[1] * 6)
    assert finish(Stack(row(SHIFT, SHIFT, SHIFT), [9], 1).bound(evidence)) == pytest.approx(bound)


def test_the_depth_must_cover_the_longest_reach_of_any_axis():
    axes = Axis(N, N), Axis(N, N, 3)
    step = Step(1, (N, N), (0,), (Stencil(torch.ones(1, 1, 1, 3, dtype=torch.float64), axes),))
    with pytest.raises(ValueError, match="depth"):
        Stack([Step(1, (N, N)), step], [None, None], 1)


@pytest.mark.parametrize("limit", ["MAX_BAND", "MAX_MINIATURES"])
def test_the_limits_on_size(limit, monkeypatch):
    monkeypatch.setattr(pieces, limit, 2)
    assert Stack(row(SHIFT), [None], 1).piece(slice(None), 4).flops() == math.inf


def test_without_sizes_the_window_gives_them():
    nine = Length.fixed(9)
    steps = [Step(1, (nine,)), replace(filtering([1, 1], nine, nine), sources=(0,))]
    assert Stack(steps, (), 1).rulers == [Ruler(9, 1)]
    assert Stack(row(SHIFT), (), 1).rulers == [Ruler(None, 1)]

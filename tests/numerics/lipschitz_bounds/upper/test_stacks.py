"""Stacks with reflected and replicated borders, against the dense Jacobians of torch's own layers."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from numerics.lipschitz_bounds import Certificate, InvalidCertificate, recheck, sizing
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.tuning.multipliers import MultiplierSearch
from numerics.lipschitz_bounds.tuning.stacks.cuts import parts_of
from numerics.lipschitz_bounds.tuning.stacks.regions import stacks
from numerics.lipschitz_bounds.tuning.stacks.rounds import tune_stack
from numerics.lipschitz_bounds.upper.chains import DENSE, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.images import Images
from numerics.lipschitz_bounds.upper.stacks import STACK, Stack

MODES = ["reflect", "replicate"]


def norm_of(function, shape):
    """Of a linear function."""
    basis = torch.eye(math.prod(shape), dtype=torch.float64).view(-1, *shape)
    return float(torch.linalg.matrix_norm(function(basis).flatten(1), 2))


def steps_of(graph):
    return Images(graph).steps(Subgraph(STACK, 0, len(graph) - 1))


def proves(stack, number, weights, span, norm):
    alone = slice(number, number + 1)
    return math.isfinite(finish(stack.piece(alone, span).bound(stack.scales(weights)[alone], norm**2)))


def first_proof(graph, sizes, depth=1):
    """After the first round of the search that has this depth."""
    proof = GraphProof(graph, sizes)
    (stack,) = stacks(proof, with_skips=True)
    for _ in tune_stack(proof, stack):
        if any(subgraph.grade >= depth for subgraph in proof.subgraphs):
            break
    return proof


@pytest.mark.parametrize("mode", ["constant", *MODES])
@pytest.mark.parametrize(
    "taps", [[1, 0, 0], [0, 0, 1], [1, 0, 1], [-1, 0, 1], [1, 1, -1], [1, 0.5, 0, 0, -1], [0, 0, 1, 1]]
)
def test_one_filter_at_every_length(taps, mode, picture_of):
    """[1, 0, 1] with zeros needs the boosts in full."""
    kernel = torch.tensor([[taps]], dtype=torch.float64)
    pad = (len(taps) - 1) // 2, len(taps) // 2

    def function(x):
        return F.conv1d(F.pad(x, pad, mode), kernel)

    stack = Stack(steps_of(picture_of(function, (1, None)).graph), [None], max(pad))
    least = max(pad) + 1 if mode == "reflect" else 1
    true = max(norm_of(function, (1, length)) for length in (*range(least, 14), 60))
    assert not proves(stack, 0, [], 3 * max(pad), true * (1 - 1e-9))
    assert proves(stack, 0, [], 3 * max(pad), 1.45 * true)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sizes", [(None, None), (2, 9), (11, 3), (8, 13)])
def test_any_weights_at_any_size(sizes, mode, picture_of):
    """Each weighted layer, with its weights laid out on the whole image."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(*own, 3, 1, 1, bias=False, padding_mode=mode).double() for own in ((1, 2), (2, 1))]
    graph = picture_of(lambda x, first, second: second(3 * first(x).relu()), (1, None, None), *layers).graph
    stack = Stack(steps_of(graph), sizes, 1)
    weights = torch.randn(stack.shapes[0], dtype=torch.float64).exp()

    def kinds(length, size):
        own = torch.tensor([0, *[1] * (length - 2), 2] if length > 2 else range(length))
        return own if size else own + {1: 0, 2: 1}.get(length, 3)

    @torch.no_grad()
    def norms(shape):
        rows, columns = map(kinds, shape, sizes)
        laid_out = weights.view(stack.rulers[0].kinds, -1, 2)[rows][:, columns].permute(2, 0, 1)
        first = norm_of(lambda x: laid_out * layers[0](x), (1, *shape))
        return first, norm_of(lambda x: layers[1](3 * x / laid_out), (2, *shape))

    lengths = (1, 2, 3, 9) if mode == "replicate" else (2, 3, 9)
    shapes = itertools.product(lengths, lengths) if None in sizes else [sizes]
    for number, true in enumerate(map(max, *map(norms, shapes), (0, 0))):
        assert not proves(stack, number, [weights], 4, true * (1 - 1e-9))
        assert None in sizes or proves(stack, number, [weights], 4, 1.4 * true)


def shifting(mode, depth):
    """Layers that move the image away from its start, so that its copies pile up."""
    layers = [nn.Conv1d(1, 1, 3, padding=1, bias=False, padding_mode=mode) for _ in range(depth)]
    for layer in layers:
        layer.weight.data.zero_().view(-1)[0] = 1
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))


@pytest.mark.parametrize("mode", MODES)
def test_copies_that_pile_up(mode, picture_of, steepest):
    """A factor for each layer would give 9."""
    model = shifting(mode, 4)
    upper = first_proof(picture_of(lambda x, own: own(x), (1, None), model).graph, [None]).upper
    true = max(steepest(model, torch.ones(1, 1, length).double()) for length in (2, 3, 4, 5, 9, 30))
    assert 1.7 < true <= upper < 2 * true


@pytest.mark.parametrize(
    ("mode", "size"), [("reflect", (2, 3)), ("reflect", (3, 14)), ("replicate", (1, 15))]
)
def test_layers_of_all_kinds_at_a_fixed_size(mode, size, graph_of, steepest):
    torch.manual_seed(1)
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1, padding_mode=mode),
        nn.BatchNorm2d(4),
        nn.PReLU(4, -1.5),
        nn.Conv2d(4, 4, (1, 3), padding=(0, 1), groups=2),
        nn.Conv2d(4, 2, 3, padding=1, padding_mode=mode),
        nn.LeakyReLU(2.0),
    ).eval()
    model[1].weight.data = torch.tensor([3.0, -2, 0, 0.5])
    graph = graph_of(lambda x, own: own(x), (2, *size), model)
    proof = first_proof(graph, ())
    assert [subgraph[1:3] for subgraph in proof.subgraphs] == [(0, len(graph) - 1)]
    true = steepest(model, torch.randn(4, 2, *size).double())
    assert true <= proof.upper < 4 * true


def deep(mode, depth, channels=4, layer=nn.Conv1d, activation=nn.ReLU):
    torch.manual_seed(0)
    widths = itertools.pairwise([1, *[channels] * (depth - 1), 1])
    parts = [part for own in widths for part in (layer(*own, 3, padding=1, padding_mode=mode), activation())]
    return nn.Sequential(*parts[:-1])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("depth", [3, 12])
def test_borders_cost_no_factor_for_each_layer(depth, mode, bound, picture_of):
    """Their copies alone would cost sqrt(2) each."""
    graph = picture_of(lambda x, own: own(x), (1, None), deep(mode, depth)).graph
    with_zeros = bound(deep("zeros", depth), (1, None), 0.5).upper
    assert first_proof(graph, [500], 3).upper < 1.5 * with_zeros


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.GELU, lambda: nn.PReLU(init=-2.0)])
def test_a_small_image_gets_what_the_dense_program_gives(activation, graph_of):
    """Both solve LipSDP, by methods that share nothing."""
    model = deep("reflect", 4, 2, activation=activation)
    graph = graph_of(lambda x, own: own(x), (1, 5), model)
    dense = MultiplierSearch(dense_chain(graph, Subgraph(DENSE, 0, len(graph) - 1)), lambda *_: None)
    finish(dense.run(1e-3))
    assert 0.998 * dense.best < first_proof(graph, (), 4).upper < 1.02 * dense.best


JOINS = [
    lambda x, first, second: x - second(first(x).relu()),
    lambda x, first, second: second((x + first(x)).tanh()) * -2 + x.abs(),
    lambda x, first, second: (lambda y: y + second(F.gelu(y)))(first(x)),
    lambda x, first, second: second(torch.cat([x[:, :1], first(x).relu()[:, 1:]], 1)),
    lambda x, first, second: (first(x).relu() - second(x).relu()).sigmoid(),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("join", JOINS)
def test_skips_at_every_size(join, mode, wrap, picture_of, steepest):
    torch.manual_seed(2)
    parts = [nn.Conv2d(2, 2, 3, padding=1, padding_mode=mode) for _ in range(2)]
    graph = picture_of(join, (2, None, None), *parts).graph
    proof = first_proof(graph, [None, None], 2)
    assert [subgraph[1:3] for subgraph in proof.subgraphs] == [(0, len(graph) - 1)]
    shapes = [(2, 2), (3, 3), (2, 7), (5, 4), (9, 9)]
    true = max(steepest(wrap(join, *parts), torch.randn(2, 2, *shape).double()) for shape in shapes)
    assert true <= proof.upper < 2.5 * true


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", [(1, None), (1, 2000)])
def test_strided_layers_pay_only_for_the_copies_that_they_read(shape, mode, bound, steepest):
    """Averages of three, with the norm sqrt(5) / 3 apart from the borders. Copies could add sqrt(2) each."""
    layers = [nn.Conv1d(1, 1, 3, 2, 1, bias=False, padding_mode=mode) for _ in range(4)]
    for layer in layers:
        layer.weight.data.fill_(1 / 3)
    model = nn.Sequential(*(part for layer in layers for part in (layer, nn.Tanh())))
    bracket = bound(model, shape, 0.5)
    lengths = (100,) if shape[1] else range(9, 20)
    assert (
        max(steepest(model, torch.zeros(1, 1, length).double()) for length in lengths) <= bracket.upper < 1.01
    )
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)


def test_a_stack_ends_with_a_stride_and_the_next_begins_there(picture_of):
    parts = [nn.Conv1d(1, 1, 3, stride, 1, padding_mode="reflect") for stride in (1, 2, 1, 2)]
    model = nn.Sequential(parts[0], nn.ReLU(), *parts[1:], nn.ReLU())
    proof = GraphProof(picture_of(lambda x, own: own(x), (1, None), model).graph, [None])
    assert [stack[1:3] for stack in stacks(proof, with_skips=False)] == [(0, 5), (5, 9)]


@pytest.mark.parametrize("seconds", [0, 0.3])
def test_a_border_after_a_cat_joins_its_stack(seconds, bound, wrap, steepest):
    model = wrap(lambda x, own: own(torch.cat([x, x.tanh()], 1)), deep("reflect", 3, 2)[2:].append(nn.Tanh()))
    bracket = bound(model, (1, 400), seconds)
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)
    assert steepest(model, torch.zeros(1, 1, 400).double()) <= bracket.upper
    if seconds:
        assert ["stack", 0] in [region[:2] for region in bracket.certificate.metadata["regions"]]


@pytest.mark.parametrize("mode", MODES)
def test_linear_steps_whose_matrix_fills_up_are_exact(mode, bound, wrap):
    blur = torch.tensor([1.0, 2, 1]).outer(torch.tensor([1.0, 2, 1]))[None, None] / 16

    def blurred(x):
        return F.conv2d(F.pad(x, (1,) * 4, mode), blur.to(x))

    def landweber(y):
        x = y
        for _ in range(8):
            x = x - blurred(blurred(x) - y)
        return x

    true = norm_of(landweber, (1, 26, 26))
    assert true <= bound(wrap(landweber), (1, 26, 26), 2).upper < 1.002 * true


@pytest.mark.parametrize("scale", [0.0, 1e-20, 1e20])
def test_dead_channels_and_extreme_scales(scale, picture_of):
    model = deep("reflect", 4).double()
    model[2].weight.data[0] = 0
    model[4].weight.data[:, 1] = 0
    plain = first_proof(picture_of(lambda x, own: own(x), (1, None), model).graph, [None]).upper
    model[2].weight.data *= scale
    scaled = first_proof(picture_of(lambda x, own: own(x), (1, None), model).graph, [None]).upper
    assert scaled == pytest.approx(scale * plain, rel=0.02, abs=1e-50)


def test_layers_that_are_too_costly_together_are_cut(picture_of):
    graph = picture_of(lambda x, own: own(x), (1, None, None), deep("reflect", 9, 32, nn.Conv2d)).graph
    stack = Stack(steps_of(graph), [100, 100], 1)
    lengths = [[len(part.piece.joints) for part in parts_of(stack, 6, flops)] for flops in (0, 1e12)]
    assert lengths == [[3, 2, 2, 2], [9]]


def test_a_large_image_does_not_pay_for_small_ones(bound, monkeypatch):
    """On 3 x 3 pixels, this filter reads the middle one with all four corners."""
    monkeypatch.setattr(sizing, "COSTLY_PASS", 0)
    layer = nn.Conv2d(1, 1, 3, padding=1, bias=False, padding_mode="reflect")
    layer.weight.data = torch.tensor([1.0, 0, 0.3]).outer(torch.tensor([1.0, 0, 0.3]))[None, None]
    model = nn.Sequential(layer, nn.ReLU())
    small = norm_of(lambda x: F.conv2d(F.pad(x, (1,) * 4, "reflect"), layer.weight.data.double()), (1, 3, 3))
    made = bound(model, (1, 100, 100), 0.1).certificate
    assert made.metadata["format"] == 5
    assert recheck(model, made) < 0.85 * small
    for change in ({"input_shape": [1, 3, 3]}, {"input_shape": [1, None, None], "least_shape": [1, 2, 2]}):
        with pytest.raises(InvalidCertificate, match=r"proves only|malformed"):
            recheck(model, Certificate({**made.metadata, **change}, made.arrays))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, kernel: F.conv1d(F.pad(x, (1, 1), "circular"), kernel),
        lambda x, kernel: F.conv1d(F.pad(x, (1, 1), "reflect"), kernel, stride=2).relu(),
        lambda x, kernel: F.conv1d(F.pad(x, (2, 2), "reflect"), kernel),
        lambda x, kernel: F.conv1d(F.pad(x, (1, 1), "reflect").relu(), kernel),
        lambda x, kernel: F.conv1d(F.pad(x, (1, 0), "reflect"), kernel[..., :2], padding=1)[..., 1:-1],
        lambda x, kernel: F.pad(F.conv1d(x, kernel, padding=1), (1, 1), "reflect"),
        lambda x, kernel: F.conv1d(F.conv_transpose1d(x, kernel), kernel),
    ],
)
def test_what_is_no_stack(function, picture_of):
    kernel = torch.ones(1, 1, 3, dtype=torch.float64)
    steps = steps_of(picture_of(lambda x: function(x, kernel), (1, None)).graph)
    with pytest.raises(ValueError, match=r"border|size"):
        Stack(steps, [None], 3)


@pytest.mark.parametrize(
    ("depth", "place", "value", "message"),
    [
        (0, 0, 4, "depth"),
        (17, 0, 4, "depth"),
        (2, 0, 4, "numbers"),
        (1, 0, 1, "span"),
        (1, 0, 1e9, "span"),
        (1, 0, 4.5, "whole"),
        (1, 0, math.nan, "whole"),
        (1, 2, 1.9, "proves only inf"),
        (1, 2, math.nan, "proves only inf"),
        (1, 4, 0, "weights"),
        (1, 4, -1, "weights"),
        (1, 4, math.nan, "weights"),
    ],
)
def test_altered_evidence(depth, place, value, message, picture_of):
    model = shifting("replicate", 2)
    graph = picture_of(lambda x, own: own(x), (1, None), model).graph
    evidence = torch.tensor([4, 4, 3, 3, *[1] * 6], dtype=torch.float64)
    assert finish(Stack(steps_of(graph), [None], 1).bound(evidence)) == pytest.approx(3)
    evidence[place] = value
    if message == "proves only inf":
        assert finish(Stack(steps_of(graph), [None], depth).bound(evidence)) == math.inf
        return
    with pytest.raises(ValueError, match=message):
        finish(Stack(steps_of(graph), [None], depth).bound(evidence))

"""Each pass alone: it keeps the function where it applies, and leaves what only resembles its pattern."""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
import torch
import torch.nn.functional as F

from numerics import lipschitz
from numerics.lipschitz_bounds import UnsupportedModel
from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, GraphNode, Held, evaluate, gates
from numerics.lipschitz_bounds.graph.rewriting.borders import inner_taps_apart
from numerics.lipschitz_bounds.graph.rewriting.duplicates import originals, same, without_duplicates
from numerics.lipschitz_bounds.graph.rewriting.folds import switches_as_folds
from numerics.lipschitz_bounds.graph.rewriting.forms import Form, Inexact, exactly_through, unrounded
from numerics.lipschitz_bounds.graph.rewriting.hinges import pairs_as_hinges, shared_hinges
from numerics.lipschitz_bounds.graph.rewriting.magnitudes import roots_as_magnitudes
from numerics.lipschitz_bounds.graph.rewriting.matrix_products import as_entrywise_products
from numerics.lipschitz_bounds.graph.rewriting.splicing import scaling
from numerics.lipschitz_bounds.graph.rewriting.switches import jumps, switches_as_hinges
from numerics.lipschitz_bounds.graph.rowwise import Folded, Magnitude
from numerics.lipschitz_bounds.graph.stencils import evaluate_on, stencil_of

# It holds the ties and the kinks.
GRID = torch.tensor(list(itertools.product([-3, -1, 0, 0.5, 1, 2], repeat=4)), dtype=torch.float64)


@pytest.fixture
def after(graph_of):
    """The graph after a pass, which must be `function` on the grid; None if the pass does not apply."""

    def run(rewrite, function):
        graph = without_duplicates(graph_of(function, (4,)))
        result = rewrite(graph)
        expected = function(GRID).flatten(1)
        assert torch.allclose(evaluate(result, GRID)[-1], expected, rtol=1e-14, atol=1e-14, equal_nan=True)
        return None if result is graph else result

    return run


def of_halves(function):
    return lambda z: function(*z.chunk(2, 1))


def repeated(step, count, z):
    for _ in range(count):
        z = step(z)
    return z


CONTINUOUS = {
    "larger": lambda a, b: a.where(a > b, b),
    "shifted": lambda a, b: torch.where(a + 1 >= 2 * b, 3 * a + 3, 6 * b),
    "masks": lambda a, b: (a > b) * a + b * (a <= b),
    "sign": lambda a, b: (a - b).sign() * (b - a),
    "of inexact values": lambda a, b: (lambda c: c.where(c > b, b))(0.1 * a),
    "in a row": lambda a, b: (lambda c: c.where(c > -a, -a))(a.where(a > b, b)),
}
JUMPING = {
    "by a constant": lambda a, b: torch.where(a > b, a + 1, b),
    "by a slope": lambda a, b: torch.where(a > b, 2 * a, b),
    "at the tie": lambda a, b: (a > b) * a + (a < b) * b,
    "by a rounded factor": lambda a, b: torch.where(a > b, a + 1e-20 * a, b),
    "by a rounded offset": lambda a, b: torch.where(a > b, a + 1e-20 + 1 - 1, b),
    "by a large offset": lambda a, b: torch.where(a > b, a + 1 + 2.0**60 - 2.0**60, b),
    "by a rounded quotient": lambda a, b: torch.where(3 * a > 3 * b, a, b) + (a > 0) * b,
    "with another entry": lambda a, b: torch.where((a > b).flip(1), a, b),
    "with two arguments": lambda a, b: (a > b) * a + (a <= -b) * b,
    "with a jump of a jump": lambda a, b: torch.where((a - b).sign() > 0.5, a + 1, b),
    "with a negated mask": lambda a, b: torch.where((a > b).double() < 0.5, a, b),
    "with another condition": lambda a, b: torch.where(b > 0, (a > b) * (a - b + 1), 0),
    "as a square": lambda a, b: ((a > b) * a) * (b + 1) + (a <= b) * b,
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_switch_loses_its_jump(name, after):
    assert not any(map(jumps, after(switches_as_hinges, of_halves(CONTINUOUS[name]))))


@pytest.mark.parametrize("name", JUMPING)
def test_a_switch_keeps_a_true_jump(name, after):
    result = after(switches_as_hinges, of_halves(JUMPING[name]))
    assert result is None or any(map(jumps, result))


def mirror(z, entries=lambda x, y: (x, y), side=lambda s: s, choose=None, join=None, tilt=0.0):
    """The pair where 3 x + 4 y is not positive, and else its reflection in that line."""
    x, y = entries(*z.chunk(2, 1))
    s = side(x * 0.6 + y * (0.8 + tilt))
    choose = choose or (lambda s, kept, mirrored, half: kept * (s <= 0) + mirrored * (s > 0))
    halves = [choose(s, x, x * 0.28 + y * -0.96, 0), choose(s, y, x * -0.96 + y * -0.28, 1)]
    return join(*halves, z) if join else torch.cat(halves, 1)


MIRRORS = {
    "plain": {},
    "the other side": {"choose": lambda s, kept, mirrored, half: torch.where(s >= 0, kept, mirrored)},
    "mirrored at the tie": {"choose": lambda s, kept, mirrored, half: torch.where(s < 0, kept, mirrored)},
    "beside others": {"join": lambda u, v, z: torch.cat([v, z.abs(), u, z.abs()], 1)},
    "a half twice": {"join": lambda u, v, z: torch.cat([u, v, u], 1)},
    "of activations": {"entries": lambda x, y: (x.tanh(), y.abs())},
}
NO_MIRRORS = {
    "tilted": {"tilt": 1e-13},
    "shifted": {"side": lambda s: s + 1e-30},
    "scaled entries": {"entries": lambda x, y: (-x, y)},
    "shifted entries": {"entries": lambda x, y: (x + 1, y)},
    "a shifted second entry": {"entries": lambda x, y: (x, y + 1)},
    "a further condition": {
        "choose": lambda s, kept, mirrored, half: (kept * (s <= 0)).where(
            (kept > 0) & (mirrored > 1), mirrored
        ),
    },
    "sums as entries": {"entries": lambda x, y: (x + x.flip(1), y)},
    "one entry twice": {"entries": lambda x, y: (x, x)},
    "zero at the tie": {"choose": lambda s, kept, mirrored, half: kept * (s < 0) + mirrored * (s > 0)},
    "two arguments": {
        "choose": lambda s, kept, mirrored, half: torch.where(s + half > 0, mirrored, kept),
    },
    "a rounded product": {
        "choose": lambda s, kept, mirrored, half: kept * 3 * ((s <= 0).double() / 3) + mirrored * (s > 0),
    },
    "added": {"join": lambda u, v, z: u + v + z[:, :2]},
}


@pytest.mark.parametrize("name", MIRRORS)
def test_a_reflection_is_a_fold(name, after):
    result = after(switches_as_folds, lambda z: mirror(z, **MIRRORS[name]))
    (fold,) = (node for node in result if isinstance(node, Folded))
    exact = [Fraction(3, 5), Fraction(4, 5)]
    misses = [
        abs(Fraction(own) - true) for own, true in zip(fold.normals[0].abs().tolist(), exact, strict=True)
    ]
    assert max(misses) <= fold.error
    assert not any(map(jumps, result))


@pytest.mark.parametrize("name", NO_MIRRORS)
def test_what_is_no_fold(name, after):
    assert after(switches_as_folds, lambda z: mirror(z, **NO_MIRRORS[name])) is None


def test_a_normal_that_underflows_gives_no_fold(after):
    """Its length is rounded to that of one entry. The matrix that would go with that has the norm 3."""

    def function(z):
        x, y = z.chunk(2, 1)
        is_beyond = x * 5e-324 + y * 5e-324 > 0
        return torch.cat([(-x - 2 * y).where(is_beyond, x), (-2 * x - y).where(is_beyond, y)], 1)

    assert after(switches_as_folds, function) is None


def test_a_fold_is_not_joined_by_a_sum(graph_of):
    """The new join would claim that its terms write different entries."""
    *graph, join = without_duplicates(graph_of(mirror, (4,)))
    terms = (*join.terms, scaling(1, 4))
    graph.append(replace(join, sources=(*join.sources, 0), terms=terms, rearranges=False))
    assert switches_as_folds(graph) is graph


def form(*rows, offset=0.0):
    return Form({0: scipy.sparse.csr_array(np.array(rows, dtype=float))}, np.full(len(rows), offset))


def summing(*rows, offset=0.0):
    term = SparseMap.of(scipy.sparse.csr_array(np.array(rows, dtype=float)))
    return Affine("", "", (len(rows),), (0,), (term,), torch.full((len(rows),), offset, dtype=torch.float64))


@pytest.mark.parametrize(
    ("node", "source"),
    [
        (summing([0.1]), form([0.3])),
        (summing([1, 1]), form([1], [1e-20])),
        (summing([1, 1]), form([1], [2.0**60])),
        (summing([1], offset=1), form([1], offset=1e-20)),
        (summing([1], offset=1e-20), form([1], offset=1)),
        (summing([1e-20, 1]), form([1], [1])),
    ],
)
def test_a_form_that_would_round_is_refused(node, source):
    with pytest.raises(Inexact):
        unrounded(node, [source])


def test_a_form_may_copy_any_number_and_multiply_simple_ones():
    assert unrounded(summing([-1]), [form([0.1])]).numbers.tolist() == [-0.1]
    assert unrounded(summing([0.1]), [form([-1])]).numbers.tolist() == [-0.1]
    assert unrounded(summing([3, 0.5]), [form([2], [3])]).numbers.tolist() == [7.5]
    for node in (summing([256]), GraphNode("", "", (1,), (0,))):
        with pytest.raises(Inexact):
            exactly_through(node, [form([256])])


@pytest.mark.parametrize(
    ("function", "applies"),
    [
        (lambda z: z.view(-1, 2, 2).amax(2), True),
        (lambda z: z.view(-1, 2, 2).sort().values, True),
        (lambda z: z.amax(1, keepdim=True), False),
        (lambda z: z.sort().values, False),
        (lambda z: z.view(-1, 2, 2).softmax(2), False),
        (lambda z: F.max_pool1d(z[:, None], 2), False),
    ],
)
def test_only_pairs_become_hinges(function, applies, after):
    assert bool(after(pairs_as_hinges, function)) == applies


@pytest.mark.parametrize("first", [torch.relu, torch.abs])
@pytest.mark.parametrize("second", [torch.relu, torch.abs])
@pytest.mark.parametrize("argument", [lambda a, b: b - a, lambda a, b: -b + a])
def test_hinges_of_one_argument_are_shared(first, second, argument, after):
    function = of_halves(lambda a, b: torch.cat([first(a - b), second(argument(a, b))], 1))
    assert len(gates(after(shared_hinges, function))) == 1


@pytest.mark.parametrize(
    "other",
    [
        lambda a, b: (a + b).relu(),
        lambda a, b: (a - b + 1).relu(),
        lambda a, b: (a - b + 1e-20 * a).relu(),
        lambda a, b: F.leaky_relu(a - b, 0.5),
        lambda a, b: F.prelu(a - b, a.new_tensor([0, 0.5])),
        lambda a, b: (a - b).tanh(),
    ],
)
def test_other_hinges_are_not_shared(other, after):
    assert after(shared_hinges, of_halves(lambda a, b: torch.cat([(a - b).relu(), other(a, b)], 1))) is None


def test_hinges_that_differ_by_an_earlier_offset_are_not_shared(after):
    def function(z):
        shifted = z + 1
        return (shifted + z).relu() - (shifted + shifted + z - z).relu()

    assert after(shared_hinges, function) is None


@pytest.mark.parametrize(
    ("function", "applies"),
    [
        (lambda a, b: (a * a + 3 * b.square() + 0.5).sqrt(), True),
        (lambda a, b: (a.square().mean(1, keepdim=True) + 0.5).rsqrt(), True),
        (lambda a, b: (a.square() + 1) ** 1.5, False),
        (lambda a, b: (a * b + 9).sqrt(), False),
        (lambda a, b: (a.square() + b**4).sqrt(), False),
        (lambda a, b: (a.square() + b.abs()).sqrt(), False),
        (lambda a, b: (a.square() - b.square() + 9).sqrt(), False),
        (lambda a, b: (a.square() - 1e-9).sqrt(), False),
    ],
)
def test_only_sums_of_squares_have_a_magnitude(function, applies, after):
    assert bool(after(roots_as_magnitudes, of_halves(function))) == applies


@pytest.mark.parametrize(
    ("inside", "weight", "floor"),
    [
        (lambda q: q * 0.1 * 0.3, Fraction(0.1) * Fraction(0.3), 0),
        (lambda q: q * 0.1 + q, Fraction(0.1) + 1, 0),
        (lambda q: (q + 0.3) * 0.1, Fraction(0.1), Fraction(0.1) * Fraction(0.3)),
        (lambda q: q * 0.1 + 0.3, Fraction(0.1), Fraction(0.3)),
    ],
)
def test_a_magnitude_knows_its_rounding(inside, weight, floor, after):
    node = after(roots_as_magnitudes, lambda z: inside(z.square()).sqrt())[-1]
    assert isinstance(node, Magnitude)
    for stored, exact in ((node.weights.values[0], weight), (node.floor[0], floor)):
        assert abs(Fraction(float(stored)) - exact) <= Fraction(node.error) * exact


def test_a_magnitude_loses_no_weight_to_underflow(wrap):
    """It is the length of z, also in floats if z is large. Its weights would come out as 0."""
    model = wrap(lambda z: (z.square().sum(1) * 1e-200 * 1e-200 * 1e300 * 1e100).sqrt())
    assert model(torch.tensor([[1e100, 0]], dtype=torch.float64)) == pytest.approx(1e100)
    with pytest.raises(UnsupportedModel, match="no bound on its slope"):
        lipschitz(model, (2,), 0)


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        (torch.tanh, torch.tanh, True),
        (lambda z: 2 * z + 1, lambda z: 2 * z + 1, True),
        (lambda z: 2 * z, lambda z: 3 * z, False),
        (lambda z: z + 1, lambda z: z + 2, False),
        (torch.sin, torch.cos, False),
        (
            lambda z: F.prelu(z, z.new_tensor([0, 1, 0, 1])),
            lambda z: F.prelu(z, z.new_tensor([1, 0, 1, 0])),
            False,
        ),
        (lambda z: z.softmax(1), lambda z: z.view(-1, 2, 2).softmax(2).flatten(1), False),
        (lambda z: z.flip(1).tanh(), torch.tanh, False),
        (lambda z: z @ torch.eye(4, dtype=z.dtype), lambda z: z * 2, False),
    ],
)
def test_only_duplicates_are_merged(first, second, are_equal, graph_of):
    graph = graph_of(lambda z: first(z) * second(z), (4,))
    result = without_duplicates(graph)
    assert torch.allclose(evaluate(result, GRID)[-1], first(GRID) * second(GRID))
    assert (len(result) < len(graph)) == are_equal


def test_two_inputs_are_no_duplicates():
    other = Held("", "", (1,), (0,), torch.zeros(1, dtype=torch.float64))
    assert originals([GraphNode("", "", (1,), ()), other, replace(other)]) == [0, 1, 2]


def test_the_parts_of_duplicates_agree_in_full():
    assert same(Hinge(0.5), Hinge(0.5))
    assert not same(Hinge(0.5), Hinge(0.25))
    assert not same((1,), (1, 2))


def test_a_small_matrix_product_is_written_out(after):
    assert after(as_entrywise_products, lambda z: z.view(-1, 2, 2) @ z.tanh().view(-1, 2, 2))
    assert not after(as_entrywise_products, lambda z: z.repeat(1, 6)[..., None] @ z.repeat(1, 6)[:, None])


def taps(*numbers):
    return torch.tensor([[numbers]], dtype=torch.float64)


def reflected(x):
    return F.pad(x, (1, 1), "reflect")


@pytest.mark.parametrize(
    ("function", "applies"),
    [
        (lambda x: F.conv1d(reflected(x), taps(0, 1, 0), x.new_ones(1)), True),
        (lambda x: F.conv1d(reflected(x), taps(0.01, 1, 0.02), x.new_ones(1)), True),
        (lambda x: F.conv1d(F.pad(x, (2, 0), "replicate"), taps(0.01, 0, 1), stride=2), True),
        (lambda x: F.conv1d(reflected(x), taps(1, 0.01, -1)), False),
        (lambda x: F.conv1d(reflected(x), taps(0, 0, 1, 0, 0), padding=1), False),
        (lambda x: F.conv1d(F.pad(x, (1, 1)), taps(0.01, 1, 0.02)), False),
        (lambda x: F.conv1d(2 * reflected(x), taps(0, 1, 0)), False),
        (lambda x: F.conv1d(reflected(x).relu(), taps(0, 1, 0)), False),
    ],
)
def test_a_filter_is_split_only_after_a_plain_border(function, applies, picture_of):
    graph = picture_of(function, (1, None)).graph
    result = inner_taps_apart(graph)
    assert (result is not graph) == applies
    for length in (2, 3, 8):
        x = torch.arange(1.0, length + 1, dtype=torch.float64).sin()[None]
        assert torch.allclose(evaluate_on(result, x)[-1], function(x[None])[0])


def test_a_tap_reads_the_border_if_it_does_along_any_axis(picture_of):
    kernel = torch.tensor([[[[0, 0.01, 0], [0.02, 1, 0], [0, 0, 0]]]], dtype=torch.float64)

    def function(x):
        return F.conv2d(F.pad(x, (1, 1, 1, 1), "replicate"), kernel)

    graph = picture_of(function, (1, None, None)).graph
    result = inner_taps_apart(graph)
    x = torch.arange(1.0, 13, dtype=torch.float64).view(1, 3, 4)
    assert result is not graph
    assert torch.allclose(evaluate_on(result, x)[-1], function(x[None])[0])


def with_axis(stencil, **changes):
    return replace(stencil, axes=(replace(stencil.axes[0], **changes),))


@pytest.mark.parametrize(
    ("place", "change", "offset"),
    [
        (1, lambda own: own, 1.0),
        (1, lambda own: own.mapped(lambda kernel: 2 * kernel), 0.0),
        (1, lambda own: replace(own, kernel=own.kernel.new_ones(2, 2, 1), groups=1), 0.0),
        (1, lambda own: with_axis(own, stride=2), 0.0),
        (2, lambda own: with_axis(own, spacing=2, target=2 * own.axes[0].target), 0.0),
    ],
)
def test_a_border_that_does_more_than_copy_is_left(place, change, offset, picture_of):
    graph = picture_of(lambda x: F.conv1d(reflected(x), taps(0, 1, 0).repeat(1, 2, 1)), (2, None)).graph
    assert inner_taps_apart(graph) is not graph
    node = graph[place]
    graph[place] = replace(node, terms=(change(stencil_of(node)),), offset=node.offset + offset)
    assert inner_taps_apart(graph) is graph

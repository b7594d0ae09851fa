"""On boxes of several sizes: ranges hold the values, gains the Jacobians, and reaches the moves."""

import math

import pytest
import torch

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.curves import SLACK
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap
from numerics.lipschitz_bounds.graph.products import MatrixProduct, Product, Select
from numerics.lipschitz_bounds.graph.rowwise import (
    Folded,
    LogSoftmax,
    Magnitude,
    Softmax,
    Sorted,
    Standardised,
)


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


def magnitude(*rows, error=0.0):
    weights = DenseMap(tensor(*rows)).as_sparse()
    return Magnitude("", "", (len(rows),), (0,), weights, tensor(*[0] * len(rows)), error)


ROWS = "", "", (6,), (0,)
# Each node, and the sizes of its sources.
NODES = {
    "rowwise sorted": (Sorted(*ROWS, 3), [6]),
    "rowwise folded": (Folded(*ROWS, 2, normals=tensor(0.6, -0.8), error=1e-15), [6]),
    "rowwise softmax": (Softmax(*ROWS, 3), [6]),
    "rowwise log softmax": (LogSoftmax(*ROWS, 3), [6]),
    "rowwise standardised": (Standardised(*ROWS, 3, floor=0.1), [6]),
    "rowwise magnitude": (magnitude([9, 0.1], [4, 0]), [2]),
    "product": (Product("", "", (3,), (0, 1)), [3, 3]),
    "product of matrices": (MatrixProduct("", "", (2, 1, 2), (0, 1), 2), [4, 8]),
}


@pytest.mark.parametrize("name", NODES)
def test_on_a_box(name):
    node, sizes = NODES[name]
    generator = torch.Generator().manual_seed(0)
    for radius in (1e-3, 1e-3, 1e-3, 0.3, 5):
        centres = [2 * torch.randn(size, dtype=torch.float64, generator=generator) for size in sizes]
        ranges = [Interval(centre - radius, centre + radius) for centre in centres]
        points = [
            c + radius * torch.randn(40, len(c), generator=generator).double().clamp(-1, 1) for c in centres
        ]
        values = node.value(points)
        span = node.span(ranges)
        assert ((span.low <= values) & (values <= span.high)).all()
        confined = node.confined(ranges)
        reach = confined.reach([torch.full((1, size), 2 * radius, dtype=torch.float64) for size in sizes])
        assert (values.amax(0) - values.amin(0) <= reach * (1 + 1e-9)).all()
        jacobians = torch.autograd.functional.jacobian(
            lambda *own: node.value(list(own)).sum(0), tuple(points)
        )
        for jacobian, factor in zip(jacobians, confined.factors({}), strict=True):
            assert (
                torch.linalg.matrix_norm(jacobian.transpose(0, 1), 2).max() <= factor * (1 + 1e-12) < math.inf
            )


def test_rowwise_gains_that_are_attained():
    assert Softmax(*ROWS, 3).factors({}) == [0.5]
    assert LogSoftmax(*ROWS, 3).factors({}) == pytest.approx([math.sqrt(3)])
    point = Interval.of(tensor(0.98, 0.01, 0.01).log())
    assert Softmax(*ROWS, 3).confined([point]).factors({}) == pytest.approx([2 * 0.98 * 0.02])


def test_a_rowwise_fold_allows_for_its_true_normal():
    """It could be (1, 0), which mirrors the point."""
    node = Folded(*ROWS, 2, normals=tensor(0.9, 0), error=0.1)
    assert node.span([Interval.of(tensor(1, 0))]).low[0] <= -1


def test_rowwise_allowances(room, units):
    assert room(magnitude([1]).factors({})[0]) >= units(1) // 2 + 8
    assert room(magnitude([1]).span([Interval.of(tensor(1))]).high, 1 + SLACK) >= (units(1) + units(2)) // 2
    assert magnitude([5e-324], error=0.4).factors({})[0] >= math.sqrt(1.4) * math.sqrt(5e-324)
    assert magnitude([1], error=3.0).factors({})[0] >= 2
    assert magnitude([1], error=3.0).span([Interval.of(tensor(1))]).high >= 2
    assert room(Standardised(*ROWS, 4, floor=1.0).span([Interval.everything(4)]).high[0], 2) >= 8
    centred, _ = Standardised(*ROWS, 2, floor=1.0)._parts(Interval.of(tensor(1, 1)))
    assert room(1 + centred.high[0]) >= units(1) + units(3)
    shares = LogSoftmax(*ROWS, 2).span([Interval.of(tensor(0, 0))])
    assert room(-shares.low[0], math.log(2)) >= units(2) * (1 + 1 / math.log(2)) - 1


def test_a_product_without_ranges_has_no_gain():
    for name in ("product", "product of matrices"):
        assert NODES[name][0].factors({}) == [math.inf] * 2
        assert not NODES[name][0].fits_densely(100)


def test_the_allowances_of_a_product_of_matrices(room, units):
    node = MatrixProduct("", "", (1, 1, 1), (0, 1), 1)
    one = Interval.of(tensor(1))
    assert room(node.span([one, one]).high) >= units(1)
    assert room(node.span([Interval.of(tensor(-1), tensor(1)), one]).high) >= 2 * units(1)
    tiny = Interval.of(tensor(1e-200))
    assert node.span([tiny, tiny]).high > 1e-300


@pytest.mark.parametrize(
    ("condition", "span", "factors"),
    [((0, 0), (5, 7), [6, 0, 1]), ((1, 1), (1, 2), [6, 1, 0]), ((0, 1), (1, 7), [6, 1, 1])],
)
def test_a_choice_is_a_sum_of_products(condition, span, factors):
    node = Select("", "", (1,), (0, 1, 2))
    ranges = [Interval.of(*condition), Interval.of(1, 2), Interval.of(5, 7)]
    assert (node.span(ranges).low, node.span(ranges).high) == span
    assert node.confined(ranges).factors({}) == pytest.approx(factors)
    inputs = [tensor(condition[0]), tensor(1), tensor(5)]
    value, move = node.tangent(inputs, inputs, None)
    assert value == move == (1 if condition[0] else 5)

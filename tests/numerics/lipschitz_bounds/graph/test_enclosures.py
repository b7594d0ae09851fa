"""Enclosures hold what autograd finds, are finite where they should be, and mark what is undefined."""

import math
from fractions import Fraction

import pytest
import torch
from torch.nn import functional

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.curves import NEARER, Activation
from numerics.lipschitz_bounds.graph.rewriting.enclosures import Growth, enclosed
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression, Operation

INF = math.inf
LEFT = (-INF, -2)
RIGHT = (2, INF)


@pytest.fixture
def enclose(expression_of):
    """The values and the slopes on one cell, within which no part has a knot."""

    def run(function, low, high):
        expression = expression_of(function)
        lines = [part for part in expression.parts if part.pieces]
        pieces = {part: torch.tensor([sum(knot <= low for knot in part.pieces.knots)]) for part in lines}
        return enclosed(expression, Interval.of(torch.tensor([low]), torch.tensor([high])), pieces)

    return run


def points_in(low, high):
    if math.isfinite(high - low):
        return torch.linspace(low, high, 41, dtype=torch.float64)[1:-1]
    distances = torch.logspace(-3, 2, 41, dtype=torch.float64)
    return low + distances if high == INF else high - distances


def growth(low, high, order=0, start=1.0):
    return Growth(Interval.of(low, high), Fraction(order), start)


# Each has a finite bound on its slope on the cell given.
BOUNDED = [
    (lambda z: z * z.sigmoid(), LEFT),
    (lambda z: z * z.sigmoid(), RIGHT),
    (lambda z: z * z.sigmoid(), (-1, 0)),
    (lambda z: z * z.tanh(), (0.5, 3)),
    (lambda z: z * z.exp(), (-3, -1)),
    (lambda z: z.exp(), (1, 3)),
    (lambda z: z.exp(), LEFT),
    (lambda z: functional.softplus(z), RIGHT),
    (lambda z: z.sin(), RIGHT),
    (lambda z: z.sin(), (-9, -6)),
    (lambda z: z * z / (1 + z * z), RIGHT),
    (lambda z: (1 + z * z).sqrt(), LEFT),
    (lambda z: (1 + z * z).log(), RIGHT),
    (lambda z: z / (1 + z * z), RIGHT),
    (lambda z: functional.softplus(z) * z.sigmoid(), RIGHT),
    (lambda z: (z + 9).asinh() / z, RIGHT),
    (lambda z: z * (1 / z).tanh(), RIGHT),
    (lambda z: (3 + z.sin()).exp(), RIGHT),
    (lambda z: (z * z).sigmoid(), RIGHT),
    (lambda z: (1 / (1 + z * z)).sigmoid(), RIGHT),
    (lambda z: (1 / z).tanh(), (0.01, 1)),
    (lambda z: (1 / z).tanh(), (-1, -0.01)),
    (lambda z: torch.where(z > 0, z, z.exp() - 1), RIGHT),
    (lambda z: torch.where(z > 0, z, z.exp() - 1), LEFT),
    (lambda z: torch.where(z < 0, z**3, z.tanh()), RIGHT),
    (lambda z: torch.where(z > 0, z.tanh(), z**3), RIGHT),
]


@pytest.mark.parametrize(("function", "cell"), BOUNDED)
def test_an_enclosure_holds_the_values_and_the_slopes(function, cell, enclose):
    z = points_in(*cell).requires_grad_()
    exact = function(z), torch.autograd.grad(function(z).sum(), z)[0]
    values, slopes = enclose(function, *cell)
    for found, enclosure in zip(exact, (values, slopes), strict=True):
        assert ((enclosure.low - 1e-12 <= found) & (found <= enclosure.high + 1e-12)).all()
    assert slopes.size.isfinite().all()


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z * z,
        lambda z: z.exp(),
        lambda z: (z * z).sin(),
        lambda z: z * z.sin(),
        lambda z: z * functional.softplus(z),
        lambda z: -(-z * z).relu() + (z * z).exp().tanh() * z**3,
    ],
)
def test_a_slope_that_grows_has_no_bound(function, enclose):
    assert not enclose(function, *RIGHT)[1].size.isfinite().any()


@pytest.mark.parametrize(
    "divisor",
    [
        lambda z: z,
        lambda z: z * z,
        lambda z: z**3,
        lambda z: 2 * z**3,
        lambda z: z * (-1e3 * z).exp().pow(0.5),
        lambda z: z + 1,
        lambda z: z * (z.sin() + 2),
    ],
)
def test_a_pole_may_lie_at_zero(divisor, enclose):
    assert not enclose(lambda z: divisor(z).pow(2).pow(-1).tanh(), 0, 1)[0].size.isnan().any()


@pytest.mark.parametrize(
    "operand",
    [
        lambda z: 1 - z,
        lambda z: (-z).relu() + (z - 1).relu(),
        lambda z: z * (1 - z),
        lambda z: (1 - z) * z,
        lambda z: 1 - z * z,
        lambda z: z - z * z,
        lambda z: z * z - z,
        lambda z: 0 * z.sqrt(),
        lambda z: (z * z - 0.5).relu(),
        lambda z: (z * z).clamp(-1, 0) + (z - 1).relu(),
    ],
)
@pytest.mark.parametrize("pole", [torch.log, torch.reciprocal])
def test_a_pole_elsewhere_is_undefined(operand, pole, enclose):
    values, slopes = enclose(lambda z: pole(operand(z).pow(2)).tanh(), 0, 1)
    assert values.size.isnan().all()
    assert slopes.size.isnan().all()


@pytest.mark.parametrize(("cell", "most"), [((0.1, 0.2), 0.25), ((1e8, 2e8), 1e-15)])
def test_a_fading_slope_gets_the_lesser_of_two_bounds(cell, most, enclose):
    assert enclose(torch.sigmoid, *cell)[1].size <= most


def test_a_slope_fades_only_on_its_own_side():
    variable = Expression(Operation.VARIABLE)
    activation = Activation(functional.logsigmoid, [], NEARER, fades=(False, True))
    expression = Expression(Operation.APPLY, (variable,), activation=activation)
    _, slopes = enclosed(expression, Interval.of([-9.0], [-8.0]), {variable: torch.tensor([0])})
    assert slopes.low > 0.99


def test_a_staircase_has_values_without_a_slope(enclose):
    values, slopes = enclose(torch.floor, *RIGHT)
    assert values.low >= 1
    assert slopes.size.isnan()


def test_a_root_may_reach_zero_anywhere(enclose):
    assert enclose(lambda z: (z - 1).pow(2).sqrt(), 0, 2)[0].size.isfinite().all()


def test_an_undecided_choice_has_no_slope(enclose):
    values, slopes = enclose(lambda z: torch.where(z * z > 1, z + 5, z), 0, 2)
    assert values.low <= 0 and values.high >= 7
    assert slopes.size.isnan().all()


def test_a_square_is_not_negative(enclose):
    assert enclose(lambda z: (lambda u: u * u)(z.sin()), 0, 9)[0].low == 0


def test_growth_keeps_the_higher_order_and_the_later_start():
    first = growth(1, 1, 1, start=2.0)
    second = growth(1, 1, 2)
    for result in (first + second, first.unless(Interval.of(0, 1), second)):
        assert (result.order, result.start) == (2, 2)
    assert (first * second).start == 2
    assert (first + growth(0, 0, 2)).order == 1
    assert first.at(Fraction(1)) is first.factor


def test_a_choice_is_made_cell_by_cell():
    first = growth(1, 1)
    second = growth(2, 2)
    mixed = Interval.of(torch.tensor([1.0, 0, 0]), torch.tensor([1.0, 0, 1]))
    chosen = first.unless(mixed, second).factor
    assert (chosen.low.tolist(), chosen.high.tolist()) == ([1, 2, 1], [1, 2, 2])
    assert first.unless(Interval.of(1), second) is first
    assert first.unless(Interval.of(0), second) is second

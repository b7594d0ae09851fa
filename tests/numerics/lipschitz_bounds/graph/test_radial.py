"""A vector times a function of its own length, and what only resembles that."""

import math
from dataclasses import replace

import pytest
import torch

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.nodes import evaluate
from numerics.lipschitz_bounds.graph.rewriting import radial
from numerics.lipschitz_bounds.graph.rewriting.duplicates import without_duplicates
from numerics.lipschitz_bounds.graph.rewriting.magnitudes import roots_as_magnitudes
from numerics.lipschitz_bounds.graph.rewriting.radial import Radial, products_as_radial
from numerics.lipschitz_bounds.graph.rowwise import Magnitude

POINTS = torch.tensor([[1.0, -2, 3, 0.5], [0.1, 0.2, -0.3, 0]], dtype=torch.float64)
UNEVEN = torch.tensor([1.0, 2, 1, 1], dtype=torch.float64)


@pytest.fixture
def before(graph_of):
    """The graph as the pass gets it."""
    return lambda function: roots_as_magnitudes(without_duplicates(graph_of(function, (4,))))


def length(z, floor=0.0):
    return ((z * z).sum(1, keepdim=True) + floor).sqrt()


def by_pairs(z):
    """The length of each entry's pair."""
    return z.pow(2).view(-1, 2, 2).sum(2).sqrt().repeat_interleave(2, 1)


def two_factors(z):
    t = length(z)
    return z * t.tanh() * t.sigmoid()


def crossed_factors(z):
    t = by_pairs(z)
    return z * t.tanh() * t.roll(2, 1).sigmoid()


def radials(graph):
    return [node for node in products_as_radial(graph) if isinstance(node, Radial)]


def confined(graph, low, high):
    (node,) = radials(graph)
    return node.confined([Interval.of(low, high).mapped(lambda end: end.expand(4))])


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z * length(z).tanh(),
        lambda z: z / length(z, 0.5),
        lambda z: z * by_pairs(z).tanh(),
        lambda z: z * (by_pairs(z) * UNEVEN[[0, 0, 1, 1]]).tanh(),
        two_factors,
    ],
)
def test_a_radial_map_keeps_its_values(function, before):
    graph = products_as_radial(before(function))
    assert isinstance(graph[-1], Radial)
    assert torch.allclose(evaluate(graph, POINTS)[-1], function(POINTS))


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z * z.tanh(),
        lambda z: z * z.softmax(1).tanh() + length(z),
        lambda z: z.tanh() * length(z).tanh(),
        lambda z: z * length(z * UNEVEN).tanh(),
        lambda z: z * (z.pow(2) * UNEVEN).sum(1, keepdim=True).sqrt().tanh(),
        lambda z: z * (length(z) * UNEVEN).tanh(),
        lambda z: z * by_pairs(z).roll(2, 1).tanh(),
        lambda z: z * z.pow(2)[:, :3].sum(1, keepdim=True).sqrt().tanh(),
        lambda z: z * (3 * (0.1 * z.pow(2)).sum(1, keepdim=True)).sqrt().tanh(),
        lambda z: z * z.pow(2).sqrt(),
    ],
)
def test_what_is_not_radial(function, before):
    assert not radials(before(function))


@pytest.mark.parametrize(
    "function", [crossed_factors, lambda z: z * length(z).tanh() * length(z, 1.0).tanh()]
)
def test_a_factor_of_another_length_stays_apart(function, before):
    graph = products_as_radial(before(function))
    assert not isinstance(graph[-1], Radial)
    assert torch.allclose(evaluate(graph, POINTS)[-1], function(POINTS))


def test_the_entries_of_a_group_have_one_weight(before):
    graph = before(lambda z: z * length(z).tanh())
    (index,) = [index for index, node in enumerate(graph) if isinstance(node, Magnitude)]
    graph[index] = replace(graph[index], weights=graph[index].weights.mapped(UNEVEN.mul))
    assert not radials(graph)


def test_every_group_has_an_entry():
    assert radial._by_group(torch.tensor([0, 0]), torch.ones(2), 2) is None


def test_a_graph_without_lengths_is_left(before):
    graph = before(lambda z: z * z.tanh())
    assert products_as_radial(graph) is graph


def test_the_number_of_formulas_is_limited(before, monkeypatch):
    monkeypatch.setattr(radial, "MAX_FORMULAS", 0)
    assert not radials(before(lambda z: z * length(z).tanh()))


@pytest.mark.parametrize(
    ("function", "expected"),
    [(lambda z: z * length(z).pow(2), 3 * 4**2), (lambda z: z / (1 + length(z)), 1 / 3)],
)
def test_the_gain_covers_both_singular_values(function, expected, before):
    """The lengths lie between 2 and 4."""
    assert confined(before(function), 1, 2).factors({})[0] == pytest.approx(expected, rel=0.01)


def test_the_gain_is_that_of_the_steepest_group(before):
    graph = before(lambda z: z * (by_pairs(z) * UNEVEN[[0, 0, 1, 1]]).pow(2))
    assert confined(graph, 0, 1).factors({})[0] == pytest.approx(24, rel=0.01)


def test_the_span_is_cut_by_the_factor_and_by_the_profile(before):
    (node,) = radials(before(lambda z: z / length(z, 1.0)))
    assert node.span([Interval.everything(4)]).size.max() < 2
    assert node.span([Interval.of(torch.ones(4), 2 * torch.ones(4))]).low.min() > 0


def test_only_a_partial_factor_without_a_gain_may_be_undefined(before):
    graph = before(lambda z: z / length(z))
    assert confined(graph, -1, 1).may_be_undefined
    assert not confined(graph, 1, 2).may_be_undefined
    assert not confined(before(lambda z: z * length(z).pow(2)), -math.inf, math.inf).may_be_undefined

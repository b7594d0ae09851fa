import math

import numpy as np
import pytest
import torch
from torch import nn

from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.scope import Neighbourhood, Scope
from numerics.lipschitz_bounds.graph.nodes import Gate
from numerics.lipschitz_bounds.upper import narrowing


def test_a_small_ball_gives_the_jacobian(bound, mlp, steepest):
    model, center = mlp(6, 40, 40, 40, 3), torch.linspace(-1, 1, 6, dtype=torch.float64)
    bracket = bound(model, (6,), center=center, radius=1e-5)
    assert (bracket.lower, bracket.upper) == pytest.approx([steepest(model, center[None])] * 2, rel=2e-4)


def test_a_ball_narrows_a_smooth_activation(bound):
    bracket = bound(nn.Tanh(), (1,), center=[3.0], radius=1.0)
    assert bracket.upper == pytest.approx(np.cosh(2.0) ** -2)
    assert bracket.lower > 0.99 * bracket.upper


@pytest.fixture
def interval(graph_of, monkeypatch):
    """The interval on which the last activation's slopes are taken."""
    found = []
    true = Gate.narrowed

    def watched(gate, low, high):
        found[:] = float(low[0]), float(high[0])
        return true(gate, low, high)

    def run(function, center, radius, **options):
        shape = np.shape(center)
        scope = Scope(shape, EuclideanNorm(), Neighbourhood.checked(center, radius, shape), **options)
        narrowing.narrowed(graph_of(function, shape), scope)
        return tuple(found)

    monkeypatch.setattr(Gate, "narrowed", watched)
    return run


def test_nothing_is_narrowed_for_other_biases_or_without_a_ball(interval, graph_of):
    assert interval(torch.relu, [5.0], 1, any_biases=True) == ()
    graph = graph_of(torch.relu, (1,))
    assert narrowing.narrowed(graph, Scope((1,), EuclideanNorm())) is graph


def test_an_interval_is_rounded_outward(interval, room, units):
    assert room(interval(torch.relu, [0.0], 1)[1]) >= units(1)
    assert room(interval(torch.relu, [1.0], 1e-30)[1]) >= units(1)


@pytest.mark.parametrize(
    "function",
    [lambda x: (x + 1e17) - 1e17, lambda x: (x * 1e17 + x) - x * 1e17],
    ids=["bias", "terms"],
)
def test_the_rounding_at_the_centre_is_allowed_for(function, interval):
    """In floats the centre goes to 0, and exactly to 1."""
    low, high = interval(lambda x: (-function(x)).relu(), [1.0], 1e-30)
    assert low < -1 < high


def test_an_activation_s_own_rounding_is_allowed_for(interval, room, units):
    assert room(1 + interval(lambda x: x.tanh().relu(), [0.0], 1e-30)[1]) >= units(17)


def test_an_overflow_leaves_the_whole_line(interval):
    assert interval(lambda x: (1e300 * x - 1e300 * x.clone().neg().neg()).relu(), [1e10], 1) == (
        -math.inf,
        math.inf,
    )


def cancelling(x):
    return (2 * x - x).relu()


def test_each_way_to_a_move_is_tight_where_it_should_be(interval, monkeypatch):
    assert interval(cancelling, [0.0], 1) == pytest.approx((-1, 1))
    assert interval(lambda x: (x.amax(1, True) * x.new_tensor([0.1, 1])).relu(), [0.0], 1)[
        1
    ] == pytest.approx(0.1)
    spread = torch.tensor([[1.0, 1], [1, -1]])
    assert interval(lambda x: (x @ spread).amax(1, keepdim=True).relu(), [0.0, 0], 1)[1] == pytest.approx(
        2**0.5
    )
    assert interval(lambda x: (x @ spread).view(-1, 2, 1).amax(2).sum(1).relu(), [0.0, 0], 1)[
        1
    ] == pytest.approx(2)
    monkeypatch.setattr(narrowing, "EFFORT", 0)
    assert interval(cancelling, [0.0], 1) == pytest.approx((-3, 3))


def test_a_swept_move_is_rounded_up(interval, room, units, monkeypatch):
    monkeypatch.setattr(narrowing._Drift, "_swept", lambda *_: torch.ones(1, dtype=torch.float64))
    assert room(interval(cancelling, [0.0], 1)[1]) >= 2 * units(1)


def test_a_sweep_that_fails_is_not_used(interval, monkeypatch):
    monkeypatch.setattr(narrowing, "scaled", lambda: lambda *_: torch.tensor([1e-9], dtype=torch.float64))
    assert interval(lambda x: (x.relu() - x / 2).relu(), [0.0], 1) == pytest.approx((-1.5, 1.5))


def test_a_carried_move_is_rounded_up(graph_of, room, units):
    node = graph_of(lambda x: x.amax(1), (2,))[-1]
    ones = torch.ones(1, 2, dtype=torch.float64)
    assert room(narrowing._carried(node, [ones])) >= units(1)
    assert narrowing._carried(node, [0 * ones]) > 0


@pytest.mark.parametrize("radius", [1.0, 1e-170])
def test_the_length_of_a_move_is_rounded_up(radius, interval, room, units, monkeypatch):
    """The entries' moves are given as exact, and their length is all that bounds the next."""
    monkeypatch.setattr(
        narrowing, "_carried", lambda node, _: torch.full((1, node.size), radius, dtype=torch.float64)
    )
    monkeypatch.setattr(narrowing, "_rounding_error", lambda node, centre, *_: 0 * centre)
    monkeypatch.setattr(narrowing.GraphProof, "step", lambda *_: math.inf)
    lengths = []
    monkeypatch.setattr(
        Gate, "reach_by_lengths", lambda _, given: lengths.extend(given) or torch.tensor(math.inf)
    )
    interval(lambda x: x.amax(1).relu(), [0.0, 0.0], 1)
    assert room(lengths[0], radius) >= units(1)

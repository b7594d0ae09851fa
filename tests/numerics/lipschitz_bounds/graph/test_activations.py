"""Every record of an activation is held against differences of the function that its examples compute."""

import math

import pytest
import torch

from numerics.lipschitz_bounds import UnsupportedModel
from numerics.lipschitz_bounds.capture.arithmetic_rules import RULES
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.activations import ACTIVATIONS, BY_OPERATION, STEEP, SineOrCosine, smooth
from numerics.lipschitz_bounds.graph.nodes import gates

GRID = torch.linspace(-12, 12, 48_001, dtype=torch.float64)
TIGHT = [(0, 48_000), (17_000, 22_900), (23_500, 27_500), (26_100, 31_000)]
INTERVALS = [*TIGHT, (20_000, 24_000), (24_000, 26_000)]  # These end on kinks, where both slopes may count.


def check_slopes(record, wrap):
    seen = set()
    for example in record.examples:
        replica = Replica(wrap(example), (1,))
        (gate,) = gates(capture(replica))
        seen.add(gate.operation)
        quotients = replica(GRID[:, None])[:, 0].diff() / GRID.diff()
        for start, stop in INTERVALS:
            low, high = gate.activation.slopes(GRID[start], GRID[stop])
            least, greatest = quotients[start:stop].aminmax()
            assert gate.low - 1e-12 <= low <= least + 1e-9
            assert gate.high + 1e-12 >= high >= greatest - 1e-9
            if (start, stop) in TIGHT and not isinstance(gate.activation, SineOrCosine):
                assert (least - low, high - greatest) == pytest.approx((0, 0), abs=0.03)
    assert seen == set(record.operations)


@pytest.mark.parametrize("record", ACTIVATIONS, ids=lambda record: record.operations[0])
def test_slope_ranges_are_sound_and_tight(record, wrap):
    check_slopes(record, wrap)


@pytest.mark.parametrize("record", ACTIVATIONS + STEEP, ids=lambda record: record.operations[0])
def test_values_and_steep_slopes_are_enclosed(record, wrap):
    for example in record.examples:
        replica = Replica(wrap(example), (1,))
        (gate,) = gates(capture(replica, torch.ones(1).double()))
        values = replica(GRID[:, None])[:, 0]
        anywhere = gate.activation.values(Interval.everything(1)).defined()
        assert not ((values < anywhere.low) | (values > anywhere.high)).any()
        for start, stop in INTERVALS:
            own = values[start : stop + 1]
            found = gate.activation.values(Interval(GRID[start], GRID[stop])).defined()
            assert not ((own < found.low) | (own > found.high)).any()
            slopes = Interval(*gate.activation.slopes(GRID[start], GRID[stop])).defined().widened(1e-9, 1e-9)
            quotients = own.diff() / GRID[start : stop + 1].diff()
            assert ((slopes.low <= quotients) & (quotients <= slopes.high)).all() or slopes.size.isinf()


def test_a_record_that_lacks_a_turn_fails(wrap, monkeypatch):
    wrong = smooth("silu", [2.3993572805154677], [torch.nn.functional.silu])
    monkeypatch.setitem(BY_OPERATION, "silu", wrong)
    with pytest.raises(AssertionError):
        check_slopes(wrong, wrap)


def test_no_activation_gets_slopes_by_default(wrap, monkeypatch):
    monkeypatch.setitem(RULES, "sinh", RULES["tanh"])
    with pytest.raises(ValueError, match="KeyError: 'sinh'"):
        capture(Replica(wrap(torch.sinh), (1,)))
    monkeypatch.setitem(BY_OPERATION, "sinh", smooth("sinh", [0.0], [torch.sinh]))
    with pytest.raises(UnsupportedModel, match="unbounded"):
        capture(Replica(wrap(torch.sinh), (1,)))


def test_slopes_cover_the_cancellation_in_a_saturated_derivative():
    """There 1 - tanh^2 loses all of its digits. The same function as z sigmoid(2 u) loses none."""
    z = torch.linspace(-9, -5, 2000, dtype=torch.float64, requires_grad=True)
    stable = z * torch.sigmoid(math.sqrt(8 / math.pi) * (z + 0.044715 * z**3))
    (true,) = torch.autograd.grad(stable.sum(), z)
    low, high = BY_OPERATION["gelu"].build({"approximate": "tanh"}, ()).slopes(z.detach(), z.detach())
    assert ((low <= true) & (true <= high)).all()


def test_a_kink_at_the_end_of_an_interval_shows_both_slopes(wrap):
    for kink in (0.0, 1e9):
        activation = BY_OPERATION["clamp"].build({"max": kink}, ())
        point = torch.tensor(kink, dtype=torch.float64)
        assert [float(end) for end in activation.slopes(point, point)] == pytest.approx([0, 1], abs=1e-12)


def test_a_turn_beyond_the_far_point_counts(graph_of):
    (gate,) = gates(graph_of(lambda x: x.clamp(min=1.5e307), (1,)))
    assert gate.high >= 1


def test_a_clamp_at_zero_is_a_hinge():
    assert BY_OPERATION["clamp"].build({"min": 0}, ()).left == 0


def test_the_margin_grows_with_the_slope():
    steep = BY_OPERATION["elu"].build({"alpha": 1e6}, ())
    low, high = steep.slopes(*torch.tensor([-1e3, 0], dtype=torch.float64))
    assert low < 0 < 1e6 * (1 + 1e-14) < high


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: torch.nn.functional.threshold(x, 1e4, 0.0), "jumps from"),
        (lambda x: torch.nn.functional.softplus(x, threshold=19), "turns linear"),
    ],
)
def test_parameters_without_a_bound(function, message, graph_of):
    with pytest.raises(UnsupportedModel, match=message):
        graph_of(function, (2,))

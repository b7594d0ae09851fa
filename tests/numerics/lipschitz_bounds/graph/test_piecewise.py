"""Exact piecewise-linear functions and their enclosures, against the plain formulas."""

import math
from fractions import Fraction

import pytest
import torch

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.piecewise import Piecewise
from numerics.lipschitz_bounds.graph.rewriting.polylines import Polyline

POINTS = [Fraction(k, 6) for k in range(-24, 25)]
SIGN = Piecewise.jump(-1, 0, 1)
SIZE = Piecewise.hinge(-1)
SPIKE = Piecewise.jump(0, 5, 0)
CLAMP = Piecewise.clamp(-1, 2)
FUNCTIONS = [
    (SPIKE, lambda z: 5 * (z == 0)),
    (CLAMP, lambda z: min(max(z, -1), 2)),
    (Piecewise.clamp(None, 2), lambda z: min(z, 2)),
    (SIGN.times(Piecewise.line(1, 1)), lambda z: ((z > 0) - (z < 0)) * (z + 1)),
    (Piecewise.line(2, 0).times(SIGN), lambda z: 2 * abs(z)),
    (SPIKE.after(Piecewise.hinge(0)), lambda z: 5 * (z <= 0)),
    (SIZE.after(Piecewise.sum([SIZE], [3], -1)), lambda z: abs(3 * abs(z) - 1)),
    (CLAMP.stepped(math.floor, [Fraction(k) for k in range(-1, 3)]), lambda z: min(max(z // 1, -1), 2)),
]


@pytest.mark.parametrize(("function", "formula"), FUNCTIONS)
def test_it_is_exact(function, formula):
    assert [function(z) for z in POINTS] == [formula(z) for z in POINTS]


def test_what_is_not_piecewise_linear_or_not_bounded():
    assert SIZE.times(SIZE) is None
    assert Piecewise.hinge(0).extent() is None
    assert Piecewise.clamp(None, 2).extent() is None
    assert CLAMP.extent() == (-1, 2)
    assert Piecewise.sum([SIZE, SIZE], [1, -1], 0) == Piecewise.line(0, 0)


@pytest.mark.parametrize("ends", [(-4, -3), (-2, -1), (-0.5, 0), (0, 0.25), (0.5, 0.75), (1.5, 4), (-4, 4)])
def test_a_polyline_holds_its_values_and_its_chords(ends):
    polyline = Polyline([function for function, _ in FUNCTIONS], torch.arange(len(FUNCTIONS)))
    z = Interval.of(*ends).mapped(lambda end: end.expand(len(FUNCTIONS)))
    values = polyline.values(z)
    slopes = polyline.slopes(z.low, z.high)
    points = [Fraction(ends[0]) + Fraction(ends[1] - ends[0]) * k / 48 for k in range(49)]
    for place, (_, formula) in enumerate(FUNCTIONS):
        exact = [formula(point) for point in points]
        assert float(polyline(z.high)[place]) == exact[-1]
        assert min(exact) - 5 <= float(values.low[place]) <= min(exact)
        assert max(exact) <= float(values.high[place]) <= max(exact) + 1
        low, high = (float(end[place]) for end in slopes)
        chords = [(exact[k + 1] - exact[k]) / (points[1] - points[0]) for k in range(48)]
        assert math.isnan(high) or low <= min(chords) <= max(chords) <= high


def test_a_polyline_has_slopes_away_from_its_jumps():
    polyline = Polyline([SPIKE, CLAMP], torch.tensor([0, 0, 0, 1, 1]))
    low = torch.tensor([-2, 1, -1, -3, 3], dtype=torch.float64)
    assert polyline.slopes(low, low + 1)[1].nan_to_num(9).tolist() == [0, 0, 9, 0, 0]
    assert polyline.values(Interval(low, low + math.inf)).high.tolist() == [5, 0, 5, *[pytest.approx(2)] * 2]

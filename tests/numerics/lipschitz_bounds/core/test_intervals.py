"""Against exact fractions."""

import itertools
import math
import operator
from fractions import Fraction

import pytest
import torch

from numerics.lipschitz_bounds.core.intervals import Interval, around

ENDS = [(-0.7, -0.1), (-0.3, 1.1), (0.0, 0.9), (1e-200, 0.2)]


def ends(interval):
    return float(interval.low), float(interval.high)


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_arithmetic_holds_the_exact_results(operation):
    for first, second in itertools.product(ENDS, ENDS):
        exact = [operation(Fraction(a), Fraction(b)) for a in first for b in second]
        low, high = ends(operation(Interval.of(*first), Interval.of(*second)))
        assert min(exact) - 1e-15 <= low <= min(exact)
        assert max(exact) <= high <= max(exact) + 1e-15


def test_sizes_and_squares():
    assert [float(Interval.of(*own).size) for own in ENDS] == [0.7, 1.1, 0.9, 0.2]
    assert [float(Interval.of(*own).least_size) for own in ENDS] == [0.1, 0, 0, 1e-200]
    assert ends(Interval.of(-3, 2).squared()) == pytest.approx((0, 9))


def test_unions_and_intersections():
    assert ends(Interval.of(0, 2) | Interval.of(1, 3)) == (0, 3)
    assert ends(Interval.of(0, 2) & Interval.of(1, 3)) == (1, 2)


def test_zero_does_not_define_what_is_undefined():
    undefined = Interval.of(math.nan)
    assert (undefined * 0).high.isnan()
    assert (Interval.of(0) * undefined).high.isnan()
    assert ends(Interval.of(0) * math.inf) == ends(Interval.of(math.inf) * 0) == (0, 0)


def test_widening():
    assert ends(Interval.of(-2, 4).widened(0.5, 1)) == (-4, 7)
    assert math.isfinite(Interval.of(math.inf).widened(0.5).low)
    assert math.isfinite(Interval.of(-math.inf).widened(0.5).high)


def test_through_a_matrix(room, units):
    def image(low, high, weight=1.0):
        source = Interval.of(torch.tensor(low, dtype=torch.float64), torch.tensor(high, dtype=torch.float64))
        return source.through(lambda x: weight * x[:, 0], lambda x: weight * x[:, 1], 2)

    assert ends(image([1, -3], [2, 5])) == pytest.approx((-4, 5))
    assert room(image([0, -1], [1, 0]).high, 2) >= units(3)
    assert ends(image([0, 0], [math.inf, 0])) == (0, math.inf)
    assert image([0, 0], [1e-200, 0], 1e-200).high > 0


@pytest.mark.parametrize("value", [Fraction(1, 10), Fraction(1, 3), Fraction(1, 4)])
def test_the_floats_around_a_fraction(value):
    low, high = around(value)
    assert low <= value <= high <= math.nextafter(low, 1)

"""Jumps, powers, exp and log on intervals, against fractions and decimals."""

import math
from decimal import Decimal
from fractions import Fraction

import pytest
import torch

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.piecewise import Piecewise
from numerics.lipschitz_bounds.graph.steep_curves import (
    EitherSign,
    Exponential,
    Jump,
    Logarithm,
    Lookup,
    Power,
    Stairs,
)


def values(activation, *ends):
    found = activation.values(Interval.of(*ends))
    return float(found.low), float(found.high)


def slopes(activation, *ends):
    z = Interval.of(*ends)
    return tuple(map(float, activation.slopes(z.low, z.high)))


@pytest.mark.parametrize(
    ("activation", "exact", "tiny"),
    [
        (Power(3), lambda z: z**3, 1e-200),
        (Power(0.5), Decimal.sqrt, 0.3),
        (Exponential(), Decimal.exp, -800),
        (Logarithm(), Decimal.ln, 0.3),
    ],
)
def test_a_range_holds_the_exact_value(activation, exact, tiny):
    for z in (0.1, 0.7, 3.3, tiny):
        low, high = values(activation, z)
        assert Decimal(low) <= exact(Decimal(z)) <= Decimal(high)
        assert high - low < 1e-10


@pytest.mark.parametrize(
    ("exponent", "ends", "expected"),
    [
        (0, (-1, 2), (1, 1)),
        (2, (-1, 2), (0, 4)),
        (2, (-3, -2), (4, 9)),
        (2, (2, 3), (4, 9)),
        (3, (-1, 2), (-1, 8)),
        (0.5, (0, 4), (0, 2)),
        (-1, (-0.0, 2), (0.5, math.inf)),
        (-1, (-2, 0.0), (-math.inf, -0.5)),
        (-1, (-1, 2), (math.nan, math.nan)),
        (-1, (0, 0), (math.nan, math.nan)),
        (0.5, (-1, 2), (math.nan, math.nan)),
        (0.5, (-math.inf, -math.inf), (math.nan, math.nan)),
    ],
)
def test_the_range_of_a_power(exponent, ends, expected):
    assert values(Power(exponent), *ends) == pytest.approx(expected, nan_ok=True)


def test_what_is_positive_stays_so():
    assert values(Power(2), -1, 2)[0] == values(Exponential(), -800)[0] == 0


def test_the_logarithm():
    assert slopes(Logarithm(), 2, 4) == pytest.approx((0.25, 0.5))
    assert math.isnan(slopes(Logarithm(), -4, -2)[1])
    assert math.isnan(values(Logarithm(), -4, 2)[1])


@pytest.mark.parametrize(
    ("exponent", "z", "expected"),
    [(0.5, 1, 1), (0.5, 0, 0), (-1, 0, None), (-2, 2, 0.25), (0.5, 2, None), (17, 2, None)],
)
def test_exact_powers(exponent, z, expected):
    assert Power(exponent).exactly(Fraction(z)) == expected


def test_a_flat_function_has_a_slope_only_between_its_jumps():
    table = Lookup(torch.tensor([4.0, 1, 4], dtype=torch.float64))
    for flat in (Jump(0, 1, 0), Stairs(torch.floor, math.floor), table, EitherSign()):
        assert math.isnan(slopes(flat, -1, 2)[1])
    assert slopes(Jump(0, 1, 0), 1, 2) == (0, 0)
    assert values(table, 0.5, 1.5) == (1, 1)
    assert values(table, -0.5, 1.5) == values(table, math.inf) == (1, 4)
    assert table.after(Piecewise.line(1, 0)) is None


def test_a_staircase_is_followed_only_over_few_steps():
    stairs = Stairs(torch.round, round)
    assert stairs.after(Piecewise.line(1, 0)) is None
    assert stairs.after(Piecewise.clamp(0, 1025)) is None
    rounded = stairs.after(Piecewise.clamp(-0.75, 1.75))
    assert [rounded(Fraction(k, 8)) for k in range(-6, 15)] == [round(k / 8) for k in range(-6, 15)]

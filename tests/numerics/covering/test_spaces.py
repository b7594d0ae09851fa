import math
from fractions import Fraction

import numpy as np
import pytest

from numerics.covering import Ball, Box, Product, Sparse, covering_number
from numerics.covering.spaces import _unit_ball_volume_above


@pytest.mark.parametrize(
    ("space", "radius", "known"),
    [
        (Ball(1), 0.25, 4),
        (Ball(1), 0.3, 4),
        (Ball(2), 0.5, 7),
        (Ball(2), 0.87, 3),
        (Ball(50), 1, 1),
        (Box(1), 0.125, 4),
        (Box(1), np.nextafter(0.125, 0), 5),
        (Box(2), 0.354, 4),
        (Box(4), 1, 1),
        (Sparse(3, 1), 0.5, 6),
        (Product(Box(1), Box(1, 2)), 0.25, 8),
    ],
)
def test_known_covering_numbers_lie_in_the_bracket(space, radius, known):
    count = space.covering(radius)
    assert count.lower <= known <= count.upper
    assert count.of == "space"
    if getattr(space, "dimension", 0) == 1 or known == 1:
        assert count.lower == count.upper


@pytest.mark.parametrize("radius", [0.15, 0.3, 0.6])
def test_closed_forms_agree_with_dense_samples(radius):
    axis = np.linspace(-1, 1, 31)
    square = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    sets = {
        Box(2, 2): square,
        Ball(2): square[np.linalg.norm(square, axis=1) <= 1],
        Sparse(5, 1): np.kron(np.eye(5), axis[:, None]),
    }
    for space, points in sets.items():
        # The points are a 0.1-net of the space, so their cover at radius - 0.1 covers it at radius.
        assert covering_number(points, radius).lower <= space.covering(radius).upper
        assert space.covering(radius).lower <= covering_number(points, radius - 0.1).upper


def test_sparse_sets_pay_for_their_supports():
    count = Sparse(100, 1).covering(0.6)
    assert (count.lower, count.upper) == (100, 200)


@pytest.mark.parametrize("dimension", [1, 2, 3, 10, 11])
def test_the_volume_of_the_unit_ball(dimension):
    volume = math.pi ** (dimension / 2) / math.gamma(dimension / 2 + 1)
    numerator, denominator = _unit_ball_volume_above(dimension)
    assert volume <= numerator / denominator <= volume * (1 + 1e-6)


def test_image_space_has_a_printable_count():
    count = Box(3072).covering(0.5)
    assert 10**4300 < count.lower < count.upper
    assert "lower=10^" in repr(count)


def test_a_cell_fits_in_a_ball():
    points = np.random.default_rng(0).random((300, 3)) * 2
    cells = Box(3, 2).cells(points, 0.6)
    together = (cells[:, None] == cells).all(-1)
    assert 0.8 < np.linalg.norm(points[:, None] - points, axis=-1)[together].max() <= 1.2


@pytest.mark.parametrize(
    "build", [lambda: Ball(0), lambda: Box(2, -1), lambda: Sparse(3, 4), lambda: Box(2).covering(0)]
)
def test_bad_sizes_are_refused(build):
    with pytest.raises(ValueError, match="must be"):
        build()


@pytest.mark.parametrize("space", [Ball(10**9), Box(10**9), Sparse(10**9, 10**8)])
def test_a_vast_dimension_is_refused(space):
    with pytest.raises(ValueError, match="the limit is 262,144"):
        space.covering(0.1)


def test_powers_are_rounded_outward():
    ratio = 1 / Fraction(0.3)
    count = Ball(100).covering(0.3)
    assert ratio**100 * Fraction(999, 1000) < count.lower <= ratio**100
    assert (1 + 2 * ratio) ** 100 <= count.upper < (1 + 2 * ratio) ** 100 * Fraction(1001, 1000)


def test_a_grid_of_points_bounds_a_box_from_below():
    """Two points on each side lie over two radii apart."""
    assert Box(3).covering(0.49).lower == 8


def test_a_product_has_the_diameter_and_the_lower_bound_of_its_larger_factor():
    product = Product(Box(1), Box(1, 2))
    assert (product.diameter, product.covering(0.25).lower) == (2, 4)


def test_one_ball_about_zero_covers_all_supports():
    assert Sparse(9, 2).covering(1).upper == 1

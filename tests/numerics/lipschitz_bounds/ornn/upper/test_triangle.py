from dataclasses import replace

import pytest

from numerics.lipschitz_bounds.core.outward import entrywise_norm, spectral_norm
from numerics.lipschitz_bounds.ornn.upper.triangle import recursion


def test_the_recursion(scalar, on_unit_ball):
    lengths, slopes = recursion(on_unit_ball(scalar(A0=[1, 0], B0=[0, 2], B1=[-3, 1], b1=[1, 0])))
    assert lengths == pytest.approx([1, 5, 15])
    assert slopes == pytest.approx([0, 3, 24])


def test_it_has_room_for_errors_in_the_matrices_and_for_its_own(scalar, on_unit_ball, room, units):
    coefficients = on_unit_ball(scalar(B0=[1]))
    assert min(bounds[-1] for bounds in recursion(replace(coefficients, error=0.1))) >= 1.1
    one = coefficients.start[None]
    products = spectral_norm(one) * entrywise_norm(one)
    for bounds in recursion(replace(coefficients, error=0)):
        assert room(bounds[-1], products) >= units(2) + 3 * 8

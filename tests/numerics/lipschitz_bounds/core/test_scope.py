import math

import pytest
import torch

from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm, OperatorNorm
from numerics.lipschitz_bounds.core.scope import Neighbourhood, Scope, checked_shape
from numerics.lipschitz_bounds.core.signature import Signature


@pytest.mark.parametrize(
    ("shape", "message"), [((2, 0), "positive"), ((3.0,), "positive"), (1 << 23, "too large")]
)
def test_shapes(shape, message):
    assert checked_shape([1, 2]) == (1, 2)
    with pytest.raises(ValueError, match=message):
        checked_shape(shape)


@pytest.mark.parametrize(
    ("center", "radius", "message"),
    [
        (None, 1, "both center and radius"),
        ([0, 0], None, "both center and radius"),
        ([0, 0], 0, "radius must be positive"),
        ([0, 0], math.nan, "radius must be positive"),
        ([0, 0], [1], "radius a number"),
        ({}, 1, "real numbers"),
        ([0], 1, "input's shape"),
        ([0, math.inf], 1, "NaN or infinite"),
    ],
)
def test_bad_balls(center, radius, message):
    with pytest.raises(ValueError, match=message):
        Neighbourhood.checked(center, radius, (2,))


def test_a_ball_is_measured_in_its_norm():
    ball = Neighbourhood.checked(torch.zeros(2, 2), 1, (2, 2))
    identity = torch.eye(2, dtype=torch.float64)[None]
    assert Scope((2, 2), OperatorNorm(), ball).holds(identity)
    assert not Scope((2, 2), EuclideanNorm(), ball).holds(identity)
    everywhere = Scope((2, 2), EuclideanNorm(), Neighbourhood.checked(None, None, (2, 2)))
    assert everywhere.holds(1e9 * identity)
    assert everywhere.place == "anywhere"


def test_the_words_for_several_inputs_leave_out_undefined_values():
    scope = Scope((2,), EuclideanNorm(), signature=Signature((torch.zeros(1, 2),), wrt=1))
    assert scope.inputs == (
        "all inputs of shape 2 as argument 1, and all values of the others "
        "at which their roots, logarithms and quotients are defined"
    )

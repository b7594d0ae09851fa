"""The constraints are 1 > 0, then those of a ball's box, then one for each hinge."""

import numpy as np
import pytest
import torch

from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.scope import Neighbourhood, Scope
from numerics.lipschitz_bounds.upper import cells
from numerics.lipschitz_bounds.upper.cells import Cells
from numerics.lipschitz_bounds.upper.narrowing import narrowed


@pytest.fixture
def excludes(graph_of):
    def decide(function, pattern, places, center=None, radius=None, **options):
        scope = Scope((1,), EuclideanNorm(), Neighbourhood.checked(center, radius, (1,)), **options)
        found = Cells(narrowed(graph_of(function, (1,)), scope), scope)
        conflict = np.zeros(found.constraints, bool)
        conflict[places] = True
        return found.excludes(np.array(pattern, np.int8), conflict)

    return decide


def shifted(x):
    return (x - x.new_tensor([0, 0.1])).relu()


@pytest.mark.parametrize(
    ("pattern", "places", "expected"),
    [
        ([-1, 1], [0, 1, 2], True),  # x < 0 and x > 0.1
        ([1, -1], [0, 1, 2], False),
        ([1, 1], [0, 1, 2], False),
        ([-1, 1], [1, 2], False),
        ([-1, 1], [], False),
        ([-1, 0], [0, 1, 2], False),
    ],
)
def test_two_hinges(pattern, places, expected, excludes):
    assert excludes(shifted, pattern, places) == expected
    assert not excludes(shifted, pattern, places, any_biases=True)


def test_a_hinge_whose_input_is_zero_excludes_nothing(excludes):
    assert not excludes(lambda x: (0 * x).relu(), [1], [1])


def layered(x):
    """The second hinge sees 2 |x| - x + 0.1, through a skip."""
    return (2 * x.abs() - x + 0.1).relu()


@pytest.mark.parametrize(("pattern", "expected"), [([1, -1], True), ([-1, -1], True), ([-1, 1], False)])
def test_a_later_hinge_sees_the_slopes_of_the_earlier(pattern, expected, excludes):
    assert excludes(layered, pattern, [0, 1, 2]) == expected


def test_a_hinge_after_an_open_one_is_no_constraint(excludes):
    """With the first hinge taken as off, the second would see the constant -1."""
    assert excludes(lambda x: (x.relu() - 1).relu(), [-1, 1], [0, 2])
    assert not excludes(lambda x: (x.relu() - 1).relu(), [0, 1], [0, 2])


def test_a_hinge_with_one_slope_is_no_constraint(excludes):
    """Its sign is 1 by convention, although its input is negative."""
    assert not excludes(lambda x: torch.nn.functional.leaky_relu(0 * x - 1, 1.0), [1], [0, 1])


def test_the_box_holds_the_whole_ball(excludes, monkeypatch):
    def far(x):
        return (x.abs() - 1).relu()

    assert excludes(far, [1, 1], [0, 1, 4], center=[-0.5], radius=1)  # x < 0.5 and x > 1
    # The ball ends at 1 + 2^-60, which rounds to 1.
    assert not excludes(lambda x: (x - 1).relu(), [1], [1, 3], center=[2.0**-60], radius=1)
    monkeypatch.setattr(cells, "MAX_BOXED_INPUTS", 0)
    assert excludes(shifted, [-1, 1], [0, 1, 2], center=[0.0], radius=1)


def test_a_wrong_elimination_proves_nothing(excludes, monkeypatch):
    monkeypatch.setattr(cells, "_dependence", lambda rows: np.ones(len(rows), object))
    assert not excludes(shifted, [1, 1], [0, 1, 2])

import pytest
import torch
from torch import nn

from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.lower.climbing import Ascent
from numerics.lipschitz_bounds.lower.witness import Witness


@pytest.fixture
def filters():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.Tanh(), nn.Conv2d(4, 1, 3))


@pytest.fixture
def saturated():
    picture = torch.zeros(1, 12, 12, dtype=torch.float64)
    picture[:, 3:8, 4:10] = 1
    return picture


@pytest.mark.parametrize("is_centre", [False, True])
def test_a_point_on_kinks_gets_their_steep_side(bound, wrap, steepest, filters, saturated, is_centre):
    model = wrap(lambda x, filters: filters(x.clamp(0, 1)), filters)
    options = {"center": saturated, "radius": 1e-3} if is_centre else {"starts": saturated}
    bracket = bound(model, (1, 12, 12), at_most=1e9, **options)
    assert bracket.lower >= steepest(filters, saturated[None]) * (1 - 1e-5)


def test_a_centre_on_the_faces_of_a_box_loses_nothing_to_rounding(bound, wrap, steepest, filters, saturated):
    model = wrap(lambda x, filters: filters(x) + 100, filters)
    bracket = bound(model, (1, 12, 12), center=saturated, radius=1e-3, box=(0, 1), at_most=1e9)
    assert bracket.lower >= steepest(filters, saturated[None]) * (1 - 1e-4)
    assert all(x.min() >= 0 and x.max() <= 1 and (x - saturated).norm() <= 1e-3 for x in bracket.witness)


def test_a_round_that_is_cut_short_keeps_its_gain(graph_of, mlp):
    witness = Witness(graph_of(lambda x, net: net(x), (40,), mlp(40, 60, 60, 5)), None)
    ascent = Ascent(witness, seed=0)
    finish(ascent.start())
    first = witness.quotient
    steps = ascent.run(is_alone=lambda: True)
    for _ in range(8):
        next(steps)
    assert witness.quotient == first
    finish(ascent.conclude())
    assert witness.quotient > 1.1 * first


def test_the_first_witness_leaves_a_flat_region(bound):
    assert bound(nn.Softshrink(8), (3, None, None), at_most=2).lower > 0.999

import math
from dataclasses import replace

import pytest
import torch

from numerics.lipschitz_bounds.core.outward import entrywise_norm
from numerics.lipschitz_bounds.ornn.upper import joint
from numerics.lipschitz_bounds.ornn.upper.joint import JointEvidence
from numerics.lipschitz_bounds.ornn.upper.propagation import Propagation
from numerics.lipschitz_bounds.ornn.upper.unrolled import Forms

ONE = torch.ones(1, 1, dtype=torch.float64)
# Scales of the unknowns for f(y) = y, whose size and slope are 1.
SCALES = {"length": [1.01, 1e-4], "slope": [1e3, 1e-4, 1.01, 1e-3, 1e-4]}


@pytest.fixture
def holds(scalar, on_unit_ball):
    def decide(bound, scales, error=None):
        coefficients = on_unit_ball(scalar(B0=[1]))
        steps = Propagation(coefficients if error is None else replace(coefficients, error=error))
        evidence = JointEvidence(bound, ONE.new_tensor([scales]), ONE.expand(3, 1, 1))
        return joint.holds(steps, [ONE[0]], evidence)

    return decide


@pytest.mark.parametrize("scales", SCALES.values(), ids=SCALES)
def test_only_a_true_bound_holds(scales, holds):
    assert holds(1.02, scales)
    assert not any(holds(bound, scales) for bound in (0.99, -1.02, math.nan))
    assert not holds(1.02, [-scale for scale in scales])
    assert not holds(1.02, [scale / 2 for scale in scales])


def test_errors_in_the_forms_count(holds):
    assert not holds(1.02, SCALES["length"], error=0.05)


def dominates(cost, error=0.0, gain=1.0):
    return joint._dominates(gain * ONE, [(cost * ONE, cost * ONE, error)], with_t=False)


def test_the_inequality_has_room_for_its_own_rounding(room, units):
    """A square must leave room for the split, the product of the costs, and the factorisation."""
    needed = 2.0**-27 + 2.0**-36 * (3 * units(1) + units(2) + 6 * units(1))
    assert dominates((1 - 1.01 * needed) ** 0.5)
    assert not dominates((1 - 0.99 * needed) ** 0.5)


def test_an_inherited_error_is_split_off():
    assert dominates(1 - 1e-6, error=1e-9)
    assert not dominates(1 - 1e-6, error=2e-6)


def test_a_failed_factorisation_is_seen_by_its_entries(careless_cholesky):
    assert not dominates(2.0)


def test_a_mixed_error_is_rounded_up(room):
    _, _, error = joint._mixed(2 * ONE, Forms(ONE[None], 3 * ONE))
    assert room(error, 3 * entrywise_norm(2 * ONE)) >= 8

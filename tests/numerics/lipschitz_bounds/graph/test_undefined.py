"""Poles, NaN and far tails, which a bound must not lose sight of."""

from fractions import Fraction

import pytest
import torch
import torch.nn.functional as F

from numerics import lipschitz
from numerics.lipschitz_bounds import UnsupportedModel

# No comparison of a model with its record goes this far out.
EDGE = -1e6


def root(z):
    return (z - EDGE).sqrt()


def two_roots(z):
    return root(z).sum(1, keepdim=True)


# Each function, the place of its jump, and its box.
JUMPS = {
    "the sign of a pole": (lambda z: z + (1 / (0 - (z - 1) ** 2)).sign(), 1, (0, 2.5)),
    "a pole between knots": (lambda z: z + ((z - 1) ** 2 / (z - 1) ** 2 >= 0), 1, None),
    "a pole at a knot": (lambda z: torch.where(z * (1 / z) >= 0, z + 5, 0), 0, None),
    "a factor of 0": (lambda z: z + (0 * root(z) >= 0), EDGE, None),
    "a matrix of zeros": (lambda z: z + (root(z) @ z.new_zeros(2, 2) >= 0), EDGE, None),
    "a comparison that always holds": (lambda z: z + (two_roots(z).relu() >= 0), EDGE, None),
    "masks that cancel": (lambda z: z * (root(z) > 1) + z * (root(z) <= 1), EDGE, None),
}


@pytest.mark.parametrize("name", JUMPS)
def test_a_jump_through_an_undefined_value_is_refused(name, wrap):
    function, place, box = JUMPS[name]
    near = torch.tensor([[place] * 2, [place - 1e-6] * 2], dtype=torch.float64)
    assert 0.9 < float(function(near).diff(dim=0).abs().max()) < float("inf")
    with pytest.raises(UnsupportedModel, match="no bound on its slope"):
        lipschitz(wrap(function), (2,), 0, box=box, reproducible=True)


HARMLESS = {
    "the garrote": (lambda z: (z - 1) * (1 - 1 / (z - 1) ** 2).relu(), None, 2),
    "a branch not taken": (lambda z: torch.where(z > 1, z.sqrt(), z), (-2, -1), 1),
    "the root of a dead neuron": (lambda z: z + z.relu().sqrt(), (-2, -1), 1),
    "exponents that multiply to 1": (lambda z: ((1 + z * z) ** 0.25) ** 2, None, 1),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_defined_keeps_its_bound(name, wrap, bound):
    function, box, constant = HARMLESS[name]
    assert constant <= bound(wrap(function), (1,), box=box).upper < 1.5 * constant


def test_exponents_are_not_rounded(wrap):
    assert 5 * 0.1 == 0.5 < 5 * Fraction(0.1)
    with pytest.raises(UnsupportedModel, match="no bound on its slope"):
        lipschitz(wrap(lambda z: ((1 + z * z) ** 0.1) ** 5), (1,), 0, reproducible=True)


def test_a_softplus_that_turns_beyond_the_floats_is_refused(wrap):
    with pytest.raises(UnsupportedModel, match="the size of its beta"):
        lipschitz(wrap(lambda z: F.softplus(z, beta=1e-307)), (1,), 0, reproducible=True)


def test_softplus_is_the_smooth_function_beyond_its_threshold(wrap, bound):
    bracket = bound(wrap(lambda z: (F.softplus(z) - z) * (z > 0)), (1,), box=(21, 22))
    assert float(torch.tensor(-21.0, dtype=torch.float64).sigmoid()) <= bracket.upper < 1e-8


def test_nan_in_a_branch_that_is_not_taken_is_not_blamed_on_hidden_state(wrap):
    model = wrap(lambda z: torch.where(z > 1, z.log(), z - 1))
    assert 1 <= lipschitz(model, (2,), 0, reproducible=True).upper < 1.01

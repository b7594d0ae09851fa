"""Limits are compared exactly, and what has passed a pole decides no comparison."""

from fractions import Fraction

import pytest
import torch

from numerics.lipschitz_bounds.graph.rewriting.continuity import is_continuous


def step(z):
    return (z > 0).double()


CONTINUOUS = {
    "equal terms": lambda z: (z + 1).sin(),
    "a term times 0": lambda z: z * (step(z) + 1).sin(),
    "exact values": lambda z: torch.where(z > 0, z, z.exp() - 1),
    "an exact product": lambda z: torch.where(z > 0, z + 6, (z + 2) * (z + 3)),
    "a pole times 0": lambda z: z * (1 / z).tanh(),
    "a comparison of a term": lambda z: ((z + 1).sin() > 0).double(),
    "a comparison of a term at 0": lambda z: (z.sin() > -1).double(),
    "a comparison of a root at 0": lambda z: (z.abs().sqrt() > -1).double(),
    "a comparison of a logarithm": lambda z: ((z + 2).log() > 0).double(),
    "a pole in a branch that is not taken": lambda z: (torch.where(z > 1, 1 / z, z * z) > -1).double(),
    "a smooth function after a pole": lambda z: (z * (1 / z).tanh()).sin(),
    "a choice by a term": lambda z: torch.where((z + 1).sin() > 0, z * z, z),
}
JUMPING = {
    "unequal terms": lambda z: (step(z) + 1).sin(),
    "a tiny jump": lambda z: z * z + 1 + 1e-30 * step(z),
    "the point alone": lambda z: z * z + (z == 0).double(),
    "a term times 1": lambda z: (z + 1) * (step(z) + 1).sin(),
    "a sum with 0": lambda z: z * z + (step(z) + 1).sin(),
    "a product": lambda z: torch.where(z > 0, z + 5, (z + 2) * (z + 3)),
    "a pole": lambda z: (1 / z).tanh(),
    "a comparison after a pole": lambda z: (z * (1 / z) >= 0).double(),
    "a pole in the branch that is taken": lambda z: (torch.where(z < 1, z * (1 / z), z) >= 0).double(),
    "a pole in either branch": lambda z: (torch.where((z + 1).sin() > 2, z, z * (1 / z)) >= 0).double(),
    "a choice by a term": lambda z: torch.where((z + 1).sin() > 2, z * z, step(z)),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_what_is_continuous_at_zero(name, expression_of):
    assert is_continuous(expression_of(CONTINUOUS[name]), Fraction(0))


@pytest.mark.parametrize("name", JUMPING)
def test_what_may_jump_at_zero(name, expression_of):
    assert not is_continuous(expression_of(JUMPING[name]), Fraction(0))

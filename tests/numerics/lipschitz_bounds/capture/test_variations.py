"""The other inputs are varied, so that a read of them shows even if it is not recorded."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from torch import nn

from numerics import UnsupportedModel
from numerics.lipschitz_bounds import DeclaredOperator

ZERO = torch.zeros(1, 1, dtype=torch.float64)


def unseen(other):
    """Its first entry, read in another thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: other.flatten()[0].item()).result()


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128, torch.int64, torch.bool])
def test_a_factor_that_is_read_unseen_is_refused(dtype, graph_of_two):
    with pytest.raises(UnsupportedModel, match="other values of its other inputs"):
        graph_of_two(lambda x, other: x * (1 + abs(unseen(other))), ZERO.to(dtype))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, other: 2 * x if unseen(other) < 0 else x,
        lambda x, other: x.tanh() if unseen(other) > 0 else x.sin(),
        lambda x, other: DeclaredOperator(partial(torch.mul, other=unseen(other)), norm=1)(x),
    ],
)
def test_a_step_that_is_chosen_unseen_is_refused(function, graph_of_two):
    with pytest.raises(UnsupportedModel, match="other values of its other inputs"):
        graph_of_two(function, ZERO)


@pytest.mark.parametrize(
    ("function", "example"),
    [
        (lambda x, other: x + other, ZERO),
        (lambda x, other: x + torch.special.i0(other), ZERO),
        (lambda x, other: x + (other.sqrt() > 0), ZERO + 1),
        (lambda x, other: x + nn.functional.embedding(other, torch.ones(1, 2))[:, 0], ZERO.long()),
        (lambda x, other: DeclaredOperator(lambda z: z * other, norm=1)(x), ZERO + 1),
    ],
)
def test_a_recorded_read_is_accepted_even_if_some_values_fail(function, example, graph_of_two):
    assert len(graph_of_two(function, example)) > 1

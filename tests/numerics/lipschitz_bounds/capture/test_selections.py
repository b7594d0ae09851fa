"""Entries that a mask selects, changes and writes back. The mask is empty on ordinary inputs."""

import operator

import pytest
import torch

from numerics.lipschitz_bounds import UnsupportedModel
from numerics.lipschitz_bounds.graph.nodes import evaluate

FAR = torch.tensor([[1e4 + 2, 0], [1e4 + 1, 1e4 + 3]], dtype=torch.float64)


def assigning(change, target=lambda z: z > 1e4):
    def function(z):
        result = torch.zeros_like(z)
        result[target(z)] = change((z - 1e4)[z > 1e4], z)
        return result

    return function


@pytest.mark.parametrize(
    "change",
    [lambda v, z: 2 * v.abs() - v, lambda v, z: torch.mul(v, z.new_tensor(3)), lambda v, z: v.tanh()],
)
def test_what_is_written_back(change, graph_of):
    function = assigning(change)
    assert torch.allclose(evaluate(graph_of(function, (2,)), FAR)[-1], function(FAR))


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ipow"])
def test_a_change_in_place_shows_under_every_name(name, graph_of):
    def change(values, z):
        getattr(operator, name)(values, 3)
        return values

    function = assigning(change)
    assert torch.allclose(evaluate(graph_of(function, (2,)), FAR)[-1], function(FAR))


def into_another(values, z):
    other = z[z > 1e4]
    torch.neg(values, out=other)
    return other


@pytest.mark.parametrize(
    "function",
    [
        assigning(lambda v, z: v, lambda z: z > 2e4),
        assigning(lambda v, z: v, lambda z: (z > 1e4)[0]),
        assigning(lambda v, z: v, lambda z: (z > 1e4).long()),
        assigning(lambda v, z: v, lambda z: (0, slice(0))),
        assigning(lambda v, z: v + z[z > 2e4]),
        assigning(lambda v, z: v * z.new_ones(0)),
        assigning(lambda v, z: v.flip((0,))),
        assigning(lambda v, z: torch.cumsum(v, 0)),
        assigning(into_another),
        assigning(lambda v, z: [v]),
    ],
)
def test_any_other_use_is_refused(function, graph_of):
    with pytest.raises(UnsupportedModel, match=r"under the same mask|fails on"):
        graph_of(function, (2,))

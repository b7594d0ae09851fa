import math

import pytest
import torch

from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.upper import branches

SCOPE = Scope((1,), EuclideanNorm())
# Both hinges are split. The leaves are (+, +), (+, -), (-, +) and (-, -), with the slopes 2, 3, 1 and 0.
SPLITS = [[0, 0], [1, 1], [2, 1]]


def two_hinges(x):
    return (x - x.new_tensor([0.1, 0])).relu() @ x.new_tensor([[3], [-1]])


def evidence(splits=SPLITS, empty=(), multiplier=1e-20):
    conflicts = torch.zeros(len(splits) + 1, 3)
    conflicts[list(empty)] = 1
    multipliers = torch.full((len(conflicts) - len(empty), 2), multiplier, dtype=torch.float64)
    return {"splits": torch.tensor(splits), "conflicts": conflicts, "leaf_multipliers": multipliers}


@pytest.mark.parametrize("batch", [1, 512])
@pytest.mark.parametrize(("empty", "bound"), [((), 3), ((1,), 2), ((0, 1), math.inf)])
def test_the_steepest_leaf_counts_unless_it_is_proved_empty(empty, bound, batch, graph_of, monkeypatch):
    monkeypatch.setattr(branches, "MAX_BATCH", batch)
    assert branches.replay(graph_of(two_hinges, (1,)), SCOPE, evidence(empty=empty)) == pytest.approx(bound)


def test_an_open_hinge_keeps_both_slopes(graph_of):
    sectors = branches.Branches(graph_of(two_hinges, (1,)), SCOPE).sectors(
        torch.tensor([[0, -1], [1, 0]]).numpy()
    )
    ((centre, radius),) = sectors
    assert centre.tolist() == [[0.5, 0], [1, 0.5]]
    assert radius.flatten().tolist() == pytest.approx([0.5, 0, 0, 0.5])


@pytest.mark.parametrize(
    ("forged", "message"),
    [
        (evidence([[0, 0], [1, 0], [2, 1]]), "split twice"),
        (evidence() | {"leaf_multipliers": torch.ones(1, 2)}, "wrong shape"),
        (evidence([[0, 0]] * 4), "over 3 splits"),
    ],
)
def test_malformed_trees(forged, message, graph_of, monkeypatch):
    monkeypatch.setattr(branches, "MAX_BRANCHES", 3)
    with pytest.raises(ValueError, match=message):
        branches.replay(graph_of(two_hinges, (1,)), SCOPE, forged)


@pytest.mark.parametrize(
    ("function", "size"),
    [
        (lambda x: x.relu().tanh(), 1),
        (lambda x: x.relu().amax(1), 2),
        (torch.relu, 81),
        (lambda x: (x @ x.new_ones(1000, 51)).relu(), 1000),
        (lambda x: (x @ x.new_ones(256, 1)).relu() @ x.new_ones(1, 256) + x, 256),
        (lambda x: ((x @ x.new_ones(256, 1)).relu() + x).sum(1).relu(), 256),
    ],
)
def test_a_tree_needs_few_hinges_and_nothing_else(function, size, graph_of):
    with pytest.raises(ValueError, match="does not apply"):
        branches.replay(graph_of(function, (size,)), SCOPE, evidence())

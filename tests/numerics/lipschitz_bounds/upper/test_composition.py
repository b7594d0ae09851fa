import math

import pytest
import torch

from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.composition import GraphProof


@pytest.mark.parametrize(("join", "exact"), [(torch.add, 2), (lambda *parts: torch.cat(parts, 1), 2**0.5)])
def test_a_sum_is_rounded_up(join, exact, graph_of, room, units):
    proof = GraphProof(graph_of(lambda x: join(x, x.relu()), (1,)))
    proof.norms = dict.fromkeys(proof.maps, 1.0)
    assert 8 + units(2) + 8 <= room(proof.step(2, [1, 1]), exact) < 99
    assert proof.step(2, [0, 0]) == 0


def test_each_fact_can_only_lower_the_bound(graph_of):
    weight = torch.tensor([[1.0, 1], [1, -1]])
    proof = GraphProof(graph_of(lambda x: (3 * x).relu() @ weight, (2,)))
    assert proof.upper == pytest.approx(6)
    for level in (1, 0):
        list(proof.sharpen(proof.maps[1], level))
        assert (proof.upper, proof.levels[proof.maps[1]]) == (pytest.approx(3 * 2**0.5), 1)
    for bound in (1.0, 1.2, math.nan):
        proof.add_subgraph(Subgraph("dense", 1, 3), bound, torch.ones(2), "sweep")
        assert (proof.upper, proof.method) == (pytest.approx(3), "sweep")


def test_a_norm_that_pauses_is_taken_at_its_end(graph_of):
    proof = GraphProof(graph_of(lambda x: torch.conv1d(x, x.new_tensor([[[1, 1, -1]]])), (1, 99)))
    assert all(proof.upper < 3.01 for _ in proof.sharpen(proof.maps[0], 3))
    assert proof.upper == pytest.approx(5**0.5, rel=0.01)


def test_a_fact_that_gains_nothing_earns_no_credit(graph_of):
    proof = GraphProof(graph_of(lambda x: 3 * (2 * x).relu(), (1,)))
    last = len(proof.graph) - 1
    proof.add_subgraph(Subgraph("dense", 0, 1), 1.9, torch.ones(1), "on a part")
    proof.add_subgraph(Subgraph("dense", 0, last), 2.0, torch.ones(1), "on the whole")
    proof.add_subgraph(Subgraph("dense", 0, 1), 1.8, torch.ones(1), "on a part")
    assert proof.method == "on the whole"
    assert proof.upper == pytest.approx(2)

import pytest
import torch
from torch.nn import functional

from numerics.lipschitz_bounds.graph.nodes import between

ONE = torch.ones(1, 1, dtype=torch.float64)


def test_a_subgraph_stops_at_its_root_and_leaves_out_what_is_not_needed(graph_of):
    graph = graph_of(lambda x: (x.tanh().relu().sigmoid(), x.erf()), (1,))
    assert between(graph, 2, 3) == [3]
    assert between(graph, 0, 4) == [4]


def test_the_reach_of_an_affine_node(graph_of, room, units):
    node = graph_of(lambda x: -3 * x, (1,))[-1]
    assert room(node.reach([ONE]), 3) >= units(1)
    assert room(node.reach_by_lengths([2]), 6) >= units(2) + 8
    assert node.reach_by_lengths([0]) > 0


def test_the_reach_covers_a_square_that_underflows(graph_of):
    assert graph_of(lambda x: 1e-170 * x, (1,))[-1].reach_by_lengths([1]) >= 1e-170


def test_a_gate_counts_its_steepest_slope(graph_of):
    gate = graph_of(lambda x: functional.prelu(x, x.new_tensor([-3, 0.5])), (2,))[-1]
    assert gate.factors({}) == [3]
    assert gate.reach([ONE]).tolist() == [[3, 1]]
    assert [gate.fits_densely(width) for width in (1, 3)] == [False, True]
    left = gate.narrowed(-2 * ONE[0], -ONE[0])
    assert [slopes.tolist() for slopes in left.slope_range] == [[-3, 0.5]] * 2
    right = gate.narrowed(ONE[0], 2 * ONE[0])
    assert [slopes.tolist() for slopes in right.slope_range] == [[1, 1]] * 2


@pytest.mark.parametrize(("stride", "overlap"), [(1, 3), (2, 2), (3, 1)])
def test_a_maximum_counts_the_windows_that_share_an_entry(stride, overlap, graph_of, room):
    node = graph_of(lambda x: functional.max_pool1d(x, 3, stride), (1, 9))[-1]
    assert room(*node.factors({}), overlap**0.5) == (8 if overlap > 1 else 0)
    assert node.reach([torch.arange(9.0)[None]])[0, 0] == 2

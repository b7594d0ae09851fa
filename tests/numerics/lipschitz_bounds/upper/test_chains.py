import pytest
import torch

from numerics.lipschitz_bounds.upper.chains import Subgraph, dense_chain


@pytest.mark.parametrize(
    ("root", "target", "message"), [(2, 2, "no nodes"), (-1, 3, "no nodes"), (1, 3, "do not form")]
)
def test_a_subgraph_depends_on_its_root_alone(root, target, message, graph_of):
    with pytest.raises(ValueError, match=message):
        dense_chain(graph_of(lambda x: x + x.tanh().relu(), (2,)), Subgraph("dense", root, target))


def test_a_skip_is_carried_past_an_activation_with_the_errors_of_its_products(graph_of):
    graph = graph_of(lambda x: x - (2 * (3 * x)).relu(), (1,))
    chain = dense_chain(graph, Subgraph("dense", 0, 4))
    first, last = chain.maps()
    assert list(map(float, chain.sectors[0])) == pytest.approx([0.5, 0.5])
    assert first.matrix.tolist() == [[[6], [1]]]
    assert last.matrix.tolist() == [[[-1, 1]]]
    assert first.error > 0


def test_only_a_tall_last_matrix_is_squeezed_and_only_if_asked(graph_of):
    tall = dense_chain(graph_of(lambda x: torch.cat([x, x], 1), (1,)), Subgraph("dense", 0, 1))
    wide = dense_chain(graph_of(lambda x: x.sum(1), (2,)), Subgraph("dense", 0, 1))
    maps = [*tall.maps(), *tall.maps(squeeze=False), *wide.maps()]
    assert [linear.matrix.shape[1:] for linear in maps] == [(1, 1), (2, 1), (1, 2)]

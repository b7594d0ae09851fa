import pytest
import torch

from numerics.lipschitz_bounds.graph import linear_maps
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, SparseMap


def sparse(matrix, **options):
    matrix = torch.as_tensor(matrix, dtype=torch.float64)
    rows, columns = matrix.nonzero().T
    return SparseMap(rows, columns, matrix[rows, columns], tuple(matrix.shape), **options)


def test_schurs_test(room, units):
    assert room(min(sparse([[0, 1], [0.5, 0]]).norm(0))) >= units(4) + 8
    assert min(sparse([[1, 1], [1, -1]], known_norm=1.5).norm(0)) == 1.5
    for matrix in torch.randn(30, 4, 3, generator=torch.Generator().manual_seed(0)).relu() ** 3:
        assert min(sparse(matrix).norm(0)) >= torch.linalg.matrix_norm(matrix.double(), 2)


def test_a_mixture_of_channels_is_recognised(monkeypatch):
    channels = torch.tensor([[1.0, 2], [0, 3]])
    mixture = sparse(torch.kron(channels, torch.eye(6)))
    assert mixture.channel_matrix(6).tolist() == channels.tolist()
    monkeypatch.setattr(linear_maps, "MAX_CHANNEL_MATRIX", 3)
    assert mixture.channel_matrix(6) is None


@pytest.mark.parametrize("matrix", [[[0, 1], [1, 0]], [[1, 0], [0, 0]], [[1, 0], [0, 2]]])
def test_a_map_that_tells_positions_apart_is_no_mixture(matrix):
    assert sparse(matrix).channel_matrix(2) is None


def test_which_maps_are_written_out():
    weight = torch.ones(2, 9)
    assert DenseMap(weight).fits_densely(4)
    assert [DenseMap(weight, copies=2).fits_densely(width) for width in (17, 18, 99)] == [False, True, True]

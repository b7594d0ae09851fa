from fractions import Fraction

import pytest
import sympy
import torch

from numerics.lipschitz_bounds.core.outward import top_eigenvalues
from numerics.lipschitz_bounds.ornn.upper import unknowns


@pytest.mark.parametrize("margin", [1e-8, 1.0])
def test_release_holds_in_exact_arithmetic(margin):
    factor = torch.tensor([[1e8, 3e7], [0.1, 0.7], [1e-6, -3e-7]], dtype=torch.float64)
    shape = factor @ factor.T
    shape = (shape + shape.T) / 2 + 1e-14 * shape.diagonal().diag()
    part = slice(1, 3)
    multipliers = unknowns.feasible(shape[part, part], torch.ones(2).double(), torch.tensor(margin).double())
    grown, multipliers = unknowns.release(shape, part, multipliers)
    order = [1, 2, 0, 1, 2]

    def exact(matrix):
        return sympy.Matrix([[Fraction(entry) for entry in row] for row in matrix.tolist()])

    gap = exact(torch.block_diag(multipliers.diag(), grown)) - exact(shape[order][:, order])
    assert all(gap[:size, :size].det() > 0 for size in range(1, 6))


def test_infeasible_multipliers_are_refused():
    with pytest.raises(torch.linalg.LinAlgError):
        unknowns.release(torch.ones(2, 2).double(), slice(0, 2), torch.tensor([1.9, 1.9]).double())


ONE = torch.ones(1, 1, dtype=torch.float64)


def test_release_has_room_for_measuring_its_residual(room):
    grown, multipliers = unknowns.release(ONE, slice(0, 1), 2 * ONE[0])
    assert min(room(grown, 2), room(multipliers, 2)) >= 16 * 2 * 3


def test_release_measures_what_a_poor_factorisation_left(monkeypatch):
    true = torch.linalg.cholesky
    monkeypatch.setattr(torch.linalg, "cholesky", lambda matrix: true(matrix) * (1 + 1e-5))
    grown, multipliers = unknowns.release(ONE, slice(0, 1), 2 * ONE[0])
    assert 1 / grown + 1 / multipliers <= 1
    monkeypatch.setattr(torch.linalg, "cholesky", lambda matrix: true(matrix) * 1.1)
    with pytest.raises(torch.linalg.LinAlgError, match="residual"):
        unknowns.release(ONE, slice(0, 1), 2 * ONE[0])


def test_the_radius_is_rounded_up(room):
    assert room(unknowns.radius(ONE), float(top_eigenvalues(ONE[None]).sqrt())) >= 8


def test_the_reach_is_rounded_up(room):
    """Its terms: the centre 1/2, and the root of the variance 3/4 times the room 3/4."""
    shape = torch.tensor([[4, 2], [2, 1.75]], dtype=torch.float64)
    variance = 16 * 1.75 / 0.75
    assert room(unknowns.reach(shape, slice(1, 2)), 1.25) >= 16 + 0.6 * (variance + 8 / 0.75) / 2 - 1

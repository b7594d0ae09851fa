from fractions import Fraction

import pytest
import sympy
import torch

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

from fractions import Fraction

import pytest
import torch

from numerics.lipschitz_bounds.core.outward import spectral_norm, top_eigenvalues


def test_spectral_norm_exceeds_the_exact_value():
    torch.manual_seed(0)
    for row in (
        torch.randn(50, 1, 7, dtype=torch.float64)
        * torch.logspace(-300, 300, 50, dtype=torch.float64)[:, None, None]
    ):
        exact = sum(Fraction(entry) ** 2 for entry in row[0].tolist())
        assert exact <= Fraction(spectral_norm(row)) ** 2 <= exact * (1 + Fraction(1, 10**12))


@pytest.mark.parametrize("matrix", [torch.arange(450 * 500.0).square().cos().view(450, 500), torch.eye(450)])
def test_spectral_norm_of_a_large_matrix(matrix):
    norm = float(torch.linalg.matrix_norm(matrix.double(), 2))
    assert norm <= spectral_norm(matrix) <= norm * (1 + 1e-6)


def test_a_wrong_eigensolver_proves_nothing(monkeypatch):
    true = torch.linalg.eigvalsh
    monkeypatch.setattr(torch.linalg, "eigvalsh", lambda matrices: true(matrices) * (1 - 1e-9))
    assert top_eigenvalues(torch.eye(3, dtype=torch.float64)[None]).isinf().all()

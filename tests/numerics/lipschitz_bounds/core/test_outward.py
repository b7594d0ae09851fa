import math
from fractions import Fraction

import pytest
import torch

from numerics.lipschitz_bounds.core.outward import (
    UNIT,
    entrywise_norm,
    largest_norm,
    normalised,
    slop,
    spectral_norm,
    times,
    top_eigenvalues,
    transform,
    up,
)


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


EYE = torch.eye(2, dtype=torch.float64)


def test_the_allowance_covers_a_complex_sum_of_products():
    assert all(2**0.5 * (terms + 2) * UNIT < slop(terms) < 1e-9 for terms in (1, 10, 10**6))


def test_scalars_are_rounded_up(room):
    assert min(room(up(1)), room(times(1, 1))) >= 8
    assert up(0) > 0
    assert up(math.nan) == math.inf
    assert times(0, math.inf) == times(math.inf, 0) == 0


@pytest.mark.parametrize(("entries", "scale"), [([0, 0], 0), ([0, 5], 4), ([5e-324, 0], 2.0**-1022)])
def test_scales(entries, scale):
    assert normalised(torch.tensor(entries, dtype=torch.float64))[1] == scale


@pytest.mark.parametrize("shape", [None, EYE])
def test_an_image_has_room_for_rounding_and_for_errors_in_the_matrix(shape, room, units):
    assert room(transform(EYE, shape, EYE, 0)[0, 0]) >= 2 * units(4)
    worst = EYE + 0.01 * torch.ones(2, 2)
    assert (
        torch.linalg.eigvalsh(transform(EYE, shape, torch.ones_like(EYE), 0.01) - worst @ worst.T).min() > 0
    )


def test_an_image_has_room_for_underflow():
    tiny = 1e-170 * EYE
    assert transform(tiny, None, tiny, 0)[0, 0] > 0
    assert transform(tiny, EYE, tiny, 0)[0, 0] > 0
    assert transform(1e150 * EYE, 0 * EYE, 1e150 * EYE, 0)[0, 0] > 1e300 * 5e-324


def test_an_eigenvalue_has_room_for_the_factorisation(room, units):
    assert room(top_eigenvalues(EYE[None], floor=2), 2) >= 2 * units(2)
    assert 1 < top_eigenvalues(EYE[None], floor=0.5) < 1.001
    assert 0 < top_eigenvalues(0 * EYE[None]) < 1e-99


@pytest.mark.parametrize("size", [2, 401])
@pytest.mark.parametrize("junk", [math.nan, math.inf, -math.inf])
def test_what_is_not_finite_proves_nothing(junk, size):
    assert (
        top_eigenvalues(torch.full((1, size), junk, dtype=torch.float64).diag_embed(), floor=1).isinf().all()
    )


def test_a_failed_factorisation_is_seen_by_its_entries(careless_cholesky):
    assert top_eigenvalues(EYE[None], floor=0.5) > 1


def test_the_largest_norm_of_a_stack(room, units):
    stack = torch.stack([EYE / 2, EYE])
    assert room(largest_norm(stack, stack, 0, floor=2), 2) >= units(2) + 8
    assert largest_norm(stack, stack, 0.1) >= 1.1


def test_a_spectral_norm_has_room_for_underflow_in_its_scaling(room):
    assert room(spectral_norm(EYE)) > room(largest_norm(EYE[None], EYE, 0)) + 8


def test_the_entrywise_norm(room, units):
    assert units(4) + 8 <= room(entrywise_norm(EYE)) < 99
    for matrix in torch.randn(30, 4, 3, generator=torch.Generator().manual_seed(0)).double() ** 5:
        assert entrywise_norm(matrix) >= torch.linalg.matrix_norm(matrix, 2)

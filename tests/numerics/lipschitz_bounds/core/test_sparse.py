import math

import numpy as np
import pytest
import scipy.sparse

from numerics.lipschitz_bounds.core import sparse
from numerics.lipschitz_bounds.core.sparse import Band, Rounded, banded_norm

# What `up` adds, in units of roundoff.
UP = 8


def rounded(rows, error=0.0):
    return Rounded(scipy.sparse.csr_array(np.array(rows, dtype=float)), error)


@pytest.mark.parametrize("shape", [(9, 6), (6, 9)])
def test_its_norms_against_the_dense_one(shape):
    generator = np.random.default_rng(0)
    dense = generator.normal(size=shape) * (generator.random(shape) < 0.4)
    norm = np.linalg.norm(dense, 2)
    of_sizes = np.linalg.norm(abs(dense), 2)
    assert of_sizes <= rounded(dense).rough_norm(30) < 1.01 * of_sizes < rounded(dense).rough_norm()
    band = Band(rounded(dense))
    assert band.shape[1] == 6
    assert norm < band.norm_at(norm**2 * (1 + 1e-9)) < norm * (1 + 1e-8)
    assert band.norm_at(norm**2 * (1 - 1e-9)) == math.inf


@pytest.mark.parametrize("entry", [1e-200, 1e200])
def test_a_rough_norm_at_any_scale(entry):
    assert rounded([[entry]]).rough_norm(3) >= entry


def test_errors_are_handed_on():
    """The true matrices may be 3 and 7."""
    first = rounded([[2]], 1.0)
    second = rounded([[5]], 2.0)
    assert first.rough_norm() >= 3
    assert first.T.error == 1
    assert second.after(first).error >= 21 - 10
    assert second.plus(-4, first).error >= 2 + 4
    assert Band(first).norm_at(4.001) >= 3


@pytest.mark.parametrize("rows", [[[1, 1, 1, 1], [0, 0, 0, 0]], [[1], [1], [1], [1]]])
def test_the_allowance_of_a_rough_norm(rows, room, units):
    assert room(rounded(rows).rough_norm(), 2) >= units(8) + 2 * UP


def test_the_allowances_of_sums_and_products(room, units):
    row = rounded([[1, 1, 1, 1]])
    assert room(4 + row.after(row.T).error, 4) >= units(4)
    assert room(8 + row.plus(3, row).error, 8) >= units(2)
    zero = rounded([[0]])
    assert room(rounded([[0]], 1.0).plus(1, zero).error) >= UP
    assert room(rounded([[0]], 1.0).after(rounded([[0]], 1.0)).error) >= 3 * UP


def test_the_allowance_of_a_factorisation(room, units):
    assert room(banded_norm(np.zeros((3, 5), order="F"), 1.0, 0.0)) >= 3 * units(3) + UP


@pytest.mark.parametrize(("entry", "level"), [(0, 1e-200), (0, math.nan), (math.nan, 1), (-2, 1)])
def test_what_a_factorisation_does_not_prove(entry, level):
    assert banded_norm(np.full((1, 2), entry, dtype=float), level, 0.0) == math.inf


@pytest.mark.parametrize(("density", "is_dense"), [(0.002, False), (0.9, True)])
def test_a_crowded_product_is_taken_densely(density, is_dense, monkeypatch):
    entries = np.random.default_rng(0).random((2, 300, 300))
    first, second = map(scipy.sparse.csr_array, entries * (entries < density))
    assert (Rounded(second).work(Rounded(first)) < Rounded(second).products(Rounded(first))) == is_dense
    monkeypatch.setattr(sparse, "MAX_PRODUCTS", 1000)
    assert np.allclose(Rounded(second).after(Rounded(first)).matrix.toarray(), (second @ first).toarray())


def test_the_limits_on_size(monkeypatch):
    matrix = rounded([[1, 1], [0, 1]])
    monkeypatch.setattr(sparse, "MAX_BAND", 1)
    assert Band(matrix).norm_at(9) == math.inf
    monkeypatch.setattr(sparse, "MAX_PRODUCTS", 1)
    with pytest.raises(ValueError, match="terms"):
        matrix.after(matrix)

import math

import pytest
import torch

from numerics.lipschitz_bounds.core.blocks import Blocks


def summed(rows, columns, parts, error=0.0):
    matrix = Blocks(rows, columns, parts.shape[1:], error)
    matrix.add(rows, columns, (0, 0), parts)
    return matrix


@pytest.mark.parametrize("apart", [0, 2])
@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (2, 5), (4, 2)])
def test_a_level_is_proved_only_above_the_norm(shape, apart):
    """Parts lie at two corners of the blocks, and some at the same place."""
    generator = torch.Generator().manual_seed(0)
    rows = torch.arange(7).repeat_interleave(4)
    columns = (rows + torch.randint(-apart, apart + 1, rows.shape, generator=generator)).clamp(0, 6)
    height, width = shape
    dense = torch.zeros(7, 7, height + 1, width + 2, dtype=torch.float64)
    matrix = Blocks(torch.cat([rows, columns]), torch.cat([columns, rows]), dense.shape[2:], 0.0)
    for places, (top, left) in [((rows, columns), (1, 0)), ((columns, rows), (0, 2))]:
        parts = torch.randn(len(rows), *shape, dtype=torch.float64, generator=generator)
        dense[:, :, top : top + height, left : left + width].index_put_(places, parts, accumulate=True)
        matrix.add(*places, (top, left), parts)
    norm = float(torch.linalg.matrix_norm(dense.transpose(1, 2).reshape(7 * (height + 1), -1), 2))
    assert norm < matrix.norm_at(norm**2 * (1 + 1e-9)) < norm * (1 + 1e-8)
    assert matrix.norm_at(norm**2 * (1 - 1e-9)) == math.inf


def test_diagonals_that_share_no_row():
    ends = torch.tensor([0, 2])
    matrix = summed(ends, ends.flip(0), torch.tensor([2.0, 3], dtype=torch.float64).view(2, 1, 1))
    assert [matrix.norm_at(level) for level in (8.9, 9.61)] == [math.inf, pytest.approx(3.1)]


@pytest.mark.parametrize("entries", [[1], [1, 0]])
def test_the_error_of_the_entries_is_added(entries):
    place = torch.zeros(4, dtype=torch.long)
    ones = torch.tensor(entries, dtype=torch.float64).expand(4, 1, -1)
    assert 4 * 1.01 <= summed(place, place, ones, 0.01).norm_at(16.0001) < 4.1


@pytest.mark.parametrize("entry", [math.nan, math.inf, 1e200])
def test_overflow_proves_nothing(entry):
    places = torch.arange(2)
    parts = torch.tensor([1, entry], dtype=torch.float64).view(2, 1, 1)
    assert summed(places, places, parts).norm_at(1e300) == math.inf


@pytest.mark.parametrize("in_a_row", [True, False])
def test_its_allowances(in_a_row, room, units):
    """Four ones have the norm 2. Rounding is relative to 8, the bound on its square."""
    places = [torch.ones(4, dtype=torch.long), torch.arange(4)]
    matrix = summed(*(places if in_a_row else places[::-1]), torch.ones(4, 1, 1, dtype=torch.float64))
    assert room(matrix.norm_at(4 + 1e-13), 2) >= 4 * units(4) + units(4) + math.sqrt(2) * units(1) + 2 * 8 - 1


def test_a_band_that_is_too_large_is_refused():
    far = torch.tensor([0, 10**4])
    with pytest.raises(ValueError, match="entries"):
        summed(0 * far, far, torch.ones(2, 1, 1, dtype=torch.float64)).norm_at(3)

import math

import pytest
import torch

from numerics.lipschitz_bounds.core.blocks import Blocks


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (2, 5), (4, 2)])
def test_a_level_is_proved_only_above_the_norm(shape):
    generator = torch.Generator().manual_seed(0)
    rows = torch.arange(7).repeat_interleave(4)
    columns = (rows + torch.randint(-2, 3, rows.shape, generator=generator)).clamp(0, 6)
    blocks = torch.randn(len(rows), *shape, dtype=torch.float64, generator=generator)
    dense = blocks.new_zeros(7, 7, *shape).index_put((rows, columns), blocks, accumulate=True)
    norm = float(torch.linalg.matrix_norm(dense.transpose(1, 2).reshape(7 * shape[0], -1), 2))
    matrix = Blocks(rows, columns, blocks, 0.0)
    assert norm < matrix.norm_at(norm**2 * (1 + 1e-9)) < norm * (1 + 1e-8)
    assert matrix.norm_at(norm**2 * (1 - 1e-9)) == math.inf


@pytest.mark.parametrize("entries", [[1], [1, 0]])
def test_the_error_of_the_entries_is_added(entries):
    place = torch.zeros(4, dtype=torch.long)
    ones = torch.tensor(entries, dtype=torch.float64).expand(4, 1, -1)
    assert 4 * 1.01 <= Blocks(place, place, ones, 0.01).norm_at(16.0001) < 4.1


@pytest.mark.parametrize("entry", [math.nan, math.inf, 1e200])
def test_overflow_proves_nothing(entry):
    places = torch.arange(2)
    blocks = torch.tensor([1, entry], dtype=torch.float64).view(2, 1, 1)
    assert Blocks(places, places, blocks, 0.0).norm_at(1e300) == math.inf


@pytest.mark.parametrize("in_a_row", [True, False])
def test_its_allowances(in_a_row, room, units):
    """Four ones have the norm 2. Rounding is relative to 32, the bound on its square."""
    places = [torch.ones(4, dtype=torch.long), torch.arange(4)]
    matrix = Blocks(*(places if in_a_row else places[::-1]), torch.ones(4, 1, 1, dtype=torch.float64), 0.0)
    width = 4 if in_a_row else 1
    assert room(matrix.norm_at(4 + 1e-13), 2) >= 4 * units(17) + width * units(width) + 2 * 8


def test_a_band_that_is_too_large_is_refused():
    far = torch.tensor([0, 10**4])
    with pytest.raises(ValueError, match="entries"):
        Blocks(0 * far, far, torch.ones(2, 1, 1, dtype=torch.float64), 0.0).norm_at(3)

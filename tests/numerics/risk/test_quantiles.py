import math

import numpy as np
import pytest
import torch

from numerics.risk.quantiles import quantile_bound


def test_the_maximum_of_59_points_is_the_classical_95_95_limit():
    assert quantile_bound(np.arange(59.0), 0.95) == 58
    assert quantile_bound(np.arange(58.0), 0.95) == math.inf


def test_coverage_by_simulation():
    samples = np.random.default_rng(0).random((1000, 100))
    misses = np.mean([quantile_bound(sample, 0.9, 0.8) < 0.9 for sample in samples])
    assert 0.05 < misses <= 0.2


def test_a_column_is_sorted_like_a_vector():
    assert quantile_bound(torch.arange(58.0, -1, -1, requires_grad=True)[:, None], 0.95) == 58


@pytest.mark.parametrize(
    ("losses", "cause"), [([], "no losses"), (np.ones((9, 2)), "shape"), ([np.nan, 1], "NaN")]
)
def test_bad_losses(losses, cause):
    with pytest.raises(ValueError, match=cause):
        quantile_bound(losses, 0.5)


@pytest.mark.parametrize("levels", [(0, 0.95), (0.5, 0), (90, 0.95), (0.5, 95)])
def test_bad_levels(levels):
    with pytest.raises(ValueError, match="between 0 and 1"):
        quantile_bound(np.ones(9), *levels)

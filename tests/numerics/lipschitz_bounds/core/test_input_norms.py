import pytest
import torch

from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm, OperatorNorm


@pytest.mark.parametrize("norm", [EuclideanNorm(), OperatorNorm()])
def test_gaussian_entries_stay_within_the_length(norm):
    noise = torch.randn(500, 20, 20, generator=torch.Generator().manual_seed(0))
    lengths = norm.lengths(noise)
    assert lengths.quantile(0.85) <= norm.of_gaussian((20, 20), 0.9) <= 1.5 * lengths.median()


@pytest.mark.parametrize("norm", [EuclideanNorm(), OperatorNorm()])
def test_the_identity_attains_the_ratio_to_l2(norm):
    length = float(norm.lengths(torch.eye(4)[None]))
    assert length * norm.euclidean_ratio((4, 4)) == pytest.approx(2)

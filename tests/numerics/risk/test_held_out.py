import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy import stats

from numerics import risk_bound
from numerics.risk import METHODS
from numerics.risk.held_out import kl_inverse


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 7, 60])
def test_exact_coverage_for_coin_flips(method, count):
    ones = np.arange(count + 1)
    bounds = np.array([risk_bound([1] * k + [0] * (count - k), 1, 0.9, method=method) for k in ones])
    # The chance of a miss peaks where the mean is just above a value of the bound.
    for mean in bounds[bounds < 1 - 1e-9] + 1e-10:
        assert stats.binom.pmf(ones, count, mean)[bounds < mean].sum() <= 0.1
    assert bounds[-1] == 1


LAWS = {
    "uniform": (lambda rng, size: rng.random(size), 0.5),
    "skewed": (lambda rng, size: rng.beta(0.2, 5, size), 0.2 / 5.2),
    "rare disaster": (lambda rng, size: np.where(rng.random(size) < 0.01, 1, 0.002), 0.01 + 0.99 * 0.002),
}


def misses(bound, law):
    draw, mean = LAWS[law]
    return sum(bound(3 * sample) < 3 * mean for sample in draw(np.random.default_rng(0), (150, 50)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("law", LAWS)
def test_coverage_by_simulation(method, law):
    assert misses(lambda losses: risk_bound(losses, 3, 0.8, method=method), law) <= 0.2 * 150


def test_the_simulation_catches_a_range_read_off_the_sample():
    assert misses(lambda losses: risk_bound(losses, losses.max(), 0.8), "rare disaster") > 0.4 * 150


def test_closed_forms():
    zeros = np.zeros(100)
    assert risk_bound(zeros, 2, method="kl") == pytest.approx(2 * (1 - 0.05**0.01))
    assert risk_bound(zeros, 2, method="hoeffding") == pytest.approx(2 * math.sqrt(math.log(20) / 200))
    assert risk_bound(zeros, 2, method="bernstein") == pytest.approx(14 * math.log(40) / 297)
    # No valid bound is below the first value; half the capital on the boldest stake gives the second.
    assert 1 - 0.05**0.01 < risk_bound(zeros, 1) < 1 - 0.025**0.01


def test_betting_is_tightest_for_small_losses_and_ignores_their_order():
    losses = np.random.default_rng(0).exponential(0.004, 10_000)
    bounds = [risk_bound(losses, 16, method=method) for method in METHODS]
    assert losses.mean() < bounds[0] < 2.5 * losses.mean()
    assert bounds == sorted(bounds)
    assert risk_bound(np.sort(losses), 16) == pytest.approx(bounds[0])


def test_tensors_and_columns_are_read_like_lists():
    column = torch.tensor([[0.25], [0.5]] * 20, dtype=torch.bfloat16, requires_grad=True)
    assert risk_bound(column, 1) == risk_bound([0.25, 0.5] * 20, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], 1), "no losses"),
        (([0.5, 1.5], 1), "loss 1 is 1.5"),
        (([-0.1], 1), "loss 0 is -0.1"),
        (([math.nan], 1), "nan"),
        ((np.zeros((4, 3)), 1), "one loss per independent point"),
        ((0.5, 1), "one loss per independent point"),
        (([0], math.inf), "loss_max"),
        (([0], 1, 95), "confidence"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        risk_bound(*arguments)


@pytest.mark.parametrize("losses", [torch.ones(9).clamp(max=0.1), np.ones(9, np.float32).clip(max=0.1)])
def test_losses_that_were_clipped_in_float32(losses):
    assert risk_bound(losses, 0.1) == float(losses[0]) > 0.1


def test_bernstein_counts_the_variance():
    level = math.log(40)
    expected = 0.5 + math.sqrt(2 * (250 / 999) * level / 1000) + 7 * level / 2997
    assert risk_bound([0, 1] * 500, 1, method="bernstein") == pytest.approx(expected)


@pytest.mark.parametrize("count", range(1, 40))
def test_the_root_is_rounded_up(count):
    """Without a loss, the bound p must have (1 - p)^N <= z."""
    assert (1 - Fraction(risk_bound([0] * count, 1, 0.75, method="kl"))) ** count <= Fraction(1, 4)


def test_roots_at_the_ends_of_the_range():
    assert kl_inverse(0.5, 100) == kl_inverse(1, 1e-20) == 1
    assert 0.5 < kl_inverse(0.5, 0) < 0.5 + 1e-11
    assert 0.5 < kl_inverse(0.5, -1e-17) < 0.5 + 1e-11


def test_an_unknown_method():
    with pytest.raises(ValueError, match="choose from betting"):
        risk_bound([0], 1, method="guess")


def test_integers_and_truth_values_keep_their_range():
    assert (
        risk_bound(np.ones(9, bool) == 0, 0.5)
        == risk_bound(torch.zeros(9).long(), 0.5)
        == risk_bound([0] * 9, 0.5)
    )

from fractions import Fraction
from itertools import product

import pytest
import torch

from numerics.probes.ornn.learning.binomial_tails import tails
from numerics.probes.ornn.learning.posterior_mean import posterior_mean, two_signals


def test_the_posterior_mean_is_the_weighted_mean_of_the_targets():
    M, y, weights = two_signals()
    same = (M[:, None] == M).double()
    torch.testing.assert_close(posterior_mean(M), (same @ (weights * y)) / (same @ weights))


def test_binomial_tails_match_an_enumeration_and_leave_out_ties():
    heads = [sum(tosses) for tosses in product((1, 0, 0), repeat=6)]
    expected = (sum(count > 3 for count in heads) / 3**6, sum(count < 1 for count in heads) / 3**6)
    assert tails(6, Fraction(1, 3), Fraction(1, 6)) == pytest.approx(expected)

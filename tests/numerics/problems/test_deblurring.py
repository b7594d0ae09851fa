import pytest
import scipy.ndimage
import sympy
import torch

import theory
from numerics.problems.deblurring import Blur, convergence

BLUR = Blur(width=1.6)
PICTURES = torch.randn(2, 1, 16, 15, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_the_blur_is_a_periodic_gaussian():
    expected = scipy.ndimage.gaussian_filter(PICTURES.numpy(), (0, 0, 1.6, 1.6), mode="wrap", truncate=8)
    torch.testing.assert_close(BLUR(PICTURES), torch.tensor(expected), atol=1e-5, rtol=0)


def test_the_fit_solves_its_normal_equations():
    guess, blurred = PICTURES[:, None]
    x = BLUR.fitted(guess, blurred, weight=7)
    torch.testing.assert_close(7 * BLUR(BLUR(x) - blurred), guess - x)


def test_tikhonov_damps_a_wave_by_its_known_factor():
    frequency = torch.tensor(2 * torch.pi * 3 / 15, dtype=torch.float64)
    wave = (frequency * torch.arange(15)).cos().expand(1, 1, 4, 15)
    power = 7 * torch.exp(-((1.6 * frequency) ** 2))
    restored = BLUR.tikhonov(BLUR(wave), weight=7)
    torch.testing.assert_close(restored, power / (power + frequency**2) * wave, atol=1e-6, rtol=0)


def test_the_proved_rate_is_attained_where_the_blur_leaves_no_data():
    checks = (-1.0) ** torch.arange(8, dtype=torch.float64)
    blurred = (checks[:, None] * checks)[None, None]
    _, moves = BLUR.plug_and_play(lambda x: 0.9 * x, blurred, weight=3, steps=5)
    assert (moves[:, 0] / moves[0]).tolist() == pytest.approx([0.9**k for k in range(5)])


def test_the_bound_on_the_error_is_refuted_without_a_contraction():
    assert theory.check(convergence(sympy.Rational(101, 100))[-1]).verdict == "refuted"

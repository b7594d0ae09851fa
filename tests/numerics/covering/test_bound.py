import math

import numpy as np
import pytest

from numerics.covering import Box, Product, Sample, covering_bound, inverse_problem_bound
from numerics.covering.bound import GRID


def by_hand(robustness, samples, zeta):
    """The least bound on [0, 1] with M = 2."""
    return min(
        robustness(psi)
        + 2 * math.sqrt(2 * math.log(2 ** math.ceil(1 / psi - 1e-6) * len(GRID) / zeta) / samples)
        for psi in GRID[:18]
    )


@pytest.mark.parametrize("samples", [10, 10**3, 10**6])
def test_the_bounds_pay_for_the_whole_grid(samples):
    options = {"samples": samples, "loss_max": 2, "confidence": 0.9}
    general = covering_bound(3, Box(1), **options)
    assert general.gap == pytest.approx(by_hand(lambda psi: 4 * psi, samples, 0.1))
    assert general.gap == pytest.approx(general.robustness + general.sampling)
    assert (general.kind, general.vacuous) == ("upper bound", samples == 10)
    inverse = inverse_problem_bound(3, Box(1), forward=0.5, noise=0.01, **options)
    assert inverse.gap == pytest.approx(by_hand(lambda delta: 2.5 * delta + 0.06, samples, 0.1))


def test_the_bound_starts_to_say_something_at_the_reported_size():
    def bound(samples):
        return covering_bound(2, Product(Box(2), Box(1)), samples=round(samples), loss_max=1)

    needed = 10 ** bound(10).log10_samples_needed
    assert bound(0.99 * needed).vacuous
    assert not bound(1.01 * needed).vacuous


def test_image_space_is_vacuous_without_overflow():
    bound = covering_bound(5, Product(Box(3072), Box(1536)), samples=50_000, loss_max=30)
    assert bound.vacuous
    assert math.isfinite(bound.gap)
    assert 1000 < bound.log10_samples_needed < math.inf


def test_a_sample_gives_an_estimate_below_the_bound_of_its_space():
    options = {"samples": 200, "loss_max": 1}
    estimate = covering_bound(1, Sample(np.linspace(0, 1, 200)[:, None]), **options)
    assert estimate.kind == "estimate"
    assert estimate.log10_cells > 0
    assert estimate.gap <= covering_bound(1, Box(1), **options).gap


@pytest.mark.parametrize(
    "bad", [{"confidence": 95}, {"samples": 0}, {"loss_max": -1}, {"lipschitz": math.nan}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        covering_bound(**{"lipschitz": 1, "space": Box(1), "samples": 9, "loss_max": 1, **bad})

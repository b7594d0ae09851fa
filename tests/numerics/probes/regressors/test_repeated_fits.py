import math

import pytest
import torch

from nets import MLP
from numerics.covering import inverse_problem_bound
from numerics.probes.regressors.repeated_fits import measure, repeated_fits
from numerics.problems.sensors import Sensor


def test_the_measurements_of_a_known_network():
    net, sensor = MLP([1, 1, 1]).double(), Sensor(noise=0)
    net.load_state_dict(dict(zip(net.state_dict(), map(torch.tensor, ([[1]], [0], [[2]], [0])), strict=True)))
    x, y = sensor.quadrature(2**12)
    origin = torch.zeros(1, 1)
    fit = measure(net, sensor, torch.cat([origin, x]), torch.cat([origin, y]), samples=1)
    # The network is 2 tanh(x), which exceeds x, and has no loss on its one training pair.
    assert fit.gap == pytest.approx(2 * math.log(math.cosh(1)) - 1 / 2, abs=1e-5)
    assert (fit.lipschitz, fit.loss_max) == pytest.approx((2, 2 * math.tanh(1)))


def test_training_gives_networks_that_the_bound_separates_from_a_constant():
    sensor, state = Sensor(gain=0.5), torch.get_rng_state()
    fits = repeated_fits(sensor, samples=20_000, repeats=3)
    assert torch.equal(state, torch.get_rng_state())
    assert len({fit.gap for fit in fits}) == 3
    for fit in fits:
        options = {"forward": sensor.lipschitz, "noise": sensor.noise, "loss_max": fit.loss_max}
        bound = inverse_problem_bound(fit.lipschitz, sensor.signals, samples=fit.samples, **options)
        assert fit.gap < bound.gap < 1 / 4 - fit.risk

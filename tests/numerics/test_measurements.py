import torch

import nets
from numerics import measurements


def power_network(depth):
    """f(X) = (2X)^depth, with half of each factor fixed and half learned."""
    factors = torch.zeros(depth, 1, 4, 2, 1, 1, dtype=torch.float64)
    factors[:, 0, 1] = 1
    return nets.ORNN.from_matrices(B0=torch.ones(depth, 1, 1).double(), h0=torch.ones(1), factors=factors)


def test_measurements_match_a_closed_form():
    net, X, other = power_network(3), torch.tensor([[0.75]]).double(), torch.tensor([[0.25]]).double()
    assert measurements.state_norms(net, X).tolist() == [1, 1.5, 1.5**2, 1.5**3]
    assert measurements.input_quotients(net, X, other)[-1].item() == (1.5**3 - 0.5**3) / 0.5
    in_factors, in_biases = measurements.weight_derivatives(net, X)
    assert in_factors[-1, 0, 0, 1, 0, 0] == 0.75 * 1.5**2
    assert in_biases[-1, :, 0].tolist() == [1.5**2, 1.5, 1]

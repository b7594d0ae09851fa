"""ORNNs with a head, against slopes by autograd."""

import copy

import pytest
import torch
from torch import nn

from nets import ORNN, WaveORNN
from numerics import lipschitz
from numerics.lipschitz_bounds import Certificate, InvalidCertificate, UnsupportedModel, recheck


def checked(model, n, center=None, radius=1.0):
    """The witness is replayed, and no direction of unit operator norm is steeper than the bound."""
    center = torch.zeros(n, n).double() if center is None else center
    bracket = lipschitz(model, (n, n), 0.1, center=center, radius=radius, reproducible=True)
    twin = copy.deepcopy(model).double()
    first, second = bracket.witness
    quotient = (twin(first[None]) - twin(second[None])).norm() / torch.linalg.matrix_norm(first - second, 2)
    assert 0 < bracket.lower <= quotient <= bracket.upper
    assert all(torch.linalg.matrix_norm(x - center, 2) <= radius for x in bracket.witness)
    points, directions = torch.linalg.qr(torch.randn(2, 20, n, n).double()).Q
    slopes = torch.autograd.functional.jvp(twin, center + radius * points, directions)[1]
    assert slopes.norm(dim=1).max() <= bracket.upper
    assert recheck(model, bracket.certificate) <= bracket.upper * (1 + 1e-9)
    return bracket


def test_a_head_multiplies_the_bound(wrap):
    torch.manual_seed(0)
    core = ORNN.from_matrices(B0=torch.eye(3)[None], h0=torch.tensor([2.0, 0, 0]))
    bracket = checked(wrap(lambda X, core: 3 * core(X), core), 3)
    assert (bracket.lower, bracket.upper) == pytest.approx((6, 6), rel=1e-3)
    # The square has a bound only since the ORNN's output has one.
    model = wrap(lambda X, core: core(X) ** 2, core)
    bracket = checked(model, 3)
    assert bracket.upper == pytest.approx(8, rel=1e-3)
    with pytest.raises(InvalidCertificate, match="claims"):
        recheck(
            model, Certificate({**bracket.certificate.metadata, "supremum": 1}, bracket.certificate.arrays)
        )
    with pytest.raises(InvalidCertificate, match="kind"):
        recheck(core, bracket.certificate)


def test_a_sequential_head():
    torch.manual_seed(0)
    checked(nn.Sequential(ORNN(4, 2, 1), nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 2)), 4)


@pytest.mark.parametrize(
    "function",
    [
        lambda X, core: core(2 * X),
        lambda X, core: core(X.mul_(2)),
        lambda X, core: (X.data.mul_(2), core(X))[1],
        lambda X, core: core(X) + X[:, 0],
        lambda X, core: core(X) + core(X),
    ],
)
def test_other_uses_of_the_input_are_refused(function, wrap):
    with pytest.raises(UnsupportedModel, match="must call it once"):
        lipschitz(wrap(function, ORNN(3, 1, 1)), (3, 3), 0)


def test_the_wave_network():
    torch.manual_seed(0)
    bracket = checked(WaveORNN(4, depth=3, hidden=4), 4, 1.5 * torch.eye(4).double(), 1e-3)
    assert bracket.ratio < 20

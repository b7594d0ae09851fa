import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nets import ORNN
from numerics.lipschitz_bounds import Certificate, InvalidCertificate, lipschitz, recheck
from numerics.lipschitz_bounds.ornn import steep_points
from numerics.lipschitz_bounds.ornn.upper.coefficients import checked_copy, read
from numerics.lipschitz_bounds.ornn.upper.propagation import Propagation


@pytest.fixture(autouse=True)
def short_ascent(monkeypatch):
    monkeypatch.setattr(steep_points, "STEPS", 12)


def bracket(net, **options):
    return lipschitz(
        net, (net.n, net.n), **({"seconds": 3, "tolerance": 1e-3, "reproducible": True} | options)
    )


def quotient(net, first, second):
    net = copy.deepcopy(net).double()
    return (net(first) - net(second)).norm(dim=-1).detach() / torch.linalg.matrix_norm(first - second, 2)


def scalar(**layers):
    tensors = {name: torch.tensor(values, dtype=torch.float64) for name, values in layers.items()}
    shaped = {name: v[:, None] if name[0] == "b" else v[:, None, None] for name, v in tensors.items()}
    return ORNN.from_matrices(**shaped, h0=torch.ones(1))


def random_net(seed, n, depth, scale=1.5, **options):
    torch.manual_seed(seed)
    net = ORNN(n, depth, rank=2, **options)
    with torch.no_grad():
        net.factors.mul_(scale)
        net.biases.mul_(4 * torch.rand(()))
    return net


@pytest.mark.parametrize(
    ("net", "constant", "supremum"),
    [
        (ORNN.from_matrices(B0=torch.eye(3).expand(3, 3, 3), h0=torch.tensor([0.0, 2, 0])), 6, 2),  # X³h
        (scalar(B0=[1], B1=[-2]), 1, 1),  # x + relu(-2x) = |x|
        (scalar(B0=[1], B1=[5], b1=[-6]), 1, 1),  # the neuron is always off
        (scalar(B0=[-4], B1=[5], b1=[6]), 1, 7),  # always on: x + 6
        (scalar(A0=[3], b0=[1]), 0, 4),
    ],
)
def test_known_constants(net, constant, supremum):
    found = bracket(net, tolerance=1e-5)
    assert 0.999 * constant <= found.lower <= constant <= found.upper <= 1.01 * constant + 1e-12
    assert supremum <= found.certificate.metadata["supremum"]


def test_a_local_bound_is_the_largest_derivative_on_the_ball():
    found = bracket(scalar(B0=[1, 1]), center=torch.tensor([[3.0]]), radius=0.5)  # x² on [2.5, 3.5]
    assert 6.99 < found.lower <= 7 <= found.upper < 7.01
    assert all(2.5 <= float(point) <= 3.5 for point in found.witness)


networks = st.builds(
    random_net,
    seed=st.integers(0, 1000),
    n=st.integers(1, 3),
    depth=st.integers(1, 3),
    scale=st.sampled_from([0.5, 1.5, 3]),
    level=st.integers(1, 3),
    leak=st.sampled_from([0.0, 0.2, 1.0]),
    learn_leak=st.booleans(),
    shared=st.booleans(),
    truncation=st.sampled_from([None, 0.5]),
    fixed=st.sampled_from([None, {}, {"B0": 1.0, "A1": -1.0}]),
    dtype=st.sampled_from([torch.float64, torch.float32, torch.bfloat16]),
)


def points(n, count=300):
    left, values, right = torch.linalg.svd(torch.randn(count, n, n, dtype=torch.float64))
    return left * values.clamp(max=1)[:, None] @ right


@given(networks, st.sampled_from([0.05, 1.0, 2.0]))
@example(random_net(0, 1, 1, scale=0.5, dtype=torch.float64), 0.05)
@settings(max_examples=7)
def test_upper_is_above_every_measured_quotient(net, radius):
    found = bracket(net, radius=radius, seconds=0.6, tolerance=3e-3)
    first, other = radius * points(net.n), radius * points(net.n)
    precise = checked_copy(net)
    # Two points may coincide, so the forward pass's rounding is allowed for before any division.
    noise = 1e-14 * (1 + precise.states(first).abs().max())
    for second in (other, first.lerp(other, 1e-3)):
        rise = (precise(first) - precise(second)).norm(dim=-1)
        assert (rise <= found.upper * torch.linalg.matrix_norm(first - second, 2) + noise).all()
    assert precise(first).norm(dim=-1).max() <= found.certificate.metadata["supremum"]
    assert found.lower <= quotient(net, *found.witness) <= found.upper + 1e-9
    assert all(torch.linalg.matrix_norm(point, 2) <= radius for point in found.witness)
    assert recheck(net, found.certificate) <= found.upper


@given(networks)
@settings(max_examples=15)
def test_any_multipliers_enclose_every_output_and_quotient(net):
    net = checked_copy(net)
    propagation = Propagation(read(net, torch.zeros(net.n, net.n).double(), 1.0))
    values, reaches = propagation.values(2 * torch.randn(net.depth, net.n + 2).double())
    slopes = propagation.quotients(2 * torch.randn(net.depth, 2 * net.n + 5).double(), reaches)
    first, second = points(net.n), 0.999 * points(net.n)
    here, there = net.states(first)[-1], net.states(second)[-1]
    differences = (here - there) / torch.linalg.matrix_norm(first - second, 2)[:, None]
    for ellipsoid, vectors in ((values.shape, here), (slopes.shape, differences)):
        room = ellipsoid + 1e-14 * ellipsoid.norm() * torch.eye(net.n) - vectors[..., None] * vectors[:, None]
        assert torch.linalg.eigvalsh(room).min() >= -1e-20


@pytest.fixture(scope="module")
def certified():
    net = random_net(0, 4, 3, scale=1)
    before = copy.deepcopy(net.state_dict())
    with torch.inference_mode():
        found = bracket(net)
    torch.testing.assert_close(net.state_dict(), before, rtol=0, atol=0)
    assert net.training and net.factors.requires_grad
    return net, found


def test_each_method_tightens_the_bound(certified):
    by_norms, by_ellipsoids, jointly = certified[1].bounds.values()
    assert certified[1].lower < jointly < by_ellipsoids < 0.5 * by_norms


def test_the_joint_bound_sees_that_all_layers_meet_the_same_input():
    # x + x²/2 - x³/3. Its slope reaches 5/4 on [-1, 1], √5 on the complex disc, which rotations stand in
    # for, and 3 if each layer may choose its own x.
    found = bracket(scalar(B0=[-1 / 3, 1, 1], b0=[1 / 2, 1, 0]))
    assert found.bounds["ellipsoids"] > 2.99
    assert 1.24 < found.lower <= 1.25
    assert 5**0.5 <= found.upper < 2.6


@pytest.mark.parametrize("name", ["slope", "length"])
def test_the_joint_check_has_little_to_spare(certified, name):
    net, found = certified
    arrays = found.certificate.arrays | {f"{name}_bound": 0.99 * found.certificate.arrays[f"{name}_bound"]}
    forged = Certificate(found.certificate.metadata | {"upper": np.inf}, arrays)
    if name == "slope":
        assert recheck(net, forged) == pytest.approx(found.bounds["ellipsoids"])
    else:
        with pytest.raises(InvalidCertificate, match="proves only"):
            recheck(net, forged)


def test_a_certificate_proves_nothing_false(certified):
    net, found = certified
    certificate = found.certificate
    steeper = copy.deepcopy(net)
    steeper.factors.data *= 2
    with pytest.raises(InvalidCertificate, match="proves only"):
        recheck(steeper, certificate)
    with pytest.raises(InvalidCertificate, match="do not fit"):
        recheck(random_net(0, 4, 2), certificate)
    with pytest.raises(InvalidCertificate, match="radius"):
        recheck(net, replace(certificate, metadata=certificate.metadata | {"radius": -1}))
    for junk in (np.nan, np.inf, 1e-300):
        for name in set(certificate.arrays) - {"center"}:
            arrays = certificate.arrays | {name: np.full_like(certificate.arrays[name], junk)}
            forged = replace(
                certificate,
                metadata=certificate.metadata | {"supremum": np.inf, "upper": np.inf},
                arrays=arrays,
            )
            assert recheck(net, forged) >= found.lower


@pytest.mark.parametrize(
    "net",
    [
        scalar(B0=[1, 0], A0=[0, 1], b0=[1e8, -1e8]),  # (x + 1e8) - 1e8
        scalar(B0=[2.0**-27, 0, 0], A0=[0, 1, 2.0**27], b0=[1, -1, 0]),  # no state is large
        scalar(B0=[0], B1=[1], b0=[-1e8], b1=[1e8]),  # within one layer
    ],
)
def test_cancellation_does_not_lift_the_lower_bound(net):
    found = bracket(net, seconds=0)
    assert 0.9999 < found.lower <= 1 <= found.upper


def test_the_witness_stays_in_a_ball_as_small_as_the_rounding_of_its_center():
    found = bracket(scalar(B0=[1]), center=torch.ones(1, 1), radius=1.5e-16, seconds=0)
    assert all(abs(float(point) - 1) <= 1.5e-16 for point in found.witness)

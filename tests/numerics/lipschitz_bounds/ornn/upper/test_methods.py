import math

import pytest
import torch

from numerics.lipschitz_bounds import Certificate, InvalidCertificate, recheck
from numerics.lipschitz_bounds.ornn.upper import methods
from numerics.lipschitz_bounds.ornn.upper.methods import OrnnProof

METADATA = {"format": 1, "kind": "ornn", "input_shape": [1, 1], "radius": 1.0, "upper": 9.0, "supremum": 9.0}
# For f(y) = y. The ellipsoids are loose, and both joint bounds hold.
EVIDENCE = {
    "values": torch.zeros(1, 3),
    "quotients": torch.zeros(1, 7),
    "length_bound": torch.tensor(1.02),
    "length_scales": torch.tensor([[1.01, 1e-4]]),
    "length_factors": torch.ones(1, 1, 1),
    "slope_bound": torch.tensor(1.02),
    "slope_scales": torch.tensor([[1e3, 1e-4, 1.01, 1e-3, 1e-4]]),
    "slope_factors": torch.ones(3, 1, 1),
}


@pytest.fixture
def replayed(scalar, on_unit_ball):
    def replay(**changes):
        proof = OrnnProof(on_unit_ball(scalar(B0=[1])))
        proof.supremum = 5.0
        proof.replay(
            {name: array.double() for name, array in (EVIDENCE | changes).items() if array is not None}
        )
        return proof

    return replay


def test_each_bound_is_taken_only_if_it_is_proved(replayed):
    proof = replayed()
    assert (proof.supremum, proof.slopes["all layers jointly"]) == pytest.approx((1.02, 1.02))
    proof = replayed(length_bound=torch.tensor(0.9), slope_bound=torch.tensor(0.9))
    assert 1.02 < proof.supremum < 2
    assert "all layers jointly" not in proof.slopes
    assert replayed(slope_bound=None).supremum == pytest.approx(1.02)


@pytest.mark.parametrize("limit", ["MAX_JOINT_DEPTH", "MAX_JOINT_NEURONS"])
def test_evidence_beyond_the_limits_is_refused(limit, replayed, monkeypatch):
    monkeypatch.setattr(methods, limit, 2)
    replayed()
    monkeypatch.setattr(methods, limit, 0)
    with pytest.raises(InvalidCertificate, match="do not fit"):
        replayed()


def test_truncation_and_the_radius_are_rounded_up(scalar, on_unit_ball, room):
    assert 8 <= room(OrnnProof(on_unit_ball(scalar(B0=[9], truncation=1))).supremum) < 99
    assert room(methods.per_radius(3, 3)) >= 16


def test_recheck_takes_the_best_method_and_checks_the_supremum_and_the_width(scalar):
    net = scalar(B0=[1])
    arrays = {name: array.numpy() for name, array in EVIDENCE.items()} | {"center": [[0.0]]}
    assert recheck(net, Certificate(METADATA, arrays)) == pytest.approx(1)
    for supremum in (0.9, math.nan):
        with pytest.raises(InvalidCertificate, match="proves only"):
            recheck(net, Certificate(METADATA | {"supremum": supremum}, arrays))
    with pytest.raises(InvalidCertificate, match="width 1"):
        recheck(net, Certificate(METADATA | {"input_shape": [1]}, arrays | {"center": [0.0]}))

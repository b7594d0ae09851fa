"""A certificate proves its bound again, and nothing smaller, whatever is done to it."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from numerics.lipschitz_bounds import Certificate, InvalidCertificate, recheck


@pytest.fixture(scope="module")
def branched(bound, mlp):
    model = mlp(2, 5, 5, 1, seed=1)
    bracket = bound(model, (2,), 2)
    assert bracket.method == "branch and bound"
    assert bracket.certificate.arrays["conflicts"].any()
    return model, bracket


def altered(certificate, arrays=(), **metadata):
    return Certificate({**certificate.metadata, **metadata}, {**certificate.arrays, **dict(arrays)})


def test_round_trip_through_files(branched, tmp_path):
    model, bracket = branched
    np.savez(tmp_path / "arrays.npz", **bracket.certificate.arrays)
    metadata = json.loads(json.dumps(bracket.certificate.metadata))
    with np.load(tmp_path / "arrays.npz") as arrays:
        assert recheck(model, Certificate(metadata, dict(arrays))) == pytest.approx(bracket.upper)


def test_version_one_still_opens(wrap):
    metadata = {"format": 1, "kind": "graph", "input_shape": [1], "radius": None, "upper": 1.0}
    metadata |= {"levels": [0, 0], "regions": [["dense", 0, 2]]}
    certificate = Certificate(metadata, {"multipliers_0": np.array([0.5])})
    # The product of norms gives 2. With D = 1/2 the ellipsoid gives sqrt(2 / 4 + 1 / 2).
    assert recheck(wrap(lambda x: x - x.relu()), certificate) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"upper": 1e-3}, "proves only"),
        ({"upper": float("nan")}, "proves only"),
        ({"input_shape": None}, "malformed"),
        ({"kind": ["graph"]}, "one of ornn, graph"),
        ({"kind": "ornn"}, "instance of ORNN"),
        ({"levels": [0, -1, 0]}, "no level -1"),
        ({"levels": [1]}, "linear maps"),
        ({"regions": [["dense", 4, 2]]}, "no nodes"),
        ({"regions": [["fourier", 0, 5]]}, "fourier region"),
        ({"radius": 1e-6}, "both center and radius"),
    ],
)
def test_altered_metadata_is_refused(branched, change, message):
    model, bracket = branched
    with pytest.raises(InvalidCertificate, match=message):
        recheck(model, altered(bracket.certificate, **change))


def test_other_weights_are_refused(branched):
    model, bracket = copy.deepcopy(branched[0]), branched[1]
    model[2].weight.data *= 1.001
    with pytest.raises(InvalidCertificate, match="other weights"):
        recheck(model, bracket.certificate)


def test_altered_arrays_never_prove_too_little(branched):
    model, bracket = branched
    random, results = np.random.default_rng(0), []
    changes = [lambda a: 0 * a, lambda a: -1.0 * a, lambda a: a * np.nan, lambda a: a / 2, lambda a: a[:-1]]
    changes += [random.permutation, np.ones_like, lambda a: a * 1e300]
    for name, array in bracket.certificate.arrays.items():
        for change in changes:
            try:
                results.append(recheck(model, altered(bracket.certificate, {name: change(array)}, upper=1e9)))
            except InvalidCertificate:
                continue
    assert len(results) > 10
    assert min(results) >= bracket.lower


def test_a_false_conflict_is_not_believed(branched):
    model, bracket = branched
    arrays = bracket.certificate.arrays
    feasible = np.flatnonzero(~arrays["conflicts"].any(1))
    conflicts = arrays["conflicts"].copy()
    conflicts[feasible[0], :3] = True
    forged = altered(
        bracket.certificate, {"conflicts": conflicts, "leaf_multipliers": arrays["leaf_multipliers"][1:]}
    )
    with pytest.raises(InvalidCertificate, match="proves only"):
        recheck(model, forged)


def test_a_local_certificate_does_not_stretch(bound):
    certificate = bound(nn.Tanh(), (1,), center=torch.tensor([3.0]), radius=1.0).certificate
    with pytest.raises(InvalidCertificate, match="proves only"):
        recheck(nn.Tanh(), replace(certificate, metadata={**certificate.metadata, "radius": 2.0}))


def test_conflicts_prove_nothing_for_other_biases(branched):
    model, bracket = branched
    with pytest.raises(InvalidCertificate, match="proves only"):
        recheck(model, altered(bracket.certificate, format=2, any_biases=True))


def test_levels_and_every_frequency_count(bound):
    """The first filter passes the highest frequency, and stops the lowest."""
    model = nn.Sequential(nn.Conv1d(1, 1, 3), nn.ReLU(), nn.Conv1d(1, 1, 3))
    model[0].weight.data = model[2].weight.data = torch.tensor([[[1.0, -2, 1]]])
    metadata = {"format": 1, "kind": "graph", "input_shape": [1, 40], "radius": None, "upper": 99.0}
    norms = recheck(model, Certificate(metadata | {"levels": [3, 3], "regions": []}))
    metadata |= {"levels": [0, 0], "regions": [["fourier", 0, 3]]}
    swept = recheck(model, Certificate(metadata, {"multipliers_0": np.array([8.0])}))
    assert (norms, swept) == pytest.approx((16, 16))

import math

import numpy as np
import pytest

from numerics.lipschitz_bounds.core.certificate import (
    Certificate,
    check_format,
    confirm,
    issue,
    stated_evidence,
    stated_scope,
)
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.scope import Neighbourhood, Scope

NORM = EuclideanNorm()
PLAIN = issue("graph", Scope((2,), NORM), 3, {}, {})


@pytest.mark.parametrize(("any_biases", "version"), [(False, 1), (True, 2)])
def test_a_certificate_keeps_its_scope(any_biases, version):
    made = issue(
        "graph", Scope((2,), NORM, Neighbourhood.checked([1, 2], 0.5, (2,)), any_biases), 3.0, {}, {}
    )
    check_format(made)
    scope = stated_scope(made, NORM)
    assert made.metadata["format"] == version
    assert (scope.ball.center.tolist(), scope.ball.radius, scope.any_biases) == ([1, 2], 0.5, any_biases)
    assert stated_evidence(made) == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 6}, "format 6"),
        ({"format": 2}, "format 2 goes with"),
        ({"any_biases": True}, "format 2 goes with"),
        ({"upper": "1"}, "a number"),
        ({"upper": 10**400}, "a number"),
    ],
)
def test_malformed_fields(change, message):
    check_format(PLAIN)
    with pytest.raises(InvalidCertificate, match=message):
        check_format(Certificate(PLAIN.metadata | change))


def test_arrays_of_text_are_malformed():
    with pytest.raises(InvalidCertificate, match="must hold numbers"):
        stated_evidence(Certificate(PLAIN.metadata, {"splits": np.array(["one"])}))


@pytest.mark.parametrize("proved", [3.0001, math.inf, math.nan])
def test_only_a_bound_that_is_proved_is_confirmed(proved):
    confirm(PLAIN, 2)
    confirm(PLAIN, 3.000001)
    with pytest.raises(InvalidCertificate, match="proves only"):
        confirm(PLAIN, proved)

import math

import pytest
import torch

from numerics.lipschitz_bounds import Certificate, InvalidCertificate, UnsupportedModel
from numerics.lipschitz_bounds.ornn.upper.heads import head_of, recheck


@pytest.mark.parametrize(
    "function", [lambda X, core: core(2 * X), lambda X, core: core(X) + X[:, 0], lambda X, core: X[:, 0]]
)
def test_the_input_must_go_to_the_ornn_alone(function, wrap, scalar):
    with pytest.raises(UnsupportedModel, match="must call it once"):
        head_of(wrap(function, scalar(B0=[1])), 1.0)


@pytest.mark.parametrize("supremum", [2.0, math.inf])
def test_the_head_is_a_function_of_the_state(supremum, wrap, scalar):
    head, scope = head_of(wrap(lambda X, core: 3 * core(X), scalar(B0=[1])), supremum)
    assert head(torch.tensor([[2.0]]), torch.zeros(1, 1, 1)) == 6
    assert scope.is_local == (supremum == 2)


@pytest.mark.parametrize(
    ("metadata", "message"), [({"head": 3}, "needs the choices"), ({"head": {"declared": ["f"]}}, "declares")]
)
def test_a_malformed_certificate(metadata, message, wrap, scalar):
    model = wrap(lambda X, core: core(X), scalar(B0=[1]))
    with pytest.raises(InvalidCertificate, match=message):
        recheck(model, head_of(model, 1.0)[1], Certificate(metadata, {}))

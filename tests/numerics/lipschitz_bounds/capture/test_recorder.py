"""Which rule an operation gets, by the types and layouts of its operands."""

import pytest
import torch

from numerics import UnsupportedModel
from numerics.lipschitz_bounds.graph.nodes import evaluate

X = torch.tensor([[0.5, -0.25]], dtype=torch.float64)
EYE = torch.eye(2, dtype=torch.float64)


def with_sparse_entries(layout):
    def function(x, _):
        matrix = EYE.to_sparse(layout=layout)
        matrix.values().copy_(x[0])
        return matrix.to_dense()

    return function


def over_its_own_parts(x, _):
    z = torch.complex(x, x)[0]
    return z.copy_(torch.view_as_real(z).flatten()[:2])


REFUSED = [
    *(
        (with_sparse_entries(own), "entries depend")
        for own in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
    ),
    (over_its_own_parts, "yet to read"),
    (lambda x, _: x * (x > 0).long().cumsum(1), "on torch.int64"),
    (lambda x, _: x.sum(1, dtype=torch.long).double(), "on torch.int64"),
    (lambda x, _: torch.complex(x, x).expm1(), "bound expm1 .* on complex values"),
    (lambda x, _: torch.complex(x, x).tanh(), "on complex values"),
    (lambda x, _: torch.add(x, 1, out=torch.complex(x, x)), "real values to a complex"),
    (lambda x, _: x + EYE[:1].to_sparse(), "not a dense tensor"),
    (lambda x, _: x * torch.zeros_like(x, dtype=torch.long).copy_(x), "into torch.int64"),
    (lambda x, _: x * torch.complex(x, x).bool(), "into torch.bool"),
    (lambda x, held: x * held.erfinv_(), "no bound is known"),
    (lambda x, held: x * len(held.nonzero()), "no bound is known"),
    (lambda x, held: x * held.is_same_size(x.new_ones(1)), "a Python value"),
    (lambda x, held: x * held.to_sparse().to_dense(), "a Python value"),
]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("function", "reason"), REFUSED)
def test_what_fits_no_rule_is_refused(function, reason, graph_of_two):
    with pytest.raises(UnsupportedModel, match=reason):
        graph_of_two(function, X)


@pytest.mark.parametrize(
    "function",
    [lambda x, held: x * held.erfinv(), lambda x, _: x * (x > 0).to(torch.bool, copy=True)],
    ids=["any function of what is held", "a copy of truth values"],
)
def test_the_graph_is_the_model(function, graph_of_two):
    assert torch.allclose(evaluate(graph_of_two(function, X), X)[-1], function(X, X))

"""Writes whose outcome is not the operation's result, copied."""

import pytest
import torch

from numerics import UnsupportedModel
from numerics.lipschitz_bounds import DeclaredOperator
from numerics.lipschitz_bounds.graph.nodes import evaluate

FAR_OUT = 1e4 + torch.tensor([[0.25, 1.5, -1, 3.75]], dtype=torch.float64)


def far(x):
    """Zero wherever the graph is compared with the model."""
    return (x - 1e4).relu()


def resizing(function):
    def resized(x):
        given = x.new_zeros(len(x), 1, 4)
        function(far(x), out=given)
        return far(x) * (5 if given.ndim == 2 else 1)

    return resized


def over_windows(x):
    y = far(x)
    y.unfold(1, 3, 1).mul_(2)
    return y


def over_a_factor(x):
    y = far(x)
    return y.addmm_(y, x.new_ones(4, 4))


def over_its_real_parts(x):
    z = torch.complex(far(x).repeat(1, 3), x.new_zeros(1))
    z[:, 9:].copy_(z.real[:, 8:-1])
    return z


def sorted_in_place(x):
    y = far(x)
    return torch.sort(y, out=(y, torch.empty(0, dtype=torch.long))).values


REFUSED = [
    (lambda x: torch.sum(far(x), 1, out=torch.zeros(len(x), dtype=torch.long)).double(), "into torch.int64"),
    (resizing(torch.neg), "resizes"),
    (resizing(torch.expm1), "resizes"),
    (over_windows, "share their memory"),
    (over_a_factor, "yet to read"),
    (over_its_real_parts, "yet to read"),
    (sorted_in_place, "several given tensors"),
    (lambda x: DeclaredOperator(lambda y: y + far(x), norm=1)(x), "beside its argument"),
]


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
@pytest.mark.parametrize(("function", "reason"), REFUSED)
def test_what_is_no_copy_of_the_result_is_refused(function, reason, graph_of):
    with pytest.raises(UnsupportedModel, match=reason):
        graph_of(function, (4,))


def filled(dtype, value):
    return lambda x: torch.zeros_like(x, dtype=dtype).masked_fill(x > 1e4, value).double()


def through(operator):
    def function(x):
        y = far(x)
        operator(y).mul_(5)
        return y

    return function


def with_itself(x):
    y = far(x)
    y[:, ::2] += 1
    return y.mul_(y)


FOLLOWED = {
    "a fraction into whole numbers": filled(torch.int64, 0.9),
    "a tensor into whole numbers": filled(torch.int64, torch.tensor(1.9)),
    "a number into truth values": filled(torch.bool, 0.5),
    "a fill that varies": lambda x: x.masked_fill(x > 1e4, far(x).sum()),
    "an operator that returns a view": through(DeclaredOperator(lambda y: y[:, :2], norm=1)),
    "an operator that writes": through(DeclaredOperator(torch.neg_, norm=1, adjoint=torch.neg)),
    "entry for entry": with_itself,
    "an empty tensor": lambda x: torch.expm1(far(x), out=x.new_empty(0)),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_the_graph_is_the_model_far_out_too(name, graph_of):
    graph = graph_of(FOLLOWED[name], (4,))
    assert torch.allclose(evaluate(graph, FAR_OUT)[-1], FOLLOWED[name](FAR_OUT.clone()))

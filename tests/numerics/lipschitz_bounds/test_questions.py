"""The user's question: several inputs, boxes, a limit, starts and declared operators."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from numerics import lipschitz
from numerics.lipschitz_bounds import (
    Certificate,
    DeclaredOperator,
    InvalidCertificate,
    UnsupportedModel,
    recheck,
)
from numerics.lipschitz_bounds.kinds import scope_of


class Several(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def of(function, *examples, seconds=0, **options):
    model = Several(function)
    bracket = lipschitz(model, None, seconds, example_inputs=examples, reproducible=True, **options)
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)
    return bracket


def altered(certificate, arrays=None, **metadata):
    return Certificate({**certificate.metadata, **metadata}, certificate.arrays if arrays is None else arrays)


X = torch.zeros(3, 2)


def test_each_input_has_its_own_constant():
    for wrt, constant in enumerate((2, 3)):
        bracket = of(lambda x, y: 2 * x.tanh() + 3 * y, X, X, wrt=wrt)
        assert (bracket.lower, bracket.upper) == pytest.approx((constant, constant), rel=1e-3)
        assert f"argument {wrt}" in bracket.guarantee


def test_the_bound_holds_for_all_values_of_the_others():
    """At the examples, each of these models is constant near the centre."""
    assert of(lambda x, y: (x + y - 9).relu(), X, X, center=[0, 0], radius=1).upper >= 1
    assert of(lambda x, y: (x + y - 9).relu(), X, X, box=(0, 1)).upper >= 1
    assert of(lambda x, y: x * y.sin(), X, X).upper == pytest.approx(1)
    assert of(lambda x, mask: 2 * x * mask, X, X.bool()).upper == pytest.approx(2)
    assert of(lambda x, y: x + y.cumprod(1), X, X).upper == pytest.approx(1)
    for function in (lambda x, y: x * y, lambda x, y: x * float(y[0, 0]), lambda x, y: x * y.cumprod(1)):
        with pytest.raises(UnsupportedModel):
            of(function, X, X)


def test_two_other_inputs_differ_although_their_examples_do_not():
    assert of(lambda x, y, z: (x + y).relu() - (x + z).relu(), X, X, X).upper >= 1


def test_data_consistency_for_every_mask():
    y = torch.zeros(1, 24, 24, dtype=torch.complex64)
    mask = torch.arange(24).expand(1, 24, 24) % 2 == 0

    def step(x, y, first, second):
        return x - torch.fft.ifft2(first * (second * torch.fft.fft2(x) - y))

    same = of(lambda x, y, mask: step(x, y, mask, mask), y, y, mask, seconds=0.3)
    assert (same.lower, same.upper) == pytest.approx((1, 1), rel=1e-4)
    replaced = of(lambda x, y, mask: torch.fft.ifft2(y.where(mask, torch.fft.fft2(x))), y, y, mask)
    assert replaced.upper == pytest.approx(1)
    assert same.witness[0].shape == (24, 24, 2)
    assert (
        of(lambda x, y, a, b: step(x, y, a.double(), 2.0 * b - 1), y, y, mask, mask, seconds=0.3).upper >= 2
    )


def test_a_box(bound, wrap):
    bracket = bound(wrap(torch.square), (2,), box=([0, -3], 1))
    assert (bracket.lower, bracket.upper) == pytest.approx((6, 6), rel=1e-3)
    assert all(((x >= torch.tensor([0, -3])) & (x <= 1)).all() for x in bracket.witness)
    wider = altered(bracket.certificate, {**bracket.certificate.arrays, "box": np.array([-4.0, 1])})
    with pytest.raises(InvalidCertificate, match="proves only 8"):
        recheck(wrap(torch.square), wider)


def test_branches_use_the_box(bound, wrap):
    """Both hinges can switch on within the box, but never together."""
    weights = torch.tensor([[1, 1], [1, -1]], dtype=torch.float64)
    model = wrap(lambda x: (x @ weights - 1.2).relu().sum(1))
    assert bound(model, (2,), 0.3, box=(-1, 1)).upper == pytest.approx(math.sqrt(2), rel=1e-3)
    assert bound(model, (2,), 0.3, box=(-1, 2)).upper >= 2


def test_a_box_at_every_size_counts_the_zeros_of_the_border(bound):
    model = nn.Sequential(nn.Conv1d(1, 1, 3, padding=1, bias=False), nn.Hardtanh(-1, 1.5))
    nn.init.ones_(model[0].weight)
    assert bound(model, (1, None), box=(1, 2)).upper >= 1


def test_at_most_stops_at_the_answer(mlp):
    model = mlp(20, 30, 30, 1)
    loose = lipschitz(model, (20,), 1e4, at_most=100)
    assert list(loose.bounds) == ["product of norms"]
    assert lipschitz(model, (20,), 1e4, at_most=1e-3).lower > 1e-3
    limit = 0.7 * float(math.prod(torch.linalg.matrix_norm(layer.weight.data, 2) for layer in model[::2]))
    assert lipschitz(model, (20,), 1e4, at_most=limit).upper <= limit


def needle(x):
    return x / 2 + (x - 777).clamp(-1e-3, 1e-3).sum(1, keepdim=True)


def test_starts_find_what_no_search_would(bound, wrap, steepest):
    starts = torch.tensor([[0.0, 0], [777, 777]], dtype=torch.float64)
    assert bound(wrap(needle), (2,), starts=starts).lower == pytest.approx(
        steepest(wrap(needle), starts), 1e-4
    )


@pytest.mark.parametrize("container", [list, tuple])
def test_starts_may_be_listed(bound, wrap, container):
    starts = container([torch.zeros(2, requires_grad=True), np.full(2, 777.0)])
    assert bound(wrap(needle), (2,), starts=starts).lower > 2


def test_a_complex_centre_of_python_numbers_is_not_rounded():
    x = torch.zeros(1, 1, dtype=torch.complex64)
    bracket = lipschitz(nn.Identity(), seconds=0, example_inputs=x, center=[0.1 + 0.2j], radius=1e-9)
    assert scope_of(bracket.certificate).ball.center.tolist() == [0.1, 0.2]


def test_the_lower_bound_reaches_the_slope_at_the_centre(bound, mlp, steepest):
    model = mlp(150, 150, 150, 150)
    center = torch.randn(150).double()
    bracket = bound(model, (150,), center=center, radius=1e-3, at_most=1e9)
    assert bracket.lower >= steepest(model, center[None]) * (1 - 1e-4)


def test_starts_set_the_size_of_an_open_witness(bound):
    assert bound(nn.Conv1d(1, 1, 3), (1, None), starts=torch.ones(1, 7)).witness[0].shape == (1, 7)


def every_other(norm=2, adjoint=lambda y: torch.stack([2 * y, 0 * y], 2).flatten(1)):
    return DeclaredOperator(lambda x: 2 * x[:, ::2], norm=norm, adjoint=adjoint)


def descent(x, operator):
    return x - 0.4 * operator.adjoint(operator(x))


def test_a_declared_operator_is_listed(bound, wrap):
    bracket = bound(wrap(descent, every_other()), (10,))
    assert bracket.upper == pytest.approx(1)
    assert (
        "on your word that parts.0 (DeclaredOperator) is linear with a norm of at most 2" in bracket.guarantee
    )
    assert recheck(wrap(descent, every_other()), bracket.certificate) == pytest.approx(1)
    with pytest.raises(InvalidCertificate, match="declares the norms"):
        recheck(wrap(descent, every_other()), altered(bracket.certificate, declared=[]))


def test_two_declared_operators_are_no_pair(bound, wrap):
    negated = DeclaredOperator(lambda x: -2 * x[:, ::2], norm=2)
    model = wrap(lambda x, first, second: x - 0.4 * first.adjoint(second(x)), every_other(), negated)
    assert bound(model, (10,)).upper == pytest.approx(2.6)


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (every_other(norm=1.9), "above the declared"),
        (every_other(adjoint=lambda y: y.repeat(1, 2)), "not its adjoint"),
        (DeclaredOperator(torch.tanh, norm=1), "not linear"),
    ],
)
def test_a_false_declaration_is_refused(operator, message):
    with pytest.raises(UnsupportedModel, match=message):
        lipschitz(operator, (10,), 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "input_shape must be"),
        ({"input_shape": (2,), "example_inputs": X}, "not both"),
        ({"input_shape": (2,), "wrt": 1}, "needs example_inputs"),
        ({"example_inputs": (X, X), "wrt": 2}, "from 0 to 1"),
        ({"example_inputs": (X, 0.1)}, "must be tensors"),
        ({"example_inputs": X.long()}, "real or complex"),
        ({"example_inputs": X / 0}, "NaN"),
        ({"input_shape": (2,), "box": (1, 0)}, "low < high"),
        ({"input_shape": (2,), "box": 1}, "a pair"),
        ({"input_shape": (2,), "box": (0, [1, 2, 3])}, "broadcasts"),
        ({"input_shape": (2,), "box": (0, 1), "center": [2, 2], "radius": 1}, "in the box"),
        ({"input_shape": (None, 2), "box": (0, [1, 2])}, "first axis"),
        ({"input_shape": (2,), "at_most": -1}, "at_most"),
        ({"input_shape": (2,), "starts": torch.ones(3, 3)}, "inputs of shape"),
        ({"input_shape": (1, None), "starts": [torch.ones(1, 3), torch.ones(1, 4)]}, "all have one shape"),
        ({"input_shape": (2,), "starts": X - 1, "box": (0, 1)}, "must lie in"),
    ],
)
def test_bad_questions(options, message):
    with pytest.raises(ValueError, match=message):
        lipschitz(nn.ReLU(), **options)

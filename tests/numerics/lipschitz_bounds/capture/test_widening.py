"""Rounding to a narrow or an integer type has no Lipschitz constant, however it is spelt."""

import numpy as np
import pytest
import torch
from torch import nn

from numerics import UnsupportedModel, lipschitz

FIRST = torch.tensor([0])


def assigned(x, kept):
    kept[:] = x
    return kept


def indexed(x, kept):
    kept[:, FIRST] = x[:, FIRST].to(kept.dtype)
    return kept


WAYS = {
    "assignment": assigned,
    "indices": indexed,
    "copy_": lambda x, kept: kept.copy_(x),
    "view": lambda x, kept: kept.T.clone().T.copy_(x),
    "like": lambda x, kept: torch.zeros_like(kept).copy_(x),
    "new": lambda x, kept: kept.new_zeros(x.shape).copy_(x),
    "cat": lambda x, kept: torch.cat([kept, kept])[:1].copy_(x),
    "type_as": lambda x, kept: x.type_as(kept),
    "to": lambda x, kept: x.to(kept.dtype),
    "fill_": lambda x, kept: kept.fill_(x[0, 0]),
    "masked_fill": lambda x, kept: kept.masked_fill(torch.tensor(True), x[0, 0]),
    "scatter": lambda x, kept: kept.slice_scatter(x),
    "sum": lambda x, kept: x.sum(1, dtype=kept.dtype),
}
FLOAT_WAYS = {
    "add_": lambda x, kept: kept.add_(x),
    "out": lambda x, kept: torch.mul(x, 2, out=kept),
    "promotion": lambda x, kept: kept + x[0, 0],
    "where": lambda x, kept: torch.where(torch.tensor([True]), x[0, 0], kept),
}


class Rounding(nn.Module):
    def __init__(self, way, dtype, place):
        super().__init__()
        self.way, self.dtype, self.place = way, dtype, place
        self.gain = nn.Parameter(torch.ones(()))
        if place == "buffer":
            self.register_buffer("kept", torch.zeros(1, 1, dtype=dtype))
        elif place == "attribute":
            self.kept = torch.zeros(1, 1, dtype=dtype)
        elif place == "list":
            self.outer = [torch.zeros(1, 1, dtype=dtype)]

    def forward(self, x):
        if self.place == "fresh":
            kept = torch.zeros(1, 1, dtype=self.dtype)
        elif self.place == "literal":
            kept = torch.tensor([[0]], dtype=self.dtype)
        else:
            kept = self.outer[0] if self.place == "list" else self.kept
        # Far from where the model is tried, so that no comparison of outputs can tell.
        return (self.way(x, kept).to(x.dtype) - 1e4).relu()


@pytest.mark.parametrize("place", ["fresh", "literal", "buffer", "attribute", "list"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32], ids=str)
def test_every_way_of_rounding_is_refused(dtype, place):
    for way in (WAYS | FLOAT_WAYS if dtype.is_floating_point else WAYS).values():
        with pytest.raises(UnsupportedModel, match=f"(into|on) {dtype}"):
            lipschitz(Rounding(way, dtype, place), (1,), 0)


@pytest.mark.parametrize("dtype", [torch.int64, torch.bool], ids=str)
def test_every_way_of_rounding_to_a_followed_type_is_refused(dtype, wrap):
    for way in WAYS.values():
        with pytest.raises(UnsupportedModel):
            lipschitz(wrap(lambda x, way=way: way(x - 1e4, torch.zeros(1, 1, dtype=dtype)).double()), (1,), 0)


def test_a_negated_view_is_followed(wrap):
    assert lipschitz(wrap(lambda x: (torch._neg_view(x) - 1e4).relu() - x), (1,), 0).upper >= 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: torch.empty(1, 1, dtype=torch.float8_e4m3fn).copy_(x), "float8"),
        (lambda x: torch.from_numpy(np.zeros((1, 1), np.float16)).copy_(x), "float16"),
        (lambda x: x + (x.view(torch.float32)[:, 1:] - 1e4).relu(), "raw bits"),
        (lambda x: x + (x.view(torch.int64).double() - 1e30).relu(), "raw bits"),
        (torch.autocast("cpu", torch.bfloat16)(lambda x: x.float() @ torch.ones(1, 1)), "autocast"),
    ],
)
def test_other_narrow_types_are_refused(function, message, wrap):
    with pytest.raises(UnsupportedModel, match=message):
        lipschitz(wrap(function), (1,), 0)


def test_narrow_constants_are_exact_coefficients(wrap):
    weight = torch.tensor([[3.0]], dtype=torch.float16)
    model = wrap(lambda x, norm: norm(x @ weight * weight.bfloat16()), nn.BatchNorm1d(1, eps=1e-30).eval())
    assert lipschitz(model.half(), (1,), 0).upper == pytest.approx(9)
    model.parts[0].weight = model.parts[0].bias = None
    assert lipschitz(model, (1,), 0).upper == pytest.approx(9)


def test_the_guarantee_says_when_float32_was_widened(wrap):
    assert "float32" not in lipschitz(nn.Sequential(nn.Linear(1, 1), nn.ReLU()), (1,), 0).guarantee
    assert "float32" in lipschitz(wrap(torch.Tensor.float), (1,), 0).guarantee
    assert "float32" in lipschitz(wrap(lambda x: torch.zeros(x.shape).copy_(x)), (1,), 0).guarantee


def test_the_dtype_checks_of_an_exported_module(wrap):
    def exported(x):
        torch.ops.aten._assert_tensor_metadata.default(x, dtype=torch.float32)
        return 2 * x

    assert lipschitz(wrap(exported), (2,), 0).upper == pytest.approx(2)


def test_float32_constants_and_several_outputs(wrap):
    weight = torch.tensor([[3.0]])
    bracket = lipschitz(wrap(lambda x: {"a": x.float() @ weight, "b": (4 * x,)}), (1,), 0)
    assert (bracket.lower, bracket.upper) == pytest.approx((5, 5))


def test_a_buffer_in_the_models_own_precision_is_widened_with_it():
    model = Rounding(WAYS["type_as"], torch.float16, "buffer").half()
    assert lipschitz(model, (1,), 0).upper == pytest.approx(1)


def test_a_write_to_a_narrow_constant_happens_once(wrap):
    assert lipschitz(
        wrap(lambda x: x * torch.ones(1, dtype=torch.float16).mul_(2)), (1,), 0
    ).upper == pytest.approx(2)


def test_views_and_literals_of_float32(wrap):
    table = torch.zeros(2)

    def function(x):
        table[1:].fill_(3)
        return torch.tensor([[0.0]]).copy_(x) * table.add_(0).sum() * torch.tensor(True)

    assert lipschitz(wrap(function), (1,), 0).upper == pytest.approx(3)

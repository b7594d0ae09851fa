"""What the model really computes is bounded, and anything else is refused by name."""

import copy
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations

from numerics import UnsupportedModel, lipschitz
from numerics.lipschitz_bounds.capture.recording import agree

torch.manual_seed(0)


MATRIX = torch.randn(4, 4, dtype=torch.float64)


def test_a_model_that_is_defined_only_on_its_box_is_recorded_there(wrap):
    assert lipschitz(wrap(lambda x: (x - 1e3).log()), (2,), 0, box=(1001, 1002)).upper == pytest.approx(
        1, 0.01
    )


def test_hooks_and_overrides_count(bound):
    class Louder(nn.Identity):
        def forward(self, x):
            return 2 * x

    model = nn.Sequential(Louder(), nn.ReLU())
    model[1].register_forward_hook(lambda module, inputs, output: 3 * output)
    model.register_forward_pre_hook(lambda module, inputs: 5 * inputs[0])
    assert bound(model, (2,)).upper == pytest.approx(30)


def test_a_model_written_for_one_sample(bound, wrap):
    assert bound(wrap(lambda x: 2 * x.reshape(1, 3).relu()), (3,)).upper == pytest.approx(2)


def test_any_failure_on_a_batch_leaves_single_samples(bound, wrap):
    assert bound(wrap(lambda x: {1: 2}[len(x)] * x), (3,)).upper == pytest.approx(2)


@pytest.mark.parametrize("width", [2, 3])
def test_an_output_that_does_not_grow_with_the_batch(width, bound, wrap):
    assert bound(wrap(lambda x: 2 * x[0]), (width,)).upper == pytest.approx(2)


def test_an_output_whose_batch_axis_is_not_first(wrap):
    bracket = lipschitz(wrap(lambda x: (2 * x, torch.stack([x, 2 * x]))), (3,), 0)
    assert (bracket.lower, bracket.upper) == pytest.approx((3, 3))


class Looping(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.LeakyReLU(2.0)])

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


class Listing(nn.Module):
    def forward(self, x):
        rows: list[list[float]] = x.tolist()
        return 5 * x if rows[0][0] > 1e4 else x


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_scripted_modules():
    plain = nn.Sequential(nn.Conv1d(1, 2, 2), nn.BatchNorm1d(2)).eval()
    scripted = torch.jit.script(copy.deepcopy(plain))
    assert lipschitz(scripted, (1, 3), 0).upper == pytest.approx(lipschitz(plain, (1, 3), 0).upper, rel=1e-3)
    assert {parameter.dtype for parameter in scripted.parameters()} == {torch.float32}
    assert lipschitz(torch.jit.script(Looping()), (1,), 0).upper == pytest.approx(2)
    with pytest.raises(UnsupportedModel, match="tolist"):
        lipschitz(torch.jit.script(Listing()), (2,), 0)


def test_the_model_and_the_random_state_are_left_alone():
    model = nn.Sequential(parametrizations.spectral_norm(nn.Linear(4, 4)), nn.Tanh()).half()
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.inference_mode():
        assert "next call" in lipschitz(model, (4,), 0).guarantee
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.training
    assert torch.equal(state, torch.get_rng_state())
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())


def swallowing(x):
    try:
        return x.sinh()
    except Exception:
        return x


def second_thoughts(x):
    try:
        return x.cosh()
    except Exception:
        return x.tan()


def shifted_in_place(x):
    y = x.clone()
    y[:, :, 1:] += y[:, :, :-1]
    return (y - 1e4).relu()


REFUSED = {
    "add.*overwrites": shifted_in_place,
    "new": lambda x: x + (x.new([x[0, 0, 0]]) - 1e4).relu(),
    "as_tensor": lambda x: x + (torch.as_tensor(data=[x[0, 0, 0]]) - 1e4).relu(),
    "mul.*dense": lambda x: (MATRIX.to_sparse() * x[0, 0]).to_dense(),
    "bmm.*no bound": lambda x: F.scaled_dot_product_attention(*[x[:, None]] * 3),
    "div.*rounds": lambda x: torch.div(x, 1e9, rounding_mode="trunc"),
    "div.*no bound": lambda x: torch.div(torch.ones(4), x),
    "convolution.*kernel or bias": lambda x: F.conv1d(torch.ones(1, 2, 4), x),
    "conv1d.*kernel or bias": lambda x: F.conv1d(x, torch.ones(1, 2, 1), x[0, 0, :1]),
    "mixes.*native_batch_norm": lambda x: torch.native_batch_norm(x, None, None, None, None, True, 0, 1)[0],
    "pow.*parameters depend": lambda x: x**x,
    "index_put.*accumulates": lambda x: x.index_put((torch.tensor([0]),), x, accumulate=True),
    "mask depend": lambda x: MATRIX[x.long() * 0],
    "by-products": lambda x: x + (torch.ops.aten.log_sigmoid_forward(x)[1] - 0.999999).relu(),
    "leaky_relu.*slope is unbounded": lambda x: F.leaky_relu(x, torch.inf),
    "sub.*indices": lambda x: x.max(2).values + (x.max(2).indices - 9).relu(),
    "control flow": lambda x: x if torch.ops.aten.equal(x, 1 + x) else -x,
    "prims.neg": torch.ops.prims.neg,
    "mul.*NaN or infinite": lambda x: x * torch.inf,
    "leaky_relu.*unbounded": lambda x: F.leaky_relu(x, -torch.inf),
    "real floating-point tensors, but returns torch.int64": lambda x: x.max(2).indices,
    "real floating-point tensors, but returns int": lambda x: (x, 1),
    "empty tensor": lambda x: x[:, :0] + 1,
    "mul": lambda x: x * x.flip(1).sigmoid(),
    "sinh.*no bound": swallowing,
    "bmm": lambda x: x @ x.mT,
    "div": lambda x: 1 + x / x.sum(),
    "exp.*no bound": torch.exp,
    "bound cosh": second_thoughts,
    "sign": torch.sign,
    "layer_norm": lambda x: F.layer_norm(x, (4,), eps=0),
    "bool.*control flow": lambda x: x if x.sum() > 1e9 else -x,
    "item": lambda x: x * min(1.0, 1e9 - x[0, 0, 0].item()),
    "numpy": lambda x: x if x.numpy().max() < 1e9 else 2 * x,
    "tolist": lambda x: x + 0 * x.tolist()[0][0][0],
    "tensor": lambda x: torch.tensor([x[0, 0, 0]]),
    "indices": lambda x: x.gather(2, x.max(2, keepdim=True).indices),
    "_to_copy.*jump": lambda x: x.long().double(),
    "float16": lambda x: x.half().double(),
    "threshold.*jumps": lambda x: F.threshold(x, 1.0, 0.0),
    "softplus.*jumps": lambda x: F.softplus(x, threshold=1),
    "celu.*unbounded": lambda x: F.celu(x, -1.0),
    "hardshrink": F.hardshrink,
    "dropout.*eval": lambda x: F.dropout(x, 1e-9),
    "randn_like.*random": lambda x: x + torch.randn_like(x),
    "mixes.*mean": lambda x: x - x.mean(0),
    "mixes.*size": lambda x: x * len(x),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_operation(message, wrap):
    with pytest.raises(UnsupportedModel, match=message):
        lipschitz(wrap(REFUSED[message]), (2, 4), 0)


@pytest.mark.parametrize("shape", [(2,), (2, 4)])
def test_training_batch_norm_is_refused_with_its_place(shape):
    with pytest.raises(UnsupportedModel, match=r"batch_norm.* 1 \(BatchNorm1d\).*model.eval"):
        lipschitz(nn.Sequential(nn.ReLU(), nn.BatchNorm1d(2)), shape, 0)


def test_state_between_calls_is_refused():
    class Growing(nn.Module):
        gain = 1

        def forward(self, x):
            self.gain += 1
            return self.gain * x

    with pytest.raises(UnsupportedModel, match="state between calls"):
        lipschitz(Growing(), (2,), 0)


def test_a_buffer_named_like_a_singular_vector_is_state_too():
    class Integrating(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("membrane_v", torch.zeros(1, 2))

        def forward(self, x):
            return self.membrane_v.add_(x).clone()

    with pytest.raises(UnsupportedModel, match="state between calls"):
        lipschitz(Integrating(), (2,), 0)


@pytest.mark.parametrize("source", [random, np.random], ids=["python", "numpy"])
def test_a_rare_random_branch_is_refused_and_its_draw_undone(source, wrap):
    source.seed(0)
    first = source.random()
    source.seed(0)
    with pytest.raises(UnsupportedModel, match="random generator"):
        lipschitz(wrap(lambda x: 100 * x if source.random() < 1e-6 else x), (2,), 0)
    assert source.random() == first


def test_nan_weights_are_named():
    model = nn.Sequential(nn.Linear(3, 2))
    model[0].bias.data[1] = torch.nan
    with pytest.raises(ValueError, match=r"0\.bias holds NaN"):
        lipschitz(model, (3,))


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_NODES", "over 5 operations"), ("MAX_ENTRIES", "over 5 values")]
)
def test_a_long_pass_is_refused(limit, message, monkeypatch):
    monkeypatch.setattr(f"numerics.lipschitz_bounds.capture.shadow.{limit}", 5)
    with pytest.raises(UnsupportedModel, match=message):
        lipschitz(nn.Sequential(*[nn.Tanh()] * 9), (1,), 0)


HARMLESS = {
    "a constant read into Python": lambda x: x * MATRIX.new_tensor([2.0]).tolist()[0],
    "a constant's softsign": lambda x: x * F.softsign(torch.ones(1)) * 4,
    "autocast beside float64": torch.autocast("cpu", torch.bfloat16)(lambda x: 2 * x),
    "autocast of a constant": lambda x: (
        x.float() * torch.autocast("cpu", torch.bfloat16)(torch.full)((1,), 2.0)
    ),
    "dropout that drops nothing": lambda x: F.dropout(2 * x, 0.0, training=True),
    "attention on constants": lambda x: (
        x * F.scaled_dot_product_attention(*[torch.full((1, 1, 1, 1), 2.0)] * 3)
    ),
    "an empty piece": lambda x: torch.cat([2 * x, torch.cat([x[:, :0], x[:, :0]], 1)], 1),
    "a constant beside the input": lambda x: x * torch.cat([x[0], x.new_tensor([2])])[-1],
    "softsign": lambda x: 2 * F.softsign(x),
    "a maximum in inference mode": torch.inference_mode()(lambda x: 2 * torch.max(x, x.new_zeros(1))),
    "RReLU in eval mode": lambda x: F.rrelu(x, 1.0, 3.0),
    "the shape alone": lambda x: 2 * x + torch.zeros_like(x),
    "a write beside what is read": lambda x: (y := torch.cat([x, x], 1))[:, :1].add_(y[:, 1:]),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_only_resembles_a_refused_operation_is_bounded(name, wrap):
    assert lipschitz(wrap(HARMLESS[name]), (1,), 0).upper == pytest.approx(2)


def test_an_output_that_is_not_finite_is_named(wrap):
    with pytest.raises(ValueError, match="NaN or infinite values on an ordinary input"):
        lipschitz(wrap(lambda x: 1e300 * x * 1e300), (1,), 0)


@pytest.mark.parametrize(
    ("last", "outputs", "expected"),
    [
        ([[1, 0]], [[1, 1e-9]], True),
        ([[1, 0]], [[1, 1e-5]], False),
        ([[1, 1]], [[1]], False),
        ([[0, 0]], [[0, 1e-8]], True),  # what is left of terms of size 1e6
        ([[0, torch.nan]], [[0, 0]], False),
        ([[0, 0]], [[0, torch.inf]], True),
    ],
)
def test_agreement(last, outputs, expected):
    values = [
        torch.tensor(value, dtype=torch.float64) for value in ([[0, 1e6 * (not last[0][0])]], last, outputs)
    ]
    assert agree(values[:2], values[2]) == expected


def test_nodes_are_named_for_their_module_and_operation():
    layers = lipschitz(nn.Sequential(nn.Tanh(), nn.ReflectionPad1d(1)), (1, 3), 0).layers
    assert [(layer.name, layer.operation) for layer in layers] == [
        ("0 (Tanh)", "tanh"),
        ("output", "rearrange"),
    ]


def test_spectral_normalisation_is_rewound_for_each_comparison():
    torch.manual_seed(0)
    layer = parametrizations.spectral_norm(nn.Linear(4, 4))
    layer.parametrizations.weight.original.data = torch.randn(4, 4)
    assert "next call" in lipschitz(layer, (4,), 0).guarantee


def test_an_output_that_loses_an_axis_for_one_sample(wrap):
    assert lipschitz(wrap(lambda x: 2 * x.squeeze()), (3,), 0).upper == pytest.approx(2)
    with pytest.raises(UnsupportedModel, match="mixes"):
        lipschitz(wrap(lambda x: (x + x.mean(0)).squeeze()), (3,), 0)

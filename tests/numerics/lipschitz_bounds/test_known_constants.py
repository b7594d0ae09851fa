"""Models on which other tools return too little, each with its true constant."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations

from numerics import lipschitz


def holding(layer, weight):
    layer.weight.data = torch.tensor(weight, dtype=layer.weight.dtype).reshape(layer.weight.shape)
    return layer


def linear(weight, **options):
    return holding(nn.Linear(len(weight[0]), len(weight), **options), weight)


def batch_norm():
    layer = holding(nn.BatchNorm1d(1), [2.0])
    layer.running_var.fill_(0.01)
    return layer.eval()


def stale_vectors():
    torch.manual_seed(0)
    layer = parametrizations.spectral_norm(linear([[2.0, 0], [0, 1]], bias=False))
    layer.parametrizations.weight.original.data = torch.tensor([[1.0, 0], [0, 2]])
    layer(torch.zeros(1, 2))
    return layer.eval()


def shifting(mode):
    return holding(nn.Conv1d(1, 1, 3, padding=1, padding_mode=mode), [1.0, 0, 0])


FAULTS = {
    "normalised kernel": (
        lambda: parametrizations.spectral_norm(holding(nn.Conv2d(1, 1, 3, padding=1), [1.0] * 9)),
        (1, 8, 8),
        2.76362,
    ),
    "tiny weight": (lambda: linear([[1e-5]]), (1,), 1e-5),
    "stale vectors": (stale_vectors, (2,), 2),
    "stride": (lambda: holding(nn.Conv1d(1, 1, 3, stride=2), [1.0] * 3), (1, 5), 2),
    "transposed": (lambda: holding(nn.ConvTranspose1d(1, 1, 3, stride=2), [1.0] * 3), (1, 2), 2),
    "zero padding": (lambda: holding(nn.Conv1d(1, 1, 3, padding=1), [-1.0, 2, -1]), (1, 3), 3.41421),
    "reflect padding": (lambda: shifting("reflect"), (1, 4), math.sqrt(2)),
    "replicate padding": (lambda: shifting("replicate"), (1, 4), math.sqrt(2)),
    "circular padding": (lambda: shifting("circular"), (1, 4), 1),
    "depthwise": (lambda: holding(nn.Conv2d(2, 2, 1, groups=2), [0.5, 0.5]), (2, 3, 3), 0.5),
    "batch norm": (batch_norm, (1,), 19.990),
    "layer used twice": (lambda: nn.Sequential(*[linear([[2.0]])] * 2), (1,), 4),
    "overlapping max pool": (lambda: nn.MaxPool1d(2, stride=1), (1, 4), math.sqrt(2)),
    "GELU": (nn.GELU, (1,), 1.128904),
    "SiLU": (nn.SiLU, (1,), 1.099839),
    "Mish": (nn.Mish, (1,), 1.088498),
    "Hardswish": (nn.Hardswish, (1,), 1.5),
    "SELU": (nn.SELU, (1,), 1.758099),
    "no bias": (lambda: linear([[3.0, 4]], bias=False), (2,), 5),
    "zero weights": (lambda: linear([[0.0, 0]]), (2,), 0),
    "half": (lambda: linear([[3.0, 4]]).half(), (2,), 5),
    "bfloat16": (lambda: linear([[3.0, 4]]).bfloat16(), (2,), 5),
}


@pytest.mark.parametrize("name", FAULTS)
def test_true_constant(name, bound):
    build, shape, constant = FAULTS[name]
    bracket = bound(build(), shape, 0.3, tolerance=2e-3)
    assert bracket.upper == pytest.approx(constant, rel=1e-5, abs=0)
    assert bracket.lower == pytest.approx(constant, rel=1e-2, abs=0)


def test_skip_connection(bound, wrap):
    bracket = bound(wrap(lambda x: x + torch.relu(x)), (3,))
    assert (bracket.lower, bracket.upper) == pytest.approx((2, 2))


def test_old_spectral_norm_after_loading(bound):
    def build(weight):
        return nn.utils.spectral_norm(linear([[weight]], bias=False)).eval()

    layer = build(3.0)
    layer.load_state_dict(build(3.0).state_dict())
    assert layer.weight.item() == 3
    bracket = bound(layer, (1,), twin=build(3.0).double())
    assert (bracket.lower, bracket.upper) == pytest.approx((1, 1))
    assert layer.weight.item() == 3


@pytest.mark.parametrize("scales", [(1e-120, 1e-20), (1e120, 1e20), (1e-200, 1e200), (1e200, 1e-200)])
def test_extreme_weights(scales, bound):
    first, second = (linear([[scale]], bias=False, dtype=torch.float64) for scale in scales)
    bracket = bound(nn.Sequential(first, nn.LeakyReLU(-3.0), second), (1,))
    assert (bracket.lower, bracket.upper) == pytest.approx([3 * math.prod(scales)] * 2, rel=1e-6, abs=0)


def test_a_slope_whose_square_underflows(bound):
    model = nn.Sequential(linear([[1e150]], bias=False, dtype=torch.float64), nn.LeakyReLU(1e-170))
    bracket = bound(model, (1,), center=[-5.0], radius=1.0, tolerance=0)
    assert bracket.upper == pytest.approx(1e-20, rel=1e-6, abs=0)


def test_a_derivative_that_overflows_leaves_the_global_slopes():
    model = nn.Softplus(threshold=2000)
    assert lipschitz(model, (1,), 0, center=[900.0], radius=1.0).upper == pytest.approx(1)


def test_cancellation_is_not_taken_for_slope(bound, wrap):
    assert bound(wrap(lambda x: (x + 1e9) - 1e9), (1,)).upper == pytest.approx(1)


def test_constant_output(bound, wrap):
    assert bound(wrap(torch.ones_like), (3,)).upper == 0


@pytest.mark.parametrize(
    ("function", "constant"),
    [
        (lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), 2),
        (lambda x: F.max_pool2d(x, 2, 1, dilation=2), 2),
        (lambda x: F.max_pool2d(x, 2), 1),
        (lambda x: F.adaptive_max_pool2d(x, (2, 1)), 2**0.5),
        (lambda x: x.min(-1).values, 1),
        (lambda x: torch.maximum(x, -3 * x), 10**0.5),
        (torch.inference_mode()(lambda x: torch.max(x, 1e3 * (x - 1e4))), 1e3),
        (torch.inference_mode()(F.softsign), 1),
        (lambda x: x.clamp(min=1.5e307), 1),
        (lambda x: (torch.tensor(x) + x.new_tensor(x) + torch.asarray(x, copy=True) - 1e4).relu(), 3),
        (lambda x: torch.minimum(2 * x, torch.ones_like(x)), 2),
        (lambda x: F.prelu(x, x.new_tensor([-4.0])), 4),
        (lambda x: F.leaky_relu_(x + 0, 6.0), 6),
        (lambda x: F.elu(x, -2.5), 2.5),
        (lambda x: F.rrelu(x, 2.0, 4.0), 3),
        (lambda x: F.hardsigmoid(x, inplace=True), 1 / 6),
        (lambda x: F.logsigmoid(x).clamp(-3, 2).sigmoid(), 1 / 4),
    ],
)
@pytest.mark.filterwarnings("ignore:To copy construct", "ignore:torch.asarray")
def test_nonlinear_functions(function, constant, bound, wrap):
    assert bound(wrap(function), (1, 5, 5)).upper == pytest.approx(constant, rel=0.06)

import pytest
import torch
import torch.nn.functional as F

torch.manual_seed(0)


MATRIX = torch.randn(4, 4, dtype=torch.float64)


def through_a_view(x):
    y = x.clone()
    y[:, :, 1:].mul_(5)
    y.transpose(1, 2)[:, 0] += x[:, 0, :2]
    return y


def into_a_buffer(x):
    out = torch.zeros(len(x), 3, 4, dtype=x.dtype)
    out[:, :2] = 3 * x
    out[:, 2] = x[:, 0]
    return out


def through_data(x):
    y = x + 0
    y.data.mul_(7)
    return y


def with_out(x):
    out = torch.empty_like(x)
    torch.mul(x.detach(), 3, out=out)
    return out


def augmented_assignment(x):
    y = x.clone()
    y[:, :, 1:3] += y[:, :, :1]
    y[:, :1] *= 2
    return y


LINEAR = {
    "augmented assignment": augmented_assignment,
    "resampling in inference mode": torch.inference_mode()(
        lambda x: F.interpolate(F.interpolate(x, scale_factor=2), size=5, mode="linear")
    ),
    "view": through_a_view,
    "buffer": into_a_buffer,
    "data": through_data,
    "out": with_out,
    "detach": lambda x: x + 2 * x.detach(),
    "inference mode": torch.inference_mode()(lambda x: F.linear(x.mT.reshape(-1, 2, 4), MATRIX).flatten(1)),
    "input in place": lambda x: x.mul_(3).add_(x),
    "left product": lambda x: MATRIX @ x.mT,
    "vector product": lambda x: x @ MATRIX[0],
    "einsum": lambda x: torch.einsum("bci,cio->bco", x, MATRIX.view(2, 4, 2)),
    "addmm": lambda x: torch.addmm(x[:, 0], x[:, 1], MATRIX, beta=2, alpha=-3),
    "alpha": lambda x: torch.sub(1 - x, x.flip(2), alpha=4) / 0.3,
    "broadcast": lambda x: x[:, :1] + MATRIX[:3],
    "centring": lambda x: x - x.mean(-1, keepdim=True),
    "repeats": lambda x: torch.cat([x, x.repeat(1, 2, 1), x[:, [0, 0]]], 1),
    "unfold": lambda x: F.unfold(x[:, None], 2, padding=1),
    "mask": lambda x: torch.where(MATRIX[:2] > 0, 2 * x, 1.0).masked_fill(MATRIX[2:] > 1, 3),
    "constant pad": lambda x: F.pad(x, (2, -1), value=5.0),
    "sum": lambda x: x.sum((1, 2)),
    "lerp": lambda x: torch.lerp(x, x.roll(1, 2), 3.0),
}


@pytest.mark.parametrize("name", LINEAR)
def test_linear_functions_are_exact(name, bound, wrap):
    model = wrap(LINEAR[name])
    basis = torch.cat([torch.zeros(1, 8), torch.eye(8)]).double().view(9, 2, 4)
    outputs = model(basis).reshape(9, -1)
    norm = float(torch.linalg.matrix_norm(outputs[1:] - outputs[0], 2))
    bracket = bound(model, (2, 4))
    assert (bracket.lower, bracket.upper) == pytest.approx((norm, norm), rel=1e-4)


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

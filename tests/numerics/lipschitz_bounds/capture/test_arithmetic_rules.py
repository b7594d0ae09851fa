import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.graph.nodes import evaluate
from numerics.lipschitz_bounds.upper.fourier import fits_per_frequency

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
    "addmm of constants": lambda x: torch.addmm(
        x[:, 0], MATRIX[:1, :1].expand(len(x), 1), MATRIX[:1], beta=2
    ),
    "addmm from the left": lambda x: torch.addmm(MATRIX[:, :1], MATRIX, x[:, 0].T, alpha=3).T,
    "addmm onto the input": lambda x: torch.addmm(x[:, 0], x[:, 1], MATRIX),
    "constant first": lambda x: MATRIX[0] * x,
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


def test_a_reshaped_image_is_laid_out_for_the_bounds_per_frequency(graph_of):
    graph = graph_of(lambda x: F.conv1d(x.view(-1, 2, 4), MATRIX[None, :2]), (8,))
    assert fits_per_frequency(graph, len(graph) - 1)


def test_a_maximum_with_a_constant_is_a_hinge(graph_of):
    graph = graph_of(lambda x: torch.maximum(x, MATRIX[0]), (4,))
    assert all(node.fits_densely(4) for node in graph[1:])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.minimum(x, -3 * x),
        lambda x: torch.maximum(x, -3 * x),
        lambda x: torch.minimum(MATRIX[0], x),
    ],
)
def test_extremes_compute_what_the_model_does(function, graph_of):
    assert torch.allclose(evaluate(graph_of(function, (4,)), MATRIX.flip(0))[-1], function(MATRIX.flip(0)))

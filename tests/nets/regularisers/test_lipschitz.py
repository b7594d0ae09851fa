import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn

import numerics
from nets import MLP
from nets.regularisers import LipschitzBound


def bound(model, shape):
    return LipschitzBound(model, shape, beta=1).log_bound().exp().item()


def test_one_layer_is_bounded_closely(layer_and_shape, operator_norm):
    layer, shape = layer_and_shape
    exact = operator_norm(layer, shape)
    assert exact * (1 - 1e-12) <= bound(layer, shape) < 2.2 * exact


def test_a_convolution_gives_its_operator_norm_and_not_its_kernels():
    layer = nn.Conv2d(1, 1, 3)
    nn.init.ones_(layer.weight)
    assert bound(layer, (1, 8, 8)) == pytest.approx(9)


@pytest.mark.parametrize("seed", range(5))
def test_it_lies_between_every_activation_pattern_and_the_product_of_norms(seed):
    torch.manual_seed(seed)
    net = MLP([2, 4, 3, 2]).double()
    first, second, third = (layer.weight.detach().numpy() for layer in net.linears)
    worst = max(
        np.linalg.norm(third * on[4:] @ second * on[:4] @ first, 2)
        for on in itertools.product((0, 1), repeat=7)
    )
    assert worst <= bound(net, (2,)) < math.prod(np.linalg.norm(w, 2) for w in (first, second, third))


def test_it_equals_the_published_recursion_in_value_and_gradient(assert_same):
    net = MLP([3, 5, 4, 2]).double()
    metric = torch.eye(3).double()
    for layer in net.linears:
        image = layer.weight @ metric.inverse() @ layer.weight.T
        top = torch.linalg.eigvalsh(image)[-1]
        metric = 2 / top * torch.eye(len(image)) - image / top**2
    assert_same(LipschitzBound(net, (3,), beta=0.5)(), 0.5 * top.sqrt().log1p(), net)


def test_the_gradient_of_a_convolution_matches_finite_differences():
    model = nn.Sequential(nn.Conv2d(2, 3, 3), nn.ReLU(), nn.Conv2d(3, 2, (1, 2))).double()
    penalty, weight = LipschitzBound(model, (2, 6, 5), beta=1), model[0].weight
    before, direction = penalty(), torch.randn_like(weight)
    slope = (torch.autograd.grad(before, weight)[0] * direction).sum().item()
    weight.data += 1e-7 * direction
    assert (penalty() - before).item() / 1e-7 == pytest.approx(slope, rel=1e-4)


def test_a_layer_that_runs_twice_counts_twice():
    layer = nn.Linear(1, 1)
    nn.init.constant_(layer.weight, 3)
    assert bound(nn.Sequential(layer, nn.ReLU(), layer), (1,)) == pytest.approx(9)


def stack():
    torch.manual_seed(0)
    norm = nn.BatchNorm1d(4)
    norm.running_var.uniform_(0.2, 2)
    return nn.Sequential(
        *(nn.Conv1d(2, 4, 3, padding=1), norm, nn.ReLU(inplace=True)),
        *(
            nn.ConvTranspose1d(4, 4, 3, padding=2, dilation=2, groups=2),
            nn.LeakyReLU(0.1),
            nn.Conv1d(4, 2, 2),
        ),
    ).eval()


def certified(model, shape):
    return numerics.lipschitz(model, shape, 0.3, reproducible=True).upper


def dense():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 9), nn.Tanh(), nn.Linear(9, 9), nn.Tanh(), nn.Linear(9, 2))


def circular():
    torch.manual_seed(0)
    first, second = (nn.Conv1d(a, b, 3, padding=1, padding_mode="circular") for a, b in ((2, 4), (4, 2)))
    return nn.Sequential(first, nn.ReLU(), second)


def shuffled():
    torch.manual_seed(0)
    return nn.Sequential(nn.PixelUnshuffle(2), nn.Conv2d(4, 4, (1, 3)), nn.PixelShuffle(2))


@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
@pytest.mark.parametrize(("kernel", "stride"), [(4, 2), ((3, 5), (2, 3)), (1, 2), (2, 2)])
def test_a_stride_counts_by_its_phases(kind, kernel, stride):
    torch.manual_seed(0)
    layer = kind(2, 2, kernel, stride, bias=False)
    side = 24 if kind is nn.Conv2d else 10
    matrix = layer(torch.eye(2 * side**2).view(-1, 2, side, side)).flatten(1)
    ratio = LipschitzBound(layer, (2, None, None), target=1).log_bound().exp() / torch.linalg.norm(matrix, 2)
    assert 1 - 1e-5 < ratio < 1.04


@pytest.mark.parametrize(
    ("build", "shape"),
    [(stack, (2, None)), (dense, (3,)), (circular, (2, None)), (shuffled, (1, None, None))],
)
def test_with_a_target_the_bound_is_the_certifiers(build, shape):
    model = build()
    penalty = LipschitzBound(model, shape, target=100)
    for _ in range(3):
        penalty.project_()
    assert 0.995 < penalty.log_bound().exp() / certified(model, shape) < 1.02


def test_the_bounds_of_runs_multiply():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(1, 2, 3, 2), nn.ReLU(), nn.Conv1d(2, 2, 2), nn.Flatten(), nn.Linear(6, 1))
    parts = [certified(model[0], (1, None)), certified(model[2], (2, None)), certified(model[4], (6,))]
    assert LipschitzBound(model, (1, 9), target=1).log_bound().exp() >= math.prod(parts)


def test_training_rests_just_below_the_target():
    """The loss asks for a gain of 3."""
    model = stack()
    penalty = LipschitzBound(model, (2, None), target=0.99)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for inputs in torch.randn(150, 8, 2, 9):
        optimiser.zero_grad()
        ((model(inputs) - 3 * inputs[..., 1:]).square().mean() + penalty()).backward()
        optimiser.step()
    assert 0.85 < certified(model, (2, None)) < 1.05
    model[-1].weight.data *= 2
    penalty.project_()
    assert 0.95 < certified(model, (2, None)) <= 0.99


def test_its_state_resumes_and_only_training_moves_it():
    model = stack()
    first, second = (LipschitzBound(model, (2, 8), target=0.1) for _ in range(2))
    first()
    second.load_state_dict(first.state_dict())
    with torch.no_grad():
        second()
    assert first() == second()


class Residual(nn.Sequential):
    def forward(self, x):
        return x - super().forward(x)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Residual(nn.Conv1d(1, 1, 1)), "a skip"),
        (nn.Sequential(nn.Conv1d(1, 1, 1), nn.GELU()), "gelu is no activation"),
        (nn.Sequential(nn.Conv1d(1, 1, 1), nn.LeakyReLU(2)), "leaky_relu is no activation"),
        (nn.Sequential(nn.Conv1d(1, 1, 1), nn.ReLU(), nn.BatchNorm1d(1)), "at once"),
        (nn.Conv1d(1, 1, 3, padding=1, padding_mode="reflect"), "by reflect"),
        (nn.Conv1d(1, 1, 3, padding=2, padding_mode="circular"), "changes the size"),
    ],
)
def test_a_target_is_refused_where_the_bound_would_not_hold(model, message):
    with pytest.raises(ValueError, match=message):
        LipschitzBound(model, (1, 4), target=1)


@pytest.mark.parametrize("options", [{}, {"target": 0}, {"target": math.nan}])
def test_it_needs_a_weight_or_a_target(options):
    with pytest.raises(ValueError, match="target"):
        LipschitzBound(nn.Linear(1, 1), (1,), **options)

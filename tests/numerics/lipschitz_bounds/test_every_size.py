"""Bounds for images, against dense Jacobians at several sizes."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from torch import nn

from numerics import lipschitz
from numerics.lipschitz_bounds import Certificate, InvalidCertificate, recheck, sizing

OPEN = (1, None, None)
BLUR = torch.full((1, 1, 3, 3), 1 / 9, dtype=torch.float64)


def convolution(mode="zeros", **options):
    return nn.Conv1d(2, 2, 3, **{"padding": 1} | options, padding_mode=mode)


LAYERS = [
    convolution,
    lambda: convolution("circular"),
    lambda: convolution("reflect"),
    lambda: convolution("replicate"),
    lambda: convolution(padding=2, dilation=2),
    lambda: nn.ConvTranspose1d(2, 2, 3, padding=1),
    lambda: nn.Sequential(convolution(padding=2), convolution(padding=0)),
    lambda: nn.Sequential(convolution(stride=2), nn.ConvTranspose1d(2, 2, 4, 2, 1)),
    lambda: nn.Sequential(convolution("circular", stride=2), nn.Upsample(scale_factor=2)),
    lambda: nn.Sequential(nn.AvgPool1d(2), convolution(), nn.Upsample(scale_factor=2, mode="linear")),
    lambda: nn.Sequential(nn.Upsample(scale_factor=2), convolution(), nn.MaxPool1d(2)),
]
JOINS = [lambda x, f: f(x), lambda x, f: x - f(x), lambda x, f: f(x - f(x)) + x.roll(1, 2)]
# Slopes near 1 leave the model nearly linear, so that a fault in the borders or the phases shows.
ACTIVATIONS = [nn.Identity, nn.ReLU, lambda: nn.LeakyReLU(0.9)]


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(st.tuples(*map(st.sampled_from, (LAYERS, JOINS, ACTIVATIONS))), min_size=1, max_size=2),
    st.integers(0, 999),
)
def test_random_architectures(bound, wrap, steepest, plan, seed):
    torch.manual_seed(seed)
    model = nn.Sequential(*(wrap(join, nn.Sequential(layer(), bend())) for layer, join, bend in plan))
    bracket = bound(model, (2, None))
    for length in (2, 4, 6, 40):
        assert steepest(model, torch.randn(1, 2, length).double()) <= bracket.upper
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)


def step(x, stride=1):
    blurred = F.conv2d(x, BLUR, padding=1, stride=stride)
    return x - stride**2 * F.conv_transpose2d(blurred, BLUR, None, stride, 1, stride - 1)


def circular_identities():
    layers = [nn.Conv2d(1, 1, 3, padding=1, padding_mode="circular") for _ in range(3)]
    for layer in layers:
        nn.init.dirac_(layer.weight)
    return nn.Sequential(*layers)


@pytest.mark.parametrize("shape", [OPEN, (1, 40, 40)])
@pytest.mark.parametrize("function", [step, lambda x: step(x, 2), circular_identities().double()])
def test_constants_of_one(function, shape, bound, wrap):
    assert 0.99 < bound(wrap(lambda x: function(x)), shape, 1, tolerance=0.02).upper < 1.02


def test_a_peak_between_the_frequencies_is_covered(bound, wrap):
    """cos(w) + sin(2 w) peaks at no rational multiple of pi."""
    kernel = torch.tensor([[[0.5, 0.3, 0, 0.9, -0.6]]], dtype=torch.float64)
    peak = float(torch.fft.rfft(kernel, 1 << 16).abs().max())
    model = wrap(lambda x: 2 * F.conv1d(x, kernel / 2))
    assert peak <= bound(model, (1, None), 0.3, tolerance=0).upper <= 1.0001 * peak


def test_a_fixed_axis_beside_an_open_one(bound):
    bracket = bound(nn.Conv2d(1, 1, 3), (1, None, 8))
    assert "(1, None, 8) that the model takes, at every size from (1, 3, 8) on" in bracket.guarantee


def test_a_large_image_is_bounded_as_one_of_any_size(bound, wrap, monkeypatch):
    monkeypatch.setattr(sizing, "COSTLY_PASS", 0)
    model = wrap(step)
    bracket = bound(model, (1, 100, 130), 1, tolerance=0.01)
    assert bracket.certificate.metadata["pictured_axes"] == [1, 2]
    assert 0.99 < bracket.lower < recheck(model, bracket.certificate) < 1.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"least_shape": [1, 2]}, "only from the shape"),
        ({"least_shape": [2, 3]}, "none of"),
        ({"pictured_axes": []}, "do not fit"),
        ({"pictured_axes": [1, 1]}, "do not fit"),
        ({"pictured_axes": 1}, "do not fit"),
        ({"regions": [["fourier", 0, 3]]}, "fixed size"),
        ({"regions": [["dense", 0, 3]]}, "dense region"),
        ({"regions": [["stencils", 0, 3, [], 0]]}, "no torus"),
        ({"regions": [["stencils", 0, 3, [], 2]]}, "too short"),
        ({"regions": [["stencils", 0, 3, [], 16.5]]}, "whole numbers"),
        ({"regions": [["stencils", 0, 3, [], 1 << 30]]}, "points"),
    ],
)
def test_a_certificate_does_not_stretch(change, message, bound):
    model = nn.Sequential(nn.Conv1d(1, 2, 3), nn.ReLU(), nn.Conv1d(2, 1, 1))
    metadata = {"format": 3, "kind": "graph", "input_shape": [1, None], "least_shape": [1, 3], "radius": None}
    metadata |= {"upper": math.inf, "pictured_axes": [1], "levels": [0, 0], "regions": []}
    arrays = {"multipliers_0": torch.ones(2).numpy()}
    assert recheck(model, Certificate(metadata, arrays)) < math.inf
    with pytest.raises(InvalidCertificate, match=message):
        recheck(model, Certificate(metadata | change, arrays))


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [(OPEN, {"center": [0.0], "radius": 1}, "fixes the size"), ((None,) * 4, {}, "too many open axes")],
)
def test_bad_arguments(shape, options, message):
    with pytest.raises(ValueError, match=message):
        lipschitz(nn.ReLU(), shape, **options)

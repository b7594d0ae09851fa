import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations

from numerics.lipschitz_bounds import UnsupportedModel

torch.manual_seed(0)


LAYERS = [
    (nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False), (1, 6, 5)),
    (nn.AvgPool2d(2, 1, 1, divisor_override=1), (1, 4, 3)),
    (nn.AvgPool1d(3, 2, ceil_mode=True), (2, 6)),
    (nn.AvgPool3d(2, 1), (1, 3, 3, 3)),
    (nn.AdaptiveAvgPool2d((3, 7)), (1, 5, 4)),
    (nn.AdaptiveAvgPool2d(1), (2, 3, 3)),
    (nn.Upsample(scale_factor=1.7, mode="nearest"), (1, 3, 3)),
    (nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True), (1, 3, 4)),
    (nn.Upsample(scale_factor=3, mode="bicubic"), (1, 4, 3)),
    (nn.Upsample(scale_factor=2, mode="trilinear"), (1, 2, 2, 3)),
    (nn.PixelShuffle(2), (4, 2, 2)),
    (nn.Conv2d(2, 2, (4, 2), padding="same", dilation=(1, 2), padding_mode="circular"), (2, 4, 4)),
    (nn.Conv1d(2, 4, 4, padding="same", groups=2), (2, 6)),
    (nn.Conv3d(1, 2, 2, stride=(1, 2, 1), padding=1, padding_mode="replicate"), (1, 2, 3, 2)),
    (nn.ConvTranspose2d(2, 2, 3, 2, 1, 1, groups=2, dilation=2), (2, 3, 3)),
    (parametrizations.weight_norm(nn.Linear(3, 2)), (4, 3)),
    (parametrizations.orthogonal(nn.Linear(3, 3)), (3,)),
    (nn.Sequential(nn.Dropout(), nn.InstanceNorm1d(2, track_running_stats=True)), (2, 3)),
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("layer", "shape"), LAYERS, ids=lambda value: type(value).__name__)
def test_linear_layers_are_exact(layer, shape, bound, steepest):
    norm = steepest(layer.eval(), torch.zeros(1, *shape, dtype=torch.float64))
    assert norm <= bound(layer, shape).upper <= norm * 1.0001


@pytest.mark.parametrize(
    ("function", "overlap"),
    [
        (lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), 4),
        (lambda x: F.max_pool2d(x, 2, 2, 1), 1),
        (lambda x: F.adaptive_max_pool2d(x, (3, 1)), 2),
        (lambda x: x.amax(2), 1),
        (lambda x: x.max(), 1),
    ],
)
def test_maxima_have_their_windows(function, overlap, graph_of):
    """Capture has compared the windows with the operation."""
    assert graph_of(function, (1, 5, 5))[-1].factors({}) == pytest.approx([overlap**0.5])


def test_a_window_of_padding_only_is_refused(graph_of):
    with pytest.raises(UnsupportedModel, match="padding only"):
        graph_of(lambda x: F.max_pool1d(x, 2, 1, 1, dilation=2), (1, 1))


def test_an_axis_has_its_spectral_norm(graph_of):
    (linear,) = graph_of(lambda x: F.interpolate(x, size=7, mode="linear"), (1, 3))[-1].terms
    assert min(linear.norm(0)) == pytest.approx(float(torch.linalg.matrix_norm(linear.matrix(), 2)))

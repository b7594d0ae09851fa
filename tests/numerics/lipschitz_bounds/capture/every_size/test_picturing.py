"""The graph of one pixel is the model at every size, or the model is refused."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from numerics import UnsupportedModel, lipschitz
from numerics.lipschitz_bounds.capture.every_size import picturing
from numerics.lipschitz_bounds.capture.every_size.picturing import pictured
from numerics.lipschitz_bounds.capture.every_size.spatial_rules import Image, maximised
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.core.scope import Box

torch.manual_seed(0)
KERNEL = torch.randn(4, 4, 3, 2, dtype=torch.float64)
MATRIX = KERNEL[:, :, 0, 0].clone()
OPEN = (4, None, None)


def grouped(x):
    batch, channels, height, width = x.shape
    return x.view(batch, 2, channels // 2, height, width).amax(2)


def in_place(x):
    y = F.conv2d(x, KERNEL, padding="same")
    y += x
    y[:, :2] = 3 * x[:, 2:]
    return y.relu_()


def with_a_constant_channel(x):
    level = torch.ones(len(x), 1, x.size(2), x.size(-1))
    return F.conv2d(torch.cat([x[:, :3], level], 1), KERNEL, padding=1)


def with_equal_sizes(x):
    y = F.conv2d(x, KERNEL, padding="same")
    assert y.shape == x.shape
    assert y.shape[2] + 1 != x.shape[2]
    return F.pad(y, (0, 1 - (y.shape[3] - x.shape[3]), 0, 0))[..., : -x.shape[2] * -1, : 2 + x.shape[3] - 2]


ALIKE = {
    "convolution": lambda x: F.conv2d(x, KERNEL, MATRIX[0], (2, 3), (1, 2), (2, 1)),
    "by keyword": lambda x: F.conv2d(input=x, weight=KERNEL, padding="valid"),
    "groups": lambda x: F.conv2d(x, KERNEL[:, :2], groups=2, padding="same", dilation=3),
    "transposed": lambda x: F.conv_transpose2d(x, KERNEL[:, :3], None, (2, 3), 1, (1, 0), 2, (1, 2)),
    "zeros": lambda x: F.pad(x, (2, -1, 0, 3)),
    "one axis": lambda x: F.pad(x, (2, 1)),
    "reflect": lambda x: F.pad(x, (2, 1, 0, 3), "reflect"),
    "replicate": lambda x: F.pad(x, (2, 1, 0, 3), "replicate"),
    "circular": lambda x: F.pad(x, (2, 1, 0, 3), "circular"),
    "roll": lambda x: x.roll((1, -4), (2, -1)).roll(1, 1),
    "slices": lambda x: x[:, 1:, 1:-2, 2::3],
    "a slice after None": lambda x: x[:, None, [0, 2], 1:],
    "average": lambda x: F.avg_pool2d(x, 3, 2, 1),
    "divisor": lambda x: F.avg_pool2d(x, (2, 1), divisor_override=3, count_include_pad=False),
    "maximum": lambda x: F.max_pool2d(x, 3, 2, 1),
    "shuffles": lambda x: F.pixel_unshuffle(F.pixel_shuffle(x, 2).roll(1, 2), 2),
    "unshuffle": lambda x: F.pixel_unshuffle(x, 3),
    "nearest": lambda x: F.interpolate(x, scale_factor=(3, 2)),
    "bilinear": lambda x: F.interpolate(x, size=(2 * x.shape[2], x.shape[3] * 3), mode="bilinear"),
    "bicubic": lambda x: F.interpolate(x, scale_factor=2, mode="bicubic"),
    "channels last": lambda x: F.linear(x.permute(0, 2, 3, 1), MATRIX).tanh(),
    "einsum": lambda x: torch.einsum("oc,bchw->bohw", MATRIX, x),
    "inference mode": torch.inference_mode()(lambda x: (x.movedim(1, -1) @ MATRIX).relu_()),
    "batch norm": lambda x: F.batch_norm(x, MATRIX[0], MATRIX[1].abs()),
    "prelu": lambda x: F.prelu(x, MATRIX[0]),
    "grouped": grouped,
    "in place": in_place,
    "constant channel": with_a_constant_channel,
    "equal sizes": with_equal_sizes,
    "two outputs": lambda x: (x.sum(1), x.mT[:, :2].relu()),
    "skip": lambda x: x + F.interpolate(F.avg_pool2d(x, 2), scale_factor=2),
}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", ALIKE)
def test_the_graph_is_the_model_at_other_sizes_too(name, picture_of, monkeypatch):
    monkeypatch.setattr(picturing, "EXTRA_LENGTHS", (0, 1, 2, 5, 30))
    picture = picture_of(ALIKE[name], OPEN)
    x = torch.randn(picture.shape_from([17, 22]), dtype=torch.float64)
    outputs = ALIKE[name](x[None].clone())
    outputs = outputs if isinstance(outputs, tuple) else [outputs]
    expected = torch.cat([output.flatten() for output in outputs]).sort().values
    assert torch.allclose(picture.values(picture.graph, x)[-1][0].sort().values, expected)


def swallowing(x):
    try:
        return x * (x.shape[2] > 64)
    except Exception:
        return x


def through_an_alias(x):
    y = x.permute(0, 2, 3, 1).contiguous()
    y.clamp_(max=1e4)
    return x


def through_itself(x):
    y = x.contiguous()
    y.clamp_(max=1e4)
    return x


def through_a_crop(x):
    x[..., 1:].clamp_(max=1e4)
    return x


def through_data(x):
    x.data.clamp_(max=1e4)
    return x


def to_a_part(x):
    x[..., 64:] = 0
    return x


def summed_into_a_given_tensor(x):
    sums = x.new_zeros((len(x), x.shape[2], 1))
    torch.bmm(x[:, 0], x.new_ones((len(x), x.shape[3], 1)), out=sums)
    return (x[:, 0] + sums - 1e4).relu()


@torch.overrides.wrap_torch_function(lambda x: (x,))
def opaque(x):
    return x * (1 + (x.shape[2] > 64))


SIZE = "depends on the image's size"
MIXES = "mixes the positions"
FIXED = "axes of a fixed length"
# None of these shows at the sizes that capture tries, so each must be refused for what it is.
UNLIKE = [
    (lambda x: 2 * x if x.shape[-1] > 64 else x, SIZE),
    (lambda x: 2 * x if x.size(2) == 100 else x, SIZE),
    (lambda x: 2 * x if x.shape[2] == x.shape[3] else x, SIZE),
    (lambda x: 2 * x if x.shape[2] == x.shape[2] // 2 * 2 else x, SIZE),
    (lambda x: 2 * x if x.shape[2] % 97 else x, SIZE),
    (lambda x: 2 * x if x.shape[2].bit_length() > 6 else x, SIZE),
    (lambda x: 2 * x if x.stride(2) > 64 else x, SIZE),
    (lambda x: {100: 2}.get(x.shape[2], 1) * x, SIZE),
    (lambda x: x * math.sqrt(x.shape[2]), SIZE),
    (lambda x: x * (x.shape[2] * x.shape[2]), SIZE),
    (lambda x: x * x.shape[2], SIZE),
    (lambda x: x / x.numel(), SIZE),
    (lambda x: x.view(x.numel()), SIZE),
    (lambda x: x[:, : x.shape[2]], SIZE),
    (lambda x: x.movedim(2, 0) * len(x.movedim(2, 0)), SIZE),
    (lambda x: x * (x.shape[2] // 5000), "4,096"),
    (swallowing, SIZE),
    (lambda x: F.pad(x, (0, x.shape[3] % 8)), SIZE),
    (lambda x: x.roll(x.shape[3] // 2, 3), SIZE),
    (lambda x: x - x.mean((2, 3), keepdim=True), MIXES),
    (lambda x: x - x.mean(), MIXES),
    (lambda x: x.flip(3), MIXES),
    (lambda x: x.narrow(3, 0, 1).expand_as(x), MIXES),
    (lambda x: x.repeat(1, 1, 1, 2), MIXES),
    (lambda x: x[..., None] + x[..., None, :], MIXES),
    (lambda x: x[..., [0]] + x, MIXES),
    (lambda x: x.squeeze(), MIXES),
    (lambda x: x.flatten(2), MIXES),
    (lambda x: x.reshape(1, x.shape[2], x.shape[3], 4), MIXES),
    (lambda x: x.reshape(1, 4, x.shape[3], x.shape[2]), MIXES),
    (lambda x: x.view(1, -1, x.shape[2] // 2, x.shape[3]), MIXES),
    (lambda x: x @ torch.ones_like(x).mT, MIXES),
    (summed_into_a_given_tensor, MIXES),
    (lambda x: F.instance_norm(x), MIXES),
    (lambda x: F.adaptive_avg_pool2d(x, 64), MIXES),
    (lambda x: torch.ops.prims.neg(x), "cannot be followed"),
    (lambda x: x + x.mT, "fails on images"),
    (lambda x: x * torch.ones(11, 13), "fails on images"),
    (lambda x: x[..., :64], "must stop"),
    (lambda x: x[..., : x.shape[2]], "must stop"),
    (lambda x: x[..., : x.shape[3] + 1], "must stop"),
    (lambda x: x[..., -64:], "must start"),
    (lambda x: x[..., x.shape[3] // 2 :], "must start"),
    (lambda x: x[..., :: x.shape[3]], "must start"),
    (to_a_part, "writes to a part"),
    (through_an_alias, "share its memory"),
    (through_itself, "share its memory"),
    (through_a_crop, "share its memory"),
    (through_data, "cannot be followed"),
    (opaque, "cannot be followed"),
    (lambda x: F.interpolate(x, size=(64, 64)), "whole factors"),
    (lambda x: F.interpolate(x, size=x.shape[:1:-1]), "whole factors"),
    (lambda x: F.interpolate(x, scale_factor=1.001), "whole factors"),
    (lambda x: F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True), "align_corners"),
    (lambda x: F.interpolate(x, scale_factor=2, mode="bilinear", antialias=True), "antialias"),
    (lambda x: F.interpolate(x[:, None], scale_factor=2), "fixed axes"),
    (lambda x: F.avg_pool2d(x, 2, ceil_mode=True), "ceil_mode"),
    (lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), "count_include_pad"),
    (lambda x: F.max_pool2d(x, 2, dilation=2), "dilation"),
    (lambda x: F.pad(x, (1, 1), value=1e-12), "only zeros"),
    (lambda x: F.pad(x, (0, 0, 0, 0, 1, 1)), "only zeros"),
    (lambda x: F.pad(x, (-1, 1, 0, 0), "replicate"), "only zeros"),
    (lambda x: F.pad(x, (True, 1)), SIZE),
    (lambda x: F.avg_pool2d(x, (2, torch.tensor(2))), SIZE),
    (lambda x: F.avg_pool2d(x, (2, 2, 2)), FIXED),
    (lambda x: F.conv2d(x, KERNEL[..., None]), FIXED),
    (lambda x: F.lp_pool2d(x, 4, 2), "order 2"),
    (lambda x: x.roll(1), "flattened"),
    (lambda x: x.roll((1, 1), (1, 2)), FIXED),
    (lambda x: F.conv1d(x[0], KERNEL[..., 0]), FIXED),
    (lambda x: F.conv2d(torch.cat([x, x]), KERNEL), FIXED),
    (lambda x: F.conv2d(x, x), "is an image"),
    (lambda x: F.conv2d(x.mT, KERNEL), "in their order"),
    (lambda x: x + F.conv2d(torch.ones_like(x), KERNEL, padding="same"), "constant image"),
    (lambda x: x + torch.zeros(1, 1, 1, x.shape[3] % 2), "does not grow"),
    (lambda x: x + F.avg_pool2d(x, 2), "do not agree"),
    (lambda x: (x, x[..., 1:]), "images of one size"),
    (lambda x: (x, MATRIX), "images of one size"),
    (lambda x: (x, torch.zeros(1, x.shape[2])), "images of one size"),
    (lambda x: x - x.mean(0), "mixes the samples"),
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("function", "reason"), UNLIKE)
def test_what_may_differ_between_sizes_is_refused(function, reason, picture_of):
    with pytest.raises(UnsupportedModel, match=reason):
        picture_of(function, OPEN)


def doubled(x):
    return 2 * x


def width_of(x) -> int:
    return x.size(3)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_refused(picture_of):
    with pytest.raises(UnsupportedModel, match="TorchScript can read"):
        lipschitz(torch.jit.script(nn.ReLU()), OPEN, 0)
    scripted = torch.jit.script(doubled)
    with pytest.raises(UnsupportedModel, match="Python's sight"):
        picture_of(lambda x: x * (1 + (scripted(x).shape[3] > 64)), OPEN)
    measure = torch.jit.script(width_of)
    with pytest.raises(UnsupportedModel, match="does not do the same at every size"):
        picture_of(lambda x: x * measure(x), OPEN)


def down_and_up(x):
    return x + F.interpolate(F.conv2d(x, KERNEL[..., :1, :1], stride=2), scale_factor=2)


@pytest.mark.parametrize(
    ("function", "least"),
    [
        (torch.relu, (1, 1)),
        (lambda x: F.conv2d(x, KERNEL), (3, 2)),
        (lambda x: F.pad(x[..., 2:-1], (1, 1)), (1, 4)),
        (lambda x: F.pad(x, (2, 1, 0, 3), "reflect"), (4, 3)),
        (lambda x: F.pad(x, (2, 1, 0, 3), "circular"), (3, 2)),
        (down_and_up, (2, 2)),  # One position would be broadcast to two, and count twice.
    ],
)
def test_the_least_size(function, least, picture_of):
    assert picture_of(function, OPEN).least_shape == (4, *least)


def test_smaller_images_are_not_covered(picture_of):
    picture = picture_of(lambda x: F.conv2d(x, KERNEL), OPEN)
    assert [picture.covers((4, height, 9)) for height in (2, 3, 4)] == [False, True, True]


def test_it_is_compared_in_the_box_at_the_least_size_and_on_oblong_images(wrap, monkeypatch):
    seen = []
    true = picturing.Picture.values
    monkeypatch.setattr(
        picturing.Picture, "values", lambda own, graph, x: seen.append(x) or true(own, graph, x)
    )
    picturing.pictured(Replica(wrap(torch.relu), (4, 1, 1)), OPEN, (1, 2), Box.checked((1, 2), (4, 1, 1)))
    assert [x.shape[1:] for x in seen] == [(1, 1), (4, 5), (9, 10)]
    assert all(1 <= x.min() <= x.max() <= 2 for x in seen)


def test_the_places_of_maxima_are_refused():
    with pytest.raises(Refusal, match="returns indices"):
        maximised(Image(None, 0, (1,), (Length.of_input(),)), 2, return_indices=True)


def test_a_kernel_for_other_channels_fails(picture_of):
    with pytest.raises(ValueError, match="takes 2 channels"):
        picture_of(lambda x: F.conv2d(x, KERNEL[:, :2]), OPEN)


@pytest.mark.parametrize("cut", [2**40, 2**63])
def test_a_crop_that_leaves_nothing_of_any_real_image_is_refused(cut, picture_of):
    with pytest.raises(UnsupportedModel, match="too large"):
        picture_of(lambda x: x[..., :-cut], (1, None))


@pytest.mark.parametrize(
    "made",
    [
        lambda shape: shape,
        lambda shape: shape[2:],
        lambda shape: shape[:1] + shape[2:],
        lambda shape: shape + (1,),  # noqa: RUF005
        lambda shape: (1,) + shape,  # noqa: RUF005
        lambda shape: 2 * shape,
    ],
)
def test_a_shape_passes_for_a_torch_size(made, picture_of):
    """Otherwise the branch that only large values show would be missed."""

    def function(x):
        is_size = isinstance(made(x.shape), torch.Size) and made(x.shape[:2]).numel() == 1
        return x + 100 * (x - 1e6).relu() if is_size else x

    assert len(picture_of(function, (1, None)).graph) > 2


def test_a_given_length_must_fit_the_joins(wrap):
    model = wrap(lambda x: x + F.interpolate(F.avg_pool1d(x, 2), scale_factor=2))
    assert pictured(Replica(model, (1, 18)), (1, 18), [1]).covers((1, 18))
    with pytest.raises(UnsupportedModel, match="at the length 17"):
        pictured(Replica(model, (1, 18)), (1, 17), [1])

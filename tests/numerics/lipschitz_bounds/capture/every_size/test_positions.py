"""What one pixel hides: shared memory, calls out of sight, and calls that fail."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from numerics import UnsupportedModel
from numerics.lipschitz_bounds.capture.every_size import positions
from numerics.lipschitz_bounds.core.exceptions import Refusal

OPEN = (2, None, None)
LAYER = nn.BatchNorm2d(2, dtype=torch.float64)


def far(x):
    """Zero wherever the graph is compared with the model."""
    return (x - 1e4).relu()


def onto_a_shifted_crop(x):
    y = far(x)
    return y[..., 100:].add_(y[..., :-100])


def into_a_buffer(x):
    buffer = torch.empty(0, dtype=x.dtype)
    torch.neg(torch.ones_like(x), out=buffer)
    return x * (1 + (buffer.sum() < -1e6))


def reshaped_as_another(x):
    wide = F.avg_pool2d(far(x), (2, 1), 2)
    return F.avg_pool2d(far(x), (1, 2), 2).reshape_as(wide) - wide


def with_other_data(x):
    y = far(x)
    z = x.clone()
    z.data = y
    y[..., 1:].mul_(5)
    return z


def through_a_cast(x):
    y = far(x).contiguous(memory_format=torch.channels_last)
    y.to(memory_format=torch.channels_last).mul_(5)
    return y


def to_a_spread_constant(x):
    gain = x.new_ones(1, 2, 1, 1)
    gain.expand_as(x).contiguous().zero_()
    return far(x) * gain


def to_a_constant_once_spread(x):
    gain = x.new_ones(1, 2, 1, 1)
    spread = gain.expand_as(x).contiguous()
    gain.zero_()
    return far(x) * spread


def to_an_expanded_crop(x):
    y = far(x)[:, :1].expand(-1, 2, -1, -1)[..., 1:]
    y[:, 0] = 5 * y[:, 0]
    return y


def to_an_expanded_image(x):
    y = far(x)[:, :1].expand(-1, 2, -1, -1)
    y[:, 0] = 5 * y[:, 0]
    return y


def after_an_error(x):
    try:
        return 5 * far(x)[[slice(None), slice(None)]]
    except (RuntimeError, TypeError):
        return far(x)


class Images(list):
    pass


HIDDEN = [
    (onto_a_shifted_crop, "may have yet to read"),
    (into_a_buffer, "a tensor that is none"),
    (reshaped_as_another, "mixes the positions"),
    (with_other_data, "cannot be followed"),
    (through_a_cast, "share its memory"),
    (to_a_spread_constant, "an expanded one"),
    (to_a_constant_once_spread, "share its memory"),
    (to_an_expanded_crop, "an expanded one"),
    (to_an_expanded_image, "an expanded one"),
    (after_an_error, "goes on in another way"),
    (lambda x: x * (1 + (nn.Parameter(torch.ones_like(x)).sum() > 1e6)), "Python's sight"),
    (lambda x: x * (1 + (torch.cat(Images([torch.ones_like(x)])).sum() > 1e6)), "Python's sight"),
    (lambda x: x[True, :, :, :, :64], "must stop"),
    (lambda x: x + math.prod(positions.MARKERS[1:]), "cannot be told"),
    (lambda x: x.new_zeros((1, x.shape[2])), "images of one size"),
    (lambda x: F.avg_pool1d(x, 2), "axes of a fixed length"),
    (lambda x: F.pad(x > 0, (1, 1)).double(), "an image of torch.bool"),
    (lambda x: F.pad(torch.ones(2, 2), (0, x.shape[3])), "must be the last ones"),
    (lambda x: x + torch.ones(1).roll((0, x.shape[3]), (0, 0)), "must be the last ones"),
    (lambda x: x + torch.ones(1)[: x.shape[3]], "depends on the image's size"),
]


@pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")
@pytest.mark.parametrize(("function", "reason"), HIDDEN)
def test_what_a_pixel_hides_is_refused(function, reason, picture_of):
    with pytest.raises(UnsupportedModel, match=reason):
        picture_of(function, OPEN)


def add_the_sum(y):
    y.add_(y.sum([2, 3], keepdim=True))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_write_in_torchscript_is_refused(picture_of):
    scripted = torch.jit.script(add_the_sum)

    def function(x):
        y = far(x)
        scripted(y)
        return y

    with pytest.raises(UnsupportedModel, match="Python's sight"):
        picture_of(function, OPEN)


def test_a_kernel_of_the_original_model_is_refused(picture_of):
    with pytest.raises(UnsupportedModel, match="a tensor of the original model"):
        picture_of(lambda x, _: F.conv2d(x, x.new_ones(2, 2, 1, 1), LAYER.running_var), OPEN, LAYER)


@pytest.mark.parametrize(
    "function",
    [lambda x: x.roll(5, 3), lambda x: F.pad(x, (5, 0, 0, 0), "replicate")],
    ids=["roll", "replicate"],
)
def test_only_a_padding_that_folds_or_wraps_needs_room(function, picture_of):
    assert picture_of(function, OPEN).least_shape == (2, 1, 1)


@pytest.mark.parametrize(("length", "marked"), [(2, 11), (1, 22)])
def test_an_axis_that_is_neither_fixed_nor_open_is_refused(length, marked):
    with pytest.raises(Refusal, match="mixes the positions"):
        positions._open_axes(torch.zeros(length), torch.zeros(marked), [11, 13])


def test_a_view_in_either_run_may_share_memory():
    first, second = torch.zeros(1), torch.zeros(11)
    assert positions._may_share(first, second, first[:], second.clone())
    assert positions._may_share(first, second, first.clone(), second[:])


def between_channels(x):
    y = x.clone()
    y[:, :1] = y[:, 1:]
    return y


def to_copies(x):
    x.clone(memory_format=torch.channels_last).mul_(5)
    torch.ones_like(x, memory_format=torch.channels_last).mul_(5)
    return x


def twice_in_place(x):
    y = x.clone()
    y.relu_().mul_(2)
    return y


FOLLOWED = {
    "twice in place": twice_in_place,
    "an operation of ATen": torch.ops.aten.relu.default,
    "a roll by keyword": lambda x: torch.roll(input=x, shifts=1, dims=3),
    "a write to a single channel": lambda x: x.sum(1, keepdim=True).expand(2, -1, -1, -1)[:1].relu_(),
    "a write to a crop": lambda x: (2 * x)[..., 1:].add_(x[..., :-1]),
    "between channels": between_channels,
    "writes to copies": to_copies,
    "a spread constant": lambda x: x * x.new_full((1, 2, 1, 1), 3).expand_as(x),
    "a reshape at one size": lambda x: x.relu().reshape_as(x),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_what_a_pixel_shows_is_followed(name, picture_of):
    picture = picture_of(FOLLOWED[name], OPEN)
    x = torch.randn(2, 11, 14, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(picture.values(picture.graph, x)[-1], FOLLOWED[name](x[None].clone()).flatten(1))

"""The functions of torch that read other positions, as stencils.

A rule takes an `Image`, then the function's other arguments under torch's names. It raises `Refusal` unless
the stencil that it returns is the function at every size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from numerics.lipschitz_bounds.capture.every_size.sizes import READS_SIZE, Size
from numerics.lipschitz_bounds.capture.row_rules import magnitude
from numerics.lipschitz_bounds.capture.shadow import Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil, Window

# Up to this factor, torch's nearest neighbours, which it finds in float32, are the exact ones.
MAX_ENLARGEMENT = 8
# No interpolation reads further than this many positions to either side.
INTERPOLATION_REACH = 2


@dataclass(frozen=True)
class Image:
    """The pixel `node` of `tape`, for a tensor of the shape `leading` followed by the lengths `window`."""

    tape: Tape
    node: int
    leading: tuple[int, ...]
    window: Window

    @property
    def channels(self) -> int:
        return math.prod(self.leading)

    def by_axis(self, setting: Any) -> tuple[int, ...]:
        values = tuple(setting) if isinstance(setting, Sequence) else (setting,)
        if not all(type(value) is int for value in values):
            raise Refusal(READS_SIZE)
        if len(values) not in (1, len(self.window)):
            raise Refusal("it acts on axes of a fixed length too")
        return values * (len(self.window) // len(values))

    def through(self, stencil: Stencil, bias: Tensor | None = None) -> "Image":
        leading = (*self.leading[:-1], self.leading[-1] * stencil.shape[0] // self.channels)
        offset = 0.0 if bias is None else bias.view(-1)
        node = self.tape.affine((stencil.shape[0],), [(stencil, self.node)], offset)
        return Image(self.tape, node, leading, stencil.window)

    def by_channel(self, axes: Sequence[Axis], kernel: Tensor | None = None) -> "Image":
        """`kernel` (*taps), by default of ones, applied to each channel alone."""
        kernel = torch.ones([axis.taps for axis in axes], dtype=torch.float64) if kernel is None else kernel
        return self.through(
            Stencil(kernel.expand(self.channels, 1, *kernel.shape), tuple(axes), self.channels)
        )


def convolution(
    image: Image,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Image:
    if not isinstance(padding, str):
        return image.through(_convolving(image, weight, stride, padding, dilation, groups), bias)
    stencil = _convolving(image, weight, stride, 0, dilation, groups)
    if padding == "same":
        axes = tuple(replace(axis, target=axis.source, start=-(axis.end // 2)) for axis in stencil.axes)
        stencil = replace(stencil, axes=axes)
    return image.through(stencil, bias)


def transposed_convolution(
    image: Image,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Image:
    return image.through(_convolving(image, weight, stride, padding, dilation, groups, output_padding), bias)


def _convolving(
    image: Image, weight: Tensor, stride: Any, padding: Any, dilation: Any, groups: int, added: Any = None
) -> Stencil:
    """With an output padding `added`, the convolution is transposed."""
    if weight.ndim != 2 + len(image.window) or image.channels != image.leading[-1]:
        raise Refusal("it acts on axes of a fixed length too")
    operation = Convolution(
        weight=image.tape.constant(weight),
        stride=image.by_axis(stride),
        padding=image.by_axis(padding),
        dilation=image.by_axis(dilation),
        transposed=added is not None,
        output_padding=image.by_axis(added or 0),
        groups=groups,
        source=(),
        target=(),
    )
    stencil = Stencil.of(operation, image.window)
    if stencil.shape[1] != image.channels:
        raise ValueError(f"the kernel takes {stencil.shape[1]} channels, and the image has {image.channels}")
    return stencil


def padded(image: Image, pad: Sequence[Any], mode: str = "constant", value: float | None = None) -> Image:
    count = len(image.window)
    if not all(type(amount) is int for amount in pad):
        raise Refusal(READS_SIZE)
    if value or any(pad[2 * count :]) or (mode != Border.ZEROS and min(pad) < 0):
        raise Refusal("only zeros or copies may be added, and only along the open axes")
    amounts = [*pad, *[0] * 2 * count]
    axes = []
    for place, length in enumerate(reversed(image.window)):
        before, after = amounts[2 * place : 2 * place + 2]
        axes.append(Axis(length, length + before + after, start=-before, border=Border(mode)))
    return image.by_channel(axes[::-1])


def rolled(image: Image, shifts: Any, dims: Any = None) -> Image:
    steps = [0] * (len(image.leading) + len(image.window))
    if dims is None:
        raise Refusal("it rolls the flattened image")
    for shift, axis in zip(_listed(shifts), _listed(dims), strict=True):
        steps[axis] += shift
    if any(steps[: len(image.leading)]):
        raise Refusal("it acts on axes of a fixed length too")
    pairs = zip(image.window, image.by_axis(steps[len(image.leading) :]), strict=True)
    return image.by_channel([Axis(n, n, start=-step, border=Border.CIRCULAR) for n, step in pairs])


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, Sequence) else [value]


def cropped(image: Image, slices: Sequence[slice]) -> Image:
    """image[..., *slices].

    A slice may start a fixed way from the first position, and stop one from the last.
    """
    axes = []
    for place, (length, part) in enumerate(zip(image.window, slices, strict=True)):
        start = 0 if part.start is None else part.start
        step = 1 if part.step is None else part.step
        if type(start) is not int or type(step) is not int or start < 0:
            raise Refusal("a slice of an open axis must start a fixed way from its beginning")
        stop = _stop(part.stop, place, length)
        axes.append(Axis(length, (stop - (start + 1)) // step + 1, start=start, stride=step))
    return image.by_channel(axes)


def _stop(stop: Any, axis: int, length: Length) -> Length:
    if stop is None:
        return length
    if type(stop) is int and stop < 0:
        return length + stop
    if isinstance(stop, Size) and stop.axis == axis and stop.length.at_most(length):
        return stop.length
    raise Refusal("a slice of an open axis must stop at or before its end, and move with that end")


def _pooling_axes(image: Image, kernel_size: Any, stride: Any, padding: Any, ceil_mode: bool) -> list[Axis]:
    if ceil_mode:
        raise Refusal("with ceil_mode, its last window depends on the image's size")
    settings = map(image.by_axis, (kernel_size, stride or kernel_size, padding))
    return [
        Axis(length, (length + (2 * margin - taps)) // step + 1, taps, -margin, stride=step)
        for length, taps, step, margin in zip(image.window, *settings, strict=True)
    ]


def averaged(
    image: Image,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Image:
    axes = _pooling_axes(image, kernel_size, stride, padding, ceil_mode)
    if not count_include_pad and any(axis.start for axis in axes):
        raise Refusal("without count_include_pad, its windows at the border have weights of their own")
    taps = [axis.taps for axis in axes]
    weight = 1 / (divisor_override or math.prod(taps))
    return image.by_channel(axes, torch.full(taps, weight, dtype=torch.float64))


def maximised(
    image: Image,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Image:
    """Each window's entries become channels. One that holds a copy of the edge holds the edge too."""
    if return_indices or set(image.by_axis(dilation)) != {1}:
        raise Refusal("it has a dilation, or returns indices")
    axes = _pooling_axes(image, kernel_size, stride, padding, ceil_mode)
    spread = _unshuffled(image, [replace(axis, border=Border.REPLICATE) for axis in axes])
    members = torch.arange(spread.channels).view(image.channels, -1)
    node = image.tape.maximum((image.channels,), spread.node, members)
    return Image(image.tape, node, image.leading, spread.window)


def lengths(
    image: Image, norm_type: float, kernel_size: Any, stride: Any = None, ceil_mode: bool = False
) -> Image:
    if norm_type != 2:
        raise Refusal("only the order 2 is covered")
    spread = _unshuffled(image, _pooling_axes(image, kernel_size, stride, 0, ceil_mode))
    members = torch.arange(spread.channels).view(image.channels, -1)
    node = magnitude(image.tape, (image.channels,), spread.node, members)
    return Image(image.tape, node, image.leading, spread.window)


def _unshuffled(image: Image, axes: Sequence[Axis]) -> Image:
    """One channel for each tap of each channel."""
    taps = [axis.taps for axis in axes]
    pickers = torch.eye(math.prod(taps), dtype=torch.float64).view(-1, 1, *taps)
    return image.through(Stencil(torch.cat([pickers] * image.channels), tuple(axes), image.channels))


def unshuffled(image: Image, downscale_factor: int) -> Image:
    return _unshuffled(image, _pooling_axes(image, [downscale_factor] * 2, None, 0, False))


def shuffled(image: Image, upscale_factor: int) -> Image:
    count = upscale_factor**2
    pickers = torch.eye(count, dtype=torch.float64).view(1, count, upscale_factor, upscale_factor).flip(2, 3)
    axes = [
        Axis(length, length * factor, factor, 1 - factor, spacing=factor)
        for length, factor in zip(image.window, image.by_axis([upscale_factor] * 2), strict=True)
    ]
    groups = image.channels // count
    return image.through(Stencil(pickers.expand(groups, -1, -1, -1), tuple(axes), groups))


def interpolated(
    image: Image,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Image:
    """Enlarging by whole factors. The taps are read off the function itself."""
    if align_corners or antialias or len(image.leading) != 2:
        raise Refusal("with align_corners or antialias, or with fixed axes, its weights depend on the size")
    factors = _whole_factors(image, size, scale_factor)
    impulse = torch.eye(2 * INTERPOLATION_REACH + 3, dtype=torch.float64)[INTERPOLATION_REACH + 1]
    plane = reduce(lambda grid, _: grid[..., None] * impulse, factors, impulse.new_ones(1, 1))
    response = functional.interpolate(plane, scale_factor=factors, mode=mode)[0, 0]
    firsts, lasts = response.nonzero().aminmax(dim=0)
    axes = []
    for length, factor, first, last in zip(
        image.window, factors, firsts.tolist(), lasts.tolist(), strict=True
    ):
        start = factor * (INTERPOLATION_REACH + 1) - last
        taps = last - first + 1
        axes.append(Axis(length, length * factor, taps, start, spacing=factor, border=Border.REPLICATE))
    support = response[tuple(map(slice, firsts.tolist(), (lasts + 1).tolist()))]
    return image.by_channel(axes, support.flip(list(range(support.ndim))))


def _whole_factors(image: Image, size: Any, scale_factor: Any) -> list[int]:
    wholes = range(1, MAX_ENLARGEMENT + 1)
    found = []
    for place, length in enumerate(image.window):
        if size is None:
            scale = scale_factor[place] if isinstance(scale_factor, Sequence) else scale_factor
            found += [factor for factor in wholes if scale == factor]
        elif isinstance(wanted := _listed(size)[place % len(_listed(size))], Size) and wanted.axis == place:
            found += [factor for factor in wholes if wanted.length == length * factor]
    if len(found) != len(image.window):
        raise Refusal(f"only enlarging by whole factors up to {MAX_ENLARGEMENT} is the same at every size")
    return found


# By the function's name: its rule, and the number of axes that it acts on if its name says so.
SPATIAL: dict[str, tuple[Callable[..., Image], int | None]] = {
    "pad": (padded, None),
    "roll": (rolled, None),
    "interpolate": (interpolated, None),
    "pixel_shuffle": (shuffled, 2),
    "pixel_unshuffle": (unshuffled, 2),
    **{f"conv{axes}d": (convolution, axes) for axes in (1, 2, 3)},
    **{f"conv_transpose{axes}d": (transposed_convolution, axes) for axes in (1, 2, 3)},
    **{f"avg_pool{axes}d": (averaged, axes) for axes in (1, 2, 3)},
    **{f"lp_pool{axes}d": (lengths, axes) for axes in (1, 2, 3)},
    **{f"max_pool{axes}d": (maximised, axes) for axes in (1, 2, 3)},
}

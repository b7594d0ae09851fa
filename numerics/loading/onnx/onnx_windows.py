"""The ONNX operators that slide a window over the spatial axes of (batch, channels, ...)."""

import math
import operator
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from numerics.loading.onnx.onnx_attributes import Sizes, integers, only

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sizes = (),
    group: int = 1,
    kernel_shape: Sizes = (),
    pads: Sizes = (),
    strides: Sizes = (),
) -> Tensor:
    before, after = _margins(x, weight.shape[2:], strides, dilations, pads, auto_pad, unread=1)
    if before != after:
        x = _padded(x, before, after)
        before = [0] * len(before)
    return _spatial("conv", x)(x, weight, bias, strides or 1, before, dilations or 1, group)


def transposed_convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sizes = (),
    group: int = 1,
    kernel_shape: Sizes = (),
    output_padding: Sizes = (),
    output_shape: Sizes = (),
    pads: Sizes = (),
    strides: Sizes = (),
) -> Tensor:
    transposed = _spatial("conv_transpose", x)
    axes = x.ndim - 2
    if output_shape or auto_pad.startswith("SAME"):
        steps = strides or [1] * axes
        kernel = _dilated(weight.shape[2:], dilations)
        extras = output_padding or [0] * axes
        whole = [
            (size - 1) * step + width + extra
            for size, step, width, extra in zip(x.shape[2:], steps, kernel, extras, strict=True)
        ]
        wanted = output_shape[-axes:] or list(map(operator.mul, x.shape[2:], steps))
        before, after = _crops(whole, wanted, list(map(operator.sub, steps, extras)), auto_pad)
    else:
        before, after = _margins(x, (), (), (), pads, auto_pad)
    if before == after:
        return transposed(x, weight, bias, strides or 1, before, output_padding or 0, group, dilations or 1)
    grows = min(after) < 0
    y = transposed(
        x, weight, None if grows else bias, strides or 1, 0, output_padding or 0, group, dilations or 1
    )
    y = _padded(y, [-size for size in before], [-size for size in after])
    return y + bias.view(-1, *[1] * axes) if grows and bias is not None else y


def _crops(whole: Sizes, wanted: Sizes, room: Sizes, auto_pad: str) -> tuple[list[int], list[int]]:
    """What to cut before and after each axis of a transposed convolution.

    A negative cut adds entries: fewer than `room`, since a stride more would take another input.
    """
    only("auto_pad", auto_pad, *AUTO_PADS)
    totals = [size - goal for size, goal in zip(whole, wanted, strict=True)]
    if min(totals) < 0 and auto_pad.startswith("SAME"):
        raise ValueError(
            f"runtimes disagree on {auto_pad} where the kernel does not fill the output: give pads"
        )
    if any(total <= -spare for total, spare in zip(totals, room, strict=True)):
        raise ValueError(
            f"output_shape {wanted} lies a stride or more beyond the {whole} that the input gives"
        )
    cut = [max(total, 0) for total in totals]
    before = [total // 2 if auto_pad == "SAME_UPPER" else total - total // 2 for total in cut]
    return before, list(map(operator.sub, totals, before))


def max_pool(
    x: Tensor,
    *,
    kernel_shape: Sizes,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sizes = (),
    pads: Sizes = (),
    storage_order: int = 0,
    strides: Sizes = (),
) -> Tensor:
    before, after = _margins(x, kernel_shape, strides, dilations, pads, auto_pad)
    if auto_pad.startswith("SAME"):
        only(f"with {auto_pad}, dilations", max(dilations, default=1), 1)
    if before != after:
        _check_within_kernel(before, after, kernel_shape)
        only("with uneven pads, ceil_mode", ceil_mode, 0)
        only("with uneven pads, dilations", max(dilations, default=1), 1)
        # A window that holds a copy of the edge holds the edge too, so its maximum is the same.
        x = _padded(x, before, after, "replicate")
        before = [0] * len(before)
    return _spatial("max_pool", x)(x, kernel_shape, strides or 1, before, dilations or 1, bool(ceil_mode))


def average_pool(
    x: Tensor,
    *,
    kernel_shape: Sizes,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sizes = (),
    pads: Sizes = (),
    strides: Sizes = (),
) -> Tensor:
    only("dilations", max(dilations, default=1), 1)
    before, after = _margins(x, kernel_shape, strides, (), pads, auto_pad)
    pool = _spatial("avg_pool", x)
    if before == after and all(2 * size <= width for size, width in zip(before, kernel_shape, strict=True)):
        return pool(x, kernel_shape, strides or 1, before, bool(ceil_mode), bool(count_include_pad))
    only("with uneven or wide pads, ceil_mode", ceil_mode, 0)
    _check_within_kernel(before, after, kernel_shape)
    means = pool(_padded(x, before, after), kernel_shape, strides or 1)
    if count_include_pad:
        return means
    inside = _padded(x.new_ones(1, 1, *x.shape[2:]), before, after)
    return means / pool(inside, kernel_shape, strides or 1)


def pad(x: Tensor, pads: Any, value: Any = None, axes: Any = (), mode: str = "constant") -> Tensor:
    axes = integers(axes) or range(x.ndim)
    pads = integers(pads)
    before = [0] * x.ndim
    after = [0] * x.ndim
    for index, axis in enumerate(axes):
        before[axis] = pads[index]
        after[axis] = pads[index + len(axes)]
    if only("mode", mode, "constant", "reflect", "edge", "wrap") == "constant":
        return _padded(x, before, after, "constant", 0.0 if value is None else float(value))
    if mode != "wrap" and 3 <= x.ndim <= 5 and not any(before[:2] + after[:2]) and min(before + after) >= 0:
        with suppress(RuntimeError):  # Torch's own padding can be followed at every size.
            return _padded(x, before[2:], after[2:], "reflect" if mode == "reflect" else "replicate")
    for axis, ends in enumerate(zip(before, after, strict=True)):
        if any(ends):
            x = x.index_select(axis, _padded_places(x.shape[axis], *ends, mode))
    return x


def _padded_places(length: int, before: int, after: int, mode: Any) -> Tensor:
    """The entry that each place of a padded axis copies. A negative pad crops."""
    kept = np.arange(max(-before, 0), length + min(after, 0))
    most = math.inf
    if mode == "reflect":
        most = len(kept) - 1
    elif mode == "wrap" and len(kept) < length:
        most = len(kept)
    if not len(kept) or max(before, after) > most:
        raise ValueError(
            f"runtimes disagree on mode={mode} where pads {[before, after]} extend an axis of {length} "
            "entries by more than they leave of it"
        )
    return torch.from_numpy(np.pad(kept, (max(before, 0), max(after, 0)), mode))


def _dilated(kernel: Sizes, dilations: Sizes) -> list[int]:
    """The lengths that a kernel spans."""
    dilations = dilations or [1] * len(kernel)
    return [(width - 1) * dilation + 1 for width, dilation in zip(kernel, dilations, strict=True)]


def _check_within_kernel(before: Sizes, after: Sizes, kernel: Sizes) -> None:
    if any(max(pair) >= width for *pair, width in zip(before, after, kernel, strict=True)):
        raise ValueError(f"its pads {[*before, *after]} must be smaller than its kernel {kernel}")


def _spatial(name: str, x: Tensor) -> Any:
    return getattr(functional, f"{name}{only('the number of spatial axes', x.ndim - 2, 1, 2, 3)}d")


def _margins(
    x: Tensor, kernel: Sizes, strides: Sizes, dilations: Sizes, pads: Sizes, auto_pad: str, unread: int = 0
) -> tuple[list[int], list[int]]:
    """The padding before and after each spatial axis.

    SAME may leave `unread` entries at the end of an axis. Beyond that, some runtimes shift the windows.
    """
    axes = x.ndim - 2
    if only("auto_pad", auto_pad, *AUTO_PADS) in ("NOTSET", "VALID"):
        pads = pads or [0] * 2 * axes
        return list(pads[:axes]), list(pads[axes:])
    totals = [
        (size - 1) // stride * stride + width - size
        for size, width, stride in zip(
            x.shape[2:], _dilated(kernel, dilations), strides or [1] * axes, strict=True
        )
    ]
    if min(totals) < -unread:
        raise ValueError(
            f"runtimes disagree on {auto_pad} with strides {strides} beyond the kernel: give pads"
        )
    totals = [max(total, 0) for total in totals]
    less = [total // 2 for total in totals]
    more = [total - total // 2 for total in totals]
    return (less, more) if auto_pad == "SAME_UPPER" else (more, less)


def _padded(x: Tensor, before: Sizes, after: Sizes, mode: str = "constant", value: float = 0.0) -> Tensor:
    """`x` padded on its last axes, which PyTorch lists backwards."""
    sizes = [size for pair in zip(before[::-1], after[::-1], strict=True) for size in pair]
    return functional.pad(x, sizes, mode, value)

"""ONNX operators in PyTorch. A function's parameters are the operator's inputs, then its attributes.

An attribute that is not a parameter is refused. Later opsets pass some attributes as inputs, which reach
the same parameter by position. All real tensors are float64.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

from numerics.loading.onnx import onnx_windows as windows
from numerics.loading.onnx.onnx_attributes import integers, only
from numerics.loading.onnx.onnx_resize import resize

STANDARD = ("", "ai.onnx")
REAL = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_NO_END = 2**31 - 1  # From here on, a slice's end stands for that of the axis.
# Integers are not read in their own width, so none may depend on the input.
_INTEGERS = "integers, whose arithmetic may wrap around; use a real type"


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    a = a.mT if transA and a.ndim > 1 else a
    b = b.mT if transB else b
    if a.ndim == 2 and c is not None:
        return torch.addmm(c, a, b, alpha=alpha, beta=beta)
    return alpha * (a @ b) + (0 if c is None else beta * c)


def _batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Tensor:
    only("spatial", spatial, 1)
    only("training_mode", training_mode, 0)
    return functional.batch_norm(x, mean.detach(), variance.detach(), scale, bias, eps=epsilon)


def _dropout(x: Tensor, ratio: Any = None, training_mode: Any = False, seed: int = 0) -> Tensor:
    only("training_mode", bool(training_mode), False)
    return x


def _prelu(x: Tensor, slope: Tensor) -> Tensor:
    aligned = (1,) * (x.ndim - slope.ndim) + slope.shape
    if slope.numel() == 1 or aligned[1:2] == (slope.numel(),):
        return functional.prelu(x, slope.ravel())
    return functional.prelu(x.reshape(1, -1), slope.expand(x.shape).flatten()).view(x.shape)


def _clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    low = -math.inf if min is None else float(min)
    high = math.inf if max is None else float(max)
    if low == math.inf or high == -math.inf:
        raise ValueError(f"no real number lies between its limits {low} and {high}")
    limits = [None if math.isinf(limit) else limit for limit in (low, high)]
    return x if limits == [None, None] else x.clamp(*limits)


def _cast(x: Tensor, to: int, saturate: int = 1) -> Tensor:
    if to in REAL:
        return x.double()
    if to == onnx.TensorProto.BOOL and x.dtype is torch.bool:
        return x
    if x.is_floating_point() or to not in (onnx.TensorProto.INT32, onnx.TensorProto.INT64):
        raise ValueError(f"a cast to {onnx.TensorProto.DataType.Name(to)} is not supported")
    if x.dtype is torch.bool:
        raise ValueError(f"it turns truth values into {_INTEGERS}")
    return x


def _where(condition: Tensor, first: Tensor, second: Tensor) -> Tensor:
    if torch.long in (first.dtype, second.dtype):
        raise ValueError(f"it chooses between {_INTEGERS}")
    return torch.where(condition.bool(), first, second)


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def apply(x: Tensor, axes: Any = (), keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
        axes = integers(axes)
        return x if noop_with_empty_axes and not axes else reduce(x, axes or [*range(x.ndim)], bool(keepdims))

    return apply


def _reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    sizes = [size if size or allowzero else x.shape[axis] for axis, size in enumerate(integers(shape))]
    return x.reshape(sizes)


def _unsqueeze(x: Tensor, axes: Any) -> Tensor:
    axes = integers(axes)
    return functools.reduce(torch.unsqueeze, sorted(axis % (x.ndim + len(axes)) for axis in axes), x)


def _gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    return x[(slice(None),) * (axis % x.ndim) + (indices,)]


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = (), steps: Any = ()) -> Tensor:
    starts = integers(starts)
    axes = integers(axes) or range(len(starts))
    steps = integers(steps) or [1] * len(starts)
    for start, end, axis, step in zip(starts, integers(ends), axes, steps, strict=True):
        if step < 0 and end >= _NO_END:
            raise ValueError(f"runtimes disagree on the end {end} with a negative step")
        if step > 0 and type(x.shape[axis]) is not int:  # An open length has no list of indices.
            limits = slice(start or None, end if end < _NO_END else None, step)
            x = x[(slice(None),) * range(x.ndim)[axis] + (limits,)]
        else:
            kept = range(x.shape[axis])[max(start, -x.shape[axis]) : end : step]
            x = x.index_select(axis, torch.tensor(kept, dtype=torch.long))
    return x


def _split(x: Tensor, split: Any = (), axis: int = 0, *, num_outputs: int) -> tuple[Tensor, ...]:
    return x.split(integers(split) or math.ceil(x.shape[axis] / num_outputs), axis)


def _depth_to_space(x: Tensor, blocksize: int, mode: str = "DCR") -> Tensor:
    if only("mode", mode, "DCR", "CRD") == "DCR":
        x = x.unflatten(1, (blocksize**2, -1)).transpose(1, 2).flatten(1, 2)
    return functional.pixel_shuffle(x, blocksize)


def _space_to_depth(x: Tensor, blocksize: int) -> Tensor:
    by_channel = functional.pixel_unshuffle(x, blocksize).unflatten(1, (-1, blocksize**2))
    return by_channel.transpose(1, 2).flatten(1, 2)


def _constant_of_shape(shape: Tensor, value: Tensor | None = None) -> Tensor:
    number = torch.zeros((), dtype=torch.float64) if value is None else value.reshape(())
    return number.expand(integers(shape))


# These jump. The certifier accepts them only where they add up to a continuous function, as a soft threshold.
SWITCHES: dict[str, Callable[..., Tensor]] = {
    "Sign": lambda x: x.sign(),
    "Greater": lambda a, b: a > b,
    "GreaterOrEqual": lambda a, b: a >= b,
    "Less": lambda a, b: a < b,
    "LessOrEqual": lambda a, b: a <= b,
    "Not": lambda x: ~x.bool(),
    "And": lambda a, b: a.bool() & b.bool(),
    "Or": lambda a, b: a.bool() | b.bool(),
    "Where": _where,
}

OPERATORS: dict[str, Callable[..., Any]] = {
    **SWITCHES,
    "Gemm": _gemm,
    "MatMul": lambda a, b: a @ b,
    "Add": lambda a, b: a + b,
    "Sub": lambda a, b: a - b,
    "Mul": lambda a, b: a * b,
    "Div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Neg": lambda x: -x,
    "Sum": lambda *terms: functools.reduce(torch.add, terms),
    "Max": lambda *terms: functools.reduce(torch.maximum, terms),
    "Min": lambda *terms: functools.reduce(torch.minimum, terms),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "ReduceMax": _reduction(torch.amax),
    "ReduceMin": _reduction(lambda x, axes, keep: -(-x).amax(axes, keep)),
    "BatchNormalization": _batch_normalization,
    "Dropout": _dropout,
    "Identity": lambda x: x,
    "Cast": _cast,
    # Activations.
    "Relu": lambda x: x.relu(),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "PRelu": _prelu,
    "Abs": lambda x: x.abs(),
    "Clip": _clip,
    "Elu": lambda x, alpha=1.0: functional.elu(x, alpha),
    "Celu": lambda x, alpha=1.0: functional.celu(x, alpha),
    "Selu": lambda x, alpha=1.6732631921768188, gamma=1.0507010221481323: gamma * functional.elu(x, alpha),
    "Sigmoid": lambda x: x.sigmoid(),
    "Tanh": lambda x: x.tanh(),
    "Erf": lambda x: x.erf(),
    "Softplus": lambda x: -functional.logsigmoid(-x),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": lambda x: functional.hardswish(x),
    "Gelu": lambda x, approximate="none": functional.gelu(x, approximate=approximate),
    "Mish": lambda x: functional.mish(x),
    "Swish": lambda x, alpha=1.0: functional.silu(alpha * x) / alpha,
    # Windows.
    "Conv": windows.convolution,
    "ConvTranspose": windows.transposed_convolution,
    "MaxPool": windows.max_pool,
    "AveragePool": windows.average_pool,
    "GlobalAveragePool": lambda x: x.mean([*range(2, x.ndim)], keepdim=True),
    "GlobalMaxPool": lambda x: x.amax([*range(2, x.ndim)], keepdim=True),
    "Pad": windows.pad,
    "Resize": resize,
    # Rearrangements, and the arithmetic of their shapes.
    "Reshape": _reshape,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Transpose": lambda x, perm=None: x.permute(perm or [*range(x.ndim)][::-1]),
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(integers(axes)),
    "Unsqueeze": _unsqueeze,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, integers(shape))),
    "Tile": lambda x, repeats: x.repeat(integers(repeats)),
    "Split": _split,
    "Slice": _slice,
    "Gather": _gather,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end], dtype=torch.long),
    "ConstantOfShape": _constant_of_shape,
}

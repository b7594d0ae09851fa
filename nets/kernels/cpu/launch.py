"""Hands tensors to the compiled passes, and shares the batch among threads.

A pass empties the caches, and the Python after it runs several times slower than usual. At small n that is
half of a step, so this module passes bare addresses, and works out the rest once for each kind of call.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nets.kernels.call import KernelCall
from nets.kernels.cpu import passes
from nets.kernels.cpu.threads import on_threads
from nets.kernels.tape import TapeLayout

_PREFETCHED_BYTES = 2**18
"""The largest X that is prefetched. Two larger ones and the weights overflow a second-level cache."""
_PRODUCTS_PER_THREAD = 2**19
"""Less work than this many multiplications takes about as long as waking a thread."""
_GROUP = 16
_GROUP_IN_LANES = 4
"""Units whose weight gradients are formed together. Fewer cost more additions, and more leave the cache."""


def forward(call: KernelCall, layout: TapeLayout, tape: Tensor) -> Tensor:
    output = tape.new_empty(call.inputs.shape[:2])
    _run(passes.forward, call, layout, tape, output, [()] * _threads(call, layout))
    return output


def backward(
    call: KernelCall, layout: TapeLayout, tape: Tensor, gradient: Tensor, learns_leak: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of the factors, the biases and the leak, which costs nothing to find."""
    depth, _, _, _, rank, n = call.factors.shape
    shapes = ((depth, 1, 4, 2, rank, layout.width), (depth, 2, layout.width), ())
    totals = [[tape.new_zeros(shape) for shape in shapes] for _ in range(_threads(call, layout))]
    adjoints = [tape.new_empty(_group(layout), depth + 1, layout.length) for _ in totals]
    own = [(adjoint, *total) for adjoint, total in zip(adjoints, totals, strict=True)]
    _run(passes.backward, call, layout, tape.contiguous(), gradient.contiguous(), own)

    for other in totals[1:]:
        for total, part in zip(totals[0], other, strict=True):
            total += part
    factors, biases, leak = totals[0]
    if layout.width == n:
        return factors, biases, leak
    return factors[..., :n].contiguous(), biases[..., :n].contiguous(), leak


def _threads(call: KernelCall, layout: TapeLayout) -> int:
    depth, _, _, _, rank, n = call.factors.shape
    products = layout.units * layout.together * depth * n * (n + 8 * rank)
    return max(1, min(torch.get_num_threads(), layout.units, products // _PRODUCTS_PER_THREAD))


def _group(layout: TapeLayout) -> int:
    return min(layout.units, _GROUP if layout.together == 1 else _GROUP_IN_LANES)


def _run(
    compiled: Callable[..., None],
    call: KernelCall,
    layout: TapeLayout,
    tape: Tensor,
    rows: Tensor,
    own: Sequence[Sequence[Tensor]],
) -> None:
    """`rows` is the output or its gradient, and `own` holds each thread's further tensors.

    The shares of the threads are fixed, so that their sums are repeatable.
    """
    depth, _, _, _, rank, n = call.factors.shape
    entries, stride, down = call.entries()
    size = n * layout.width * layout.together
    is_prefetched = down > 0 and size * tape.itemsize <= _PREFETCHED_BYTES
    sizes = passes.Sizes(
        batch=rows.shape[0],
        n=n,
        depth=depth,
        rank=rank,
        together=layout.together,
        width=layout.width,
        records=tape.shape[1],
        length=layout.length,
        group=_group(layout),
        stride=stride,
        down=down,
        ahead=math.ceil(n * layout.together / depth) if is_prefetched else 0,
    )
    tensors = (entries, *_weights(call, padding=layout.width - n), call.leak, tape, rows)
    addresses = passes.Addresses._make([tensor.data_ptr() for tensor in tensors])
    scales, indices = _table(tuple(call.scales), tuple(call.indices), tape.dtype)
    is_copied = layout.together > 1 or down != layout.width
    buffers = [tape.new_empty(size if is_copied else 0) for _ in own]
    shares = iter(range(len(own)))

    def work() -> None:
        for share in shares:
            first = share * layout.units // len(own)
            last = (share + 1) * layout.units // len(own)
            further = [tensor.data_ptr() for tensor in (buffers[share], *own[share])]
            compiled(first, last, sizes, addresses, scales, indices, *further)

    on_threads(work, len(own))


def _weights(call: KernelCall, padding: int) -> list[Tensor]:
    """The factors, the biases, h0 and the stored matrices, with their last axis padded."""
    weights = [call.factors, call.biases, call.h0, call.dense]
    if padding:
        weights = [torch.nn.functional.pad(each, (0, padding)) for each in weights]
    return [each.contiguous() for each in weights]


@functools.lru_cache
def _table(
    scales: tuple[float, ...], indices: tuple[int, ...], dtype: torch.dtype
) -> tuple[NDArray, NDArray]:
    """The dtype of the scales tells the kernel that of all the tensors."""
    precision = {torch.float32: np.float32, torch.float64: np.float64}[dtype]
    return np.array(scales, precision), np.array(indices, np.int64)

"""Launches the Triton programs, once for each direction, and checks each kind of them on first use."""

import functools
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import torch
import triton
from torch import Tensor

from nets.kernels.call import KernelCall
from nets.kernels.gpu import programs
from nets.kernels.gpu.self_check import check_kernel
from nets.kernels.tape import TapeLayout

_BYTES_ON_CHIP = 2**16
"""n = 128 in float32, and 64 in float64. X passes once through shared memory, and some GPUs have no more."""
_TILE_ENTRIES = 2**12
_BYTES_PER_WARP = 2**13
"""A thread then holds 64 registers of X, of the 255 that it may have."""
_FEWEST_WARPS = 4

_checked: set[tuple[Any, ...]] = set()


def forward(call: KernelCall, layout: TapeLayout, tape: Tensor) -> Tensor:
    _check_once(call)
    output = tape.new_empty(call.inputs.shape[:2])
    own = {"output": output, "h0": call.h0.contiguous(), "biases": call.biases.contiguous()}
    with _selected(tape.device):
        programs.forward[(layout.units,)](**own, **_arguments(call, layout, tape))
    return output


def backward(
    call: KernelCall, layout: TapeLayout, tape: Tensor, gradient: Tensor, learns_leak: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of the factors, the biases and the leak. The last is 0 unless it is learned."""
    tape = tape.contiguous()
    adjoint = torch.empty_like(tape)
    own = {"adjoint": adjoint, "gradient": gradient.contiguous()}
    with _selected(tape.device):
        programs.backward[(layout.units,)](**own, **_arguments(call, layout, tape))
    with torch.autocast(tape.device.type, enabled=False):
        return _weight_gradients(
            call, layout.width, tape.transpose(0, 1), adjoint.transpose(0, 1), learns_leak
        )


def _weight_gradients(
    call: KernelCall, width: int, tape: Tensor, adjoint: Tensor, learns_leak: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Four batched products of the records, (depth + 1, batch, length)."""
    depth, _, _, _, rank, n = call.factors.shape
    h, Xh, inner = (tape[:-1].narrow(-1, part * width, n) for part in range(3))
    to_outer = adjoint[1:, :, :n]
    to_inner = adjoint[:-1].narrow(-1, 2 * width, n)
    terms, to_terms = (each[:-1].narrow(-1, 3 * width, 4 * rank).mT for each in (tape, adjoint))
    pair = (depth, 2, rank, n)
    # Axes: layer, outer or inner, A or B, left or right, rank, n.
    factors = tape.new_empty(depth, 2, 2, 2, rank, n)
    for i, (source, to_target) in enumerate(((h, to_outer), (Xh, to_inner))):
        factors[:, i, :, 0] = (terms.narrow(1, 2 * i * rank, 2 * rank) @ to_target).view(pair)
        factors[:, :, i, 1] = (to_terms.narrow(1, 2 * i * rank, 2 * rank) @ source).view(pair)
    biases = torch.stack([to_outer.sum(1), to_inner.sum(1)], dim=1)
    leak = torch.sum(inner.clamp(max=0) * to_outer) if learns_leak else tape.new_zeros(())
    return factors.view(call.factors.shape), biases, leak


def block_sizes(n: int, rank: int, dtype: torch.dtype) -> dict[str, Any]:
    """The constants for which a program is compiled."""
    N = triton.next_power_of_2(n)
    return {
        "ON_CHIP": N * N * dtype.itemsize <= _BYTES_ON_CHIP,
        "N": N,
        "R": triton.next_power_of_2(max(rank, 1)),
        "TILE": max(1, min(N, _TILE_ENTRIES // N)),
    }


def warps(n: int, dtype: torch.dtype) -> int:
    held = min(triton.next_power_of_2(n) ** 2 * dtype.itemsize, _BYTES_ON_CHIP)
    return max(_FEWEST_WARPS, held // _BYTES_PER_WARP)


def _arguments(call: KernelCall, layout: TapeLayout, tape: Tensor) -> dict[str, Any]:
    entries, stride, down = call.entries()
    *_, rank, n = call.factors.shape
    return {
        "tape": tape,
        "entries": entries,
        "factors": _addressable(call.factors),
        "leak": call.leak,
        "scales": _table(tuple(call.scales), tape.dtype, tape.device),
        "indices": _table(tuple(call.indices), torch.int64, tape.device),
        "dense": _addressable(call.dense),
        "depth": len(call.biases),
        "n": n,
        "rank": rank,
        "stride": stride,
        "down": down,
        "records": tape.shape[1],
        "length": layout.length,
        "width": layout.width,
        "num_warps": warps(n, tape.dtype),
        **block_sizes(n, rank, tape.dtype),
    }


def _addressable(tensor: Tensor) -> Tensor:
    """An empty tensor has no address. The programs read nothing from what stands in for it."""
    return tensor.contiguous() if tensor.numel() else tensor.new_empty(1)


@functools.cache
def _table(values: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Copied to the device once and never freed: a captured step may not copy, and goes on reading it."""
    return torch.tensor(values, dtype=dtype, device=device)


def _selected(device: torch.device) -> Any:
    """Triton launches on the current device."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def _check_once(call: KernelCall) -> None:
    inputs = call.inputs
    kind = (inputs.device, inputs.dtype, inputs.ndim, *call.factors.shape[-2:])
    if kind in _checked:
        return
    _checked.add(kind)  # the check itself comes through here
    try:
        # Autograd is switched off inside an operation, but only for the thread that runs it.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(check_kernel, call).result()
    except BaseException:
        _checked.remove(kind)
        raise

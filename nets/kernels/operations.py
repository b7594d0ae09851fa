"""The kernels as two operations of torch, `lemmacheck::ornn` and `lemmacheck::ornn_backward`."""

import functools
import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from nets.kernels.call import KernelCall
from nets.kernels.tape import TapeLayout
from nets.recurrence import differentiable_gradients

LAUNCHERS = {"numba": "nets.kernels.cpu.launch", "triton": "nets.kernels.gpu.launch"}
"""Each has a `forward` and a `backward`. Importing one imports its compiler."""
_SOURCES = {
    "numba": "lemmacheck's extra `fast`",
    "triton": "Triton, which comes with torch for CUDA on Linux",
}

WIDEST_IN_LANES = 32
"""Up to this n the CPU's vector lanes hold samples, and above it the entries of one sample."""

_CALL = (
    "Tensor factors, Tensor biases, Tensor leak, Tensor inputs, Tensor h0, Tensor dense, "
    "float[] scales, int[] indices"
)

_library = torch.library.Library("lemmacheck", "FRAGMENT")
_library.define(f"ornn(str kernel, bool taped, {_CALL}) -> (Tensor, Tensor)")
_library.define(
    f"ornn_backward(str kernel, bool learns_leak, Tensor gradient, Tensor tape, {_CALL}) "
    "-> (Tensor, Tensor, Tensor)"
)


def run(kernel: str, call: KernelCall) -> Tensor:
    """h_L, (batch, n). It can be differentiated in the factors, the biases and the leak."""
    taped = torch.is_grad_enabled() and any(weights.requires_grad for weights in call.learned)
    apply = torch.ops.lemmacheck.ornn if torch.compiler.is_compiling() else _Kernel.apply
    output, _ = apply(kernel, taped, *call)
    return output


@functools.cache
def launcher(kernel: str) -> ModuleType:
    try:
        return importlib.import_module(LAUNCHERS[kernel])
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"the kernel {kernel!r} needs {_SOURCES[kernel]} ({error})") from error


def _layout(kernel: str, call: KernelCall) -> TapeLayout:
    *_, rank, n = call.factors.shape
    in_lanes = kernel == "numba" and n <= WIDEST_IN_LANES
    return TapeLayout.of(call.inputs.shape[0], n, rank, call.inputs.dtype.itemsize, in_lanes=in_lanes)


def _forward(kernel: str, taped: bool, *arguments: Any) -> tuple[Tensor, Tensor]:
    call = KernelCall(*arguments)
    call.check()
    layout = _layout(kernel, call)
    tape = layout.empty(call.biases.shape[0], taped, like=call.inputs)
    return launcher(kernel).forward(call, layout, tape), tape


def _backward(
    kernel: str, learns_leak: bool, gradient: Tensor, tape: Tensor, *arguments: Any
) -> tuple[Tensor, Tensor, Tensor]:
    call = KernelCall(*arguments)
    call.check()
    layout = _layout(kernel, call)
    if tape.shape != (layout.units, call.biases.shape[0] + 1, layout.length) or tape.dtype != call.h0.dtype:
        raise ValueError("this ORNN changed its size or dtype between the forward and the backward pass")
    return launcher(kernel).backward(call, layout, tape, gradient, learns_leak)


def _forward_shapes(kernel: str, taped: bool, *arguments: Any) -> tuple[Tensor, Tensor]:
    call = KernelCall(*arguments)
    tape = _layout(kernel, call).empty(call.biases.shape[0], taped, like=call.inputs)
    return call.inputs.new_empty(call.inputs.shape[:2]), tape


def _backward_shapes(
    kernel: str, learns_leak: bool, gradient: Tensor, tape: Tensor, *arguments: Any
) -> tuple[Tensor, ...]:
    return tuple(tape.new_empty(weights.shape) for weights in KernelCall(*arguments).learned)


def _backward_batched(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[tuple[Tensor, ...], int]:
    """Under `torch.vmap`, as for the rows of a Jacobian: each row has weight gradients of its own."""
    rows = []
    for row in range(info.batch_size):
        pairs = zip(arguments, axes, strict=True)
        selected = [each.select(axis, row) if isinstance(axis, int) else each for each, axis in pairs]
        rows.append(torch.ops.lemmacheck.ornn_backward(*selected))
    return tuple(torch.stack(gradients) for gradients in zip(*rows, strict=True)), 0


def _save(ctx: Any, inputs: Sequence[Any], output: tuple[Tensor, Tensor]) -> None:
    ctx.kernel, _, *arguments = inputs
    _, tape = output
    call = KernelCall(*arguments)
    ctx.table = (call.scales, call.indices)
    ctx.save_for_backward(tape, *call.tensors)
    ctx.mark_non_differentiable(tape)
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, gradient: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    tape, *tensors = ctx.saved_tensors
    call = KernelCall(*tensors, *ctx.table)
    found: Sequence[Tensor | None]
    if gradient is None:
        found = (None, None, None)
    elif torch.is_grad_enabled():
        found = differentiable_gradients(call.unrolled(), call.learned, gradient)
    else:
        apply = _backward if _is_ordinary(gradient) else torch.ops.lemmacheck.ornn_backward
        found = apply(ctx.kernel, call.leak.requires_grad, gradient, tape, *call)
    return None, None, *found, None, None, None, None, None


def _is_ordinary(gradient: Tensor) -> bool:
    """Whether it holds numbers. A tracer's tensors and batched ones need the dispatcher."""
    return not torch.compiler.is_compiling() and type(gradient) is Tensor and torch._C._has_storage(gradient)


class _Kernel(torch.autograd.Function):
    """`lemmacheck::ornn` without the dispatcher, whose layers of Python take a tenth of a step at n = 32."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        output = _forward(*inputs)
        _save(ctx, inputs, output)
        return output

    backward = staticmethod(_differentiate)


_library.impl("ornn", _forward, "CompositeExplicitAutograd")
_library.impl("ornn_backward", _backward, "CompositeExplicitAutograd")
torch.library.register_fake("lemmacheck::ornn", _forward_shapes, lib=_library)
torch.library.register_fake("lemmacheck::ornn_backward", _backward_shapes, lib=_library)
torch.library.register_vmap("lemmacheck::ornn_backward", _backward_batched, lib=_library)
torch.library.register_autograd("lemmacheck::ornn", _differentiate, setup_context=_save, lib=_library)

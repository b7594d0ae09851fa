"""The three ways to compute an ORNN, which give the same function: a kernel, `fused`, or `unroll`."""

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from nets import fused
from nets.kernels import choice, operations
from nets.kernels.call import KernelCall
from nets.operators import Dense, Operator, Toeplitz
from nets.recurrence import Structure, by_layer, unroll


def last_state(X: Operator, h0: Tensor, factors: Tensor, biases: Tensor, structure: Structure) -> Tensor:
    """h_L, (*batch, n), by the fastest route that applies."""
    stored = _stored(X)
    if stored is not None and _is_plain(stored, h0, factors, biases, structure):
        inputs = _flat_batch(X, stored)
        learned_b = fused.applies(factors, structure)
        kernel = choice.choose(inputs, factors, structure, learned_b=learned_b)
        if kernel is not None:
            return _like_batch(X, operations.run(kernel, _call(inputs, h0, factors, biases, structure)))
        if learned_b and not torch.compiler.is_compiling():
            return _like_batch(X, fused.last_state(inputs, h0, factors, biases, structure))
    states = unroll(X.product(), h0.expand(X.shape[:-1]), factors, biases, structure)
    return states[-1].contiguous()


def _stored(X: Operator) -> Tensor | None:
    """The matrices, or their first columns. A subclass may have a product of its own."""
    if type(X) is Dense:
        return X.matrices
    return X.first_column if type(X) is Toeplitz else None


def _flat_batch(X: Operator, stored: Tensor) -> Tensor:
    """With one batch axis. A needless reshape would add a node to the graph."""
    batch_axes = len(X.shape) - 2
    return stored if batch_axes == 1 else stored.reshape(-1, *stored.shape[batch_axes:])


def _like_batch(X: Operator, output: Tensor) -> Tensor:
    return output if len(X.shape) == 3 else output.reshape(X.shape[:-1])


def _is_plain(inputs: Tensor, h0: Tensor, factors: Tensor, biases: Tensor, structure: Structure) -> bool:
    """Whether a basic network runs on ordinary tensors, with at most reverse derivatives in its weights."""
    level = factors.shape[1]
    if level != 1 or h0.ndim != 1 or inputs.numel() == 0 or inputs.layout != torch.strided:
        return False
    dtype = inputs.dtype
    device = inputs.device
    tensors = [inputs, h0, structure.dense, factors, biases]
    if isinstance(structure.leak, Tensor):
        tensors.append(structure.leak)
    return (
        dtype in (torch.float32, torch.float64)
        and device.type in ("cpu", "cuda")
        and all(tensor.dtype == dtype and tensor.device == device for tensor in tensors)
        and not (inputs.requires_grad or h0.requires_grad or structure.dense.requires_grad)
        and not torch.is_autocast_enabled(device.type)
        and not _is_watched(tensors)
    )


def _is_watched(tensors: list[Tensor]) -> bool:
    """Whether a tracer or a transform needs to see ordinary operations. `torch.compile` does not."""
    if torch.compiler.is_exporting() or torch._C._are_functorch_transforms_active():
        return True
    if torch.compiler.is_compiling():
        return False
    return (
        torch.jit.is_tracing()
        or is_in_torch_dispatch_mode(include_infra_modes=True)
        or any(type(tensor) not in (Tensor, nn.Parameter) for tensor in tensors)
        or any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors)
    )


def _call(inputs: Tensor, h0: Tensor, factors: Tensor, biases: Tensor, structure: Structure) -> KernelCall:
    leak = structure.leak
    parts = [part for (layer,) in structure.table for part in layer]
    return KernelCall(
        factors=by_layer(factors, structure.sharing),
        biases=by_layer(biases, structure.sharing),
        leak=leak if isinstance(leak, Tensor) else inputs.new_full((), leak),
        inputs=inputs,
        h0=h0,
        dense=structure.dense,
        scales=[scale for scale, _ in parts],
        indices=[index for _, index in parts],
    )

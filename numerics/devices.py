"""Copies of tensors on the CPU, where bounds are worked out, checked against their originals.

Moving and widening are separate steps. Apple's MPS has no float64: asked for both at once, torch 2.13 raises
and torch 2.14.0 returns unwritten memory.
"""

from contextlib import AbstractContextManager, nullcontext

import torch
from numpy.typing import ArrayLike
from torch import Tensor


class FaultyCopy(ValueError):
    """A copy on the CPU does not hold the values of its original."""


def cpu_by_default() -> AbstractContextManager[object]:
    """Within the block, new tensors lie on the CPU, whatever `torch.set_default_device` says."""
    is_default = torch.get_default_device().type == "cpu"
    return nullcontext() if is_default else torch.device("cpu")  # The latter slows every call into torch.


def cpu_copy(tensor: Tensor, name: str) -> Tensor:
    """A detached copy on the CPU: in float64 if `tensor` is of a floating type. `name` is for the error."""
    moved = tensor.detach().cpu()
    copy = moved.to(torch.float64, copy=True) if moved.is_floating_point() else moved.clone()
    check_copy(copy, tensor, name)
    return copy


def cpu_float64(values: Tensor | ArrayLike, name: str) -> Tensor:
    """Real numbers, from any device or in any container, as a new float64 tensor on the CPU."""
    if isinstance(values, Tensor):
        return cpu_copy(values, name).double()
    return torch.as_tensor(values, dtype=torch.float64, device="cpu").clone()


def check_copy(copy: Tensor, original: Tensor, name: str) -> None:
    """Raise `FaultyCopy` unless `copy`, taken back to the original's type and device, equals it there."""
    returned = copy.detach().to(original.dtype).to(original.device)
    if returned.shape != original.shape or not all(map(_same, _parts(returned), _parts(original.detach()))):
        raise FaultyCopy(
            f"the copy of {name} on the CPU differs from the original on {original.device}: "
            "save it, and load it with map_location='cpu'"
        )


def _parts(tensor: Tensor) -> list[Tensor]:
    """The dense tensors that hold the content of `tensor`."""
    if tensor.layout == torch.strided or tensor.is_mkldnn:
        return [tensor.to_dense()]
    entries = tensor.to_sparse_coo().coalesce()
    return [entries.indices(), entries.values()]


def _same(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and bool(((first == second) | (first.isnan() & second.isnan())).all())

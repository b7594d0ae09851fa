"""Which kernel computes a network, if any. The limits are about where the routes took equally long."""

import functools
import importlib.util
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from nets.fixed import IDENTITY
from nets.kernels.operations import WIDEST_IN_LANES, launcher
from nets.recurrence import Structure

CHOICES = ("auto", "torch", "numba", "triton")
VARIABLE = "LEMMACHECK_KERNEL"

_LEAST_STATES = 2**13
"""Of batch · depth · n. A smaller call gains too little to be worth loading a compiler."""
_LARGEST_X = {
    ("dense", "learned B"): 2**19,  # above it, projecting X onto all layers' factors at once is faster
    ("dense", "fixed B"): 2**22,  # above it, X stays in no cache
    ("Toeplitz", "learned B"): 2**15,  # above these two, FFTs are faster
    ("Toeplitz", "fixed B"): 2**18,
}
"""In bytes, for one sample."""
_FREE_WEIGHTS = 2**14
_MOST_FURTHER_WEIGHTS = 2**17
"""Each sample reads a layer's weights anew, which beyond these counts loses to one product for the batch."""
_WIDEST_ON_GPU = 4096
_MOST_FACTOR_ENTRIES_ON_GPU = 2**14
"""A program holds a vector, and the left or right factors of one matrix, in registers."""

_HAS_NUMBA = importlib.util.find_spec("numba") is not None
_choice = os.environ.get(VARIABLE) or "auto"


@contextmanager
def using(kernel: str) -> Iterator[None]:
    """Choose how all ORNNs of this process are computed, for a block.

    The environment variable LEMMACHECK_KERNEL makes the same choice for good, also in worker processes.

    Args:
        kernel: "auto" takes the CPU's kernel where it is installed and faster. "torch" takes no kernel.
            "numba" takes the CPU's wherever it applies. "triton" is "auto", and takes the GPU's as well.

    >>> from nets import ORNN
    >>> with using("torch"):
    ...     ORNN(4, depth=2)(torch.randn(3, 4, 4)).shape
    torch.Size([3, 4])
    """
    global _choice
    _check(kernel)
    earlier = _choice
    _choice = kernel
    try:
        yield
    finally:
        _choice = earlier


def choose(inputs: Tensor, factors: Tensor, structure: Structure, *, learned_b: bool) -> str | None:
    """The kernel for a basic network, on matrices (batch, n, n) or first columns (batch, n).

    `learned_b` tells that the alternative is the fast route for networks without a fixed B.
    """
    _check(_choice)
    *_, rank, n = factors.shape
    device = inputs.device.type
    if _choice == "triton" and (device == "cuda" or _is_interpreted()):
        fits = n <= _WIDEST_ON_GPU and rank * n <= _MOST_FACTOR_ENTRIES_ON_GPU
        return "triton" if fits else None
    if _choice == "torch" or device != "cpu":
        return None
    if _choice == "numba":
        return "numba"
    if _HAS_NUMBA and _is_faster(inputs, rank, structure, learned_b):
        return "numba" if torch.compiler.is_compiling() or _numba_loads() else None
    return None


def _check(kernel: str) -> None:
    if kernel not in CHOICES:
        raise ValueError(f"there is no kernel {kernel!r}; give `using` or {VARIABLE} one of {CHOICES}")


def _is_interpreted() -> bool:
    """Triton's interpreter runs its kernels on tensors of the CPU."""
    return os.environ.get("TRITON_INTERPRET") == "1"


def _is_faster(inputs: Tensor, rank: int, structure: Structure, learned_b: bool) -> bool:
    batch, n = inputs.shape[:2]
    depth = len(structure.table)
    if batch * depth * n < _LEAST_STATES:
        return False
    if n <= WIDEST_IN_LANES:
        return True
    kind = ("dense" if inputs.ndim == 3 else "Toeplitz", "learned B" if learned_b else "fixed B")
    stored = sum(index != IDENTITY for (parts,) in structure.table for _, index in parts)
    weights = 8 * rank * n + stored * n * n // depth
    most_weights = _FREE_WEIGHTS + min(2 * n * n, _MOST_FURTHER_WEIGHTS)
    return n * n * inputs.dtype.itemsize <= _LARGEST_X[kind] and weights <= most_weights


@functools.cache
def _numba_loads() -> bool:
    """Numba refuses to load beside a newer NumPy, and to cache where no folder can be written."""
    try:
        launcher("numba")
    except (ImportError, RuntimeError) as error:
        warnings.warn(f"ORNNs run without their kernel, because Numba cannot be used: {error}", stacklevel=2)
        return False
    return True

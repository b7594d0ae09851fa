"""Makes a block of code give the same numbers every time, and leaves the process as it found it.

Importing this module does not import torch, so a run that checks only formulas never pays for it.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

if TYPE_CHECKING:
    import torch

# Generators, thread counts and precisions belong to the process, and a Dask worker has several threads.
_ONE_BLOCK_AT_A_TIME = threading.RLock()


@contextmanager
def repeatable(seed: int, device: "torch.device | str" = "cpu") -> Iterator[None]:
    """Run a block on one thread, in full float32 precision, with torch's generator freshly seeded.

    If torch has not been imported and the device is the CPU, only the threads of BLAS are limited.

    Args:
        seed: for the CPU's generator, and for that of `device`.
        device: where the block computes. No other accelerator is initialised or reseeded.

    >>> import torch
    >>> with repeatable(7):
    ...     first = torch.rand(2)
    >>> with repeatable(7):
    ...     torch.equal(torch.rand(2), first)
    True
    """
    with _ONE_BLOCK_AT_A_TIME, ExitStack() as settings:
        if "torch" in sys.modules or device != "cpu":
            settings.enter_context(one_thread())
            settings.enter_context(_full_precision())
            settings.enter_context(seeded(seed, device))
        settings.enter_context(threadpool_limits(1))
        yield


@contextmanager
def seeded(seed: int, device: "torch.device | str" = "cpu") -> Iterator[None]:
    """The seed alone, for a short block such as the making of a network.

    `torch.manual_seed` is no substitute: it reseeds every accelerator, also within `fork_rng(devices=[])`.
    """
    import torch

    device = torch.device(device)
    with ExitStack() as states:
        states.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            backend = torch.get_device_module(device)
            states.callback(backend.set_rng_state, backend.get_rng_state(device), device)
            backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Make torch add in the same order, however many cores there are."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _full_precision() -> Iterator[None]:
    """No TF32 or bfloat16 inside float32 products, and deterministic convolutions.

    torch has two sets of switches for this. It raises on reading an older one that disagrees with the newer
    ones, and `torch.export` reads them. So both sets are turned off, and both are put back.
    """
    import torch

    backends: Any = torch.backends
    cudnn = backends.cudnn
    mkldnn = backends.mkldnn
    operations = (backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn)
    with ExitStack() as undo:
        for operation in operations:
            undo.callback(_restore_precision, operation, operation.fp32_precision)
        undo.callback(setattr, cudnn, "allow_tf32", _older_switch(lambda: cudnn.allow_tf32, default=True))
        older_matmul = _older_switch(torch.get_float32_matmul_precision, default="highest")
        undo.callback(torch.set_float32_matmul_precision, older_matmul)
        undo.callback(setattr, cudnn, "deterministic", cudnn.deterministic)
        undo.callback(setattr, cudnn, "benchmark", cudnn.benchmark)

        cudnn.allow_tf32 = False
        torch.set_float32_matmul_precision("highest")
        cudnn.deterministic = True
        cudnn.benchmark = False
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield


def _older_switch(read: Callable[[], Any], *, default: Any) -> Any:
    """It cannot be read once the user has turned the newer switches, which leave it at its default."""
    try:
        return read()
    except RuntimeError:
        return default


def _restore_precision(operation: Any, precision: str) -> None:
    """An operation that followed its backend's setting goes on following it."""
    operation.fp32_precision = "none"
    if operation.fp32_precision != precision:
        operation.fp32_precision = precision

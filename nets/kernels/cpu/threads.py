"""Runs work that releases the GIL on as many threads as torch uses.

After each operation, torch's OpenMP threads spin for some milliseconds. Other threads would have to share the
cores with them, so the work goes to those very threads wherever their library lets it.
"""

import ctypes
import functools
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

_TASK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def on_threads(work: Callable[[], None], threads: int) -> None:
    """Call `work` on about `threads` threads at once, and wait. The calls must share out the work."""
    if threads == 1:
        work()
    elif _openmp_parallel() is not None:
        _on_openmp_threads(work)
    else:
        with ThreadPoolExecutor(threads - 1) as pool:
            others = [pool.submit(work) for _ in range(threads - 1)]
            work()
        for other in others:
            other.result()


def _on_openmp_threads(work: Callable[[], None]) -> None:
    errors = []

    def task(_: int | None) -> None:
        try:
            work()
        except BaseException as error:  # ctypes would print it and go on
            errors.append(error)

    # With a smaller team than torch's, the library would end the other threads, and torch start them again.
    _openmp_parallel()(_TASK(task), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]


@functools.cache
def _openmp_parallel() -> Any:
    """What compilers make of `#pragma omp parallel`, from the library that torch has loaded, or None."""
    if sys.platform != "linux":
        return None
    parallel = getattr(ctypes.CDLL(None), "GOMP_parallel", None)
    if parallel is not None:
        parallel.argtypes = (_TASK, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint)
        parallel.restype = None
    return parallel

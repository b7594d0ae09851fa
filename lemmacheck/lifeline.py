"""Ends a worker process when the process that started it ends, even by `kill -9`."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection

_PR_SET_PDEATHSIG = 1  # from linux/prctl.h


@cache
def _pipe() -> tuple[Connection, Connection]:
    return Pipe(duplex=False)


def lifeline() -> Connection:
    """The reading end of a pipe that nobody writes to. The system closes it when this process ends."""
    return _pipe()[0]


def follow(line: Connection) -> None:
    """In a worker: end when the parent's `lifeline` closes."""
    end_after(line.recv_bytes)


def end_after(wait: Callable[[], object]) -> None:
    """In a worker: end at once when `wait`, which blocks as long as the parent lives, returns or raises."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":
        # The thread needs the interpreter's lock, which one long computation in C can hold for hours.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

"""Computations that pause, and say what their next step costs. Costs never bear on whether a bound holds."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
# Before each step, such a computation yields the floating-point operations that the step will take, roughly.
Steps = Generator[float, None, None]

# Operations per second of one core. It converts work to time until a computation has been timed.
RATE = 1.5e10
# What a small tensor operation takes, in floating-point operations of a large one.
OVERHEAD = 1.5e5
# Stacks of matrices are worked on in pieces of this many entries, which stay in a core's cache.
PIECE_ENTRIES = 1 << 17


def finish(steps: Generator[float, None, T]) -> T:
    """Run a computation to its end, and return its result."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value

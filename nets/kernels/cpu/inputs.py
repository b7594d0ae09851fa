"""The matrices X of one unit of work: laid out for the kernel, and multiplied while they stay in cache."""

from typing import NamedTuple

from nets.kernels.cpu.products import Pointer, Unit, add_in_lanes, add_row_sums, add_rows, internal
from nets.kernels.cpu.simd import at, lanes, load, prefetch, store, transpose

_ROWS_AT_ONCE = 16
"""Between two bursts of prefetches. 8 is as fast."""


class Matrices(NamedTuple):
    """X[sample, i, j] lies at sample·stride + i·down + j. A Toeplitz matrix has down = -1.

    `ahead` entries of the next unit are prefetched with each row that is multiplied.
    """

    batch: int
    n: int
    stride: int
    down: int
    ahead: int


@internal
def fetch(unit: Unit, X: Matrices, entries: Pointer, index: int, buffer: Pointer) -> Pointer:
    """The unit's matrices as n rows of `width` numbers or registers: where they are, or in the buffer."""
    n = X.n
    step = lanes(buffer)
    if unit.together > 1:
        _spread_over_lanes(X, at(entries, index * step * X.stride), min(step, X.batch - index * step), buffer)
        return buffer
    sample = at(entries, index * X.stride)
    if X.down == unit.width:
        return sample
    whole = n - n % step
    for i in range(n):
        row = at(sample, i * X.down)
        copy = at(buffer, i * unit.width)
        for j in range(0, whole, step):
            store(copy, j, load(row, j))
        for j in range(whole, unit.width):
            copy[j] = row[j] if j < n else 0
    return buffer


@internal
def _spread_over_lanes(X: Matrices, first: Pointer, samples: int, buffer: Pointer) -> None:
    """Lanes beyond the batch repeat its last sample. Their gradients start as zeros, and so add nothing."""
    n = X.n
    step = lanes(buffer)
    whole = n - n % step if samples == step else 0
    for i in range(n):
        row = at(first, i * X.down)
        copy = at(buffer, i * n * step)
        for j in range(0, whole, step):
            transpose(at(copy, j * step), at(row, j), X.stride)
        for j in range(whole, n):
            for lane in range(step):
                at(copy, j * step + lane)[0] = at(row, min(lane, samples - 1) * X.stride + j)[0]


@internal
def add_times_x(
    unit: Unit, X: Matrices, out: Pointer, M: Pointer, transposed: bool, v: Pointer, turn: int, later: Pointer
) -> None:
    """out += M v or Mᵀ v, for the matrices M that `fetch` gave. `turn` counts the products with them.

    Odd turns go up the matrix and even ones down, to start with the rows that are still in the nearest cache.
    Meanwhile a share of the next unit's entries, `later`, comes in from memory.
    """
    width = unit.width
    blocks = (X.n + _ROWS_AT_ONCE - 1) // _ROWS_AT_ONCE
    share = X.ahead * _ROWS_AT_ONCE
    for count in range(blocks):
        for offset in range(0, share, lanes(M)):
            prefetch(later, (turn * blocks + count) * share + offset)
        block = blocks - 1 - count if turn % 2 else count
        first = block * _ROWS_AT_ONCE
        rows = min(_ROWS_AT_ONCE, X.n - first)
        part = at(M, first * width * unit.together)
        entry = first * unit.together
        if unit.together > 1 and transposed:
            add_in_lanes(out, 1.0, part, False, width, rows, 1, width, at(v, entry))
        elif unit.together > 1:
            add_in_lanes(at(out, entry), 1.0, part, False, rows, width, width, 1, v)
        elif transposed:
            add_rows(out, 1.0, part, rows, width, at(v, entry))
        else:
            add_row_sums(at(out, entry), 1.0, part, rows, width, v)

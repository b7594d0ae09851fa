"""Vector operations of the kernel, on one unit of work: one sample, or one sample for each lane.

With one sample, a vector's registers hold its consecutive entries. With the batch in the lanes, register j
holds entry j of each sample. Matrices are row-major. Every product takes four rows at a time, which share the
loads of the vector, and keep four chains of additions in flight.
"""

from typing import Any, NamedTuple

from numba import njit

from nets.kernels.cpu.simd import add_sums, at, lanes, load, repeated, store, where_positive

Pointer = Any
internal = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For functions that only compiled code calls, and that therefore need no wrapper for Python."""


class Unit(NamedTuple):
    """Its vectors have `width` entries for each of `together` samples, and so take up their product."""

    together: int
    width: int


@internal
def clear(out: Pointer, size: int) -> None:
    for j in range(0, size, lanes(out)):
        store(out, j, repeated(0, out))


@internal
def fill(unit: Unit, out: Pointer, values: Pointer) -> None:
    """Give every sample the same values."""
    if unit.together > 1:
        for j in range(unit.width):
            store(out, j * lanes(out), repeated(values[j], out))
    else:
        for j in range(0, unit.width, lanes(out)):
            store(out, j, load(values, j))


@internal
def add_multiple(out: Pointer, scale: float, v: Pointer, size: int) -> None:
    factor = repeated(scale, out)
    for j in range(0, size, lanes(out)):
        store(out, j, load(out, j) + factor * load(v, j))


@internal
def rectify_into(out: Pointer, z: Pointer, leak: float, size: int) -> None:
    """out += φ(z)."""
    slope = repeated(leak, out)
    for j in range(0, size, lanes(out)):
        value = load(z, j)
        store(out, j, load(out, j) + where_positive(value, value, slope * value))


@internal
def rectify_backward(out: Pointer, to_leak: Pointer, z: Pointer, leak: float, g: Pointer, size: int) -> None:
    """out = φ'(z) g, and the derivative of g·φ(z) in the slope is added to `to_leak`."""
    slope = repeated(leak, out)
    zero = repeated(0, out)
    total = zero
    for j in range(0, size, lanes(out)):
        value = load(z, j)
        gradient = load(g, j)
        store(out, j, where_positive(value, gradient, slope * gradient))
        total += where_positive(value, zero, value * gradient)
    add_sums(to_leak, 0, (total,))


@internal
def add_product(unit: Unit, out: Pointer, scale: float, M: Pointer, rows: int, v: Pointer) -> None:
    """out += scale M v, for a matrix (rows, width) that all samples share."""
    if unit.together > 1:
        add_in_lanes(out, scale, M, True, rows, unit.width, unit.width, 1, v)
    else:
        add_row_sums(out, scale, M, rows, unit.width, v)


@internal
def add_transposed(unit: Unit, out: Pointer, scale: float, M: Pointer, rows: int, v: Pointer) -> None:
    """out += scale Mᵀ v, for a matrix (rows, width) that all samples share."""
    if unit.together > 1:
        add_in_lanes(out, scale, M, True, unit.width, rows, 1, unit.width, v)
    else:
        add_rows(out, scale, M, rows, unit.width, v)


@internal
def add_row_sums(out: Pointer, scale: float, M: Pointer, rows: int, width: int, v: Pointer) -> None:
    """out += scale M v for one sample."""
    factor = repeated(scale, out)
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        row = at(M, i * width)
        a = b = c = d = repeated(0, out)
        for j in range(0, width, lanes(out)):
            entries = load(v, j)
            a += load(row, j) * entries
            b += load(row, j + width) * entries
            c += load(row, j + 2 * width) * entries
            d += load(row, j + 3 * width) * entries
        add_sums(out, i, (factor * a, factor * b, factor * c, factor * d))
    for i in range(whole, rows):
        a = repeated(0, out)
        for j in range(0, width, lanes(out)):
            a += load(M, i * width + j) * load(v, j)
        add_sums(out, i, (factor * a,))


@internal
def add_rows(out: Pointer, scale: float, M: Pointer, rows: int, width: int, v: Pointer) -> None:
    """out += scale Mᵀ v for one sample."""
    factor = repeated(scale, out)
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        row = at(M, i * width)
        a = factor * repeated(v[i], out)
        b = factor * repeated(v[i + 1], out)
        c = factor * repeated(v[i + 2], out)
        d = factor * repeated(v[i + 3], out)
        for j in range(0, width, lanes(out)):
            total = load(out, j) + a * load(row, j)
            total += b * load(row, j + width)
            total += c * load(row, j + 2 * width)
            total += d * load(row, j + 3 * width)
            store(out, j, total)
    for i in range(whole, rows):
        add_multiple(out, scale * v[i], at(M, i * width), width)


@internal
def add_in_lanes(
    out: Pointer,
    scale: float,
    M: Pointer,
    shared: bool,
    rows: int,
    columns: int,
    down: int,
    right: int,
    v: Pointer,
) -> None:
    """out += scale M v with the batch in the lanes. M[i, j] is number or register i·down + j·right."""
    factor = repeated(scale, out)
    step = lanes(out)
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        a = b = c = d = repeated(0, out)
        for j in range(columns):
            entry = load(v, j * step)
            index = i * down + j * right
            a += _entry(M, shared, index) * entry
            b += _entry(M, shared, index + down) * entry
            c += _entry(M, shared, index + 2 * down) * entry
            d += _entry(M, shared, index + 3 * down) * entry
        first = at(out, i * step)
        store(first, 0, load(first, 0) + factor * a)
        store(first, step, load(first, step) + factor * b)
        store(first, 2 * step, load(first, 2 * step) + factor * c)
        store(first, 3 * step, load(first, 3 * step) + factor * d)
    for i in range(whole, rows):
        a = repeated(0, out)
        for j in range(columns):
            a += _entry(M, shared, i * down + j * right) * load(v, j * step)
        store(out, i * step, load(out, i * step) + factor * a)


@internal
def _entry(M: Pointer, shared: bool, index: int) -> Any:
    return repeated(M[index], M) if shared else load(M, index * lanes(M))

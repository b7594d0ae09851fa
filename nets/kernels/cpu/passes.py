"""The forward and the backward pass: each takes one unit of work through all layers before the next.

Numba keeps the compiled passes on disk until this file changes. After editing only a file that it imports,
delete `__pycache__` here.
"""

from typing import NamedTuple

from numba import njit
from numpy.typing import NDArray

from nets.fixed import IDENTITY
from nets.kernels.cpu.gradients import Group, add_outer_products, add_total
from nets.kernels.cpu.inputs import Matrices, add_times_x, fetch
from nets.kernels.cpu.products import (
    Pointer,
    Unit,
    add_multiple,
    add_product,
    add_transposed,
    clear,
    fill,
    internal,
    rectify_backward,
    rectify_into,
)
from nets.kernels.cpu.simd import at, pointer_to, repeated, store

compiled = njit(cache=True, nogil=True, error_model="numpy")

_LEFT = 0
_RIGHT = 1


class Sizes(NamedTuple):
    """Those of the network, of its `TapeLayout` and of `Matrices`. `group` units fill the adjoint tape."""

    batch: int
    n: int
    depth: int
    rank: int
    together: int
    width: int
    records: int
    length: int
    group: int
    stride: int
    down: int
    ahead: int


class Addresses(NamedTuple):
    """Of the contiguous tensors of a `KernelCall`, whose weights have rows that are padded to the width.

    `rows` (batch, n) is the output, or the gradient at it.
    """

    entries: int
    factors: int
    biases: int
    h0: int
    dense: int
    leak: int
    tape: int
    rows: int


@compiled
def forward(
    first: int, last: int, sizes: Sizes, addresses: Addresses, scales: NDArray, indices: NDArray, buffer: int
) -> None:
    """Fill the records and the outputs of units `first` to `last - 1`. Matrices go A0, B0, A1, B1."""
    batch, n, depth, rank, together, width, records, length, _, stride, down, ahead = sizes
    unit = Unit(together, width)
    X = Matrices(batch, n, stride, down, ahead)
    size = width * together
    entries = pointer_to(addresses.entries, scales)
    factors = pointer_to(addresses.factors, scales)
    biases = pointer_to(addresses.biases, scales)
    dense = pointer_to(addresses.dense, scales)
    leak = pointer_to(addresses.leak, scales)[0]
    tape = pointer_to(addresses.tape, scales)
    output = pointer_to(addresses.rows, scales)
    for index in range(first, last):
        matrices = fetch(unit, X, entries, index, pointer_to(buffer, scales))
        later = at(entries, (index + 1) * together * stride)
        own = at(tape, index * records * length)
        h = own
        fill(unit, h, pointer_to(addresses.h0, scales))
        for layer in range(depth):
            Xh = at(h, size)
            inner = at(h, 2 * size)
            terms = at(h, 3 * size)
            outer = at(own, (layer + 1 if records > depth else (layer + 1) % 2) * length)

            clear(Xh, size)
            add_times_x(unit, X, Xh, matrices, False, h, layer, later)
            clear(terms, length - 3 * size)
            fill(unit, outer, at(biases, 2 * layer * width))
            fill(unit, inner, at(biases, (2 * layer + 1) * width))
            for matrix in range(4):
                source = Xh if matrix % 2 else h
                right = _factor(factors, layer, matrix, _RIGHT, rank * width)
                add_product(unit, at(terms, matrix * rank * together), 1.0, right, rank, source)
            for matrix in range(4):
                source = Xh if matrix % 2 else h
                target = inner if matrix // 2 else outer
                left = _factor(factors, layer, matrix, _LEFT, rank * width)
                add_transposed(unit, target, 1.0, left, rank, at(terms, matrix * rank * together))
                scale = scales[4 * layer + matrix]
                stored = indices[4 * layer + matrix]
                if stored != IDENTITY:
                    M = at(dense, stored * n * width)
                    add_product(unit, target, scale, M, n, source)
                elif scale:
                    add_multiple(target, scale, source, size)
            rectify_into(outer, inner, leak, size)
            h = outer
        for lane in range(min(together, batch - index * together)):
            for j in range(n):
                output[(index * together + lane) * n + j] = h[j * together + lane]


@compiled
def backward(
    first: int,
    last: int,
    sizes: Sizes,
    addresses: Addresses,
    scales: NDArray,
    indices: NDArray,
    buffer: int,
    adjoint_tape: int,
    to_factors: int,
    to_biases: int,
    to_leak: int,
) -> None:
    """Add these units' gradients to those of the factors, the biases and the leak.

    `to_v` is the gradient at v. The adjoint tape holds them for one group of units.
    """
    batch, n, depth, rank, together, width, records, length, group, stride, down, ahead = sizes
    unit = Unit(together, width)
    X = Matrices(batch, n, stride, down, ahead)
    size = width * together
    entries = pointer_to(addresses.entries, scales)
    factors = pointer_to(addresses.factors, scales)
    dense = pointer_to(addresses.dense, scales)
    leak = pointer_to(addresses.leak, scales)[0]
    tape = pointer_to(addresses.tape, scales)
    gradient = pointer_to(addresses.rows, scales)
    adjoint = pointer_to(adjoint_tape, scales)
    for index in range(last - 1, first - 1, -1):  # the forward pass left its last units in the cache
        place = (index - first) % group
        matrices = fetch(unit, X, entries, index, pointer_to(buffer, scales))
        later = at(entries, (index - 1) * together * stride)
        own = at(adjoint, place * records * length)
        to_Xh = at(adjoint, size)  # no later step reads it, so one place in the cache serves all
        to_outer = at(own, depth * length)
        clear(to_outer, size)
        for lane in range(min(together, batch - index * together)):
            for j in range(n):
                to_outer[j * together + lane] = gradient[(index * together + lane) * n + j]

        for layer in range(depth - 1, -1, -1):
            inner = at(tape, (index * records + layer) * length + 2 * size)
            to_h = at(own, layer * length)
            to_inner = at(to_h, 2 * size)
            to_terms = at(to_h, 3 * size)

            rectify_backward(to_inner, pointer_to(to_leak, scales), inner, leak, to_outer, size)
            clear(to_terms, length - 3 * size)
            for matrix in range(4):
                to_target = to_inner if matrix // 2 else to_outer
                left = _factor(factors, layer, matrix, _LEFT, rank * width)
                add_product(unit, at(to_terms, matrix * rank * together), 1.0, left, rank, to_target)
            if layer == 0:
                break  # h0 is not learned
            clear(to_h, size)
            clear(to_Xh, size)
            for matrix in range(4):
                to_source = to_Xh if matrix % 2 else to_h
                to_target = to_inner if matrix // 2 else to_outer
                right = _factor(factors, layer, matrix, _RIGHT, rank * width)
                add_transposed(unit, to_source, 1.0, right, rank, at(to_terms, matrix * rank * together))
                scale = scales[4 * layer + matrix]
                stored = indices[4 * layer + matrix]
                if stored != IDENTITY:
                    M = at(dense, stored * n * width)
                    add_transposed(unit, to_source, scale, M, n, to_target)
                elif scale:
                    add_multiple(to_source, scale, to_target, size)
            add_times_x(unit, X, to_h, matrices, True, to_Xh, depth - 1 - layer, later)
            to_outer = to_h

        if place == 0:
            units = Group(units=min(group, last - index), stride=records * length)
            taped = at(tape, index * units.stride)
            totals = (pointer_to(to_factors, scales), pointer_to(to_biases, scales))
            _add_gradients(sizes, units, taped, adjoint, totals)


@internal
def _add_gradients(
    sizes: Sizes, group: Group, tape: Pointer, adjoint: Pointer, totals: tuple[Pointer, Pointer]
) -> None:
    to_factors, to_biases = totals
    rank = sizes.rank
    width = sizes.width
    length = sizes.length
    unit = Unit(sizes.together, width)
    size = width * unit.together
    ones = at(adjoint, size)  # the place of the gradient at X h is free now
    store(ones, 0, repeated(1, ones))
    for layer in range(sizes.depth):
        record = at(tape, layer * length)
        to_record = at(adjoint, layer * length)
        to_outer = at(to_record, length)
        to_inner = at(to_record, 2 * size)
        add_total(unit, group, at(to_biases, 2 * layer * width), ones, to_outer)
        add_total(unit, group, at(to_biases, (2 * layer + 1) * width), ones, to_inner)
        for matrix in range(4):
            terms = 3 * size + matrix * rank * unit.together
            source = at(record, matrix % 2 * size)
            to_target = to_inner if matrix // 2 else to_outer
            to_left = _factor(to_factors, layer, matrix, _LEFT, rank * width)
            to_right = _factor(to_factors, layer, matrix, _RIGHT, rank * width)
            add_outer_products(unit, group, to_left, at(record, terms), rank, to_target)
            add_outer_products(unit, group, to_right, at(to_record, terms), rank, source)


@internal
def _factor(factors: Pointer, layer: int, matrix: int, side: int, size: int) -> Pointer:
    return at(factors, ((4 * layer + matrix) * 2 + side) * size)

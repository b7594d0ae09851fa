"""The gradients of the weights: batched products over a group of units, whose records are still in cache."""

from typing import NamedTuple

from nets.kernels.cpu.products import Pointer, Unit, internal
from nets.kernels.cpu.simd import add_sums, at, lanes, load, repeated, store


class Group(NamedTuple):
    """`units` consecutive units, whose records lie `stride` numbers apart."""

    units: int
    stride: int


@internal
def add_outer_products(unit: Unit, group: Group, out: Pointer, c: Pointer, rows: int, v: Pointer) -> None:
    """out (rows, width) += Σ c vᵀ, over all samples of the group."""
    if unit.together > 1:
        for i in range(rows):
            _add_across_lanes(unit, group, at(out, i * unit.width), at(c, i * lanes(c)), group.stride, v)
        return
    width = unit.width
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        row = at(out, i * width)
        for j in range(0, width, lanes(out)):
            first = second = third = fourth = repeated(0, out)
            for index in range(group.units):
                entries = load(v, index * group.stride + j)
                coefficients = at(c, index * group.stride + i)
                first += repeated(coefficients[0], out) * entries
                second += repeated(coefficients[1], out) * entries
                third += repeated(coefficients[2], out) * entries
                fourth += repeated(coefficients[3], out) * entries
            store(row, j, load(row, j) + first)
            store(row, j + width, load(row, j + width) + second)
            store(row, j + 2 * width, load(row, j + 2 * width) + third)
            store(row, j + 3 * width, load(row, j + 3 * width) + fourth)
    for i in range(whole, rows):
        _add_across_units(unit, group, at(out, i * width), at(c, i), group.stride, v)


@internal
def add_total(unit: Unit, group: Group, out: Pointer, ones: Pointer, v: Pointer) -> None:
    """out (width,) += Σ v, over all samples of the group. `ones` points to a register of ones."""
    if unit.together > 1:
        _add_across_lanes(unit, group, out, ones, 0, v)
    else:
        _add_across_units(unit, group, out, ones, 0, v)


@internal
def _add_across_units(unit: Unit, group: Group, out: Pointer, c: Pointer, c_stride: int, v: Pointer) -> None:
    for j in range(0, unit.width, lanes(out)):
        total = load(out, j)
        for index in range(group.units):
            total += repeated(c[index * c_stride], out) * load(v, index * group.stride + j)
        store(out, j, total)


@internal
def _add_across_lanes(unit: Unit, group: Group, out: Pointer, c: Pointer, c_stride: int, v: Pointer) -> None:
    step = lanes(out)
    whole = unit.width - unit.width % 4
    for j in range(0, whole, 4):
        first = second = third = fourth = repeated(0, out)
        for index in range(group.units):
            coefficient = load(c, index * c_stride)
            entries = at(v, index * group.stride + j * step)
            first += coefficient * load(entries, 0)
            second += coefficient * load(entries, step)
            third += coefficient * load(entries, 2 * step)
            fourth += coefficient * load(entries, 3 * step)
        add_sums(out, j, (first, second, third, fourth))
    for j in range(whole, unit.width):
        total = repeated(0, out)
        for index in range(group.units):
            total += load(c, index * c_stride) * load(v, index * group.stride + j * step)
        add_sums(out, j, (total,))

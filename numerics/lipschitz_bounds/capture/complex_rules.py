"""Rules for operations on complex tensors, whose nodes hold the real and the imaginary part side by side."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.arithmetic_rules import (
    RULES,
    Arguments,
    Node,
    Rule,
    Shape,
    combine,
    matrix_product,
    product,
    stacks,
)
from numerics.lipschitz_bounds.capture.logic_rules import select
from numerics.lipschitz_bounds.capture.pooling_rules import axes_of
from numerics.lipschitz_bounds.capture.row_rules import magnitude
from numerics.lipschitz_bounds.capture.shadow import REARRANGE, Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.operators import Transform
from numerics.lipschitz_bounds.graph.steep_curves import Power

COMPLEX_RULES: dict[str, Rule] = {}
CONJUGATION = (1.0, -1.0)


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        COMPLEX_RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _pairs(tape: Tape, operand: Any, shape: Shape) -> Tensor:
    """`operand`, real or complex, as a real tensor (*shape, 2)."""
    whole = torch.as_tensor(operand, dtype=torch.complex128).resolve_conj().resolve_neg().clone()
    if tape.varies(operand):
        tape.write(whole, tape.numbers(operand).to(torch.complex128))
    return torch.view_as_real(whole.expand(tuple(shape)))


def _scaling(tape: Tape, factor: Any, shape: Shape) -> SparseMap:
    """The multiplication of each entry by a constant."""
    real, imaginary = tape.constant(_pairs(tape, factor, shape)).view(-1, 2).T
    if not imaginary.any():
        return SparseMap.scaling(real.repeat_interleave(2))
    blocks = torch.stack([real, -imaginary, imaginary, real], 1)
    starts = 2 * torch.arange(len(real))[:, None]
    rows = starts + torch.tensor([0, 0, 1, 1])
    columns = starts + torch.tensor([0, 1, 0, 1])
    return SparseMap(rows.flatten(), columns.flatten(), blocks.flatten(), (2 * len(real),) * 2)


def _combine(tape: Tape, shape: Shape, *parts: tuple[Any, Any]) -> Tensor:
    """The numbers of sum factor * operand."""
    terms: list[tuple[LinearMap, int]] = []
    offset = torch.zeros(1, 2 * math.prod(shape), dtype=torch.float64)
    for factor, operand in parts:
        scaling = _scaling(tape, factor, shape)
        if tape.varies(operand):
            terms.append((scaling, tape.read(_pairs(tape, operand, shape))))
        else:
            offset += scaling(_pairs(tape, operand, shape).reshape(1, -1))
    return tape.numbers_of(tape.affine((*shape, 2), terms, offset.view(*shape, 2)))


@rule("add", "sub", "rsub")
def _add(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    alpha = arguments.get("alpha", 1)
    first, second = {"add": (1, alpha), "sub": (1, -alpha), "rsub": (-alpha, 1)}[tape.operation]
    return _combine(tape, shape, (first, arguments["self"]), (second, arguments["other"]))


@rule("neg")
def _neg(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return _combine(tape, shape, (-1, arguments["self"]))


@rule("conj_physical", "_conj_physical")
def _conjugate(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return tape.numbers_of(combine(tape, (*shape, 2), (CONJUGATION, _pairs(tape, arguments["self"], shape))))


@rule("complex")
def _complex(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return torch.complex(tape.numbers(arguments["real"]), tape.numbers(arguments["imag"]))


@rule("mul")
def _mul(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    first, second = sorted((arguments["self"], arguments["other"]), key=tape.varies, reverse=True)
    if not tape.varies(second):
        return _combine(tape, shape, (second, first))
    real, other = sorted((first, second), key=torch.is_complex)
    if real.is_complex():
        raise Refusal("both of its complex operands depend on the input")
    return tape.numbers_of(product(tape, (*shape, 2), _pairs(tape, other, shape), real[..., None]))


@rule("div")
def _div(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    x = arguments["self"]
    divisor = arguments["other"]
    if not tape.varies(divisor):
        return _combine(tape, shape, (1 / torch.as_tensor(divisor, dtype=torch.complex128), x))
    if divisor.is_complex():
        raise Refusal("it divides by a complex value that depends on the input")
    inverse = tape.gate((*shape, 2), tape.node_of(divisor[..., None], (*shape, 2)), Power(-1))
    return tape.numbers_of(product(tape, (*shape, 2), _pairs(tape, x, shape), Node(inverse)))


def selected(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """The numbers of `where`, for a condition that is no constant."""
    if tape.operation != "where":
        raise Refusal("its mask or indices depend on an input, and its values are complex; use torch.where")
    first, second = (_pairs(tape, arguments[name], shape) for name in ("self", "other"))
    return select(tape, (*shape, 2), arguments["condition"][..., None], first, second)


@rule("abs")
def _abs(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    source = tape.read(_pairs(tape, arguments["self"], shape))
    return tape.numbers_of(magnitude(tape, shape, source, torch.arange(2 * math.prod(shape)).view(-1, 2)))


@rule("sum", "mean")
def _reduce(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    x = arguments["self"]
    axes = [axis % x.ndim for axis in axes_of(x, arguments.get("dim"))]
    return RULES[tape.operation](tape, {"self": _pairs(tape, x, x.shape), "dim": axes}, (*shape, 2))


@rule("mm", "bmm", "mv")
def _matmul(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    left, right = stacks(*arguments.values())
    is_swapped = not tape.varies(left)
    x, weights = (right.mT, left.mT) if is_swapped else (left, right)
    real, imaginary = tape.constant(_pairs(tape, weights, weights.shape)).unbind(-1)
    blocks = torch.stack([torch.stack([real, imaginary], -1), torch.stack([-imaginary, real], -1)], 2)
    rows = tape.reshaped(_pairs(tape, x, x.shape), *x.shape[:2], -1)
    numbers = matrix_product(tape, rows, blocks.flatten(3).flatten(1, 2)).unflatten(-1, (-1, 2))
    return numbers.transpose(1, 2) if is_swapped else numbers


@rule("_fft_c2c", "_fft_r2c", "_fft_c2r")
def _fft(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """The unitary transform of the whole complex signal, times a number."""
    x = arguments["self"]
    axes = [axis % x.ndim for axis in arguments["dim"]]
    order = sorted(axes)
    last = list(range(x.ndim - len(axes), x.ndim))
    whole = [max(pair) for pair in zip(x.shape, shape, strict=True)]
    lengths = tuple(whole[axis] for axis in order)
    signal = _pairs(tape, x, x.shape).movedim(order, last)
    moved = (*signal.shape[: -1 - len(axes)], *lengths, 2)
    source = tape.read(signal)
    is_inverse = not arguments.get("forward", tape.operation == "_fft_r2c")
    if tape.operation == "_fft_c2r":
        extension = _hermitian(signal.shape, moved, last, last[order.index(axes[-1])])
        source = tape.affine(moved, [(extension, source)], operation=REARRANGE)
        source = tape.affine(moved, [(_symmetrising(moved, last), source)])
    count = math.prod(lengths)
    transform = Transform(math.prod(moved) // (2 * count), lengths, is_inverse)
    node = tape.affine(moved, [(transform, source)])
    if (scale := (math.sqrt(count), 1, 1 / math.sqrt(count))[arguments["normalization"]]) != 1:
        node = combine(tape, moved, (scale, Node(node)))
    if arguments.get("onesided"):
        node = tape.affine(moved, [(_symmetrising(moved, last), node)])
    numbers = tape.numbers_of(node).movedim(last, order)
    return numbers[..., 0] if tape.operation == "_fft_c2r" else numbers[tuple(map(slice, shape))]


def _symmetrising(shape: Shape, axes: list[int]) -> SparseMap:
    """The mean of each frequency and the conjugate of its opposite.

    It changes neither the transform of a real signal nor the real part of an inverse one. It tells the bounds
    that half of the frequencies hold it all.
    """
    places = torch.arange(math.prod(shape)).view(tuple(shape))
    opposite = places.flip(axes).roll([1] * len(axes), axes)
    signs = torch.tensor(CONJUGATION, dtype=torch.float64).expand(places.shape).flatten()
    mirror = SparseMap(places.flatten(), opposite.flatten(), signs, (len(signs),) * 2).sparse()
    return SparseMap.of((mirror + scipy.sparse.eye_array(len(signs))) / 2)


def _hermitian(half: Shape, whole: Shape, axes: Sequence[int], halved: int) -> SparseMap:
    """From the first frequencies along `halved` to all: each other is the conjugate of its opposite."""
    length = whole[halved]
    kept = length // 2 + 1
    given = torch.arange(math.prod(half)).view(tuple(half)).narrow(halved, 0, kept)
    opposite = given.narrow(halved, 1, length - kept).flip(list(axes))
    others = [axis for axis in axes if axis != halved]
    opposite = opposite.roll([1] * len(others), others) if others else opposite
    columns = torch.cat([given, opposite], halved)
    signs = torch.tensor(CONJUGATION, dtype=torch.float64).expand(opposite.shape)
    values = torch.cat([signs.new_ones(given.shape), signs], halved)
    size = columns.numel(), math.prod(half)
    return SparseMap(torch.arange(size[0]), columns.flatten(), values.flatten(), size)

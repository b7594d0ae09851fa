"""What each arithmetic ATen operation adds to the graph.

A rule takes the tape, the operation's arguments by name and the shape of its result. It returns the numbers
of the result's entries, or raises `Refusal`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.shadow import REARRANGE, Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph import activations
from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.products import MatrixProduct, Product
from numerics.lipschitz_bounds.graph.steep_curves import Power

Arguments = dict[str, Any]
Shape = Sequence[int]
Rule = Callable[[Tape, Arguments, Shape], Tensor]

RULES: dict[str, Rule] = {}
BATCH_STATISTICS = (
    "it normalises by statistics of its input. BatchNorm does so in training mode, "
    "or without running statistics; call model.eval() first"
)


class Node(NamedTuple):
    """An operand that is a node of the graph, and lies in no tensor."""

    node: int


def rule(*names: str) -> Callable[[Rule], Rule]:
    """Register a rule for the operations `names`, and for their in-place forms."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def combine(tape: Tape, shape: Shape, *parts: tuple[Any, Any], offset: Any = 0.0) -> int:
    """Add the node offset + sum factor * operand. An operand is a tensor, a number, or a `Node`."""
    terms: list[tuple[LinearMap, int]] = []
    for factor, operand in parts:
        if isinstance(operand, Node):
            source = operand.node
        elif tape.varies(operand):
            source = tape.read(operand.expand(tuple(shape)))
        else:
            offset = offset + factor * tape.constant(operand)
            continue
        terms.append((SparseMap.scaling(tape.constant(factor, shape)), source))
    return tape.affine(shape, terms, offset)


def _varying_first(tape: Tape, arguments: Arguments) -> tuple[Any, Any]:
    """The two operands of a symmetric operation, of which the first depends on the input."""
    if tape.varies(arguments["self"]):
        return arguments["self"], arguments["other"]
    return arguments["other"], arguments["self"]


@rule("add", "sub", "rsub")
def _add(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    alpha = arguments.get("alpha", 1)
    first, second = {"add": (1, alpha), "sub": (1, -alpha), "rsub": (-alpha, 1)}[tape.operation]
    return tape.numbers_of(combine(tape, shape, (first, arguments["self"]), (second, arguments["other"])))


@rule("neg")
def _neg(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return tape.numbers_of(combine(tape, shape, (-1, arguments["self"])))


def product(tape: Tape, shape: Shape, first: Any, second: Any) -> int:
    """Add first * second, for operands as `combine` takes them."""
    for operand, factor in ((first, second), (second, first)):
        if not (isinstance(factor, Node) or tape.depends(factor)) and (
            isinstance(operand, Node) or tape.varies(operand)
        ):
            return combine(tape, shape, (factor, operand))
    sources = tuple(
        own.node if isinstance(own, Node) else tape.node_of(own, shape) for own in (first, second)
    )
    return tape.append(Product(*tape.label(shape), sources))


@rule("mul")
def _mul(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return tape.numbers_of(product(tape, shape, arguments["self"], arguments["other"]))


@rule("div")
def _div(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    divisor = arguments["other"]
    if arguments.get("rounding_mode"):
        raise Refusal("it rounds; divide, and then call floor or trunc")
    if not tape.depends(divisor):
        return tape.numbers_of(combine(tape, shape, (1 / tape.constant(divisor), arguments["self"])))
    inverse = Node(tape.gate(shape, tape.node_of(divisor, shape), Power(-1)))
    return tape.numbers_of(product(tape, shape, inverse, arguments["self"]))


@rule("lerp")
def _lerp(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    if tape.depends(arguments["weight"]):
        way = Node(combine(tape, shape, (-1, arguments["self"]), (1, arguments["end"])))
        step = Node(product(tape, shape, way, arguments["weight"]))
        return tape.numbers_of(combine(tape, shape, (1, arguments["self"]), (1, step)))
    share = tape.constant(arguments["weight"])
    return tape.numbers_of(combine(tape, shape, (1 - share, arguments["self"]), (share, arguments["end"])))


def matrix_product(tape: Tape, left: Tensor, right: Tensor, offset: Any = 0.0) -> Tensor:
    """The numbers of left @ right + offset, for stacks of matrices (count, m, k) and (count, k, n)."""
    if not tape.varies(left):
        transposed = offset.mT if isinstance(offset, Tensor) else offset
        return matrix_product(tape, right.mT, left.mT, transposed).mT
    if tape.depends(right):
        shape = (*left.shape[:2], right.shape[-1])
        node = tape.append(
            MatrixProduct(*tape.label(shape), (tape.read(left), tape.read(right)), left.shape[-1])
        )
        return tape.numbers_of(combine(tape, shape, (1, Node(node)), offset=offset))
    weights = tape.constant(right[:1] if right.stride(0) == 0 else right)
    count, rows, inner = left.shape
    columns = right.shape[-1]
    linear: LinearMap = DenseMap(weights[0].T.contiguous(), count * rows)
    if not (weights == weights[0]).all():
        outputs = torch.arange(count * rows * columns).view(count, rows, 1, columns)
        inputs = torch.arange(left.numel()).view(count, rows, inner, 1)
        to, of, values = (
            part.flatten() for part in torch.broadcast_tensors(outputs, inputs, weights[:, None])
        )
        linear = SparseMap(to, of, values, (outputs.numel(), left.numel()))
    return tape.numbers_of(tape.affine((count, rows, columns), [(linear, tape.read(left))], offset))


@rule("mm", "bmm", "mv", "dot", "addmm", "addmv", "baddbmm")
def _matmul(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """beta * added + alpha * left @ right, or the product alone."""
    *added, left, right = (value for value in arguments.values() if isinstance(value, Tensor))
    if not added:
        return matrix_product(tape, *stacks(left, right))
    alpha = arguments["alpha"]
    beta = arguments["beta"]
    if not (tape.varies(left) or tape.varies(right)):
        result = (left @ right).reshape(tuple(shape))
    elif alpha == 1 and not tape.varies(added[0]):
        left, right = stacks(left, right)
        offset = beta * tape.constant(added[0], shape)
        return matrix_product(tape, left, right, offset.reshape(*left.shape[:2], -1))
    else:
        result = torch.zeros(tuple(shape), dtype=torch.float64)
        tape.write(result, matrix_product(tape, *stacks(left, right)))
    return tape.numbers_of(combine(tape, shape, (beta, added[0]), (alpha, result)))


def stacks(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """The factors of a product, be they vectors or matrices, with three axes each."""
    right = right[:, None] if right.ndim == 1 else right
    return left[(None,) * (3 - left.ndim)], right[(None,) * (3 - right.ndim)]


@rule("convolution", "_convolution")
def _convolution(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    x = arguments["input"]
    bias = arguments["bias"]
    axes = arguments["weight"].ndim - 2
    if tape.varies(arguments["weight"]) or tape.varies(bias):
        raise Refusal("its kernel or bias depends on the input")

    def by_axis(name: str) -> tuple[int, ...]:
        return tuple(arguments[name]) * (axes // len(arguments[name]))

    convolution = Convolution(
        weight=tape.constant(arguments["weight"]),
        stride=by_axis("stride"),
        padding=by_axis("padding"),
        dilation=by_axis("dilation"),
        transposed=arguments["transposed"],
        output_padding=by_axis("output_padding"),
        groups=arguments["groups"],
        source=tuple(x.shape),
        target=tuple(shape),
    )
    offset = 0.0 if bias is None else bias.view(-1, *[1] * axes)
    source = tape.read(x)
    if tape.graph[source].shape != x.shape:  # The bounds per frequency need a node laid out as an image.
        identity = SparseMap.scaling(x.new_ones(x.numel()))
        source = tape.affine(x.shape, [(identity, source)], operation=REARRANGE)
    return tape.numbers_of(tape.affine(shape, [(convolution, source)], offset))


def frozen_batch_norm(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """With its running statistics."""

    def by_channel(name: str, default: float) -> Tensor:
        values = default if arguments[name] is None else arguments[name]
        return tape.constant(values).view(-1, *[1] * (len(shape) - 2))

    factor = by_channel("weight", 1) / (by_channel("running_var", 1) + arguments["eps"]).sqrt()
    offset = by_channel("bias", 0) - factor * by_channel("running_mean", 0)
    return tape.numbers_of(combine(tape, shape, (factor, arguments["input"]), offset=offset))


@rule("maximum", "minimum")
def _larger(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return _larger_of(tape, shape, *_varying_first(tape, arguments), 1 if tape.operation == "maximum" else -1)


def _larger_of(tape: Tape, shape: Shape, x: Tensor, other: Any, sign: int) -> Tensor:
    """The numbers of the maximum (sign 1) or the minimum (sign -1) of `x`, which varies, and `other`."""
    if not tape.varies(other):
        difference = combine(tape, shape, (sign, x), (-sign, other))
        excess = tape.gate(shape, difference, Hinge(0))
        return tape.numbers_of(combine(tape, shape, (sign, Node(excess)), (1, other)))
    both = tape.read(x.expand(tuple(shape)), other.expand(tuple(shape)))
    return extreme(tape, shape, both, torch.arange(tape.graph[both].size).view(2, -1).T, sign)


def extreme(tape: Tape, shape: Shape, source: int, windows: Tensor, sign: int) -> Tensor:
    """The numbers of the maxima (sign 1) or minima (sign -1) of `source` over `windows`."""
    if sign > 0:
        return tape.numbers_of(tape.maximum(shape, source, windows))
    negated = combine(tape, tape.graph[source].shape, (-1, Node(source)))
    maxima = tape.maximum(shape, negated, windows)
    return tape.numbers_of(combine(tape, shape, (-1, Node(maxima))))


@rule(*activations.BY_OPERATION)
def _gate(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    options = {key: value for key, value in arguments.items() if key != "self"}
    if tape.operation.startswith("clamp") and not all(
        _is_one_number(tape, limit) for limit in options.values()
    ):
        return _clamp(tape, arguments, shape)
    if any(tape.varies(value) for value in options.values()):
        raise Refusal("its parameters depend on the input")
    source = tape.read(arguments["self"].expand(tuple(shape)))
    activation = activations.BY_OPERATION[tape.operation].build(options, shape)
    if not any(isinstance(value, Tensor) for value in options.values()):
        activation.label = activation.label or f"{tape.operation} {options}"
    return tape.numbers_of(tape.gate(shape, source, activation))


def _is_one_number(tape: Tape, value: Any) -> bool:
    return not isinstance(value, Tensor) or (value.numel() == 1 and not tape.varies(value))


def _clamp(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """Between limits that differ from entry to entry, or depend on the input."""
    x = arguments["self"]
    for name, sign in (("min", 1), ("max", -1)):
        limit = arguments.get(name)
        if limit is None:
            continue
        result = torch.zeros(tuple(shape), dtype=torch.float64)
        if tape.varies(x) or tape.varies(limit):
            tape.write(
                result, _larger_of(tape, shape, *_varying_first(tape, {"self": x, "other": limit}), sign)
            )
        else:
            result += sign * torch.maximum(sign * x, sign * limit)
        x = result
    return tape.numbers(x)

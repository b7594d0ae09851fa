"""What each arithmetic ATen operation adds to the graph.

A rule takes the tape, the operation's arguments by name and the shape of its result. It returns the numbers
of the result's entries, or raises `Refusal`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import activations
from .activations import Activation
from .convolution import Convolution
from .operators import Dense, Operator, Sparse
from .tape import Refusal, Tape

Arguments = dict[str, Any]
Shape = Sequence[int]
Rule = Callable[[Tape, Arguments, Shape], Tensor]

RULES: dict[str, Rule] = {}
BATCH_STATISTICS = (
    "it normalises by statistics of its input. BatchNorm does so in training mode, "
    "or without running statistics; call model.eval() first"
)


def rule(*names: str) -> Callable[[Rule], Rule]:
    """Register a rule for the operations `names`, and for their in-place forms."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def combine(tape: Tape, shape: Shape, *parts: tuple[Any, Any], offset: Any = 0.0) -> int:
    """Add the node offset + sum factor * operand. An operand is a tensor, a number, or [node]."""
    terms: list[tuple[Operator, int]] = []
    for factor, operand in parts:
        if isinstance(operand, list) or tape.varies(operand):
            source = operand[0] if isinstance(operand, list) else tape.read(operand.expand(tuple(shape)))
            terms.append((Sparse.scaling(tape.constant(factor, shape)), source))
        else:
            offset = offset + factor * tape.constant(operand)
    return tape.affine(shape, terms, offset)


@rule("add", "sub", "rsub")
def _add(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    alpha = a.get("alpha", 1)
    first, second = {"add": (1, alpha), "sub": (1, -alpha), "rsub": (-alpha, 1)}[tape.operation]
    return tape.numbers_of(combine(tape, shape, (first, a["self"]), (second, a["other"])))


@rule("neg")
def _neg(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    return tape.numbers_of(combine(tape, shape, (-1, a["self"])))


@rule("mul")
def _mul(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    factor, operand = (a["other"], a["self"]) if tape.varies(a["self"]) else (a["self"], a["other"])
    return tape.numbers_of(combine(tape, shape, (factor, operand)))


@rule("div")
def _div(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    if a.get("rounding_mode") or tape.varies(a["other"]):
        raise Refusal("it rounds, or divides by a value that depends on the input")
    return tape.numbers_of(combine(tape, shape, (1 / tape.constant(a["other"]), a["self"])))


def _product(tape: Tape, left: Tensor, right: Tensor, offset: Any = 0.0) -> Tensor:
    """The numbers of left @ right + offset, for stacks of matrices (count, m, k) and (count, k, n)."""
    if not tape.varies(left):
        return _product(tape, right.mT, left.mT, offset.mT if isinstance(offset, Tensor) else offset).mT
    weights = tape.constant(right[:1] if right.stride(0) == 0 else right)
    (count, rows, inner), columns = left.shape, right.shape[-1]
    operator: Operator = Dense(weights[0].T.contiguous(), count * rows)
    if not (weights == weights[0]).all():
        places = count, rows, inner, columns
        outputs = torch.arange(count * rows * columns).view(count, rows, 1, columns)
        inputs = torch.arange(left.numel()).view(count, rows, inner, 1)
        to, of, values = (part.expand(places).flatten() for part in (outputs, inputs, weights[:, None]))
        operator = Sparse(to, of, values, (outputs.numel(), left.numel()))
    return tape.numbers_of(tape.affine((count, rows, columns), [(operator, tape.read(left))], offset))


@rule("mm", "bmm", "mv", "dot", "addmm", "addmv", "baddbmm")
def _matmul(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    *added, left, right = (value for value in a.values() if isinstance(value, Tensor))
    if not (tape.varies(left) or tape.varies(right)):
        constant = (left @ right).reshape(tuple(shape))
        return tape.numbers_of(combine(tape, shape, (a["beta"], added[0]), (a["alpha"], constant)))
    right = right[:, None] if right.ndim == 1 else right
    left, right = (matrix[(None,) * (3 - matrix.ndim)] for matrix in (left, right))
    if not added:
        return _product(tape, left, right)
    if a["alpha"] == 1 and not tape.varies(added[0]):
        offset = a["beta"] * tape.constant(added[0], shape)
        return _product(tape, left, right, offset.reshape(*left.shape[:2], -1))
    product = torch.zeros(tuple(shape), dtype=torch.float64)
    tape.write(product, _product(tape, left, right))
    return tape.numbers_of(combine(tape, shape, (a["beta"], added[0]), (a["alpha"], product)))


@rule("convolution", "_convolution")
def _convolution(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    x, axes = a["input"], a["weight"].ndim - 2
    if tape.varies(a["weight"]) or tape.varies(a["bias"]):
        raise Refusal("its kernel or bias depends on the input")
    stride, padding, dilation, extra = (
        tuple(a[key]) * (axes // len(a[key])) for key in ("stride", "padding", "dilation", "output_padding")
    )
    layout = stride, padding, dilation, a["transposed"], extra, a["groups"]
    operator = Convolution(tape.constant(a["weight"]), *layout, tuple(x.shape), tuple(shape))
    offset = 0.0 if a["bias"] is None else a["bias"].view(-1, *[1] * axes)
    source = tape.read(x)
    if tape.graph[source].shape != x.shape:  # The bounds per frequency need a node laid out as an image.
        source = tape.affine(
            x.shape, [(Sparse.scaling(x.new_ones(x.numel())), source)], operation="rearrange"
        )
    return tape.numbers_of(tape.affine(shape, [(operator, source)], offset))


@rule("native_batch_norm", "_native_batch_norm_legit", "_native_batch_norm_legit_no_training")
def _batch_norm(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    if a.get("training"):
        raise Refusal(BATCH_STATISTICS)
    weight, bias, mean, variance = (
        tape.constant(default if a[key] is None else a[key]).view(-1, *[1] * (len(shape) - 2))
        for key, default in (("weight", 1), ("bias", 0), ("running_mean", 0), ("running_var", 1))
    )
    factor = weight / (variance + a["eps"]).sqrt()
    return tape.numbers_of(combine(tape, shape, (factor, a["input"]), offset=bias - factor * mean))


@rule("maximum", "minimum")
def _larger(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    sign = 1 if tape.operation == "maximum" else -1
    x, other = (a["self"], a["other"]) if tape.varies(a["self"]) else (a["other"], a["self"])
    if not tape.varies(other):
        excess = tape.gate(shape, combine(tape, shape, (sign, x), (-sign, other)), activations.hinge(0))
        return tape.numbers_of(combine(tape, shape, (sign, [excess]), (1, other)))
    both = tape.read(x.expand(tuple(shape)), other.expand(tuple(shape)))
    return extreme(tape, shape, both, torch.arange(tape.graph[both].size).view(2, -1).T, sign)


def extreme(tape: Tape, shape: Shape, source: int, windows: Tensor, sign: int) -> Tensor:
    """The numbers of the maxima (sign 1) or minima (sign -1) of `source` over `windows`."""
    if sign > 0:
        return tape.numbers_of(tape.maximum(shape, source, windows))
    negated = combine(tape, tape.graph[source].shape, (-1, [source]))
    return tape.numbers_of(combine(tape, shape, (-1, [tape.maximum(shape, negated, windows)])))


def _activation(tape: Tape, options: Arguments, shape: Shape) -> Activation:
    match tape.operation, options:
        case "relu", _:
            return activations.hinge(0)
        case "abs", _:
            return activations.hinge(-1)
        case "leaky_relu", {"negative_slope": slope}:
            return activations.hinge(slope)
        case "rrelu_with_noise", {"training": False, "lower": low, "upper": high}:
            return activations.hinge((low + high) / 2)
        case "_prelu_kernel", {"weight": weight}:
            return activations.Hinge(tape.constant(weight, shape))
        case "hardtanh", {"min_val": low, "max_val": high}:
            return activations.clamp(low, high)
        case "clamp" | "clamp_min" | "clamp_max", _:
            limits = [options.get(key) for key in ("min", "max")]
            if any(isinstance(limit, Tensor) and limit.numel() > 1 for limit in limits):
                raise Refusal("its limits are tensors; use torch.maximum and torch.minimum")
            return activations.clamp(*(None if limit is None else float(limit) for limit in limits))
        case "threshold", {"threshold": level, "value": value}:
            if level != value:
                raise Refusal(f"it jumps from {value} to {level}")
            return activations.clamp(level, None)
        case "hardsigmoid", _:
            return Activation(lambda z: (z / 6 + 0.5).clamp(0, 1), [-3.0, 3.0])
        case "softshrink", {"lambd": width}:
            return Activation(lambda z: z - z.clamp(-width, width), [-width, width])
        case "softplus", {"threshold": level} if level < 20:
            raise Refusal(f"it jumps where it turns linear, at {level}; keep the threshold at 20 or more")
        case "sin" | "cos", _:
            return activations.Wave(getattr(torch, tape.operation), [])
        case "log_sigmoid_forward", _:
            return activations.smooth("log_sigmoid", {})
    return activations.smooth(tape.operation, options)


@rule("relu", "abs", "leaky_relu", "rrelu_with_noise", "_prelu_kernel", "hardtanh", "threshold", "softshrink")
@rule("clamp", "clamp_min", "clamp_max", "hardsigmoid", "hardswish", "elu", "celu", "gelu", "silu", "mish")
@rule("sigmoid", "tanh", "atan", "erf", "asinh", "sin", "cos", "softplus", "log_sigmoid_forward")
def _gate(tape: Tape, a: Arguments, shape: Shape) -> Tensor:
    options = {key: value for key, value in a.items() if key != "self"}
    if any(tape.varies(value) for value in options.values()):
        raise Refusal("its parameters depend on the input")
    source = tape.read(a["self"].expand(tuple(shape)))
    return tape.numbers_of(tape.gate(shape, source, _activation(tape, options, shape)))

"""Rules for sorting, softmax, normalisation and lengths, which act on the entries along some axes."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.arithmetic_rules import (
    BATCH_STATISTICS,
    Arguments,
    Node,
    Shape,
    combine,
    extreme,
    frozen_batch_norm,
    rule,
)
from numerics.lipschitz_bounds.capture.pooling_rules import axes_of, reduced, windows_of
from numerics.lipschitz_bounds.capture.shadow import Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import GraphNode
from numerics.lipschitz_bounds.graph.rowwise import LogSoftmax, Magnitude, Softmax, Sorted, Standardised


def _along(tape: Tape, x: Tensor, axis: int, kind: Callable[..., GraphNode]) -> Tensor:
    """The numbers of a node of this `kind` on the rows along `axis`, in the shape of `x`."""
    rows = x.movedim(axis, -1) if x.ndim else x[None]
    node = tape.append(kind(*tape.label(rows.shape), (tape.read(rows),), rows.shape[-1]))
    return tape.numbers_of(node).movedim(-1, axis)


@rule("sort")
def _sort(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    axis = arguments["dim"]
    numbers = _along(tape, arguments["self"], axis, Sorted)
    return numbers.flip(axis) if arguments["descending"] else numbers


@rule("_softmax", "_safe_softmax", "_log_softmax")
def _softmax(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return _along(
        tape, arguments["self"], arguments["dim"], LogSoftmax if "log" in tape.operation else Softmax
    )


def _standardised(tape: Tape, rows: Tensor, arguments: Arguments, shape: Shape, by: Sequence[int]) -> Tensor:
    """The last axis of `rows` is standardised. The weight and the bias broadcast to `shape` from `by`."""
    if not arguments["eps"] >= 0:
        raise Refusal("its eps is negative")
    kind = partial(Standardised, floor=arguments["eps"])
    node = tape.append(kind(*tape.label(shape), (tape.read(rows),), rows.shape[-1]))
    weight, bias = (
        default if arguments[name] is None else tape.constant(arguments[name]).view(*by)
        for name, default in (("weight", 1.0), ("bias", 0.0))
    )
    return tape.numbers_of(combine(tape, shape, (weight, Node(node)), offset=bias))


@rule("native_layer_norm")
def _layer_norm(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    inner = arguments["normalized_shape"]
    return _standardised(
        tape, tape.reshaped(arguments["input"], -1, math.prod(inner)), arguments, shape, inner
    )


@rule("native_group_norm")
def _group_norm(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    rows = tape.reshaped(arguments["input"], shape[0] * arguments["group"], -1)
    return _standardised(tape, rows, arguments, shape, [-1, *[1] * (len(shape) - 2)])


@rule("native_batch_norm", "_native_batch_norm_legit", "_native_batch_norm_legit_no_training")
def _batch_norm(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """InstanceNorm arrives as a batch of one, without running statistics."""
    if not arguments.get("training"):
        return frozen_batch_norm(tape, arguments, shape)
    if shape[0] != 1 or arguments.get("running_mean") is not None:
        raise Refusal(BATCH_STATISTICS)
    rows = tape.reshaped(arguments["input"], shape[1], -1)
    return _standardised(tape, rows, arguments, shape, [-1, *[1] * (len(shape) - 2)])


def magnitude(tape: Tape, shape: Shape, source: int, windows: Tensor) -> int:
    """Add the lengths of `source` over `windows` (entries, window)."""
    rows = torch.arange(len(windows)).repeat_interleave(windows.shape[1])
    ones = torch.ones(len(rows), dtype=torch.float64)
    weights = SparseMap(rows, windows.flatten(), ones, (len(windows), tape.graph[source].size))
    return tape.append(Magnitude(*tape.label(shape), (source,), weights, ones.new_zeros(len(windows))))


@rule("linalg_vector_norm")
def _vector_norm(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    x = arguments["self"]
    windows = windows_of(x.shape, axes_of(x, arguments["dim"]))
    if arguments["ord"] == 2:
        return tape.numbers_of(magnitude(tape, shape, tape.read(x), windows))
    if arguments["ord"] not in (1, math.inf):
        raise Refusal("only the orders 1, 2 and infinity are covered")
    sizes = tape.gate(x.shape, tape.read(x), Hinge(-1))
    if arguments["ord"] == 1:
        return tape.numbers_of(reduced(tape, shape, sizes, windows, 1.0))
    return extreme(tape, shape, sizes, windows, 1)


@rule("hypot")
def _hypot(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    both = tape.read(*(arguments[name].expand(tuple(shape)) for name in ("self", "other")))
    return tape.numbers_of(magnitude(tape, shape, both, torch.arange(tape.graph[both].size).view(2, -1).T))

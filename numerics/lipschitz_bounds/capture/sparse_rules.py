"""Rules for linear operations that a sparse matrix, or one along an axis, describes."""

import itertools
import math

import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.arithmetic_rules import Arguments, Node, Shape, combine, rule
from numerics.lipschitz_bounds.capture.shadow import MAX_ENTRIES, Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, SparseMap

# The longest axis of a cumulative sum, whose matrix is written out.
MAX_SUMMED = 4096
# A sample reads at most this many neighbouring positions along an axis, as a bicubic one does.
SAMPLED_WIDTH = 4
SPARSE_PRODUCTS = {"mm", "mv", "addmm", "_sparse_addmm"}


def sparse_product(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """beta * added + alpha * left @ right, where one factor is a constant sparse matrix."""
    *added, left, right = (value for value in arguments.values() if isinstance(value, Tensor))
    is_left = left.layout != torch.strided
    matrix, x = (left, right) if is_left else (right, left)
    if x.layout != torch.strided or matrix.is_complex() or any(k.layout != torch.strided for k in added):
        raise Refusal("only one of its factors may be sparse, and it must be real")
    entries = matrix.to_sparse_coo().coalesce()
    own = scipy.sparse.coo_array(
        (tape.constant(entries.values()), tuple(entries.indices())), tuple(matrix.shape)
    )
    copies = scipy.sparse.eye_array(x.numel() // matrix.shape[is_left])
    _check_count(own.nnz * copies.shape[0])
    whole = scipy.sparse.kron(own, copies, "coo") if is_left else scipy.sparse.kron(copies, own.T, "coo")
    node = tape.affine(shape, [(SparseMap.of(whole), tape.read(x))])
    if added and (arguments["beta"], arguments["alpha"]) != (0, 1):
        node = combine(tape, shape, (arguments["beta"], added[0]), (arguments["alpha"], Node(node)))
    return tape.numbers_of(node)


def _check_count(coefficients: int) -> None:
    if coefficients > MAX_ENTRIES:
        raise Refusal(f"its matrix has over {MAX_ENTRIES:,} coefficients")


@rule("cumsum")
def _cumsum(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    rows = arguments["self"].movedim(arguments["dim"], -1)
    length = rows.shape[-1]
    if length > MAX_SUMMED:
        raise Refusal(f"its axis has over {MAX_SUMMED:,} entries")
    sums = DenseMap(torch.ones(length, length, dtype=torch.float64).tril(), rows.numel() // length)
    return tape.numbers_of(tape.affine(rows.shape, [(sums, tape.read(rows))])).movedim(-1, arguments["dim"])


@rule("grid_sampler_2d", "grid_sampler_3d")
def _grid_sample(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """The weights are read off the operation, from combs whose teeth lie too far apart for one sample."""
    x, grid, *options = arguments.values()
    if tape.varies(grid):
        raise Refusal("its grid depends on the input")
    batch, channels, *lengths = x.shape
    _check_count(math.prod(shape) * SAMPLED_WIDTH ** len(lengths))
    places = torch.arange(math.prod(lengths), dtype=torch.float64).view(lengths)
    sample = getattr(torch.ops.aten, tape.operation)
    parts = []
    for starts in itertools.product(range(SAMPLED_WIDTH), repeat=len(lengths)):
        comb = torch.zeros_like(places)
        comb[tuple(slice(start, None, SAMPLED_WIDTH) for start in starts)] = 1
        combs = torch.stack([comb, comb * places]).expand(batch, 2, *lengths)
        weights, weighted = sample(combs, tape.constant(grid), *options).flatten(2).unbind(1)
        image, position = weights.nonzero().T
        values = weights[image, position]
        planes = image * channels + torch.arange(channels)[:, None]
        columns = planes * places.numel() + (weighted[image, position] / values).round().long()
        parts.append((planes * weights.shape[1] + position, columns, values.expand(channels, -1)))
    rows, columns, values = (torch.cat(own, 1).flatten() for own in zip(*parts, strict=True))
    linear = SparseMap(rows, columns, tape.constant(values), (math.prod(shape), x.numel()))
    return tape.numbers_of(tape.affine(shape, [(linear, tape.read(x))]))


@rule("index_add", "scatter_add", "col2im")
def _accumulate(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """Each entry is added to one other at most. The adjoint, on the numbers of those, says to which."""
    if tape.varies(arguments.get("index")):
        raise Refusal("its indices depend on the input")
    places = torch.arange(1, math.prod(shape) + 1, dtype=torch.float64).view(tuple(shape))
    match tape.operation:
        case "col2im":
            x = arguments["self"]
            settings = [arguments[name] for name in ("kernel_size", "dilation", "padding", "stride")]
            targets = torch.ops.aten.im2col(places, *settings)
        case "index_add":
            x = arguments["source"]
            targets = places.index_select(arguments["dim"], arguments["index"])
        case _:
            targets = places.gather(arguments["dim"], arguments["index"])
            x = arguments["src"][tuple(map(slice, targets.shape))]
    (columns,) = targets.flatten().nonzero().T
    ones = torch.ones(len(columns), dtype=torch.float64)
    linear = SparseMap(targets.flatten()[columns].long() - 1, columns, ones, (places.numel(), x.numel()))
    node = tape.affine(shape, [(linear, tape.read(x))])
    if tape.operation != "col2im":
        node = combine(tape, shape, (1, arguments["self"]), (arguments.get("alpha", 1), Node(node)))
    return tape.numbers_of(node)

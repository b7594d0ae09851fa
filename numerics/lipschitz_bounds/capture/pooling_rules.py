"""Rules for pooling, interpolation and reductions."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.arithmetic_rules import Arguments, Shape, extreme, rule
from numerics.lipschitz_bounds.capture.shadow import Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.outward import spectral_norm
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap

# An operation is probed with this many entries at a time.
PROBE_ENTRIES = 1 << 20
# An axis's matrix gets its spectral norm up to this many entries; beyond, Schur's test must do.
MAX_SPECTRAL_ENTRIES = 1 << 19
# Operations that act on each spatial axis by a matrix of their own, and the number of those axes.
SEPARABLE = {
    "avg_pool2d": 2,
    "avg_pool3d": 3,
    "_adaptive_avg_pool2d": 2,
    "_adaptive_avg_pool3d": 3,
    "upsample_linear1d": 1,
    "upsample_bilinear2d": 2,
    "upsample_trilinear3d": 3,
    "upsample_bicubic2d": 2,
    "_upsample_bilinear2d_aa": 2,
    "_upsample_bicubic2d_aa": 2,
}


@rule(*SEPARABLE)
def _separable(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    """One node per axis. Each matrix is read off the operation itself, so no convention is restated here."""
    x = arguments["self"]
    axes = SEPARABLE[tape.operation]
    options = list(arguments.values())[1:]

    def operation(images: Tensor) -> Tensor:
        return getattr(torch.ops.aten, tape.operation)(images, *options)

    lengths = x.shape[-axes:]
    middle = [length // 2 for length in shape[-axes:]]
    gain = float(operation(x.new_ones(1, 1, *lengths))[0, 0, *middle])
    node = tape.read(x)
    current = list(x.shape)
    for axis in range(axes):
        # Every line also carries the other axes' response to a constant; together, gain ** (axes - 1).
        matrix = _responses(operation, lengths, axis, middle) / (gain if axis else 1.0)
        linear = _along(matrix, current, axis - axes)
        current[axis - axes] = matrix.shape[0]
        node = tape.affine(current, [(linear, node)])
    return tape.numbers_of(node)


def _responses(operation: Callable[[Tensor], Tensor], lengths: Shape, axis: int, middle: list[int]) -> Tensor:
    """A sparse matrix: column k is the output along `axis`, through `middle`, for ones at its place k."""
    line = [slice(None) if other == axis else place for other, place in enumerate(middle)]
    ridge = [length if other == axis else 1 for other, length in enumerate(lengths)]
    places = torch.arange(lengths[axis])
    pieces = []
    for chosen in places.split(max(1, PROBE_ENTRIES // math.prod(lengths))):
        ridges = (chosen[:, None] == places).double().view(-1, 1, *ridge)
        outputs = operation(ridges.expand(-1, 1, *lengths).contiguous())
        pieces.append(outputs[:, 0, *line].to_sparse())
    return torch.cat(pieces).t().coalesce()


def _along(matrix: Tensor, shape: Shape, axis: int) -> SparseMap:
    """The sparse `matrix` applied along one axis of a tensor of `shape`."""
    before = math.prod(shape[:axis])
    after = math.prod(shape[axis:][1:])

    def flat(places: Tensor, length: int) -> Tensor:
        lines = torch.arange(before)[:, None, None] * length + places[:, None]
        return (lines * after + torch.arange(after)).flatten()

    rows, columns = map(flat, matrix.indices(), matrix.shape)
    values = matrix.values()[:, None].expand(before, -1, after).flatten()
    size = before * matrix.shape[0] * after, math.prod(shape)
    norm = spectral_norm(matrix.to_dense()) if matrix.numel() <= MAX_SPECTRAL_ENTRIES else math.inf
    return SparseMap(rows, columns, values, size, norm)


@rule("max_pool2d_with_indices", "max_pool3d_with_indices", "adaptive_max_pool2d", "adaptive_max_pool3d")
def _max_pool(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    x = arguments["self"]
    axes = 3 if "3d" in tape.operation else 2
    windows = torch.arange(math.prod(x.shape[:-axes])).view(-1, 1)
    for axis, (length, count) in enumerate(zip(x.shape[-axes:], shape[-axes:], strict=True)):
        places = _window_places(arguments, axis, axes, length, count)
        windows = (windows[:, None, :, None] * length + places[None, :, None, :]).flatten(2).flatten(0, 1)
    return extreme(tape, shape, tape.read(x), windows, 1)


def _window_places(arguments: Arguments, axis: int, axes: int, length: int, count: int) -> Tensor:
    """The places (count, taps) that each window reads along one axis. A short window repeats one of them."""
    window = torch.arange(count)[:, None]
    if "output_size" in arguments:
        start = window * length // count
        stop = -(-(window + 1) * length // count)
        return torch.minimum(start + torch.arange(int((stop - start).max())), stop - 1)

    def setting(name: str) -> int:
        return int(torch.tensor(arguments[name]).expand(axes)[axis])

    stride = setting("stride" if arguments["stride"] else "kernel_size")
    places = window * stride - setting("padding") + torch.arange(setting("kernel_size")) * setting("dilation")
    places = places.masked_fill(places >= length, -1)
    last = places.amax(1, keepdim=True)
    if (last < 0).any():
        raise Refusal("one of its windows holds padding only")
    return torch.where(places < 0, last, places)


@rule("sum", "mean", "amax", "amin", "max", "min")
def _reduce(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    x = arguments["self"]
    windows = windows_of(x.shape, axes_of(x, arguments.get("dim")))
    if tape.operation not in ("sum", "mean"):
        return extreme(tape, shape, tape.read(x), windows, 1 if "max" in tape.operation else -1)
    weight = 1.0 if tape.operation == "sum" else 1 / windows.shape[1]
    return tape.numbers_of(reduced(tape, shape, tape.read(x), windows, weight))


def axes_of(x: Tensor, given: int | Shape | None) -> list[int]:
    """Those that a reduction's argument `dim` means."""
    return [given] if isinstance(given, int) else list(given or range(x.ndim))


def windows_of(shape: Shape, axes: list[int]) -> Tensor:
    """The flat places (entries, window) that a reduction along `axes` reads."""
    places = torch.arange(math.prod(shape)).view(tuple(shape)).movedim(axes, list(range(-len(axes), 0)))
    return places.reshape(-1, math.prod(places.shape[places.ndim - len(axes) :]))


def reduced(tape: Tape, shape: Shape, source: int, windows: Tensor, weight: float) -> int:
    """Add `weight` times the sums of `source` over `windows`."""
    rows = torch.arange(len(windows)).repeat_interleave(windows.shape[1])
    values = torch.full(rows.shape, weight, dtype=torch.float64)
    linear = SparseMap(rows, windows.flatten(), values, (len(windows), tape.graph[source].size))
    return tape.affine(shape, [(linear, source)])

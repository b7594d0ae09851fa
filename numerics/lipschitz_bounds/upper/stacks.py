"""Filters and activations in a row, with reflected or replicated borders, at a fixed size or at every size.

For two inputs, the difference of the outputs is S_L K_L ... S_1 K_1 S_0 times that of the inputs. Each K is a
filter with its border, and each S is diagonal, with entries no larger in size than the gains G of their
channels. Positive diagonal weights W commute with the S. So for any choice of them, with W_0 = I and
W_L = G_L, the Lipschitz constant is at most the product of the norms of

    W_k K_k G_(k-1) / W_(k-1).

The weights depend on the channel, and near a border on the position: what the next layer copies can count for
more, and the rest for less. Each norm is proved on the small images of `miniatures`, border and all, by a
Cholesky factorisation.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.blocks import Blocks
from numerics.lipschitz_bounds.core.outward import FLOOR, slop, times
from numerics.lipschitz_bounds.core.sparse import MAX_BAND
from numerics.lipschitz_bounds.core.work import OVERHEAD
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil
from numerics.lipschitz_bounds.upper.images import Step
from numerics.lipschitz_bounds.upper.miniatures import Ruler, Side, miniatures, reach, sites

STACK = "stack"
# Weights lie within this factor of 1, so that a product of two and of two gains cannot underflow.
MAX_WEIGHT = 1e30
# Limits on time and memory: the depth, the span, and the small images of one layer.
MAX_DEPTH = 16
MAX_SPAN = 1024
MAX_MINIATURES = 4096
# The model of costs: an entry of a band or a block, a pair of blocks, and a factorisation's small operations.
ENTRY_FLOPS = 100
PAIR_FLOPS = 2000
BAND_CALLS = 200
BLOCK_SPEED = 2  # of products of blocks, over the usual rate


@dataclass(frozen=True, eq=False)
class Layer:
    """`gains` by channel, and then a `kernel` (outputs, inputs, taps) that keeps the size."""

    gains: Tensor
    kernel: Tensor
    axes: tuple[Axis, ...]

    @property
    def reach(self) -> int:
        return max(map(reach, self.axes))

    def flops(self, sides: Sequence[Side]) -> float:
        """What the proof on one small image takes, roughly; infinity if it is too large."""
        outputs, inputs, taps = self.kernel.shape
        width = min(outputs, inputs)
        positions = math.prod(side.length for side in sides)
        lengths = sorted(side.length for side in sides)
        apart = sum(2 * self.reach * math.prod(lengths[:place]) for place in range(len(lengths)))
        band = width * min(positions, apart + 1)
        entries = positions * width * band, positions * self.kernel.numel(), positions * taps**2
        if max(entries) > MAX_BAND:
            return math.inf
        gram = positions * taps**2 * (outputs * inputs * width + PAIR_FLOPS)
        return (entries[0] * band + gram) / BLOCK_SPEED + ENTRY_FLOPS * sum(entries) + BAND_CALLS * OVERHEAD


class Stack:
    """The `steps` as layers. Raises ValueError if they are no such row.

    `sizes` are the input's lengths where the steps are those of a graph for every size; None is any.

    Attributes:
        gains: those after the last layer.
        shapes: those of the weights between the layers, (kinds of position, channels).
    """

    def __init__(self, steps: list[Step], sizes: Sequence[int | None], depth: int) -> None:
        self.layers, self.gains = layers_of(steps)
        if not max(1, *(layer.reach for layer in self.layers)) <= depth <= MAX_DEPTH:
            raise ValueError(f"a stack's depth must lie between its filters' reach and {MAX_DEPTH}")
        window = steps[0].window
        pairs = zip(window, sizes or [0 if length.is_fixed else None for length in window], strict=True)
        self.rulers = [Ruler(None if size is None else length(size), depth) for length, size in pairs]
        kinds = math.prod(ruler.kinds for ruler in self.rulers)
        self.shapes = [(kinds, len(layer.gains)) for layer in self.layers[1:]]

    def flops(self, number: int, span: int) -> float:
        """What a layer's proof takes, roughly; infinity if it is too large."""
        layer = self.layers[number]
        if not layer.reach < span <= MAX_SPAN:
            return math.inf
        if math.prod(len(ruler.sides(span)) for ruler in self.rulers) > MAX_MINIATURES:
            return math.inf
        return sum(map(layer.flops, miniatures(self.rulers, span)))

    def scales(self, number: int, weights: Sequence[Tensor], kinds: Tensor) -> tuple[Tensor, Tensor]:
        """What multiplies a layer's inputs and its outputs, (positions, channels)."""
        gains = self.layers[number].gains
        before = gains / weights[number - 1][kinds] if number else gains.expand(len(kinds), -1)
        after = weights[number][kinds] if number < len(weights) else self.gains.expand(len(kinds), -1)
        return before, after

    def norm(
        self, number: int, weights: Sequence[Tensor], span: int, level: float
    ) -> Generator[float, None, float]:
        """A bound on a weighted layer, just above the root of `level`; or infinity."""
        if math.isinf(self.flops(number, span)):
            raise ValueError(f"a layer cannot be bounded with the span {span}")
        if not all(((own >= 1 / MAX_WEIGHT) & (own <= MAX_WEIGHT)).all() for own in weights):
            raise ValueError(f"a stack's weights must lie within a factor of {MAX_WEIGHT} of 1")
        layer = self.layers[number]
        largest = 0.0
        for sides in miniatures(self.rulers, span):
            yield layer.flops(sides)
            kinds, reads, boosts = sites(self.rulers, sides, layer.axes)
            before, after = self.scales(number, weights, kinds)
            blocks = (after[:, None] * boosts[..., None])[..., None] * before[reads][:, :, None]
            blocks *= layer.kernel.permute(2, 0, 1)
            rows = torch.arange(len(reads)).repeat_interleave(reads.shape[1])
            error = (len(sides) + 1) * slop(2 * span)
            largest = max(largest, Blocks(rows, reads.flatten(), blocks.flatten(0, 1), error).norm_at(level))
            if math.isinf(largest):
                break
        return largest

    def bound(self, evidence: Tensor) -> Generator[float, None, float]:
        """What the spans, the levels and the weights prove, laid end to end."""
        count = len(self.layers)
        sizes = [count, count, *map(math.prod, self.shapes)]
        if evidence.shape != (sum(sizes),):
            raise ValueError(f"a stack has {sum(sizes)} numbers, not {tuple(evidence.shape)}")
        spans, levels, *parts = evidence.split(sizes)
        if (spans % 1 != 0).any():
            raise ValueError("a stack's spans must be whole numbers")
        weights = [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]
        total = 1.0
        for number, (span, level) in enumerate(zip(spans.tolist(), levels.tolist(), strict=True)):
            total = times(total, (yield from self.norm(number, weights, int(span), level)))
        return total


def layers_of(steps: list[Step]) -> tuple[list[Layer], Tensor]:
    """The layers, and the gains after the last. Raises ValueError."""
    layers = []
    gains = torch.ones(steps[0].channels, dtype=torch.float64)
    padding = None
    for index, step in enumerate(steps[1:]):
        if step.sources != (index,) or (padding and step.slopes):
            raise ValueError("it is no row of filters and activations")
        if step.slopes:
            gains = _amplified(gains, torch.maximum(step.slopes[0].abs(), step.slopes[1].abs()))
        elif not padding and step.window != steps[0].window:
            (padding,) = step.stencils
        else:
            (stencil,) = step.stencils
            axes = bordered(stencil, padding)
            kernel = stencil.ungrouped().flatten(2)
            padding = None
            if any(map(reach, axes)) or not _is_diagonal(kernel):
                layers.append(Layer(gains, kernel, axes))
                gains = torch.ones(step.channels, dtype=torch.float64)
            else:
                gains = _amplified(gains, kernel[..., 0].diagonal().abs())
    if padding or not layers:
        raise ValueError("it ends in a border, or has no filter")
    return layers, gains


def bordered(stencil: Stencil, padding: Stencil | None) -> tuple[Axis, ...]:
    """The axes of a filter that reads through `padding`. Raises ValueError unless the two keep the size."""
    axes = stencil.axes
    if padding:
        kernel = padding.ungrouped().flatten(2)
        if not (_is_diagonal(kernel) and (kernel[..., 0].diagonal() == 1).all()):
            raise ValueError("a filter changes the size")
        axes = tuple(map(_through, axes, padding.axes))
    for axis in axes:
        if axis.source != axis.target or not axis.stride == axis.spacing == 1:
            raise ValueError("a filter changes the size")
        if axis.border is Border.CIRCULAR and reach(axis):
            raise ValueError("a border wraps around")
    return axes


def _through(axis: Axis, pad: Axis) -> Axis:
    if not pad.stride == pad.spacing == 1:
        raise ValueError("a filter changes the size")
    if pad.start == 0 and pad.source == pad.target:
        return axis
    if not axis.stays_inside:
        raise ValueError("a filter has two borders")
    return replace(axis, source=pad.source, start=axis.start + pad.start, border=pad.border)


def _is_diagonal(kernel: Tensor) -> bool:
    outputs, inputs, taps = kernel.shape
    matrix = kernel[..., 0]
    return outputs == inputs and taps == 1 and torch.equal(matrix, matrix.diagonal().diag())


def _amplified(gains: Tensor, factors: Tensor) -> Tensor:
    result = gains * factors * (1 + slop(1)) + FLOOR
    if not result.isfinite().all():
        raise ValueError("a slope is unbounded")
    return result

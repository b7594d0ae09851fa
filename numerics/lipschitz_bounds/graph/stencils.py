"""Linear maps between images that read the same taps around every position, at any size of image.

A graph for every size holds one pixel of each image: its nodes act on the channels, alike at all positions.
Only a `Stencil` reads other positions.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, reduce

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.core.outward import times, up
from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap, negative_part
from numerics.lipschitz_bounds.graph.nodes import Affine, Graph, GraphNode

Window = tuple[Length, ...]
# So long that a convolution's norm is bounded over all frequencies, and not over those of one torus.
ENDLESS = 1 << 40


class Border(StrEnum):
    """What lies beyond the ends of an axis. The names are those of `torch.nn.functional.pad`."""

    ZEROS = "constant"
    CIRCULAR = "circular"
    REFLECT = "reflect"
    REPLICATE = "replicate"


@dataclass(frozen=True)
class Axis:
    """Tap t of position p reads the source at (stride p + start + dilation t) / spacing, if that is whole.

    `source` and `target` are the lengths of the two images. A `spacing` above 1 enlarges, and goes with a
    `stride` of 1.
    """

    source: Length
    target: Length
    taps: int = 1
    start: int = 0
    stride: int = 1
    spacing: int = 1
    dilation: int = 1
    border: Border = Border.ZEROS

    @property
    def end(self) -> int:
        """What the last tap adds to stride p."""
        return self.start + self.dilation * (self.taps - 1)

    @property
    def first_read(self) -> int:
        return -(-self.start // self.spacing)

    @property
    def last_read(self) -> Length:
        return ((self.target - 1) * self.stride + self.end) // self.spacing

    @property
    def stays_inside(self) -> bool:
        """Whether nothing beyond the source's ends is ever read, so that the border plays no part."""
        return self.first_read >= 0 and self.last_read.at_most(self.source - 1)

    @property
    def keeps_all(self) -> bool:
        """Whether every position that reads the source lies inside the target."""
        last = ((self.source - 1) * self.spacing - self.start) // self.stride
        return self.end < self.stride and last.at_most(self.target - 1)

    @property
    def copies(self) -> float:
        """The most places, among those that are read, that hold one position of the source."""
        if self.border is Border.ZEROS:
            return 1
        beyond = (self.last_read + 1 - self.source).greatest
        if self.border is Border.CIRCULAR:
            return 1 + max(0, beyond - self.first_read)
        return 1 + max(0, beyond) + max(0, -self.first_read)

    def places(self, reads: Tensor, n: int) -> Tensor:
        """The positions of the source that stride p + start + dilation t = `reads` mean; -1 for a zero."""
        length = self.source(n)
        places = reads.div(self.spacing, rounding_mode="floor")
        match self.border:
            case Border.ZEROS:
                places = torch.where((places >= 0) & (places < length), places, -1)
            case Border.CIRCULAR:
                places = places % length
            case Border.REFLECT:
                places = length - 1 - (places % max(1, 2 * length - 2) - (length - 1)).abs()
            case Border.REPLICATE:
                places = places.clamp(0, length - 1)
        return torch.where(reads % self.spacing == 0, places, -1)


@dataclass(frozen=True, eq=False)
class Stencil(LinearMap):
    """`kernel` is (outputs, inputs / `groups`, *taps). As a map of one pixel, it is the sum of its taps."""

    kernel: Tensor
    axes: tuple[Axis, ...]
    groups: int = 1

    @classmethod
    def mixing(cls, matrix: Tensor, window: Window) -> "Stencil":
        """`matrix` applied to the channels at each position."""
        return cls(matrix.view(*matrix.shape, *[1] * len(window)), tuple(Axis(n, n) for n in window))

    @classmethod
    def of(cls, convolution: Convolution, window: Window) -> "Stencil":
        """The same operation on a source of the lengths `window`."""
        axes = []
        for place, length in enumerate(window):
            taps = convolution.weight.shape[2 + place]
            stride = convolution.stride[place]
            padding = convolution.padding[place]
            dilation = convolution.dilation[place]
            span = dilation * (taps - 1)
            if convolution.transposed:
                target = (length - 1) * stride + (span + 1 + convolution.output_padding[place] - 2 * padding)
                axes.append(Axis(length, target, taps, padding - span, spacing=stride, dilation=dilation))
            else:
                target = (length + (2 * padding - span - 1)) // stride + 1
                axes.append(Axis(length, target, taps, -padding, stride=stride, dilation=dilation))
        groups = convolution.groups
        kernel = mirrored(convolution.weight, groups) if convolution.transposed else convolution.weight
        return cls(kernel, tuple(axes), groups)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.kernel), self.kernel.shape[1] * self.groups

    @property
    def window(self) -> Window:
        """The lengths of the target."""
        return tuple(axis.target for axis in self.axes)

    def __call__(self, x: Tensor) -> Tensor:
        sums = self.kernel.flatten(2).sum(2, keepdim=True)
        return torch.conv1d(x[..., None], sums, groups=self.groups)[..., 0]

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "Stencil":
        return replace(self, kernel=change(self.kernel))

    def span(self, source: Interval) -> Interval:
        """Each tap reads a value of its channel, or a zero."""
        if any(
            axis.spacing > 1 or (axis.border is Border.ZEROS and not axis.stays_inside) for axis in self.axes
        ):
            source = source | Interval.of(0)
        return source.through(self.mapped(torch.relu), self.mapped(negative_part), self.kernel[0].numel())

    @property
    def flops(self) -> float:
        return 2 * self.kernel.numel()

    def costs(self) -> list[float]:
        return self._endless.costs()

    def norm(self, level: int) -> Iterator[float]:
        """It extends the source by the border, applies the endless convolution, and cuts the target out."""
        copies = math.prod(axis.copies for axis in self.axes)
        for norm in self._endless.norm(level):
            yield times(norm, up(math.sqrt(copies))) if copies > 1 else norm

    @cached_property
    def _endless(self) -> Convolution:
        """A convolution of the same norm on the whole plane: one that enlarges is the adjoint of a stride."""
        enlarges = any(axis.spacing > 1 for axis in self.axes)
        assert not enlarges or all(axis.stride == 1 for axis in self.axes)
        zeros = (0,) * len(self.axes)
        endless = (1, 0, *[ENDLESS] * len(self.axes))
        return Convolution(
            weight=mirrored(self.kernel, self.groups) if enlarges else self.kernel,
            stride=tuple(axis.stride * axis.spacing for axis in self.axes),
            padding=zeros,
            dilation=tuple(axis.dilation for axis in self.axes),
            transposed=False,
            output_padding=zeros,
            groups=self.groups,
            source=endless,
            target=endless,
        )

    def fits_densely(self, width: int) -> bool:
        return False

    def ungrouped(self) -> Tensor:
        """The kernel as (outputs, inputs, *taps)."""
        if self.groups == 1:
            return self.kernel
        blocks = self.kernel.unflatten(0, (self.groups, -1))
        identity = torch.eye(self.groups, dtype=torch.float64)
        return torch.einsum("goi...,gh->gohi...", blocks, identity).flatten(2, 3).flatten(0, 1)

    def applied(self, images: Tensor, sizes: Sequence[int]) -> Tensor:
        """The target for `images` (batch, channels, ...), if the model's input has these `sizes`."""
        for place, (axis, n) in enumerate(zip(self.axes, sizes, strict=True), start=2):
            last = axis.stride * (axis.target(n) - 1) + axis.end
            places = axis.places(torch.arange(axis.start, last + 1), n)
            taken = images.index_select(place, places.clamp_min(0))
            images = taken.index_fill(place, (places < 0).nonzero()[:, 0], 0)
        strides = [axis.stride for axis in self.axes]
        dilations = [axis.dilation for axis in self.axes]
        return torch.convolution(images, self.kernel, None, strides, [0], dilations, False, [0], self.groups)

    def sparse(self, sizes: Sequence[int]) -> scipy.sparse.csr_array:
        """Its matrix on flat images at these `sizes`. Taps that read one position are added in floats."""
        kernel = self.ungrouped()
        pieces: list[scipy.sparse.coo_array] = []
        every_tap = itertools.product(*(range(axis.taps) for axis in self.axes))
        for taps, matrix in zip(every_tap, kernel.flatten(2).unbind(2), strict=True):
            if pieces and not matrix.any():
                continue
            factors = [
                scipy.sparse.coo_array(matrix.numpy()),
                *map(_selection, self.axes, taps, sizes),
            ]
            pieces.append(reduce(lambda first, second: scipy.sparse.kron(first, second, "coo"), factors))
        values = np.concatenate([piece.data for piece in pieces])
        places = np.concatenate([piece.coords for piece in pieces], 1)
        return scipy.sparse.csr_array((values, tuple(places)), pieces[0].shape)


def _selection(axis: Axis, tap: int, n: int) -> scipy.sparse.coo_array:
    """The matrix of ones that one tap applies along `axis`."""
    positions = torch.arange(axis.target(n))
    places = axis.places(axis.stride * positions + axis.start + axis.dilation * tap, n)
    read = places >= 0
    where = positions[read].numpy(), places[read].numpy()
    return scipy.sparse.coo_array((np.ones(len(where[0])), where), (axis.target(n), axis.source(n)))


def mirrored(kernel: Tensor, groups: int) -> Tensor:
    """The kernel of the adjoint: inputs and outputs change places, and the taps are reversed."""
    swapped = kernel.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    return swapped.flip(list(range(2, kernel.ndim)))


@dataclass(frozen=True, eq=False)
class Pixel(GraphNode):
    """The input of a graph for every size: one pixel of an image with so many open `axes`."""

    axes: int


def is_for_every_size(graph: Graph) -> bool:
    return isinstance(graph[0], Pixel)


def windows(graph: Graph) -> list[Window]:
    """The lengths of each node's image. Those of a node's sources agree at all sizes that are covered."""
    assert isinstance(graph[0], Pixel)
    found = [(Length.of_input(),) * graph[0].axes]
    constants = _constants(graph)
    for node in graph[1:]:
        stencil = stencil_of(node)
        source = min(node.sources, key=constants.__contains__)
        found.append(stencil.window if stencil else found[source])
    return found


def _constants(graph: Graph) -> set[int]:
    """The nodes that read no entry of the input. They have no size of their own."""
    found: set[int] = set()
    for index, node in enumerate(graph[1:], start=1):
        is_blank = [isinstance(linear, SparseMap) and not len(linear.values) for linear in node.linear_maps]
        if (is_blank and all(is_blank)) or (found.issuperset(node.sources) and not stencil_of(node)):
            found.add(index)
    return found


def stencil_of(node: GraphNode) -> Stencil | None:
    """A stencil is always the only term of its node."""
    return next((linear for linear in node.linear_maps if isinstance(linear, Stencil)), None)


def evaluate_on(graph: Graph, image: Tensor) -> list[Tensor]:
    """The image (channels, ...) of every node of a graph for every size."""
    values = [image]
    constants = _constants(graph)
    for index, node in enumerate(graph[1:], start=1):
        inputs = [values[source] for source in node.sources]
        if isinstance(node, Affine) and (stencil := stencil_of(node)):
            filtered = stencil.applied(inputs[0][None], image.shape[1:])[0]
            values.append(filtered + node.offset.view(-1, *[1] * len(stencil.axes)))
            continue
        lengths = np.broadcast_shapes(*(value.shape[1:] for value in inputs))
        pixels = node.value([value.expand(-1, *lengths).flatten(1).T for value in inputs])
        values.append(
            pixels[0].view(-1, *[1] * len(lengths)) if index in constants else pixels.T.reshape(-1, *lengths)
        )
    return values

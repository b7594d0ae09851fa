"""A subgraph as stencils and slopes between images.

In a graph for every size, they are there to be read. In one of flat tensors, the last axes of a node are
taken for those of an image, and a sparse map counts as a stencil if that stencil's matrix equals it, entry
for entry.
"""

import math
from dataclasses import dataclass, replace

import scipy.sparse
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.linear_maps import MAX_CHANNEL_MATRIX, LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, linear_maps
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil, Window, is_for_every_size, windows
from numerics.lipschitz_bounds.upper.chains import Subgraph, members

# The least and the greatest factor by which a difference in each channel is multiplied, at any position.
Slopes = tuple[Tensor, Tensor]
Term = Stencil | Slopes
# A sparse map is not tried as a stencil with more taps than this along an axis.
MAX_TAPS = 64


@dataclass(frozen=True, eq=False)
class Step:
    """An image made from earlier ones: by `slopes` from one source, or as the sum of `stencils`."""

    channels: int
    window: Window
    sources: tuple[int, ...] = ()
    stencils: tuple[Stencil, ...] = ()
    slopes: Slopes | None = None


class Images:
    """The nodes of `graph` as images, as far as they are.

    Attributes:
        windows: the lengths of each node's image; none if it is no image.
        terms: for each node that treats all positions alike, what it does to each source.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.terms: dict[int, list[Term]] = {}
        if is_for_every_size(graph):
            self.windows = windows(graph)
            for index in range(1, len(graph)):
                self._read(index)
            return
        convolutions = [linear for linear in linear_maps(graph) if isinstance(linear, Convolution)]
        self._axes = len(convolutions[0].stride) if convolutions else len(graph[0].shape) - 2
        self.windows = [self._last_axes(graph[0])]
        for index in range(1, len(graph)):
            self._recognise(index)

    def channels(self, index: int) -> int:
        if is_for_every_size(self.graph):
            return self.graph[index].size
        return self.graph[index].size // _positions(self.windows[index])

    def steps(self, subgraph: Subgraph) -> list[Step]:
        """The root first, and the target last. A mask is a step of slopes."""
        steps = [Step(self.channels(subgraph.root), self.windows[subgraph.root])]
        place = {subgraph.root: 0}
        for index in members(self.graph, subgraph, self.terms.__contains__):
            image = Step(self.channels(index), self.windows[index])
            pairs = zip(self.terms[index], self.graph[index].sources, strict=True)
            moving = [(term, place[source]) for term, source in pairs if source in place]
            sources = []
            stencils = []
            for term, source in moving:
                if not isinstance(term, Stencil):
                    steps.append(replace(image, sources=(source,), slopes=term))
                    source = len(steps) - 1
                    term = Stencil.mixing(torch.eye(image.channels, dtype=torch.float64), image.window)
                sources.append(source)
                stencils.append(term)
            if len(moving) > 1 or isinstance(moving[0][0], Stencil):
                steps.append(replace(image, sources=tuple(sources), stencils=tuple(stencils)))
            place[index] = len(steps) - 1
        return steps

    def _read(self, index: int) -> None:
        node = self.graph[index]
        window = self.windows[index]
        if node.slope_range:
            self.terms[index] = [node.slope_range]
        elif node.linear_maps and all(
            math.prod(term.shape) <= MAX_CHANNEL_MATRIX for term in node.linear_maps
        ):
            self.terms[index] = [
                term if isinstance(term, Stencil) else Stencil.mixing(term.matrix(), window)
                for term in node.linear_maps
                if not term.noise
            ]
            if len(self.terms[index]) < len(node.sources):
                del self.terms[index]

    def _last_axes(self, node: GraphNode) -> Window:
        is_image = 0 < self._axes < len(node.shape)
        return tuple(map(Length.fixed, node.shape[-self._axes :])) if is_image else ()

    def _recognise(self, index: int) -> None:
        """A node's image is taken to be as large as that of its source, or else as its last axes."""
        node = self.graph[index]
        sources = [self.windows[source] for source in node.sources]
        own = self._last_axes(node)
        for window in dict.fromkeys([*sources, own]):
            if not window or node.size % _positions(window):
                continue
            if node.slope_range and window == sources[0]:
                terms: list[Term | None] = [_by_channel(*node.slope_range, window)]
            else:
                terms = [_term(*pair, window) for pair in zip(node.linear_maps, sources, strict=False)]
            if terms and None not in terms:
                self.terms[index] = [term for term in terms if term is not None]
                self.windows.append(window)
                return
        self.windows.append(own)


def _positions(window: Window) -> int:
    return math.prod(length(0) for length in window)


def _by_channel(low: Tensor, high: Tensor, window: Window) -> Slopes:
    positions = _positions(window)
    return low.reshape(-1, positions).amin(1), high.reshape(-1, positions).amax(1)


def _term(linear: LinearMap, source: Window, target: Window) -> Term | None:
    if not source:
        return None
    if isinstance(linear, Convolution):
        is_laid_out = linear.source[0] == 1 and tuple(map(Length.fixed, linear.source[2:])) == source
        stencil = Stencil.of(linear, source) if is_laid_out else None
        return stencil if stencil and stencil.window == target else None
    if not isinstance(linear, SparseMap):
        return None
    if source == target:
        if (matrix := linear.channel_matrix(_positions(source))) is not None:
            return Stencil.mixing(matrix, source)
        if linear.is_diagonal:
            mask = linear.values.new_zeros(linear.size[0]).index_put((linear.rows,), linear.values)
            return _by_channel(mask, mask, source)
    plain = [Axis(before, after) for before, after in zip(source, target, strict=True)]
    for axes in dict.fromkeys([tuple(map(_resampling, plain)), tuple(plain)]):
        if stencil := _matching(linear, axes):
            return stencil
    return None


def _resampling(axis: Axis) -> Axis:
    """The stride or the spacing that the lengths suggest."""
    ratio = axis.target(0) / axis.source(0)
    return replace(axis, spacing=round(ratio)) if ratio > 1 else replace(axis, stride=round(1 / ratio))


def _matching(linear: SparseMap, axes: tuple[Axis, ...]) -> Stencil | None:
    """The stencil that the middle of the target suggests, with a border that makes it the whole map."""
    stencil = _in_the_middle(linear, axes)
    if stencil is None or int(stencil.kernel.count_nonzero()) * _positions(stencil.window) > (
        MAX_TAPS * len(linear.values)
    ):
        return None
    matrix = linear.sparse()
    # With several taps, a border could add them in floats.
    borders = list(Border) if math.prod(stencil.kernel.shape[2:]) == 1 else [Border.ZEROS]
    for border in borders:
        bordered = replace(stencil, axes=tuple(replace(axis, border=border) for axis in stencil.axes))
        if _equal(bordered.sparse([0] * len(axes)), matrix):
            return bordered
    return None


def _equal(first: scipy.sparse.csr_array, second: scipy.sparse.csr_array) -> bool:
    return first.shape == second.shape and not (first != second).nnz


def _in_the_middle(linear: SparseMap, axes: tuple[Axis, ...]) -> Stencil | None:
    """A guess: the taps of one cell of positions."""
    targets = [axis.target(0) for axis in axes]
    sources = [axis.source(0) for axis in axes]
    channels = linear.size[0] // math.prod(targets), linear.size[1] // math.prod(sources)
    output, *positions = torch.unravel_index(linear.rows, (channels[0], *targets))
    chosen = torch.ones_like(output, dtype=torch.bool)
    for axis, position in zip(axes, positions, strict=True):
        chosen &= position // axis.spacing == (axis.target(0) - 1) // 2 // axis.spacing
    if not chosen.any():
        return None
    source, *places = torch.unravel_index(linear.columns[chosen], (channels[1], *sources))
    found = []
    taps = []
    for axis, position, place in zip(axes, positions, places, strict=True):
        reads = axis.spacing * place - axis.stride * position[chosen]
        taps.append(reads - reads.min())
        found.append(replace(axis, start=int(reads.min()), taps=int(taps[-1].max()) + 1))
    shape = (*channels, *(axis.taps for axis in found))
    if max(shape[2:]) > MAX_TAPS or math.prod(shape) > MAX_CHANNEL_MATRIX:
        return None
    kernel = linear.values.new_zeros(shape).index_put((output[chosen], source, *taps), linear.values[chosen])
    return Stencil(kernel, tuple(found))

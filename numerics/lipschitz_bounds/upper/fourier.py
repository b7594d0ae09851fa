"""A stack of stride-1 convolutions, as the certificates of formats 1 and 2 lay it out for each frequency.

Their multipliers belong to these cuts and this torus. New ones are made for `stencil_chains`.

Every image is laid on a torus large enough that nothing wraps around, where each convolution is a matrix per
frequency. Cutting an image back to its window multiplies entries by 0 or 1, which an activation's sector
absorbs once it includes the slope 0. Multipliers that are equal along each channel commute with the Fourier
transform, so one choice that is valid at every frequency bounds the whole stack.
"""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR
from numerics.lipschitz_bounds.graph.convolution import Convolution, frequencies, symbol, symbol_error
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, Shape
from numerics.lipschitz_bounds.graph.stencils import is_for_every_size
from numerics.lipschitz_bounds.upper.chains import Chain, Link, Subgraph, members
from numerics.lipschitz_bounds.upper.ellipsoid import Linear, Sector, exact, sector

FOURIER = "fourier"


@dataclass(frozen=True, eq=False)
class _Filter:
    """A convolution of stride 1, with zero padding.

    `kernel` is (outputs, inputs / `groups`, *taps). Without taps, it only mixes the channels.
    """

    kernel: Tensor
    dilation: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()
    groups: int = 1

    @property
    def spreads(self) -> bool:
        """Whether it reads more than one position."""
        return math.prod(self.kernel.shape[2:]) > 1


def as_filter(linear: LinearMap, source: Shape, target: Shape) -> _Filter | None:
    """The map between images (1, channels, ...) of these shapes, if it treats every position alike."""
    if isinstance(linear, Convolution):
        if linear.source != source or linear.transposed or set(linear.stride) != {1}:
            return None
        return _Filter(linear.weight, linear.dilation, linear.padding, linear.groups)
    if not isinstance(linear, SparseMap) or source[2:] != target[2:]:
        return None
    matrix = linear.channel_matrix(math.prod(source[2:]))
    return None if matrix is None else _Filter(matrix)


def fits_per_frequency(graph: Graph, index: int) -> bool:
    """Whether the node treats every position of one image (1, channels, ...) alike."""
    node = graph[index]
    sources = [graph[source].shape for source in node.sources]
    if not all(len(shape) >= 3 and shape[0] == 1 for shape in [node.shape, *sources]):
        return False
    if node.slope_range:
        return sources[0] == node.shape
    return bool(node.linear_maps) and all(
        map(as_filter, node.linear_maps, sources, itertools.repeat(node.shape))
    )


def fourier_chain(graph: Graph, subgraph: Subgraph) -> Chain:
    """The subgraph on a torus, with one entry for each channel."""
    if subgraph.held or is_for_every_size(graph):
        raise ValueError("a fourier region has one root, and a fixed size")
    inside = members(graph, subgraph, partial(fits_per_frequency, graph))
    terms = {index: _terms(graph, graph[index]) for index in inside}
    grid = _torus(graph, subgraph.root, terms)
    links = [Link(graph[subgraph.root].shape[1])]
    place = {subgraph.root: 0}
    spills = {subgraph.root: False}  # whether a node's image may be non-zero outside its window
    for index in inside:
        node = graph[index]
        for stencil, source in terms[index]:
            if any(stencil.padding) and spills[source]:  # The padding must read zeros.
                links.append(_cut(graph[source].shape[1], place[source]))
                place[source] = len(links) - 1
                spills[source] = False
        sources = tuple(place[source] for source in node.sources)
        factors = tuple(partial(_symbol, stencil, grid) for stencil, _ in terms[index])
        slopes = _by_channel(node, cuts=spills[node.sources[0]])
        links.append(Link(node.shape[1], sources, factors, slopes))
        place[index] = len(links) - 1
        spills[index] = any(spills[source] or stencil.spreads for stencil, source in terms[index])
    return Chain(links, frequencies(grid))


def _terms(graph: Graph, node: GraphNode) -> list[tuple[_Filter, int]]:
    """The stencils of an affine node that fits, each with its source; none for an activation."""
    terms = []
    for linear, source in zip(node.linear_maps, node.sources, strict=False):
        stencil = as_filter(linear, graph[source].shape, node.shape)
        assert stencil is not None
        terms.append((stencil, source))
    return terms


def _torus(graph: Graph, root: int, terms: dict[int, list[tuple[_Filter, int]]]) -> list[int]:
    """Room for every image, and for one width of padding, which serves both of its sides."""
    lengths = [graph[index].shape[2:] for index in [root, *terms]]
    for stencil, source in itertools.chain(*terms.values()):
        if stencil.padding:
            lengths.append(tuple(map(sum, zip(graph[source].shape[2:], stencil.padding, strict=True))))
    return [max(axis) for axis in zip(*lengths, strict=True)]


def _cut(channels: int, source: int) -> Link:
    ones = torch.ones(channels, dtype=torch.float64)
    return Link(channels, (source,), sector=sector(0 * ones, ones))


def _by_channel(node: GraphNode, *, cuts: bool) -> Sector | None:
    """An activation's slopes anywhere in each channel; and the slope 0, if it also `cuts` its input back."""
    if node.slope_range is None:
        return None
    lows, highs = (slopes.reshape(node.shape[1], -1) for slopes in node.slope_range)
    low = lows.amin(1)
    high = highs.amax(1)
    if cuts:
        return sector(low.clamp_max(0), high.clamp_min(0))
    return sector(low, high)


def _symbol(stencil: _Filter, grid: list[int], chosen: Tensor) -> Linear:
    if stencil.kernel.ndim == 2:
        return exact(stencil.kernel)
    blocks = stencil.kernel.unflatten(0, (stencil.groups, -1))
    kernel = torch.einsum("goi...,gh->gohi...", blocks, torch.eye(stencil.groups, dtype=torch.float64))
    kernel = kernel.flatten(2, 3).flatten(0, 1)
    error = symbol_error(math.prod(kernel.shape[2:]))
    envelope = kernel.abs().flatten(2).sum(-1) * (1 + 2 * error) + FLOOR**2
    return Linear(symbol(kernel, chosen, grid, stencil.dilation, stencil.padding), envelope, error)

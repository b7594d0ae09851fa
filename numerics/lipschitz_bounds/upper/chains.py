"""The parts of a graph that the ellipsoid can cross in one sweep, written as matrices between activations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.work import OVERHEAD
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.upper.ellipsoid import Linear, Sector, Staged, exact, sector

DENSE = "dense"
# The widest activations of a dense chain.
MAX_WIDTH = 4096
# A run of linear maps is multiplied out until the allowance for rounding would pass this share of its square.
MAX_BLUR = 1e-9

# The model of costs, in floating-point operations. It steers the searches, and enters no bound.
CUBIC_FLOPS = 4  # of a sweep's stage, for each cube of its width
SQUARE_FLOPS = 600  # the same for each square: the steps that are bound by memory
COMPLEX_FACTOR = 2.5
STAGE_CALLS = 45  # the small tensor operations of a stage
LINK_CALLS = 20  # those of building a link's matrix
COPY_FLOPS = 40  # of an entry that is only copied into place
STATE_FLOPS = 20  # of an entry of a new state's identity


class Subgraph(NamedTuple):
    """The map from the node `root` to the node `target`, while the nodes `held` stay as they are.

    `kind` names the method that bounds it, and `grade` how finely that method works.
    """

    kind: str
    root: int
    target: int
    held: tuple[int, ...] = ()
    grade: int = 0

    @property
    def roots(self) -> frozenset[int]:
        return frozenset([self.root, *self.held])


@dataclass(frozen=True, eq=False)
class Link:
    """`size` entries made from `sources`: by a `sector`, or as a sum of `factors` at some frequencies."""

    size: int
    sources: tuple[int, ...] = ()
    factors: tuple[Callable[[Tensor], Linear], ...] = ()
    sector: Sector | None = None


class Chain:
    """Links, of which the first is the root. A dense chain has one frequency, which means nothing.

    Attributes:
        sizes: the number of entries, and so of multipliers, of each of the `sectors`.
        widths: the size of the state at each of them, with what is carried past for later sums.
    """

    def __init__(self, links: list[Link], frequencies: Tensor | None = None) -> None:
        self.links = links
        self.is_complex = frequencies is not None
        self.frequencies = torch.zeros(1, 0) if frequencies is None else frequencies
        self.sectors = [link.sector for link in links if link.sector is not None]
        self.sizes = [len(centre) for centre, _ in self.sectors]
        self._last_use = {source: index for index, link in enumerate(links) for source in link.sources}
        gates = [index for index, link in enumerate(links) if link.sector is not None]
        self.widths = [sum(links[k].size for k in [gate, *self.carried(gate)]) for gate in gates]

    def carried(self, gate: int) -> list[int]:
        """The links before `gate` that are read after it."""
        return [index for index in range(gate) if self._last_use.get(index, 0) > gate]

    def flops(self, frequencies: int = 1) -> float:
        """What one sweep takes, roughly."""
        widths = self._stage_widths()
        real = sum(CUBIC_FLOPS * width**3 + SQUARE_FLOPS * width**2 for width in widths)
        each = real * COMPLEX_FACTOR if self.is_complex else real
        return frequencies * each + STAGE_CALLS * OVERHEAD * len(widths)

    def setup_flops(self, frequencies: int = 1) -> float:
        """What `maps` takes, roughly."""
        state = self.links[0].size
        total = 2.0 * state * self._stage_widths()[0] ** 2
        widths = iter(self.widths)
        plain = {0}  # the links that are the whole state, so that a factor applies to them for free
        for index, link in enumerate(self.links[1:], start=1):
            if link.sector is None:
                for source in link.sources:
                    each = COPY_FLOPS if source in plain else CUBIC_FLOPS * state
                    total += link.size * self.links[source].size * each
            else:
                state = next(widths)
                plain = {index} if state == link.size else set()
                total += STATE_FLOPS * state**2
        return frequencies * total + LINK_CALLS * OVERHEAD * len(self.links)

    def _stage_widths(self) -> list[int]:
        return self.widths or [min(self.links[0].size, self.links[-1].size)]

    def maps(self, chosen: Tensor | None = None, *, squeeze: bool = True) -> list[Linear]:
        """The matrices before each sector and after the last, at the frequencies numbered `chosen`.

        With `squeeze`, a tall last matrix gives way to a square one that stretches no less.
        """
        frequencies = self.frequencies if chosen is None else self.frequencies[chosen]
        maps = []
        stages: list[Linear] = []
        terms, width = self._state([0])
        for index, link in enumerate(self.links[1:], start=1):
            if link.sector is None:
                factors = [factor(frequencies) for factor in link.factors]
                terms[index] = composed = _sum(factors, [terms[source] for source in link.sources])
                if any(terms[source] for source in link.sources) and composed.blur > MAX_BLUR:
                    live = [k for k in range(index) if self._last_use.get(k, 0) >= index]
                    stages.append(self._stacked([terms[k] for k in live], width, frequencies))
                    terms, width = self._state(live)
                    terms[index] = _sum(factors, [terms[source] for source in link.sources])
            else:
                carried = self.carried(index)
                stages.append(
                    self._stacked([terms[k] for k in [*link.sources, *carried]], width, frequencies)
                )
                maps.append(Staged.of(stages))
                stages = []
                terms, width = self._state([index, *carried])
        last = self._stacked([terms[len(self.links) - 1]], width, frequencies)
        is_tall = last.matrix.shape[-2] > width
        return [*maps, Staged.of([*stages, last.squeezed() if squeeze and is_tall else last])]

    def _state(self, members: list[int]) -> tuple[dict[int, Linear | None], int]:
        """Each member as a function of the state that they form together; None is the identity."""
        sizes = [self.links[member].size for member in members]
        if len(members) == 1:
            return {members[0]: None}, sizes[0]
        rows = torch.eye(sum(sizes), dtype=torch.float64).split(sizes)
        return {member: exact(part) for member, part in zip(members, rows, strict=True)}, sum(sizes)

    def _stacked(self, parts: list[Linear | None], width: int, frequencies: Tensor) -> Linear:
        maps = [exact(torch.eye(width, dtype=torch.float64)) if part is None else part for part in parts]
        matrix = torch.cat([part.matrix.expand(len(frequencies), -1, -1) for part in maps], 1)
        matrix = matrix.to(torch.complex128 if self.is_complex else torch.float64)
        return Linear(matrix, torch.cat([part.envelope for part in maps]), max(part.error for part in maps))


def _sum(factors: list[Linear], sources: list[Linear | None]) -> Linear:
    pairs = zip(factors, sources, strict=True)
    first, *others = (factor if source is None else factor.after(source) for factor, source in pairs)
    return sum(others, first)


def moved(graph: Graph, subgraph: Subgraph) -> list[int]:
    """The nodes between the root and the target, in order.

    Raises ValueError if a path from the input to the target passes all of the subgraph's roots by.
    """
    roots = subgraph.roots
    if len(roots) <= len(subgraph.held) or not 0 <= min(roots) <= max(roots) < subgraph.target < len(graph):
        raise ValueError(f"the model has no nodes {subgraph.root} to {subgraph.target}")
    needed = {subgraph.target}
    waiting = [subgraph.target]
    while waiting:
        fresh = set(graph[waiting.pop()].moving_sources) - needed - roots
        needed |= fresh
        waiting += fresh
    if 0 in needed:
        raise ValueError(f"nodes {subgraph.root} to {subgraph.target} do not form a region")
    found = {subgraph.root}
    for index in sorted(needed):
        if not found.isdisjoint(graph[index].moving_sources):
            found.add(index)
    return sorted(found - {subgraph.root})


def members(graph: Graph, subgraph: Subgraph, fits: Callable[[int], bool]) -> list[int]:
    """The same, if there are some and they all fit."""
    inside = moved(graph, subgraph)
    if not inside or not all(map(fits, inside)):
        raise ValueError(f"nodes {subgraph.root} to {subgraph.target} do not form a {subgraph.kind} region")
    return inside


def dense_chain(graph: Graph, subgraph: Subgraph) -> Chain:
    """The subgraph with every linear map as its matrix."""
    links = [Link(graph[subgraph.root].size)]
    place = {subgraph.root: 0}
    for index in members(graph, subgraph, lambda index: graph[index].fits_densely(MAX_WIDTH)):
        node = graph[index]
        if isinstance(node, Product):
            _add_product(links, node, place)
            place[index] = len(links) - 1
            continue
        sources = tuple(place[source] for source in node.sources if source in place)
        terms = zip(node.linear_maps, node.sources, strict=False)
        factors = tuple(partial(_matrix, linear) for linear, source in terms if source in place)
        place[index] = len(links)
        links.append(Link(node.size, sources, factors, node.slope_range and sector(*node.slope_range)))
    return Chain(links)


def _add_product(links: list[Link], node: Product, place: dict[int, int]) -> None:
    """Each factor's difference is multiplied by a value in the other's range, and the two are added."""
    first = len(links)
    for source, other in zip(node.sources, node.ranges[::-1], strict=True):
        if source in place:
            links.append(Link(node.size, (place[source],), sector=sector(other.low, other.high)))
    identity = partial(_matrix, SparseMap.scaling(torch.ones(node.size, dtype=torch.float64)))
    links.append(Link(node.size, tuple(range(first, len(links))), (identity,) * (len(links) - first)))


def _matrix(linear: LinearMap, _: Tensor) -> Linear:
    matrix = linear.matrix()
    if not linear.noise:
        return exact(matrix)
    # Each column is off by at most the noise times the norm, and so is each entry.
    share = math.sqrt(len(matrix))
    return Linear(matrix[None], matrix.abs() + min(linear.norm(0)) / share, 2 * linear.noise * share)

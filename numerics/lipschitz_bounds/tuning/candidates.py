"""Which norms to sharpen, and which methods to try on which regions."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from numerics.lipschitz_bounds.core.work import OVERHEAD, Steps
from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import linear_maps
from numerics.lipschitz_bounds.graph.stencils import Border, Stencil, is_for_every_size
from numerics.lipschitz_bounds.tuning.grids import tune_stencils
from numerics.lipschitz_bounds.tuning.levels import tune_run
from numerics.lipschitz_bounds.tuning.multipliers import MultiplierSearch
from numerics.lipschitz_bounds.tuning.regions import Region, Regions
from numerics.lipschitz_bounds.tuning.stacks.regions import stacks
from numerics.lipschitz_bounds.tuning.stacks.rounds import tune_stack
from numerics.lipschitz_bounds.upper.chains import DENSE, MAX_WIDTH, Subgraph, dense_chain, moved
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.runs import RUN, is_linear
from numerics.lipschitz_bounds.upper.stencil_chains import STENCILS, cells

# The widest activations of a dense subgraph that is cheap. This limit finds the cheap parts of a costly
# whole.
NARROW = 512
# The most entries in a cell of a chain of stencils that is cheap.
CHEAP_CELL = 64
# The most in that of a part. All parts keep their polynomials at once, which wider ones have no room for.
MAX_PART_CELL = 192
# The claim of a stack on the time if a larger one covers it, and if a linear run may.
COVERED_WEIGHT = 0.15
LINEAR_WEIGHT = 0.5
# The work between two pauses of a norm that goes through frequencies, as all levels above the first do.
PIECE_FLOPS = 1e9
# The small tensor operations of one norm.
NORM_CALLS = 30


class Search(NamedTuple):
    """The steps that bound one subgraph, and the work that they are worth before any other.

    `least` is the work before their first bound, where that is known.
    """

    steps: Steps
    head_start: float = 0.0
    least: float = 0.0


def sharpen_norms(proof: GraphProof) -> Steps:
    """Every level of every norm, the cheapest first."""
    work = [
        (cost, linear, level) for linear in proof.maps for level, cost in enumerate(linear.costs()) if level
    ]
    for cost, linear, level in sorted(work, key=lambda item: item[0]):
        piece = cost if level == 1 else min(cost, PIECE_FLOPS)
        yield piece + NORM_CALLS * OVERHEAD
        for _ in proof.sharpen(linear, level):
            cost -= piece
            yield max(0.0, min(cost, piece))


def in_turns(searches: list[Steps]) -> Steps:
    """Several searches as one. The next step is that of the search which will then have done the least."""
    queue = [(0.0, number, 0.0) for number in range(len(searches))]
    while queue:
        total, number, flops = heapq.heappop(queue)
        yield flops
        if (following := next(searches[number], None)) is not None:
            heapq.heappush(queue, (total + following, number, following))


class Candidates:
    """The searches on the subgraphs of `proof`.

    Attributes:
        largest: one for each of the largest regions of each form.
        favoured: those that nothing can replace, each with its claim on the time, up to 1. One is for all
            stacks with skips, one for all rows, and one for a model that is a single linear run.
        parts: those on blocks and on linear runs, which a bound by hand would use.
    """

    def __init__(self, proof: GraphProof) -> None:
        self.proof = proof
        self.graph = proof.graph
        regions = Regions(proof.graph)
        self._moving = regions.moves
        largest = [
            subgraph
            for width in (NARROW, MAX_WIDTH)
            for region in regions.largest(partial(self._fits_densely, width))
            for subgraph in _by_root(DENSE, region)
        ]
        largest += self._largest_stencils(regions)
        self._taken: set[Subgraph] = set()
        self.largest = [search for subgraph in largest for search in self._searches(subgraph, is_part=False)]
        self.favoured = self._on_stacks()
        self.parts: list[Steps] = []
        if not self._are_narrow(regions.moves - {0}):
            for region in regions.parts(subgraph.root for subgraph in self._taken.copy()):
                searches = [search.steps for search in self._on_part(region)]
                is_whole = region == (frozenset([0]), len(self.graph) - 1)
                if is_whole and self._is_run(sorted(regions.moves - {0})):
                    self.favoured += [(steps, 1.0) for steps in searches]
                else:
                    self.parts += searches

    def _on_stacks(self) -> list[tuple[Steps, float]]:
        """Rows inside a stack with skips have a search too: it gains where they are faint or very wide."""
        rows = stacks(self.proof, with_skips=False)
        wholes = [stack for stack in stacks(self.proof, with_skips=True) if stack not in rows]
        found = []
        covered: set[int] = set()
        for group in (wholes, rows):
            members = {stack: set(moved(self.graph, stack)) for stack in group}
            wide = {stack: inside for stack, inside in members.items() if not self._are_narrow(inside)}
            if wide:
                searches = [_if_it_fits(tune_stack(self.proof, stack)) for stack in wide]
                found.append((in_turns(searches), max(self._claim(own, covered) for own in wide.values())))
            covered = covered.union(*wide.values())
        return found

    def _claim(self, inside: set[int], covered: set[int]) -> float:
        if inside <= covered:
            return COVERED_WEIGHT
        return LINEAR_WEIGHT if self._is_run(list(inside)) else 1.0

    def _largest_stencils(self, regions: Regions) -> list[Subgraph]:
        """Where strides or borders clash, or make the cells costly, the plain parts count too."""
        found = []
        covered: set[int] = set()
        for fits in (self._is_stencil, self._is_plain_stencil):
            for region in regions.largest(fits):
                (subgraph,) = _by_root(STENCILS, region)
                inside = moved(self.graph, subgraph)
                if not covered.issuperset(inside) and (width := self._cell_width(subgraph)):
                    found.append(subgraph)
                    covered.update(inside if width <= CHEAP_CELL else [])
        return found

    def _cell_width(self, subgraph: Subgraph) -> int:
        """0 if the subgraph is no chain of stencils."""
        steps = self.proof.images.steps(subgraph)
        try:
            phases, _ = cells(steps)
        except ValueError:
            return 0
        return max(step.channels * math.prod(own) for step, own in zip(steps, phases, strict=True))

    def _fits_densely(self, width: int, index: int) -> bool:
        return self.graph[index].fits_densely(width)

    def _are_narrow(self, nodes: Iterable[int]) -> bool:
        return all(self._fits_densely(NARROW, index) for index in nodes)

    def _stencils(self, index: int) -> list[Stencil]:
        return [term for term in self.proof.images.terms[index] if isinstance(term, Stencil)]

    def _is_stencil(self, index: int) -> bool:
        """Whether the node can be taken to the frequencies."""
        return index in self.proof.images.terms and all(
            axis.border in (Border.ZEROS, Border.CIRCULAR) or axis.stays_inside
            for stencil in self._stencils(index)
            for axis in stencil.axes
        )

    def _is_plain_stencil(self, index: int) -> bool:
        """Such nodes always fit together: they have no stride, and pad by zeros."""
        return index in self.proof.images.terms and all(
            axis.border is Border.ZEROS and axis.stride == axis.spacing == 1
            for stencil in self._stencils(index)
            for axis in stencil.axes
        )

    def _on_part(self, region: Region) -> Iterator[Search]:
        for subgraph in _by_root(DENSE, region):
            inside = moved(self.graph, subgraph)
            sources = self.graph[inside[0]].sources
            is_one_map = len(inside) == 1 and len(set(sources)) == len(sources)
            if self._are_narrow(inside):
                kind = DENSE
            elif all(map(self._is_stencil, inside)):
                kind = STENCILS
            else:
                kind = RUN
            is_worth = self._is_run(inside) if kind == RUN else not is_one_map
            if is_worth and kind == STENCILS:
                is_worth = self._cell_width(subgraph) <= MAX_PART_CELL
            if is_worth:
                yield from self._searches(subgraph._replace(kind=kind), is_part=True)

    def _is_run(self, inside: list[int]) -> bool:
        """Whether the nodes are linear, and multiplying them out or factorising them could gain."""
        if is_for_every_size(self.graph) or not all(is_linear(self.graph, self._moving, k) for k in inside):
            return False
        nodes = [self.graph[index] for index in inside]
        sparse = [linear for linear in linear_maps(nodes) if isinstance(linear, SparseMap)]
        mixes = any(len(linear.values) > max(linear.size) for linear in sparse)
        return mixes or len(nodes) > 1

    def _searches(self, subgraph: Subgraph, *, is_part: bool) -> Iterator[Search]:
        """One search, unless there is one already or a norm settles the subgraph."""
        if subgraph in self._taken or self._is_settled(subgraph):
            return
        self._taken.add(subgraph)
        # One scan of the whole model is worth more than all of its norms.
        is_whole = (subgraph.root, subgraph.target) == (0, len(self.graph) - 1)
        if subgraph.kind == STENCILS:
            yield Search(_if_it_fits(tune_stencils(self.proof, subgraph)))
            return
        if subgraph.kind == RUN:
            yield Search(_if_it_fits(tune_run(self.proof, subgraph)))
            return
        chain = dense_chain(self.graph, subgraph)
        search = MultiplierSearch(chain, partial(self.proof.add_subgraph, subgraph))
        least = chain.setup_flops() + chain.flops()
        yield Search(search.run(), least if is_whole else 0, least)

    def _is_settled(self, subgraph: Subgraph) -> bool:
        inside = moved(self.graph, subgraph)
        nodes = [self.graph[index] for index in inside]
        maps = linear_maps(nodes)
        if not maps:
            return True
        if subgraph.kind == STENCILS:
            is_one_convolution = len(nodes) == len(maps) == 1 and isinstance(maps[0], Convolution)
            return is_one_convolution or (self._are_narrow(inside) and len(maps) == 1)
        return len(nodes) == len(maps) == 1 and maps[0].has_tight_norm


def _by_root(kind: str, region: Region) -> list[Subgraph]:
    roots = sorted(region.roots)
    return [Subgraph(kind, root, region.target, tuple(k for k in roots if k != root)) for root in roots]


def _if_it_fits(steps: Steps) -> Steps:
    """A method raises ValueError for a subgraph that it does not cover."""
    with suppress(ValueError):
        yield from steps

"""The upper bound as it stands: proved bounds on linear maps and subgraphs, composed along the graph.

For two inputs, the differences at the nodes obey a linear system, whose gains are the difference quotients of
the nonlinear nodes. So the difference at a target is a sum of one part for each of a subgraph's roots, and
each part is bounded with the other roots held.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from numerics.lipschitz_bounds.core.outward import slop, times, up
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap
from numerics.lipschitz_bounds.graph.nodes import Graph, is_defined, linear_maps
from numerics.lipschitz_bounds.upper.chains import Subgraph, moved
from numerics.lipschitz_bounds.upper.images import Images

PRODUCT = "product of norms"
BRANCHING = "branch and bound"


@dataclass(frozen=True, eq=False)
class SubgraphBound:
    """What `multipliers` prove for a subgraph."""

    bound: float
    multipliers: Tensor


class GraphProof:
    """Starts as the product of cheap norms. Each fact that is added can only lower `upper`.

    Attributes:
        sizes: for a graph for every size, the input's length along each open axis; None where it may be any.
        norms: the best bound on each of the `maps`, and in `levels` the level that gave it.
        tree: gives the arrays of the branches.
        history: the best bound of each method.
    """

    def __init__(self, graph: Graph, sizes: Sequence[int | None] = ()) -> None:
        self.graph = graph
        self.sizes = sizes
        self._is_defined = is_defined(graph)
        self.maps = linear_maps(graph)
        self.norms = {linear: min(linear.norm(0)) for linear in self.maps}
        self.levels = dict.fromkeys(self.maps, 0)
        self.subgraphs: dict[Subgraph, SubgraphBound] = {}
        self.tree: Callable[[], dict[str, Tensor]] = dict
        self.history = {PRODUCT: self._composed({})}
        self._last_method = PRODUCT

    @cached_property
    def images(self) -> Images:
        return Images(self.graph)

    @property
    def upper(self) -> float:
        """The least bound proved."""
        return min(self.history.values())

    @property
    def method(self) -> str:
        """The method that has given it."""
        return min(self.history, key=self.history.__getitem__)

    def step(self, index: int, bounds: Sequence[float] | Mapping[int, float]) -> float:
        """A bound on a node's movement in l2, given those of the nodes before it."""
        node = self.graph[index]
        factors = zip(node.factors(self.norms), node.sources, strict=True)
        parts = [times(factor, bounds[source]) for factor, source in factors]
        if len(parts) == 1 or not any(parts):
            return parts[0]
        total = math.hypot(*parts) if node.disjoint else sum(parts)
        return up(total * (1 + slop(len(parts))))

    def sharpen(self, linear: LinearMap, level: int) -> Iterator[None]:
        """Bound a map's norm at `level`, with pauses."""
        for norm in linear.norm(level):
            if norm < self.norms[linear]:
                self.norms[linear] = norm
                self.levels[linear] = level
                self.history[PRODUCT] = self._composed({})
                self.history[self._last_method] = self._composed(self.subgraphs)
            yield

    def add_subgraph(self, subgraph: Subgraph, bound: float, multipliers: Tensor, method: str) -> None:
        """Take in a proved bound, in place of a larger one between the same nodes."""
        rivals = [other for other in self.subgraphs if other[1:4] == subgraph[1:4]]
        if bound < min((self.subgraphs[other].bound for other in rivals), default=math.inf):
            for other in rivals:
                del self.subgraphs[other]
            self.subgraphs[subgraph] = SubgraphBound(bound, multipliers)
            composed = self._composed(self.subgraphs)
            # A fact that gains nothing must not give its method the credit for another's bound.
            if method not in self.history or composed < self.history[self._last_method]:
                self.history[method] = composed
                self._last_method = method

    def add_branching(self, bound: float, tree: Callable[[], dict[str, Tensor]]) -> None:
        """Take in the bound on the whole graph that a tree proves now, in place of what it proved before."""
        self.tree = tree
        self.history[BRANCHING] = bound

    def _composed(self, subgraphs: dict[Subgraph, SubgraphBound]) -> float:
        """The bound on the output that follows from the norms and from `subgraphs`."""
        if not self._is_defined:
            return math.inf
        cuts: dict[int, dict[frozenset[int], dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        for subgraph, found in subgraphs.items():
            cuts[subgraph.target][subgraph.roots][subgraph.root] = found.bound
        bounds = [1.0]
        for index in range(1, len(self.graph)):
            shortcuts = [self._across(index, *cut, bounds) for cut in cuts[index].items()]
            bounds.append(min([self.step(index, bounds), *shortcuts]))
        return bounds[-1]

    def _across(
        self, target: int, roots: frozenset[int], gains: dict[int, float], bounds: list[float]
    ) -> float:
        """The sum over `roots`. One without a bound in `gains` gets the product of norms."""
        parts = []
        for root in roots:
            own = Subgraph(PRODUCT, root, target, tuple(roots - {root}))
            parts.append(times(bounds[root], gains[root] if root in gains else self.product(own)))
        return parts[0] if len(parts) == 1 else up(sum(parts) * (1 + slop(len(parts))))

    def product(self, subgraph: Subgraph) -> float:
        """What the norms alone prove for a subgraph."""
        bounds = defaultdict(float, {subgraph.root: 1.0})
        for index in moved(self.graph, subgraph):
            bounds[index] = self.step(index, bounds)
        return bounds[subgraph.target]

"""Which parts of a graph are worth a bound of their own."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.upper.runs import is_linear

# A block is sought among this many nodes, and a region has at most this many roots.
MAX_BLOCK = 200
MAX_ROOTS = 3


class Region(NamedTuple):
    """The nodes from `roots` to `target`."""

    roots: frozenset[int]
    target: int


class Regions:
    """The regions of `graph`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.moves = {0}
        self.sources: list[set[int]] = [set()]
        self.readers: list[set[int]] = [set() for _ in graph]
        for index, node in enumerate(graph[1:], start=1):
            self.sources.append(self.moves.intersection(node.moving_sources))
            for source in self.sources[index]:
                self.readers[source].add(index)
                self.moves.add(index)

    def largest(self, fits: Callable[[int], bool], last: Container[int] = ()) -> Iterator[Region]:
        """Those that grow from a node while nodes fit, and end where one that does not reads them.

        They also end at the nodes `last`, and others begin there.
        """
        roots = {0: 0}
        ends = self.moves & {len(self.graph) - 1}
        for index in sorted(self.moves - {0}):
            found = {source if source in last else roots[source] for source in self.sources[index]}
            if len(found) == 1 and fits(index):
                roots[index] = found.pop()
                ends |= {index} if index in last else set()
            else:
                roots[index] = index
                ends |= self.sources[index]
        return (Region(frozenset([roots[end]]), end) for end in sorted(ends) if roots[end] != end)

    def parts(self, starts: Iterable[int]) -> list[Region]:
        """Blocks, and runs of linear nodes.

        Such a run also ends at each of `starts`, where a region begins.
        """
        found = [region for index in sorted(self.moves) for region in self._around_merge(index)]
        last = len(self.graph) - 1
        ends = {last, *starts}
        ends |= {index for index in self.moves if not all(map(self._is_linear, self.readers[index]))}
        for index in filter(self._is_linear, sorted(self.moves)):
            if index in ends:
                found.append(self._grown(index, self._is_linear))
            if index in ends or self._forks(index):
                found.append(self._grown(index, lambda node: self._is_linear(node) and not self._forks(node)))
        return [region for region in dict.fromkeys(found) if len(region.roots) <= MAX_ROOTS]

    def _is_linear(self, index: int) -> bool:
        return is_linear(self.graph, self.moves, index)

    def _forks(self, index: int) -> bool:
        return len(self.readers[index]) > 1

    def _grown(self, target: int, joins: Callable[[int], bool]) -> Region:
        """The region that reaches back from `target` through the nodes that `joins` accepts."""
        seen = set(self.sources[target])
        waiting = list(seen)
        roots: set[int] = set()
        while waiting and len(roots) <= MAX_ROOTS:
            index = waiting.pop()
            if joins(index):
                waiting += self.sources[index] - seen
                seen |= self.sources[index]
            else:
                roots.add(index)
        return Region(frozenset(roots), target)

    def block(self, merge: int) -> tuple[Region, set[int]] | None:
        """The region from the fork of `merge`'s operands, and its nodes; if nothing else reads that fork."""
        operands = {source: {source} for source in self.sources[merge]}
        inside = {merge}
        while len(self.sources[merge]) > 1 and len(inside) < MAX_BLOCK:
            latest = max(operands)
            if [index for index, reached in operands.items() if len(reached) > 1] == [latest]:
                return (
                    (Region(frozenset(operands), merge), inside) if self.readers[latest] <= inside else None
                )
            if not latest:
                break
            inside.add(latest)
            reached = operands.pop(latest)
            for source in self.sources[latest]:
                operands[source] = operands.get(source, set()) | reached
        return None

    def _around_merge(self, merge: int) -> Iterator[Region]:
        """A block; and, as one would by hand, its linear part and its nonlinear branches."""
        if not (found := self.block(merge)):
            return
        block, inside = found
        yield block
        bent: set[int] = set()
        for index in sorted(inside):
            if not self._is_linear(index) or bent & self.sources[index]:
                bent.add(index)

        def is_straight(index: int) -> bool:
            is_sum = self._is_linear(index) and len(self.sources[index]) > 1 and not self._forks(index)
            return index in inside and (index not in bent or is_sum)

        if bent and self._is_linear(merge):
            straight = self._grown(merge, is_straight)
            yield straight
            yield from (self._grown(end, inside.__contains__) for end in straight.roots & bent)

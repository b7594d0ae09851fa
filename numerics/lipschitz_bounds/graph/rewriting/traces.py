"""Which nodes depend, entry by entry, on one entry of one earlier node; and by which expression."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import torch
from torch import Tensor

from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Gate, Graph, Maximum
from numerics.lipschitz_bounds.graph.products import Entrywise, Product
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expressions, Operation

CONSTANT = -1
# A function of one value is followed through this many nodes, with this many terms to a sum, and with this
# many different expressions among the entries of a node.
MAX_NODES = 100
MAX_TERMS = 256
MAX_KINDS = 1 << 14


class TooVaried(Exception):
    """A function passes one of the limits."""


class Traces:
    """The traces of the nodes of `graph`.

    Attributes:
        bases: for each node, the node whose entries it is a function of: itself at the least, or CONSTANT.
        merges: the nodes of which some entry reads several values.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.table = Expressions()
        self.bases = [0]
        self.merges: set[int] = set()
        self._origins: dict[int, Tensor] = {}
        self._terms: dict[int, list[SparseMap]] = {}
        self._kinds: dict[tuple[int, int], Tensor] = {}
        for index in range(1, len(graph)):
            self.bases.append(self._trace(index))

    def origins(self, index: int) -> Tensor:
        """The entry of the base that each entry depends on, or CONSTANT."""
        return self._origins[index] if index in self._origins else torch.arange(self.graph[index].size)

    def _trace(self, index: int) -> int:
        node = self.graph[index]
        reads = self._reads(index)
        moving = [(source, *read) for source, read in zip(node.sources, reads, strict=False) if len(read[0])]
        bases = {self.bases[source] for source, *_ in moving} - {CONSTANT}
        if len(reads) < len(node.sources) or len(bases) > 1:
            return index
        rows = torch.cat([torch.arange(0), *(rows for _, rows, _ in moving)])
        read = torch.cat([torch.arange(0), *(self.origins(source)[columns] for source, _, columns in moving)])
        rows = rows[read != CONSTANT]
        read = read[read != CONSTANT]
        origins = torch.full((node.size,), CONSTANT).index_put((rows,), read)
        if not torch.equal(origins[rows], read):
            return index
        self._origins[index] = origins
        if len(rows) > int((origins != CONSTANT).sum()):
            self.merges.add(index)
        return bases.pop() if bases else CONSTANT

    def _reads(self, index: int) -> list[tuple[Tensor, Tensor]]:
        """For each source, the pairs (entry, entry of the source); nothing if the node is not followed."""
        node = self.graph[index]
        if isinstance(node, Gate | Entrywise):
            return [(torch.arange(node.size),) * 2] * len(node.sources)
        if isinstance(node, Maximum):
            return [
                (torch.arange(node.size).repeat_interleave(node.windows.shape[1]), node.windows.flatten())
            ]
        terms = []
        for term, source in zip(node.linear_maps, node.sources, strict=False):
            if isinstance(term, DenseMap) and self._has_uniform_rows(source, term.weight.shape[1]):
                term = term.as_sparse()
            if not isinstance(term, SparseMap):
                return []
            terms.append(term)
        self._terms[index] = terms
        return [(term.rows, term.columns) for term in terms]

    def _has_uniform_rows(self, index: int, width: int) -> bool:
        """Whether each run of `width` entries stems from one value, as the hinges of a spline do."""
        rows = self.origins(index).view(-1, width)
        return 1 < width <= MAX_TERMS and bool((rows == rows[:, :1]).all())

    def whole_region(self, target: int) -> list[int]:
        """The nodes from the base of `target` to it, without the base. Raises `TooVaried`."""
        inside = {target}
        waiting = [target]
        while waiting:
            fresh = set(self._moving(waiting.pop())) - inside - {self.bases[target]}
            inside |= fresh
            waiting += fresh
            if len(inside) > MAX_NODES:
                raise TooVaried
        return sorted(inside)

    def region(self, target: int) -> tuple[int, list[int]]:
        """A root and the nodes after it.

        Scalings and shifts that all share come before, so fewer entries differ.
        """
        root = self.bases[target]
        inside = set(self.whole_region(target))
        while True:
            readers = [index for index in inside if root in self._moving(index)]
            terms = self._terms.get(readers[0], [])
            is_scaling = len(terms) == 1 and terms[0].is_diagonal and len(terms[0].rows) == terms[0].size[0]
            if len(readers) > 1 or not is_scaling or readers[0] == target:
                return root, sorted(inside)
            root = readers[0]
            inside.remove(root)

    def _moving(self, index: int) -> list[int]:
        sources = self.graph[index].sources
        terms = self._terms.get(index)
        return [source for place, source in enumerate(sources) if not terms or len(terms[place].rows)]

    def kinds(self, root: int, inside: Sequence[int]) -> Tensor:
        """The number in `table` of each entry of the last node, as a function of its entry of `root`."""
        self._kinds[root, root] = torch.zeros(self.graph[root].size, dtype=torch.long)
        for index in inside:
            if (root, index) not in self._kinds:
                self._kinds[root, index] = self._kinds_of(index, lambda source: self._kinds[root, source])
        return self._kinds[root, inside[-1]]

    def _kinds_of(self, index: int, known: Callable[[int], Tensor]) -> Tensor:
        node = self.graph[index]
        table = self.table
        if isinstance(node, Affine):
            return self._sums(index, node, known)
        operands = torch.stack([known(source) for source in node.sources], 1)
        nothing = torch.zeros(node.size, 0, dtype=torch.float64)
        if isinstance(node, Maximum):
            return by_row(operands[node.windows, 0], nothing, lambda kinds, _: reduce(table.larger, kinds))
        if isinstance(node, Gate):
            parameters = node.activation.parameters
            numbers = nothing if parameters is None else parameters.double().expand(node.size)[:, None]
            return by_row(
                operands, numbers, partial(table.number, Operation.APPLY, activation=node.activation)
            )
        operation = Operation.PRODUCT if isinstance(node, Product) else Operation.SELECT
        return by_row(operands, nothing, lambda kinds, _: table.number(operation, kinds))

    def _sums(self, index: int, node: Affine, known: Callable[[int], Tensor]) -> Tensor:
        terms = list(zip(self._terms[index], node.sources, strict=True))
        rows, order = torch.cat([term.rows for term, _ in terms]).sort(stable=True)
        read = [known(source)[term.columns] if len(term.rows) else term.rows for term, source in terms]
        places = torch.arange(len(rows)) - torch.searchsorted(rows, rows)
        width = int(places.max()) + 1 if len(rows) else 0
        if width > MAX_TERMS:
            raise TooVaried
        operands = rows.new_zeros(node.size, width).index_put((rows, places), torch.cat(read)[order])
        values = torch.cat([term.values for term, _ in terms])[order]
        factors = values.new_zeros(node.size, width).index_put((rows, places), values)
        numbers = torch.cat([factors, node.offset[:, None]], 1)
        return by_row(operands, numbers, lambda kinds, own: self.table.sum(kinds, own[:-1], own[-1]))


def by_row(operands: Tensor, numbers: Tensor, build: Callable[[list[int], list[float]], int]) -> Tensor:
    """`build` of each pair of rows, called once for each that differs."""
    codes = torch.zeros(len(operands), dtype=torch.long)
    for column in [*operands.T, *numbers.T]:
        if (column != column[0]).any():
            distinct, own = column.unique(return_inverse=True)
            codes = (codes * len(distinct) + own).unique(return_inverse=True)[1]
    count = int(codes.max()) + 1
    if count > MAX_KINDS:
        raise TooVaried
    examples = codes.new_zeros(count).index_put((codes,), torch.arange(len(codes)))
    return torch.tensor(list(map(build, operands[examples].tolist(), numbers[examples].tolist())))[codes]

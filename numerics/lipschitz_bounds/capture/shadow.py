"""The graph under construction, and a shadow of the model's memory.

Every entry of every node has a number. Beside each storage that holds values computed from the input lies a
shadow with those numbers, and 0 for a constant. Views, aliases and writes in place then need no rules: a
view of the storage is the same view of its shadow.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.activations import Activation
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Gate, Graph, GraphNode, Maximum

MAX_ENTRIES = 60_000_000
# Each operation costs a few milliseconds before any search, whatever its size.
MAX_NODES = 20_000
# The operation of a node that only gathers entries from others.
REARRANGE = "rearrange"


def address(value: object) -> int:
    """Where the storage of a dense tensor begins; 0 for anything else, and for a tensor without entries."""
    if not isinstance(value, Tensor) or value.layout != torch.strided or not value.numel():
        return 0
    return value.untyped_storage().data_ptr()


class Tape:
    """Appends nodes to `graph`, labelled with the current module `name` and `operation`."""

    def __init__(self, x: Tensor) -> None:
        self.graph: Graph = []
        self.name = "input"
        self.operation = "input"
        self._starts = [1]
        # Holding each storage keeps its address from being used again.
        self._shadows: dict[int, tuple[Any, Tensor]] = {}
        self._hidden: set[int] = set()
        first = self.append(GraphNode(self.name, self.operation, tuple(x.shape), ()))
        self.write(x, self.numbers_of(first))

    def varies(self, value: object) -> bool:
        """Whether `value` is a tensor in a storage that the input has reached."""
        return address(value) in self._shadows

    def numbers(self, tensor: Tensor) -> Tensor:
        """The number of each entry of `tensor`, as floats."""
        if not self.varies(tensor):
            return torch.zeros(tensor.shape, dtype=torch.float64)
        if address(tensor) in self._hidden:
            raise Refusal("it uses indices or other by-products that depend on the input")
        if tensor.dtype != torch.float64 or tensor.is_neg():
            raise Refusal("it uses raw bits that depend on the input")
        shadow = self._shadows[address(tensor)][1]
        return shadow.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def numbers_of(self, node: int) -> Tensor:
        """The numbers of a node's own entries, in its shape."""
        return torch.arange(*self._starts[node : node + 2], dtype=torch.float64).view(self.graph[node].shape)

    def hide(self, tensor: Tensor) -> None:
        """Note that `tensor` depends on the input in a way that no node shows, so that its use is refused."""
        if tensor.numel():
            self._track(tensor)
            self._hidden.add(address(tensor))

    def _track(self, tensor: Tensor) -> None:
        """Note that the storage of `tensor` depends on the input."""
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in self._shadows:
            shadow = torch.zeros(storage.nbytes() // 8, dtype=torch.float64)
            self._shadows[storage.data_ptr()] = storage, shadow

    def write(self, tensor: Tensor, numbers: Tensor) -> None:
        """Note that `tensor` now holds the entries `numbers`."""
        if tensor.dtype != torch.float64:
            raise Refusal(f"it turns values that depend on the input into {tensor.dtype}")
        if tensor.numel():
            self._track(tensor)
            self.numbers(tensor).copy_(numbers.reshape(tensor.shape))

    def read(self, *tensors: Tensor) -> int:
        """The node that holds the entries of `tensors`, one after the other. It is added if need be."""
        numbers = torch.cat([self.numbers(tensor).flatten() for tensor in tensors]).long()
        starts = torch.tensor(self._starts)
        owners = torch.bucketize(numbers, starts, right=True) - 1
        first = int(owners[0])
        if first >= 0 and torch.equal(numbers, torch.arange(*self._starts[first : first + 2])):
            return first
        terms: list[tuple[LinearMap, int]] = []
        sources = [owner for owner in owners.unique().tolist() if owner >= 0]
        for source in sources or [0]:  # A constant is the input times zero, plus an offset.
            rows = (owners == source).nonzero()[:, 0]
            ones = torch.ones(len(rows), dtype=torch.float64)
            size = len(numbers), self.graph[source].size
            terms.append((SparseMap(rows, numbers[rows] - starts[source], ones, size), source))
        offset = torch.cat([tensor.flatten() for tensor in tensors]).masked_fill(numbers > 0, 0)
        shape = tensors[0].shape if len(tensors) == 1 else numbers.shape
        return self.affine(shape, terms, offset.view(shape), operation=REARRANGE)

    def constant(self, value: Any, shape: Sequence[int] | None = None) -> Tensor:
        """A copy of `value`, which must not depend on the input; flat, if it is broadcast to `shape`."""
        if self.varies(value) and self.numbers(value).any():
            raise Refusal("both of its operands depend on the input")
        tensor = torch.as_tensor(value, dtype=torch.float64).detach().clone()
        if not tensor.isfinite().all():
            raise Refusal("one of its coefficients is NaN or infinite")
        return tensor if shape is None else tensor.expand(tuple(shape)).flatten()

    def affine(
        self, shape: Sequence[int], terms: list[tuple[LinearMap, int]], offset: Any = 0.0, operation: str = ""
    ) -> int:
        """Add offset + sum map(source), for the pairs (map, source) in `terms`."""
        maps, sources = zip(*terms, strict=True)
        label = self.name, operation or self.operation, tuple(shape), sources
        return self.append(Affine(*label, maps, self.constant(offset, shape), operation == REARRANGE))

    def gate(self, shape: Sequence[int], source: int, activation: Activation) -> int:
        """Add activation(source)."""
        far = torch.tensor(math.inf, dtype=torch.float64)
        low, high = activation.slopes(-far, far)
        if not (low.isfinite().all() and high.isfinite().all()):
            raise Refusal("its slope is unbounded with these parameters")
        return self.append(Gate(self.name, self.operation, tuple(shape), (source,), activation, low, high))

    def maximum(self, shape: Sequence[int], source: int, windows: Tensor) -> int:
        """Add the maxima of `source` over `windows` (entries, window)."""
        return self.append(Maximum(self.name, self.operation, tuple(shape), (source,), windows))

    def check_room(self, size: int) -> None:
        """Refuse a node of `size` entries if it would pass a limit."""
        if self._starts[-1] + size > MAX_ENTRIES:
            raise Refusal(
                f"one pass holds over {MAX_ENTRIES:,} values, which is too large; try a smaller input"
            )
        if len(self.graph) > MAX_NODES:
            raise Refusal(f"one pass takes over {MAX_NODES:,} operations, which is too many")

    def append(self, node: GraphNode) -> int:
        """Add `node`, and return its place in the graph."""
        self.check_room(node.size)
        self.graph.append(node)
        self._starts.append(self._starts[-1] + node.size)
        return len(self.graph) - 1

"""The graph under construction, and a shadow of the model's memory.

Every entry of every node has a number. Beside each storage that holds values computed from the input lies a
shadow with those numbers, and 0 for a constant. Views, aliases and writes in place then need no rules: a
view of the storage is the same view of its shadow. A complex entry has two numbers, one for each part.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.curves import Activation
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import REARRANGE, Affine, Gate, Graph, GraphNode, Held, Maximum

MAX_ENTRIES = 60_000_000
# Each operation costs a few milliseconds before any search, whatever its size.
MAX_NODES = 20_000
# The types in which values that depend on the input are followed.
FOLLOWED = (torch.float64, torch.int64, torch.bool)


def address(value: object) -> int:
    """Where the storage of a dense tensor begins; 0 for anything else, and for a tensor without entries."""
    if not isinstance(value, Tensor) or value.layout != torch.strided or not value.numel():
        return 0
    return value.untyped_storage().data_ptr()


def as_real(tensor: Tensor) -> Tensor:
    """A complex tensor's parts along a last axis; any other as it is."""
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _part_type(tensor: Tensor) -> torch.dtype:
    return tensor.dtype.to_real() if tensor.is_complex() else tensor.dtype


class Tape:
    """Appends nodes to `graph`, labelled with the current module `name` and `operation`."""

    def __init__(self, x: Tensor) -> None:
        self.graph: Graph = []
        self.name = "input"
        self.operation = "input"
        self._starts = [1]
        # Holding each storage keeps its address from being used again.
        self._shadows: dict[int, tuple[Any, torch.dtype, Tensor]] = {}
        self._hidden: set[int] = set()
        self._moving = {0}  # the nodes that the input reaches
        first = self.append(GraphNode(self.name, self.operation, tuple(x.shape), ()))
        self.write(x, self.numbers_of(first))

    def varies(self, value: object) -> bool:
        """Whether `value` is a tensor in a storage that the input has reached."""
        return address(value) in self._shadows

    def depends(self, value: Any) -> bool:
        """Whether some entry of `value` is one of a node."""
        return self.varies(value) and bool(as_real(self._shadow(value)).any())

    def moves(self, value: Any) -> bool:
        """Whether some entry of `value` depends on the input, and not only on what is held."""
        if not self.varies(value):
            return False
        return not self._moving.isdisjoint(
            self._owners(as_real(self._shadow(value)).long()).unique().tolist()
        )

    def numbers(self, tensor: Tensor) -> Tensor:
        """The number of each entry of `tensor`, as floats; complex ones for a complex tensor."""
        if not self.varies(tensor):
            return torch.zeros(tensor.shape, dtype=torch.complex128 if tensor.is_complex() else torch.float64)
        if not (tensor.is_conj() or tensor.is_neg()):
            return self._shadow(tensor)
        # Such a view stands for other signs than its memory holds.
        stored = tensor.new_empty(0).set_(
            tensor.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride()
        )
        parts = as_real(stored)
        signs = parts.new_tensor([1, -1] if tensor.is_conj() else 1) * (-1 if tensor.is_neg() else 1)
        node = self.affine(
            parts.shape, [(SparseMap.scaling(self.constant(signs, parts.shape)), self.read(stored))]
        )
        return torch.view_as_complex(self.numbers_of(node)) if tensor.is_complex() else self.numbers_of(node)

    def _shadow(self, tensor: Tensor) -> Tensor:
        _, dtype, shadow = self._shadows[address(tensor)]
        if address(tensor) in self._hidden:
            raise Refusal("it uses indices or other by-products that depend on the input")
        if _part_type(tensor) != dtype:
            raise Refusal("it uses raw bits that depend on the input")
        if tensor.is_complex():
            shadow = torch.view_as_complex(shadow[: len(shadow) // 2 * 2].view(-1, 2))
        return shadow.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def _owners(self, numbers: Tensor) -> Tensor:
        return torch.bucketize(numbers.contiguous(), torch.tensor(self._starts), right=True) - 1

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
            dtype = _part_type(tensor)
            shadow = torch.zeros(storage.nbytes() // dtype.itemsize, dtype=torch.float64)
            self._shadows[storage.data_ptr()] = storage, dtype, shadow

    def write(self, tensor: Tensor, numbers: Tensor) -> None:
        """Note that `tensor` now holds the entries `numbers`."""
        if _part_type(tensor) not in FOLLOWED:
            raise Refusal(f"it turns values that depend on the input into {tensor.dtype}")
        if tensor.is_conj() or tensor.is_neg():
            raise Refusal("it writes to a conjugate view; call resolve_conj() first")
        if tensor.numel():
            self._track(tensor)
            shadow = as_real(self._shadow(tensor))
            shadow.copy_(as_real(numbers).reshape(shadow.shape))

    def hold(self, tensor: Tensor) -> None:
        """Note that `tensor` may hold any values of its type, none of which depends on the input."""
        if tensor.numel():
            parts = as_real(tensor)
            limits = (0.0, 1.0) if tensor.dtype == torch.bool else (-math.inf, math.inf)
            node = Held(*self.label(parts.shape), (0,), parts.double().flatten().clone(), limits)
            self.write(tensor, self.numbers_of(self.append(node)))

    def reshaped(self, tensor: Tensor, *shape: int) -> Tensor:
        """A copy of `tensor` in another shape, with the same numbers."""
        copy = tensor.reshape(shape).clone()
        self.write(copy, self.numbers(tensor))
        return copy

    def node_of(self, operand: Any, shape: Sequence[int]) -> int:
        """The node of a tensor or a number, broadcast to `shape`."""
        return self.read((operand if self.varies(operand) else self.constant(operand)).expand(tuple(shape)))

    def read(self, *tensors: Tensor) -> int:
        """The node that holds the entries of `tensors`, one after the other. It is added if need be."""
        numbers = torch.cat([as_real(self.numbers(tensor)).flatten() for tensor in tensors]).long()
        starts = torch.tensor(self._starts)
        owners = self._owners(numbers)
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
        offset = torch.cat([as_real(tensor).double().flatten() for tensor in tensors]).masked_fill(
            numbers > 0, 0
        )
        shape = as_real(tensors[0]).shape if len(tensors) == 1 else numbers.shape
        return self.affine(shape, terms, offset.view(shape), operation=REARRANGE)

    def constant(self, value: Any, shape: Sequence[int] | None = None) -> Tensor:
        """A copy of `value`, which must not depend on the input; flat, if it is broadcast to `shape`."""
        if self.depends(value):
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

    def label(self, shape: Sequence[int]) -> tuple[str, str, tuple[int, ...]]:
        """The first fields of a new node."""
        return self.name, self.operation, tuple(shape)

    def gate(self, shape: Sequence[int], source: int, activation: Activation) -> int:
        """Add activation(source)."""
        gate = Gate.of(GraphNode(*self.label(shape), ()), source, activation)
        if not (activation.is_steep or (gate.low.isfinite().all() and gate.high.isfinite().all())):
            raise Refusal("its slope is unbounded with these parameters")
        return self.append(gate)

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
        if not self._moving.isdisjoint(node.moving_sources):
            self._moving.add(len(self.graph))
        self.graph.append(node)
        self._starts.append(self._starts[-1] + node.size)
        return len(self.graph) - 1

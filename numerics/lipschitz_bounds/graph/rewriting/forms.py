"""A node as an affine function of earlier ones, by multiplying out the sparse maps between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.sparse
import torch

from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Graph, GraphNode

Matrix: TypeAlias = scipy.sparse.csr_array
# A form is multiplied out through at most this many nodes in a row.
MAX_DEPTH = 64
# Simple numbers are multiples of the first, up to the second in size. Sums of their products are exact in
# floats.
GRAIN = 2.0**-4
LARGEST = 2.0**8


class Inexact(Exception):
    """A form holds a number that is not simple, so that the next step could round."""


@dataclass(frozen=True, eq=False)
class Form:
    """`offset` + the sum of `terms[k]` times node k."""

    terms: dict[int, Matrix]
    offset: np.ndarray

    @staticmethod
    def of_node(index: int, size: int) -> "Form":
        return Form({index: scipy.sparse.eye_array(size, format="csr")}, np.zeros(size))

    def under(self, matrix: Matrix) -> "Form":
        return Form({index: matrix @ term for index, term in self.terms.items()}, matrix @ self.offset)

    def scaled(self, factors: np.ndarray) -> "Form":
        """Row by row."""
        return self.under(scipy.sparse.diags_array(factors, format="csr"))

    def __add__(self, other: "Form") -> "Form":
        shared = {
            index: term + other.terms[index] for index, term in self.terms.items() if index in other.terms
        }
        return Form(self.terms | other.terms | shared, self.offset + other.offset)

    def __neg__(self) -> "Form":
        return self.scaled(-np.ones(len(self.offset)))

    def dot(self, other: "Form") -> np.ndarray:
        """The inner product of each pair of rows, without the offsets."""
        products = [(term * other.terms[k]).sum(1) for k, term in self.terms.items() if k in other.terms]
        return sum(products, np.zeros(len(self.offset)))

    @property
    def is_constant(self) -> bool:
        return not any(term.count_nonzero() for term in self.terms.values())

    @property
    def numbers(self) -> np.ndarray:
        """Its coefficients and offsets that are not zero."""
        found = np.concatenate([self.offset, *(term.data for term in self.terms.values())])
        return found[found != 0]

    def maps(self) -> list[tuple[LinearMap, int]]:
        """Without those that vanish, unless all do."""
        maps: list[tuple[LinearMap, int]] = [
            (SparseMap.of(term), k) for k, term in sorted(self.terms.items())
        ]
        return [(linear, k) for linear, k in maps if self.terms[k].count_nonzero()] or maps[:1]

    def checked(self) -> "Form":
        """Itself, if its numbers are simple. Raises `Inexact`."""
        if not _are_simple(self.offset, *(term.data for term in self.terms.values())):
            raise Inexact
        return self

    def offsets(self) -> torch.Tensor:
        return torch.from_numpy(self.offset.copy())


def sparse_terms(node: GraphNode) -> list[SparseMap]:
    """Those of an affine node that has no others; else none."""
    terms = [term for term in node.linear_maps if isinstance(term, SparseMap)]
    return terms if len(terms) == len(node.sources) else []


def _are_simple(*arrays: np.ndarray) -> bool:
    return all((abs(array) <= LARGEST).all() and not (array % GRAIN).any() for array in arrays)


def is_simple(node: GraphNode) -> bool:
    """Whether it is affine, with sparse terms and simple numbers."""
    terms = sparse_terms(node)
    if not (terms and isinstance(node, Affine)):
        return False
    return _are_simple(node.offset.numpy(), *(term.values.numpy() for term in terms))


def exactly_through(node: GraphNode, sources: list[Form]) -> Form:
    """`through` for simple forms, without rounding. Raises `Inexact`."""
    if not is_simple(node):
        raise Inexact
    return through(node, sources).checked()


def unrounded(node: GraphNode, sources: list[Form]) -> Form:
    """`through` for any numbers, if they are only copied or change sign, or are simple. Raises `Inexact`."""
    assert isinstance(node, Affine)
    count = np.count_nonzero(node.offset.numpy())
    only_copies = True
    for term, form in zip(sparse_terms(node), sources, strict=True):
        has_signs = bool((term.values.abs() == 1).all() or (abs(form.numbers) == 1).all())
        only_copies &= has_signs and len(term.rows.unique()) == len(term.rows)
        count += len(form.under(term.sparse()).numbers)
    result = through(node, sources)
    # Two numbers that meet in one place leave fewer than there were.
    if only_copies and len(result.numbers) == count:
        return result
    return exactly_through(node, [form.checked() for form in sources])


def through(node: GraphNode, sources: list[Form]) -> Form:
    """The form of a node with sparse terms, given those of its sources."""
    assert isinstance(node, Affine)
    parts = [form.under(term.sparse()) for term, form in zip(sparse_terms(node), sources, strict=True)]
    return sum(parts, Form({}, node.offset.numpy()))


def form_of(
    graph: Graph,
    index: int,
    opens: Callable[[int], bool],
    step: Callable[[GraphNode, list[Form]], Form] = exactly_through,
) -> Form:
    """Node `index`, multiplied out through the nodes with sparse terms that `opens` accepts."""
    known: dict[int, Form] = {}

    def form(place: int, depth: int) -> Form:
        node = graph[place]
        if place not in known:
            if depth < MAX_DEPTH and sparse_terms(node) and opens(place):
                known[place] = step(node, [form(source, depth + 1) for source in node.sources])
            else:
                known[place] = Form.of_node(place, node.size)
        return known[place]

    return form(index, 0)


class Dominators:
    """For some nodes, the latest node that all paths from the input to any of them pass."""

    def __init__(self, graph: Graph) -> None:
        self._parents = [0]
        for node in graph[1:]:
            self._parents.append(self.common(*node.sources))

    def common(self, *nodes: int) -> int:
        waiting = set(nodes)
        while len(waiting) > 1:
            latest = max(waiting)
            waiting = waiting - {latest} | {self._parents[latest]}
        return waiting.pop()

"""The root of a sum of squares is a length, although neither squares nor roots have a bounded slope."""

import math
from contextlib import suppress
from typing import cast

import scipy.sparse
import torch

from numerics.lipschitz_bounds.core.outward import slop
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Gate, Graph, GraphNode
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.graph.rewriting.forms import Form, Inexact, form_of, sparse_terms, through
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, gathering, picking, spliced
from numerics.lipschitz_bounds.graph.rowwise import Magnitude
from numerics.lipschitz_bounds.graph.steep_curves import Power

# A product below this could underflow, and so be off by more than a share of itself.
LEAST_PRODUCT = 1e-300


def roots_as_magnitudes(graph: Graph) -> Graph:
    substitutes = {}
    for index, node in enumerate(graph):
        with suppress(Inexact):
            if abs(_exponent(node)) == 0.5 and (nodes := _magnitude(graph, node)):
                inverse = Gate.of(node, PREVIOUS, Power(-1))
                substitutes[index] = nodes if _exponent(node) > 0 else [*nodes, inverse]
    return spliced(graph, substitutes)


def _exponent(node: GraphNode) -> float:
    """The power of its source that the node is, or 0."""
    if isinstance(node, Product) and len(set(node.sources)) == 1:
        return 2
    return node.activation.exponent if isinstance(node, Gate) and isinstance(node.activation, Power) else 0


def _only_adds_up(node: GraphNode) -> bool:
    """Without negative numbers nothing cancels, so each product is off by a share of itself."""
    assert isinstance(node, Affine)
    weights = [term.values for term in node.terms if isinstance(term, SparseMap)]
    return all(bool((values >= 0).all()) for values in [node.offset, *weights])


def _rounding(opened: list[Affine], weights: SparseMap) -> float:
    """The share by which multiplying out the nodes `opened` may have changed a weight or the floor.

    Nothing is rounded in a sum or a mean of squares, to which a floor is added last.
    """
    factors = [
        float(k) for node in opened for term in sparse_terms(node) for k in term.values.unique() if k != 1
    ]
    is_plain = len(factors) <= 1 and bool((weights.values == math.prod(factors)).all())
    if is_plain and not any(node.offset.any() for node in opened[:-1]):
        return 0.0
    return sum(slop(sum(term.shape[1] for term in node.terms)) for node in opened)


def _may_underflow(term: SparseMap, form: Form) -> bool:
    weights = term.values.numpy()
    least_weight = float(weights[weights > 0].min(initial=1))
    least_number = float(form.numbers.min(initial=1))
    return least_weight * least_number < LEAST_PRODUCT


def _magnitude(graph: Graph, root: GraphNode) -> list[GraphNode]:
    """Raises `Inexact` if a weight could be lost."""
    opened: list[Affine] = []

    def noted(node: GraphNode, sources: list[Form]) -> Form:
        if any(map(_may_underflow, sparse_terms(node), sources)):
            raise Inexact
        opened.append(cast(Affine, node))
        return through(node, sources)

    form = form_of(graph, root.sources[0], lambda index: _only_adds_up(graph[index]), noted)
    if any(_exponent(graph[index]) != 2 for index in form.terms):
        return []
    sources = [graph[index].sources[0] for index in form.terms]
    weights = SparseMap.of(scipy.sparse.hstack(list(form.terms.values())))
    error = _rounding(opened, weights)
    source = sources[0] if len(sources) == 1 else PREVIOUS
    magnitude = Magnitude(root.name, root.operation, root.shape, (source,), weights, form.offsets(), error)
    if len(sources) == 1:
        return [magnitude]
    terms = []
    start = 0
    for index in sources:
        places = torch.arange(weights.size[1]) - start
        terms.append((picking(places.masked_fill(places >= graph[index].size, -1), graph[index].size), index))
        start += graph[index].size
    return [gathering(root, terms), magnitude]

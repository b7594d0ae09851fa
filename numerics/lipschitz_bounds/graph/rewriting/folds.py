"""A choice between a pair and its mirror image is Householder's activation.

Two nodes jump with the argument s = p x + q y. They are (x, y) on one side of s = 0, and the reflection of
(x, y) in that line on the other. The coefficients are read off without rounding. But they are sines and
cosines in floats, which leave a jump in the last bits. If they lie within `MAX_MISS` of those of the exact
reflection, the pair is taken for it, and the guarantee says so.
"""

from contextlib import suppress

import numpy as np
import scipy.sparse
import torch

from numerics.lipschitz_bounds.core.outward import UNIT
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Graph, GraphNode, between
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.graph.rewriting.forms import (
    Dominators,
    Form,
    Inexact,
    form_of,
    sparse_terms,
    unrounded,
)
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, gathering, picking, spliced
from numerics.lipschitz_bounds.graph.rewriting.switches import MAX_NODES, argument_of, in_case, jumps
from numerics.lipschitz_bounds.graph.rowwise import Folded

# What a sine, a cosine and the few products of the comparison may be off by.
MAX_MISS = 16 * UNIT
# Below this length, the direction of (p, q) could be lost to underflow.
LEAST_NORMAL = 1e-100

Pair = tuple[Form, Form]


def switches_as_folds(graph: Graph) -> Graph:
    """At the node that puts the two halves together."""
    if not any(map(jumps, graph)):
        return graph
    dominators = Dominators(graph)
    switches: dict[int, int] = {}
    substitutes: dict[int, list[GraphNode]] = {}
    for index, node in enumerate(graph):
        halves = [source for source in node.sources if source in switches]
        if (argument := argument_of(node, switches)) is not None:
            switches[index] = argument
        elif isinstance(node, Affine) and node.rearranges and len(set(halves)) == len(halves) == 2:
            with suppress(Inexact):
                substitutes[index] = _as_fold(graph, switches, dominators.common(*halves), node, halves)
    return spliced(graph, substitutes)


def _as_fold(
    graph: Graph, switches: dict[int, int], root: int, join: Affine, halves: list[int]
) -> list[GraphNode]:
    """Raises `Inexact` if the halves are no such pair."""
    argument = switches[halves[0]]
    if root in switches or switches[halves[1]] != argument or not sparse_terms(join):
        raise Inexact
    selector = _plain(graph, switches, root, argument)
    first, second = (_cases(graph, switches, root, half) for half in halves)
    below, at, above = zip(first, second, strict=True)
    if not (_distance(at, below) == 0 or _distance(at, above) == 0):
        raise Inexact
    try:
        kept = below
        normals = _normals(selector, below, above)
    except Inexact:
        kept = above
        normals = _normals(-selector, above, below)

    count = len(normals)
    places = torch.arange(count)
    pickers = [picking(2 * places + side, 2 * count).sparse() for side in range(2)]
    rows = kept[0].under(pickers[0].T.tocsr()) + kept[1].under(pickers[1].T.tocsr())
    pairs = gathering(join, rows.maps())
    folded = Folded(
        join.name,
        "householder",
        pairs.shape,
        (PREVIOUS,),
        2,
        normals=torch.from_numpy(normals),
        error=MAX_MISS,
    )
    terms = list(zip(sparse_terms(join), join.sources, strict=True))
    placings = [terms[join.sources.index(half)][0].sparse() for half in halves]
    scattering = placings[0] @ pickers[0] + placings[1] @ pickers[1]
    # A source may come several times, and each time counts.
    maps: list[tuple[LinearMap, int]] = [(linear, source) for linear, source in terms if source not in halves]
    linears, sources = zip((SparseMap.of(scipy.sparse.csr_array(scattering)), PREVIOUS), *maps, strict=True)
    return [pairs, folded, Affine(join.name, join.operation, join.shape, sources, linears, join.offset, True)]


def _plain(graph: Graph, switches: dict[int, int], root: int, index: int) -> Form:
    return form_of(graph, index, lambda other: other > root and other not in switches, unrounded)


def _cases(graph: Graph, switches: dict[int, int], root: int, target: int) -> list[Form]:
    """The node where its argument is negative, zero and positive."""
    inside = [index for index in between(graph, root, target) if switches.get(index) == switches[target]]
    if len(inside) > MAX_NODES:
        raise Inexact
    outside = {source for index in inside for source in graph[index].sources} - set(inside)
    plain = {source: _plain(graph, switches, root, source) for source in outside}
    cases = []
    for case in range(3):
        forms = dict(plain)
        for index in inside:
            sources = [forms[source] for source in graph[index].sources]
            has_mask = any(form.is_constant and (form.numbers == 1).all() for form in sources)
            form = in_case(graph[index], sources, case, unrounded)
            if form is None or (isinstance(graph[index], Product) and not has_mask):
                raise Inexact
            forms[index] = form
        cases.append(forms[target])
    return cases


def _normals(selector: Form, kept: Pair, mirrored: Pair) -> np.ndarray:
    """The unit vectors (count, 2) along (p, q), if `mirrored` is the reflection of `kept`."""
    x, y = kept
    if not (_is_one_entry(x) and _is_one_entry(y)) or x.dot(y).any():
        raise Inexact
    directions = _coefficients(selector, kept)
    lengths = np.hypot(*directions.T)
    if not (lengths > LEAST_NORMAL).all():
        raise Inexact
    normals = directions / lengths[:, None]
    exact = np.eye(2) - 2 * normals[:, :, None] * normals[:, None]
    stated = np.stack([_coefficients(half, kept) for half in mirrored], 1)
    if not (abs(stated - exact) <= MAX_MISS).all():
        raise Inexact
    return normals


def _coefficients(form: Form, entries: Pair) -> np.ndarray:
    """(count, 2), if `form` is exactly a combination of the two: any other value could be of any size."""
    x, y = entries
    p = form.dot(x)
    q = form.dot(y)
    if len((x.scaled(p) + y.scaled(q) + -form).numbers):
        raise Inexact
    return np.stack([p, q], 1)


def _is_one_entry(form: Form) -> bool:
    """Whether each row is one entry of a node."""
    return bool((form.numbers == 1).all() and (form.dot(form) == 1).all() and not form.offset.any())


def _distance(first: Pair, second: Pair) -> float:
    """The largest difference of two coefficients."""
    misses = [(one + -other).numbers for one, other in zip(first, second, strict=True)]
    return float(abs(np.concatenate(misses)).max(initial=0))

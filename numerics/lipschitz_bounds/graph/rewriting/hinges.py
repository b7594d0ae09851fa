"""MaxMin, however it is spelt, as one hinge for each pair.

The larger of a and b is b + relu(a - b). Hinges of one argument, or of its negative, switch together, and a
bound that lets them switch apart loses a factor of up to sqrt(2).
"""

from collections import defaultdict

import torch

from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Gate, Graph, GraphNode, Maximum
from numerics.lipschitz_bounds.graph.rewriting.forms import Dominators, Inexact, form_of, sparse_terms
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, affine, picking, scaling, spliced
from numerics.lipschitz_bounds.graph.rowwise import Sorted

# A hinge is compared with at most this many earlier ones.
MAX_RIVALS = 4
# A pair in order is the pair, less this row's transpose times the ReLU of what this row gives.
SWAP = torch.tensor([[1.0, -1.0]], dtype=torch.float64, device="cpu")


def pairs_as_hinges(graph: Graph) -> Graph:
    """Pooling is left as it is: nothing else reads its pairs."""
    substitutes = {}
    for index, node in enumerate(graph):
        if isinstance(node, Maximum) and node.windows.shape[1] == 2 and "pool" not in node.operation:
            (source,) = node.sources
            first, second = (picking(places, graph[source].size) for places in node.windows.T)
            difference = affine(node, [(SparseMap.of(first.sparse() - second.sparse()), source)])
            larger = affine(node, [(second, source), (scaling(1, node.size), PREVIOUS)])
            substitutes[index] = [difference, relu(node), larger]
        elif isinstance(node, Sorted) and node.width == 2:
            (source,) = node.sources
            difference = affine(node, [(DenseMap(SWAP, node.size // 2).as_sparse(), source)])
            change = DenseMap(-SWAP.T, node.size // 2).as_sparse()
            ordered = affine(node, [(scaling(1, node.size), source), (change, PREVIOUS)])
            substitutes[index] = [difference, relu(difference), ordered]
    return spliced(graph, substitutes)


def relu(like: GraphNode, source: int = PREVIOUS) -> Gate:
    return Gate.of(like, source, Hinge(0))


def shared_hinges(graph: Graph) -> Graph:
    """Each later ReLU or absolute value of the same argument, up to its sign, is written with the first."""
    dominators = Dominators(graph)
    feeders: list[frozenset[int]] = []  # the nearest nodes that do more than add and subtract entries
    known: dict[object, list[int]] = defaultdict(list)
    substitutes: dict[int, list[GraphNode]] = {}
    for index, node in enumerate(graph):
        inherited = frozenset().union(*(feeders[source] for source in node.sources))
        feeders.append(inherited if _only_adds(node) else frozenset([index]))
        if _left(node) is None:
            continue
        rivals = known[node.size, inherited]
        for rival in rivals[-MAX_RIVALS:]:
            if sign := _relative_sign(graph, dominators, graph[rival].sources[0], node.sources[0]):
                substitutes[index] = [_in_terms_of(graph, rival, node, sign)]
                break
        else:
            rivals.append(index)
    return spliced(graph, substitutes)


def _only_adds(node: GraphNode) -> bool:
    terms = sparse_terms(node)
    is_plain = isinstance(node, Affine) and bool(terms) and not node.offset.any()
    return is_plain and all(bool((term.values.abs() == 1).all()) for term in terms)


def _left(node: GraphNode) -> float | None:
    """0 for a ReLU, and -1 for an absolute value."""
    if isinstance(node, Gate) and isinstance(node.activation, Hinge):
        return next((left for left in (0.0, -1.0) if (node.activation.left == left).all()), None)
    return None


def _relative_sign(graph: Graph, dominators: Dominators, first: int, second: int) -> int:
    """1 or -1 if the second node is that multiple of the first, and else 0."""
    root = dominators.common(first, second)
    try:
        forms = [
            form_of(graph, index, lambda k: k > root and _only_adds(graph[k])) for index in (first, second)
        ]
    except Inexact:
        return 0
    if (forms[0] + -forms[1]).is_constant:
        return 1
    return -1 if (forms[0] + forms[1]).is_constant else 0


def _in_terms_of(graph: Graph, first: int, second: GraphNode, sign: int) -> GraphNode:
    """For the first's argument s and value h, |s| is h or 2 h - s; and relu(sign s) is (|s| + sign s) / 2."""
    of_value, of_argument = (1.0, 0.0) if _left(graph[first]) else (2.0, -1.0)
    if not _left(second):
        of_value /= 2
        of_argument = (of_argument + sign) / 2
    terms = [
        (scaling(of_value, second.size), first),
        (scaling(of_argument, second.size), graph[first].sources[0]),
    ]
    return affine(second, terms if of_argument else terms[:1])

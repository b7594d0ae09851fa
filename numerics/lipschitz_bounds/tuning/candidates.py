"""Which norms to sharpen and which subgraphs to sweep."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import methodcaller

from numerics.lipschitz_bounds.core.work import OVERHEAD, Steps
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, between, linear_maps
from numerics.lipschitz_bounds.upper.chains import DENSE, MAX_WIDTH, Chain, Subgraph
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.fourier import FOURIER, fits_per_frequency
from numerics.lipschitz_bounds.upper.rechecking import CHAINS

# The widest activations of a dense subgraph. The narrow limit finds the cheap parts of a costly whole.
WIDTHS = (512, MAX_WIDTH)
# The work between two pauses of a norm that goes through frequencies, as all levels above the first do.
PIECE_FLOPS = 1e9
# The small tensor operations of one norm.
NORM_CALLS = 30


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


def chains_to_tune(graph: Graph) -> dict[Subgraph, Chain]:
    """The subgraphs worth a sweep: the largest of each form, but not those that one norm settles."""
    found: list[Subgraph] = []
    for width in WIDTHS:
        found += _largest(graph, DENSE, methodcaller("fits_densely", width))
    found += _largest(graph, FOURIER, partial(fits_per_frequency, graph))
    worthwhile = [subgraph for subgraph in dict.fromkeys(found) if not _is_settled(graph, subgraph)]
    return {subgraph: CHAINS[subgraph.kind](graph, subgraph) for subgraph in worthwhile}


def _largest(graph: Graph, kind: str, fits: Callable[[GraphNode], bool]) -> Iterator[Subgraph]:
    """Subgraphs that grow from a node while nodes fit, and end where one that does not reads them."""
    roots = [0]
    ends = {len(graph) - 1}
    for index, node in enumerate(graph[1:], start=1):
        found = {roots[source] for source in node.sources}
        if len(found) == 1 and fits(node):
            roots.append(found.pop())
        else:
            roots.append(index)
            ends.update(node.sources)
    for end in sorted(ends):
        yield Subgraph(kind, roots[end], end)


def _is_settled(graph: Graph, subgraph: Subgraph) -> bool:
    nodes = [graph[index] for index in between(graph, subgraph.root, subgraph.target)]
    maps = linear_maps(nodes)
    if not maps:
        return True
    if subgraph.kind == FOURIER:
        has_convolutions = any(len(linear.costs()) > 1 for linear in maps)
        return len(maps) == 1 or not has_convolutions
    return len(nodes) == len(maps) == 1 and maps[0].has_tight_norm

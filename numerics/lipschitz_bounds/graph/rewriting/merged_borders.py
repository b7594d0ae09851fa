"""A reflected or replicated border, apart from the `cat`, shuffle or enlargement that it was recorded with.

Alone, it is a stencil, and so can join a stack. Its rows are compared entry for entry with those they copy.
"""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.linear_maps import SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, Graph, GraphNode, gates
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, gathering, picking, spliced

# The operation of a border that has been taken apart.
BORDER = "border"
# After an enlargement both may fit, and the first costs less.
MODES = ("replicate", "reflect")


def borders_apart(graph: Graph) -> Graph:
    """A linear graph is left as it is, since it is multiplied out."""
    substitutes = {}
    for reader in graph if gates(graph) else []:
        for linear, source in zip(reader.linear_maps, reader.sources, strict=False):
            if isinstance(linear, Convolution) and (nodes := _split(graph[source], linear)):
                substitutes[source] = nodes
    return spliced(graph, substitutes)


def _split(node: GraphNode, reader: Convolution) -> list[GraphNode]:
    """For the border that `reader` needs to keep the size; nothing if the node has none, or nothing else."""
    terms = [term for term in node.linear_maps if isinstance(term, SparseMap)]
    if not isinstance(node, Affine) or len(terms) < len(node.sources):
        return []
    widths = [
        step * (taps - 1) // 2 for step, taps in zip(reader.dilation, reader.weight.shape[2:], strict=True)
    ]
    has_room = all(length > 3 * width for length, width in zip(reader.source[2:], widths, strict=True))
    if any(reader.padding) or not any(widths) or not has_room:
        return []
    pads = [width for width in widths[::-1] for _ in range(2)]
    inside = F.pad(torch.arange(node.size).view(reader.source), [-width for width in pads])
    rows = inside.flatten()
    inner = [SparseMap.of(term.sparse()[rows.numpy()]) for term in terms]
    if len(inner) == 1 and inner[0].is_diagonal:
        return []
    for mode in MODES:
        copied = F.pad(torch.arange(len(rows)).view(inside.shape), pads, mode).flatten()
        if _repeats(terms, node.offset, rows[copied]):
            before = replace(node, shape=tuple(inside.shape), terms=tuple(inner), offset=node.offset[rows])
            return [
                before,
                replace(gathering(node, [(picking(copied, len(rows)), PREVIOUS)]), operation=BORDER),
            ]
    return []


def _repeats(terms: list[SparseMap], offset: Tensor, originals: Tensor) -> bool:
    """Whether each row i equals the row `originals[i]`."""
    matrices = (term.sparse() for term in terms)
    differs = any((matrix[originals.numpy()] != matrix).nnz for matrix in matrices)
    return not differs and torch.equal(offset[originals], offset)

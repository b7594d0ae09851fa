"""A filter after a reflected or replicated border pays for its copies only with the taps that read them."""

from dataclasses import replace

import torch

from numerics.lipschitz_bounds.graph.nodes import Affine, Graph, GraphNode
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, affine, scaling, spliced
from numerics.lipschitz_bounds.graph.stencils import Border, Stencil, stencil_of

# The level of the norms that decide whether a filter is split.
LEVEL = 1


def inner_taps_apart(graph: Graph) -> Graph:
    substitutes = {}
    for index, node in enumerate(graph):
        if isinstance(node, Affine) and (stencil := stencil_of(node)):
            before = graph[node.sources[0]]
            if (padding := _padding(before)) and (nodes := _split(node, stencil, padding, before.sources[0])):
                substitutes[index] = nodes
    return spliced(graph, substitutes)


def _padding(node: GraphNode) -> Stencil | None:
    """The node's stencil, if it only adds such a border."""
    stencil = stencil_of(node)
    if not (stencil and isinstance(node, Affine)) or node.offset.any():
        return None
    copies = stencil.shape == (stencil.groups,) * 2 and bool((stencil.kernel == 1).all())
    is_plain = all(axis.taps == axis.stride == axis.spacing == 1 for axis in stencil.axes)
    has_border = all(axis.border in (Border.REFLECT, Border.REPLICATE) for axis in stencil.axes)
    return stencil if copies and is_plain and has_border else None


def _split(node: Affine, stencil: Stencil, padding: Stencil, image: int) -> list[GraphNode]:
    if not all(axis.stays_inside and axis.spacing == 1 for axis in stencil.axes):
        return []
    axes = tuple(
        replace(axis, source=pad.source, start=axis.start + pad.start, border=Border.ZEROS)
        for axis, pad in zip(stencil.axes, padding.axes, strict=True)
    )
    is_inner = torch.tensor(True)
    for axis in axes:
        taps = [replace(axis, taps=1, start=axis.start + axis.dilation * tap) for tap in range(axis.taps)]
        is_inner = is_inner[..., None] & torch.tensor([tap.stays_inside for tap in taps])
    inner = replace(stencil, kernel=stencil.kernel * is_inner, axes=axes)
    outer = replace(stencil, kernel=stencil.kernel * ~is_inner)
    if not outer.kernel.any():
        return [affine(node, [(inner, image)], node.offset)]
    copies = min(padding.norm(0))
    if min(inner.norm(LEVEL)) + copies * min(outer.norm(LEVEL)) >= copies * min(stencil.norm(LEVEL)):
        return []
    both = [(scaling(1, node.size), place) for place in (PREVIOUS - 1, PREVIOUS)]
    parts = [affine(node, [(inner, image)]), affine(node, [(outer, node.sources[0])])]
    return [*parts, affine(node, both, node.offset)]

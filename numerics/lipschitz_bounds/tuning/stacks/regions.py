"""Which parts of a graph are stacks with reflected or replicated borders."""

from numerics.lipschitz_bounds.graph.stencils import Border, Stencil
from numerics.lipschitz_bounds.tuning.regions import Regions
from numerics.lipschitz_bounds.upper.chains import Subgraph, moved
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.images import Images
from numerics.lipschitz_bounds.upper.layers import bordered
from numerics.lipschitz_bounds.upper.stacks import STACK


def stacks(proof: GraphProof, *, with_skips: bool) -> list[Subgraph]:
    """The largest ones."""
    images = proof.images
    if not any(_copies(images, index) for index in images.terms):
        return []
    regions = Regions(proof.graph)

    def fits(index: int) -> bool:
        if index not in images.terms or (len(proof.graph[index].sources) > 1 and not with_skips):
            return False
        readers = regions.readers[index]
        if (
            _stencil(images, index)
            and readers
            and all(_is_layer(images, reader, index) for reader in readers)
        ):
            return True
        (source, *_) = proof.graph[index].sources
        is_padded = all(_is_layer(images, reader, source) for reader in regions.readers[source])
        return _is_layer(images, index, None) or is_padded

    found = [Subgraph(STACK, min(region.roots), region.target) for region in regions.largest(fits)]
    return [stack for stack in found if any(_copies(images, index) for index in moved(proof.graph, stack))]


def stacked_borders(proof: GraphProof) -> int:
    """How many such borders lie in the graph's longest stack."""
    members = (moved(proof.graph, stack) for stack in stacks(proof, with_skips=True))
    return max((sum(_copies(proof.images, index) for index in inside) for inside in members), default=0)


def _stencil(images: Images, index: int) -> Stencil | None:
    """The node's only term, if it is a stencil."""
    terms = images.terms.get(index, [])
    return terms[0] if len(terms) == 1 and isinstance(terms[0], Stencil) else None


def _copies(images: Images, index: int) -> bool:
    stencil = _stencil(images, index)
    axes = stencil.axes if stencil else ()
    return any(axis.border in (Border.REFLECT, Border.REPLICATE) and not axis.stays_inside for axis in axes)


def _is_layer(images: Images, index: int, padding: int | None) -> bool:
    """Whether the node keeps the size: alone, or as a filter with the node `padding` before it."""
    before = None if padding is None else _stencil(images, padding)
    if padding is not None and not (before and _stencil(images, index)):
        return False
    try:
        for term in images.terms[index]:
            if isinstance(term, Stencil):
                bordered(term, before)
    except ValueError:
        return False
    return True

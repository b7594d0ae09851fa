"""Which parts of a graph are stacks with reflected or replicated borders."""

from numerics.lipschitz_bounds.graph.stencils import Border, Stencil
from numerics.lipschitz_bounds.tuning.regions import Regions
from numerics.lipschitz_bounds.upper.chains import Subgraph, moved
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.images import Images
from numerics.lipschitz_bounds.upper.stacks import STACK, bordered


def stacks(proof: GraphProof) -> list[Subgraph]:
    """The largest ones."""
    images = proof.images
    if not any(_copies(images, index) for index in images.terms):
        return []
    regions = Regions(proof.graph)

    def fits(index: int) -> bool:
        if index not in images.terms or len(proof.graph[index].sources) > 1:
            return False
        (source,) = proof.graph[index].sources
        if not _stencil(images, index) or _keeps_the_size(images, index, None):
            return True
        is_padding = all(_keeps_the_size(images, reader, index) for reader in regions.readers[index])
        return (is_padding and bool(regions.readers[index])) or (
            all(_keeps_the_size(images, reader, source) for reader in regions.readers[source])
        )

    found = [Subgraph(STACK, min(region.roots), region.target) for region in regions.largest(fits)]
    return [stack for stack in found if any(_copies(images, index) for index in moved(proof.graph, stack))]


def stacked_borders(proof: GraphProof) -> int:
    """How many such borders lie in the graph's longest stack."""
    members = (moved(proof.graph, stack) for stack in stacks(proof))
    return max((sum(_copies(proof.images, index) for index in inside) for inside in members), default=0)


def _stencil(images: Images, index: int) -> Stencil | None:
    """The node's only term, if it is a stencil."""
    terms = images.terms.get(index, [])
    return terms[0] if len(terms) == 1 and isinstance(terms[0], Stencil) else None


def _copies(images: Images, index: int) -> bool:
    stencil = _stencil(images, index)
    axes = stencil.axes if stencil else ()
    return any(axis.border in (Border.REFLECT, Border.REPLICATE) and not axis.stays_inside for axis in axes)


def _keeps_the_size(images: Images, index: int, padding: int | None) -> bool:
    """Whether the node is a layer of a stack: alone, or with the node `padding` before it."""
    stencil = _stencil(images, index)
    before = None if padding is None else _stencil(images, padding)
    if not stencil or (padding is not None and not before):
        return False
    try:
        bordered(stencil, before)
    except ValueError:
        return False
    return True

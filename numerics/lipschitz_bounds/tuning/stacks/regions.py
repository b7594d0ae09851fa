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

    def is_padding(index: int) -> bool:
        readers = regions.readers[index]
        return bool(readers) and all(_is_layer(images, own, index, _copies(images, index)) for own in readers)

    paddings = {index for index in images.terms if not _is_layer(images, index, None) and is_padding(index)}
    padded = {reader: index for index in paddings for reader in regions.readers[index]}
    shrinking = {reader for reader, index in padded.items() if not _is_layer(images, reader, index)}

    def fits(index: int) -> bool:
        if index not in images.terms or (len(proof.graph[index].sources) > 1 and not with_skips):
            return False
        return index in paddings or index in padded or _is_layer(images, index, None)

    found = [Subgraph(STACK, min(own.roots), own.target) for own in regions.largest(fits, shrinking)]
    return [stack for stack in found if any(_copies(images, index) for index in moved(proof.graph, stack))]


def stacked_borders(proof: GraphProof) -> int:
    """How many pairs of such borders share a stack. Each border is also a pair with itself."""
    members = (moved(proof.graph, stack) for stack in stacks(proof, with_skips=True))
    return sum(sum(_copies(proof.images, index) for index in inside) ** 2 for inside in members)


def _stencil(images: Images, index: int) -> Stencil | None:
    """The node's only term, if it is a stencil."""
    terms = images.terms.get(index, [])
    return terms[0] if len(terms) == 1 and isinstance(terms[0], Stencil) else None


def _copies(images: Images, index: int) -> bool:
    stencil = _stencil(images, index)
    axes = stencil.axes if stencil else ()
    return any(axis.border in (Border.REFLECT, Border.REPLICATE) and not axis.stays_inside for axis in axes)


def _is_layer(images: Images, index: int, padding: int | None, may_shrink: bool = False) -> bool:
    """Whether a stack can hold the node: alone, or as a filter with the node `padding` before it."""
    before = None if padding is None else _stencil(images, padding)
    if padding is not None and not (before and _stencil(images, index)):
        return False
    try:
        for term in images.terms[index]:
            if isinstance(term, Stencil):
                bordered(term, before, may_shrink=may_shrink)
    except ValueError:
        return False
    return True

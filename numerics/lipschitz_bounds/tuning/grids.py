"""The search for the multipliers of a chain of stencils, on ever finer grids of frequencies."""

import math
from functools import partial

from numerics.lipschitz_bounds.core.work import OVERHEAD, Steps
from numerics.lipschitz_bounds.graph.stencils import is_for_every_size
from numerics.lipschitz_bounds.tuning.multipliers import LAST_SHARE, MultiplierSearch
from numerics.lipschitz_bounds.upper.chains import LINK_CALLS, Subgraph
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.stencil_chains import TORUS, Layout, StencilChain

# Points for each degree. A 3 x 3 layer loses at most 3.9% on the first grid, and a quarter of it on each
# next.
DENSITIES = (16, 32, 64, 128, 256, 512)
# A fixed size takes its own torus, which loses nothing, up to the work of a grid of this density.
TORUS_DENSITY = 72
# The same for a torus whose sweep takes no more work than this.
CHEAP_TORUS = 3e9
# A grid is left once the multipliers miss their best by this many times what one of its layers may lose.
PATIENCE = 4
# The model of costs: what a kernel's entry takes in laying out the polynomials.
ENTRY_FLOPS = 2000


def tune_stencils(proof: GraphProof, subgraph: Subgraph) -> Steps:
    """Report ever smaller bounds. Raises ValueError if the subgraph is no chain of stencils."""
    steps = proof.images.steps(subgraph)
    entries = sum(stencil.kernel.numel() * stencil.groups for step in steps for stencil in step.stencils)
    yield LINK_CALLS * OVERHEAD * len(steps) + ENTRY_FLOPS * entries
    layout = Layout(steps, convex=False)
    if not (is_for_every_size(proof.graph) and any(layout.degrees)):
        chain = StencilChain(layout, TORUS)
        is_small = math.prod(chain.grid) <= math.prod(max(1, TORUS_DENSITY * n) for n in layout.degrees)
        if is_small or chain.flops(len(chain.frequencies)) <= CHEAP_TORUS:
            yield from MultiplierSearch(chain, partial(proof.add_subgraph, subgraph)).run()
            return
    layout = Layout(steps, convex=True)
    search = None
    for density in DENSITIES:
        chain = StencilChain(layout, density)
        report = partial(proof.add_subgraph, subgraph._replace(grade=density))
        if search is None or search.place is None:
            search = MultiplierSearch(chain, report)
        else:
            search.move_to(chain, 2, report)
        loss = 1 / math.cos(math.pi / density) ** len(chain.grid) - 1
        yield from search.run(LAST_SHARE if density == DENSITIES[-1] else PATIENCE * loss)
        yield from search.settle(loss)

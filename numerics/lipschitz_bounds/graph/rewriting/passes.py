"""The passes in their order. Certificates speak of their result, so a change needs a new format."""

from numerics.lipschitz_bounds.core.certificate import LATEST_FORMAT, REWRITING_FORMAT
from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.graph.rewriting.borders import inner_taps_apart
from numerics.lipschitz_bounds.graph.rewriting.duplicates import without_duplicates
from numerics.lipschitz_bounds.graph.rewriting.folds import switches_as_folds
from numerics.lipschitz_bounds.graph.rewriting.hinges import pairs_as_hinges, shared_hinges
from numerics.lipschitz_bounds.graph.rewriting.magnitudes import roots_as_magnitudes
from numerics.lipschitz_bounds.graph.rewriting.matrix_products import as_entrywise_products
from numerics.lipschitz_bounds.graph.rewriting.one_value import as_formulas, as_polylines
from numerics.lipschitz_bounds.graph.rewriting.radial import products_as_radial
from numerics.lipschitz_bounds.graph.rewriting.switches import switches_as_hinges

PASSES = (
    as_polylines,
    switches_as_hinges,
    switches_as_folds,
    pairs_as_hinges,
    shared_hinges,
    roots_as_magnitudes,
    products_as_radial,
    as_formulas,
    as_entrywise_products,
    inner_taps_apart,
)


def rewritten(graph: Graph, version: int = LATEST_FORMAT) -> Graph:
    """As certificates of the format `version` mean it; `graph` itself, if no pass applies.

    Merging duplicates lets the passes, and the masks of a linear run, see what is equal. Alone, it only
    widens what a sweep has to carry.
    """
    result = merged = without_duplicates(graph)
    for rewrite in PASSES:
        if rewrite is not switches_as_folds or version > REWRITING_FORMAT:
            result = rewrite(result)
    return graph if result is merged and not any(node.needs_ranges for node in graph) else result

"""The passes in their order. Certificates speak of their result, so a change needs a new format."""

from numerics.lipschitz_bounds.core.certificate import FOLDS_FORMAT, LATEST_FORMAT, REWRITING_FORMAT
from numerics.lipschitz_bounds.graph.nodes import Graph, gates
from numerics.lipschitz_bounds.graph.rewriting.borders import inner_taps_apart
from numerics.lipschitz_bounds.graph.rewriting.duplicates import without_duplicates
from numerics.lipschitz_bounds.graph.rewriting.folds import switches_as_folds
from numerics.lipschitz_bounds.graph.rewriting.hinges import pairs_as_hinges, shared_hinges
from numerics.lipschitz_bounds.graph.rewriting.magnitudes import roots_as_magnitudes
from numerics.lipschitz_bounds.graph.rewriting.matrix_products import as_entrywise_products
from numerics.lipschitz_bounds.graph.rewriting.merged_borders import borders_apart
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
    borders_apart,
)
# The last format whose graphs a pass had not changed.
NEWER_THAN = {switches_as_folds: REWRITING_FORMAT, borders_apart: FOLDS_FORMAT}
# These take powers and logarithms into nodes that know where they are undefined. Any other pass that loses
# one has cancelled it, and NaN does not cancel.
ABSORBING = (roots_as_magnitudes, products_as_radial, as_formulas)


def rewritten(graph: Graph, version: int = LATEST_FORMAT) -> Graph:
    """As certificates of the format `version` mean it; `graph` itself, if no pass applies.

    Merging duplicates lets the passes, and the masks of a linear run, see what is equal. Alone, it only
    widens what a sweep has to carry.
    """
    result = merged = without_duplicates(graph)
    for rewrite in PASSES:
        if version <= NEWER_THAN.get(rewrite, 0):
            continue
        candidate = rewrite(result)
        if rewrite in ABSORBING or _partial_gates(candidate) >= _partial_gates(result):
            result = candidate
    return graph if result is merged and not any(node.needs_ranges for node in graph) else result


def _partial_gates(graph: Graph) -> int:
    return sum(gate.activation.is_partial for gate in gates(graph))

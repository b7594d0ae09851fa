"""From a recorded graph to the start of a proof, or to a refusal that names the operation without a bound."""

import math

import torch

from numerics.lipschitz_bounds.capture.recording import agree
from numerics.lipschitz_bounds.core.certificate import LATEST_FORMAT
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.graph.nodes import Graph, evaluate, moving_nodes
from numerics.lipschitz_bounds.graph.rewriting.passes import rewritten
from numerics.lipschitz_bounds.upper.composition import GraphProof

# The two graphs are compared on so many random inputs.
COMPARISONS = 2


def checked_rewriting(graph: Graph, scope: Scope, version: int = LATEST_FORMAT) -> Graph:
    """The rewritten graph; `graph` itself if there is none.

    Rewriting rests on the constants that are added.
    """
    result = graph if scope.any_biases else rewritten(graph, version)
    if result is graph:
        return graph
    x = torch.randn(
        COMPARISONS, graph[0].size, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    )
    return result if agree(evaluate(result, x), evaluate(graph, x)[-1]) else graph


def refusal(proof: GraphProof, scope: Scope) -> UnsupportedModel | None:
    """Why the proof has no bound, unless it has one or has merely overflowed."""
    if math.isfinite(proof.upper):
        return None
    moving = moving_nodes(proof.graph)
    bounds = [1.0]
    for index, node in enumerate(proof.graph[1:], start=1):
        bounds.append(proof.step(index, bounds))
        if math.isinf(bounds[-1]) or (index in moving and node.may_be_undefined):
            if not node.needs_ranges:
                return None
            remedy = "a smaller one may help" if scope.is_local else "on a box or a ball it may have one"
            return UnsupportedModel(
                f"cannot bound {node.operation} in {node.name}: no bound on its slope is known for "
                f"{scope.inputs}. It may jump, be undefined or grow ever steeper; {remedy}"
            )
    return None

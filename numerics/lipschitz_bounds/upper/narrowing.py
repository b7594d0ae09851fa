"""Local bounds: on a ball of inputs, each neuron sees an interval only, on which fewer slopes occur."""

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, diagonal, slop
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.graph.nodes import Graph, GraphNode, evaluate
from numerics.lipschitz_bounds.upper.chains import DENSE, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import scaled
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.ellipsoid import sweep

# Narrowing is repeated by `recheck`, so its effort is fixed: the most work for one norm or one sweep.
EFFORT = 5e8
# The error of an activation's own evaluation, as a number of terms for `slop`.
ACTIVATION_TERMS = 16


def narrowed(graph: Graph, scope: Scope) -> Graph:
    """The graph with each activation's slopes cut to those that occur within the scope."""
    if scope.ball is None or scope.any_biases:
        return graph
    radius = scope.ball.radius
    proof = _with_cheap_norms(graph)
    graph = list(graph)
    centres = evaluate(graph, scope.ball.center[None])
    # For each node: the rounding error at the centre, and how far it moves on the ball, by entry and in l2.
    errors = [0 * centres[0]]
    moves = [torch.full_like(centres[0], radius)]
    lengths = [radius]
    for index, node in enumerate(graph[1:], start=1):
        if node.slope_range:
            (source,) = node.sources
            moves[source] = torch.minimum(moves[source], _swept(graph, source) * radius * (1 + slop(1)))
            graph[index] = node.narrowed(*_interval(centres[source][0], (moves[source] + errors[source])[0]))
        errors.append(_rounding_error(node, centres[index], errors, centres))
        move = torch.minimum(
            _carried(graph[index], [moves[source] for source in node.sources]),
            node.reach_by_lengths([lengths[source] for source in node.sources]),
        )
        length = (float(move.square().sum().sqrt()) + FLOOR) * (1 + slop(node.size))
        lengths.append(min(proof.step(index, lengths), length))
        moves.append(move.clamp_max(lengths[-1]))
    return graph


def _with_cheap_norms(graph: Graph) -> GraphProof:
    proof = GraphProof(graph)
    for linear in proof.maps:
        for level, cost in enumerate(linear.costs()[1:], start=1):
            if cost <= EFFORT:
                list(proof.sharpen(linear, level))
    return proof


def _interval(centre: Tensor, radius: Tensor) -> tuple[Tensor, Tensor]:
    """centre ± radius, rounded outward. An end that overflow has lost is infinite."""
    reach = radius * (1 + slop(1)) + slop(1) * centre.abs()
    return (centre - reach).nan_to_num(-torch.inf), (centre + reach).nan_to_num(torch.inf)


def _carried(node: GraphNode, sizes: list[Tensor]) -> Tensor:
    """How far each entry of a node can move, if those of its sources move by `sizes`."""
    return (node.reach(sizes) * (1 + slop(len(sizes))) + FLOOR**2).nan_to_num(torch.inf, torch.inf)


def _rounding_error(node: GraphNode, centre: Tensor, errors: list[Tensor], centres: list[Tensor]) -> Tensor:
    """How far a node's computed value at the centre can lie from the exact one."""
    share = slop(sum(centres[source].numel() for source in node.sources) + ACTIVATION_TERMS)
    inherited = [errors[source] + share * centres[source].abs() for source in node.sources]
    return _carried(node, inherited) + share * (centre.abs() + node.constant_size)


def _swept(graph: Graph, target: int) -> Tensor:
    """Bounds on the Lipschitz constant of each entry of a node, where a sweep to it is cheap."""
    unknown = torch.tensor(torch.inf, dtype=torch.float64)
    try:
        chain = dense_chain(graph, Subgraph(DENSE, 0, target))
    except ValueError:
        return unknown
    if chain.setup_flops() + chain.flops() + graph[target].size ** 3 > EFFORT:
        return unknown
    done = sweep(chain.maps(squeeze=False), chain.sectors, scaled())
    if not done.valid.all():
        return unknown
    return diagonal(done.shape).sqrt()

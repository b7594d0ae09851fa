"""The search for a stack's bound: rounds with ever deeper borders, longer spans and longer pieces."""

import math
from collections.abc import Generator
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import times
from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.tuning.stacks.cuts import Part, parts_of, reach_of
from numerics.lipschitz_bounds.tuning.stacks.levels import estimated, proved
from numerics.lipschitz_bounds.tuning.stacks.weights import Effort, balanced
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.layers import layers_of
from numerics.lipschitz_bounds.upper.stacks import JOINED, MAX_DEPTH, Stack

METHOD = "weighted layers"


class Round(NamedTuple):
    """The `depth` beyond the filters' reach, the `span` for each position of reach, and the tuning.

    A piece grows while its proof takes at most `flops` for each of its layers.
    """

    depth: int
    span: int
    effort: Effort
    flops: float


# Each takes about four times the work of the one before.
ROUNDS = (
    Round(0, 6, Effort(10, 8, 5e-2), 3e9),
    Round(1, 8, Effort(16, 12, 2e-2), 1e10),
    Round(2, 10, Effort(24, 16, 1e-2), 3e10),
    Round(3, 14, Effort(50, 16, 5e-3), 1e11),
    Round(4, 24, Effort(100, 24, 2e-3), 3e11),
    Round(5, 48, Effort(150, 32, 1e-3), 1e12),
)
# The weights are tuned with at most this span for each position of reach.
MAX_TUNED_SPAN = 16
# A round's proof is skipped unless it promises this share of the best bound.
WORTH_A_PROOF = 0.998


def tune_stack(proof: GraphProof, subgraph: Subgraph) -> Steps:
    """Report ever smaller bounds. Raises ValueError if the subgraph is no stack, or has grown too large."""
    steps = proof.images.steps(subgraph)
    reach = reach_of(layers_of(steps)[0])
    best = math.inf
    for plan in ROUNDS:
        depth = min(reach + plan.depth, MAX_DEPTH)
        stack = Stack(steps, proof.sizes, depth)
        parts = parts_of(stack, plan.span, plan.flops)
        longest = max(part.piece.span for part in parts)
        span = min(plan.span * reach, MAX_TUNED_SPAN * reach, longest)
        weights = yield from balanced(stack, [part.numbers.start for part in parts], span, plan.effort)
        if found := (yield from _proof(stack, parts, weights, WORTH_A_PROOF * best)):
            bound, evidence = found
            proof.add_subgraph(subgraph._replace(grade=depth), bound, evidence, METHOD)
            best = min(best, bound)


def _proof(
    stack: Stack, parts: list[Part], weights: list[Tensor], wanted: float
) -> Generator[float, None, tuple[float, Tensor] | None]:
    """A bound and its evidence, if the estimates promise less than `wanted`."""
    scales = stack.scales(weights)
    estimates = []
    promised = 1.0
    for numbers, piece in parts:
        estimates.append((yield from estimated(piece, scales[numbers])))
        promised *= math.prod([math.sqrt(estimates[-1])] * len(piece.joints))
    if not promised < wanted:
        return None
    bound = 1.0
    spans = torch.full((len(stack.layers),), JOINED, dtype=torch.float64)
    levels = torch.zeros_like(spans)
    for (numbers, piece), estimate in zip(parts, estimates, strict=True):
        spans[numbers.start] = piece.span
        levels[numbers.start], own = yield from proved(piece, scales[numbers], estimate)
        bound = times(bound, own)
    return bound, torch.cat([spans, levels, *(own.flatten() for own in weights)])

"""The bracket of an ORNN with a head: the two are bounded in turn, and share one witness."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor, nn

from numerics.lipschitz_bounds import graph_bracket
from numerics.lipschitz_bounds.bracket import Bracket, assembled, rounded_up
from numerics.lipschitz_bounds.budget import SearchOptions
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.certificate import REWRITING_FORMAT, Certificate
from numerics.lipschitz_bounds.core.outward import length, times
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.lower.witness import DISAGREEMENT_FACTOR, PASS_NOISE
from numerics.lipschitz_bounds.ornn import ornn_bracket
from numerics.lipschitz_bounds.ornn.upper import heads

# The ORNN's share of the time.
CORE_SHARE = 0.7
# The ORNN's own witness is moved by this many steps, to where the head stretches it more.
STEPS = 20
STRIDE = 0.1
INSIDE = 1 - 1e-9
# A pair closer than this share of the radius would measure rounding.
LEAST_GAP = 1e-3


def bracket(model: nn.Module, scope: Scope, options: SearchOptions) -> Bracket:
    (core,) = heads.cores(model)
    heads.head_of(model, math.inf)  # A refusal comes before the search.
    of_core = ornn_bracket.bracket(
        core, scope, replace(options, budget=options.budget.part(CORE_SHARE), at_most=None)
    )
    supremum = of_core.certificate.metadata["supremum"]
    rest = SearchOptions(options.budget.part(1 - CORE_SHARE), options.tolerance, options.seed)
    of_head = graph_bracket.bracket(*heads.head_of(model, supremum), rest)
    upper = times(of_core.upper, of_head.upper)
    slope, pair = _steepest_pair(Replica(model, scope.shape), scope, torch.stack(of_core.witness))
    choices = {
        "format": max(REWRITING_FORMAT, of_head.certificate.metadata["format"]),
        "kind": heads.KIND,
        "upper": upper,
        "head": dict(of_head.certificate.metadata),
    }
    if "declared" in of_head.certificate.metadata:
        choices["declared"] = of_head.certificate.metadata["declared"]
    arrays = {heads.HEAD + name: array for name, array in of_head.certificate.arrays.items()}
    return assembled(
        slope=slope,
        witness=(pair[0], pair[1]),
        bounds={f"{of_core.method} for the ORNN, {of_head.method} for the head": upper},
        certificate=Certificate(
            {**of_core.certificate.metadata, **choices}, {**of_core.certificate.arrays, **arrays}
        ),
        guarantee=(
            f"For all matrices X and X' {scope.place}, |f(X) - f(X')| ≤ {rounded_up(upper)} |X - X'|. "
            f"The ORNN's constant is at most {rounded_up(of_core.upper)}, "
            f"and the head's at most {rounded_up(of_head.upper)}. "
            f"Of the head, as a function of the ORNN's output: {of_head.guarantee}"
        ),
        layers=[*of_core.layers, *of_head.layers],
        seconds=options.budget.elapsed,
    )


def _steepest_pair(replica: Replica, scope: Scope, start: Tensor) -> tuple[float, Tensor]:
    """The best of `start`, and of the pairs that climb from its middle and from far along it."""
    assert scope.ball
    way = scope.ball.radius * (start[0] - start[1]) / scope.norm.lengths(start[:1] - start[1:])
    found = [(_quotient(replica, scope, start), start)]
    for middle in (start.mean(0), scope.ball.center.view(scope.shape) + (1 - STRIDE) * way):
        found += _climbed(replica, scope, middle + STRIDE * torch.stack([way, -way]))
    return max(found, key=lambda candidate: candidate[0])


def _climbed(replica: Replica, scope: Scope, pair: Tensor) -> Iterator[tuple[float, Tensor]]:
    """The pairs of a projected ascent, each after its quotient."""
    assert scope.ball
    centre = scope.ball.center.view(scope.shape)
    radius = scope.ball.radius * INSIDE
    for step in range(STEPS):
        if not pair.isfinite().all():
            return
        left, values, right = torch.linalg.svd(pair - centre)
        pair = centre + left * values.clamp_max(radius)[:, None] @ right
        with torch.enable_grad():
            moved = pair.clone().requires_grad_()
            first, second = replica(moved.flatten(1), differentiable=True)
            distance = scope.norm.lengths(moved[:1] - moved[1:])
            (uphill,) = torch.autograd.grad((first - second).norm() / distance, moved)
        if scope.holds(pair, slack=0) and distance > LEAST_GAP * radius:
            yield _quotient(replica, scope, pair), pair
        pair = pair + STRIDE * radius * (1 - step / STEPS) * uphill / uphill.norm()


def _quotient(replica: Replica, scope: Scope, pair: Tensor) -> float:
    outputs = replica(pair.flatten(1))
    rise = length(outputs[0] - outputs[1]) - DISAGREEMENT_FACTOR * PASS_NOISE * length(outputs)
    distance = float(scope.norm.lengths(pair[:1] - pair[1:]))
    return max(0.0, rise * INSIDE / distance) if distance else 0.0

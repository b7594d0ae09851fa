"""The bracket of an ORNN: the ascent first, then the methods for the upper bound, from the cheapest on."""

import torch
from torch import Tensor

from nets import ORNN
from numerics.lipschitz_bounds.bracket import Bracket, Layer, assembled, rounded_up
from numerics.lipschitz_bounds.budget import SearchOptions
from numerics.lipschitz_bounds.core.certificate import issue
from numerics.lipschitz_bounds.core.outward import times
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.ornn import steep_points
from numerics.lipschitz_bounds.ornn.tuning.schedule import tighten
from numerics.lipschitz_bounds.ornn.upper.coefficients import ball_of, checked_copy, read
from numerics.lipschitz_bounds.ornn.upper.methods import KIND, OrnnProof, per_radius

# Stated bounds are this much above the computed ones, so that another machine's rounding confirms them.
PORTABLE = 1 + 1e-8


@torch.enable_grad()
def bracket(model: ORNN, scope: Scope, options: SearchOptions) -> Bracket:
    """Bounds on sup |f(X) - f(X')| / |X - X'| over the scope's ball.

    `certificate.metadata["supremum"]` is an upper bound on |f| over the same ball.
    """
    centre, radius = ball_of(scope)
    net = checked_copy(model)
    coefficients = read(net, centre, radius)
    given = None if options.starts is None else (options.starts - centre) / radius
    points, directions = steep_points.steepest(coefficients, options.budget, seed=options.seed, given=given)
    slope, first, second = steep_points.best_pair(net, coefficients, points, directions, centre, radius)
    proof = OrnnProof(coefficients)
    tighten(proof, options.times(radius), slope * radius)
    bounds = {method: times(per_radius(bound, radius), PORTABLE) for method, bound in proof.slopes.items()}
    upper = min(bounds.values())
    supremum = times(proof.supremum, PORTABLE)
    stretches = (net.states(first) - net.states(second)).norm(dim=-1) / scope.norm.lengths(first - second)
    layers = [
        Layer(f"state {k}", "all layers so far", per_radius(proof.by_norms[k], radius), float(stretches[k]))
        for k in range(1, net.depth + 1)
    ]
    return assembled(
        slope=slope,
        witness=(first, second),
        bounds=bounds,
        certificate=issue(KIND, scope, upper, {"supremum": supremum}, proof.evidence),
        guarantee=_guarantee(upper, supremum, centre, radius),
        layers=layers,
        seconds=options.budget.elapsed,
    )


def _guarantee(upper: float, supremum: float, centre: Tensor, radius: float) -> str:
    where = "the given center" if centre.any() else "0"
    return (
        f"For all matrices X and X' within {radius:.15g} of {where} in the operator norm, "
        f"|f(X) - f(X')| ≤ {rounded_up(upper)} |X - X'| and |f(X)| ≤ {rounded_up(supremum)}. "
        "Here f is the network in exact arithmetic on its stored weights, and its output is measured in l2. "
        "The rounding errors of the proof are accounted for; those of a forward pass are not."
    )

"""One inequality for all layers at once, which can use that every layer meets the same Y.

All states are linear in a vector v of unknown products and activations, which obeys quadratic constraints.
If a weighted sum of the constraints bounds the output's square, the bound holds: docs/lipschitz-ornn.md.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import entrywise_norm, slop, transform, up
from numerics.lipschitz_bounds.ornn.upper.propagation import Propagation
from numerics.lipschitz_bounds.ornn.upper.unrolled import Forms, unroll

_SPLIT = 2.0**-27  # (a + b)² <= (1 + _SPLIT) a² + (1 + 1/_SPLIT) b²


@dataclass(frozen=True)
class JointEvidence:
    """Multipliers for a `bound`: `scales` as in `Pass`, and for each product a factor (depth, depth)."""

    bound: float
    scales: Tensor
    factors: Tensor


@dataclass(frozen=True)
class Bounded:
    """|(C ⊗ I) `unknown`| <= |(C ⊗ I) `source`|: for any C with `shared`, and else entry by entry.

    Both are (depth, n, dim), and each acts on one half of v, 0 or 1. `unknown` picks coordinates.
    """

    unknown: Tensor
    source: Forms
    unknown_half: int
    source_half: int
    shared: bool


def holds(propagation: Propagation, reaches: list[Tensor], evidence: JointEvidence) -> bool:
    """Whether the inequalities of `evidence` hold beyond all rounding, which proves its bound."""
    if not (evidence.bound > 0 and (evidence.scales > 0).all()):
        return False
    constraints, output = system(propagation, reaches, evidence.scales, evidence.bound)
    identity = torch.eye(propagation.depth, dtype=torch.float64)
    factors = iter(evidence.factors)
    mixed = [(next(factors) if constraint.shared else identity, constraint) for constraint in constraints]
    last = constraints[-1].unknown_half
    for half in range(last + 1):
        gains = [(C @ c.unknown.flatten(1)).view_as(c.unknown) for C, c in mixed if c.unknown_half == half]
        costs = [_mixed(C, c.source) for C, c in mixed if c.source_half == half]
        if half == last:
            costs.append(_mixed(identity[:1, :1], output))
        if not _dominates(torch.cat(gains).flatten(0, 1), costs, with_t=half == 0):
            return False
    return True


def system(
    propagation: Propagation, reaches: list[Tensor], scales: Tensor, bound: float
) -> tuple[list[Bounded], Forms]:
    """The constraints in the order of the columns of `scales`, and the output divided by `bound`.

    The first half of v is (t, u, w) for the states. The second, if `scales` has it, is (p, q, w) for the
    quotients. Each unknown is stored divided by its scale.
    """
    depth = propagation.depth
    n = propagation.n
    has_quotients = scales.shape[1] != n + 1
    columns = scales[..., None].split([1, n, 1, 1, n] if has_quotients else [1, n], 1)
    rows = torch.eye(1 + 2 * depth * n, dtype=torch.float64)
    u, w = rows[1:].view(2, depth, n, -1)
    sectors = [propagation.anchored(layer, reach) for layer, reach in enumerate(reaches)]
    states, deltas, output = unroll(propagation, sectors, rows[:1], u * columns[0], w * columns[1])
    constraints = [
        Bounded(u, states.over(columns[0]), 0, 0, shared=True),
        Bounded(w, deltas.over(columns[1]), 0, 0, shared=False),
    ]
    if has_quotients:
        p, q, w = torch.eye(3 * depth * n, dtype=torch.float64).view(3, depth, n, -1)
        sectors = [propagation.free(layer, reach) for layer, reach in enumerate(reaches)]
        slopes, deltas, output = unroll(
            propagation, sectors, 0 * p[0, :1], p * columns[2] + q * columns[3], w * columns[4]
        )
        constraints += [
            Bounded(p, states.over(columns[2]), 1, 0, shared=True),
            Bounded(q, slopes.over(columns[3]), 1, 1, shared=True),
            Bounded(w, deltas.over(columns[4]), 1, 1, shared=False),
        ]
    return constraints, output.over(scales.new_full((1, 1, 1), bound))


def _mixed(factor: Tensor, forms: Forms) -> tuple[Tensor, Tensor, float]:
    """(factor ⊗ I) `forms` as a matrix, the envelope of its rounding, and a bound on its inherited error."""
    flat = forms.matrix.flatten(1)
    dim = forms.matrix.shape[-1]
    error = up(entrywise_norm(factor) * math.hypot(*forms.errors.ravel().tolist()))
    return (factor @ flat).view(-1, dim), (factor.abs() @ flat.abs()).view(-1, dim), error


def _dominates(gain: Tensor, costs: list[tuple[Tensor, Tensor, float]], *, with_t: bool) -> bool:
    """Whether |gain v|² (+ t²) >= Σ |cost v|² for all v. `gain` is exact."""
    matrices, envelopes, errors = zip(*costs, strict=True)
    cost = torch.cat(matrices)
    envelope = torch.cat(envelopes)
    dim = gain.shape[1]
    above = (1 + _SPLIT) * transform(cost.T, None, envelope.T, slop(dim))
    inherited = (1 + 1 / _SPLIT) * 2 * sum(error * error for error in errors)
    above = above + inherited * torch.eye(dim, dtype=torch.float64)
    below = gain.T @ gain
    below[0, 0] += with_t
    # The product, the sums and the factorisation are each off by at most slop·sqrt(d_i d_j) in entry (i, j).
    allowance = 3 * dim * slop(dim) * (below.diagonal() + above.diagonal())
    root, failed = torch.linalg.cholesky_ex(below - above - allowance.diag())
    return not failed and bool(root.isfinite().all())

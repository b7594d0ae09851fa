"""Ellipsoids E(Q) = {Q^½ a : |a| <= 1} under norm constraints, rounded outward.

Every function takes and returns float64 tensors and is differentiable, apart from its rounding allowance.
`outward.transform` gives their linear images. The proofs are in docs/lipschitz-ornn.md.
"""

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import UNIT, top_eigenvalues, up

# A factorisation that is off by more than this share has failed.
MAX_RESIDUAL = 1e-3
# Multipliers lie at least this share above the least feasible ones, so that the factorisation succeeds.
LEAST_MARGIN = 1e-9


def release(shape: Tensor, part: slice, multipliers: Tensor) -> tuple[Tensor, Tensor]:
    """R and D such that sᵀR⁻¹s + Σ_j g_j²/D_j <= 1 for every s in E(`shape`), where g = s[`part`].

    D is `multipliers`, rounded up. So (s, w) lies in E(diag(R, D)) for every w that is no larger than g in
    this weighted norm. Raises `torch.linalg.LinAlgError` unless diag(`multipliers`) > `shape`[part, part].
    """
    rows = shape[part]
    root = torch.linalg.cholesky(multipliers.diag() - rows[:, part])
    solved = torch.linalg.solve_triangular(root, rows, upper=False)
    grown = solved.T @ solved
    grown = shape + (grown + grown.T) / 2
    with torch.no_grad():
        # Whatever the factorisation returned, `joint` + FFᵀ dominates `joint`: measure what is left over.
        factor = torch.cat([root, -solved.T])
        stacked = torch.cat([rows, shape])
        joint = torch.cat([stacked[:, part], stacked], dim=1)
        claimed = torch.block_diag(multipliers.diag(), grown)
        lengths = claimed.diagonal().sqrt()
        residual = float(((joint + factor @ factor.T - claimed) / lengths / lengths[:, None]).norm())
        if not residual < MAX_RESIDUAL:
            raise torch.linalg.LinAlgError(f"a factorisation left the relative residual {residual}")
        allowance = 2 * residual + 16 * len(factor) * (len(root) + 2) * UNIT
    return grown + (allowance * grown.diagonal()).diag(), multipliers * (1 + allowance)


def feasible(block: Tensor, direction: Tensor, margin: Tensor) -> Tensor:
    """The multiple of `direction` > 0 that is 1 + `margin` times the least D with diag(D) >= `block`."""
    scale = direction.rsqrt()
    least = torch.linalg.eigvalsh(block * scale * scale[:, None])[-1]
    return direction * (least * (1 + LEAST_MARGIN + margin))


@torch.no_grad()
def radius(shape: Tensor) -> float:
    """An upper bound on the length of every point of E(`shape`)."""
    return up(float(top_eigenvalues(shape[None]).sqrt()))


@torch.no_grad()
def reach(shape: Tensor, part: slice) -> Tensor:
    """Upper bounds on |s_j| for j in `part`, over the points of E(`shape`) that have s_0 = 1."""
    centre = shape[0, part] / shape[0, 0]
    variance = shape.diagonal()[part] * (1 + 16 * UNIT) - centre * shape[0, part]
    room = 1 - 1 / shape[0, 0] + 8 * UNIT  # what the slice s_0 = 1 leaves of the ellipsoid
    return (centre.abs() + (variance * room).sqrt()) * (1 + 16 * UNIT)

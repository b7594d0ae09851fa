"""The barrier that keeps multipliers valid, and the derivatives of a sweep in them."""

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, diagonal
from numerics.lipschitz_bounds.upper.ellipsoid import Linear, Sector, Sweep, padded


def barrier(done: Sweep) -> Tensor:
    """-sum log det(A / D), for each member of the batch."""
    total = torch.zeros(len(done.valid), dtype=torch.float64)
    for chosen, factor in zip(done.multipliers, done.factors, strict=True):
        total = total + (chosen.log() - 2 * diagonal(factor).log()).sum(-1)
    return total


def pulls(
    maps: list[Linear], sectors: list[Sector], done: Sweep, seed: Tensor, weight: float, *, relative: bool
) -> tuple[Tensor, Tensor]:
    """The gradient of <seed, K> + weight * barrier in log D, as (down, up) with gradient = down - up.

    Both parts are (batch, all gates), and their sum estimates the curvature. With `relative`, D is shared by
    the batch and moves in proportion to the batch's mean spread, which takes the layers' scales out of it.
    """
    down = []
    up = []
    for stage in reversed(range(len(sectors))):
        centre, radius = sectors[stage]
        gates = centre.shape[-1]
        chosen = done.multipliers[stage]
        factor = done.factors[stage]
        following = maps[stage + 1].matrix
        seed = following.mH @ seed @ following
        unfactor = torch.linalg.solve_triangular(factor, torch.eye(gates, dtype=factor.dtype), upper=False)
        inverse = unfactor.mH @ unfactor
        response = unfactor.mH @ done.solved[stage]
        down.append(chosen * diagonal(seed)[:, :gates] + weight)
        scale = padded(centre, seed.shape[-1])
        seed = seed * (scale[..., :, None] * scale[..., None, :])
        half = response @ seed
        full = half @ response.mH + weight * inverse
        up.append(chosen * diagonal(full))
        if stage:
            half = radius[..., :, None] * half
            seed[:, :gates] += half
            seed[:, :, :gates] += half.mH
            seed[:, :gates, :gates] += full * (radius[..., :, None] * radius[..., None, :])
        if stage and relative:
            total = (done.spreads[stage] + FLOOR**2).sum(0)
            seed.diagonal(dim1=-2, dim2=-1)[:, :gates] += (down[-1] - up[-1]).sum(0) * radius**2 / total
    return torch.cat(down[::-1], -1), torch.cat(up[::-1], -1)

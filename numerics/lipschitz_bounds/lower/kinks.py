"""From a point on kinks, as a picture with saturated pixels is for a clamp, to their steep side.

A pair around such a point straddles the kinks, and so measures the mean of the slopes on their two sides.
"""

from collections.abc import Generator

import torch
from torch import Tensor

from numerics.lipschitz_bounds.graph.nodes import Gate
from numerics.lipschitz_bounds.lower.witness import Witness, lengths, tangent

# A gate is on a kink if its slope jumps by this much within this share of its inputs' mean size.
LEAST_JUMP = 1e-6
NEAR = 1e-12
# What finding the kinks, and the way off them, take in passes.
FINDING_PASSES = 2
LEAVING_PASSES = 4


def way_off(witness: Witness, x: Tensor, start: Tensor, rounds: int) -> Generator[float, None, Tensor | None]:
    """The signs of a move that takes x to the steep side of its kinks; None if it lies on none.

    The steepest direction, which decides those sides, takes `rounds` Golub-Kahan steps from `start`.
    """
    yield FINDING_PASSES * (witness.flops + witness.overhead)
    if not _is_on_kinks(witness, x, start):
        return None
    _, direction = yield from witness.steepest(x, start, rounds, _halfway)
    yield LEAVING_PASSES * (witness.flops + witness.overhead)
    with torch.enable_grad():
        point = x[None].clone().requires_grad_()
        gain = lengths(tangent(witness.graph, point, direction[None, None], _halfway)[0]).sum()
        if not gain.requires_grad:
            return None
        (uphill,) = torch.autograd.grad(gain, point, materialize_grads=True)
    return uphill[0].nan_to_num().sign()


def _is_on_kinks(witness: Witness, x: Tensor, direction: Tensor) -> bool:
    """A gate whose input does not move does not count."""
    found = []

    def watched(gate: Gate, z: Tensor, moves: Tensor) -> Tensor:
        slope, jump = _slope_and_jump(gate, z)
        found.append(bool((jump * moves).any()))
        return slope

    tangent(witness.graph, x[None], direction[None, None], watched)
    return any(found)


def _halfway(gate: Gate, z: Tensor, _: Tensor) -> Tensor:
    """On a kink, the mean of the two slopes, with their difference as its gradient."""
    slope, jump = _slope_and_jump(gate, z.detach())
    return slope + jump * (z - z.detach())


def _slope_and_jump(gate: Gate, z: Tensor) -> tuple[Tensor, Tensor]:
    width = NEAR * z.abs().mean() + torch.finfo(z.dtype).tiny
    below = gate.activation.slope(z - width)
    above = gate.activation.slope(z + width)
    jump = above - below
    return (below + above) / 2, jump * (jump.abs() > LEAST_JUMP)

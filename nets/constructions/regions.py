"""The regions of Theorem 2.4: where every neuron keeps its sign, a network is one polynomial."""

import torch
from torch import Tensor

from nets.constructions.arguments import identity, require_count
from nets.constructions.rewriting import shift_outward, weights_by_lag
from nets.ornn import ORNN


@torch.no_grad()
def activation_pattern(net: ORNN, X: Tensor) -> Tensor:
    """Which neurons have a positive argument: (*batch, n, n) -> bool (*batch, depth, n).

    Args:
        net: any ORNN.
        X: its inputs.

    >>> activation_pattern(tent(1, depth=2), 0.4 * identity(1)).tolist()
    [[False], [True]]
    """
    weights = weights_by_lag(net)
    states = net.states(X)[:-1].movedim(0, -2)
    arguments = weights["b1"].expand_as(states).clone()
    for name, vectors in (("A1", states), ("B1", states @ X.mT)):
        for lag in range(min(net.level, net.depth)):
            read = vectors[..., : net.depth - lag, :]
            arguments[..., lag:, :] += torch.einsum("lij,...lj->...li", weights[name][lag:, lag], read)
    return arguments > 0


def freeze(net: ORNN, pattern: Tensor) -> ORNN:
    """(88)-(91), repaired: the network without activations that equals `net` wherever it has this pattern.

    Args:
        net: any ORNN.
        pattern: bool (depth, n), as `activation_pattern` gives it for one input.

    >>> net = tent(1, depth=1)
    >>> rising = freeze(net, activation_pattern(net, identity(1) / 4))
    >>> rising(identity(1) / 4).item(), rising(identity(1)).item()
    (-0.5, -2.0)
    """
    if pattern.shape != (net.depth, net.n) or pattern.dtype != torch.bool:
        raise ValueError(
            f"a pattern is a boolean tensor {(net.depth, net.n)}, got {pattern.dtype} {tuple(pattern.shape)}"
        )
    slopes = torch.full_like(pattern, net.matrices()["leak"], dtype=net.h0.dtype).masked_fill(pattern, 1)
    return shift_outward(net, slopes, kept=0)


def tent(n: int, depth: int) -> ORNN:
    """A basic network with 2^(n·depth) pieces: minus the iterated tent map of X's first column.

    Args:
        n: the width. The network maps (*batch, n, n) to (*batch, n).
        depth: how often the tent map is applied.

    >>> tent(1, depth=2)(identity(1) / 4).item()
    -1.0
    """
    require_count("n", n)
    require_count("depth", depth)
    units = identity(n).expand(depth, n, n)
    first = identity(depth)[0, :, None, None]
    # A state holds -u, and relu(4u - 2) - 2u is minus the tent of u.
    later = (1 - first) * units
    start = first * units
    bias = units.new_full((depth, n), -2)
    return ORNN.from_matrices(
        A0=2 * later, A1=-4 * later, B0=-2 * start, B1=4 * start, b1=bias, h0=units[0, 0]
    )

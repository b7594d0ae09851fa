"""The quantities that the ORNN paper's basic estimates bound, measured at given inputs.

Each is a lower bound on the supremum over all inputs. `numerics.lipschitz` searches for steep inputs,
and gives an upper bound too.
"""

import torch
from torch import Tensor

from nets import ORNN
from nets.operators import Dense
from nets.recurrence import unroll

__all__ = ["input_quotients", "state_norms", "weight_derivatives"]


def state_norms(net: ORNN, X: Tensor) -> Tensor:
    """|h_0|, ..., |h_L| at X, as (depth + 1, *batch).

    >>> doubling = ORNN.from_matrices(B0=torch.full((2, 1, 1), 2.0), h0=torch.ones(1))  # f(X) = (2X)²
    >>> state_norms(doubling, torch.ones(1, 1)).tolist()
    [1.0, 2.0, 4.0]

    Args:
        net: an ORNN of width n.
        X: (*batch, n, n), the inputs.
    """
    return net.states(X).norm(dim=-1)


def input_quotients(net: ORNN, X: Tensor, other: Tensor) -> Tensor:
    """|h_l(X) - h_l(other)| / |X - other| in the operator norm, as (depth + 1, *batch).

    >>> doubling = ORNN.from_matrices(B0=torch.full((2, 1, 1), 2.0), h0=torch.ones(1))  # f(X) = (2X)²
    >>> input_quotients(doubling, torch.ones(1, 1), torch.full((1, 1), 0.5)).tolist()
    [0.0, 2.0, 6.0]

    Args:
        net: an ORNN of width n.
        X: (*batch, n, n), the first input of each pair.
        other: (*batch, n, n), the second, which must differ from it.
    """
    distance = torch.linalg.matrix_norm(X - other, 2)
    if not bool((distance > 0).all()):
        raise ValueError("a difference quotient needs two different inputs")
    return (net.states(X) - net.states(other)).norm(dim=-1) / distance


def weight_derivatives(net: ORNN, X: Tensor) -> tuple[Tensor, Tensor]:
    """The operator norm of each state's derivative in each vector of weights.

    Returns the norms for the factors, (depth + 1, sets, level, 4, 2, rank), and for the biases,
    (depth + 1, sets, 2). At a kink, the derivative is that of the rectifier's left branch.

    >>> doubling = ORNN.from_matrices(B0=torch.full((2, 1, 1), 2.0), h0=torch.ones(1))  # f(X) = (2X)²
    >>> in_factors, in_biases = weight_derivatives(doubling, torch.ones(1, 1))
    >>> in_biases[-1, :, 0].tolist()  # of the output, in each layer's b0
    [2.0, 1.0]

    Args:
        net: an ORNN of width n. Its sets of weights are as many as its layers, unless they are shared.
        X: (n, n), one input.
    """

    def states(factors: Tensor, biases: Tensor) -> Tensor:
        return torch.stack(unroll(Dense(X).product(), net.h0, factors, biases, net.structure()))

    in_factors, in_biases = torch.func.jacrev(states, (0, 1))(net.factors.detach(), net.biases.detach())
    return (
        torch.linalg.matrix_norm(in_factors.movedim(1, -2), 2),
        torch.linalg.matrix_norm(in_biases.movedim(1, -2), 2),
    )

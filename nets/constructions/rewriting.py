"""The same function as another network: (13), (28)-(29) and Remark 4."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from nets.constructions.arguments import require_count
from nets.fixed import NAMES
from nets.ornn import ORNN
from nets.standard import StandardLayer, StandardNetwork


def block_diagonal(X: Tensor, copies: int) -> Tensor:
    """diag(X, ..., X): (*batch, n, n) -> (*batch, copies·n, copies·n). It has the operator norm of X.

    Args:
        X: the matrices.
        copies: the number of blocks.

    >>> block_diagonal(torch.tensor([[3.0]]), 2).tolist()
    [[3.0, 0.0], [0.0, 3.0]]
    """
    require_count("copies", copies)
    blocks = torch.einsum("cd,...ij->...cidj", torch.eye(copies).to(X), X)
    return blocks.flatten(-2).flatten(-3, -2)


def weights_by_lag(net: ORNN) -> dict[str, Any]:
    """`net.matrices()` without gradients, and with matrices (depth, level, n, n) at level 1 too."""
    with torch.no_grad():
        weights = net.matrices()
    return weights | {name: weights[name].reshape(net.depth, net.level, net.n, net.n) for name in NAMES}


def shift_outward(net: ORNN, slope: Tensor | float, kept: float) -> ORNN:
    """Add `slope` times each neuron's argument to the linear part, and leave `kept` times it in a plain ReLU.

    `slope` is a number, or one for each neuron, (depth, n).
    """
    weights = weights_by_lag(net)
    slopes = torch.zeros_like(weights["b1"]) + slope
    for part, factor in (("A", slopes[:, None, :, None]), ("B", slopes[:, None, :, None]), ("b", slopes)):
        inner = weights[part + "1"]
        weights |= {part + "0": weights[part + "0"] + factor * inner, part + "1": kept * inner}
    weights["leak"] = 0.0
    return ORNN.from_matrices(**weights, truncation=net.truncation)


def plain_relu(net: ORNN) -> ORNN:
    """(13): the same function with leak 0, from φ_η = η·id + (1 - η)·relu.

    Args:
        net: any ORNN. The result has its sizes, and its matrices as fixed parts.

    >>> net = ORNN(3, 2, leak=0.2)
    >>> X = torch.randn(5, 3, 3)
    >>> torch.allclose(plain_relu(net)(X), net(X), atol=1e-5)
    True
    """
    leak = net.matrices()["leak"]
    return shift_outward(net, leak, 1 - leak)


def lift(net: ORNN) -> ORNN:
    """(28)-(29), repaired: a basic network of width nK whose state stacks the last K states of `net`.

    It takes `block_diagonal(X, K)`, and its first n outputs are `net(X)`.

    Args:
        net: an ORNN of width n and level K.

    >>> net = ORNN(3, 4, level=2)
    >>> X = torch.randn(5, 3, 3)
    >>> torch.allclose(lift(net)(block_diagonal(X, 2))[:, :3], net(X), atol=1e-5)
    True
    """
    weights = weights_by_lag(net)
    stored = net.n * (net.level - 1)
    weights |= {name: pad(torch.cat(weights[name].unbind(1), dim=-1), (0, 0, 0, stored)) for name in NAMES}
    weights |= {name: pad(weights[name], (0, stored)) for name in ("b0", "b1", "h0")}
    weights["A0"].diagonal(-net.n, 1, 2).fill_(1)
    return ORNN.from_matrices(**weights, truncation=net.truncation)


def standard_layers(network: StandardNetwork) -> list[StandardLayer]:
    return [layer for layer in network.layers if isinstance(layer, StandardLayer)]


@torch.no_grad()
def from_standard(network: StandardNetwork) -> ORNN:
    """Remark 4: an ORNN that maps `torch.diag_embed(x)` to `network(x)`.

    Its width is the largest of the standard network. Where the widths differ, pad x with zeros and read the
    first outputs.

    Args:
        network: the standard network.

    >>> network = StandardNetwork([3, 3])
    >>> x = torch.randn(5, 3)
    >>> torch.allclose(from_standard(network)(x.diag_embed()), network(x), atol=1e-5)
    True
    """
    layers = standard_layers(network)
    n = max(size for layer in layers for size in layer.skip.weight.shape)

    def padded(matrices: list[Tensor]) -> Tensor:
        return torch.stack([pad(matrix, (0, n - matrix.shape[1], 0, n - len(matrix))) for matrix in matrices])

    outer = padded([layer.skip.weight for layer in layers])
    inner = padded([layer.linear.weight for layer in layers])
    first = torch.eye(len(layers), 1).to(outer)[:, :, None]
    return ORNN.from_matrices(
        A0=(1 - first) * outer,
        B0=first * outer,
        A1=(1 - first) * inner,
        B1=first * inner,
        b1=torch.stack([pad(layer.linear.bias, (0, n - len(layer.linear.bias))) for layer in layers]),
        h0=outer.new_ones(n),
        leak=layers[0].activation.negative_slope,
        truncation=network.truncation,
    )

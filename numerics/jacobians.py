"""Layer and network Jacobians of an MLP, and the chain of norms in Theorem 2 of the regressors paper."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nets.mlp import MLP
from numerics.devices import cpu_float64

# The Jacobians of a batch are formed in pieces of this many entries.
_PIECE_ENTRIES = 2**22


@dataclass(frozen=True)
class NormChain:
    """|J| <= prod |J_i| <= prod |W_i| <= prod |W_i|_F, in float64 on the CPU.

    The first two have one entry for each input. Their largest values are lower bounds on their suprema, so
    they are no Lipschitz constants. The last two are, if the activation's slope is at most 1.
    """

    network: Tensor
    layers: Tensor
    spectral: float
    frobenius: float


def layer_jacobians(net: MLP, y: Tensor) -> Iterator[Tensor]:
    """J_1, ..., J_d at the inputs y (batch, Ny), each of shape (batch, outputs, inputs)."""
    if y.ndim != 2 or y.shape[1] != net.widths[0]:
        raise ValueError(f"y must have shape (batch, {net.widths[0]}), not {tuple(y.shape)}")
    state = y.detach()
    activations = [*net.layers, nn.Identity()][1::2]
    for linear, activation in zip(net.linears, activations, strict=True):
        with torch.enable_grad():
            inner = linear(state).detach().requires_grad_()
            state = activation(inner.clone())
            (slopes,) = torch.autograd.grad(state.sum(), inner)
        yield slopes[:, :, None] * linear.weight.detach()


def network_jacobian(net: MLP, y: Tensor) -> Tensor:
    """J = J_d ... J_1, of shape (batch, Nx, Ny)."""
    product, *later = layer_jacobians(net, y)
    for jacobian in later:
        product = jacobian @ product
    return product


def norm_chain(net: MLP, y: Tensor) -> NormChain:
    """The four norms at the inputs y (batch, Ny). Each input costs one SVD for each layer.

    >>> net = MLP([1, 1, 1])
    >>> for linear in net.linears:
    ...     linear.weight.data, linear.bias.data = torch.tensor([[2.0]]), torch.zeros(1)
    >>> chain = norm_chain(net, torch.tensor([[-1.0], [1.0]]))
    >>> chain.network.tolist(), chain.spectral
    ([0.0, 4.0], 4.0)
    """
    network = []
    layers = []
    for part in y.split(max(1, _PIECE_ENTRIES // max(net.widths) ** 2)):
        network.append(_spectral(network_jacobian(net, part)))
        layers.append(torch.stack([_spectral(jacobian) for jacobian in layer_jacobians(net, part)]).prod(0))
    weights = [cpu_float64(linear.weight, "a weight") for linear in net.linears]
    return NormChain(
        torch.cat(network),
        torch.cat(layers),
        spectral=float(torch.stack([_spectral(weight) for weight in weights]).prod()),
        frobenius=float(torch.stack([weight.norm() for weight in weights]).prod()),
    )


@torch.no_grad()
def kinks(net: MLP, start: Tensor, end: Tensor) -> Tensor:
    """The ends of a segment and the points on it where a ReLU switches, in order, as (count, Ny).

    The network is affine between neighbours, so the Jacobians at their midpoints are all the segment has.
    """
    times = start.new_tensor([0, 1])
    for index, activation in enumerate(net.layers):
        if isinstance(activation, nn.Linear):
            continue
        if not isinstance(activation, nn.ReLU | nn.LeakyReLU):
            raise ValueError(f"kinks needs ReLU or LeakyReLU activations, not {activation}")
        inner = net.layers[:index](torch.lerp(start, end, times[:, None]))
        before = inner[:-1]
        after = inner[1:]
        crossings = torch.lerp(times[:-1, None], times[1:, None], before / (before - after))
        times = torch.cat([times, crossings[before * after < 0]]).unique()
    return torch.lerp(start, end, times[:, None])


def chain_on_segment(net: MLP, start: Tensor, end: Tensor) -> NormChain:
    """The norms on each linear piece of a ReLU network between the inputs `start` and `end`, each (Ny,).

    Their maxima are the suprema on the segment.

    >>> net = MLP([1, 1, 1])
    >>> for linear in net.linears:
    ...     linear.weight.data, linear.bias.data = torch.tensor([[2.0]]), torch.zeros(1)
    >>> chain_on_segment(net, torch.tensor([-1.0]), torch.tensor([3.0])).network.tolist()
    [0.0, 4.0]
    """
    points = kinks(net, start, end)
    return norm_chain(net, (points[:-1] + points[1:]) / 2)


def _spectral(matrices: Tensor) -> Tensor:
    return torch.linalg.matrix_norm(cpu_float64(matrices, "a Jacobian"), ord=2)

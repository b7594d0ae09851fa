"""Many ORNNs of one architecture, run side by side. Their weights are one tensor (count, vectors, n)."""

import copy
import math

import torch
from torch import Tensor

from nets.factors import multiply_out
from nets.ornn import ORNN
from nets.recurrence import rectify


def flatten(net: ORNN) -> Tensor:
    """The factors and then the biases, (vectors, n)."""
    return torch.cat([net.factors.detach().flatten(0, -2), net.biases.detach().flatten(0, -2)])


def same_architecture(first: ORNN, second: ORNN) -> bool:
    """Whether the two differ at most in their factors and biases."""
    settings = [(net.factors.shape, net.sharing, net.leak, net.truncation) for net in (first, second)]
    return (
        settings[0] == settings[1]
        and torch.equal(first.h0, second.h0)
        and torch.equal(first.fixed.matrices(), second.fixed.matrices())
    )


class Ensemble:
    """The architecture of `net`: its fixed parts, initial state, leak, sharing and truncation.

    The matrices are multiplied out, which for small widths is several times faster than `torch.vmap`.

    Attributes:
        price: what a unit of length adds to R, (vectors,): 1/2 for each use of a factor, and 0 for a bias.
    """

    def __init__(self, net: ORNN) -> None:
        self.net = copy.deepcopy(net).requires_grad_(False)
        self.fixed = net.fixed.matrices()
        uses = net.biases.new_tensor([net.sharing.count(index) for index in range(len(net.biases))])
        factors = uses.repeat_interleave(math.prod(net.factors.shape[1:-1])) / 2
        self.price = torch.cat([factors, uses.new_zeros(2 * len(uses))])

    def network(self, vectors: Tensor) -> ORNN:
        """The member with these vectors, (vectors, n)."""
        net = copy.deepcopy(self.net)
        factors, biases = self._split(vectors[None])
        net.load_state_dict({"factors": factors[0], "biases": biases[0]}, strict=False)
        return net.requires_grad_()

    def penalty(self, vectors: Tensor) -> Tensor:
        """R of (92), (count,)."""
        return torch.linalg.vector_norm(vectors, dim=-1) @ self.price

    def outputs(self, vectors: Tensor, X: Tensor) -> Tensor:
        """Each member on each input (pairs, n, n), as (count, pairs, n)."""
        net = self.net
        count = len(vectors)
        factors, biases = self._split(vectors)
        matrices = multiply_out(factors)[:, list(net.sharing)] + self.fixed
        # One block matrix per layer: rows are (i, coordinate), and columns (lag, h or X h, coordinate).
        blocks = matrices.unflatten(3, (2, 2)).permute(1, 0, 3, 5, 2, 4, 6)
        blocks = blocks.reshape(net.depth, count, 2 * net.n, -1)
        offsets = biases.flatten(2)[..., None].unbind(1)
        columns = X.permute(1, 2, 0).contiguous()
        h = net.h0[:, None].expand(count, -1, len(X))
        memory = [torch.zeros_like(h)] * (2 * net.level)
        for block, shared in zip(blocks, net.sharing, strict=True):
            Xh = (columns * h[:, None]).sum(2)
            memory = [h, Xh, *memory[:-2]]
            linear, inner = torch.baddbmm(offsets[shared], block, torch.cat(memory, 1)).chunk(2, 1)
            h = linear + rectify(inner, net.leak)
        if net.truncation is not None:
            h = h.clamp(-net.truncation, net.truncation)
        return h.mT

    def losses(self, vectors: Tensor, X: Tensor, y: Tensor) -> Tensor:
        """The squared error (104) of each member on each pair, (count, pairs)."""
        return (self.outputs(vectors, X).mT - y.T).square().sum(1)

    def _split(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        net = self.net
        count = len(vectors)
        factors, biases = vectors.tensor_split([-2 * len(net.biases)], dim=1)
        return factors.reshape(count, *net.factors.shape), biases.reshape(count, *net.biases.shape)

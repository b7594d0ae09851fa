"""Penalties on the entries of the weights and of their Gram matrices."""

import math

import torch
from torch import Tensor, nn

from nets.regularisers.layers import Layer, distance_from_identity, matrices, overlap, wide
from nets.regularisers.penalty import Penalty


class WeightDecay(Penalty):
    """β Σ ‖W‖²_F over the layers. Biases are left alone.

    Args:
        model: its linear and convolutional layers are regularised.
        beta: the weight of the penalty.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([3.0, 4.0]))
    >>> WeightDecay(layer, beta=0.5)().item()
    12.5
    """

    def measure(self, inputs: Tensor | None) -> Tensor:
        return torch.stack([matrices(layer).square().sum() for layer in self.layers]).sum()


class WeightOrthogonality(Penalty):
    """β Σ |G − I/α|, in the entrywise l1 norm: (8) and (9) of Amjad, Lyu and Rodrigues.

    G is the smaller of W Wᵀ and Wᵀ W, for each group. A dense layer has α = 1. For a convolution α is
    `alpha`, or else the number of windows that overlap (height × width at stride 1): with that α a
    zero-padded layer of penalty 0 is 1-Lipschitz, and with a smaller one it need not be.

    Args:
        model: its linear and convolutional layers are regularised.
        beta: the weight of the penalty.
        alpha: α for the convolutions.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([1.0, 2.0]))
    >>> WeightOrthogonality(layer, beta=1)().item()
    3.0
    """

    def __init__(self, model: nn.Module, *, beta: float, alpha: float | None = None) -> None:
        super().__init__(model, beta=beta)
        if alpha is not None and not 0 < alpha < math.inf:
            raise ValueError(f"alpha must be finite and positive, not {alpha}")
        self.alpha = alpha

    def measure(self, inputs: Tensor | None) -> Tensor:
        return torch.stack([self._distance(layer) for layer in self.layers]).sum()

    def _distance(self, layer: Layer) -> Tensor:
        alpha = overlap(layer) if self.alpha is None or isinstance(layer, nn.Linear) else self.alpha
        return distance_from_identity(_Gram.apply(wide(matrices(layer))), scale=1 / alpha)


class _Gram(torch.autograd.Function):
    """W Wᵀ, whose gradient needs one product where autograd would take two."""

    generate_vmap_rule = True

    @staticmethod
    def forward(rows: Tensor) -> Tensor:
        return rows @ rows.mT

    @staticmethod
    def setup_context(ctx: torch.autograd.function.FunctionCtx, inputs: tuple, output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: torch.autograd.Function, gradient: Tensor) -> Tensor:
        (rows,) = ctx.saved_tensors
        return (gradient + gradient.mT).to(rows.dtype) @ rows

"""Jacobian orthogonalisation, without a Jacobian for each sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nets.regularisers.layers import Layer, Transposed, distance_from_identity, matrices, run_aside, watching
from nets.regularisers.penalty import Penalty

_ACTIVATIONS = frozenset(
    (
        *("relu", "relu6", "leaky_relu", "prelu", "elu", "selu", "celu", "gelu", "silu", "mish", "softplus"),
        *("tanh", "hardtanh", "sigmoid", "hardsigmoid", "log_sigmoid", "hardswish", "softsign", "softshrink"),
    )
)


class JacobianOrthogonality(Penalty):
    """β Σ mean |Jᵀ J − I| over a batch, in the entrywise l1 norm: section 5.4 of Amjad, Lyu and Rodrigues.

    J = D W is a layer's Jacobian, where D holds the slopes of the activation (a module or a function) that
    is applied directly to the layer's output; without one, D = I. Each position of a convolution counts as
    a sample. A layer with fewer outputs than inputs takes J Jᵀ, whose mean has a closed form.

    The l1 norm is a sum over columns, and column j of Wᵀ D² W is Wᵀ D² Wⱼ. Giving each column its own
    random sample thus estimates the value and the gradient without bias, in one matrix product.

    Args:
        model: its linear and convolutional layers are regularised.
        beta: the weight of the penalty.
        exact: take one product for each sample, in place of the estimate.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([1.0, 2.0]))
    >>> JacobianOrthogonality(layer, beta=1)(torch.randn(5, 2)).item()
    3.0
    """

    def __init__(self, model: nn.Module, *, beta: float, exact: bool = False) -> None:
        super().__init__(model, beta=beta)
        self.exact = exact
        self._model = (model,)  # In a tuple, it stays out of this module's parameters and state.

    def measure(self, inputs: Tensor | None) -> Tensor:
        if inputs is None:
            raise ValueError("Jacobians depend on the batch; call penalty(inputs)")
        recorder = _Slopes()
        with watching(self.layers, recorder.layer_ran), recorder:
            run_aside(self._model[0], inputs)
        if not recorder.calls:
            raise ValueError("the model called none of its linear or convolutional layers")
        return torch.stack([self._distance(call.layer, call.slopes) for call in recorder.calls]).sum()

    def _distance(self, layer: Layer, slopes: Tensor | None) -> Tensor:
        weight = _output_rows(layer)
        groups, outputs, inputs = weight.shape
        if slopes is None:
            slopes = weight.new_ones(groups, outputs, 1)
        else:
            channel_axis = -1 if isinstance(layer, nn.Linear) else -1 - len(layer.kernel_size)
            slopes = slopes.to(weight.dtype).movedim(channel_axis, 0).reshape(groups, outputs, -1)
        if outputs < inputs:
            return _mean_output_distance(weight, slopes)
        squares = slopes.square()
        samples = slopes.shape[-1]
        if self.exact:
            columns = squares.split(1, dim=-1)
            return torch.stack([distance_from_identity(weight.mT @ (d * weight)) for d in columns]).mean()
        chosen = squares[..., torch.randint(samples, (inputs,), device=weight.device)]
        return distance_from_identity(weight.mT @ (chosen * weight))


def _output_rows(layer: Layer) -> Tensor:
    """The weight as (groups, outputs, inputs × taps), also for a transposed convolution."""
    weight = matrices(layer)
    if isinstance(layer, Transposed):
        return weight.unflatten(-1, (layer.out_channels // layer.groups, -1)).transpose(1, 2).flatten(2)
    return weight


def _mean_output_distance(weight: Tensor, slopes: Tensor) -> Tensor:
    """The mean of |D G D − I|, where G = W Wᵀ. Off the diagonal an entry is |dᵢ| |dⱼ| |Gᵢⱼ|."""
    gram = weight @ weight.mT
    sizes = slopes.abs()
    off_diagonal = 2 * ((sizes @ sizes.mT) * gram.abs()).triu(1).sum()
    diagonal = (slopes.square() * gram.diagonal(dim1=-2, dim2=-1)[..., None] - 1).abs().sum()
    return (off_diagonal + diagonal) / slopes.shape[-1]


@dataclass
class _Call:
    layer: Layer
    output: Tensor
    slopes: Tensor | None = None


class _Slopes(TorchFunctionMode):
    """Records each layer that runs, and the slopes of the first activation that takes its output."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[_Call] = []

    def layer_ran(self, layer: Layer, inputs: Any, output: Tensor) -> None:
        self.calls.append(_Call(layer, output))

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "").removesuffix("_")
        if name in _ACTIVATIONS and args:
            for call in self.calls:
                if call.output is args[0] and call.slopes is None:
                    call.slopes = _slopes(name, lambda z: func(z, *args[1:], **kwargs), args[0])
        return func(*args, **kwargs)


def _slopes(name: str, activation: Callable[[Tensor], Tensor], arguments: Tensor) -> Tensor:
    if name == "relu":
        return arguments > 0
    # The copies keep an activation that works in place from changing the model's own tensor.
    return torch.func.grad(lambda z: activation(z.clone()).sum())(arguments.clone())

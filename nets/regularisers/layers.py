"""A model's linear and convolutional layers, and their weights as matrices."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from nets.regularisers.computed import weight_of

Transposed = nn.ConvTranspose1d | nn.ConvTranspose2d | nn.ConvTranspose3d
Convolution = nn.Conv1d | nn.Conv2d | nn.Conv3d | Transposed
Layer = nn.Linear | Convolution


def layers_of(model: nn.Module) -> list[Layer]:
    if not isinstance(model, nn.Module):
        raise TypeError(f"a regulariser takes the model itself, not a {type(model).__name__}")
    layers = [module for module in model.modules() if isinstance(module, Layer)]
    if not layers:
        raise ValueError(f"this {type(model).__name__} has no linear or convolutional layer to regularise")
    if any(nn.parameter.is_lazy(weight) for weight in model.parameters()):
        raise ValueError("a lazy layer has no weight yet; run the model on one batch first")
    return layers


def matrices(layer: Layer) -> Tensor:
    """The weight as (groups, outputs, inputs × taps), in at least single precision.

    A transposed convolution gives the matrices of the convolution whose adjoint it is.
    """
    weight = weight_of(layer)
    weight = weight.to(torch.promote_types(weight.dtype, torch.float32))
    groups = 1 if isinstance(layer, nn.Linear) else layer.groups
    return weight.reshape(groups, weight.shape[0] // groups, -1)


def wide(matrix: Tensor) -> Tensor:
    """The matrices, transposed if they are tall: only the shorter side can be orthonormal."""
    return matrix if matrix.shape[-2] <= matrix.shape[-1] else matrix.mT


def distance_from_identity(gram: Tensor, *, scale: float = 1.0) -> Tensor:
    """The entrywise l1 norm of `gram − scale I`, summed over groups."""
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    return gram.sub(identity, alpha=scale).abs().sum()


def overlap(layer: Layer) -> int:
    """The most windows that read one input: with zero padding, ‖layer‖² ≤ overlap × ‖matrix‖²."""
    if isinstance(layer, nn.Linear):
        return 1
    axes = zip(layer.kernel_size, layer.stride, layer.dilation, strict=True)
    return math.prod(math.ceil(taps * math.gcd(stride, dilation) / stride) for taps, stride, dilation in axes)


@contextmanager
def watching(layers: Sequence[Layer], hook: Callable[..., None]) -> Iterator[None]:
    """Call `hook(layer, inputs, output)` whenever one of the layers runs."""
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(hook))
        yield


def run_aside(model: nn.Module, inputs: Tensor) -> None:
    """Run the model without moving its buffers, such as the statistics of a batch norm."""
    torch.func.functional_call(model, {name: kept.clone() for name, kept in model.named_buffers()}, inputs)

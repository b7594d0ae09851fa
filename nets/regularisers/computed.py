"""Weights that a layer computes from other parameters, by a parametrisation or by a hook.

A hook, as in `spectral_norm`, `weight_norm` and `prune` of `torch.nn.utils`, stores `layer.weight` when the
layer runs. At any other time that tensor may be out of date, and its graph may have been freed.
"""

from typing import Any

import torch
from torch import Tensor, nn


def is_computed(layer: nn.Module) -> bool:
    return "weight" not in layer._parameters and "weight" not in layer._buffers


def weight_of(layer: Any) -> Tensor:
    """The weight with which the layer would act if it ran now. The layer is left as it is."""
    if not is_computed(layer):
        return layer.weight
    reader = _WeightReader(layer)
    copies = {name: buffer.clone() for name, buffer in reader.named_buffers()}
    return torch.func.functional_call(reader, copies, ())


class _WeightReader(nn.Module):
    """A module, so that `functional_call` can keep a power iteration from moving the layer's buffers."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self) -> Tensor:
        attributes = vars(self.layer)
        if "weight" not in attributes:
            return self.layer.weight
        stored = attributes["weight"]
        try:
            _run_hooks(self.layer)
            fresh = attributes["weight"]
        finally:
            attributes["weight"] = stored
        if fresh is stored:
            raise ValueError(
                f"the weight of {self.layer} is set from outside the layer, so it may be out of date; "
                "compute it by torch.nn.utils.parametrize, or in a forward pre-hook of the layer itself"
            )
        return fresh


def _run_hooks(layer: Any) -> None:
    """The layer's forward pre-hooks, on a batch of no samples."""
    shape = (layer.in_features,) if isinstance(layer, nn.Linear) else (layer.in_channels, *layer.kernel_size)
    like = next(layer.parameters(), layer.weight)
    inputs = (like.new_zeros(0, *shape),)
    for key, hook in layer._forward_pre_hooks.items():
        keywords: tuple[dict, ...] = ({},) if key in layer._forward_pre_hooks_with_kwargs else ()
        hook(layer, inputs, *keywords)

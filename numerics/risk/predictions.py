"""The outputs of a model on many inputs, in its own precision."""

import math

import torch
from torch import Tensor, nn

# A batch holds about this many entries of input, which keeps a convolutional network's activations small.
_BATCH_ENTRIES = 2**15


def precision(model: nn.Module) -> torch.dtype:
    tensors = (*model.parameters(), *model.buffers())
    return next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), torch.float32)


@torch.no_grad()
def predict(model: nn.Module, inputs: Tensor) -> Tensor:
    """The outputs (N, ...) of the model in its own precision, converted to float64."""
    inputs = inputs.to(precision(model))
    try:
        outputs = _in_batches(model, inputs, max(1, _BATCH_ENTRIES // math.prod(inputs.shape[1:])))
    except ValueError:
        outputs = _in_batches(model, inputs, 1)  # The model may be written for batches of one.
    if not outputs.isfinite().all():
        index = int((~outputs.isfinite()).nonzero()[0, 0])
        raise ValueError(f"the model returns NaN or infinite values for pair {index}")
    return outputs


def _in_batches(model: nn.Module, inputs: Tensor, size: int) -> Tensor:
    outputs = []
    for batch in inputs.split(size):
        try:
            output = model(batch.clone())
        except Exception as error:
            raise ValueError(
                f"the model fails on shape {tuple(inputs.shape[1:])}: {type(error).__name__}: {error}"
            ) from error
        if not isinstance(output, Tensor):
            raise ValueError(f"for a loss, the model must return one tensor, not {type(output).__name__}")
        if output.shape[:1] != batch.shape[:1]:
            if size > 1:
                raise ValueError("the output has no batch axis")
            output = output[None]  # A final squeeze() removed it.
        outputs.append(output.double())
    return torch.cat(outputs)

"""Holds the GPU's kernel against the plain recurrence, on a small random network with every kind of part."""

import torch
from torch import Tensor

from nets.fixed import IDENTITY
from nets.kernels import choice, operations
from nets.kernels.call import KernelCall

_BATCH = 2
_PARTS = [
    *((1.0, IDENTITY), (-0.5, IDENTITY), (1.0, 0), (0.0, IDENTITY)),
    *((0.5, 0), (1.0, 1), (0.5, IDENTITY), (-1.0, 1)),
]
"""Two layers. The second has the stored matrices that a wrong transpose would show in."""
_TOLERANCES = {torch.float32: 1e-2, torch.float64: 1e-9}
"""Relative. The user may have let the batched products of the gradients run in TF32, which has 10 bits."""


def check_kernel(like: KernelCall) -> None:
    """Raise a `RuntimeError` unless values and gradients are right at this call's sizes, dtype and device."""
    reference = _random_call(like)
    tensors = [tensor.to(like.inputs, copy=True) for tensor in reference.tensors]
    call = KernelCall._make([*tensors, reference.scales, reference.indices])
    for weights in (*call.learned, *reference.learned):
        weights.requires_grad_()
    found = _results(operations.run("triton", call), call)
    expected = _results(reference.unrolled(), reference)
    for name, value in expected.items():
        error = (found[name].cpu().double() - value).norm()
        if not error <= _TOLERANCES[like.inputs.dtype] * value.norm():
            raise RuntimeError(
                f"the Triton kernel failed its check on {like.inputs.device}: {name} is off by {error:.3g}, "
                f'of {value.norm():.3g}. Leave out using("triton") and {choice.VARIABLE}'
            )


def _random_call(like: KernelCall) -> KernelCall:
    *_, rank, n = like.factors.shape
    depth = len(_PARTS) // 4
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=torch.float64, device="cpu") / n**0.5

    return KernelCall(
        factors=random(depth, 1, 4, 2, rank, n),
        biases=random(depth, 2, n),
        leak=torch.tensor(0.25, dtype=torch.float64, device="cpu"),
        inputs=random(_BATCH, *like.inputs.shape[1:]),
        h0=random(n),
        dense=random(2, n, n),
        scales=[scale for scale, _ in _PARTS],
        indices=[index for _, index in _PARTS],
    )


def _results(output: Tensor, call: KernelCall) -> dict[str, Tensor]:
    gradients = torch.autograd.grad(output.square().sum(), call.learned, materialize_grads=True)
    return {"the output": output.detach(), "the gradient": torch.cat([each.flatten() for each in gradients])}

"""A copy of the user's model that runs in float64, on flat inputs."""

import copy
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves

from numerics.lipschitz_bounds.capture.copying import float64_copy
from numerics.lipschitz_bounds.capture.shadow import as_real
from numerics.lipschitz_bounds.capture.widening import Float64
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel
from numerics.lipschitz_bounds.core.signature import ONE_INPUT, Signature


class Replica:
    """A float64 copy of a model on the CPU, hooks included. It maps (batch, size) to (batch, size).

    Args:
        shape: that of one input.
        narrow: the names of buffers that keep their type.
        signature: how the model takes that input.
    """

    def __init__(
        self,
        model: nn.Module,
        shape: tuple[int, ...],
        narrow: Collection[str] = (),
        signature: Signature = ONE_INPUT,
    ) -> None:
        self.source = model
        self.shape = shape
        self.signature = signature
        self.model, self.original = float64_copy(model, narrow)
        # Capture finds these two out.
        self.takes_batches = True
        self.widened_float32 = False
        self._single: list[torch.Size] = []  # the outputs' shapes for a batch of one
        # In training mode, spectral_norm moves these vectors on every call.
        buffers = self.model.named_buffers()
        self.vectors = [(vector, vector.clone()) for name, vector in buffers if name.endswith(("_u", "_v"))]

    def __call__(self, x: Tensor, *, rewind: bool = True, differentiable: bool = False) -> Tensor:
        if len(x) > 1 and not self.takes_batches:
            return torch.cat([self(row[None], differentiable=differentiable) for row in x])
        outputs = self.outputs(x, rewind=rewind, differentiable=differentiable)
        if len(x) == 1:
            self._single = [output.shape for output in outputs]
        elif self._single:
            outputs = [_batch_first(*pair) for pair in zip(outputs, self._single, strict=True)]
        return torch.cat([output.reshape(len(x), -1) for output in outputs], 1)

    def outputs(self, x: Tensor, *, rewind: bool = True, differentiable: bool = False) -> list[Tensor]:
        """Those of one call, in their own shapes."""
        with self.running(rewind), Float64(), torch.set_grad_enabled(differentiable):
            outputs = real_outputs(self.model(*self.signature.arguments(x.reshape(-1, *self.shape).clone())))
        return [as_real(output) for output in outputs]

    def resized(self, shape: tuple[int, ...]) -> "Replica":
        """The same copy of the model, for inputs of another shape."""
        twin = copy.copy(self)
        twin.shape = shape
        twin._single = []
        return twin

    @property
    def drifts(self) -> bool:
        """Whether the last call changed the weights of the next."""
        return any(not torch.equal(now, first) for now, first in self.vectors)

    @contextmanager
    def running(self, rewind: bool = True) -> Iterator[None]:
        """The state in which the model is called: with `rewind`, that of its first call."""
        eager = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
        with eager, torch.no_grad(), torch.random.fork_rng(devices=[]), sdpa_kernel(SDPBackend.MATH):
            if rewind:
                for now, first in self.vectors:
                    now.copy_(first)
            yield


def _batch_first(output: Tensor, single: torch.Size) -> Tensor:
    """`output` with the axis in front along which it has grown from the shape `single`."""
    if output.shape == single:
        raise ValueError("an output does not grow with the batch")
    if output.ndim != len(single):
        return output
    grown = [now != then for now, then in zip(output.shape, single, strict=True)]
    return output.movedim(grown.index(True), 0)


def real_outputs(result: object) -> list[Tensor]:
    """The tensors in what a model returned."""
    leaves = [leaf for leaf in tree_leaves(result) if leaf is not None]
    for leaf in leaves or [None]:
        if not isinstance(leaf, Tensor) or not (leaf.is_floating_point() or leaf.is_complex()):
            found = leaf.dtype if isinstance(leaf, Tensor) else type(leaf).__name__
            raise UnsupportedModel(
                f"the model must return complex or real floating-point tensors, but returns {found}"
            )
    if not any(leaf.numel() for leaf in leaves):
        raise UnsupportedModel("the model returns an empty tensor")
    return leaves

"""From a user's model to its graph, checked against the model's own outputs."""

import math
import operator
import random
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .bracket import UnsupportedModel
from .copying import float64_copy
from .graph import Graph, evaluate, pruned
from .recorder import SHARED_STATE, Float64, Guard, Recorder
from .tape import Refusal, is_narrow

MAX_INPUT = 1 << 22


def checked_shape(input_shape: Sequence[int] | int) -> tuple[int, ...]:
    """`input_shape` as a tuple of positive integers."""
    try:
        lengths = input_shape if isinstance(input_shape, Sequence) else [input_shape]
        shape = tuple(operator.index(length) for length in lengths)
    except TypeError:
        shape = (0,)
    if any(length < 1 for length in shape):
        raise ValueError(f"input_shape must be positive integers without the batch axis, not {input_shape!r}")
    if math.prod(shape) > MAX_INPUT:
        raise ValueError(f"input_shape {shape} is too large: the limit is {MAX_INPUT:,} entries")
    return shape


class Replica:
    """A float64 copy of a model on the CPU, hooks included. It maps (batch, size) to (batch, size)."""

    def __init__(
        self, model: nn.Module, input_shape: Sequence[int] | int, narrow: Collection[str] = ()
    ) -> None:
        if not isinstance(model, nn.Module):
            raise ValueError(f"model must be a torch.nn.Module, not {type(model).__name__}")
        self.shape = checked_shape(input_shape)
        self.source = model
        self.model, self.original = float64_copy(model, narrow)
        self.widened_float32 = False
        self.takes_batches = True
        self._single: list[torch.Size] = []  # the outputs' shapes for a batch of one
        # In training mode, spectral_norm moves these vectors on every call.
        self.vectors = [(b, b.clone()) for name, b in self.model.named_buffers() if name[-2:] in ("_u", "_v")]

    def __call__(self, x: Tensor, *, rewind: bool = True) -> Tensor:
        if len(x) > 1 and not self.takes_batches:
            return torch.cat([self(row[None]) for row in x])
        with self.running(rewind), Float64():
            outputs = _outputs(self.model(x.reshape(-1, *self.shape).clone()))
        if len(x) == 1:
            self._single = [output.shape for output in outputs]
        elif self._single:
            outputs = [_batch_first(*pair) for pair in zip(outputs, self._single, strict=True)]
        return torch.cat([output.reshape(len(x), -1) for output in outputs], 1)

    @property
    def drifts(self) -> bool:
        """Whether the last call changed the weights of the next."""
        return any(not torch.equal(now, first) for now, first in self.vectors)

    @contextmanager
    def running(self, rewind: bool = True) -> Iterator[None]:
        """The state in which the model is called."""
        eager = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
        with eager, torch.no_grad(), torch.random.fork_rng(devices=[]):
            for now, first in self.vectors if rewind else []:
                now.copy_(first)
            yield


def _batch_first(output: Tensor, single: torch.Size) -> Tensor:
    """`output` with the axis in front along which it has grown from the shape `single`."""
    if output.shape == single:
        raise ValueError("an output does not grow with the batch")
    if output.ndim != len(single):
        return output
    return output.movedim(
        [now != then for now, then in zip(output.shape, single, strict=True)].index(True), 0
    )


def _outputs(result: object) -> list[Tensor]:
    leaves = [leaf for leaf in tree_leaves(result) if leaf is not None]
    for leaf in leaves or [None]:
        if not isinstance(leaf, Tensor) or not leaf.is_floating_point():
            found = leaf.dtype if isinstance(leaf, Tensor) else type(leaf).__name__
            raise UnsupportedModel(f"the model must return real floating-point tensors, but returns {found}")
    if not any(leaf.numel() for leaf in leaves):
        raise UnsupportedModel("the model returns an empty tensor")
    return leaves


def capture(replica: Replica) -> Graph:
    """What the model computes on a batch of one. Several outputs count as one vector."""
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(3, math.prod(replica.shape), dtype=torch.float64, generator=generator)
    graph = _record(replica, x[0].reshape(1, *replica.shape).clone())
    if narrow := _narrow_buffers(replica.source):
        # The copy has widened them. This run is refused if the model rounds through one.
        _record(Replica(replica.source, replica.shape, narrow), x[0].reshape(1, *replica.shape).clone())
    x *= torch.tensor([[1.0], [1e-2], [1e2]])
    alone = torch.cat([replica(row[None]) for row in x])
    if not alone[0].isfinite().all():
        raise ValueError("the model returns NaN or infinite values on an ordinary input, even in float64")
    values = evaluate(graph, x)
    if not agree(values, alone):
        raise UnsupportedModel(
            "the recorded operations do not reproduce the model's outputs: "
            "it keeps state between calls, is random, computes outside PyTorch, "
            "or is so steep that rounding errors swamp its output"
        )
    try:
        together = replica(x[:2])
    except Exception:
        replica.takes_batches = False
        return graph
    if not agree([value[:2] for value in values], together):
        operations = ", ".join(sorted({node.operation for node in graph[1:]})) or "a reshape"
        raise UnsupportedModel(
            f"the model mixes the samples of a batch, or depends on its size (operations: {operations}). "
            "Check that input_shape has no batch axis"
        )
    return graph


def _narrow_buffers(model: nn.Module) -> list[str]:
    """The buffers below float32, unless the parameters show that theirs is the model's own precision."""
    own = {parameter.dtype for parameter in model.parameters()}
    return [name for name, buffer in model.named_buffers() if is_narrow(buffer) and buffer.dtype not in own]


def agree(values: list[Tensor], outputs: Tensor) -> bool:
    """Whether the graph's `values` end in the model's `outputs`, as far as rounding and overflow allow."""
    if values[-1].shape != outputs.shape:
        return False
    finite = outputs.isfinite().all(1)
    if not finite.any():
        return True
    error = (values[-1] - outputs)[finite].abs().amax(1)
    # Where the output is what a cancellation left, the rounding is that of the terms before it.
    before = max(float(value[finite].abs().max()) for value in values[-3:])
    return bool((error <= 1e-8 * outputs[finite].abs().max() + 1e-13 * before).all())


def _record(replica: Replica, x: Tensor) -> Graph:
    _check_scripts(replica.model)
    recorder = Recorder(x, replica.original)
    with _undoing_side_effects(replica):
        try:
            with replica.running(), _naming(replica.model, recorder.modules), Guard(recorder), recorder:
                result = replica.model(x)
        except Exception as error:
            if recorder.refusal:
                raise recorder.refusal from None
            raise ValueError(
                f"the model fails on a batch of one input of shape {replica.shape}; input_shape has no batch "
                f"axis. In {recorder.modules[-1]}: {type(error).__name__}: {error}"
            ) from error
    if recorder.refusal:
        raise recorder.refusal
    if any(recorder.tape.varies(vector) for vector, _ in replica.vectors):
        raise UnsupportedModel("the model keeps state between calls: it writes its input to a buffer")
    recorder.tape.name = "output"
    replica.widened_float32 = recorder.widened_float32
    try:
        return pruned(recorder.tape.graph, recorder.tape.read(*_outputs(result)))
    except Refusal as reason:
        raise UnsupportedModel(f"cannot bound the model's output: {reason}") from None


def _check_scripts(model: nn.Module) -> None:
    """TorchScript's `tolist` reads values with neither an ATen operation nor a Python call."""
    for name, module in model.named_modules():
        if isinstance(module, torch.jit.ScriptModule) and hasattr(module, "forward"):
            graph = getattr(module.forward, "inlined_graph", None)
            if graph and graph.findAllNodes("prim::tolist"):
                raise UnsupportedModel(
                    f"cannot bound tolist in {name or 'model'}: in TorchScript, its use cannot be followed"
                )


@contextmanager
def _undoing_side_effects(replica: Replica) -> Iterator[None]:
    """Undo and refuse what no operation shows: draws outside PyTorch, and changes to the user's model."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        changed = replica.original.restore()
        drew = python != random.getstate() or not all(map(np.array_equal, numpy, np.random.get_state()))
        random.setstate(python)
        np.random.set_state(numpy)
        if changed:
            raise UnsupportedModel(f"cannot bound the model: {SHARED_STATE}")
        if drew:
            raise UnsupportedModel(
                "the model draws from Python's or NumPy's random generator. "
                "If it does so in training mode only, call model.eval() first"
            )


@contextmanager
def _naming(model: nn.Module, stack: list[str]) -> Iterator[None]:
    """Keep the name of the running module on top of `stack`. The names are labels, and prove nothing."""

    def leave(*_: object) -> None:
        stack.pop()

    handles = []
    for name, module in model.named_modules():
        if not isinstance(module, torch.jit.ScriptModule):
            label = f"{name or 'model'} ({type(module).__name__})"
            handles.append(module.register_forward_pre_hook(lambda *_, label=label: stack.append(label)))
            handles.append(module.register_forward_hook(leave))
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()

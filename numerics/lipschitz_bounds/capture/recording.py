"""From a user's model to its graph, checked against the model's own outputs."""

import math
import random
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from numerics.lipschitz_bounds.capture.escapes import Guard
from numerics.lipschitz_bounds.capture.recorder import SHARED_STATE, Recorder
from numerics.lipschitz_bounds.capture.replica import Replica, real_outputs
from numerics.lipschitz_bounds.capture.variations import moved, variations
from numerics.lipschitz_bounds.capture.widening import is_narrow
from numerics.lipschitz_bounds.core.exceptions import Refusal, UnsupportedModel
from numerics.lipschitz_bounds.graph.nodes import Graph, evaluate, linear_maps, pruned
from numerics.lipschitz_bounds.graph.operators import Declared

# The graph is compared with the model on random inputs of these sizes. The first is the one recorded.
SCALES = (1.0, 1e-2, 1e2)
# They may differ by this share of the largest output.
OUTPUT_TOLERANCE = 1e-8
# Where the output is what a cancellation left, the rounding is that of the last few nodes before it.
CANCELLED_NODES = 3
CANCELLATION_TOLERANCE = 1e-13


def capture(replica: Replica, inside: Tensor | None = None) -> Graph:
    """What the model computes on a batch of one. Several outputs count as one vector.

    `inside` is a flat input at which the model is defined, in case it is not everywhere.
    """
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(len(SCALES), math.prod(replica.shape), dtype=torch.float64, generator=generator)
    x = x * torch.tensor(SCALES, dtype=torch.float64)[:, None]
    if inside is not None:
        x = torch.cat([inside[None], x])
    first = x[0].reshape(1, *replica.shape)
    graph = _recorded(replica, first.clone())
    if narrow := _narrow_buffers(replica.source):
        # The copy has widened them. This run is refused if the model rounds through one.
        _recorded(Replica(replica.source, replica.shape, narrow, replica.signature), first.clone())
    _compare(graph, replica, x)
    for signature in variations(replica.signature):
        _compare_varied(graph, Replica(replica.source, replica.shape, signature=signature), x)
    if any(isinstance(linear, Declared) for linear in linear_maps(graph)):
        # The graph calls it on single samples, and it may read what the model's last call has stored.
        replica.takes_batches = False
        replica(x[:1])
    return graph


def _compare(graph: Graph, replica: Replica, x: Tensor) -> None:
    """Hold the graph against the model on the rows of `x`: one by one, and in a batch if it takes one."""
    alone = torch.cat([replica(row[None]) for row in x])
    if not alone[: len(x) + 1 - len(SCALES)].isfinite().all(1).any():
        raise UnsupportedModel(
            "the model returns NaN or infinite values on an ordinary input, even in float64. "
            "If it is defined only for some inputs, give a box or a ball"
        )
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
        return
    if not agree([value[:2] for value in values], together):
        operations = ", ".join(sorted({node.operation for node in graph[1:]})) or "a reshape"
        raise UnsupportedModel(
            f"the model mixes the samples of a batch, or depends on its size (operations: {operations}). "
            "Check that input_shape has no batch axis"
        )


def _compare_varied(graph: Graph, replica: Replica, x: Tensor) -> None:
    """Hold the graph against the model at the other inputs of `replica`, unless it is undefined there."""
    try:
        other = _recorded(replica, x[0].reshape(1, *replica.shape).clone())
        outputs = torch.cat([replica(row[None]) for row in x])
        is_defined = torch.cat(evaluate(other, x), 1).isfinite().all(1)
    except Exception:
        return
    same = moved(graph, other)
    if same is None or not agree([value[is_defined] for value in evaluate(same, x)], outputs[is_defined]):
        raise UnsupportedModel(
            "the recorded operations do not reproduce the model's outputs at other values of its other "
            "inputs: it reads them outside PyTorch, or changes a declared operator between its uses"
        )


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
    error = (values[-1] - outputs)[finite].abs().amax()
    recent = (value[finite].nan_to_num(0, 0, 0) for value in values[-CANCELLED_NODES:])
    before = max(float(value.abs().max()) for value in recent)  # A branch that is not taken may hold NaN.
    return bool(error <= OUTPUT_TOLERANCE * outputs[finite].abs().max() + CANCELLATION_TOLERANCE * before)


def _recorded(replica: Replica, x: Tensor) -> Graph:
    return record(replica, x, Recorder(x, replica.original), nullcontext())[0]


def record(
    replica: Replica, x: Tensor, recorder: Recorder, watcher: AbstractContextManager[object]
) -> tuple[Graph, list[Tensor]]:
    """The graph of one run on `x`, and its outputs. `watcher` sees the model's calls before the recorder."""
    _check_scripts(replica.model)
    arguments = replica.signature.arguments(x)
    for place, argument in enumerate(arguments):
        if place != replica.signature.wrt:
            recorder.tape.hold(argument)
    with _undoing_side_effects(replica):
        try:
            with (
                replica.running(),
                _naming(replica.model, recorder),
                Guard(recorder),
                recorder,
                watcher,
            ):
                result = replica.model(*arguments)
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
    outputs = real_outputs(result)
    try:
        output = recorder.tape.read(*outputs)
    except Refusal as reason:
        raise UnsupportedModel(f"cannot bound the model's output: {reason}") from None
    return pruned(recorder.tape.graph, output), outputs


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
    python = random.getstate()
    numpy = np.random.get_state()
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
def _naming(model: nn.Module, recorder: Recorder) -> Iterator[None]:
    """Keep the name of the running module on top of the recorder's.

    The names are labels, and prove nothing.
    """
    stack = recorder.modules

    def leave(*_: object) -> None:
        stack.pop()

    handles = []
    for name, module in model.named_modules():
        if not isinstance(module, torch.jit.ScriptModule):
            label = f"{name or 'model'} ({type(module).__name__})"
            recorder.labels[module] = label
            handles.append(module.register_forward_pre_hook(lambda *_, label=label: stack.append(label)))
            handles.append(module.register_forward_hook(leave))
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()

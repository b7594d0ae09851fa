"""Replays a whole training step as one CUDA graph, so that the host neither launches its parts nor waits."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from nets.operators import Dense, LowRank, Toeplitz

WARM_UP = 3
"""Ordinary steps before the capture, as torch advises. They make Adam's state, and compile kernels."""

_TENSORS_OF: dict[type, tuple[str, ...]] = {
    Dense: ("matrices",),
    Toeplitz: ("first_column",),
    LowRank: ("left", "right"),
}


class CapturedStep:
    """Calls `step` on copies of its arguments, which stay at fixed addresses on the device.

    A graph repeats the operations that it saw, so `step` may depend only on those tensors and on tensors that
    change in place. On a device without graphs, `step` is simply called.
    """

    def __init__(self, step: Callable[..., Tensor], device: torch.device) -> None:
        self._step = step
        self._device = device
        self._backend = graph_backend(device)
        self._stream = self._backend.Stream(device) if self._backend else None
        self._graph: Any = None
        self._arguments: list[Any] = []
        self._result = torch.empty(0)
        self._calls = 0

    def __call__(self, *arguments: Any) -> Tensor:
        if self._calls == 0:
            self._arguments = [_empty_like(argument, self._device) for argument in arguments]
        self._calls += 1
        self._copy_in(arguments)
        if self._backend is None:
            return self._step(*self._arguments)
        with self._backend.device(self._device):
            if self._calls <= WARM_UP:
                self._warm_up()
            else:
                self._replay()
            return self._result.clone()

    def _copy_in(self, arguments: Sequence[Any]) -> None:
        for fixed, argument in zip(self._arguments, arguments, strict=True):
            for target, source in zip(_tensors(fixed), _tensors(argument), strict=True):
                if source.shape != target.shape:
                    raise ValueError(
                        f"a captured step needs batches of one shape, and got {tuple(source.shape)} after "
                        f"{tuple(target.shape)}; drop the last, shorter batch"
                    )
                # Only from pinned memory does the host go on without waiting for the copy.
                is_upload = source.is_cpu and target.is_cuda
                target.copy_(source.detach().pin_memory() if is_upload else source.detach(), is_upload)

    def _warm_up(self) -> None:
        """A graph cannot be captured on the default stream, and autograd remembers the stream that it met."""
        main: Any = self._backend.current_stream()
        side: Any = self._stream
        side.wait_stream(main)
        with self._backend.stream(side):
            self._result = self._step(*self._arguments)
        main.wait_stream(side)

    def _replay(self) -> None:
        if self._graph is None:
            self._graph = self._backend.CUDAGraph()
            with self._backend.graph(self._graph, stream=self._stream):
                self._result = self._step(*self._arguments)  # records the step, without taking it
        self._graph.replay()


def graph_backend(device: torch.device) -> Any:
    """The module with the device's streams and graphs, or None."""
    return torch.cuda if device.type == "cuda" else None


def _tensors(argument: Any) -> list[Tensor]:
    if isinstance(argument, Tensor):
        return [argument]
    if type(argument) not in _TENSORS_OF:
        kind = type(argument).__name__
        raise ValueError(f"a captured step takes tensors, and Toeplitz or LowRank operators, not a {kind}")
    return [getattr(argument, name) for name in _TENSORS_OF[type(argument)]]


def _empty_like(argument: Any, device: torch.device) -> Any:
    buffers = [torch.empty(each.shape, dtype=each.dtype, device=device) for each in _tensors(argument)]
    if isinstance(argument, Tensor):
        return buffers[0]
    operator = copy.copy(argument)
    vars(operator).update(zip(_TENSORS_OF[type(argument)], buffers, strict=True))
    return operator

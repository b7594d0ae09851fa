"""One run of a sweep, and its training loop, which can be killed at any moment and resumed."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nets.descent import LossNotFinite, descend
from numerics.experiments import storage

CHECKPOINT_SECONDS = 20.0
"""The most work that a kill can lose."""
History = list[dict[str, float]]


class Diverged(ArithmeticError):
    """Ends a run. The sweep records it and goes on."""


@dataclass
class TrainingRun:
    """What a sweep hands to the function that it runs. `parent` holds the tensors of an earlier run."""

    key: str
    store: Path
    device: torch.device
    parent: dict[str, Tensor] = field(default_factory=dict)
    on_step: Callable[[int, int], None] = lambda done, steps: None
    kept: dict[str, Tensor] = field(default_factory=dict)
    earlier_seconds: float = 0.0
    _fits: int = 0

    def keep(self, tensors: Mapping[str, Tensor]) -> None:
        """Store tensors, such as a `state_dict`, with the run's result."""
        self.kept |= storage.detached(tensors)

    def fit(
        self,
        model: nn.Module,
        optimiser: torch.optim.Optimizer,
        loss: Callable[..., Tensor],
        *,
        steps: int,
        draw: Callable[[int], Sequence[Any]] = lambda step: (step,),
        rate: Callable[[int], float] = lambda step: 1.0,
        clip: float | None = None,
        after_step: Callable[[int], object] = lambda step: None,
        monitor: Callable[[], Mapping[str, float]] = dict,
        every: int | None = None,
        captured: bool = False,
    ) -> History:
        """Minimise `loss(step)`, with the learning rate times `rate(step)` and gradient norms up to `clip`.

        Returns `{"step": ..., **monitor()}` for every `every` steps and for the last. Checkpoints hold
        `model`, `optimiser` and torch's global generators: keep whatever else changes from step to step in
        a buffer of `model`. A loss or a weight that is not finite raises `Diverged`.

        With `draw`, the loss gets what `draw(step)` returns. `captured` is that of `nets.descent.descend`.
        """
        self._fits += 1
        checkpoint = _Checkpoint(self.store / f"{self.key}.{self._fits}.checkpoint", model, optimiser, self)
        start, history = checkpoint.restore()
        done = start

        def finish_step(step: int, value: Tensor) -> None:
            nonlocal done
            after_step(step)
            done = step + 1
            if done == steps or (every and done % every == 0):
                history.append({"step": done, **_evaluated(model, monitor)})
            checkpoint.save_if_due(done, history)
            self.on_step(done, steps)

        try:
            with _without_subnormals():
                descend(
                    optimiser,
                    loss,
                    steps=steps,
                    start=start,
                    draw=draw,
                    rate=rate,
                    clip=clip,
                    after_step=finish_step,
                    captured=captured,
                )
        except LossNotFinite as error:
            raise Diverged(f"the loss is {error.loss} at step {error.step + 1}") from error
        except torch.linalg.LinAlgError as error:
            raise Diverged(f"a factorisation failed at step {done + 1}") from error
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise Diverged(f"a weight is not finite after step {steps}")
        return history

    def discard_checkpoints(self) -> None:
        """Remove this run's checkpoints, and any draft that a kill left half written."""
        for path in (*self.store.glob(f"{self.key}.*.checkpoint"), *self.store.glob(f".{self.key}.*.tmp")):
            path.unlink(missing_ok=True)


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """Weight decay takes unused weights there, where a CPU is five times slower. Certificates need them."""
    flushed = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushed)


def _evaluated(model: nn.Module, monitor: Callable[[], Mapping[str, float]]) -> dict[str, float]:
    model.eval()
    with torch.no_grad():
        values = {name: float(value) for name, value in monitor().items()}
    model.train()
    return values


class _Checkpoint:
    def __init__(
        self, path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, run: TrainingRun
    ) -> None:
        self.path = path
        self.model = model
        self.optimiser = optimiser
        self.run = run
        self.saved_at = time.monotonic()
        self.started_at = time.process_time()
        self.seconds = 0.0
        self.generators: dict[str, Any] = {"cpu": torch}
        if run.device.type != "cpu":
            self.generators[run.device.type] = torch.get_device_module(run.device)

    def save_if_due(self, step: int, history: History) -> None:
        if time.monotonic() - self.saved_at < CHECKPOINT_SECONDS:
            return
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in state.items()}
        for kind, module in self.generators.items():
            tensors[f"random/{kind}"] = module.get_rng_state(*self._device(kind))
        seconds = self.seconds + time.process_time() - self.started_at
        storage.save(self.path, {"step": step, "history": history, "seconds": seconds}, tensors)
        self.saved_at = time.monotonic()

    def restore(self) -> tuple[int, History]:
        if not self.path.exists():
            return 0, []
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in storage.load_tensors(self.path).items():
            part, _, rest = name.partition("/")
            parts[part][rest] = tensor
        self.model.load_state_dict(parts["model"])
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in parts["optimiser"].items():
            index, _, rest = name.partition("/")
            state[int(index)][rest] = tensor
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        for kind, module in self.generators.items():
            module.set_rng_state(parts["random"][kind], *self._device(kind))
        record = storage.load_record(self.path)
        self.seconds = record["seconds"]
        self.run.earlier_seconds += self.seconds
        return record["step"], record["history"]

    def _device(self, kind: str) -> tuple[torch.device, ...]:
        return () if kind == "cpu" else (self.run.device,)

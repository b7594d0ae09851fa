"""The loop of gradient steps that all training shares."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from nets.capture import CapturedStep

Objective = Callable[..., Tensor | tuple[Tensor, Tensor]]
"""Gives the scalar to minimise, or that and the loss to report."""

_STEPS_BETWEEN_CHECKS = 100
"""Of a captured step's losses. Each check makes the host wait for the device."""


class LossNotFinite(FloatingPointError):
    """The loss at `step`, which counts from 0, was infinite or NaN."""

    def __init__(self, loss: float, step: int) -> None:
        super().__init__(loss, step)
        self.loss = loss
        self.step = step

    def __str__(self) -> str:
        return f"the loss is {self.loss} at step {self.step}; lower the learning rate"


def cosine(steps: int) -> Callable[[int], float]:
    """A factor on the learning rate that falls from 1 to 0 along half a cosine."""
    return lambda step: (1 + math.cos(math.pi * step / steps)) / 2


def adam(weights: Iterable[Any], learning_rate: float, *, captured: bool = False) -> torch.optim.Adam:
    """Adam for weights, or for groups of them. On CUDA it is fused, and with `captured` it needs no host."""
    given = list(weights)
    groups = [each["params"] if isinstance(each, dict) else [each] for each in given]
    on_cuda = all(weight.is_cuda for group in groups for weight in group)
    return torch.optim.Adam(given, learning_rate, fused=on_cuda or captured, capturable=on_cuda and captured)


def descend(
    optimiser: torch.optim.Optimizer,
    objective: Objective,
    *,
    steps: int,
    start: int = 0,
    draw: Callable[[int], Sequence[Any]] = lambda step: (step,),
    rate: Callable[[int], float] = lambda step: 1.0,
    clip: float | None = None,
    project: Callable[[], object] = lambda: None,
    after_step: Callable[[int, Tensor], object] = lambda step, loss: None,
    captured: bool = False,
) -> None:
    """Take the optimiser's steps `start` to `steps - 1`.

    Args:
        optimiser: holds the weights, and the learning rates of step 0.
        objective: called with what `draw` returns, which by default is the step's index.
        steps: the index after the last step.
        start: the first step, if a run is resumed.
        draw: gives a step's arguments, such as a batch.
        rate: gives a step's factor on the learning rates.
        clip: the greatest norm of a gradient.
        project: moves the weights in place after each update.
        after_step: called with the step's index and its loss, after the projection.
        captured: on CUDA, replay the objective, its gradient, the update and the projection as one graph.
            The optimiser must come from `adam(..., captured=True)`. `draw` must give tensors or operators
            of fixed shapes, which are copied to the device, and the objective must not read a value.

    Raises:
        LossNotFinite: before such a loss has changed a weight, or if `captured`, up to 100 steps later.

    >>> weight = torch.tensor(0.0, requires_grad=True)
    >>> descend(torch.optim.SGD([weight], 0.25), lambda step: (weight - 1) ** 2, steps=2)
    >>> weight.item()
    0.75
    """
    groups = optimiser.param_groups
    weights = [weight for group in groups for weight in group["params"]]
    initial_rates = [float(group["lr"]) for group in groups]

    def update(total: Tensor) -> None:
        total.backward()
        if clip is not None:
            nn.utils.clip_grad_norm_(weights, clip)
        optimiser.step()
        project()

    def evaluate(*arguments: Any) -> tuple[Tensor, Tensor]:
        optimiser.zero_grad()
        result = objective(*arguments)
        total, loss = result if isinstance(result, tuple) else (result, result)
        return total, loss.detach()

    def whole_step(*arguments: Any) -> Tensor:
        total, loss = evaluate(*arguments)
        update(total)
        return loss

    if captured:
        device = weights[0].device
        replay = CapturedStep(whole_step, device)
        for group in groups:
            group["lr"] = torch.zeros((), dtype=torch.float32, device=device)  # a graph would freeze a number
    unchecked: list[Tensor] = []
    for step in range(start, steps):
        for group, initial in zip(groups, initial_rates, strict=True):
            _set_rate(group, initial * rate(step))
        if captured:
            loss = replay(*draw(step))
            unchecked.append(loss)
            if len(unchecked) == _STEPS_BETWEEN_CHECKS or step == steps - 1:
                _check_finite(torch.stack(unchecked).tolist(), last_step=step)
                unchecked.clear()
        else:
            total, loss = evaluate(*draw(step))
            _check_finite([loss.item()], last_step=step)
            update(total)
        after_step(step, loss)


def _set_rate(group: dict[str, Any], learning_rate: float) -> None:
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(learning_rate)
    else:
        group["lr"] = learning_rate


def _check_finite(losses: list[float], *, last_step: int) -> None:
    for step, loss in enumerate(losses, start=last_step + 1 - len(losses)):
        if not math.isfinite(loss):
            raise LossNotFinite(loss, step)

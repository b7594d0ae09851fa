"""The loop of gradient steps that all training shares."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

Objective = Callable[..., Tensor | tuple[Tensor, Tensor]]
"""Gives the scalar to minimise, or that and the loss to report."""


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

    Raises:
        LossNotFinite: before such a loss has changed a weight.

    >>> weight = torch.tensor(0.0, requires_grad=True)
    >>> descend(torch.optim.SGD([weight], 0.25), lambda step: (weight - 1) ** 2, steps=2)
    >>> weight.item()
    0.75
    """
    groups = optimiser.param_groups
    weights = [weight for group in groups for weight in group["params"]]
    initial_rates = [group["lr"] for group in groups]
    for step in range(start, steps):
        for group, initial in zip(groups, initial_rates, strict=True):
            group["lr"] = initial * rate(step)
        optimiser.zero_grad()
        result = objective(*draw(step))
        total, loss = result if isinstance(result, tuple) else (result, result)
        if not loss.isfinite():
            raise LossNotFinite(loss.item(), step)
        total.backward()
        if clip is not None:
            nn.utils.clip_grad_norm_(weights, clip)
        optimiser.step()
        project()
        after_step(step, loss.detach())

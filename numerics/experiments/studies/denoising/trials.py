"""The denoisers, and the three things that a run does with one: train it, certify it, and deblur with it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.fft
import torch
from torch import Tensor, nn

import numerics
from nets.descent import cosine
from nets.regularisers import LipschitzBound
from numerics.experiments.comparison.protocol import LINEAR
from numerics.experiments.comparison.task import Examples, Model, Task, best_filter
from numerics.experiments.training import TrainingRun
from numerics.problems.deblurring import Blur

CONTRACTION = "contraction"
FREE = "unconstrained"
DEEP = "deeper, unconstrained"
TIKHONOV = "Tikhonov"
NOISE = 25 / 255
TARGET = 0.99
BATCH = 8
DEEP_WIDTHS = (1, 16, 16, 16, 1)
FILTER_REACH = 4
BLUR = Blur(width=1.6)
BLUR_NOISE = 0.02
WEIGHTS = (3, 10, 30, 100, 300)
"""Of the data against the prior. Every way to deblur tries them all."""
_EVERY_SIZE = (1, None, None)
_THRESHOLD = 1.3
"""In standard deviations of a coefficient's noise."""
_FIRST_GAIN = 0.95
"""Starts the network inside the target, so that the penalty has nothing to undo."""
_ADAM_MOMENTS = (0.9, 0.99)


@dataclass(frozen=True)
class DenoisingTrial:
    method: str
    side: int
    steps: int
    learning_rate: float = 0.0
    seed: int = 0


class _Residual(nn.Sequential):
    def forward(self, pictures: Tensor) -> Tensor:
        return pictures - super().forward(pictures)


@torch.no_grad()
def shrinkage_network(side: int) -> nn.Sequential:
    """Two convolutions that start as soft thresholding of the cosine transform of every window.

    The windows overhang the border, so they form a tight frame, and the Lipschitz constant is the gain.
    """
    basis = torch.tensor(scipy.fft.dct(np.eye(side), norm="ortho", axis=0))
    filters = torch.einsum("ay,bx->abyx", basis, basis).flatten(0, 1) / side
    threshold = _THRESHOLD * NOISE / side
    analysis = nn.Conv2d(1, side**2, side, padding=side - 1)
    synthesis = nn.Conv2d(side**2, 1, side)
    analysis.weight.copy_(filters[:, None])
    synthesis.weight.copy_(_FIRST_GAIN * filters.flip(1, 2))
    # The first filter takes the window's mean. Its bias lifts that clear of the threshold.
    analysis.get_parameter("bias").copy_(torch.arange(side**2) == 0)
    synthesis.get_parameter("bias").fill_(_FIRST_GAIN * (threshold - 1))
    return nn.Sequential(analysis, nn.Softshrink(threshold), synthesis)


def build(trial: DenoisingTrial) -> nn.Module:
    if trial.method == LINEAR:
        return nn.Conv2d(1, 1, 2 * FILTER_REACH + 1, padding=FILTER_REACH)
    if trial.method == DEEP:
        stages = [(nn.Conv2d(*widths, 3, padding=1), nn.ReLU()) for widths in pairwise(DEEP_WIDTHS)]
        return _Residual(*[layer for stage in stages for layer in stage][:-1])
    return shrinkage_network(trial.side)


def load(trial: DenoisingTrial, weights: dict[str, Tensor]) -> nn.Module:
    model = build(trial)
    model.load_state_dict(weights)
    return model.requires_grad_(False)


def train(trial: DenoisingTrial, task: Task, run: TrainingRun) -> dict[str, Any]:
    """A network sees fresh noise in every step. The linear filter is fitted by least squares."""
    model = build(trial).to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    clean = task.training.targets
    penalty = LipschitzBound(model, _EVERY_SIZE, target=TARGET) if trial.method == CONTRACTION else None

    def loss(step: int) -> Tensor:
        batch = clean[torch.randint(len(clean), (BATCH,))].to(run.device)
        error = task.loss(model(batch + NOISE * torch.randn_like(batch)), batch).mean()
        return error if penalty is None else error + penalty()

    if trial.method == LINEAR:
        inner = slice(FILTER_REACH, -FILTER_REACH)
        examples = Examples(task.training.inputs, clean[..., inner, inner], task.training.sources)
        model.load_state_dict(best_filter(examples).state_dict())
    else:
        optimiser = torch.optim.Adam(model.parameters(), trial.learning_rate, _ADAM_MOMENTS)
        trained = nn.ModuleList([model, penalty or nn.Identity()])
        run.fit(trained, optimiser, loss, steps=trial.steps, rate=cosine(trial.steps))
    if penalty is not None:
        _use_headroom(model, penalty)
    run.keep(model.state_dict())
    return {
        "validation": task.losses(model, task.validation, run.device).mean(),
        "psnr": psnr(task, model, task.test, run.device),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
    }


@torch.no_grad()
def _use_headroom(model: nn.Sequential, penalty: LipschitzBound) -> None:
    """Scale the output until the bound is the target. Training rests below it, which dims every picture."""
    gain = TARGET / penalty.log_bound().exp()
    for parameter in model[-1].parameters():
        parameter.mul_(gain)


def certify(trial: DenoisingTrial, seconds: float, run: TrainingRun) -> dict[str, float]:
    model = load(trial, run.parent)
    bracket = numerics.lipschitz(model, _EVERY_SIZE, seconds=seconds, reproducible=True)
    return {"lower": bracket.lower, "upper": bracket.upper}


def deblur(trial: DenoisingTrial, data: tuple[Task, int], run: TrainingRun) -> dict[str, Any]:
    """The PSNR at the weight that validates best, and the longest of the moves, relative to the first."""
    task, steps = data
    denoiser = None if trial.method == TIKHONOV else load(trial, run.parent).to(run.device)
    moves = []

    def solver(weight: float) -> Model:
        def solve(blurred: Tensor) -> Tensor:
            if denoiser is None:
                return BLUR.tikhonov(blurred, weight=weight)
            estimate, lengths = BLUR.plug_and_play(denoiser, blurred, weight=weight, steps=steps)
            moves.append((lengths / lengths[0]).amax(1))
            return estimate

        return solve

    losses = [task.losses(solver(weight), task.validation, run.device).mean() for weight in WEIGHTS]
    weight = WEIGHTS[np.nan_to_num(losses, nan=np.inf).argmin()]
    moves.clear()
    score = psnr(task, solver(weight), task.test, run.device)
    return {"weight": weight, "psnr": score, "moves": torch.stack(moves).amax(0) if moves else []}


def psnr(task: Task, model: Model, examples: Examples, device: torch.device | str = "cpu") -> list[float]:
    """In dB, for each picture, over its tiles."""
    return (-10 * np.log10(examples.picture_means(task.losses(model, examples, device)))).tolist()

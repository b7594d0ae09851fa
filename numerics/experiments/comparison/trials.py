"""Training one network with one regulariser."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

import nets
from nets import regularisers
from nets.regularisers.constraints import Constraint
from nets.regularisers.layers import layers_of
from nets.wave_ornn import Head
from numerics.experiments.comparison.task import Task
from numerics.experiments.skips import start_linear
from numerics.experiments.training import Diverged, TrainingRun

NONE = "none"
OURS = "Lipschitz bound"
SKIP = "linear skip"
"""The MLP beside a skip that starts from the best linear estimator. Its beta is the MLP's weight decay."""
_METHODS: dict[str, Callable[..., Any]] = {
    "weight decay": regularisers.WeightDecay,
    "Parseval": regularisers.Parseval,
    "Parseval, 30% of rows": partial(regularisers.Parseval, fraction=0.3),
    "SRIP": regularisers.SRIP,
    "spectral": regularisers.SpectralNorm,
    "WO": partial(regularisers.WeightOrthogonality, alpha=1),
    "WO, α = hw": regularisers.WeightOrthogonality,
    "JO": regularisers.JacobianOrthogonality,
    SKIP: lambda model, beta: regularisers.WeightDecay(model.mlp, beta=beta),
}
_CURVE_POINTS = 10
_ADAM_SECOND_MOMENT = 0.99
"""A memory of 100 steps. The usual 0.999 is longer than a quick run."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What every method shares. The learning rate halves every `halve_every` steps.

    The Lipschitz-bound penalty costs several steps, so it is added at every `bound_every`th step only, and
    multiplied by that number. Learning curves use `monitored` examples.
    """

    network: Literal["MLP", "MLP with a skip", "SRCNN"]
    widths: tuple[int, ...]
    optimiser: Literal["SGD", "Adam"]
    learning_rate: float
    momentum: float
    steps: int
    halve_every: int
    batch: int
    bound_every: int
    monitored: int

    def build(self) -> nn.Module:
        """A network with Glorot weights and zero biases. SRCNN's widths begin with its channels."""
        if self.network == "SRCNN":
            model: nn.Module = nets.SRCNN(self.widths[0], widths=(self.widths[1], self.widths[2]))
        else:
            model = nets.MLP(self.widths)
        for layer in layers_of(model):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))
        if self.network == "MLP with a skip":
            head = Head(self.widths)
            head.mlp.load_state_dict(model.state_dict())
            return head
        return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def load(self, weights: dict[str, Tensor]) -> nn.Module:
        model = self.build()
        model.load_state_dict(weights)
        return model.eval().requires_grad_(False)

    def __str__(self) -> str:
        momentum = f" with momentum {self.momentum}" if self.optimiser == "SGD" and self.momentum else ""
        return (
            f"{self.steps:,} steps of {self.optimiser}{momentum} on batches of {self.batch}, from Glorot "
            f"weights, with a learning rate of {self.learning_rate} that halves every {self.halve_every:,} "
            "steps"
        )


@dataclass(frozen=True)
class RegulariserTrial:
    """At one seed, all methods start from the same weights and see the same batches."""

    recipe: Recipe
    method: str
    beta: float
    seed: int


def train(trial: RegulariserTrial, task: Task, run: TrainingRun) -> dict[str, Any]:
    recipe = trial.recipe
    model = recipe.build()
    if isinstance(model, Head):
        start_linear(model, task.training.inputs, task.training.targets)
    model.to(run.device)
    inputs = task.training.inputs.to(run.device)
    targets = task.training.targets.to(run.device)
    regulariser = _regulariser(trial, model, inputs.shape[1:])
    penalty = regulariser if isinstance(regulariser, nn.Module) else None
    period = recipe.bound_every if trial.method == OURS else 1

    def loss(step: int) -> Tensor:
        epoch, position = divmod(step, max(1, len(inputs) // recipe.batch))
        first = position * recipe.batch
        batch = _order(len(inputs), trial.seed, epoch)[first : first + recipe.batch]
        value = task.loss(model(inputs[batch]), targets[batch]).mean()
        if penalty is not None and step % period == 0:
            value = value + period * penalty(inputs[batch])
        return value

    def monitor() -> dict[str, float]:
        parts = {"training": task.training, "validation": task.validation}
        return {
            name: task.losses(model, part.thinned(recipe.monitored), run.device).mean()
            for name, part in parts.items()
        }

    history = run.fit(
        nn.ModuleList([model, penalty or nn.Identity()]),
        _optimiser(recipe, model),
        loss,
        steps=recipe.steps,
        rate=lambda step: 0.5 ** (step // recipe.halve_every),
        after_step=lambda step: regulariser.step() if isinstance(regulariser, Constraint) else None,
        monitor=monitor,
        every=max(1, recipe.steps // _CURVE_POINTS),
    )
    validation = task.losses(model, task.validation, run.device).mean()
    if not math.isfinite(validation):
        raise Diverged("the validation loss is not finite")
    run.keep(model.state_dict())
    return {"validation": validation, "curve": {name: [row[name] for row in history] for name in history[0]}}


def _regulariser(
    trial: RegulariserTrial, model: nn.Module, input_shape: Sequence[int]
) -> nn.Module | Constraint | None:
    if trial.method == OURS:
        return regularisers.LipschitzBound(model, input_shape, beta=trial.beta)
    return None if trial.method == NONE else _METHODS[trial.method](model, beta=trial.beta)


def _optimiser(recipe: Recipe, model: nn.Module) -> torch.optim.Optimizer:
    if recipe.optimiser == "SGD":
        return torch.optim.SGD(model.parameters(), recipe.learning_rate, momentum=recipe.momentum)
    betas = (recipe.momentum, _ADAM_SECOND_MOMENT)
    # A fused step needs weights and moments in one layout, and a checkpoint does not keep a kernel's.
    return torch.optim.Adam(model.parameters(), recipe.learning_rate, betas, fused=recipe.network != "SRCNN")


@lru_cache(maxsize=1)
def _order(count: int, seed: int, epoch: int) -> Tensor:
    """An epoch's shuffle, which does not depend on the random numbers that a regulariser draws."""
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed * 1_000_003 + epoch))

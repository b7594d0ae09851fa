"""What is measured on a trained network. Each measurement is a run of its own, so none needs retraining."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import numerics
from nets.regularisers.layers import layers_of, watching
from numerics.experiments.comparison.task import Model, Task
from numerics.experiments.comparison.trials import Recipe
from numerics.experiments.training import TrainingRun

JACOBIAN_INPUTS = 4
_POWER_STEPS = 30
"""Any number gives a value from below, which is how the report labels it."""


@dataclass(frozen=True)
class Score:
    """The loss on every training and test example."""

    task: Task
    training: NDArray
    test: NDArray

    @classmethod
    def of(cls, model: Model, task: Task, device: torch.device | str = "cpu") -> "Score":
        return cls(task, task.losses(model, task.training, device), task.losses(model, task.test, device))

    @property
    def gap(self) -> float:
        """Test loss minus training loss. The paper's generalisation error is its absolute value."""
        return float(self.test.mean() - self.training.mean())

    @property
    def gap_error(self) -> float:
        """The standard error that the choice of pictures gives the gap, for a fixed network."""
        return math.hypot(
            self.task.test.standard_error(self.test), self.task.training.standard_error(self.training)
        )

    @cached_property
    def certificate(self) -> float:
        """A 95% upper bound on the expected loss of a new picture, if the test pictures are independent."""
        means = self.task.test.picture_means(self.test)
        return numerics.risk_bound(means.clip(max=self.task.loss_max), self.task.loss_max)


def score(recipe: Recipe, task: Task, run: TrainingRun) -> dict[str, float]:
    result = Score.of(recipe.load(run.parent).to(run.device), task, run.device)
    run.keep({"training": torch.from_numpy(result.training), "test": torch.from_numpy(result.test)})
    return {"training": result.training.mean(), "test": result.test.mean()}


@dataclass(frozen=True)
class Certification:
    recipe: Recipe
    seconds: float


def certify(config: Certification, inputs: Tensor, run: TrainingRun) -> dict[str, Any]:
    """The Lipschitz bracket, and the three products of Theorem 2, with layer Jacobians at `inputs`."""
    model = config.recipe.load(run.parent)
    bracket = numerics.lipschitz(model, tuple(inputs.shape[1:]), seconds=config.seconds, reproducible=True)
    values = {"lower": bracket.lower, "upper": bracket.upper, "method": bracket.method}
    if config.recipe.network == "MLP with a skip":  # the theorem is about chains of layers
        return values
    jacobians, frobenius = norm_products(model, inputs)
    spectral = math.prod(layer.upper for layer in bracket.layers)
    return values | {"jacobians": jacobians, "spectral": spectral, "frobenius": frobenius}


def norm_products(model: nn.Module, inputs: Tensor) -> tuple[float, float]:
    """Π ‖Jᵢ‖ at the worst of the inputs, from below, and Π ‖Wᵢ‖_F, for a ReLU chain without padding.

    The matrix of such a convolution holds its kernel once for each position of its output.
    """
    layers = layers_of(model)
    calls: list[tuple[Tensor, Tensor]] = []
    with torch.no_grad(), watching(layers, lambda layer, before, after: calls.append((before[0], after))):
        model(inputs)
    jacobians = torch.ones(len(inputs))
    frobenius = 1.0
    for layer, (before, after) in zip(layers, calls, strict=True):
        slopes = torch.ones_like(after) if layer is layers[-1] else after > 0
        jacobians *= _jacobian_norms(layer, before, slopes)
        frobenius *= float(layer.weight.detach().double().norm()) * math.sqrt(after[0, 0].numel())
    return float(jacobians.max()), frobenius


def _jacobian_norms(layer: nn.Module, inputs: Tensor, slopes: Tensor) -> Tensor:
    offset = layer(torch.zeros_like(inputs[:1]))
    vectors = torch.randn_like(inputs)
    for _ in range(_POWER_STEPS):
        vectors = nn.functional.normalize(vectors.flatten(1)).reshape(inputs.shape).requires_grad_()
        squares = (slopes * (layer(vectors) - offset)).square().flatten(1).sum(1)
        (vectors,) = torch.autograd.grad(squares.sum(), vectors)
    return squares.detach().sqrt()

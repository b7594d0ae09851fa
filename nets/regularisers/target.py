"""Holds the certifier's bound for a chain of layers at a target, by a weight that adapts."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nets.regularisers.chains import Stage
from nets.regularisers.computed import is_computed
from nets.regularisers.ellipsoids import Ellipsoids

# Training aims this share below the target, since the bound wavers from step to step.
HEADROOM = 0.03
# The weight grows by the factor e for each such excess of log K, but by at most e^`SWING` either way.
# A stiffer one kicks the weights, and Adam then takes smaller steps for the loss.
STIFFNESS = 0.2
SWING = 3
# Its level follows at this pace in each step, within this many powers of e of where it began.
PACE = 0.06
REACH = 25
# Before `project_` scales anything, the multipliers take this many steps to catch up with the weights.
SETTLING_STEPS = 40
# It ends this share below the target, for the rounding of single precision.
ROUNDING = 1e-4


class Target(nn.Module):
    """An augmented Lagrangian for log K <= log `value`, with the exponential penalty.

    Attributes:
        level: the logarithm of the weight at which the bound would rest.
    """

    level: Tensor

    def __init__(self, stages: Sequence[Stage], value: float) -> None:
        super().__init__()
        self.value = value
        self.last = stages[-1]
        runs: list[list[Stage]] = []
        for stage in stages:
            if runs and _joins(runs[-1][-1], stage):
                runs[-1].append(stage)
            else:
                runs.append([stage])
        self.runs = nn.ModuleList(map(Ellipsoids, runs))
        self.register_buffer("level", torch.zeros(()))

    @property
    def _runs(self) -> list[Ellipsoids]:
        return [run for run in self.runs if isinstance(run, Ellipsoids)]

    def forward(self) -> Tensor:
        steps = [run.step() for run in self._runs]
        soft, hard = (torch.stack(parts).sum() for parts in zip(*steps, strict=True))
        excess = (hard - math.log(self.value * (1 - HEADROOM))) / STIFFNESS
        swing = excess.clamp(-SWING, SWING).nan_to_num().to(self.level)
        weight = (self.level + swing).exp().to(soft)
        if torch.is_grad_enabled():
            self.level = (self.level + PACE * swing).clamp(-REACH, REACH)
        return weight * (STIFFNESS + soft - soft.detach())

    def log_bound(self) -> Tensor:
        return torch.stack([run.log_bound() for run in self._runs]).sum()

    @torch.no_grad()
    def project_(self) -> None:
        """Scale the last layer down, if the bound exceeds the target."""
        scaled = self.last.norm if self.last.norm and self.last.norm.affine else self.last.layer
        if is_computed(scaled):
            raise ValueError("the last layer computes its weight, so it cannot be scaled")
        with torch.enable_grad():
            for run, _ in itertools.product(self._runs, range(SETTLING_STEPS)):
                run.step()
        factor = self.value * (1 - ROUNDING) / float(self.log_bound().exp())
        scaled.weight.mul_(min(1.0, factor))


def _joins(first: Stage, second: Stage) -> bool:
    """Whether the two share their frequencies. Otherwise their bounds multiply."""
    are_alike = isinstance(first.layer, nn.Linear) == isinstance(second.layer, nn.Linear)
    share_a_grid = first.border == second.border and not first.resamples and not second.resamples
    return second.follows_on and are_alike and share_a_grid

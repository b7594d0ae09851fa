"""The data of the sparsity study, and one run: every method and α, side by side on one training set."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from nets import ORNN
from nets.ensemble import Ensemble, flatten
from nets.factors import project_
from numerics.experiments.recurrent import protocol
from numerics.experiments.training import TrainingRun
from numerics.problems import inversion, teacher
from numerics.risk import risk_bound

NONE = "no penalty"
EARLY = "early stopping"
DECAY = "weight decay"
PENALTY = "penalty R"
SPARSE = "a sparse target"
INVERSION = "matrix inversion"
WIDTH = 4
DEPTH = 4
NOISE = 0.03
"""The standard deviation of each entry of a target."""
NEGLIGIBLE = 1e-3
"""Adam leaves an unneeded vector jittering near zero. One that is shorter than this is set to zero."""
LOSS_MAX = (1 + math.sqrt(WIDTH)) ** 2
"""Outputs are clipped to [-1, 1], and targets lie in the unit ball."""
_LEARNING_RATE = 0.02
_LOOK_EVERY = 10
"""Steps between the validations of early stopping."""
Data = dict[str, tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class SparsityTrial:
    """The seed draws the `size` training pairs, and the initial weights that all methods share."""

    size: int
    alphas: tuple[float, ...]
    steps: int
    seed: int


def generate(target: str, counts: dict[str, int], seed: int) -> Data:
    sizes = list(counts.values())
    X, y = inversion.sample(sum(sizes), WIDTH, seed=seed, dtype=torch.float32)
    if target == SPARSE:
        y = teacher.sparse_network(WIDTH, DEPTH)(X)
    y = y + NOISE * torch.randn(y.shape, generator=torch.Generator().manual_seed(seed + 2**31))
    y = y / y.norm(dim=-1, keepdim=True).clamp(min=1)
    return dict(zip(counts, zip(X.split(sizes), y.split(sizes), strict=True), strict=True))


class _Members(nn.Module):
    """The weights of the networks, and those with which the first has validated best so far."""

    stopped: Tensor
    least: Tensor

    def __init__(self, start: Tensor, count: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(start.repeat(count, 1, 1))
        self.register_buffer("stopped", start[None].clone())
        self.register_buffer("least", start.new_tensor(math.inf))


def train(trial: SparsityTrial, data: Data, run: TrainingRun) -> dict[str, Any]:
    """Full-batch descent on the paper's loss (105), within Θ. Adam keeps the networks apart."""
    ensemble = Ensemble(ORNN(WIDTH, DEPTH, rank=WIDTH, truncation=1.0).to(run.device))
    rows = torch.randperm(len(data["training"][0]))[: trial.size]
    sets = data | {"training": (data["training"][0][rows], data["training"][1][rows])}
    sets = {name: (X.to(run.device), y.to(run.device)) for name, (X, y) in sets.items()}
    settings = [(NONE, 0.0), *product((DECAY, PENALTY), trial.alphas)]
    members = _Members(flatten(ensemble.net), len(settings))
    alphas = torch.tensor([alpha for _, alpha in settings], device=run.device)
    powers = torch.tensor([[2.0 if method == DECAY else 1.0] for method, _ in settings], device=run.device)

    def loss() -> Tensor:
        penalties = members.vectors.norm(dim=-1) ** powers @ ensemble.price
        return (ensemble.losses(members.vectors, *sets["training"]).mean(1) + alphas * penalties).sum()

    @torch.no_grad()
    def after_step(step: int) -> None:
        project_(members.vectors)
        if step % _LOOK_EVERY == 0:
            validation = ensemble.losses(members.vectors[:1], *sets["validation"]).mean()
            if validation < members.least:
                members.least.copy_(validation)
                members.stopped.copy_(members.vectors[:1])

    protocol.fit(
        run,
        members,
        loss,
        lambda step: (),
        steps=trial.steps,
        learning_rate=_LEARNING_RATE,
        after_step=after_step,
    )
    vectors = torch.cat([members.vectors.detach(), members.stopped])
    run.keep({"vectors": vectors})
    networks = [
        {"method": method, "alpha": alpha} | _measured(ensemble.network(member), sets)
        for (method, alpha), member in zip([*settings, (EARLY, 0.0)], vectors, strict=True)
    ]
    return {"networks": networks}


@torch.no_grad()
def _measured(net: ORNN, sets: Data) -> dict[str, Any]:
    net.factors[net.factor_norms() < NEGLIGIBLE] = 0
    losses = {name: Ensemble(net).losses(flatten(net)[None], X, y)[0] for name, (X, y) in sets.items()}
    means = {name: values.mean().item() for name, values in losses.items()}
    return means | {
        "gap": means["test"] - means["training"],
        "certified gap": risk_bound(losses["test"].cpu().double(), LOSS_MAX) - means["training"],
        "nonzero": net.count_nonzero(),
        "R": net.penalty(),
    }

"""One run of each method. Each returns its errors, and a few recovered speeds to plot."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nets import Toeplitz, WaveORNN
from nets.wave_ornn import Head
from numerics.experiments.recurrent import audit, protocol
from numerics.experiments.studies.wave.design import Data, noisy
from numerics.experiments.training import Run
from numerics.problems.wave import control, operators, reconstruction

UNTRAINED = "untrained iteration"
TIKHONOV = "tuned Tikhonov"
FROZEN = "frozen iteration + head"
MLP = "MLP"
ORNN = "trained ORNN"
DEPTH = 8
RANK = 2
HIDDEN = 256
SPEEDS = (0.4, 2.6)
BATCH = 128
REFINING_BATCH = 32
REFINING_RATE = 1e-4
FACTOR_BOOST = 30
"""Factors start near a saddle at zero, and need larger steps than the trained head to leave it."""
RADIUS = 0.5
"""Of the ball around I on which the trained ORNN is bounded."""
_TIKHONOV_ALPHAS = (0, 1e-7, 1e-6, 1e-5, 1e-4)
_SMOOTHING_CELLS = (0, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3)
_MEDIA_AT_ONCE = 64
Estimator = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class WaveTrial:
    method: str
    noise: float
    size: int = 0
    alpha: float = 0.0
    learning_rate: float = 0.0
    seed: int = 0


def network(data: Data, rank: int = RANK) -> WaveORNN:
    return WaveORNN(data.scale.n, DEPTH, rank, hidden=HIDDEN, speeds=SPEEDS)


def untrained(trial: WaveTrial, data: Data, run: Run) -> dict[str, Any]:
    return _scores(_in_batches(network(data, rank=0).to(run.device), run), trial, data)


def tikhonov(trial: WaveTrial, data: Data, run: Run) -> dict[str, Any]:
    """The direct solve, with the penalty and the smoothing that validate best."""
    columns, Z = data.held_out(trial.noise, trial.seed)["validation"]
    errors = {}
    for alpha in _TIKHONOV_ALPHAS:
        slowness = _slowness(columns, alpha)
        for cells in _SMOOTHING_CELLS:
            error = protocol.relative_errors(_speed(slowness, cells), Z).mean()
            errors[alpha, cells] = error.nan_to_num(math.inf).item()
    alpha, cells = min(errors, key=errors.__getitem__)
    scores = _scores(lambda columns: _speed(_slowness(columns, alpha), cells), trial, data)
    return scores | {"alpha": alpha, "cells": cells}


def regress(trial: WaveTrial, data: Data, run: Run) -> dict[str, Any]:
    """Fit log Z to the frozen iteration's output or, for the MLP, to the running sum of the data."""
    n = data.scale.n
    columns, Z = _training_set(trial, data)
    rows = torch.arange(data.scale.pool) % trial.size
    iteration = _in_batches(network(data, rank=0).to(run.device).features, run)
    features = iteration if trial.method == FROZEN else lambda columns: columns.cumsum(-1) - 1
    inputs = features(noisy(columns[rows], trial.noise))
    targets = Z[rows]
    head = Head([n // 2, HIDDEN, n // 2] if trial.method == FROZEN else [n, HIDDEN // 2, HIDDEN // 2, n // 2])
    with torch.no_grad():
        head.linear.weight.copy_(torch.linalg.lstsq(inputs.double(), targets.double().log()).solution.T)
    head = head.to(run.device)
    inputs = inputs.to(run.device)
    targets = targets.to(run.device)

    def draw(step: int) -> tuple[Tensor]:
        return (torch.randint(len(inputs), (BATCH,)),)

    def loss(batch: Tensor) -> Tensor:
        return protocol.relative_errors(head(inputs[batch]).exp(), targets[batch]).mean()

    protocol.fit(run, head, loss, draw, steps=data.scale.steps, learning_rate=trial.learning_rate)
    run.keep(head.cpu().state_dict())
    parameters = sum(parameter.numel() for parameter in head.parameters())
    return _scores(lambda c: head(features(c)).exp(), trial, data) | {"parameters": parameters}


def refine(trial: WaveTrial, data: Data, run: Run) -> dict[str, Any]:
    """Start from the frozen iteration's head, and train it together with the low-rank parts."""
    columns, Z = _training_set(trial, data)
    net = network(data).to(run.device)
    net.head.load_state_dict(run.parent)

    def draw(step: int) -> tuple[Tensor, Tensor]:
        batch = torch.randint(trial.size, (REFINING_BATCH,))
        return noisy(columns[batch], trial.noise), Z[batch]

    def loss(measured: Tensor, speeds: Tensor) -> Tensor:
        estimate = net(Toeplitz(measured.to(run.device)))
        misfit = protocol.relative_errors(estimate, speeds.to(run.device)).mean()
        return misfit + trial.alpha * net.penalty()

    protocol.fit(
        run, net, loss, draw, steps=data.scale.refining, learning_rate=REFINING_RATE, boost=FACTOR_BOOST
    )
    run.keep(net.state_dict())
    return _scores(_in_batches(net, run), trial, data) | {"rank": audit.rank(net.core), "R": net.penalty()}


def certify(trial: WaveTrial, data: Data, run: Run) -> dict[str, Any]:
    net = network(data)
    n = data.scale.n
    net.load_state_dict(run.parent)
    columns, Z = data.held_out(trial.noise, trial.seed)["test"]
    errors = protocol.relative_errors(_in_batches(net.to(run.device), run)(columns), Z)
    return audit.audit(
        net.window(n // 2), errors, center=torch.eye(n), radius=RADIUS, seconds=data.scale.seconds
    )


def _training_set(trial: WaveTrial, data: Data) -> tuple[Tensor, Tensor]:
    columns, Z = data.sets["training"]
    rows = torch.randperm(len(Z), generator=torch.Generator().manual_seed(trial.seed))[: trial.size]
    return columns[rows], Z[rows]


def _in_batches(function: Callable[[Toeplitz], Tensor], run: Run) -> Estimator:
    @torch.no_grad()
    def estimate(columns: Tensor) -> Tensor:
        batches = columns.split(_MEDIA_AT_ONCE)
        return torch.cat([function(Toeplitz(batch.to(run.device))).cpu() for batch in batches])

    return estimate


@torch.no_grad()
def _scores(estimate: Estimator, trial: WaveTrial, data: Data) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, (columns, Z) in data.held_out(trial.noise, trial.seed).items():
        recovered = estimate(columns)
        values |= {name: protocol.relative_errors(recovered, Z).mean(), f"{name} example": recovered[0]}
    return values


def _slowness(columns: Tensor, alpha: float) -> np.ndarray:
    """V' for each medium. Where noise has made K indefinite, the fallback is the constant medium."""
    dt = 2 / columns.shape[-1]
    K, ramp = operators.connecting(operators.toeplitz(columns.double().numpy()), 1.0)
    definite = np.linalg.eigvalsh(K)[:, 0] + alpha > 0
    slowness = np.ones(K.shape[:2])
    slowness[definite] = np.diff(control.tikhonov_volumes(K[definite], ramp, dt, alpha), prepend=0) / dt
    return slowness


def _speed(slowness: np.ndarray, cells: float) -> Tensor:
    return torch.tensor(1 / reconstruction.smooth(slowness, cells)).float()

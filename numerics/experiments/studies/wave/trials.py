"""One run of each method. Each returns its errors, and a recovered speed to plot."""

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
from numerics.experiments.skips import start_linear
from numerics.experiments.studies.wave.design import Case, Data, held_out, measured
from numerics.experiments.training import TrainingRun
from numerics.problems.sensing import best_linear
from numerics.problems.wave import control, operators, reconstruction

TIKHONOV = "tuned Tikhonov"
REGRESSION = "Tikhonov + regression"
DIRECT = "Tikhonov + head"
CALIBRATED = "calibrated Tikhonov + head"
FROZEN = "frozen iteration + head"
MLP = "MLP"
ORNN = "trained ORNN"
RANK = 8
HIDDEN = 256
SPEEDS = (0.5, 1.8)
"""The spectrum of C for the training media, to which a few Chebyshev steps are best fitted."""
DEEP = 8
DEEP_SPEEDS = (0.4, 2.6)
"""From `DEEP` layers on, the steps can afford to cover the stronger contrasts too."""
_HEAD_BATCH = 128
_OPERATOR_BATCH = 32
_TIKHONOV_ALPHAS = (0, 1e-7, 1e-6, 1e-5, 1e-4)
_SMOOTHING_CELLS = (0, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3)
_REGRESSION_ALPHA = 1e-7
"""Where a regression follows, Tikhonov's penalty only has to keep the solve stable."""
_LEAST_SLOWNESS = 0.05
_MEDIA_AT_ONCE = 64
Estimator = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class WaveTrial:
    """A head takes `steps` on a `pool` of noisy columns. An ORNN first takes `operator_steps` without it.

    `learning_rate` is the one that is tuned: the head's, unless `head_rate` is given.
    """

    method: str
    case: Case
    pool: int = 0
    steps: int = 0
    operator_steps: int = 0
    alpha: float = 0.0
    learning_rate: float = 0.0
    head_rate: float = 0.0
    seed: int = 0


def network(n: int, depth: int, rank: int = RANK) -> WaveORNN:
    return WaveORNN(n, depth, rank, hidden=HIDDEN, speeds=DEEP_SPEEDS if depth >= DEEP else SPEEDS)


def tikhonov(trial: WaveTrial, data: Data, run: TrainingRun) -> dict[str, Any]:
    """The direct solve, with the penalty and the smoothing that validate best."""
    columns, Z = held_out(data, trial.case, trial.seed)["validation"]
    errors = {}
    for alpha in _TIKHONOV_ALPHAS:
        slowness = _slowness(columns, alpha)
        for cells in _SMOOTHING_CELLS:
            error = protocol.relative_errors(_speed(slowness, cells), Z).mean()
            errors[alpha, cells] = error.nan_to_num(math.inf).item()
    alpha, cells = min(errors, key=errors.__getitem__)
    scores = _scores(lambda columns: _speed(_slowness(columns, alpha), cells), trial, data)
    return scores | {"alpha": alpha, "cells": cells}


def regress(trial: WaveTrial, data: Data, run: TrainingRun) -> dict[str, Any]:
    """Fit log Z to what a baseline makes of the data."""
    exact, _ = data["training"]
    n = exact.shape[-1]
    head = Head([n, HIDDEN // 2, HIDDEN // 2, n // 2] if trial.method == MLP else [n // 2, HIDDEN, n // 2])
    if trial.method == MLP:
        mean = measured(exact, trial.case).cumsum(-1).mean(0)
        return _fit_head(head, lambda columns: columns.cumsum(-1) - mean, trial, data, run)
    if trial.method == FROZEN:
        frozen = network(n, trial.case.depth, rank=0).to(run.device)
        return _fit_head(head, _in_batches(frozen.features, run), trial, data, run)
    if trial.method == CALIBRATED:
        calibration = best_linear(measured(exact, trial.case), exact)
        return _fit_head(head, lambda columns: _solved(calibration(columns)), trial, data, run)
    return _fit_head(head, _solved, trial, data, run)


def learn(trial: WaveTrial, data: Data, run: TrainingRun) -> dict[str, Any]:
    """Train the low-rank parts alone, and then the head. A head that comes first leaves them little to do."""
    exact, Z = data["training"]
    net = network(exact.shape[-1], trial.case.depth).to(run.device)

    def draw(step: int) -> tuple[Tensor, Tensor]:
        batch = torch.randint(len(Z), (_OPERATOR_BATCH,))
        return measured(exact[batch], trial.case), Z[batch]

    def loss(columns: Tensor, speeds: Tensor) -> Tensor:
        estimate = net.features(Toeplitz(columns.to(run.device))).exp()
        misfit = protocol.relative_errors(estimate, speeds.to(run.device)).mean()
        return misfit + trial.alpha * net.penalty() if trial.alpha else misfit

    protocol.fit(run, net.core, loss, draw, steps=trial.operator_steps, learning_rate=trial.learning_rate)
    values = _fit_head(net.head, _in_batches(net.features, run), trial, data, run)
    run.keep(net.state_dict())
    parameters = sum(parameter.numel() for parameter in net.parameters())
    return values | {"rank": audit.rank(net.core), "R": net.penalty(), "parameters": parameters}


def certify(config: tuple[WaveTrial, float], data: Data, run: TrainingRun) -> dict[str, Any]:
    """Bounds on a ball around the mean of the training data that holds those of every test medium."""
    trial, seconds = config
    exact, _ = data["training"]
    n = exact.shape[-1]
    net = network(n, trial.case.depth)
    net.load_state_dict(run.parent)
    columns, Z = held_out(data, trial.case, trial.seed)["test"]
    center = Toeplitz(measured(exact, trial.case).mean(0)).dense().double()
    distances = [
        torch.linalg.matrix_norm(Toeplitz(batch).dense().double() - center, 2).max().item()
        for batch in columns.split(_MEDIA_AT_ONCE)
    ]
    radius = math.ceil(100 * max(distances)) / 100
    errors = protocol.relative_errors(_in_batches(net.to(run.device), run)(columns), Z)
    bounds = audit.audit(net.window(n // 2), errors, center=center, radius=radius, seconds=seconds)
    return bounds | {"radius": radius}


def _fit_head(
    head: Head, features: Estimator, trial: WaveTrial, data: Data, run: TrainingRun
) -> dict[str, Any]:
    """Start from least squares, which is all that a trial without steps does. All methods get one pool."""
    exact, Z = data["training"]
    rows = torch.arange(trial.pool) % len(Z)
    generator = torch.Generator().manual_seed(trial.seed + 2**30)
    inputs = features(measured(exact[rows], trial.case, generator))
    targets = Z[rows]
    start_linear(head, inputs, targets.log())
    head.to(run.device)
    inputs = inputs.to(run.device)
    targets = targets.to(run.device)

    def draw(step: int) -> tuple[Tensor]:
        return (torch.randint(len(inputs), (_HEAD_BATCH,)),)

    def loss(batch: Tensor) -> Tensor:
        return protocol.relative_errors(head(inputs[batch]).exp(), targets[batch]).mean()

    if trial.steps:
        rate = trial.head_rate or trial.learning_rate
        protocol.fit(run, head, loss, draw, steps=trial.steps, learning_rate=rate)
    scores = _scores(lambda columns: head(features(columns).to(run.device)).exp().cpu(), trial, data)
    return scores | {"parameters": sum(parameter.numel() for parameter in head.parameters())}


def _in_batches(function: Callable[[Toeplitz], Tensor], run: TrainingRun) -> Estimator:
    @torch.no_grad()
    def estimate(columns: Tensor) -> Tensor:
        batches = columns.split(_MEDIA_AT_ONCE)
        return torch.cat([function(Toeplitz(batch.to(run.device))).cpu() for batch in batches])

    return estimate


@torch.no_grad()
def _scores(estimate: Estimator, trial: WaveTrial, data: Data) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, (columns, Z) in held_out(data, trial.case, trial.seed).items():
        recovered = estimate(columns)
        values[name] = protocol.relative_errors(recovered, Z).mean()
        if name == "test":
            values["example"] = recovered[0]
    return values


def _solved(columns: Tensor) -> Tensor:
    """log Z by the direct solve."""
    batches = [_slowness(batch, _REGRESSION_ALPHA) for batch in columns.split(_MEDIA_AT_ONCE)]
    return -torch.tensor(np.concatenate(batches)).float().clamp(min=_LEAST_SLOWNESS).log()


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

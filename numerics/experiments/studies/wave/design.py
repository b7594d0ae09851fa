"""The cases and sizes of the wave study, and its data."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numerics.experiments import progress
from numerics.experiments.scale import Scale
from numerics.experiments.sweeps import StoredRun
from numerics.problems.wave import distortions, media

CONTRAST = 0.3
"""The greatest height of a bump in log Z. The set "strong" has twice that."""
GHOST_HEIGHT = -0.5
GHOST_ONE_IN = 10
"""The second impulse comes after this fraction of the recording."""
ATTENUATION = 1.0
_MEDIA_AT_ONCE = 2000


class Physics(StrEnum):
    """What the measurement does to the data. No method is told."""

    EXACT = "exact physics"
    WAVELET = "unknown wavelet"
    LOSSY = "attenuation"


@dataclass(frozen=True)
class Case:
    physics: Physics
    noise: float
    depth: int

    def __str__(self) -> str:
        return f"{self.physics}, {100 * self.noise:g}% noise, {self.depth} layers"


Results = dict[Case, dict[str, list[StoredRun[Any]]]]
"""For each case and method, one run for each seed."""


@dataclass(frozen=True, kw_only=True)
class WaveScale:
    """The sizes of the study.

    Attributes:
        cases: the last one also gets the penalties `alphas`, each with a bracket of `seconds`.
        training, held_out: the numbers of media for training, and in each other set.
        steps, rates: those of a head, on a `pool` of noisy copies of the training media.
        operator_steps, operator_rates: those of an ORNN's learned parts.
    """

    n: int
    cases: tuple[Case, ...]
    training: int
    held_out: int
    pool: int
    steps: int
    rates: tuple[float, ...]
    operator_steps: int
    operator_rates: tuple[float, ...]
    alphas: tuple[float, ...]
    seeds: int
    seconds: float


_CASES = (
    Case(Physics.EXACT, noise=0.1, depth=8),
    Case(Physics.EXACT, noise=0.01, depth=8),
    Case(Physics.EXACT, noise=0.001, depth=4),
    Case(Physics.EXACT, noise=0.001, depth=2),
    Case(Physics.LOSSY, noise=0.001, depth=4),
    Case(Physics.WAVELET, noise=0.01, depth=4),
    Case(Physics.WAVELET, noise=0.001, depth=4),
)
SCALES: dict[str, WaveScale] = {
    Scale.QUICK: WaveScale(
        n=32,
        cases=_CASES[::3],
        training=400,
        held_out=200,
        pool=2000,
        steps=200,
        rates=(5e-3,),
        operator_steps=200,
        operator_rates=(1e-2,),
        alphas=(0, 1e-4),
        seeds=2,
        seconds=2,
    ),
    Scale.CPU: WaveScale(
        n=64,
        cases=(*_CASES[1:5], _CASES[-1]),
        training=2000,
        held_out=1000,
        pool=10_000,
        steps=2000,
        rates=(2e-3, 8e-3),
        operator_steps=2000,
        operator_rates=(1e-4, 1e-2),
        alphas=(0, 1e-5, 1e-4),
        seeds=3,
        seconds=15,
    ),
    Scale.PAPER: WaveScale(
        n=128,
        cases=_CASES,
        training=20_000,
        held_out=5000,
        pool=400_000,
        steps=40_000,
        rates=(1e-4, 4e-4, 2e-3, 1e-2),
        operator_steps=40_000,
        operator_rates=(1e-4, 1e-3, 1e-2),
        alphas=(0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3),
        seeds=3,
        seconds=600,
    ),
}
Data = dict[str, tuple[Tensor, Tensor]]
"""First columns of the exact X, and speeds, for the sets "training", "validation", "test" and "strong"."""


def generate(scale: WaveScale, seed: int, *, shown: bool = False) -> Data:
    random = np.random.default_rng(seed)
    counts = {"training": scale.training} | dict.fromkeys(("validation", "test", "strong"), scale.held_out)
    parts = [
        (name, min(_MEDIA_AT_ONCE, count - start))
        for name, count in counts.items()
        for start in range(0, count, _MEDIA_AT_ONCE)
    ]
    drawn: dict[str, list[Any]] = {name: [] for name in counts}
    for name, count in progress.tracked("Simulating media", parts, enabled=shown):
        contrast = 2 * CONTRAST if name == "strong" else CONTRAST
        drawn[name].append(media.sample(count, scale.n, contrast=contrast, random=random))
    data = {}
    for name, batches in drawn.items():
        columns, Z = (torch.tensor(np.concatenate(part)).float() for part in zip(*batches, strict=True))
        data[name] = columns, Z
    return data


def measured(columns: Tensor, case: Case, generator: torch.Generator | None = None) -> Tensor:
    """Distort the columns, and add white noise whose mean length is `case.noise` times that of each."""
    if case.physics == Physics.WAVELET:
        delay = columns.shape[-1] // GHOST_ONE_IN
        columns = torch.tensor(distortions.ghost(columns.numpy(), delay=delay, height=GHOST_HEIGHT))
    if case.physics == Physics.LOSSY:
        columns = torch.tensor(distortions.attenuated(columns.numpy(), rate=ATTENUATION)).float()
    size = case.noise * columns.square().mean(-1, keepdim=True).sqrt()
    return columns + size * torch.randn(columns.shape, generator=generator)


def held_out(data: Data, case: Case, seed: int) -> Data:
    """The sets besides "training" as they are measured, with noise that is the same for every method."""
    generator = torch.Generator().manual_seed(seed + 2**31)  # apart from the stream that training draws
    return {
        name: (measured(columns, case, generator), Z)
        for name, (columns, Z) in data.items()
        if name != "training"
    }

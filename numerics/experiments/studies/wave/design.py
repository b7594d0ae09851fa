"""The sizes of the wave study, and its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numerics.experiments.scale import Scale
from numerics.experiments.sweeps import StoredRun
from numerics.problems.wave import media

CONTRAST = 0.3
"""The greatest height of a bump in log Z. The set "strong" has twice that."""


@dataclass(frozen=True)
class Condition:
    noise: float
    size: int

    def __str__(self) -> str:
        return f"{self.noise:.0%} noise and {self.size:,} media"


Results = dict[tuple[str, Condition], list[StoredRun[Any]]]


@dataclass(frozen=True, kw_only=True)
class WaveScale:
    """Heads take `steps` on a `pool` of noisy copies of the training media; an ORNN takes `refining` more."""

    n: int
    noises: tuple[float, ...]
    sizes: tuple[int, ...]
    held_out: int
    pool: int
    steps: int
    refining: int
    rates: tuple[float, ...]
    alphas: tuple[float, ...]
    seeds: int
    seconds: float

    @property
    def by_noise(self) -> list[Condition]:
        return [Condition(noise, self.sizes[-1]) for noise in self.noises]

    @property
    def by_size(self) -> list[Condition]:
        return [Condition(self.noises[0], size) for size in self.sizes]

    @property
    def conditions(self) -> list[Condition]:
        return list(dict.fromkeys(self.by_noise + self.by_size))

    @property
    def audited(self) -> Condition:
        return self.by_noise[0]


SCALES: dict[str, WaveScale] = {
    Scale.QUICK: WaveScale(
        n=32,
        noises=(0.01, 0.1),
        sizes=(100, 400),
        held_out=200,
        pool=2000,
        steps=200,
        refining=20,
        rates=(5e-3,),
        alphas=(0, 1e-5, 1e-3),
        seeds=2,
        seconds=2,
    ),
    Scale.CPU: WaveScale(
        n=64,
        noises=(0.01, 0.03, 0.1),
        sizes=(125, 500, 2000),
        held_out=1000,
        pool=20_000,
        steps=2000,
        refining=250,
        rates=(4e-4, 2e-3, 1e-2),
        alphas=(0, 1e-6, 1e-5, 1e-4, 1e-3),
        seeds=3,
        seconds=30,
    ),
    Scale.PAPER: WaveScale(
        n=128,
        noises=(0.01, 0.03, 0.1),
        sizes=(200, 2000, 20_000),
        held_out=5000,
        pool=400_000,
        steps=40_000,
        refining=5000,
        rates=(1e-4, 4e-4, 2e-3, 1e-2),
        alphas=(0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3),
        seeds=3,
        seconds=600,
    ),
}


@dataclass(frozen=True)
class Data:
    """Noise-free first columns and speeds, for the sets "training", "validation", "test" and "strong"."""

    scale: WaveScale
    sets: dict[str, tuple[Tensor, Tensor]]

    def held_out(self, noise: float, seed: int) -> dict[str, tuple[Tensor, Tensor]]:
        """The other three sets with noise, which is the same for every method."""
        generator = torch.Generator().manual_seed(seed + 2**31)  # apart from the stream that training draws
        return {
            name: (noisy(columns, noise, generator), Z)
            for name, (columns, Z) in self.sets.items()
            if name != "training"
        }


def generate(scale: WaveScale, seed: int) -> Data:
    random = np.random.default_rng(seed)
    sets = {}
    for name in ("training", "validation", "test", "strong"):
        count = scale.sizes[-1] if name == "training" else scale.held_out
        contrast = 2 * CONTRAST if name == "strong" else CONTRAST
        columns, Z = media.sample(count, scale.n, contrast=contrast, random=random)
        sets[name] = torch.tensor(columns).float(), torch.tensor(Z).float()
    return Data(scale, sets)


def noisy(columns: Tensor, level: float, generator: torch.Generator | None = None) -> Tensor:
    """Add white noise whose root-mean-square length is `level` times that of each column."""
    scale = level * columns.square().mean(-1, keepdim=True).sqrt()
    return columns + scale * torch.randn(columns.shape, generator=generator)

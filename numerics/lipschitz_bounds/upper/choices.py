"""Sweeps with multipliers that take no search: given ones, and a fixed rule. Any choice is sound or fails."""

from collections.abc import Callable, Generator
from functools import partial

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, diagonal
from numerics.lipschitz_bounds.core.work import PIECE_ENTRIES
from numerics.lipschitz_bounds.upper.chains import Chain
from numerics.lipschitz_bounds.upper.ellipsoid import Choice, sweep

# Sees the numbers of some frequencies, and at one stage their r K_zz r and the multipliers.
Observer = Callable[[Tensor, Tensor, Tensor], None]

# The multiple of the least valid multipliers that serves where only one is tried. 1 would leave no room.
PLAIN_FACTOR = 1.5
# Steps of power iteration for the least valid multiple. What they miss, the factor makes up for.
POWER_STEPS = 24
# The share of a fixed vector in their start, which keeps it from lying in one invariant subspace.
STIR = 0.1
# A narrower sector gains nothing that rounding would not take back.
MAX_NARROWNESS = 1e6


def given(chain: Chain, multipliers: Tensor) -> Choice:
    """The choice of exactly these multipliers, laid end to end along the last axis."""
    parts = multipliers.split(chain.sizes, -1) if chain.sizes else ()
    return lambda stage, _: parts[stage]


def scaled(factor: float = PLAIN_FACTOR, *, balanced: bool = True) -> Choice:
    """`factor` times the least valid multiple of the identity, or of the neurons' own spreads if `balanced`.

    Twice the identity's is ECLipsE-Fast.
    """

    def choose(_: int, block: Tensor) -> Tensor:
        spread = diagonal(block).amax(0) + FLOOR**2
        weights = spread if balanced else (spread > 2 * FLOOR**2) * spread.max() + FLOOR**2
        return factor * weights * loads(block, weights, POWER_STEPS).max().clamp_min(1)

    return choose


def narrowness(chain: Chain) -> list[Tensor]:
    """|c| / r for each sector; 0 where it is a single slope."""
    return [
        (centre.abs() / radius).nan_to_num(0, 0).clamp_max(MAX_NARROWNESS) for centre, radius in chain.sectors
    ]


def for_narrow_sectors(chain: Chain) -> Choice:
    """`scaled` loses a fixed factor at a sector, however narrow.

    One neuron alone is best served by r (|c| + r) K.
    """
    ratios = narrowness(chain)

    def choose(stage: int, block: Tensor) -> Tensor:
        spread = diagonal(block).amax(0) + FLOOR**2
        load = loads(block, spread, POWER_STEPS).max().clamp_min(1)
        return spread * (PLAIN_FACTOR * load + load.sqrt() * ratios[stage])

    return choose


def loads(blocks: Tensor, multipliers: Tensor, steps: int) -> Tensor:
    """Estimates (batch,) of the least multiple of `multipliers` that is valid for each of `blocks`."""
    root = multipliers.rsqrt()
    matrices = blocks * root[:, None] * root
    heaviest = diagonal(matrices).nan_to_num().argmax(1)
    probe = matrices[torch.arange(len(matrices)), :, heaviest, None]
    probe = probe + STIR * torch.arange(probe.shape[1]).cos()[:, None]
    for _ in range(steps):
        probe = matrices @ (probe / torch.linalg.vector_norm(probe, dim=1, keepdim=True))
    return torch.linalg.vector_norm(probe, dim=(1, 2)).nan_to_num()


def verify(
    chain: Chain, multipliers: Tensor, observe: Observer | None = None
) -> Generator[float, None, Tensor]:
    """Upper bounds at every frequency, infinite where the multipliers are not valid."""
    if multipliers.shape != (sum(chain.sizes),):
        raise ValueError(f"a chain has {sum(chain.sizes)} multipliers, not {tuple(multipliers.shape)}")
    choose = given(chain, multipliers)

    def observed(numbers: Tensor, stage: int, block: Tensor) -> Tensor:
        if observe:
            observe(numbers, block, choose(stage, block))
        return choose(stage, block)

    widest = max(link.size for link in chain.links)
    bounds = []
    for numbers in torch.arange(len(chain.frequencies)).split(max(1, PIECE_ENTRIES // widest**2)):
        yield chain.setup_flops(len(numbers)) + chain.flops(len(numbers))
        bounds.append(sweep(chain.maps(numbers), chain.sectors, partial(observed, numbers)).bounds())
    return torch.cat(bounds)

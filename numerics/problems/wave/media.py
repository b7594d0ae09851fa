"""Random media, for learning the inverse map."""

import numpy as np

from numerics.problems.wave.forward import first_columns
from numerics.problems.wave.grid import Array, midpoints

_BUMPS = 3
_CENTRES = (0.2, 0.9)
_WIDTHS = (0.04, 0.12)
_LAYERS_PER_CELL = 8
_MEDIA_AT_ONCE = 128
"""Keeps the waves of one batch in the cache."""


def sample(count: int, n: int, *, contrast: float, random: np.random.Generator) -> tuple[Array, Array]:
    """First columns of X (count, n), and the speeds Z (count, n/2) as harmonic means over cells of [0, T].

    log Z is a sum of three Gaussian bumps in travel time. Heights are uniform on ±contrast, centres on
    [0.2 T, 0.9 T] and widths on [0.04 T, 0.12 T]. The medium has eight layers in each cell.
    """
    shape = (_BUMPS, count, 1)
    heights = random.uniform(-contrast, contrast, shape)
    centres = random.uniform(*_CENTRES, shape)
    widths = random.uniform(*_WIDTHS, shape)
    times = midpoints(_LAYERS_PER_CELL * n // 2, 1.0)
    bumps = heights * np.exp(-(((times - centres) / widths) ** 2))
    Z = np.exp(bumps.sum(0))
    batches = np.split(Z, range(_MEDIA_AT_ONCE, count, _MEDIA_AT_ONCE))
    columns = np.concatenate([first_columns(batch, n) for batch in batches])
    slowness = (1 / Z).reshape(count, n // 2, -1).mean(-1)
    return columns, 1 / slowness

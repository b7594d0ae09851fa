"""Ways in which measured data differ from X. Each maps first columns (*batch, n) on [0, 2T] to others."""

import numpy as np

from numerics.problems.wave.grid import Array


def ghost(columns: Array, *, delay: int, height: float) -> Array:
    """The source's wavelet is an impulse, followed after `delay` boxes by a second one of this height."""
    measured = columns.copy()
    measured[..., delay:] += height * columns[..., : columns.shape[-1] - delay]
    return measured


def attenuated(columns: Array, *, rate: float) -> Array:
    """An echo that returns at the time t is weaker by exp(-rate·t/T), as in a uniformly lossy medium."""
    n = columns.shape[-1]
    return columns * np.exp(-rate * 2 * np.arange(n) / n)

"""A leapfrog solver in x and t. It shares no method with `forward`, and it sees the interior."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from numerics.problems.wave.forward import Speed, sample_speed
from numerics.problems.wave.grid import Array

_COURANT = 0.9
"""Leapfrog is stable while a wave crosses at most one cell in a step."""


@dataclass(frozen=True)
class WaveField:
    """The state u(x, duration), and the trace u(0, t)."""

    x: Array
    speed: Array
    state: Array
    t: Array
    trace: Array

    def inner(self, other: Array | float) -> float:
        """The product (288) of the state with another function of x: ∫ u·other / c² dx."""
        return float(np.trapezoid(self.state * other / self.speed**2, self.x))


def solve(
    speed: Speed, source: Callable[[Array], Array], duration: float, *, depth: float, cells: int
) -> WaveField:
    """Solve u_tt = c² u_xx from rest with -u_x(0, t) = source(t) and u(depth, t) = 0, to second order."""
    x, dx = np.linspace(0, depth, cells + 1, retstep=True)
    c = sample_speed(speed, x)
    steps = math.ceil(duration * c.max() / (_COURANT * dx))
    t, dt = np.linspace(0, duration, steps + 1, retstep=True)
    courant = (c[:-1] * dt / dx) ** 2
    flux = np.array(source(t[:-1]), dtype=np.float64)
    flux[0] /= 2  # the first step starts from rest, and covers half a time cell
    u = np.zeros(cells + 1)
    change = np.zeros(cells)
    trace = np.zeros_like(t)
    for step, inflow in enumerate(flux, start=1):
        ghost = u[1] + 2 * dx * inflow
        change += courant * np.diff(u, 2, prepend=ghost)
        u[:-1] += change
        trace[step] = u[0]
    return WaveField(x, c, u, t, trace)

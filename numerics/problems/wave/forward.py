"""The direct map (285), by exact scattering in a stack of thin layers of equal travel time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from numerics.problems.wave.grid import Array, midpoints, time_step
from numerics.problems.wave.operators import toeplitz

Speed = Callable[[Array], ArrayLike]

_PATH_STEPS = 512
"""The solver takes at least this many steps, or one for each layer, so as not to step over a thin feature."""


def response(speed: Speed, n: int, T: float, *, refinement: int = 8) -> Array:
    """The data X of (283), a lower-triangular Toeplitz matrix (n, n). Constant speed c gives c·I.

    Args:
        speed: c(x) for an array of positions x ≥ 0.
        n: the even number of boxes on [0, 2T].
        T: waves sound the medium down to this travel time.
        refinement: the medium has n·refinement layers. The error falls with the square of that number.

    >>> response(lambda x: 2.0, 2, 1.0).tolist()
    [[2.0, 0.0], [0.0, 2.0]]
    """
    time_step(n, T)
    if not isinstance(refinement, int) or refinement < 1:
        raise ValueError(f"refinement must be a positive integer, got {refinement!r}")
    return toeplitz(first_columns(in_travel_time(speed, midpoints(n * refinement, T), T), n))


def first_columns(Z: ArrayLike, n: int) -> Array:
    """First columns (*batch, n) of X for layers of speed Z (*batch, layers), where n divides layers.

    Args:
        Z: the speed in each layer, from the surface down. The layers have equal travel times.
        n: the even number of boxes.

    >>> first_columns([1.0, 3.0], 2).tolist()
    [1.0, 1.0]
    """
    speeds = np.atleast_1d(np.asarray(Z, dtype=np.float64))
    time_step(n, 1.0)
    if speeds.shape[-1] % n or not speeds.size:
        raise ValueError(f"the number of layers must be a multiple of n = {n}; Z has shape {speeds.shape}")
    if not (np.isfinite(speeds) & (speeds > 0)).all():
        raise ValueError(
            f"the speed must be positive and finite, but Z ranges from {speeds.min()} to {speeds.max()}"
        )
    echoes = _echoes(np.ascontiguousarray(np.moveaxis(speeds, -1, 0)))
    # An echo between two box edges is shared between them, in proportion to how near it is.
    boxes = np.moveaxis(echoes, 0, -1).reshape(*speeds.shape[:-1], n, -1)
    late = np.arange(boxes.shape[-1]) / boxes.shape[-1]
    columns = boxes @ (1 - late)
    columns[..., 1:] += (boxes @ late)[..., :-1]
    return columns


def in_travel_time(speed: Speed, times: Array, T: float) -> Array:
    """Z(s) = c(χ(s)) at increasing `times` in [0, T], where χ' = c(χ) and χ(0) = 0."""
    if not callable(speed):
        raise ValueError(
            f"speed must be a function of x, such as lambda x: 1 + x; got {type(speed).__name__}"
        )
    # The path only creeps towards a zero of c, so look ahead of it as well.
    sample_speed(speed, np.linspace(0, T * sample_speed(speed, np.zeros(1))[0], len(times) + 1))
    path = solve_ivp(
        lambda _, x: sample_speed(speed, np.abs(x)),
        (0, T),
        [0.0],
        t_eval=times,
        rtol=1e-11,
        atol=1e-13,
        max_step=T / min(len(times), _PATH_STEPS),
    )
    if not path.success:
        raise ValueError(
            f"the speed grows so fast that waves reach infinity before T = {T}; take a smaller T"
        )
    return sample_speed(speed, path.y[0])


def sample_speed(speed: Speed, x: Array) -> Array:
    """c(x), refused unless it is positive and finite."""
    values = np.asarray(speed(x), dtype=np.float64)
    if values.shape not in ((), x.shape):
        raise ValueError(f"speed must return one value per position: shape {x.shape} gave {values.shape}")
    values = np.broadcast_to(values, x.shape)
    if (bad := ~(np.isfinite(values) & (values > 0))).any():
        raise ValueError(
            f"the speed must be positive and finite, but c({x[bad][0]:.6g}) = {values[bad][0]:.6g}"
        )
    return values


def _echoes(Z: Array) -> Array:
    """The surface's response to an impulse, one sample per round trip through a layer; axis 0 is depth."""
    layers = len(Z)
    reflection = (Z[1:] - Z[:-1]) / (Z[1:] + Z[:-1])
    down, up, echoes = np.zeros((3, *Z.shape))
    down[0] = echoes[0] = Z[0]
    for step in range(2 * layers - 2):
        # Waves meet every other interface, and matter only where their echo can still return.
        first = step % 2
        last = min(step, 2 * layers - 4 - step)
        above = slice(first, last + 1, 2)
        below = slice(first + 1, last + 2, 2)
        scattered = reflection[above] * (down[above] - up[below])
        down[below] = down[above] + scattered
        up[above] = up[below] + scattered
        if step % 2:
            down[0] = up[0]
            echoes[(step + 1) // 2] = 2 * up[0]
    return echoes

"""Proposition 4.4 on a problem whose posterior mean is known, as the depth grows."""

from collections.abc import Iterator

import sympy
import torch
from torch import Tensor

from nets import ORNN
from nets.proximal import minimise
from numerics import strategies
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.learning.standing_quantities import random_starts
from numerics.probes.placement import on_device
from numerics.probing import Case, Run, probe, study
from theory.claim import Values
from theory.papers.ornn.claims import bayes_estimator as claims

SPREAD = 0.2
"""The width of the noise: enough for the two signals to overlap."""
GRID = 40
"""Points per unit of length."""


def two_signals() -> tuple[Tensor, Tensor, Tensor]:
    """Measurements M, targets y and their probabilities, for X = ±1/4 and y = 4X.

    The noise lies on a grid in [-1/2, 1/2], with Gaussian weights.
    """
    steps = torch.arange(-GRID // 2, GRID // 2 + 1, dtype=torch.float64)
    y = torch.cat([-torch.ones_like(steps), torch.ones_like(steps)])
    weights = torch.exp(-((steps / GRID / SPREAD) ** 2) / 2).repeat(2)
    M = (y * GRID / 4 + steps.repeat(2)) / GRID  # in whole steps, so that equal measurements are equal floats
    return M, y, weights / weights.sum()


def posterior_mean(M: Tensor) -> Tensor:
    """By Bayes' rule where both signals can give M. Beyond ±1/4 only one can."""
    return torch.where(M.abs() <= 1 / 4, torch.tanh(M / (4 * SPREAD**2)), M.sign())


def _deepen(net: ORNN, count: int, seed: int) -> list[ORNN]:
    """`net` with one more layer that passes its input on: exactly in the first copy, roughly in the rest."""
    deeper = ORNN(1, net.depth + 1, rank=1, level=net.level, fixed={}, truncation=1.0, dtype=torch.float64)
    starts = random_starts(deeper, count, seed)
    with torch.no_grad():
        starts[0].factors[-1] = 0
        starts[0].biases[-1] = 0
        for start in starts:
            start.factors[:-1] = net.factors
            start.biases[:-1] = net.biases
            start.factors[-1, 0, 0] = 1
    return starts


def _distances(output: Tensor) -> dict[sympy.Expr, float]:
    """The L² distances between a network's output on `two_signals`, the posterior mean and the target."""
    M, y, weights = two_signals()
    bayes = posterior_mean(M)
    differences = {claims.distance: output - bayes, claims.error: output - y, claims.bayes_error: bayes - y}
    return {name: (weights @ values.square()).sqrt().item() for name, values in differences.items()}


@probe(claims.eq_164, over=strategies.ornns(n=(1, 1), depth=(1, 3), level=(1, 3)), examples=(10, 100))
def projected_networks(net: ORNN) -> Values:
    M, _, _ = two_signals()
    net.truncation = 1.0
    return _distances(net(M[:, None, None]).detach()[:, 0])


@study(claims.proposition_4_4, claims.eq_164)
def approach_to_the_posterior_mean(run: Run) -> Iterator[Case | Exhibit]:
    M, y, weights = two_signals()
    X = M[:, None, None]
    bayes = posterior_mean(M)

    depths = range(1, run.size(4, 7))
    count = 12
    first = ORNN(1, 1, rank=1, level=3, fixed={}, truncation=1.0, dtype=torch.float64)
    starts = random_starts(first, count, run.seed)
    distances = []
    curves = []
    order = M.argsort()
    for depth in depths:
        fits = on_device(
            run, minimise, starts, X, y[:, None], alpha=0, weights=weights[None], steps=run.size(60, 250)
        )
        net = fits.network(int(fits.loss.argmin()))
        output = net(X).detach()[:, 0]
        values = _distances(output)
        distances.append(values[claims.distance])
        yield Case(values, "local minimiser", f"depth {depth}")
        if depth in (1, 2, depths[-1]):
            curves.append(Series(f"depth {depth}", M[order].tolist(), output[order].tolist(), "dashed"))
        starts = _deepen(net, count, run.seed + depth)
    yield Plot(
        "Distance to the posterior mean against depth",
        "depth L",
        "L² distance",
        [Series("best local minimiser", list(depths), distances)],
        log_y=True,
        caption="n = 1, level 3, weights in Θ, no fixed matrices and no penalty. Each depth takes the "
        f"best of {count} descents on the exact expected loss. By (164) its distance is an upper bound on "
        "that of the global minimiser, of which Proposition 4.4 speaks.",
    )
    yield Plot(
        "Trained networks and the posterior mean",
        "measurement M",
        "estimate of y",
        [Series("posterior mean", M[order].tolist(), bayes[order].tolist()), *curves],
        caption=f"X = ±1/4 and y = ±1. The noise is Gaussian of width {SPREAD}, on a grid in [-1/2, 1/2].",
    )

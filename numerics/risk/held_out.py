"""Upper confidence bounds on the mean of independent losses with a known range.

Each method takes N losses scaled to [0, 1], and `surprise` = ln(1/z) for a failure probability z.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import logsumexp, rel_entr

from numerics.confidence import check_confidence

# Roots are sought up to the first, where the logarithms are still finite, and to within the second.
_BELOW_ONE = 1 - 1e-12
_TOLERANCE = 1e-12
# Staking everything would lose it all to one loss of the full range.
_BOLDEST_STAKE = 0.999


def risk_bound(losses: Any, loss_max: float, confidence: float = 0.95, *, method: str = "betting") -> float:
    """An upper bound on the expected loss that holds with probability at least `confidence`.

    Args:
        losses: (N,), as a sequence, array or tensor: one loss for each of N independent points that had no
            part in training or choosing the model.
        loss_max: no loss may be able to leave [0, loss_max], on any point. The largest loss of the sample
            is not such a limit.
        confidence: strictly between 0 and 1.
        method: a key of `METHODS`, chosen before seeing the losses.

    >>> round(risk_bound([0.0] * 100, 1.0, method="kl"), 4)  # 1 - 0.05 ** (1 / 100)
    0.0295
    """
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    check_level(loss_max, confidence)
    values = loss_vector(losses)
    loss_max = _as_stored(float(loss_max), losses)
    outside = np.flatnonzero(~((values >= 0) & (values <= loss_max)))
    if outside.size:
        raise ValueError(
            f"loss {outside[0]} is {values[outside[0]]}, outside [0, {loss_max}]: "
            "clip the losses to a range that was fixed before seeing them"
        )
    surprise = -math.log1p(-confidence)
    return float(loss_max * min(1.0, METHODS[method](values / loss_max, surprise)))


def check_level(loss_max: float, confidence: float) -> None:
    if not 0 < loss_max < math.inf:
        raise ValueError(f"loss_max must be positive and finite, not {loss_max}")
    check_confidence(confidence)


def _as_stored(limit: float, losses: Any) -> float:
    """`limit`, or its rounding in the type of `losses` if that is larger: float32 clips at above 0.1."""
    stored = limit
    if hasattr(losses, "detach") and losses.is_floating_point():
        stored = float(losses.new_ones(()) * limit)
    elif isinstance(losses, np.ndarray) and losses.dtype.kind == "f":
        with np.errstate(over="ignore"):
            stored = float(losses.dtype.type(limit))
    return stored if limit < stored < math.inf else limit


def loss_vector(losses: Any) -> NDArray[np.float64]:
    """`losses` (a sequence, array or tensor, with one entry for each point) as a float64 vector."""
    if hasattr(losses, "detach"):
        from numerics.devices import cpu_float64  # Losses in an array need no torch.

        losses = cpu_float64(losses, "the losses")
    values = np.asarray(losses, dtype=np.float64)
    if values.size == 0:
        raise ValueError("there are no losses: give at least one")
    if values.ndim == 0 or values.size != len(values):
        raise ValueError(
            f"losses must have shape (N,), not {values.shape}: reduce them to one loss per independent point"
        )
    return values.ravel()


def kl_inverse(mean: float, budget: float) -> float:
    """The largest p with kl(mean || p) <= budget, where kl is the divergence of two Bernoulli laws."""
    return _first_root(lambda p: rel_entr(mean, p) + rel_entr(1 - mean, 1 - p) - budget, start=mean)


def _first_root(increasing: Callable[[float], float], *, start: float) -> float:
    """Where a function that is not positive at `start` reaches zero, rounded up; 1 if it never does."""
    if start >= _BELOW_ONE or increasing(_BELOW_ONE) <= 0:
        return 1.0
    if increasing(start) >= 0:
        return start + 2 * _TOLERANCE
    root = brentq(increasing, start, _BELOW_ONE, xtol=_TOLERANCE, maxiter=500)
    return min(1.0, root + 2 * _TOLERANCE)


def _betting(losses: NDArray[np.float64], surprise: float) -> float:
    """The least u at which the capital sum_j w_j prod_i (1 - s_j + s_j (1 - x_i)/(1 - u)) reaches 1/z.

    At the true mean the capital has expectation 1, so it reaches 1/z with probability at most z (Markov).
    It increases with u, and it is at most 1 at the sample mean (the AM-GM inequality).
    """
    values, counts = np.unique(losses, return_counts=True)
    stakes, weights = _stakes(len(losses))

    def excess(u: float) -> float:
        gains = (u - values) / (1 - u)
        capitals = [counts @ np.log1p(stake * gains) for stake in stakes]  # their logarithms
        return float(logsumexp(capitals, b=weights)) - surprise

    return _first_root(excess, start=float(losses.mean()))


def _stakes(count: int) -> tuple[list[float], list[float]]:
    """Fractions of the capital to stake, and their weights. They depend on the number of losses alone.

    Staking nearly everything is best when the losses vary little against their range, as is usual in
    regression. The halvings reach down to the best stake for losses of the largest variance.
    """
    halvings = max(1, math.ceil(math.log2(count) / 2))
    stakes = [_BOLDEST_STAKE] + [2.0**-step for step in range(1, halvings + 1)]
    return stakes, [0.5] + [0.5 / halvings] * halvings


def _kl(losses: NDArray[np.float64], surprise: float) -> float:
    """The Chernoff bound: the largest p with kl(mean || p) <= ln(1/z)/N."""
    return kl_inverse(float(losses.mean()), surprise / len(losses))


def _bernstein(losses: NDArray[np.float64], surprise: float) -> float:
    """Maurer and Pontil: mean + sqrt(2 v ln(2/z)/N) + 7 ln(2/z)/(3(N - 1)), v the unbiased variance."""
    count = len(losses)
    level = surprise + math.log(2)
    if count == 1:
        return 1.0
    spread = math.sqrt(2 * losses.var(ddof=1) * level / count)
    return float(losses.mean()) + spread + 7 * level / (3 * (count - 1))


def _hoeffding(losses: NDArray[np.float64], surprise: float) -> float:
    """mean + sqrt(ln(1/z)/(2N))."""
    return float(losses.mean()) + math.sqrt(surprise / (2 * len(losses)))


METHODS = {"betting": _betting, "kl": _kl, "bernstein": _bernstein, "hoeffding": _hoeffding}

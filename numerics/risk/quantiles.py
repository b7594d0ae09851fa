"""Upper confidence bounds on a quantile of the loss. Unlike the mean, it needs no range."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from numerics.confidence import check_confidence
from numerics.risk.held_out import loss_vector


def quantile_bound(losses: ArrayLike, share: float, confidence: float = 0.95) -> float:
    """A value that the loss stays at or under on at least `share` of all points; inf if N is too small.

    The k-th smallest of N independent losses is below the quantile only if at least k of them are, which
    has probability at most P(Binomial(N, share) >= k).

    Args:
        losses: (N,), from independent points that had no part in training or choosing the model.
        share: strictly between 0 and 1; 0.5 gives the median.
        confidence: the probability with which the bound holds.

    >>> quantile_bound(np.arange(59.0), share=0.95)  # It takes 59 points for the largest to serve.
    58.0
    """
    check_confidence(share, "share")
    check_confidence(confidence)
    ordered = np.sort(loss_vector(losses))
    if np.isnan(ordered[-1]):
        raise ValueError("a loss is NaN: mend it, or count it as inf")
    index = int(binom.ppf(confidence, len(ordered), share))
    return float(ordered[index]) if index < len(ordered) else math.inf

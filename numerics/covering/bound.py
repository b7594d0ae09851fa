"""Theorems 2 and 3 of the regressors paper, with the cell diameter chosen from a grid by a union bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import mpmath
import sympy

from numerics.confidence import check_confidence
from numerics.covering.count import Coverable, checked_count, checked_size
from theory.papers.regressors import constants as paper

GRID = tuple(2 ** (-step / 2) for step in range(24))
"""The cell diameters on offer, as fractions of the diameter of the space."""

# The first diameter must give one cell even if the space's own was rounded down.
_WIDER = 1 + 2**-30
# Covers the rounding of the few operations that give a gap.
_ROUNDING = 1 + 2**-40
_ARGUMENTS = (paper.P, paper.M, paper.m, paper.zeta, paper.G, paper.L, paper.eta, paper.K, paper.psi)


@dataclass(frozen=True)
class CoveringBound:
    """A bound on |expected loss - training loss| for the unsquared l2 loss |network(y) - x|.

    Attributes:
        gap: the bound, `robustness + sampling`.
        diameter: the best psi of Theorem 2, or delta of Theorem 3.
        robustness: the term with the Lipschitz constant.
        sampling: the term C, at the confidence that the union bound leaves to each diameter.
        log10_cells: log10 of the covering number at half that diameter.
        vacuous: whether `gap` is at least `loss_max`, which no gap can exceed.
        log10_samples_needed: log10 of the sample size above which it is not vacuous, or inf if none is.
        kind: "upper bound" over a space. Over a `Sample` it is an "estimate" and certifies nothing: a packing
            of the sample stands in for a cover of the space, which can only be larger.

    >>> from numerics.covering import Box
    >>> bound = covering_bound(1, Box(100), samples=10**6, loss_max=1)
    >>> bound.kind, bound.vacuous
    ('upper bound', True)
    """

    gap: float
    diameter: float
    robustness: float
    sampling: float
    log10_cells: float
    vacuous: bool
    log10_samples_needed: float
    kind: Literal["upper bound", "estimate"]


def covering_bound(
    lipschitz: float, space: Coverable, *, samples: int, loss_max: float, confidence: float = 0.95
) -> CoveringBound:
    """The least of (1 + lipschitz) psi + C(D, m) over a fixed grid of psi: Theorem 2, for any learner.

    >>> from numerics.covering import Box, Product
    >>> round(covering_bound(1, Product(Box(1), Box(1)), samples=10**6, loss_max=1).gap, 3)
    0.098

    Args:
        lipschitz: an upper bound on the network's Lipschitz constant. It may depend on the training set.
        space: a set that holds every possible pair (x, y), fixed before the data were seen.
        samples: the number of independent training pairs.
        loss_max: an upper bound on the network's loss over every possible pair.
        confidence: the probability, over training sets, with which the bound holds.
    """
    return _best(paper.robustness, space, lipschitz, loss_max, samples, confidence, 0, 0)


def inverse_problem_bound(
    lipschitz: float,
    signals: Coverable,
    *,
    forward: float,
    noise: float,
    samples: int,
    loss_max: float,
    confidence: float = 0.95,
) -> CoveringBound:
    """The least of delta + lipschitz (forward delta + 2 noise) + C(X, m): Theorem 3 as repaired.

    The data are y = F(x) + n. The arguments that are not listed are those of `covering_bound`.

    >>> from numerics.covering import Box
    >>> round(inverse_problem_bound(1, Box(1), forward=1, noise=0.01, samples=10**6, loss_max=1).gap, 3)
    0.047

    Args:
        signals: a set that holds every x, fixed before the data were seen.
        forward: an upper bound on the Lipschitz constant of F.
        noise: an upper bound on |n|.
    """
    forward = checked_size("forward", forward, zero=True)
    noise = checked_size("noise", noise, zero=True)
    term = paper.inverse_robustness_repaired.subs(paper.delta, paper.psi)
    return _best(term, signals, lipschitz, loss_max, samples, confidence, forward, noise)


def _best(
    term: sympy.Expr,
    space: Coverable,
    lipschitz: float,
    loss_max: float,
    samples: int,
    confidence: float,
    forward: float,
    noise: float,
) -> CoveringBound:
    lipschitz = checked_size("lipschitz", lipschitz, zero=True)
    loss_max = checked_size("loss_max", loss_max, zero=True)
    samples = checked_count("samples", samples)
    check_confidence(confidence)
    fixed = (lipschitz, loss_max, samples, 1 - confidence, len(GRID), forward, noise)
    widest = (space.diameter or 1.0) * _WIDER
    candidates = []
    needed = math.inf
    for diameter in (widest * fraction for fraction in GRID):
        count = space.covering(diameter / 2)
        cells = count.upper if count.of == "space" else max(count.lower, 1)
        robustness, sampling = _terms(term)(*map(mpmath.mpf, (*fixed, cells, diameter)))
        candidates.append((robustness + sampling, diameter, robustness, sampling, math.log10(cells)))
        if robustness < loss_max:
            # C falls as 1 / sqrt(m). Smaller diameters are tried until C alone rules them out.
            needed = min(needed, float(mpmath.log10(samples * (sampling / (loss_max - robustness)) ** 2)))
        if sampling > min(candidates)[0] and mpmath.log10(samples * (sampling / loss_max) ** 2) > needed:
            break
    total, diameter, robustness, sampling, log10_cells = min(candidates)
    gap = float(total) * _ROUNDING
    kind: Literal["upper bound", "estimate"] = "upper bound" if count.of == "space" else "estimate"
    return CoveringBound(
        gap, diameter, float(robustness), float(sampling), log10_cells, gap >= loss_max, needed, kind
    )


@cache
def _terms(robustness: sympy.Expr) -> Callable[..., Any]:
    """Both terms in mpmath, whose exponents are wide enough for any covering number."""
    return sympy.lambdify(_ARGUMENTS, (robustness, paper.C_repaired), "mpmath", dummify=True)

"""Hoeffding's inequality against exact binomial probabilities, and the Lipschitz constant of the loss."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import numpy as np
import sympy
import torch
from scipy.stats import binom

import theory
from nets import ORNN
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.learning.standing_quantities import architecture, random_starts
from numerics.probing import Case, Run, study
from theory.papers.ornn.claims import concentration as claims
from theory.papers.ornn.constants import delta, s
from theory.papers.ornn.symbols import m, n

SIZES = (1, 3, 10, 30, 100, 300, 1000)
LARGEST = 3
"""Zmax. It is not 1, so that a wrong power of it would show."""
JUST_INSIDE = 0.999
"""Keeps a target within its ball despite rounding."""


def tails(size: int, chance: Fraction, margin: Fraction) -> tuple[float, float]:
    """The probabilities that the share of heads in `size` tosses is above, and below, `chance` ± `margin`."""
    most = math.floor(size * (chance + margin))
    least = math.ceil(size * (chance - margin))
    above = binom.sf(most, size, float(chance))
    below = binom.cdf(least - 1, size, float(chance))
    return float(above), float(below)


def _coin(size: int, chance: Fraction, margin: Fraction) -> dict[sympy.Expr, float]:
    """The variables of Lemma 5.4 for a Z that is LARGEST with this chance, and otherwise zero."""
    above, below = tails(size, chance, margin)
    mean = float(LARGEST * chance)
    values = {s: size, claims.top: LARGEST, delta: float(LARGEST * margin), claims.mean: mean}
    tilt = float(theory.evaluate(claims.tilt, values))
    centred = tilt * (np.array([0, LARGEST]) - mean)
    cumulants = np.log(np.exp([centred, -centred]) @ [float(1 - chance), float(chance)])
    return values | {
        claims.above: above,
        claims.below: below,
        claims.miss: above + below,
        claims.cumulant: float(cumulants.max()),
    }


@study(claims.lemma_5_4)
def biased_coins(run: Run) -> Iterator[Case | Exhibit]:
    """Two-point variables have the largest variance for their range, so they test the bound hardest."""
    chances = (Fraction(1, 2), Fraction(3, 20))
    margins = (Fraction(1, 10), Fraction(7, 50), Fraction(9, 20))
    for chance, margin, size in product(chances, margins, SIZES):
        yield Case(_coin(size, chance, margin), "binomial", f"{size} tosses at {chance}")

    margin = margins[0]
    bound = claims.hoeffding(claims.top)
    bounds = [float(theory.evaluate(bound, _coin(size, chances[0], margin))) for size in SIZES]
    series = [Series("bound (205)", SIZES, bounds)]
    for chance in chances:
        exact = [sum(tails(size, chance, margin)) for size in SIZES]
        series.append(Series(f"exact, EZ = {float(chance):g} Zmax", SIZES, exact, "dashed"))
    yield Plot(
        "Hoeffding's bound and exact binomial tails",
        "number of copies s",
        "probability of an error above Zmax/10",
        series,
        log_x=True,
        log_y=True,
    )


@study(claims.eq_216_repaired)
def one_network_on_two_pairs(run: Run) -> Iterator[Case]:
    X = torch.tensor([-0.5, 0.5], dtype=torch.float64)[:, None, None]
    template = ORNN(1, 2, rank=1, truncation=1.0, dtype=torch.float64)
    for net in random_starts(template, run.size(3, 10), run.seed):
        low, high = sorted((net(X) - 2 * X[:, 0]).square().flatten().tolist())
        for size, margin in product(SIZES[2:], (Fraction(1, 7), Fraction(3, 7))):
            miss = sum(tails(size, Fraction(1, 2), margin))
            values = {s: size, delta: float(margin) * (high - low), claims.top: high, claims.miss: miss}
            yield Case(architecture(net) | values, "binomial", f"{size} pairs")


@study(claims.eq_220_repaired)
def losses_of_two_outputs(run: Run) -> Iterator[Case]:
    generator = np.random.default_rng(run.seed)
    for width, level, _ in product((1, 2, 8), (0.1, 1.0, 10.0), range(run.size(3, 20))):
        first = level * generator.choice([-1.0, 1.0], width)
        second = first * generator.uniform(0.8, 1, width)
        y = -JUST_INSIDE * max(1, level) * first / np.linalg.norm(first)
        vectors = {
            claims.first_error: first - y,
            claims.second_error: second - y,
            claims.apart: first - second,
            claims.target_size: y,
        }
        lengths = {name: float(np.linalg.norm(vector)) for name, vector in vectors.items()}
        yield Case({n: width, m: level, **lengths}, "outputs opposite the target")

"""Hoeffding's inequality against exact binomial probabilities, and the Lipschitz constant of the loss."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import numpy as np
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


def tails(size: int, chance: Fraction, margin: Fraction) -> tuple[float, float]:
    """The probabilities that the share of heads in `size` tosses is above, and below, `chance` ± `margin`."""
    most, least = math.floor(size * (chance + margin)), math.ceil(size * (chance - margin))
    return float(binom.sf(most, size, float(chance))), float(binom.cdf(least - 1, size, float(chance)))


@study(claims.lemma_5_4)
def biased_coins(run: Run) -> Iterator[Case | Exhibit]:
    """Two-point variables have the largest variance for their range, so they test the bound hardest."""
    largest, chances = 3, (Fraction(1, 2), Fraction(3, 20))
    margins = (Fraction(1, 10), Fraction(7, 50), Fraction(9, 20))
    curves: dict[Fraction | None, list[float]] = {None: [], **{chance: [] for chance in chances}}
    for chance, margin, size in product(chances, margins, SIZES):
        above, below = tails(size, chance, margin)
        values = {
            s: size,
            claims.top: largest,
            delta: float(largest * margin),
            claims.mean: float(largest * chance),
        }
        centred = float(theory.evaluate(claims.tilt, values)) * (np.array([0, largest]) - values[claims.mean])
        cumulants = np.log(np.exp([centred, -centred]) @ [float(1 - chance), float(chance)])
        values |= {claims.above: above, claims.below: below, claims.miss: above + below}
        yield Case(
            values | {claims.cumulant: float(cumulants.max())}, "binomial", f"{size} tosses at {chance}"
        )
        if margin == margins[0]:
            curves[chance].append(above + below)
            if chance == chances[0]:
                curves[None].append(float(theory.evaluate(claims.hoeffding(claims.top), values)))
    yield Plot(
        "Hoeffding's bound and exact binomial tails",
        "number of copies s",
        "probability of an error above Zmax/10",
        [
            Series(
                f"exact, EZ = {float(key):g} Zmax" if key else "bound (205)",
                SIZES,
                curve,
                "dashed" if key else "line",
            )
            for key, curve in curves.items()
        ],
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
        y = -0.999 * max(1, level) * first / np.linalg.norm(first)
        vectors = {
            claims.first_error: first - y,
            claims.second_error: second - y,
            claims.apart: first - second,
        }
        lengths = {name: float(np.linalg.norm(v)) for name, v in {**vectors, claims.target_size: y}.items()}
        yield Case({n: width, m: level, **lengths}, "outputs opposite the target")

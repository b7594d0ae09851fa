"""Hoeffding's inequality against exact binomial probabilities, and the Lipschitz constant of the loss."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import sympy
from hypothesis import strategies as st
from scipy.stats import binom
from torch import Tensor

import theory
from numerics import strategies
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probing import Case, Run, probe, study
from theory.claim import Values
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
    return values | {claims.miss: above + below}


_TWENTIETHS = st.sampled_from([Fraction(step, 20) for step in range(10, 0, -1)])


@probe(claims.lemma_5_4, over=st.tuples(st.integers(3, 99), _TWENTIETHS, _TWENTIETHS), examples=(25, 250))
def drawn_coins(drawn: tuple[int, Fraction, Fraction]) -> Values:
    """Two-point variables have the largest variance for their range, so they test the bound hardest."""
    size, chance, share = drawn
    return _coin(size, chance, Fraction(19, 10) * share * chance)


@study(claims.lemma_5_4)
def biased_coins(run: Run) -> Iterator[Case | Exhibit]:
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


@probe(
    claims.eq_220_repaired,
    over=st.tuples(
        st.integers(1, 8).flatmap(lambda width: strategies.vectors(3, width)), st.sampled_from([1, 0.1, 10])
    ),
    examples=(20, 200),
)
def losses_of_two_outputs(drawn: tuple[Tensor, float]) -> Values:
    """The first output is in a corner of the cube that truncation allows, where the loss is steepest."""
    (direction, step, target), level = drawn
    first = level * direction.sign()
    second = (first - level * step / 4).clamp(-level, level)
    y = -JUST_INSIDE * max(1, level) * target
    vectors = {
        claims.first_error: first - y,
        claims.second_error: second - y,
        claims.apart: first - second,
        claims.target_size: y,
    }
    return {n: len(y), m: level, **{name: float(vector.norm()) for name, vector in vectors.items()}}

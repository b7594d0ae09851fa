"""Inverse problems with a few pairs, and training sets from them. Every probability is then a finite sum."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import torch
from hypothesis import strategies as st
from torch import Tensor

from numerics.strategies.tensors import LARGEST_ENTRY, draw_between, draw_matrix, draw_vectors, entries

_MOST_ALTERNATIVES = 10**6
_TIE = 1e-12  # statistics that differ by less are equal but for rounding


class InverseProblem(NamedTuple):
    """Signals x with their measurements y = F(x) + noise, for F(x) = Ax or tanh(Ax).

    >>> InverseProblem(torch.ones(1, 2), torch.tensor([[3.0, 4.0]]), torch.zeros(1, 1)).y.tolist()
    [[7.0]]

    Args:
        x: (pairs, unknowns), the signals.
        matrix: (readings, unknowns), A.
        noise: (pairs, readings).
        saturates: whether F has the tanh.
    """

    x: Tensor
    matrix: Tensor
    noise: Tensor
    saturates: bool = False

    def forward(self, x: Tensor) -> Tensor:
        """F, from (..., unknowns) to (..., readings)."""
        linear = x @ self.matrix.T
        return linear.tanh() if self.saturates else linear

    @property
    def y(self) -> Tensor:
        """(pairs, readings), the measurements."""
        return self.forward(self.x) + self.noise

    @property
    def lipschitz(self) -> float:
        """The Lipschitz constant of F."""
        return float(torch.linalg.matrix_norm(self.matrix, 2))

    @property
    def noise_level(self) -> float:
        """The largest norm of the noise."""
        return float(self.noise.norm(dim=-1).max())


class TrainingSet(NamedTuple):
    """Independent draws from a distribution on the pairs of a problem.

    >>> coin = InverseProblem(torch.tensor([[0.0], [1.0]]), torch.eye(1), torch.zeros(2, 1))
    >>> heads = TrainingSet(coin, torch.tensor([0.5, 0.5]), torch.tensor([0, 3]))
    >>> round(heads.rarity(lambda shares: shares[:, 1]), 12)
    0.125

    Args:
        problem: its pairs are all that can occur.
        chances: (pairs,), the probability of each.
        counts: (pairs,), how often each was drawn.
    """

    problem: InverseProblem
    chances: Tensor
    counts: Tensor

    @property
    def size(self) -> int:
        """The number of training pairs."""
        return int(self.counts.sum())

    @property
    def shares(self) -> Tensor:
        """(pairs,), the empirical distribution."""
        return self.counts.double() / self.size

    def alternatives(self) -> tuple[Tensor, Tensor]:
        """The shares (sets, pairs) of every training set of this size, and their probabilities (sets,)."""
        bars = len(self.counts) - 1
        places = self.size + bars
        if math.comb(places, bars) > _MOST_ALTERNATIVES:
            raise ValueError(f"there are more than {_MOST_ALTERNATIVES:,} such sets: use fewer pairs")
        cuts = torch.tensor([(-1, *chosen, places) for chosen in combinations(range(places), bars)])
        counts = cuts.diff().double() - 1
        orders = math.lgamma(self.size + 1) - (counts + 1).lgamma().sum(1)
        return counts / self.size, (orders + counts.xlogy(self.chances).sum(1)).exp()

    def rarity(self, statistic: Callable[[Tensor], Tensor]) -> float:
        """The probability that a statistic, from shares (sets, pairs) to (sets,), is at least this set's."""
        shares, probabilities = self.alternatives()
        own = statistic(self.shares[None])
        return min(1.0, float(probabilities[statistic(shares) >= own - _TIE].sum()))


@st.composite
def inverse_problems(
    draw: st.DrawFn,
    *,
    pairs: tuple[int, int] = (2, 4),
    unknowns: tuple[int, int] = (1, 2),
    readings: tuple[int, int] = (1, 2),
    gain: float = 2.0,
    noise: float = 0.25,
) -> InverseProblem:
    """A few signals in [-1, 1]^unknowns, a forward map, and bounded noise.

    >>> from hypothesis import given
    >>> @given(inverse_problems())
    ... def test_spread(problem):
    ...     limit = problem.lipschitz * torch.pdist(problem.x) + 2 * problem.noise_level
    ...     assert (torch.pdist(problem.y) <= limit + 1e-12).all()
    >>> test_spread()

    Args:
        pairs: the least and the greatest number of signals.
        unknowns: the least and the greatest size of a signal.
        readings: those of a measurement.
        gain: the greatest Lipschitz constant of the forward map.
        noise: the greatest norm of the noise.
    """
    if not (gain >= 0 and noise >= 0):
        raise ValueError(f"neither gain nor noise may be negative; got {gain} and {noise}")
    count = draw_between(draw, "pairs", pairs)
    columns = draw_between(draw, "unknowns", unknowns)
    rows = draw_between(draw, "readings", readings)
    # Drawn entries are often all equal. Alternate signs keep the signals, and the noise, apart even then.
    signs = (-1) ** torch.arange(count)[:, None]
    x = signs * draw(entries(count, columns)) / LARGEST_ENTRY
    matrix = draw_matrix(draw, rows, columns, radius=gain)
    errors = signs * draw_vectors(draw, count, rows, radius=draw(st.sampled_from([0.0, noise])))
    return InverseProblem(x, matrix, errors, draw(st.booleans()))


@st.composite
def training_sets(
    draw: st.DrawFn,
    problems: st.SearchStrategy[InverseProblem] | None = None,
    *,
    size: tuple[int, int] = (1, 24),
) -> TrainingSet:
    """A distribution on a problem's pairs, and any training set from it, however unlikely.

    A bound that holds with high probability may fail on it. `TrainingSet.rarity` gives the level at which it
    has to hold.

    >>> from hypothesis import given
    >>> @given(training_sets())
    ... def test_hoeffding(drawn):
    ...     excess = (drawn.shares - drawn.chances)[0].clamp(min=0)
    ...     assert drawn.rarity(lambda shares: shares[:, 0]) <= (-2 * drawn.size * excess**2).exp() + 1e-12
    >>> test_hoeffding()

    Args:
        problems: the strategy for the problem, by default `inverse_problems()`.
        size: the least and the greatest number of training pairs.
    """
    problem = draw(inverse_problems() if problems is None else problems)
    pairs = len(problem.x)
    weights = draw(entries(pairs)).abs().clamp(min=1)
    total = draw_between(draw, "size", size)
    cuts = sorted(draw(st.integers(0, total)) for _ in range(pairs - 1))
    return TrainingSet(problem, weights / weights.sum(), torch.tensor([0, *cuts, total]).diff())

"""(96), (97) and (102) of the ORNN paper, on generated factors and truncated networks."""

import sympy
import torch
from hypothesis import strategies as st
from torch import Tensor

from nets import factors as factored
from numerics import strategies
from numerics.probing import probe
from numerics.strategies import Trial
from theory.papers.ornn.claims import regulariser as paper
from theory.papers.ornn.symbols import m, n

_ROUNDING = 1e-12  # a singular value below it is taken for zero
_WIDTHS = st.integers(1, 4)
_MATRICES = _WIDTHS.flatmap(lambda width: strategies.matrices(width, radius=3))
_TRUNCATED = st.tuples(strategies.trials(), st.sampled_from([0.05, 0.5, 2.0]))


def _root_sum(matrix: Tensor) -> float:
    """The summed roots of the singular values, less those that are only rounding: a root magnifies them."""
    values = torch.linalg.svdvals(matrix)
    return float(values[values > _ROUNDING].sqrt().sum())


@probe(paper.eq_96, over=_MATRICES, examples=(25, 200))
def svd_factors(matrix: Tensor) -> dict[sympy.Expr, float]:
    rank = int(torch.linalg.matrix_rank(matrix, atol=_ROUNDING))
    factors = factored.svd_factors(matrix, rank)
    return {paper.factor_lengths: float(factors.norm(dim=-1).sum()), paper.root_sum: _root_sum(matrix)}


def _pairs(shape: tuple[int, int, int]) -> st.SearchStrategy[Tensor]:
    count, width, radius = shape
    return strategies.vectors(2, count, width, radius=radius)


# A third of the draws may leave Θ, which two of the three claims allow.
_PAIRS = st.tuples(st.integers(2, 5), _WIDTHS, st.sampled_from([1, 1, 3])).flatmap(_pairs)


@probe(paper.eq_97, paper.eq_97_square, paper.eq_96_any_factors, over=_PAIRS, examples=(25, 300))
def sums_of_pairs(factors: Tensor) -> dict[sympy.Expr, float]:
    """All pairs but the last, dealt in turn to two matrices; and the last pair, for the induction's step."""
    p = paper.pairs
    count = factors.shape[1] - 1
    values = {p: count, paper.largest: float(factors.norm(dim=-1).max())}
    values[paper.left(p + 1)], values[paper.right(p + 1)] = factors[:, -1].norm(dim=-1).tolist()
    for place, used in ((0, 0), (p, count), (p + 1, count + 1)):
        matrices = [factored.multiply_out(factors[:, first:used:2]) for first in (0, 1)]
        values[paper.norms(place)] = sum(float(torch.linalg.matrix_norm(matrix, 2)) for matrix in matrices)
        values[paper.roots(place)] = sum(map(_root_sum, matrices))
        values[paper.penalty(place)] = float(factored.penalty(factors[:, :used]))
    return values


@probe(paper.eq_102, over=_TRUNCATED, examples=(20, 150))
def truncated_outputs(drawn: tuple[Trial, float]) -> dict[sympy.Expr, float]:
    trial, level = drawn
    trial.net.truncation = level
    output = trial.net(trial.X).detach()
    return {n: trial.net.n, m: level, paper.squares(n): float(output.square().sum())}

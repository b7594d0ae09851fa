"""Lemma 6.2 and Theorem 6.3: run the networks on positive and on negative definite matrices."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nets.constructions import gate, gated_polynomials, horner, switch
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.constructions.specimens import Specimens, apply_polynomial, distance, operator_norm
from numerics.probing import Case, Run, study
from theory.papers.ornn.claims import definite_matrices as claims

RATIONAL_NORM = ([1.0], [0.75, 1.0], [0.25, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5])
"""Vectors whose norm, which the network of Lemma 6.2 holds as a weight, is stored without rounding."""


def _definite(draw: Specimens, n: int, dominant: bool) -> tuple[Tensor, float]:
    """Eight positive and then eight negative definite matrices of few bits with ‖X‖ ≤ 1, and their gap ϵ."""
    M = 2 * draw.quarters(16, n, n)
    if dominant:
        X = M + M.mT
        X = X + X.abs().sum(-1).diag_embed()
    else:
        X = M @ M.mT
    X = X + torch.eye(n)
    gap = 2.0 ** -math.ceil(math.log2(operator_norm(X).max()))
    return gap * torch.cat([X[:8], -X[8:]]), gap


def _product(term: Tensor, X: Tensor, h: Tensor) -> Tensor:
    """M_1 X ... M_j X h."""
    return torch.linalg.multi_dot([factor for matrix in term for factor in (matrix, X)] + [h])


def _inverse_plot(draw: Specimens) -> Plot:
    gap = 0.25
    h = draw.unit_vector(3)
    degrees = [1, 3, 5, 7, 9, 11]
    eigenvalues = gap + (1 - gap) * draw.uniform(100, 3)
    X = draw.symmetric(torch.cat([eigenvalues, -eigenvalues]))
    solutions = torch.linalg.inv(X) @ h
    nodes = np.linspace(gap, 1, 200)

    def fit(points: np.ndarray, degree: int) -> list[float]:
        return np.polynomial.polynomial.polyfit(points, 1 / points, degree).tolist()

    two = [distance(switch(fit(nodes, j), fit(-nodes, j), h, gap=gap)(X), solutions) for j in degrees]
    one = [distance(horner(fit(np.r_[nodes, -nodes], j), h)(X), solutions) for j in degrees]
    return Plot(
        "What the switch gains in inversion",
        "degree",
        "‖f(X) − X⁻¹h‖",
        [Series("one polynomial for both signs", degrees, one), Series("one for each sign", degrees, two)],
        log_y=True,
        caption="Least-squares polynomials for 1/x on 1/4 ≤ |x| ≤ 1. Each point is the largest error of the "
        "network over 200 sampled definite 3 x 3 matrices, so it is a lower bound on the worst case.",
    )


@study(claims.theorem_6_3_coefficients_repaired, claims.lemma_6_2, claims.theorem_6_3)
def definite_networks(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    for index in range(run.size(8, 48)):
        # Each n in turn, with and without dominance, while the degrees go round at another pace.
        n = 1 + index // 2 % len(RATIONAL_NORM)
        dominant = index % 2 == 0
        degree = 1 + index % 3
        h = torch.tensor(RATIONAL_NORM[n - 1]).double() * draw.normal(n).sign()
        X, gap = _definite(draw, n, dominant)
        sides = (X[:8], X[8:])
        scalars = draw.quarters(2, 4)
        terms = [[draw.quarters(j, n, n) for j in range(1, degree + 1)] for _ in sides]
        sums = [
            h + sum(_product(term, x, h) for term in own)
            for own, side in zip(terms, sides, strict=True)
            for x in side
        ]
        pairs = {
            claims.lemma_6_2: (gate(h, gap=gap), torch.cat([sides[0], 0 * sides[1]]) @ h),
            claims.theorem_6_3: (gated_polynomials(terms[0], terms[1], h, gap=gap), torch.stack(sums)),
            claims.theorem_6_3_coefficients_repaired: (
                switch(scalars[0], scalars[1], h, gap=gap),
                torch.cat(list(map(apply_polynomial, scalars, sides))) @ h,
            ),
        }
        kind = "diagonally dominant" if dominant else "not required to be dominant"
        for claim, (net, wanted) in pairs.items():
            yield Case({claims.difference: distance(net(X), wanted)}, kind, f"n = {n}", claim)
    yield _inverse_plot(draw)


@study(claims.eq_272_repaired, claims.eq_273, claims.eq_274)
def shifted_products(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    gap = 0.25
    for index in range(run.size(20, 200)):
        n = draw.integer(1, 4)
        eigenvalues = (-1) ** index * (gap + (1 - gap) * draw.uniform(1, n))
        X = draw.symmetric(eigenvalues)[0]
        h = draw.normal(n)
        values = {
            claims.entry: (h.norm() / gap * X.diag() + X @ h)[0],
            claims.diagonal: X[0, 0],
            claims.product: (X @ h)[0],
            claims.image: (X @ h).norm(),
            claims.data: h.norm(),
            claims.least: eigenvalues.min(),
            claims.greatest: eigenvalues.max(),
        }
        yield Case({claims.gap: gap} | {symbol: value.item() for symbol, value in values.items()}, "definite")

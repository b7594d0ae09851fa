"""Lemma 6.2 and Theorem 6.3: run the networks on positive and on negative definite matrices."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nets.constructions import gate, gated_polynomials, horner, switch
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.constructions.specimens import (
    DRAWS,
    Drawn,
    Specimens,
    apply_polynomial,
    compared,
    distance,
    operator_norm,
)
from numerics.probing import Case, Run, probe, study
from theory.papers.ornn.claims import definite_matrices as claims

RATIONAL_NORM = ([1.0], [0.75, 1.0], [0.25, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5])
"""Vectors whose norm, which the network of Lemma 6.2 holds as a weight, is stored without rounding."""


def _definite(draw: Specimens, n: int, dominant: bool) -> tuple[Tensor, float]:
    """Two positive and then two negative definite matrices of few bits with ‖X‖ ≤ 1, and their gap ϵ."""
    M = 2 * draw.quarters(4, n, n)
    if dominant:
        X = M + M.mT
        X = X + X.abs().sum(-1).diag_embed()
    else:
        X = M @ M.mT
    X = X + torch.eye(n)
    gap = 2.0 ** -math.ceil(math.log2(operator_norm(X).max()))
    return gap * torch.cat([X[:2], -X[2:]]), gap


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


@study(claims.theorem_6_3_coefficients_repaired)
def gain_of_the_switch(run: Run) -> Iterator[Exhibit]:
    yield _inverse_plot(Specimens(run.seed))


@probe(
    claims.theorem_6_3_coefficients_repaired,
    claims.lemma_6_2,
    claims.theorem_6_3,
    over=DRAWS,
    examples=(6, 60),
)
def definite_networks(draw: Drawn) -> Iterator[Case]:
    n = draw.integer(1, len(RATIONAL_NORM))
    degree = draw.integer(1, 3)
    h = torch.tensor(RATIONAL_NORM[n - 1]).double().copysign(draw.normal(n))
    X, gap = _definite(draw, n, dominant=bool(draw.integer(0, 1)))
    sides = X.chunk(2)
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
    for claim, (net, wanted) in pairs.items():
        built, wrong = net(torch.stack([X, -X]))
        yield from compared(claim, wanted, built, wrong, fault="a network with -X for X")


@probe(claims.eq_272_repaired, claims.eq_273, claims.eq_274, over=DRAWS, examples=(20, 200))
def shifted_products(draw: Drawn) -> Iterator[Case]:
    gap = 0.25
    n = draw.integer(1, 4)
    eigenvalues = (-1) ** draw.integer(0, 1) * (gap + (1 - gap) * draw.uniform(1, n))
    X = draw.symmetric(eigenvalues)[0]
    h = draw.normal(n)
    shift = h.norm() / gap * X[0, 0]
    measured = {
        claims.entry: (X @ h)[0] + shift,
        claims.diagonal: X[0, 0],
        claims.product: (X @ h)[0],
        claims.image: (X @ h).norm(),
        claims.data: h.norm(),
        claims.least: eigenvalues.min(),
        claims.greatest: eigenvalues.max(),
    }
    values = {claims.gap: gap} | {symbol: value.item() for symbol, value in measured.items()}
    yield Case(values, "generated")
    wrong = {claims.entry: float((X @ h)[0] - shift)}
    yield Case(values | wrong, only=claims.eq_272_repaired, planted="a shift of the opposite sign")

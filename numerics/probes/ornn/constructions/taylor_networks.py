"""(38) to (50): Taylor networks against q(X) in closed form."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from nets.constructions import row_polynomial, taylor
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.constructions.specimens import (
    DRAWS,
    Blaschke,
    Drawn,
    Specimens,
    apply_polynomial,
    compared,
    operator_norm,
)
from numerics.probing import Case, Run, probe, study
from theory.claim import Values
from theory.papers.ornn.claims import taylor_series as claims
from theory.papers.ornn.network_size import r

MARGIN = 1.001
"""q's disc must be a little larger than 1 + r."""
TERMS = 400
"""Where the infinite series are cut. With r ≥ 0.1, the rest is below rounding."""


def _circle(radius: float, points: int = 256) -> Tensor:
    """Equally spaced complex numbers, as 1 x 1 matrices."""
    angles = 2 * math.pi / points * torch.arange(points, dtype=torch.float64)
    return (radius * torch.exp(1j * angles))[:, None, None]


def _function(draw: Specimens) -> tuple[float, int, Blaschke]:
    """r, a degree ℓ, and a function q whose series goes on beyond it."""
    reach = 0.1 + 0.89 * draw.uniform(1).item()
    degree = draw.integer(0, 7)
    zero = (0.0, 0.5, -0.5, 0.9)[draw.integer(0, 3)]
    power = draw.integer(0, degree) if zero else degree
    return reach, degree, Blaschke(MARGIN * (1 + reach), zero, power)


def _setting(reach: float, degree: int, q: Blaschke) -> dict:
    tail = q.coefficients(TERMS)[degree + 1 :].abs().sum().item()
    geometric = sum((1 + reach) ** -j for j in range(degree + 1, TERMS))
    return {r: reach, claims.degree: degree, claims.sup_q: 1, claims.tail: tail, claims.geometric: geometric}


@probe(claims.eq_38_repaired, over=DRAWS, examples=(15, 100))
def contour_integrals(draw: Drawn) -> Values:
    """The trapezoidal rule on a circle converges geometrically: 256 points leave only rounding."""
    z = _circle(1.4)
    q = Blaschke(2, 0.3 * draw.integer(1, 3))
    n = draw.integer(1, 3)
    (X,) = draw.unit_ball(1, n)
    integral = (z * q(z) * torch.linalg.inv(z * torch.eye(n) - X)).mean(0).real
    worst = (integral - q(X)).abs().argmax()
    return {claims.integral: integral.take(worst).item(), claims.value: q(X).take(worst).item()}


@probe(claims.eq_47_repaired, claims.eq_45_repaired, over=DRAWS, examples=(20, 150))
def scalar_series(draw: Drawn) -> Values:
    reach, degree, q = _function(draw)
    z = _circle(1)
    wider = _circle(1 + reach)
    j = degree + 1
    return _setting(reach, degree, q) | {
        claims.error: (q(z) - apply_polynomial(q.coefficients(degree), z)).abs().max().item(),
        claims.j: j,
        claims.coefficient: abs(q.coefficient(j)),
        claims.integrand: (q(wider) / wider ** (j + 1)).abs().max().item(),
    }


def _matrices(draw: Specimens, n: int, count: int) -> dict[str, Tensor]:
    jordan = torch.eye(n).double() + torch.ones(n - 1).double().diag(1)
    return {
        "symmetric": draw.symmetric(draw.normal(count, n).clamp(-1, 1)),
        "non-normal, random": draw.unit_ball(count, n),
        "non-normal, Jordan blocks": torch.stack([jordan, -jordan]) / operator_norm(jordan),
    }


def _errors(q: Blaschke, degree: int, matrices: dict[str, Tensor]) -> dict[str, float]:
    """The largest ‖q(X) - P(X)‖ of each kind, with each column of P(X) from its own network."""
    X = torch.cat(list(matrices.values()))
    columns = [taylor(q.coefficients(degree), unit)(X) for unit in torch.eye(X.shape[-1])]
    errors = operator_norm(q(X) - torch.stack(columns, dim=-1))
    by_kind = errors.split([len(batch) for batch in matrices.values()])
    return {kind: error.max().item() for kind, error in zip(matrices, by_kind, strict=True)}


@probe(claims.eq_48, over=DRAWS, examples=(8, 80))
def taylor_networks(draw: Drawn) -> Iterator[Case]:
    reach, degree, q = _function(draw)
    for kind, error in _errors(q, degree, _matrices(draw, draw.integer(2, 3), 2)).items():
        yield Case(_setting(reach, degree, q) | {claims.error: error}, kind)


@study(claims.eq_48)
def error_against_degree(run: Run) -> Iterator[Exhibit]:
    reach = 0.5
    degrees = [1, 3, 6, 10, 15]
    matrices = _matrices(Specimens(run.seed), 3, 40)
    errors = [_errors(Blaschke(MARGIN * (1 + reach), 0.9), degree, matrices) for degree in degrees]
    bounds = [float(claims.remainder_bound.subs({r: reach, claims.degree: degree})) for degree in degrees]
    series = [Series(kind, degrees, [row[kind] for row in errors]) for kind in matrices]
    yield Plot(
        "Error of the Taylor network",
        "degree ℓ",
        "‖q(X) − P(X)‖",
        [*series, Series("upper bound (48)", degrees, bounds, "dashed")],
        log_y=True,
        caption="r = 1/2, n = 3, and q a Blaschke factor with its zero at 0.9 of the radius. Each point is "
        "the largest error over sampled matrices, so it is a lower bound on the worst case.",
    )


@probe(claims.theorem_2_1_contraction, over=DRAWS, examples=(15, 100))
def matrix_functions(draw: Drawn) -> Iterator[Case]:
    """Here q is bounded by 1 on a disc barely larger than the unit disc, which leaves the least room."""
    reach = 0.01
    q = Blaschke(MARGIN * (1 + reach), 0.9 * draw.quarters(1).item())
    for kind, X in _matrices(draw, draw.integer(2, 8), 2).items():
        yield Case({r: reach, claims.sup_q: 1, claims.matrix_norm: operator_norm(q(X)).max().item()}, kind)


@probe(claims.eq_50_repaired, claims.eq_50_recursion_repaired, over=DRAWS, examples=(8, 80))
def polynomial_networks(draw: Drawn) -> Iterator[Case]:
    n = draw.integer(1, 3)
    degree = draw.integer(0, 5)
    coefficients = draw.quarters(degree + 1)
    short = torch.cat([coefficients[:-1], coefficients.new_zeros(1)])
    fault = "a network without the last term"
    v = draw.quarters(n)
    X = draw.quarters(4, n, n)
    polynomial = apply_polynomial(coefficients, X)
    rows = [row_polynomial(each, v)(X) for each in (coefficients, short)]
    yield from compared(claims.eq_50_repaired, v @ polynomial, *rows, fault=fault)
    columns = [taylor(each, v).states(X)[2 * degree + 2] for each in (coefficients, short)]
    yield from compared(claims.eq_50_recursion_repaired, polynomial @ v, *columns, fault=fault)

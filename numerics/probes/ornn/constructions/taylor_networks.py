"""(38) to (50): Taylor networks against q(X) in closed form."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from nets.constructions import row_polynomial, taylor
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.constructions.specimens import (
    Blaschke,
    Specimens,
    apply_polynomial,
    distance,
    operator_norm,
)
from numerics.probing import Case, Run, study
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


def _functions(draw: Specimens, count: int) -> Iterator[tuple[float, int, Blaschke]]:
    """r, a degree ℓ, and a function q whose series goes on beyond it."""
    for _ in range(count):
        reach = 0.1 + 0.89 * draw.uniform(1).item()
        degree = draw.integer(0, 7)
        zero = (0.0, 0.5, -0.5, 0.9)[draw.integer(0, 3)]
        power = draw.integer(0, degree) if zero else degree
        yield reach, degree, Blaschke(MARGIN * (1 + reach), zero, power)


def _setting(reach: float, degree: int, q: Blaschke) -> dict:
    tail = q.coefficients(TERMS)[degree + 1 :].abs().sum().item()
    geometric = sum((1 + reach) ** -j for j in range(degree + 1, TERMS))
    return {r: reach, claims.degree: degree, claims.sup_q: 1, claims.tail: tail, claims.geometric: geometric}


@study(claims.eq_38_repaired)
def contour_integrals(run: Run) -> Iterator[Case]:
    """The trapezoidal rule on a circle converges geometrically: 256 points leave only rounding."""
    draw = Specimens(run.seed)
    z = _circle(1.4)
    for zero in (0.3, 0.6, 0.9):
        q = Blaschke(2, zero)
        for X in draw.unit_ball(run.size(5, 30), 3):
            integral = (z * q(z) * torch.linalg.inv(z * torch.eye(3) - X)).mean(0).real
            row, column = divmod(int(q(X).abs().argmax()), 3)
            values = {claims.integral: integral[row, column].item(), claims.value: q(X)[row, column].item()}
            yield Case(values, "non-normal 3 x 3 matrices")


@study(claims.eq_47_repaired, claims.eq_45_repaired)
def scalar_series(run: Run) -> Iterator[Case]:
    for reach, degree, q in _functions(Specimens(run.seed), run.size(25, 150)):
        z = _circle(1)
        wider = _circle(1 + reach)
        j = degree + 1
        values = {
            claims.error: (q(z) - apply_polynomial(q.coefficients(degree), z)).abs().max().item(),
            claims.j: j,
            claims.coefficient: abs(q.coefficient(j)),
            claims.integrand: (q(wider) / wider ** (j + 1)).abs().max().item(),
        }
        yield Case(_setting(reach, degree, q) | values, "Blaschke products", str(q))


def _matrices(draw: Specimens, n: int) -> dict[str, Tensor]:
    jordan = torch.eye(n).double() + torch.ones(n - 1).double().diag(1)
    return {
        "symmetric": draw.symmetric(draw.normal(20, n).clamp(-1, 1)),
        "non-normal, random": draw.unit_ball(50, n),
        "non-normal, Jordan blocks": torch.stack([jordan, -jordan]) / operator_norm(jordan),
    }


def _errors(q: Blaschke, degree: int, matrices: dict[str, Tensor]) -> dict[str, float]:
    """The largest ‖q(X) - P(X)‖ of each kind, with each column of P(X) from its own network."""
    X = torch.cat(list(matrices.values()))
    columns = [taylor(q.coefficients(degree), unit)(X) for unit in torch.eye(X.shape[-1])]
    errors = operator_norm(q(X) - torch.stack(columns, dim=-1))
    by_kind = errors.split([len(batch) for batch in matrices.values()])
    return {kind: error.max().item() for kind, error in zip(matrices, by_kind, strict=True)}


@study(claims.eq_48)
def taylor_networks(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    for reach, degree, q in _functions(draw, run.size(10, 60)):
        for kind, error in _errors(q, degree, _matrices(draw, draw.integer(2, 3))).items():
            yield Case(_setting(reach, degree, q) | {claims.error: error}, kind, str(q))
    reach = 0.5
    degrees = [1, 3, 6, 10, 15]
    matrices = _matrices(draw, 3)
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


@study(claims.theorem_2_1_contraction)
def matrix_functions(run: Run) -> Iterator[Case]:
    """Here q is bounded by 1 on a disc barely larger than the unit disc, which leaves the least room."""
    draw = Specimens(run.seed)
    reach = 0.01
    for zero in (0.0, 0.5, -0.9):
        q = Blaschke(MARGIN * (1 + reach), zero)
        for n in range(2, run.size(4, 9)):
            for kind, X in _matrices(draw, n).items():
                largest = operator_norm(q(X)).max().item()
                yield Case({r: reach, claims.sup_q: 1, claims.matrix_norm: largest}, kind, str(q))


@study(claims.eq_50_repaired, claims.eq_50_recursion_repaired)
def polynomial_networks(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(12, 80)):
        n = draw.integer(1, 3)
        degree = draw.integer(0, 5)
        coefficients = draw.quarters(degree + 1)
        v = draw.quarters(n)
        X = draw.quarters(16, n, n)
        polynomial = apply_polynomial(coefficients, X)
        label = f"n = {n}, degree {degree}"
        row = distance(row_polynomial(coefficients, v)(X), v @ polynomial)
        column = distance(taylor(coefficients, v).states(X)[2 * degree + 2], polynomial @ v)
        yield Case({claims.difference: row}, "random polynomials", label, claims.eq_50_repaired)
        yield Case({claims.difference: column}, "random polynomials", label, claims.eq_50_recursion_repaired)

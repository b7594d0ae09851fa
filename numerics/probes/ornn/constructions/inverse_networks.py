"""Section 6: polynomial networks against the solution of Xy = h."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nets.constructions import horner, neumann, symmetric_inverse
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.constructions.specimens import (
    DRAWS,
    Drawn,
    Specimens,
    apply_polynomial,
    operator_norm,
)
from numerics.probing import Run, probe, study
from theory.claim import Values
from theory.papers.ornn.claims import matrix_inverse as claims
from theory.papers.ornn.symbols import L

_LEAST_TENTHS = 3
"""Of the contraction t. The error attains its bound near t⁹, which has to stay far above rounding."""


@probe(claims.eq_269, over=DRAWS, examples=(20, 150))
def neumann_networks(draw: Drawn) -> Values:
    n = draw.integer(1, 4)
    layers = draw.integer(1, 8)
    contraction = draw.integer(_LEAST_TENTHS, 9) / 10
    h = draw.unit_vector(n)
    shift = draw.normal(n, n)
    X = torch.eye(n) - contraction * shift / operator_norm(shift).clamp(min=1 / 2)
    errors = (neumann(h, layers + 1).states(X) - torch.linalg.solve(X, h)).norm(dim=-1).tolist()
    places = {1: 1, L: layers, L + 1: layers + 1}
    measured = {claims.error_at(place): errors[step] for place, step in places.items()}
    return {
        claims.contraction: contraction,
        claims.data: 1,
        claims.solution: errors[0],
        L: layers,
        **measured,
    }


@study(claims.eq_269)
def error_against_depth(run: Run) -> Iterator[Exhibit]:
    draw = Specimens(run.seed)
    depths = list(range(1, 9))
    series = []
    for contraction in (0.6, 0.9):
        h = draw.unit_vector(4)
        shifts = draw.normal(20, 4, 4)
        X = torch.eye(4) - contraction * shifts / operator_norm(shifts)[:, None, None]
        errors = (neumann(h, len(depths)).states(X) - torch.linalg.inv(X) @ h).norm(dim=-1)
        setting = {claims.contraction: contraction, claims.data: 1}
        bounds = [float(claims.eq_269.statement.rhs.subs(setting | {L: layers})) for layers in depths]
        series += [
            Series(f"t = {contraction}, random X", depths, errors[1:].amax(1).tolist()),
            Series(f"t = {contraction}, upper bound", depths, bounds, "dashed"),
        ]
    caption = "The largest error over sampled 4 x 4 matrices, for ‖h‖ = 1. X = (1 − t)I attains the bound."
    yield Plot("Error of the Neumann network", "depth", "‖f(X) − X⁻¹h‖", series, log_y=True, caption=caption)


@probe(claims.eq_269_rescaling_repaired, over=DRAWS, examples=(15, 100))
def rescaled_matrices(draw: Drawn) -> Values:
    """X is a definite matrix plus a skew one."""
    n = draw.integer(2, 5)
    skew = draw.uniform(1) * draw.normal(n, n)
    eigenvalues = 0.1 + draw.uniform(1, n)
    eigenvalues[0, 0] /= 2  # where all are equal, both sides are zero but for rounding
    X = draw.symmetric(eigenvalues)[0] + skew - skew.T
    values = {claims.margin: eigenvalues.min().item(), claims.norm_X: operator_norm(X).item()}
    singular_values = torch.linalg.svdvals(torch.eye(n) - float(claims.scale.subs(values)) * X)
    measured = {
        claims.contraction: singular_values[0],
    }
    return values | {symbol: value.item() for symbol, value in measured.items()}


def _normal_matrices(draw: Specimens, count: int, centre: float, radius: float) -> Tensor:
    """Real normal 3 x 3 matrices with a real eigenvalue and a complex pair, all in a disc about `centre`."""
    angles = 2 * math.pi * draw.uniform(count)
    blocks = torch.zeros(count, 3, 3).double()
    blocks[:, 0, 0] = blocks[:, 1, 1] = angles.cos()
    blocks[:, 0, 1] = -angles.sin()
    blocks[:, 1, 0] = angles.sin()
    blocks[:, 2, 2] = 2 * draw.uniform(count) - 1
    basis = draw.orthogonal(count, 3)
    return centre * torch.eye(3).double() + radius * basis @ blocks @ basis.mT


@probe(claims.lemma_6_1, over=DRAWS, examples=(6, 60))
def inverses_on_a_disc(draw: Drawn) -> Values:
    """K is a disc off the real axis, so that the Taylor polynomial of 1/z about its centre is complex."""
    centre = 0.6 + 0.1j
    radius = 0.25
    X = _normal_matrices(draw, 4, centre.real, radius - centre.imag)
    inverse = torch.linalg.inv(X)
    rim = centre + radius * np.exp(2j * np.pi * np.arange(1024) / 1024)
    tolerance = 2.0 ** -draw.integer(1, 13)
    terms = math.ceil(math.log(tolerance * (abs(centre) - radius), radius / abs(centre)))
    geometric_series = np.polynomial.Polynomial([1 / centre] * terms)
    p = geometric_series(np.polynomial.Polynomial([1, -1 / centre]))
    coefficients = torch.from_numpy(p.coef)
    built = torch.stack([horner(coefficients.real, unit)(X) for unit in torch.eye(3)], dim=-1)
    return {
        claims.error: operator_norm(built - inverse).max().item(),
        claims.complex_error: operator_norm(apply_polynomial(coefficients, X) - inverse).max().item(),
        claims.scalar_error: float(np.abs(p(rim) - 1 / rim).max()),
        claims.tolerance: tolerance,
    }


@probe(claims.lemma_6_1_explicit, over=DRAWS, examples=(6, 60))
def inverses_on_two_intervals(draw: Drawn) -> Values:
    gap = 0.25
    n = draw.integer(1, 3)
    terms = draw.integer(1, 8)
    moduli = gap + (0.99 - gap) * draw.uniform(1, n)
    moduli[:, 0] = gap + 0.2 * draw.uniform(1)
    (X,) = draw.symmetric(moduli.copysign(draw.normal(1, n)))
    identity = torch.eye(n)
    N = claims.terms

    def error(count: int) -> float:
        built = torch.stack([symmetric_inverse(unit, count)(X) for unit in identity], dim=-1)
        return operator_norm(built - torch.linalg.inv(X)).item()

    return {
        claims.eigenvalue: float(moduli.min()),
        claims.contraction: float(operator_norm(identity - X @ X)),
        claims.gap: gap,
        N: terms,
        **{
            claims.error_at(place): error(count)
            for place, count in {1: 1, N: terms, N + 1: terms + 1}.items()
        },
    }

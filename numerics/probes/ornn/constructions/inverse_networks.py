"""Section 6: polynomial networks against the solution of Xy = h."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nets.constructions import horner, neumann, symmetric_inverse
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.constructions.specimens import Specimens, apply_polynomial, operator_norm
from numerics.probing import Case, Run, study
from theory.papers.ornn.claims import matrix_inverse as claims
from theory.papers.ornn.symbols import L


@study(claims.eq_269)
def neumann_networks(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    depth = 8
    series = []
    for contraction in (0.6, 0.9):
        h = draw.unit_vector(4)
        shifts = draw.normal(run.size(3, 20), 4, 4)
        shifts = torch.cat([torch.eye(4)[None], shifts / operator_norm(shifts)[:, None, None]])
        X = torch.eye(4) - contraction * shifts
        solutions = torch.linalg.inv(X) @ h
        errors = (neumann(h, depth + 1).states(X) - solutions).norm(dim=-1)
        for index, error in enumerate(errors.T.tolist()):
            setting = {claims.contraction: contraction, claims.data: 1, claims.solution: error[0]}
            kind = "non-normal, random" if index else "multiples of the identity"
            for layers in (1, 3, depth):
                places = {1: 1, L: layers, L + 1: layers + 1}
                measured = {claims.error_at(place): error[step] for place, step in places.items()}
                yield Case({**setting, **measured, L: layers}, kind, f"t = {contraction}")
        depths = list(range(1, depth + 1))
        setting = {claims.contraction: contraction, claims.data: 1}
        bounds = [float(claims.eq_269.statement.rhs.subs(setting | {L: layers})) for layers in depths]
        series += [
            Series(f"t = {contraction}, random X", depths, errors[1:-1, 1:].amax(1).tolist()),
            Series(f"t = {contraction}, upper bound", depths, bounds, "dashed"),
        ]
    caption = "The largest error over sampled 4 x 4 matrices, for ‖h‖ = 1. X = (1 − t)I attains the bound."
    yield Plot("Error of the Neumann network", "depth", "‖f(X) − X⁻¹h‖", series, log_y=True, caption=caption)


@study(claims.eq_269_rescaling_repaired)
def rescaled_matrices(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(15, 100)):
        n = draw.integer(2, 5)
        skew = draw.uniform(1) * draw.normal(n, n)
        eigenvalues = 0.1 + draw.uniform(1, n)
        X = draw.symmetric(eigenvalues)[0] + skew - skew.T
        values = {claims.margin: eigenvalues.min().item(), claims.norm_X: operator_norm(X).item()}
        _, singular_values, vectors = torch.linalg.svd(torch.eye(n) - float(claims.scale.subs(values)) * X)
        u = vectors[0]
        measured = {
            claims.contraction: singular_values[0],
            claims.quadratic_form: u @ X @ u,
            claims.image: (X @ u).norm(),
        }
        yield Case(
            values | {symbol: value.item() for symbol, value in measured.items()}, "definite plus skew"
        )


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


@study(claims.lemma_6_1)
def inverses_on_a_disc(run: Run) -> Iterator[Case]:
    """K is a disc off the real axis, so that the Taylor polynomial of 1/z about its centre is complex."""
    centre = 0.6 + 0.1j
    radius = 0.25
    X = _normal_matrices(Specimens(run.seed), run.size(30, 300), centre.real, radius - centre.imag)
    inverse = torch.linalg.inv(X)
    rim = centre + radius * np.exp(2j * np.pi * np.arange(1024) / 1024)
    for tolerance in (1e-1, 1e-2, 1e-3, 1e-4):
        terms = math.ceil(math.log(tolerance * (abs(centre) - radius), radius / abs(centre)))
        geometric_series = np.polynomial.Polynomial([1 / centre] * terms)
        p = geometric_series(np.polynomial.Polynomial([1, -1 / centre]))
        coefficients = torch.from_numpy(p.coef)
        built = torch.stack([horner(coefficients.real, unit)(X) for unit in torch.eye(3)], dim=-1)
        values = {
            claims.error: operator_norm(built - inverse).max().item(),
            claims.complex_error: operator_norm(apply_polynomial(coefficients, X) - inverse).max().item(),
            claims.scalar_error: float(np.abs(p(rim) - 1 / rim).max()),
        }
        yield Case(
            {**values, claims.tolerance: tolerance}, "normal, with complex eigenvalues", f"{terms} terms"
        )


@study(claims.lemma_6_1_explicit)
def inverses_on_two_intervals(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    gap = 0.25
    moduli = gap + (0.99 - gap) * draw.uniform(run.size(5, 30), 3)
    moduli[:, 0] = gap + 0.2 * draw.uniform(len(moduli))
    X = draw.symmetric(moduli * draw.normal(*moduli.shape).sign())
    identity = torch.eye(3)
    N = claims.terms

    def errors(terms: int) -> Tensor:
        built = torch.stack([symmetric_inverse(unit, terms)(X) for unit in identity], dim=-1)
        return operator_norm(built - torch.linalg.inv(X))

    setting = {claims.eigenvalue: moduli.amin(1), claims.contraction: operator_norm(identity - X @ X)}
    for terms in (1, 5, 20):
        places = {1: 1, N: terms, N + 1: terms + 1}
        steps = {claims.error_at(place): errors(step) for place, step in places.items()}
        for index in range(len(X)):
            values = {symbol: column[index].item() for symbol, column in (setting | steps).items()}
            yield Case({**values, claims.gap: gap, N: terms}, "symmetric, indefinite")

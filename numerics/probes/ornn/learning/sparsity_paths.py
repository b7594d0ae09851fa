"""Theorem 5.2 along a path of alpha, and the cross-validation of section 5.1."""

from collections.abc import Iterator

import torch

import theory
from nets import ORNN
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.probes.ornn.learning.standing_quantities import architecture, random_starts
from numerics.probing import Case, Run, study
from numerics.problems import inversion
from numerics.sparsity import cross_validate, shrink_rates, sparsity_path
from theory.papers.ornn.claims import sparsity_bound as claims
from theory.papers.ornn.constants import L_r0_unknown, N1_bound, alpha, factor_count, radius
from theory.papers.ornn.symbols import R

ALPHAS = (0.002, 0.004, 0.008, 0.015, 0.03, 0.06, 0.1, 0.15, 0.25, 0.5)
SETTLED = 0.1
"""A network counts as stationary if its residual is below this share of alpha."""
FOLDS = 4
TOLERATED = 1.25
"""The held-out error that section 5.1's choice of alpha accepts, as a multiple of the least."""


def _problem(count: int, seed: int) -> tuple[ORNN, torch.Tensor, torch.Tensor]:
    X, y = inversion.sample(count, 2, radius=0.5, condition=2, sign="mixed", seed=seed)
    net = ORNN(2, 2, rank=2, fixed={}, truncation=1.0, dtype=torch.float64)
    return random_starts(net, 1, seed)[0], X, y


@study(claims.theorem_5_2_repaired, claims.theorem_5_2_conditional, claims.eq_187)
def path_of_alpha(run: Run) -> Iterator[Case | Exhibit]:
    start, X, y = _problem(48, run.seed)
    setting = architecture(start)
    caps = [float(theory.evaluate(L_r0_unknown, setting)) / weight for weight in ALPHAS]
    fits = sparsity_path(start, X, y, ALPHAS, cap=caps, steps=run.size(600, 2000))
    rows: list[list[str | int | float]] = []
    for index, weight in enumerate(ALPHAS):
        net = fits.network(index)
        residual = fits.residual[index].item()
        rises, moves = shrink_rates(net, X, y)
        values = setting | {
            alpha: weight,
            radius: caps[index],
            R: net.penalty().item(),
            claims.nonzero: net.count_nonzero(),
            claims.summed_norms: net.factor_norms().sum().item(),
            claims.empirical_loss: fits.loss[index].item(),
            claims.sensitivity: moves.sum().item(),
        }
        label = f"α = {weight}"
        settled = residual <= SETTLED * weight
        yield Case(values | {claims.resistance: rises.sum().item()}, "trained", label, only=claims.eq_187)
        if settled:
            yield Case(values, "stationary point", label)
        repaired = float(theory.evaluate(claims.theorem_5_2_repaired.statement.rhs, values))
        rows.append(
            [
                weight,
                *(values[each] for each in (claims.empirical_loss, R, claims.nonzero)),
                residual / weight,
                (2 * rises.min().item() / weight) if len(rises) else "no vector",
                repaired if settled else "not stationary",
                theory.evaluate(N1_bound, values).log10,
            ]
        )
    yield Table(
        "Nonzero weight vectors along a path of α",
        [
            "α",
            "loss",
            "R",
            "nonzero",
            "residual / α",
            "least rise / (α/2)",
            "repaired bound",
            "log₁₀ printed bound",
        ],
        rows,
        caption=f"Inverting {len(X)} symmetric 2 × 2 matrices of either sign, with L = c0 = 2, m = 1 and "
        f"ℛ₀ from (146). There are {factor_count.subs(setting)} vectors, so any larger bound is vacuous. "
        "The rise is the rate at which the loss grows as one vector shrinks, and is at least α/2 at a "
        f"local minimiser. Only networks with a residual below {SETTLED}α count as cases. Theorem 5.2 is "
        "about a global minimiser, which these need not be.",
    )


@study(claims.theorem_5_2_repaired)
def choice_of_alpha(run: Run) -> Iterator[Exhibit]:
    start, X, y = _problem(24, run.seed)
    noise = torch.randn(X.shape, generator=torch.Generator().manual_seed(run.seed + 1), dtype=X.dtype)
    alphas = (0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
    result = cross_validate(
        start, X + 0.1 * noise, y, alphas, folds=FOLDS, steps=run.size(300, 1000), seed=run.seed
    )
    means = result.errors.mean(0)
    tolerance = TOLERATED * means.min().item()
    yield Plot(
        "Choosing α by cross-validation",
        "α",
        "held-out mean squared error",
        [
            Series(f"mean over {FOLDS} folds", alphas, means.tolist()),
            Series("tolerance", alphas, [tolerance] * len(alphas), "dashed"),
        ],
        log_x=True,
        log_y=True,
        caption=f"The same task on {len(X)} noisy matrices. Section 5.1 takes the smallest α whose error "
        f"is within a tolerance. At {TOLERATED} times the least error that is {result.choose(tolerance)}, "
        f"and the least error is at {result.choose()}.",
    )

"""Theorem 5.2 along a path of alpha, and the cross-validation of section 5.1."""

from collections.abc import Iterator
from typing import Any

import torch
from hypothesis import strategies as st

import theory
from nets import ORNN
from nets.fixed import NAMES
from numerics import strategies
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.probes.ornn.learning.standing_quantities import architecture, random_starts
from numerics.probes.placement import on_device
from numerics.probing import Case, Run, probe, study
from numerics.problems import inversion
from numerics.sparsity import cross_validate, shrink_rates, sparsity_path
from theory.claim import Values
from theory.papers.ornn.claims import sparsity_bound as claims
from theory.papers.ornn.constants import L_r0_unknown, N1_bound, alpha, factor_count, radius
from theory.papers.ornn.symbols import R

ALPHAS = (0.002, 0.004, 0.008, 0.015, 0.03, 0.06, 0.1, 0.15, 0.25, 0.5)
SETTLED = 0.1
"""A network counts as stationary if its residual is below this share of alpha."""
FOLDS = 4
TOLERATED = 1.25
"""The held-out error that section 5.1's choice of alpha accepts, as a multiple of the least."""
ROUNDING = 1e-6
"""The relative error that a rate from a difference quotient may have."""
_COUNTS = (claims.theorem_5_2_repaired, claims.theorem_5_2_conditional, claims.eq_187)


def _problem(count: int, seed: int) -> tuple[ORNN, torch.Tensor, torch.Tensor]:
    X, y = inversion.sample(count, 2, radius=0.5, condition=2, sign="mixed", seed=seed)
    net = ORNN(2, 2, rank=2, fixed={}, truncation=1.0, dtype=torch.float64)
    return random_starts(net, 1, seed)[0], X, y


@st.composite
def _stationary_points(draw: st.DrawFn) -> tuple[ORNN, torch.Tensor, torch.Tensor, float]:
    """One layer B0 = t²uhᵀ, on the inputs ±xI with the targets ±axu.

    As both factors shrink, the loss x²(a - t²)² rises at the rate 4tx²(a - t²), and R = t falls at the rate
    1. So this is stationary for that α. It is a minimum in t, since a < 3t².
    """
    width = draw(st.integers(1, 3))
    length = draw(st.integers(5, 12)) / 16
    wanted = length**2 * (3 - draw(st.integers(8, 15)) / 8)
    size = draw(st.sampled_from([1.0, 0.5]))
    with torch.random.fork_rng(devices=[]):
        net = ORNN(width, 1, rank=1, fixed={}, truncation=2.0, dtype=torch.float64).requires_grad_(False)
    direction = draw(strategies.vectors(width))
    direction = direction / direction.norm() if direction.any() else net.h0
    net.biases.zero_()
    net.factors.zero_()
    net.factors[0, 0, NAMES.index("B0"), :, 0] = length * torch.stack([direction, net.h0])
    signs = size * net.h0.new_tensor([[1], [-1]])
    weight = 4 * length * size**2 * (wanted - length**2)
    return net, signs[..., None] * torch.eye(width), wanted * signs * direction, weight


@probe(*_COUNTS, over=_stationary_points(), examples=(20, 200))
def stationary_points(drawn: tuple[ORNN, torch.Tensor, torch.Tensor, float]) -> Values:
    net, X, y, weight = drawn
    loss = (net(X) - y).square().sum(-1).mean().item()
    rises, moves = shrink_rates(net, X, y)
    weight *= 1 - ROUNDING
    cap = net.penalty().item() + loss / weight
    return _variables(net, loss, moves) | {alpha: weight, radius: cap, claims.resistance: rises.sum().item()}


def _variables(net: ORNN, loss: float, moves: torch.Tensor) -> dict[Any, Any]:
    return architecture(net) | {
        R: net.penalty().item(),
        claims.nonzero: net.count_nonzero(),
        claims.summed_norms: net.factor_norms().sum().item(),
        claims.empirical_loss: loss,
        claims.sensitivity: moves.sum().item(),
    }


@study(*_COUNTS)
def path_of_alpha(run: Run) -> Iterator[Case | Exhibit]:
    start, X, y = _problem(48, run.seed)
    setting = architecture(start)
    caps = [float(theory.evaluate(L_r0_unknown, setting)) / weight for weight in ALPHAS]
    fits = on_device(run, sparsity_path, start, X, y, ALPHAS, cap=caps, steps=run.size(160, 2000))
    rows: list[list[str | int | float]] = []
    for index, weight in enumerate(ALPHAS):
        net = fits.network(index)
        residual = fits.residual[index].item()
        rises, moves = shrink_rates(net, X, y)
        values = _variables(net, fits.loss[index].item(), moves) | {alpha: weight, radius: caps[index]}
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
    result = on_device(
        run,
        cross_validate,
        start,
        X + 0.1 * noise,
        y,
        alphas,
        folds=FOLDS,
        steps=run.size(60, 1000),
        seed=run.seed,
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

"""Lemmas 4.1 to 4.3 on small classes whose optima are exact, and on trained networks as the noise grows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from hypothesis import strategies as st
from torch import Tensor
from torch.nn.functional import normalize

import theory
from nets import ORNN
from nets.ensemble import Ensemble, flatten
from nets.proximal import minimise
from numerics import strategies
from numerics.exhibits import Exhibit, Plot, Series
from numerics.probes.ornn.learning.standing_quantities import reference
from numerics.probes.placement import on_device
from numerics.probing import Case, Run, probe, study
from numerics.problems.teacher import WIDTH, Teacher, teacher
from theory.claim import Values
from theory.language.formulas import Variable
from theory.papers.ornn.claims import optimal_loss as claims
from theory.papers.ornn.constants import L_r0, L_r0_sharp, alpha, sigma

SIGMAS = (0.0005, 0.003, 0.015, 0.06, 0.24)
ALPHAS = (0.003, 0.03, 0.3)
PLOTTED_ALPHA = ALPHAS[1]
_LEMMAS = (
    claims.lemma_4_3_repaired,
    claims.lemma_4_3_sharp,
    claims.lemma_4_2_repaired,
    claims.lemma_4_1_repaired,
)
_LEAST_LEVEL = 2**-4  # the truncation is positive, also where the target is zero
_INPUTS = 2
_RIVALS = 4


class _Class(NamedTuple):
    """θ₀, the pairs that it fits, the direction of the noise, and rivals (count, vectors, n) in Θ."""

    net: ORNN
    X: Tensor
    y: Tensor
    direction: Tensor
    rivals: Tensor
    alpha: float
    sigma: float


@st.composite
def _classes(draw: st.DrawFn) -> _Class:
    net = draw(strategies.ornns(n=(WIDTH, WIDTH), depth=(1, 2), rank=(1, 1))).requires_grad_(False)
    X = torch.stack([draw(strategies.matrices(WIDTH, radius=1 / 2)) for _ in range(_INPUTS)])
    misfit = draw(strategies.vectors(_INPUTS, WIDTH, radius=draw(st.sampled_from([0.25, 0.0, 1.0]))))
    y = net(X) + misfit
    net.truncation = max(y.norm(dim=-1).max().item(), _LEAST_LEVEL)
    direction = draw(strategies.vectors(WIDTH**2))
    direction = normalize(direction if direction.any() else direction + 1, dim=0)
    rivals = draw(strategies.vectors(_RIVALS, *flatten(net).shape))
    return _Class(net, X, y, direction, rivals, draw(st.sampled_from(ALPHAS)), draw(st.sampled_from(SIGMAS)))


@probe(*_LEMMAS, over=_classes(), examples=(15, 250))
def optimal_in_a_class(drawn: _Class) -> Values:
    """The proofs compare a minimiser with θ₀ and 0 alone. So the lemmas hold in any class that has both."""
    net, X, y, direction, rivals, weight, level = drawn
    problem = Teacher(net, X, y, direction.view(1, WIDTH, WIDTH))
    ensemble = Ensemble(net)
    known = flatten(net)[None]
    members = torch.cat([known, 0 * known, rivals])
    clean, noisy = (
        ensemble.losses(members, *pairs).mean(-1) + weight * ensemble.penalty(members)
        for pairs in ((X, y), problem.noisy(level))
    )
    return reference(problem) | {
        alpha: weight,
        sigma: level,
        claims.clean_optimum: clean.min().item(),
        claims.clean_optimum_under_noise: noisy[clean == clean.min()].max().item(),
        claims.noisy_optimum: noisy.min().item(),
    }


@study(*_LEMMAS)
def optimal_under_noise(run: Run) -> Iterator[Case | Exhibit]:
    """Descent never ends above its start, so the better of two runs, from θ₀ and 0, bounds each optimum."""
    problem = teacher(24, misfit=0.02, directions=2, seed=run.seed)
    levels = (0.0, *SIGMAS)
    X, y = (torch.cat(parts) for parts in zip(*map(problem.noisy, levels), strict=True))
    weights = torch.eye(len(levels)).repeat_interleave(len(X) // len(levels), 1)
    zero = ORNN(2, 2, rank=2, fixed={}, truncation=problem.reference.truncation, dtype=X.dtype)
    for vectors in zero.parameters():
        torch.nn.init.zeros_(vectors)
    shown = []
    for weight in run.size([PLOTTED_ALPHA], list(ALPHAS)):
        starts = [problem.reference] * len(levels) + [zero] * len(levels)
        fits = on_device(
            run, minimise, starts, X, y, alpha=weight, weights=weights.repeat(2, 1), steps=run.size(40, 200)
        )
        optima, better_start = fits.objective.view(2, -1).min(0)
        clean = fits.network(int(better_start[0]) * len(levels))
        for level, optimum in zip(SIGMAS, optima[1:].tolist(), strict=True):
            setting = reference(problem) | {alpha: weight, sigma: level}
            label = f"α = {weight}, σ = {level}"
            moved = _moved(problem, clean, weight, level)
            yield Case(setting | moved, "local minimiser", label)
            retrained = {claims.noisy_optimum: optimum}
            yield Case(setting | retrained, "local minimiser", label)
            if weight == PLOTTED_ALPHA:
                shown.append(setting | moved | retrained)
    yield _loss_plot(shown)


def _loss_plot(shown: list[dict[Variable, Any]]) -> Plot:
    """From the values at each of SIGMAS."""
    curves: tuple[tuple[str, Any, Any], ...] = (
        ("ℒr,0 of (142)", L_r0, "line"),
        ("sharp bound", L_r0_sharp, "line"),
        ("trained without noise", claims.clean_optimum_under_noise, "points"),
        ("trained with noise", claims.noisy_optimum, "dashed"),
    )
    series = [
        Series(name, SIGMAS, [float(theory.evaluate(formula, values)) for values in shown], style)
        for name, formula, style in curves
    ]
    return Plot(
        "Regularised expected loss against the noise level",
        "noise level σ",
        "regularised expected loss",
        series,
        log_x=True,
        log_y=True,
        caption=f"n = L = c0 = 2, R₀ = 1, ε₀ = 0.02 and α = {PLOTTED_ALPHA}. Expectations are exact sums "
        "over a finite distribution. The networks come from local descent, so the dashed curve is an upper "
        "bound on the optimum of Lemma 4.3, and the points only stand in for the global minimiser of "
        "Lemma 4.2. Where a bound is flat it is the loss that truncation alone guarantees, and says "
        "nothing about training.",
    )


@torch.no_grad()
def _loss(net: ORNN, X: Tensor, y: Tensor) -> float:
    return (net(X) - y).square().sum(-1).mean().item()


def _moved(problem: Teacher, net: ORNN, weight: float, level: float) -> dict[Variable, Any]:
    X, y = problem.noisy(level)
    clean = _loss(net, problem.X, problem.y)
    noisy = _loss(net, X, y)
    penalty = net.penalty().item()
    return {
        claims.clean_optimum: clean + weight * penalty,
        claims.clean_optimum_under_noise: noisy + weight * penalty,
    }

"""Theorems 5.5 and 5.6 over repeated training sets, up to the sample sizes that they ask for."""

import math
from collections.abc import Iterator
from typing import Any

import sympy

import theory
from nets.proximal import minimise
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.gaps import Gaps, repeated_gaps
from numerics.probes.ornn.learning.standing_quantities import random_starts, reference
from numerics.probes.placement import on_device
from numerics.probing import Run, study
from numerics.problems.teacher import teacher
from theory.language.formulas import Variable
from theory.papers.ornn.claims import generalisation_gap as claims
from theory.papers.ornn.constants import (
    R0,
    N1_bound,
    alpha,
    delta,
    factor_count,
    in_full,
    radius,
    script_R0,
    sigma,
)
from theory.papers.ornn.symbols import L, c0, m, n
from theory.papers.ornn.tails import KNOWN, PRINTED, REPAIRED, Tail

LEVEL = sympy.Rational(1, 20)
REPEATS = 64
"""Enough that no failure in all of them puts the probability below LEVEL, at 95% confidence."""
DIGITS = 40
"""Enough for every digit of the sample sizes."""
TAILS = {"printed, part (i)": PRINTED, "printed, part (ii)": KNOWN, "repaired": REPAIRED}


def size_needed(tail: Tail, values: dict[Variable, Any]) -> int:
    """The first sample size at which the bound is below LEVEL. Floats would miss it by many samples."""
    exact = {name: sympy.Rational(value) for name, value in values.items()}
    return 1 + int(tail.sample_size(LEVEL).subs(exact).evalf(DIGITS))


@study(claims.theorem_5_5)
def repeated_training(run: Run) -> Iterator[Exhibit]:
    """It yields no cases. Wherever a bound is below 1 here, no run fails, so it would pass any constants."""
    problem = teacher(24, misfit=0.09, seed=run.seed)
    values = reference(problem) | {alpha: 0.01, sigma: 0.0002, delta: 0.002}
    values[radius] = float(theory.evaluate(script_R0, values))
    X, y = problem.noisy(values[sigma])
    starts = random_starts(problem.reference, 4, run.seed)
    dense = on_device(run, minimise, starts, X, y, alpha=0, steps=run.size(50, 100))
    needed = {name: size_needed(tail, values) for name, tail in TAILS.items()}
    sizes = sorted([*run.size((8, 64, 1024), (8, 32, 128, 1024, 32768)), *needed.values()])
    start = dense.network(int(dense.loss.argmin()))
    options = {"repeats": REPEATS, "steps": run.size(30, 600), "seed": run.seed}
    gaps = on_device(
        run, repeated_gaps, start, X, y, sizes, alpha=values[alpha], cap=values[radius], **options
    )
    width = values[delta]
    rows = []
    for size, gap, excess in zip(sizes, gaps.gap, gaps.excess, strict=True):
        reached = "; ".join(name for name, least in needed.items() if size >= least)
        counts = [int((gap > 2 * width).sum()), int((excess > 6 * width).sum())]
        rows.append([f"{size:.3g}", gap.mean().item(), excess.mean().item(), *counts, reached or "none"])
    yield _gap_plot(gaps, needed, width)
    yield Table(
        f"Outcomes of {REPEATS} training sets of each size",
        [
            "pairs s",
            "mean gap",
            "mean excess",
            "gaps above 2δ",
            "excesses above 6δ",
            "bounds at 5% or less",
        ],
        rows,
        caption=f"No failure in {REPEATS} puts a probability below 5%, at 95% confidence. n = L = c0 = 2, "
        f"R₀ = 1, α = {values[alpha]}, δ = {width}. The distribution is uniform on {len(X)} pairs, so a "
        "training set is a row of counts, and expected losses are exact. The theorems speak of global "
        "minimisers. These come from local descent, and the excess is taken over the best network found, "
        "so it is a lower bound. These runs show how far the bounds are from practice, and test nothing.",
    )


def _gap_plot(gaps: Gaps, needed: dict[str, int], width: float) -> Plot:
    sizes = [float(size) for size in gaps.sizes]
    return Plot(
        "The generalisation gap, and the sample sizes that the bounds need",
        "training pairs s",
        "gap between training and expected loss",
        [
            Series("measured, 95th percentile", sizes, gaps.gap.quantile(0.95, dim=1).tolist()),
            Series("2δ", sizes, [2 * width] * len(sizes), "dashed"),
            *(Series(name, [float(size)], [2 * width], "points") for name, size in needed.items()),
        ],
        log_x=True,
        log_y=True,
        caption="Each point is the sample size from which a form of Theorem 5.5 promises a gap below 2δ with "
        "probability 95%. The networks get there where the measured curve crosses the dashed line.",
    )


@study(claims.theorem_5_5)
def sizes_for_a_larger_network(run: Run) -> Iterator[Exhibit]:
    setting = {n: 8, L: 4, m: 1, c0: 3, delta: sympy.Rational(1, 20)}
    vectors = factor_count.subs(setting)
    rows = []
    exponents = []
    idle = 0
    for weight, known in (("0.5", None), ("0.01", None), ("0.01", 1), ("0.01", 4), ("0.01", 10)):
        values = setting | {alpha: sympy.Rational(weight), R0: known or 0}
        cap = 4 * R0 if known else in_full(radius, known=False)
        formulas = ((KNOWN if known else PRINTED).sample_size(), REPAIRED.sample_size(), N1_bound)
        printed, dense, nonzero = (theory.evaluate(each.subs(radius, cap), values).log10 for each in formulas)
        exponents.append((printed, dense))
        idle += nonzero >= math.log10(vectors)
        rows.append([weight, known or "unknown", nonzero, printed, dense])
    with_sparsity, without = zip(*exponents, strict=True)
    gains = sum(printed < dense for printed, dense in exponents)
    yield Table(
        f"The sample sizes of Theorem 5.5 show {'a' if gains else 'no'} gain from sparsity",
        ["α", "R₀", "log₁₀ N₁", "log₁₀ s, printed bound", "log₁₀ s, without sparsity"],
        rows,
        caption=f"The printed bound says something only from 10^{min(with_sparsity):.0f} to "
        f"10^{max(with_sparsity):.0f} training pairs on. The repaired one counts every parameter, and needs "
        f"10^{min(without):.0f} to 10^{max(without):.0f}. The printed one is the better in {gains} of these "
        f"{len(rows)} settings. In {idle} of them, the bound N₁ on the nonzero vectors is above all "
        f"{vectors} that there are. This is about the estimates, and does not say that sparsity is of no "
        "use. The network is a residual one with n = 8, L = 4, m = 1 and c0 = 3, at δ = 0.05. With R₀ "
        "unknown, ℛ₀ is (146) and the printed bound is part (i). Otherwise ℛ₀ is taken as 4R₀, and it is "
        "part (ii).",
        headline=True,
    )

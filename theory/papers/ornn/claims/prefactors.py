"""Section 5.3: from the count of the cover to the constants C₁ and C₂."""

import sympy
from sympy import Rational, exp, log, sqrt

from theory.claim import Claim, Fault, Finding, Instance
from theory.papers.ornn.constants import (
    C2,
    N0,
    R0,
    C2_known,
    Q,
    alpha,
    delta,
    log_C1,
    log_C1_known,
    radius,
    rho,
)
from theory.papers.ornn.hints import hint, multiplied, scaled
from theory.papers.ornn.setting import RANGES
from theory.papers.ornn.symbols import L, c0, m, n
from theory.papers.released import as_repair

_sparse = 1 + radius ** Rational(3, 2) / sqrt(alpha)
_scale = n ** Rational(3, 2) * L * c0 * (1 + m)
N0_bound = 2 * L * c0**L * _sparse * exp(2 * radius)
"""The exponent in (225)."""
log_base = log(4 * n * L) + n * log(12 * L * Q) + n * L * log(c0) + 4 * n * (radius + 2 * L)
"""The logarithm of the base in (225), at delta = 1."""
log_prefactor = log(2) + N0_bound * log_base
"""(225) is exp(log_prefactor) / delta^(n N0_bound)."""

LARGE_BUDGET = {**RANGES, "ℒr,0 = αℛ₀ is at least 1": alpha * radius >= 1}
SMALL_CAP = {**RANGES, "R₀ is at least 1": R0 >= 1, "Lemma 5.1": radius <= 4 * R0}
UNSTATED = (
    "(207) and (208) as the theorem states them, for every ℒr,0. The proof assumes ℒr,0 ≥ 1 at its end, "
    "where the text at hand is garbled."
)

_sparse_is_small = hint(_sparse <= exp(radius), alpha * radius >= 1)


def _steps_to_207() -> list[Claim | Instance]:
    g, w, q, b = sympy.symbols("g w q b", real=True)
    parts = {g: L * c0**L, w: _scale, q: _sparse, b: log_base}
    given = (g >= 1, w >= 1, q >= 0, q <= exp(radius), b <= w * (61 + 4 * radius))
    outline = hint(log(2) + 2 * g * q * exp(2 * radius) * b <= 164 * g * w * exp(4 * radius), *given)
    return [_sparse_is_small, hint((parts[g] >= 1) & (_scale >= 1), c0 >= 1), outline.at(parts)]


def _steps_to_210() -> list[Claim | Instance]:
    g, w, q, p, b = sympy.symbols("g w q p b", real=True)
    parts = {
        g: L * c0**L,
        w: _scale,
        q: _sparse * exp(2 * radius),
        p: C2_known / (2 * n * L * c0**L),
        b: log_base,
    }
    given = (g >= 0, w >= 0, q >= 0, q <= p, b <= w * (61 + 4 * radius), radius <= 4 * R0)
    outline = hint(log(2) + 2 * g * q * b <= log(2) + 128 * g * w * L * (1 + R0) * p, *given)
    return [hint(parts[q] <= parts[p], R0 >= 1, radius <= 4 * R0), outline.at(parts)]


def _steps_to_224() -> list[Instance]:
    t = sympy.Symbol("t", positive=True)
    bounds = (radius <= exp(t), t <= exp(t), exp(2 * radius) <= exp(2 * t))
    product = radius * t * exp(2 * radius) <= exp(4 * t)
    steps = [*(hint(bound, radius <= t) for bound in bounds), *multiplied(*bounds)]
    lemma = hint(product, radius <= t).replace(uses=steps)
    whole = {t: radius + 2 * L}
    return [lemma.at(whole), scaled(product.subs(whole), 12 * L * c0**L * Q / delta)]


eq_224_constant = Claim(
    "ornn.eq-224.constant",
    3 * radius / rho <= 12 * L * c0**L * Q * exp(4 * (radius + 2 * L)) / delta,
    title="The base of C₀ at the radius (221)",
    text="With the radius ρ of (221), the base 3ℛ₀/ρ of the count (199) is at most 12L c0^L Q exp(4(ℛ₀ + "
    "2L))/δ, the base that (225) goes on with.",
    source="the display after (224)",
    uses=_steps_to_224(),
    expect="proved",
)

eq_225_exponent_literal = Claim(
    "ornn.eq-225.exponent.literal",
    N0_bound >= N0,
    given=RANGES,
    title="The bound on N₀, for every c0 ≥ 1",
    text="N₀ = N₁ + 2L + 1 is at most 2L c0^L (1 + ℛ₀^(3/2) α^(-1/2)) exp(2ℛ₀).",
    source="the display before (225)",
    witness={L: 1, c0: 1, radius: Rational(1, 10000), alpha: Rational(1, 2)},
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "For c0 near 1 and small ℛ₀, the right side has no room for the 1 in 2L + 1.",
        reading="Every c0 ≥ 1, as (33) allows.",
        repair="ornn.eq-225.exponent",
        conclusion="Survives: (33) can hold on all of Θ only if c0 ≥ 2.",
    ),
)

eq_225_exponent = eq_225_exponent_literal.replace(
    id="ornn.eq-225.exponent",
    given={**RANGES, "c0 is at least 2": c0 >= 2},
    title="The bound on N₀ in the exponent of (225)",
    text="N₀ ≤ 2L c₀^L (1 + ℛ₀^(3/2) α^(−1/2)) exp(2ℛ₀). Section 5 uses (33) on all of Θ, where each of a "
    "layer's two biases can have norm 1, so c₀ ≥ 2.",
    witness=None,
    expect="proved",
    finding=None,
)

eq_225_exponent_repaired = as_repair(eq_225_exponent)

eq_225_base = Claim(
    "ornn.eq-225.base",
    log_base <= _scale * (61 + 4 * radius),
    given={"c0 is at least 1": c0 >= 1},
    title="The logarithm of the base in (225)",
    text="At δ = 1, the base in (225) has logarithm at most n^(3/2) L c0 (1 + m)(61 + 4ℛ₀). It stands in "
    "for the garbled lines that lead to (207) and (210).",
    source="(225)",
    expect="proved",
)

eq_207_literal = Claim(
    "ornn.eq-207.literal",
    log_prefactor <= log_C1,
    given=RANGES,
    title="C₁ bounds the prefactor of (225)",
    text="The part of (225) that does not depend on δ is at most C₁. Both sides are logarithms.",
    source="(207), (225)",
    witness={n: 1, L: 1, c0: 2, m: Rational(1, 2000), alpha: Rational(1, 10**6), radius: 1},
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "(225) grows like α^(-1/2) at fixed ℛ₀, and C₁ does not.",
        reading=UNSTATED,
        repair="ornn.eq-207",
        conclusion="Survives with max(1, ℒr,0) for ℒr,0 in (207).",
    ),
)

eq_207 = eq_207_literal.replace(
    id="ornn.eq-207",
    given=LARGE_BUDGET,
    title="C₁ bounds the prefactor of (225), for ℒr,0 ≥ 1",
    text="The part of (225) that does not depend on δ is at most C₁ of (207), where ℒr,0 ≥ 1 as the proof "
    "says. Both sides are logarithms.",
    uses=[eq_225_base, *_steps_to_207()],
    witness=None,
    rests_on=["ornn.eq-225.base"],
    expect="proved",
    finding=None,
)

eq_207_repaired = as_repair(eq_207)

eq_208_literal = Claim(
    "ornn.eq-208.literal",
    n * N0_bound <= C2,
    given=RANGES,
    title="C₂ bounds the power of 1/δ in (225)",
    text="The power of 1/δ in (225) is at most C₂.",
    source="(208), (225)",
    witness={n: 1, L: 1, c0: 2, alpha: Rational(1, 25), radius: 1},
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The power in (225) grows like α^(-1/2) at fixed ℛ₀, and C₂ does not.",
        reading=UNSTATED,
        repair="ornn.eq-208",
        conclusion="Survives with max(1, ℒr,0) for ℒr,0 in (208).",
    ),
)

eq_208 = eq_208_literal.replace(
    id="ornn.eq-208",
    given=LARGE_BUDGET,
    title="C₂ bounds the power of 1/δ in (225), for ℒr,0 ≥ 1",
    text="The power of 1/δ in (225) is at most C₂ of (208), where ℒr,0 ≥ 1 as the proof says.",
    uses=[_sparse_is_small, scaled(_sparse_is_small.statement, n * N0_bound / _sparse)],
    witness=None,
    expect="proved",
    finding=None,
)

eq_208_repaired = as_repair(eq_208)

eq_210 = Claim(
    "ornn.eq-210",
    log_prefactor <= log_C1_known,
    given=SMALL_CAP,
    title="The prefactor of (225) when a reference network is known",
    text="For ℛ₀ ≤ 4R₀, the part of (225) that does not depend on δ is at most the right side of (210). Both "
    "sides are logarithms.",
    source="(210), (225)",
    uses=[eq_225_base, *_steps_to_210()],
    rests_on=["ornn.lemma-5.1.repaired", "ornn.eq-225.base"],
    expect="proved",
)

eq_211 = Claim(
    "ornn.eq-211",
    n * N0_bound <= C2_known,
    given=SMALL_CAP,
    title="The power of 1/δ in (225) when a reference network is known",
    text="For ℛ₀ ≤ 4R₀, the power of 1/δ in (225) is at most the right side of (211).",
    source="(211), (225)",
    rests_on=["ornn.lemma-5.1.repaired"],
    expect="proved",
)

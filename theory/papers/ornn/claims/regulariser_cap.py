"""Section 5.1: the cap on the regulariser."""

from sympy import Rational

from theory.claim import Claim, Fault, Finding
from theory.papers.ornn.constants import (
    B0,
    R0,
    B0_repaired,
    alpha,
    eps0,
    least_alpha,
    least_alpha_repaired,
    script_R0,
    sigma,
)
from theory.papers.ornn.setting import RANGES
from theory.papers.ornn.symbols import L, c0, m, n

eq_179 = Claim(
    "ornn.eq-179",
    B0_repaired + alpha * script_R0 <= B0,
    given=RANGES,
    title="The regularised loss is at most 9nm²",
    text="ℒr(θ, M, y) ≤ (1 + √n)²m² + αℛ₀ ≤ ℬ₀ = 9nm² under the cap ℛ(θ) ≤ ℛ₀, where m is the sup norm of "
    "f. The constant 8 would do.",
    source="(179)-(180)",
    rests_on=["ornn.eq-102"],
    expect="proved",
)

lemma_5_1 = Claim(
    "ornn.lemma-5.1",
    script_R0 <= 4 * R0,
    given={**RANGES, "R₀ is positive": R0 > 0, "(181)": alpha >= least_alpha},
    title="A large α caps the regulariser at 4R₀",
    text="If α ≥ (ε₀² + L²c₀^(2L) exp(4R₀) nσ²)/R₀, (181), then ℛ₀ ≤ 4R₀, (182). Here ℛ₀ = ℒr,0/α is the "
    "cap (145), and R₀ the regulariser of the reference network.",
    source="Lemma 5.1",
    witness={
        n: 3,
        L: 1,
        m: 10,
        c0: 10,
        eps0: 0,
        R0: Rational(1, 3),
        alpha: Rational(1, 2),
        sigma: Rational(1, 100),
    },
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "Condition (181) has nσ² where the proof, like (142) and (209), uses n²σ².",
        reading="Condition (181) as printed, with n ≥ 2.",
        repair="ornn.lemma-5.1.repaired",
        conclusion="Survives: Theorems 5.5 and 5.6 assume (209), which is stronger than the repaired (181).",
    ),
)

lemma_5_1_repaired = Claim(
    "ornn.lemma-5.1.repaired",
    script_R0 <= 4 * R0,
    given={**RANGES, "R₀ is positive": R0 > 0, "(181) with n²σ²": alpha >= least_alpha_repaired},
    title="The cap 4R₀, with n²σ² in (181)",
    text="With n²σ² in place of nσ² in (181), the cap ℛ₀ is at most 4R₀.",
    source="Lemma 5.1",
    expect="proved",
)

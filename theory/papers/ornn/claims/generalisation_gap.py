"""Sections 5.3 and 5.4: generalisation, and the trained network against the optimal one."""

import sympy
from sympy import Abs, exp, log

from theory.claim import Claim, Fault, Finding, Instance
from theory.papers.ornn.claims.concentration import hoeffding
from theory.papers.ornn.constants import (
    R0,
    B0_repaired,
    C2_repaired,
    L_r0,
    Q_repaired,
    alpha,
    cover_slope_repaired,
    delta,
    error_bound,
    least_alpha_known,
    radius,
    rho_repaired,
    s,
)
from theory.papers.ornn.hints import hint
from theory.papers.ornn.setting import (
    QUANTITIES,
    RANGES,
    REFERENCE_IN_THETA,
    REFERENCE_QUANTITIES,
    REFERENCE_SIZE,
    SETTING,
)
from theory.papers.ornn.symbols import L
from theory.papers.ornn.tails import KNOWN, PRINTED, REPAIRED

wide_gap = sympy.Symbol(r"P[\mathcal{G} > 2\delta]", nonnegative=True)
wide_excess = sympy.Symbol(r"P[\mathcal{G}_{opt} > 6\delta]", nonnegative=True)
excess_over_4 = sympy.Symbol(r"P[\mathcal{G}_{opt} > 4\delta]", nonnegative=True)
large_loss = sympy.Symbol(r"P_{(234)}", nonnegative=True)
some_network_off = sympy.Symbol(r"P_\Theta", nonnegative=True)
some_centre_off = sympy.Symbol(r"P_\rho", nonnegative=True)
one_centre_off = sympy.Symbol("p", nonnegative=True)
centres = sympy.Symbol(r"\#\Theta_\rho", nonnegative=True)
drift = sympy.Symbol("D", nonnegative=True)

CAP = {radius: "the cap ℛ₀ = ℒr,0/α of (144)"}
GAP = {wide_gap: "the probability that the training and expected losses of θ(S) differ by more than 2δ"}
EXCESS = {
    wide_excess: "the probability that θ(S) is worse than θ* by more than 6δ in regularised expected loss"
}
REFERENCE = {**REFERENCE_QUANTITIES, **REFERENCE_SIZE}
SMALL_DELTA = {**SETTING, "δ is small": delta < 1}
ENOUGH_ALPHA = {"R₀ is at least 1": R0 >= 1, "(209)": alpha >= least_alpha_known}
PART_TWO = {**SMALL_DELTA, **REFERENCE_IN_THETA, **ENOUGH_ALPHA}
SHARED_STEPS = [
    "ornn.theorem-5.2",
    "ornn.lemma-5.3",
    "ornn.eq-198",
    "ornn.eq-216",
    "ornn.eq-220",
    "ornn.eq-224.constant",
    "ornn.eq-225.exponent",
]
MEASURED = (
    " The repaired steps lead to other constants. The printed ones have no informative test: wherever the "
    "bound is below 1, the probability is far below it. The steps are tested on small classes."
)

theorem_5_5 = Claim(
    "ornn.theorem-5.5",
    wide_gap <= PRINTED.probability,
    given=SMALL_DELTA,
    title="The generalisation gap is small with high probability",
    text="Part (i): for every sufficiently small δ, the gap of the trained network exceeds 2δ with "
    "probability at most C₁ δ^(-C₂) exp(-2sδ²/(9nm²)²). How small is not said, so no single δ could "
    "refute it. The theorem cites (159) for θ(S), where (177) is meant. In its proof, (222) should have the "
    "gap of the nearest centre in place of that centre's expected loss, and twice the last term, which "
    "(221) allows for." + MEASURED,
    source="Theorem 5.5 (i)",
    quantities={**QUANTITIES, **CAP, **GAP},
    trivial=1,
    rests_on=[*SHARED_STEPS, "ornn.eq-207", "ornn.eq-208"],
    expect="undecided",
)

theorem_5_5_ii = theorem_5_5.replace(
    id="ornn.theorem-5.5.ii",
    statement=wide_gap <= KNOWN.probability,
    given=PART_TWO,
    title="The generalisation gap when a reference network is known",
    text="Part (ii): if a network with regulariser R₀ ≥ 1 is within ε₀ of the target and α meets (209), "
    "the same bound holds with the constants (210) and (211)." + MEASURED,
    source="Theorem 5.5 (ii)",
    quantities={**REFERENCE, **GAP},
    rests_on=[*SHARED_STEPS, "ornn.lemma-5.1", "ornn.eq-210", "ornn.eq-211"],
)

COVERING = {
    **QUANTITIES,
    some_network_off: "the probability that some network in Θ with R ≤ ℛ₀ has a gap above 2δ",
    some_centre_off: "the probability that some centre of the cover has a gap above δ",
    one_centre_off: "the largest such probability for one centre",
    centres: "the size of a cover of radius ρ = δ c0 / (4(1 + √n) m c0^L (1 + 1/c0)^ℛ₀)",
    drift: "the most that the loss on one pair changes between a network and its centre",
}
_base = 1 + 4 * (radius + L) / rho_repaired
UNIFORM = {
    "Lemma 5.3, repaired, with all 8nL vectors": centres <= _base**C2_repaired,
    "(220), and the accuracy of the cover": drift <= Q_repaired * cover_slope_repaired * rho_repaired,
    "a gap is within twice the drift of its centre's": (2 * drift > delta)
    | (some_network_off <= some_centre_off),
    "the union bound": some_centre_off <= centres * one_centre_off,
    "Hoeffding's inequality, for a loss in [0, (1 + √n)²m²]": one_centre_off <= hoeffding(B0_repaired),
}


def _into_one_exponent() -> Instance:
    x, d, t = sympy.symbols("x d t", real=True)
    given = (x > 0, centres <= x**d, one_centre_off <= 2 * exp(-t))
    product = hint(centres * one_centre_off <= 2 * exp(d * log(x) - t), *given)
    return product.at({x: _base, d: C2_repaired, t: s * REPAIRED.rate})


theorem_5_5_repaired = Claim(
    "ornn.theorem-5.5.repaired",
    wide_gap <= REPAIRED.probability,
    given=SETTING,
    title="The generalisation gap, with constants that follow",
    text="For every δ, and any training method that stays in Θ with R ≤ ℛ₀, the gap exceeds 2δ with "
    "probability at most 2(1 + 4(ℛ₀ + L)/ρ)^d exp(-2sδ²/((1 + √n)²m²)²), where d = n(8nL + 2L) counts the "
    "parameters. It uses no sparsity, and its logarithm is linear in ℛ₀ where that of C₁ is exponential.",
    source="Theorem 5.5",
    quantities={**COVERING, **GAP},
    facts={**UNIFORM, "the trained network is one of them": wide_gap <= some_network_off},
    uses=[_into_one_exponent()],
    trivial=1,
    rests_on=["ornn.lemma-5.3.repaired", "ornn.lemma-5.3.accuracy", "ornn.lemma-5.4"],
    expect="proved",
)

trained, optimal, trained_centre, optimal_centre = sympy.symbols(
    r"L_S L_* L_{\rho{S}} L_{\rho*}", nonnegative=True
)
trained_fit, optimal_fit, centre_fit, optimal_centre_fit = sympy.symbols(
    r"E_S E_* E_{\rho{S}} E_{\rho*}", nonnegative=True
)

eq_261_inference_literal = Claim(
    "ornn.eq-261.inference.literal",
    Abs(trained - optimal) <= 6 * delta,
    given={
        "(241)": (optimal <= optimal_centre) & (optimal_centre <= optimal + 2 * delta),
        "(245)": (trained_fit <= centre_fit) & (centre_fit <= trained_fit + 2 * delta),
        "the event of (251)": Abs(centre_fit - trained_centre) <= delta,
        "the event of (258)": Abs(trained_centre - optimal_centre) <= 2 * delta,
    },
    title="(241), (245) and (258) give the event of (261)",
    text="The inference that ends the proof of Theorem 5.6 (i), on numbers. L is a regularised expected "
    "loss and E a regularised training loss, of the trained network (S), the optimal one (*), or their "
    "counterparts in the cover (ρ). Its failure does not refute (261).",
    source="(261)",
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "(245) is about the training loss of θ(S). The link to its expected loss is Theorem 5.5, which the "
        "proof cites at its start and not at this step.",
        reading="The inference from the three displays that the sentence before (261) cites, and no other.",
        repair="ornn.eq-261.inference",
        conclusion="Survives as printed.",
    ),
)

eq_261_inference = eq_261_inference_literal.replace(
    id="ornn.eq-261.inference",
    given={
        **eq_261_inference_literal.given,
        "(227)": optimal <= trained,
        "the event of (254)": Abs(optimal_centre_fit - optimal_centre) <= delta,
        "(255)": centre_fit <= optimal_centre_fit,
        "the event of Theorem 5.5": Abs(trained - trained_fit) <= 2 * delta,
    },
    title="The steps of the proof give the event of (261)",
    text="|ℒr(θ(S), τ) − ℒr(θ*, τ)| ≤ 6δ follows from the displays of the proof and from Theorem 5.5, which "
    "it cites at its start. L is a regularised expected loss and E a regularised training loss, of the "
    "trained network (S), the optimal one (*), or their counterparts in the cover (ρ).",
    expect="proved",
    finding=None,
)

eq_261_repaired = Claim(
    "ornn.eq-261.repaired",
    Abs(trained - optimal) <= 4 * delta,
    given={
        "θ(S) minimises the training loss": trained_fit <= optimal_fit,
        "θ* minimises the expected loss over the same set": optimal <= trained,
        "the gap of θ(S) is at most 2δ": Abs(trained - trained_fit) <= 2 * delta,
        "the gap of θ* is at most 2δ": Abs(optimal - optimal_fit) <= 2 * delta,
    },
    title="The excess loss is at most twice the uniform gap",
    text="If θ(S) and θ* are global minimisers over one set, and every network in it has a gap of at most "
    "2δ, their regularised expected losses L differ by at most 4δ. E is a regularised training loss.",
    source="(261)",
    expect="proved",
)

theorem_5_6 = theorem_5_5.replace(
    id="ornn.theorem-5.6",
    statement=wide_excess <= 2 * PRINTED.probability,
    title="The trained network is nearly optimal with high probability",
    text="Part (i): for every sufficiently small δ, the regularised expected losses of θ(S) and θ* differ "
    "by more than 6δ with probability at most twice the bound of Theorem 5.5 (i)." + MEASURED,
    source="Theorem 5.6 (i)",
    quantities={**QUANTITIES, **CAP, **EXCESS},
    rests_on=[*theorem_5_5.rests_on, "ornn.eq-261.inference"],
)

theorem_5_6_ii = theorem_5_5_ii.replace(
    id="ornn.theorem-5.6.ii",
    statement=wide_excess <= 2 * KNOWN.probability,
    title="The excess loss when a reference network is known",
    text="Part (ii): under (209), the bound of part (i) holds with the constants (210) and (211)." + MEASURED,
    source="Theorem 5.6 (ii)",
    quantities={**REFERENCE, **EXCESS},
    rests_on=[*theorem_5_5_ii.rests_on, "ornn.eq-261.inference"],
)

eq_264 = Claim(
    "ornn.eq-264",
    L_r0 <= error_bound,
    given={**RANGES, **ENOUGH_ALPHA},
    title="The optimum is below the error term of (234)",
    text="Under (209), the bound ℒr,0 of Lemma 4.3 is at most 4ε₀² + 2αR₀ + 2L² c0^(2L) exp(8R₀) n²σ². "
    "The Rmax of (264) is not defined, and is read as 4R₀ to agree with (234).",
    source="(264)",
    expect="proved",
)

eq_234 = theorem_5_5_ii.replace(
    id="ornn.eq-234",
    statement=large_loss <= 2 * KNOWN.probability,
    title="The trained network is near the target with high probability",
    text="Under (209), the expected loss of θ(S) exceeds 6δ + 4ε₀² + 2αR₀ + 2L² c0^(2L) exp(8R₀) n²σ² with "
    "probability at most the bound of Theorem 5.6 (ii)." + MEASURED,
    source="Theorem 5.6 (ii), (234)",
    quantities={**REFERENCE, large_loss: "the probability that the expected loss of θ(S) exceeds that sum"},
    rests_on=["ornn.theorem-5.6.ii", "ornn.lemma-4.3.repaired", "ornn.eq-264"],
)

theorem_5_6_repaired = Claim(
    "ornn.theorem-5.6.repaired",
    excess_over_4 <= REPAIRED.probability,
    given=SETTING,
    title="The excess loss, with constants that follow",
    text="For global minimisers θ(S) and θ* over Θ with R ≤ ℛ₀, and every δ, the excess loss is above 4δ "
    "with probability at most the bound of the repaired Theorem 5.5.",
    source="Theorem 5.6",
    quantities={
        **COVERING,
        excess_over_4: "the probability that θ(S) is worse than θ* by more than 4δ, in the sense of (230)",
    },
    facts={**UNIFORM, "(261), repaired": excess_over_4 <= some_network_off},
    uses=theorem_5_5_repaired.uses,
    trivial=1,
    rests_on=["ornn.theorem-5.5.repaired", "ornn.eq-261.repaired"],
    expect="proved",
)

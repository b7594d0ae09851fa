"""Sections 5.3 and 5.4: generalisation, and the trained network against the optimal one."""

import sympy
from sympy import Abs, exp, log
from sympy.stats import Expectation, Probability
from sympy.stats.rv import RandomSymbol

from theory import library
from theory.claim import Claim, Fault, Finding, Instance
from theory.language.formulas import Formula
from theory.layers import Matrices
from theory.norms import norm
from theory.notions import for_every
from theory.papers.ornn import learning, uniform_law
from theory.papers.ornn.claims import optimal_loss
from theory.papers.ornn.claims import parameter_cover as cover
from theory.papers.ornn.claims.concentration import BOUNDED_TARGETS, SAMPLE, hoeffding, i, targets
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
from theory.papers.ornn.learning import error, loss_range
from theory.papers.ornn.network import truncate
from theory.papers.ornn.setting import (
    QUANTITIES,
    RANGES,
    REFERENCE_IN_THETA,
    REFERENCE_QUANTITIES,
    REFERENCE_SIZE,
    SETTING,
)
from theory.papers.ornn.symbols import L, R, m, n
from theory.papers.ornn.tails import KNOWN, PRINTED, REPAIRED
from theory.papers.ornn.uniform_law import IN_THE_CLASS, MINIMISERS, by_the_uniform_law

wide_gap = sympy.Symbol(r"P[\mathcal{G} > 2\delta]", nonnegative=True)
wide_excess = sympy.Symbol(r"P[\mathcal{G}_{opt} > 6\delta]", nonnegative=True)
excess_over_4 = sympy.Symbol(r"P[\mathcal{G}_{opt} > 4\delta]", nonnegative=True)
large_loss = sympy.Symbol(r"P_{(234)}", nonnegative=True)


centres = sympy.Symbol(r"\#\Theta_\rho", integer=True, positive=True)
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
NEW_PROOF = (
    " The printed proof has gaps, so ours takes another way, which uses no sparsity. The expected largest "
    "gap in the class is at most 24J/√s, where Dudley's integral J is finite by the repaired Lemma 5.3. If "
    "that is below δ, McDiarmid's inequality gives the bound without its prefactor. If not, the bound "
    "exceeds 1 once δ is small enough, and the setting says how small."
)

_plain = RandomSymbol(sympy.Symbol(r"\mathcal{L}_S"))

theorem_5_5 = Claim(
    "ornn.theorem-5.5",
    wide_gap <= PRINTED.probability,
    given=SMALL_DELTA,
    title="The generalisation gap is small with high probability",
    text="Part (i): for every sufficiently small δ, P[𝒢(S) ≤ 2δ] ≥ 1 − C₁ δ^(−C₂) exp(−2sδ²/((9n)²‖f‖⁴)), "
    "(206), with C₁ and C₂ of (207) and (208). θ(S) is the minimiser of (177)." + NEW_PROOF,
    source="Theorem 5.5 (i)",
    quantities={**QUANTITIES, **CAP, **GAP},
    trivial=1,
    rests_on=[*SHARED_STEPS, "ornn.eq-207", "ornn.eq-208"],
    **by_the_uniform_law(PRINTED, wide_gap, uniform_law.gap > 2 * delta, IN_THE_CLASS),
    expect="proved",
)

theorem_5_5_ii = theorem_5_5.replace(
    id="ornn.theorem-5.5.ii",
    statement=wide_gap <= KNOWN.probability,
    given=PART_TWO,
    title="The generalisation gap when a reference network is known",
    text="Part (ii): if a network with regulariser R₀ ≥ 1 is within ε₀ of the target and α meets (209), "
    "the same bound holds with the constants (210) and (211)." + NEW_PROOF,
    source="Theorem 5.5 (ii)",
    quantities={**REFERENCE, **GAP},
    rests_on=[*SHARED_STEPS, "ornn.lemma-5.1", "ornn.eq-210", "ornn.eq-211"],
    **by_the_uniform_law(KNOWN, wide_gap, uniform_law.gap > 2 * delta, IN_THE_CLASS),
)

j = sympy.Symbol("j", integer=True)
_CENTRES = (j, 1, centres)
_centre_outputs = Matrices("z", n, 1, random=True)
_risk = sympy.IndexedBase("mu")
_drift_target = sympy.MatrixSymbol("y", n, 1)
_errors = [error(output, _drift_target) for output in cover.OUTPUTS]
_base = 1 + 4 * (radius + L) / rho_repaired


def _centre_loss(centre: sympy.Expr, pair: sympy.Expr) -> sympy.Expr:
    return error(_centre_outputs[centre, pair], targets[pair]) ** 2


def _at_centres(formula: Formula) -> Formula:
    return for_every(for_every(formula, SAMPLE), _CENTRES)


def union_bound(count: sympy.Expr | int) -> Instance:
    """Hoeffding's inequality at `count` centres at once."""
    return library.finite_class(X=_centre_loss, mu=_risk, a=0, b=B0_repaired, n=s, N=count, t=delta)


def _into_one_exponent() -> Instance:
    p, x, y, d, t = sympy.symbols("p x y d t", real=True)
    given = (y > 0, y <= x, d > 0, centres <= y**d, p <= 2 * centres * exp(-t))
    product = hint(p <= 2 * exp(d * log(x) - t), *given).replace(outline=[y**d <= exp(d * log(x))])
    bases = {x: _base, y: 1 + 2 * cover.reach / cover.mesh}
    return product.at({**bases, p: some_centre_off, d: C2_repaired, t: s * REPAIRED.rate})


_centre_gap = library.maximum(
    Abs(sympy.Sum(_centre_loss(j, i), SAMPLE) / s - _risk[j], evaluate=False), _CENTRES
)
some_centre_off = Probability(_centre_gap >= delta)
_apart = norm(truncate(cover.OUTPUTS[0]) - truncate(cover.OUTPUTS[1]))
COVERING = {
    **QUANTITIES,
    centres: "the size of a cover of radius ρ = δ c0 / (4(1 + √n) m c0^L (1 + 1/c0)^ℛ₀)",
    drift: "the most that the loss on one pair changes between a network and its centre",
}
AT_THE_CENTRES = {
    **BOUNDED_TARGETS,
    "the pairs are independent": for_every(library.independent(_centre_loss(j, i), SAMPLE), _CENTRES),
    "the expected losses of the centres": _at_centres(sympy.Eq(Expectation(_centre_loss(j, i)), _risk[j])),
}
LOSSES_OF_CENTRES = loss_range(_centre_outputs[j, i], targets[i], within=_at_centres)
_COVER = {
    **cover.WIDEST,
    "the radius of the cover": sympy.Eq(cover.mesh, rho_repaired),
    "its centres are separated": library.separated(centres, C2_repaired, cover.reach, cover.mesh),
    **AT_THE_CENTRES,
    **cover.ON_THE_SEGMENT,
    "the drift is greatest for this network and its centre": (cover.separation <= cover.mesh) & (R <= radius),
    "and for this target": norm(_drift_target) <= m,
    "the drift": sympy.Eq(drift, Abs(_errors[0] ** 2 - _errors[1] ** 2, evaluate=False)),
}
_TO_A_CENTRE = {
    "each gap is within twice the drift of a centre's": uniform_law.largest_gap <= _centre_gap + 2 * drift,
}
_SMALL_DRIFT = [
    *(step for output in cover.OUTPUTS for step in loss_range(output, _drift_target)[:2]),
    _errors[0] <= _errors[1] + _apart,
    _errors[1] <= _errors[0] + _apart,
    _errors[0] + _errors[1] <= Q_repaired,
    drift <= (_errors[0] + _errors[1]) * _apart,
    _apart <= cover.mesh * cover_slope_repaired,
    sympy.Eq(2 * Q_repaired * cover.mesh * cover_slope_repaired, delta),
    2 * drift <= delta,
    *cover.REACH,
    1 + 2 * cover.reach / cover.mesh <= _base,
    *LOSSES_OF_CENTRES,
    some_centre_off <= centres * hoeffding(B0_repaired),
    centres <= (1 + 2 * cover.reach / cover.mesh) ** C2_repaired,
    some_centre_off <= REPAIRED.probability,
]

theorem_5_5_repaired = Claim(
    "ornn.theorem-5.5.repaired",
    wide_gap <= REPAIRED.probability,
    given=SETTING,
    title="The generalisation gap, with constants that follow",
    text="For every δ, and any training method that stays in Θ with R ≤ ℛ₀, the gap exceeds 2δ with "
    "probability at most 2(1 + 4(ℛ₀ + L)/ρ)^d exp(-2sδ²/((1 + √n)²m²)²), where d = n(8nL + 2L) counts the "
    "parameters. It is another theorem than the printed one: it uses no sparsity. Its "
    "logarithm is linear in ℛ₀ where that of C₁ is exponential.",
    source="Theorem 5.5",
    quantities={**COVERING, **GAP},
    facts=_TO_A_CENTRE,
    where={**learning.START, wide_gap: Probability(uniform_law.gap > 2 * delta)},
    setting={**_COVER, **IN_THE_CLASS},
    outline=[*_SMALL_DRIFT, wide_gap <= some_centre_off],
    uses=[
        union_bound(centres),
        library.packing_volume(N=centres, d=C2_repaired, b=cover.reach, r=cover.mesh),
        cover.lemma_5_3_accuracy,
        _into_one_exponent(),
    ],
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
    text="Part (i): for every sufficiently small δ, P[𝒢opt(S) ≤ 6δ] ≥ 1 − 2C₁ δ^(−C₂) "
    "exp(−2sδ²/((9n)²‖f‖⁴)), (231). Both θ(S) and θ* are global minimisers over Θ(N₀, ℛ₀), as in (196) and "
    "(227)." + NEW_PROOF,
    **by_the_uniform_law(PRINTED, wide_excess, uniform_law.excess > 6 * delta, MINIMISERS),
    source="Theorem 5.6 (i)",
    quantities={**QUANTITIES, **CAP, **EXCESS},
    rests_on=[*theorem_5_5.rests_on, "ornn.eq-261.inference"],
)

theorem_5_6_ii = theorem_5_5_ii.replace(
    id="ornn.theorem-5.6.ii",
    statement=wide_excess <= 2 * KNOWN.probability,
    title="The excess loss when a reference network is known",
    text="Part (ii): under (209), the bound of part (i) holds with the constants (210) and (211)."
    + NEW_PROOF,
    source="Theorem 5.6 (ii)",
    quantities={**REFERENCE, **EXCESS},
    rests_on=[*theorem_5_5_ii.rests_on, "ornn.eq-261.inference"],
    **by_the_uniform_law(KNOWN, wide_excess, uniform_law.excess > 6 * delta, MINIMISERS),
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

eq_234 = theorem_5_6_ii.replace(
    id="ornn.eq-234",
    statement=large_loss <= 2 * KNOWN.probability,
    title="The trained network is near the target with high probability",
    text="Under (209), the expected loss of θ(S) exceeds 6δ + 4ε₀² + 2αR₀ + 2L² c0^(2L) exp(8R₀) n²σ² with "
    "probability at most the bound of Theorem 5.6 (ii). Its proof cites (234) itself before (264), "
    "where Lemma 4.3 is needed.",
    source="Theorem 5.6 (ii), (234)",
    quantities={**REFERENCE, large_loss: "the probability that the expected loss of θ(S) exceeds that sum"},
    rests_on=["ornn.theorem-5.6.ii", "ornn.lemma-4.3.repaired", "ornn.eq-264"],
    where={**learning.START, large_loss: Probability(_plain > 6 * delta + error_bound)},
    setting={
        **theorem_5_6_ii.setting,
        **optimal_loss.lemma_4_3_repaired.setting,
        "the penalty is not negative": _plain <= uniform_law.trained,
    },
    outline=[
        learning.noisy_optimum <= L_r0,
        L_r0 <= error_bound,
        learning.noisy_optimum <= error_bound,
        large_loss <= Probability(uniform_law.excess > 6 * delta),
    ],
    uses=[theorem_5_6_ii.at(learning.START), optimal_loss.lemma_4_3_repaired, eq_264],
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
    facts=_TO_A_CENTRE,
    where={**learning.START, excess_over_4: Probability(uniform_law.excess > 4 * delta)},
    setting={**_COVER, **MINIMISERS},
    outline=[*_SMALL_DRIFT, excess_over_4 <= some_centre_off],
    uses=theorem_5_5_repaired.uses,
    trivial=1,
    rests_on=["ornn.theorem-5.5.repaired", "ornn.eq-261.repaired"],
    expect="proved",
)

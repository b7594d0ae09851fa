"""Section 5.2: how many weight vectors survive training."""

import sympy
from sympy import Rational, exp, sqrt

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.papers.ornn.constants import N1_bound, alpha, factor_count, in_full, radius, script_R0
from theory.papers.ornn.hints import hint, multiplied
from theory.papers.ornn.setting import (
    ARCHITECTURE_QUANTITIES,
    REFERENCE_IN_THETA,
    REFERENCE_QUANTITIES,
    REFERENCE_SIZE,
    SETTING,
    fixed_size,
)
from theory.papers.ornn.symbols import L, R, c0, sharp_growth
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer
from theory.papers.ornn.witnesses.one_neuron import OneNeuron

nonzero = sympy.Symbol(r"\mathcal{N}_1", integer=True, nonnegative=True)
empirical_loss = sympy.Symbol(r"\mathcal{L}^{em}", nonnegative=True)
resistance = sympy.Symbol("D", real=True)
sensitivity = sympy.Symbol("K", nonnegative=True)
summed_norms = sympy.Symbol(r"\sum\|\theta_p\|", nonnegative=True)
shrink_rate = sympy.Symbol("w", real=True)

COUNT = {nonzero: "the number of nonzero weight vectors of the trained network"}
NORMS = {summed_norms: "the summed norms of its weight vectors"}
SLOPES = {
    empirical_loss: "its loss on the training set, without the penalty",
    resistance: "the sum, over its nonzero vectors, of the rate at which the loss rises as that one shrinks",
    sensitivity: "the same sum for the root mean square rate at which the outputs move",
}
CAUCHY_SCHWARZ = resistance <= 2 * sqrt(empirical_loss) * sensitivity


def _unlucky_sample() -> Values:
    half = Rational(1, 2)
    tenth = Rational(1, 10)
    rare = Rational(1, 3600)
    problem = OneNeuron(tenth, slope=4, fixed={"B0": 4}, noise={-half: rare, 0: 1 - 2 * rare, half: rare})
    values = problem.constants(problem.network())
    cap = script_R0.subs(values)
    sample = [(1, *problem.pairs(noisy=True)[-1][1:])]
    rival = problem.network(b0=-1, A0=(-cap, cap))
    return {
        **values,
        radius: cap,
        # One nonzero vector makes no nonzero weight, so it does no better than none.
        nonzero: 2 if problem.beats(rival, sample, 0) else 0,
        summed_norms: 2 * problem.regulariser_floor(rival, sample, Rational(57, 1000)),
    }


def _shrink_one_vector() -> Values:
    length = sympy.Symbol("t", positive=True)
    return {shrink_rate: -ExactLayer(learned={"A0": [(length, 1)]}).regulariser.diff(length)}


UNLUCKY = (
    "n = L = 1, h0 = 1, fixed B0 = 4, X = 0 and f = 4X, so θ₀ = 0 is exact. The noise is ±1/2 with "
    "probability 1/3600 each, and ℛ₀ = 1/10. The training set is the one pair (1/2, 0), and the rival is "
    "the network b0 = -1, A0 = -(1/10)·(1/10). "
)

eq_190 = Claim(
    "ornn.eq-190",
    sympy.Eq(shrink_rate, -1),
    title="Shrinking a vector lowers R at rate 1",
    text="The derivative of the regulariser along the unit vector that shrinks one nonzero weight vector "
    "is -1.",
    source="(190)",
    quantities={shrink_rate: "that derivative"},
    witness=Example("One layer with A0 = t·1, differentiated in t.", _shrink_one_vector),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The regulariser (92) carries a factor 1/2, so the derivative is -1/2.",
        reading="R as defined in (92).",
        repair="ornn.theorem-5.2.repaired",
        conclusion="Survives: for c0 ≥ 2, the constant of Theorem 5.2 has room for this factor 2.",
    ),
)

eq_187 = Claim(
    "ornn.eq-187",
    CAUCHY_SCHWARZ,
    title="The loss moves no faster than its outputs allow",
    text="By the Cauchy-Schwarz inequality, the derivative of the training loss is at most twice the root "
    "of that loss times the root mean square derivative of the outputs. Line (188) goes on to replace the "
    "training loss by ℒr,0, which is the step that Theorem 5.2 has no hypothesis for. Where (191) repeats "
    "the root mean square, the square is missing.",
    source="(186)-(187)",
    quantities=SLOPES,
    expect="tested",
)

eq_192 = Claim(
    "ornn.eq-192",
    summed_norms <= radius * exp(radius),
    title="The norms of the weight vectors sum to at most ℛ₀ exp(ℛ₀)",
    text="The second line of (192) follows from the first by this bound on the vectors of θ(S).",
    source="(192)",
    quantities={**NORMS, radius: "the cap (145)"},
    witness=Example(
        UNLUCKY
        + "It beats every network with R ≤ 0.057, and twice that is the lower bound used for the sum.",
        _unlucky_sample,
    ),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "By (92) the norms sum to 2R, and the spare factor exp(ℛ₀) covers the 2 only for ℛ₀ ≥ log 2.",
        reading="R as defined in (92).",
        repair="ornn.theorem-5.2.repaired",
        conclusion="Survives: for c0 ≥ 2, the constant of Theorem 5.2 has room for this factor 2.",
    ),
)

eq_192_constant = Claim(
    "ornn.eq-192.constant",
    c0 ** (L + 1) <= 2 * L * c0**L,
    given={"c0 is at least 1": c0 >= 1},
    title="Lemma 3.1 gives the factor 2L c0^L",
    text="(192) and (203) cite Lemma 3.1 with the factor 2L c₀^L. The lemma states c₀^(L+1).",
    source="(192), (203)",
    witness={c0: 3, L: 1},
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The factor that Lemma 3.1 states is the larger one for c₀ > 2L.",
        reading="Lemma 3.1 as stated.",
        repair="ornn.eq-119",
        conclusion="Survives: the proof of Lemma 3.1 reaches c₀^L in (119).",
    ),
)

theorem_5_2 = Claim(
    "ornn.theorem-5.2",
    nonzero <= in_full(N1_bound),
    given={**SETTING, **REFERENCE_IN_THETA},
    title="Trained networks are sparse",
    text="A minimiser θ(S) of the regularised training loss under the cap ℛ₀ has at most "
    "2L c0^L ℛ₀^(3/2) α^(-1/2) exp(2ℛ₀) nonzero weight vectors. The bound says nothing once it reaches 8nL, "
    "the number of vectors.",
    source="Theorem 5.2",
    quantities={**REFERENCE_QUANTITIES, **REFERENCE_SIZE, **COUNT},
    witness=Example(
        UNLUCKY
        + "It beats every network without a learned weight, so every minimiser has at least 2 nonzero "
        "vectors, the lower bound used.",
        _unlucky_sample,
    ),
    trivial=factor_count,
    rests_on=["ornn.lemma-3.1", "ornn.eq-187", "ornn.eq-190", "ornn.eq-192", "ornn.eq-192.constant"],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "Theorem 5.2 bounds the number of nonzero weight vectors of the trained network, whatever the "
        "training set. Its proof, at (188), takes the training loss to be at most ℒr,0. But ℒr,0 bounds an "
        "expected loss, and on an unlucky training set both that step and the theorem fail.",
        reading="θ(S) as defined in (176)-(177), for every training set. The text before (175) announces the "
        "constraint on the training loss, but (176) and (177) keep only the cap on R.",
        repair="ornn.theorem-5.2.repaired",
        conclusion="Survives with the printed constant, for c0 ≥ 2, on every training set whose least "
        "regularised loss is at most ℒr,0. For the others the bound needs the training loss in it. A "
        "generalisation bound like Theorem 5.5 holds without sparsity.",
    ),
)

theorem_5_2_repaired = Claim(
    "ornn.theorem-5.2.repaired",
    nonzero <= 8 * sqrt(empirical_loss) * R * sharp_growth(R) / (c0 * alpha),
    given=SETTING,
    title="Sparsity at any local minimiser",
    text="At any local minimiser, for any training set, the count of nonzero weight vectors is at most 8 "
    "√ℒem R c0^(L-1) (1 + 1/c0)^R / α, in the network's own training loss ℒem and regulariser R. "
    "Shrinking a vector is feasible under every constraint, so the loss must rise at least as fast as the "
    "penalty falls.",
    source="Theorem 5.2",
    quantities={**ARCHITECTURE_QUANTITIES, **COUNT, **NORMS, **SLOPES, R: "its regulariser"},
    facts={
        "shrinking a vector does not lower the objective": alpha * nonzero / 2 <= resistance,
        "Cauchy-Schwarz, (187)": CAUCHY_SCHWARZ,
        "Lemma 3.1, sharp, summed over the vectors": sensitivity <= summed_norms * sharp_growth(R) / c0,
        "(92)": sympy.Eq(summed_norms, 2 * R),
    },
    trivial=factor_count,
    rests_on=["ornn.lemma-3.1.sharp", "ornn.eq-187"],
    expect="proved",
)

_within_budget = empirical_loss + alpha * R <= alpha * radius
_loss_part = 2 * sqrt(empirical_loss) * R / alpha <= radius ** Rational(3, 2) / sqrt(alpha)
_growth_part = 4 * sharp_growth(R) / c0 <= 2 * L * c0**L * exp(2 * radius)

theorem_5_2_conditional = theorem_5_2_repaired.replace(
    id="ornn.theorem-5.2.conditional",
    statement=nonzero <= N1_bound,
    given={
        **SETTING,
        "the regularised training loss is at most ℒr,0 = αℛ₀": _within_budget,
    },
    title="The printed sparsity bound, where the training loss allows it",
    text="The printed bound holds at any local minimiser whose regularised training loss is at most ℒr,0. "
    "The proof uses c0 ≥ 2, which (33) forces if it is to hold on all of Θ.",
    facts={**theorem_5_2_repaired.facts, "Θ lets both biases have norm 1": fixed_size >= 2},
    uses=[
        theorem_5_2_repaired,
        hint(_loss_part, _within_budget),
        hint(_growth_part, radius >= R, c0 >= 2),
        *multiplied(_loss_part, _growth_part),
    ],
    rests_on=["ornn.theorem-5.2.repaired", "ornn.eq-33.theta.repaired"],
)

"""Section 5.2: how many weight vectors survive training."""

import sympy
from sympy import Rational, exp, sqrt
from sympy.stats import Expectation

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.layers import Matrices
from theory.norms import inner, norm
from theory.papers.ornn import learning, network
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims.weight_lipschitz import MOVES
from theory.papers.ornn.constants import N1_bound, alpha, factor_count, in_full, radius, script_R0
from theory.papers.ornn.hints import hint, multiplied
from theory.papers.ornn.network import throughout, truncate
from theory.papers.ornn.setting import (
    ARCHITECTURE_QUANTITIES,
    REFERENCE_IN_THETA,
    REFERENCE_QUANTITIES,
    REFERENCE_SIZE,
    SETTING,
)
from theory.papers.ornn.symbols import L, R, c0, n, sharp_growth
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
    text="∂ᵥℛ(θ) = −1, for the unit direction v that shrinks one nonzero factor vector θₚ.",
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
    text="Σₚ ‖θₚ‖ ≤ ℛ₀ exp(ℛ₀), over the factor vectors of θ(S). The second line of (192) follows from the "
    "first by this bound.",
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
    text="𝒩₁(θ(S)) ≤ 2L c₀^L ℛ₀^(3/2) α^(−1/2) exp(2ℛ₀), (185), where 𝒩₁ counts the nonzero weight vectors "
    "of a minimiser θ(S) of (176). The bound says nothing once it reaches 8nL, "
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

# The expectation runs over the training set. The direction shrinks each nonzero vector at unit speed.
_data = Matrices("X", n, n, random=True)[()]
_states = network.states("h", _data)
_slopes = Matrices("D", n, n, random=True)
_rates = network.rates(_states, _slopes)
_clipping = Matrices("D_T", n, n, random=True)[()]
_residual, _rate = map(learning.random_vector, ("r", "t"))
_pull = inner(_residual, _rate)
_speeds = [norm(rate[network.layer, network.j, network.p]) <= 1 for rate in (network.du, network.dv)]
_STATIONARY = {
    **learning.IN_THETA,
    **_states.definition,
    **network.DIRECTION,
    **_rates.definition,
    **network.rectifier_slopes(_slopes),
    "the data lie in the unit ball": norm(_data) <= 1,
    "the vectors move at unit speed at most": throughout(
        sympy.And(*_speeds), network.MATRICES, network.PAIRS
    ),
    "the biases stay": throughout(norm(network.db[network.layer, network.i]) <= 0, network.BIASES),
    "the residual": sympy.Eq(_residual, truncate(_states[L]) - learning.target, evaluate=False),
    "its derivative": sympy.Eq(_rate, _clipping * _rates[L], evaluate=False) & (norm(_clipping) <= 1),
    "(172)": sympy.Eq(empirical_loss, Expectation(norm(_residual) ** 2)),
    "the network's regulariser": sympy.Eq(R, network.regulariser),
    "K abbreviates a bound": sympy.Eq(sensitivity, 2 * R * sharp_growth(R) / c0),
    "the derivative (186) is not negative": 2 * Expectation(_pull) - alpha * nonzero / 2 >= 0,
}
_moved = sympy.Sum(network.moved[network.layer], network.LAYERS)
_growth = sharp_growth(network.regulariser) / c0

theorem_5_2_repaired = Claim(
    "ornn.theorem-5.2.repaired",
    nonzero <= 8 * sqrt(empirical_loss) * R * sharp_growth(R) / (c0 * alpha),
    given=SETTING,
    title="Sparsity at any local minimiser",
    text="𝒩₁(θ) ≤ 8 √ℒem ℛ(θ) c₀^(L−1) (1 + 1/c₀)^ℛ(θ) / α at any local minimiser θ, for any training set, "
    "where ℒem is the network's own training loss. Shrinking a vector is feasible under every constraint, "
    "so the loss must rise at least as fast as the penalty falls.",
    source="Theorem 5.2",
    quantities={**ARCHITECTURE_QUANTITIES, **COUNT, **NORMS, **SLOPES, R: "its regulariser"},
    where=learning.START,
    setting=_STATIONARY,
    outline=[
        *states.GROWS_SHARPLY.outline,
        *MOVES,
        norm(_rates[L]) <= _moved * _growth,
        throughout(network.matrix_moved <= 2 * network.matrix_share, network.MATRICES),
        throughout(network.moved[network.layer] <= 2 * network.share[network.layer]),
        _moved <= 2 * network.regulariser,
        _growth <= sharp_growth(R) / c0,
        _moved * _growth <= sensitivity,
        norm(_rate) <= norm(_rates[L]),
        norm(_rate) <= sensitivity,
        _pull <= norm(_residual) * norm(_rate),
        Expectation(_pull) <= sensitivity * Expectation(norm(_residual)),
        Expectation(norm(_residual)) ** 2 <= Expectation(norm(_residual) ** 2),
        Expectation(norm(_residual)) <= sqrt(empirical_loss),
        alpha * nonzero <= 4 * sensitivity * sqrt(empirical_loss),
    ],
    uses=[states.GROWS_SHARPLY.lemma],
    trivial=factor_count,
    rests_on=["ornn.lemma-3.1.sharp", "ornn.eq-187"],
    expect="proved",
)

_within_budget = empirical_loss + alpha * R <= alpha * radius
_loss_part = 2 * sqrt(empirical_loss) * R / alpha <= radius ** Rational(3, 2) / sqrt(alpha)
_growth_part = 4 * sharp_growth(R) / c0 <= 2 * L * c0**L * exp(2 * radius)

_printed_form = hint(
    nonzero <= N1_bound, theorem_5_2_repaired.statement, _within_budget, c0 >= 2, alpha < 1
).replace(
    outline=[radius >= R, _loss_part, _growth_part, _loss_part.lts * _growth_part.lts <= N1_bound],
    uses=[
        hint(_loss_part, _within_budget),
        hint(_growth_part, radius >= R, c0 >= 2),
        *multiplied(_loss_part, _growth_part),
    ],
)

theorem_5_2_conditional = theorem_5_2_repaired.replace(
    id="ornn.theorem-5.2.conditional",
    statement=nonzero <= N1_bound,
    given={
        **SETTING,
        "the regularised training loss is at most ℒr,0 = αℛ₀": _within_budget,
    },
    title="The printed sparsity bound, where the training loss allows it",
    text="The printed bound holds at any local minimiser whose regularised training loss is at most ℒr,0. "
    "The proof uses c0 ≥ 2, which (33) forces if it is to hold on all of Θ. The proof takes any "
    "distribution in place of the training set, so it gives (235) for θ* as well.",
    outline=[*learning.LEAST_C0, theorem_5_2_repaired.statement],
    source="Theorem 5.2, (235)",
    uses=[theorem_5_2_repaired, _printed_form],
    rests_on=["ornn.theorem-5.2.repaired", "ornn.eq-33.theta.repaired"],
)

"""Section 4.2: the expected loss of the optimal network."""

import sympy
from sympy import Abs, Max, Min, Rational
from sympy.stats import Expectation

from theory.claim import Claim, Example, Fault, Finding, Instance, Values
from theory.language.formulas import Formula
from theory.layers import Matrices
from theory.norms import norm
from theory.papers.ornn import learning, network
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.constants import (
    K0,
    R0,
    B0_repaired,
    K0_known,
    K0_repaired,
    L_r0,
    L_r0_known,
    L_r0_repaired,
    L_r0_sharp,
    L_r0_unknown,
    Q_repaired,
    alpha,
    cover_slope_repaired,
    eps0,
    noise_gain,
    radius,
    sigma,
)
from theory.papers.ornn.hints import hint
from theory.papers.ornn.learning import error, expected_loss, loss_range, noisy_optimum
from theory.papers.ornn.network import truncate
from theory.papers.ornn.setting import (
    QUANTITIES,
    REFERENCE_IN_THETA,
    REFERENCE_QUANTITIES,
    REFERENCE_SIZE,
    SETTING,
)
from theory.papers.ornn.symbols import L, R, growth, m, n, sharp_growth
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN, with_memory
from theory.papers.ornn.witnesses.one_neuron import OneNeuron

clean_optimum = sympy.Symbol(r"\mathcal{L}_r(\theta_0^*,\tau_0)", nonnegative=True)
clean_optimum_under_noise = sympy.Symbol(r"\mathcal{L}_r(\theta_0^*,\tau)", nonnegative=True)
slope = sympy.Symbol(r"\Lambda", nonnegative=True)


HALF = Rational(1, 2)
IN_THETA = {**SETTING, **REFERENCE_IN_THETA}
CLEAN = {clean_optimum: "the least regularised loss over Θ without noise"}
NOISY = {noisy_optimum: "the least regularised loss over Θ under noise"}
MOVED = {clean_optimum_under_noise: "the regularised loss, under noise, of a noise-free minimiser θ₀*"}
RIVALS = {**REFERENCE_QUANTITIES, **REFERENCE_SIZE}

# The outputs of θ = 0 and of θ₀, and a network at the clean data X and the noisy data M.
_zero_output, _reference_output = map(learning.random_vector, ("z", "z_0"))
_X, _M = (Matrices(name, n, n, random=True)[()] for name in "XM")
_clean = network.states("h", _X)
_noisy = network.states("g", _M)
_noise = norm(_M - _X)
_NOISY_DATA = {
    **learning.IN_THETA,
    **_clean.definition,
    **_noisy.definition,
    "the data lie in the unit ball": (norm(_X) <= 1) & (norm(_M) <= 1),
    "(127)": Expectation(_noise**2) <= n**2 * sigma**2,
}
_ZERO_LOSS = [*loss_range(_zero_output), expected_loss(_zero_output) <= B0_repaired]


def _optimality(
    optimum: sympy.Symbol, at_clean: sympy.MatrixExpr, at_data: sympy.MatrixExpr
) -> dict[str, Formula]:
    """What a minimiser is, given the outputs of θ₀ at the clean data and at those of the problem."""
    rival = expected_loss(at_data) + alpha * R0
    return {
        **learning.BOUNDED_TARGET,
        "(133)": norm(at_clean - learning.target) <= eps0,
        "a minimiser does no worse than θ = 0": optimum <= expected_loss(_zero_output),
        "a minimiser does no worse than θ₀, which lies in Θ": optimum <= rival,
    }


def _moved_by_noise(gain: states.Gain, bound: sympy.Expr, penalty: sympy.Symbol) -> list[Formula]:
    """The steps to (151), with Λ for the constant `bound` of Lemma 3.2."""
    change = norm(_noisy[L] - _clean[L])
    return [
        *gain.outline,
        change <= bound.subs(penalty, network.regulariser) * _noise,
        bound.subs(penalty, network.regulariser) <= slope,
        change <= slope * _noise,
        norm(truncate(_noisy[L]) - truncate(_clean[L])) <= slope * _noise,
        error(_noisy[L]) <= error(_clean[L]) + slope * _noise,
    ]


def _with_slope(bound: sympy.Expr, penalty: sympy.Symbol) -> dict[str, Formula]:
    return {
        **_NOISY_DATA,
        "the network's regulariser": sympy.Eq(penalty, network.regulariser),
        "Λ abbreviates the bound of Lemma 3.2": sympy.Eq(slope, bound),
    }


_CLEAN_OPTIMUM = _optimality(clean_optimum, _reference_output, _reference_output)
_CLEAN_STEPS = [*_ZERO_LOSS, error(_reference_output) <= eps0, expected_loss(_reference_output) <= eps0**2]


def _target_out_of_reach() -> Values:
    problem = OneNeuron(Rational(1, 10), offset=9)
    return {
        **problem.constants(problem.network(A0=(3, 3))),
        clean_optimum: problem.least_loss(problem.pairs(noisy=False)),
        noisy_optimum: problem.least_loss(problem.pairs(noisy=True)),
    }


def _noise_saturates() -> Values:
    problem = OneNeuron(HALF, offset=-2, fixed={"B0": -14, "B1": 28}, noise={-HALF: HALF, HALF: HALF})
    reference = problem.network(b0=-1, A0=(-1, 1))
    penalty = problem.alpha * problem.regulariser_floor(reference, problem.pairs(noisy=False), HALF)
    floor = problem.least_loss(problem.pairs(noisy=True)) + penalty
    return {**problem.constants(reference), clean_optimum_under_noise: floor}


def _weights_are_needed() -> Values:
    problem = OneNeuron(HALF, offset=-2)
    rival = problem.network(b0=-1, A0=(-1, 1))
    return {alpha: problem.alpha, R: problem.regulariser_floor(rival, problem.pairs(noisy=True), HALF)}


OUT_OF_REACH = Example(
    "n = L = 1, h0 = 1, no fixed matrices, no noise, X = 0 and f = 9. The reference network has A0 = 3·3 and "
    "is exact. No network in Θ outputs more than 4, which gives the lower bound used for the optimum.",
    _target_out_of_reach,
)

output, target = sympy.symbols("x y", real=True)

eq_134 = Claim(
    "ornn.eq-134",
    Abs(Max(-m, Min(output, m)) - target) <= Abs(output - target),
    given={"the target is within the truncation level": Abs(target) <= m},
    title="Truncation never adds error",
    text="‖f(X) − T_m(f_θ₀(X))‖ ≤ ε₀ follows from (133), since clipping a coordinate x of the output to "
    "[−m, m] moves it no further from a target y in that range.",
    source="(134)",
    expect="proved",
)

basic_width = sympy.Symbol("W", integer=True, positive=True)


def _taylor_network() -> Values:
    """The recursion after (50) for P(z) = z/2 and v = 1, up to the state that holds P(X)v."""
    layers = [ExactLayer({"b0": 1})]
    for coefficient in (0, HALF):
        layers.append(with_memory(ExactLayer({"A0": coefficient}), ExactLayer({"A0": 1})))
        layers.append(with_memory(ExactLayer(), ExactLayer({"B0": 1})))
    network = ExactORNN(layers[:-1], h0=0)
    width = network(1).rows
    return {n: width, basic_width: width * max(len(layer.lags) for layer in network.layers)}


eq_134_reference = Claim(
    "ornn.eq-134.reference",
    basic_width <= n,
    title="Theorems 2.1 and 2.2 supply the reference network θ₀",
    text="After (134): if f meets the assumptions of Theorem 2.1, then by Theorem 2.2 and (60), (133) holds "
    "with ε₀ = C′ε for some θ₀ in (ℝⁿ)^P. So the network of those theorems must be a basic one of width n.",
    source="after (134)",
    quantities={basic_width: "the width of the network in the proof of Theorem 2.1, made basic by (28)-(29)"},
    witness=Example(
        "n = 1, q(z) = z/2 and v = 1. The proof's network for q(X)v alone has level 2, so as a basic network "
        "it has width 2. That is a lower bound: the part for g comes on top.",
        _taylor_network,
    ),
    rests_on=["ornn.theorem-2.1", "ornn.theorem-2.2"],
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "The step from approximation to generalisation does not follow. Theorems 2.1 and 2.2 give networks "
        "of level 2 and width W₀, which grows as ε falls, and they put no bound on the weights. Sections 4 "
        "and 5 need a basic network θ₀ of width n, with all its vectors in the unit ball.",
        reading="The sentence after (134), with the networks that the proof of Theorem 2.1 builds. That "
        "another network could serve is neither shown nor refuted.",
        repair="ornn.lemma-4.1.repaired",
        conclusion="Sections 4 and 5 stand with θ₀ as a hypothesis, and the paper notes that they also have "
        "a form without it. Parts (ii) of Theorems 5.5 and 5.6 need a θ₀ with a small ε₀ and a known R₀. "
        "The paper promises one for the wave equation, but the available text ends before it is built.",
        major=True,
    ),
)

eq_141 = Claim(
    "ornn.eq-141",
    B0_repaired <= L_r0_unknown,
    title="The zero network loses at most 4nm²",
    text="(√n + 1)²‖f‖² ≤ 4n‖f‖², with equality at n = 1. The left side is the largest loss of a truncated "
    "network, and m stands for the sup norm ‖f‖.",
    source="(141), (157)",
    rests_on=["ornn.eq-102"],
    expect="proved",
)

loss_change, separation = sympy.symbols(r"\Delta_{\mathcal{L}_r} d", nonnegative=True)

remark_11 = Claim(
    "ornn.remark-11",
    loss_change <= (Q_repaired * cover_slope_repaired.subs(radius, R) + alpha / 2) * separation,
    given=SETTING,
    title="The regularised loss is continuous, so minimisers exist",
    text="The problem (135) has a minimiser, since ℒr(θ, τ₀) is continuous in θ and the set of parameters is "
    "compact. What is checked is the continuity, with a Lipschitz constant. The compact set is Θ of (106), a "
    "product of closed balls. The remark names the constraint ℛ(θ) ≤ R₀, which (135) does not have or need.",
    source="Remark 11",
    quantities={
        **QUANTITIES,
        loss_change: "the difference between the regularised expected losses of two networks in Θ",
        separation: "the summed norms of the differences between their vectors",
        R: "the larger of their regularisers",
    },
    rests_on=["ornn.lemma-5.3.accuracy"],
    expect="tested",
)

lemma_4_1 = Claim(
    "ornn.lemma-4.1",
    clean_optimum <= K0,
    given=SETTING,
    title="The optimum without noise is at most 𝒦₀",
    text="ℒr(θ₀*, τ₀) ≤ 𝒦₀ = min(4n‖f‖², ε₀² + αR₀), (137)-(138), if some network θ₀ with regulariser R₀ "
    "is within ε₀ of the target. The left side is the least regularised loss over Θ without noise.",
    source="Lemma 4.1",
    quantities={**REFERENCE_QUANTITIES, **CLEAN},
    witness=OUT_OF_REACH,
    rests_on=["ornn.eq-134", "ornn.eq-141"],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The minimum runs over Θ, whose vectors have norm at most 1, and θ₀ need not lie in Θ.",
        reading="Definition 4.1 as printed, which takes θ₀ from all of (ℝⁿ)^P.",
        repair="ornn.lemma-4.1.repaired",
        conclusion="Survives once Definition 4.1 asks for θ₀ in Θ, as Theorems 5.5 and 5.6 do.",
    ),
)

lemma_4_1_repaired = Claim(
    "ornn.lemma-4.1.repaired",
    clean_optimum <= K0_repaired,
    given=IN_THETA,
    title="The optimum without noise, for θ₀ in Θ",
    text="With θ₀ in Θ, ℒr(θ₀*, τ₀) ≤ min((1 + √n)²m², ε₀² + αR₀), where m is the sup norm of f. By (141), "
    "that is at most the printed 𝒦₀.",
    source="Lemma 4.1",
    quantities={**RIVALS, **CLEAN},
    setting=_CLEAN_OPTIMUM,
    outline=_CLEAN_STEPS,
    rests_on=["ornn.eq-102", "ornn.eq-134"],
    expect="proved",
)

eq_155 = Claim(
    "ornn.eq-155",
    (L * growth(R)) ** 2 <= noise_gain,
    given={"(148)": alpha * R <= K0_known},
    title="The price of noise in ℒr,0",
    text="If αR ≤ ε₀² + αR₀, the square of the Lipschitz bound (121) is at most L² c0^(2L) exp(2ε₀²/α + "
    "2R₀), the factor of 2n²σ² in (142).",
    source="(148), (155)",
    expect="proved",
)

_bound, _gain, _variance = sympy.symbols("b g v", nonnegative=True)
_square = hint(slope**2 * _variance <= _gain * _variance, slope <= _bound, _bound**2 <= _gain)


def _squared_slope(penalty: sympy.Expr) -> list[Instance]:
    parts = {_bound: L * growth(penalty), _gain: noise_gain, _variance: n**2 * sigma**2}
    return [eq_155.at({R: penalty}), _square.at(parts)]


_PRICE_OF_NOISE = [
    slope**2 * Expectation(_noise**2) <= slope**2 * n**2 * sigma**2,
    slope**2 * n**2 * sigma**2 <= noise_gain * n**2 * sigma**2,
]

lemma_4_2 = Claim(
    "ornn.lemma-4.2",
    clean_optimum_under_noise <= L_r0,
    given=IN_THETA,
    title="The noise-free optimum under noise",
    text="ℒr(θ₀*, τ) ≤ ℒr,0, (147), where θ₀* minimises the noise-free problem and τ is the noisy "
    "distribution. The hypothesis that Lemma 4.1 lacks is granted here.",
    source="Lemma 4.2",
    quantities={**REFERENCE_QUANTITIES, **REFERENCE_SIZE, **MOVED},
    witness=Example(
        "n = L = 1, h0 = 1, fixed B0 = -14 and B1 = 28, X = 0, f = -2, noise ±1/2. On noisy data every "
        "network in Θ outputs 2, and loses 16. Without noise, b0 = A0 = -1 beats every network with R ≤ "
        "1/2, so every minimiser pays a penalty above α/2. The sum of the two is the lower bound used.",
        _noise_saturates,
    ),
    rests_on=["ornn.lemma-4.1", "ornn.lemma-3.2", "ornn.eq-33.theta", "ornn.eq-141", "ornn.eq-155"],
    expect="refuted",
    finding=Finding(
        Fault.FALSE_RESULT,
        "Lemma 4.2 says that the network θ₀* that is optimal without noise has regularised loss at most "
        "4nm² under noise too, where m is the sup norm of the target. (156)-(157) prove that bound for the "
        "network θ = 0, which bounds the minimum under noise but not the value at θ₀*. With a single neuron "
        "it fails.",
        reading="As printed, and also with θ₀ in Θ.",
        repair="ornn.lemma-4.2.repaired",
        conclusion="Survives with 2(1 + √n)²m² for 4nm², hence as printed for n ≥ 6. Lemma 4.3 and section "
        "5.1, which cite it, need only the minimum under noise, and keep their constants.",
    ),
)

lemma_4_2_repaired = Claim(
    "ornn.lemma-4.2.repaired",
    clean_optimum_under_noise <= L_r0_repaired,
    given=IN_THETA,
    title="The noise-free optimum under noise, with 2(1 + √n)²m²",
    text="With θ₀ in Θ, ℒr(θ₀*, τ) ≤ ℒr,0 holds if 2(1 + √n)²m² replaces the first term 4nm² of (142). The "
    "second term is as printed.",
    source="Lemma 4.2",
    quantities={**RIVALS, **MOVED},
    where=learning.START,
    setting={
        **_CLEAN_OPTIMUM,
        **_with_slope(L * growth(R), R),
        "(131) without noise": sympy.Eq(clean_optimum, expected_loss(_clean[L]) + alpha * R),
        "(131) under noise": sympy.Eq(clean_optimum_under_noise, expected_loss(_noisy[L]) + alpha * R),
    },
    outline=[
        *_CLEAN_STEPS,
        *loss_range(_noisy[L]),
        *_moved_by_noise(states.GROWS, L * growth(R), R),
        clean_optimum <= K0_repaired,
        alpha * R <= clean_optimum,
        expected_loss(_noisy[L]) <= B0_repaired,
        clean_optimum_under_noise <= 2 * B0_repaired,
        expected_loss(_noisy[L]) <= 2 * expected_loss(_clean[L]) + 2 * slope**2 * Expectation(_noise**2),
        alpha * R <= K0_known,
        *_PRICE_OF_NOISE,
        clean_optimum_under_noise <= L_r0_known,
    ],
    uses=[states.GROWS.lemma, *_squared_slope(R)],
    rests_on=["ornn.lemma-4.1.repaired", "ornn.lemma-3.2", "ornn.eq-155"],
    expect="proved",
)

lemma_4_3 = Claim(
    "ornn.lemma-4.3",
    noisy_optimum <= L_r0,
    given=SETTING,
    title="The optimum under noise is at most ℒr,0",
    text="ℒr(θ*, τ) ≤ ℒr,0, (160), where θ* minimises the left side over Θ. The bounds (161) on the "
    "regulariser and (162) on the intrinsic error follow, as both terms are nonnegative.",
    source="Lemma 4.3",
    quantities={**REFERENCE_QUANTITIES, **NOISY},
    witness=OUT_OF_REACH,
    rests_on=["ornn.lemma-4.2", "ornn.eq-160"],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "As in Lemma 4.1, θ₀ need not lie in Θ. The same holds for (228), and for 'any neural network' in "
        "(229).",
        reading="Definition 4.1 as printed, which takes θ₀ from all of (ℝⁿ)^P.",
        repair="ornn.lemma-4.3.repaired",
        conclusion="Survives with the printed constant once θ₀ lies in Θ.",
    ),
)

_NOISY_OPTIMUM = _optimality(noisy_optimum, _clean[L], _noisy[L])
_ACCURATE = [*_ZERO_LOSS, error(_clean[L]) <= eps0]
_NOISY_ERROR = error(_noisy[L]) <= eps0 + slope * _noise

lemma_4_3_repaired = Claim(
    "ornn.lemma-4.3.repaired",
    noisy_optimum <= L_r0,
    given=IN_THETA,
    title="The optimum under noise, for θ₀ in Θ",
    text="With θ₀ in Θ, ℒr(θ*, τ) ≤ ℒr,0 holds as printed. The proof compares θ* with 0 and with θ₀ "
    "directly, and does not need Lemma 4.2.",
    source="Lemma 4.3",
    quantities={**RIVALS, **NOISY},
    where=learning.START,
    setting={**_NOISY_OPTIMUM, **_with_slope(L * growth(R0), R0)},
    outline=[
        *_ACCURATE,
        *_moved_by_noise(states.GROWS, L * growth(R0), R0),
        _NOISY_ERROR,
        expected_loss(_noisy[L]) <= 2 * eps0**2 + 2 * slope**2 * Expectation(_noise**2),
        *_PRICE_OF_NOISE,
        noisy_optimum <= L_r0_known,
        noisy_optimum <= L_r0_unknown,
    ],
    uses=[eq_141, states.GROWS.lemma, *_squared_slope(R0)],
    rests_on=["ornn.eq-141", "ornn.eq-155", "ornn.lemma-3.2"],
    expect="proved",
)

lemma_4_3_sharp = lemma_4_3_repaired.replace(
    id="ornn.lemma-4.3.sharp",
    statement=noisy_optimum <= L_r0_sharp,
    title="The optimum under noise, without the factors 2",
    text="With Minkowski's inequality, the same comparison gives min((1 + √n)²m², (ε₀ + Λnσ)² + αR₀), "
    "with Λ the sharp Lipschitz bound of θ₀. It has no ε₀²/α in an exponent, and without noise it reduces "
    "to Lemma 4.1.",
    setting={**_NOISY_OPTIMUM, **_with_slope(L * sharp_growth(R0), R0)},
    outline=[
        *_ACCURATE,
        *_moved_by_noise(states.GROWS_SHARPLY, L * sharp_growth(R0), R0),
        _NOISY_ERROR,
        expected_loss(_noisy[L])
        <= eps0**2 + 2 * eps0 * slope * Expectation(_noise) + slope**2 * Expectation(_noise**2),
        Expectation(_noise) ** 2 <= Expectation(_noise**2),
        Expectation(_noise) <= n * sigma,
        expected_loss(_noisy[L]) <= (eps0 + slope * n * sigma) ** 2,
        noisy_optimum <= (eps0 + L * sharp_growth(R0) * n * sigma) ** 2 + alpha * R0,
    ],
    uses=[states.GROWS_SHARPLY.lemma],
    rests_on=["ornn.lemma-3.2.sharp"],
)

intrinsic = sympy.Symbol(r"\mathcal{G}_{intrinsic}", nonnegative=True)
_level = sympy.Symbol(r"\mathcal{L}_{r,0}", real=True)

eq_161 = Claim(
    "ornn.eq-161",
    (R <= _level / alpha) & (intrinsic <= _level),
    given={"(160), with its penalty": intrinsic + alpha * R <= _level},
    title="(160) bounds the regulariser and the intrinsic error",
    text="From ℒr(θ*, τ) ≤ ℒr,0 follow ℛ(θ*) ≤ ℒr,0/α = ℛ₀ and 𝒢_intrinsic(θ*) ≤ ℒr,0.",
    source="(161), (162)",
    rests_on=["ornn.lemma-4.3.repaired"],
    expect="proved",
)

eq_160 = Claim(
    "ornn.eq-160",
    sympy.Eq(alpha * R, 0),
    title="The regularised loss of θ* equals its plain loss",
    text="ℒr(θ*, τ) = E‖f̄_θ*(X + ℰ) − f(X)‖², so the penalty αℛ(θ*) would have to vanish.",
    source="(160)",
    quantities={R: "the regulariser of a minimiser θ*"},
    witness=Example(
        "n = L = 1, h0 = 1, no fixed matrices, no noise, X = 0 and f = -2. The network b0 = A0 = -1 beats "
        "every network with R ≤ 1/2, which is the lower bound used for R.",
        _weights_are_needed,
    ),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The middle of (160) omits αR(θ*). Likewise the '=' of (154) stands for '≤'.",
        reading="The equality as printed.",
        repair="ornn.lemma-4.3.repaired",
        conclusion="Survives: the proof has the term.",
    ),
)

eq_229 = Claim(
    "ornn.eq-229",
    noisy_optimum <= K0_known,
    given={**SETTING, "there is no noise": sympy.Eq(sigma, 0)},
    title="The optimal network beats any network",
    text="(229): ℒr(θ*, τ) ≤ ℒr(θ₀, τ) for any network θ₀. Without noise the right side is at most "
    "ε₀² + αR₀.",
    source="(229)",
    quantities={**REFERENCE_QUANTITIES, **NOISY},
    witness=OUT_OF_REACH,
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "θ* is a minimiser over a part of Θ, so it need not beat a network outside that part.",
        reading="'Any neural network', as printed.",
        repair="ornn.lemma-4.3.repaired",
        conclusion="Survives for θ₀ in Θ(N₀, ℛ₀), which is what Theorem 5.6 (ii) assumes.",
    ),
)

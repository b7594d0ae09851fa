"""Section 5.2: a finite cover of the sparse parameters."""

from itertools import pairwise

import sympy
from sympy import Rational

from theory import library
from theory.claim import Claim, Example, Fault, Finding, Values
from theory.layers import Matrices
from theory.norms import norm
from theory.papers.ornn import learning, network
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import weight_lipschitz as weights
from theory.papers.ornn.claims.regulariser import largest
from theory.papers.ornn.constants import (
    M0,
    N0,
    N1_bound,
    alpha,
    cover_slope,
    cover_slope_repaired,
    in_full,
    radius,
    script_R0,
)
from theory.papers.ornn.hints import hint
from theory.papers.ornn.network import throughout, truncate
from theory.papers.ornn.setting import (
    ARCHITECTURE,
    ARCHITECTURE_QUANTITIES,
    RANGES,
    REFERENCE_IN_THETA,
    REFERENCE_QUANTITIES,
    REFERENCE_SIZE,
    SETTING,
    fixed_size,
    start_size,
)
from theory.papers.ornn.symbols import L, R, c0, growth, m, n, sharp_growth
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN
from theory.papers.ornn.witnesses.exact_ornn import norm as exact_norm
from theory.papers.ornn.witnesses.one_neuron import OneNeuron

mesh = sympy.Symbol("rho", positive=True)
kept = sympy.Symbol("k", integer=True, nonnegative=True)
centres = sympy.Symbol(r"\#\Theta_\rho", nonnegative=True)
packing = sympy.Symbol("i_0", integer=True, positive=True)
pieces = sympy.Symbol("M", positive=True)
reach = sympy.Symbol("r", positive=True)
cover_error = sympy.Symbol("e", nonnegative=True)
separation = sympy.Symbol("d", nonnegative=True)
independent = sympy.Symbol("L_1", integer=True, positive=True)
lipschitz = sympy.Symbol(r"\mathrm{Lip}", nonnegative=True)

SHARED = {**ARCHITECTURE_QUANTITIES, lipschitz: "the Lipschitz constant in X on the unit ball"}


def _constants_need_centres() -> Values:
    noise = Rational(1, 400)
    problem = OneNeuron(Rational(1, 2), offset=1, noise={-noise: Rational(1, 2), noise: Rational(1, 2)})
    values = problem.constants(problem.network(b0=1))
    radius_of_cover = script_R0.subs(values) / 2
    accuracy = radius_of_cover * in_full(cover_slope).subs(values)
    outputs = [problem.output(problem.network(b0=Rational(step, 125)), 0) for step in range(-125, 126)]
    apart = min(right - left for left, right in pairwise(outputs)) > 2 * accuracy
    return {**values, mesh: radius_of_cover, centres: len(outputs) if apart else 1}


def _one_layer_four_times() -> Values:
    network = ExactORNN([ExactLayer({"B0": 1})] * 4)
    widest = ExactLayer({"B0": 1, "b0": 1, "b1": 1}).fixed_size
    near = Rational(9, 10)
    return {
        lipschitz: exact_norm(network(1) - network(near)) / (1 - near),
        independent: len(set(map(id, network.layers))),
        R: network.regulariser,
        c0: widest,
        fixed_size: widest,
        start_size: exact_norm(network.h0),
    }


eq_197 = Claim(
    "ornn.eq-197",
    in_full(M0, known=False) >= 1,
    given=RANGES,
    title="The sparse set is a union of M₀ pieces",
    text="Θ(N₀, ℛ₀) is a union of M₀ pieces Vᵢ, where M₀ is the binomial coefficient of #P₁ = 8nL over N₁. "
    "The set holds the zero network, so M₀ has to be at least 1.",
    source="(197)-(198)",
    witness={n: 1, L: 1, m: 1, c0: 2, alpha: Rational(1, 2)},
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "M₀ is 0 whenever N₁ exceeds the number of vectors, which is the usual case.",
        reading="N₁ as in (193), with no cap at #P₁.",
        repair="ornn.lemma-5.3.repaired",
        conclusion="Survives with min(N₁, 8nL) for N₁. The proof of Theorem 5.5 uses only an upper bound "
        "on M₀.",
    ),
)

lemma_5_3 = Claim(
    "ornn.lemma-5.3",
    centres <= in_full(3 ** (N0 * n) * M0 * (radius / mesh) ** (N0 * n)),
    given={**SETTING, **REFERENCE_IN_THETA, "ρ is below ℛ₀": mesh < script_R0},
    title="A small set of networks covers the sparse ones",
    text="Some set Θρ with #Θρ ≤ 3^(N₀n) M₀ (ℛ₀/ρ)^(N₀n), (199), has for every θ in Θ(N₀, ℛ₀) a member θ̂ "
    "with ‖f̄_θ(X) − f̄_θ̂(X)‖ ≤ 2L c₀^L ρ (ℛ₀ + 2L) exp(2ℛ₀) for all ‖X‖ ≤ 1, (200).",
    source="Lemma 5.3",
    quantities={
        **REFERENCE_QUANTITIES,
        **REFERENCE_SIZE,
        centres: "the size of the smallest set that reaches the accuracy (200)",
    },
    witness=Example(
        "n = L = 1, h0 = 1, no fixed matrices, f = 1 and noise ±1/400, so ℛ₀ = 1/10000, N₁ = 0 and M₀ = "
        "1. The constant networks b0 = j/125 have R = 0 and are further apart than twice the accuracy, so "
        "each needs its own centre. Their number is the lower bound used.",
        _constants_need_centres,
    ),
    rests_on=["ornn.lemma-3.1", "ornn.eq-33.theta", "ornn.eq-197", "ornn.eq-202", "ornn.eq-192.constant"],
    expect="refuted",
    finding=Finding(
        Fault.FALSE_RESULT,
        "Lemma 5.3 counts the networks needed to approximate all sparse ones, and Theorems 5.5 and 5.6 take "
        "their constants from that count. Its proof, at (201), puts all parameter vectors in a ball of "
        "radius ℛ₀, the cap on the regulariser. But the regulariser leaves out the 2L biases, which range "
        "over unit balls however small ℛ₀ is, and the other norms sum to 2ℛ₀. So the count is too small "
        "where ℛ₀ is small. For ℛ₀ ≥ 1/(L c₀) it holds, by another proof.",
        reading="As printed, with R as in (92) and Θ as in (106). It also fails where M₀ = 0.",
        repair="ornn.lemma-5.3.repaired",
        conclusion="Survives with 1 + 4(ℛ₀ + L)/ρ for 3ℛ₀/ρ, and as printed for ℛ₀ ≥ 1/(L c₀). The proof of "
        "Theorem 5.5 (i) assumes ℒr,0 ≥ 1, and so has ℛ₀ ≥ 1.",
        major=True,
    ),
)

_dimension = n * (kept + 2 * L)

_widest_share = sympy.IndexedBase(r"\bar{R}", nonnegative=True)[network.layer]
_widest_bias = norm(Matrices(r"\bar{b}", n, 1)[network.layer, network.i])
_widest_total = sympy.Sum(2 * _widest_share + sympy.Sum(_widest_bias, network.BIASES), network.LAYERS)
WIDEST = {
    "the widest parameters meet the cap": sympy.Sum(_widest_share, network.LAYERS) <= radius,
    "their biases lie in the unit ball": throughout(_widest_bias <= 1, network.BIASES),
    "their norms sum to r, by (92)": sympy.Eq(reach, _widest_total),
}
"""The parameters under the cap lie in a ball of radius r, for the sum of the vectors' norms."""
REACH = [
    _widest_total <= 2 * sympy.Sum(_widest_share, network.LAYERS) + 2 * L,
    reach <= 2 * radius + 2 * L,
]

lemma_5_3_repaired = Claim(
    "ornn.lemma-5.3.repaired",
    centres <= pieces * (1 + 4 * (radius + L) / mesh) ** _dimension,
    title="The size of a cover that includes the biases",
    text="The parameters in Θ with R ≤ ℛ₀ and at most k nonzero weight vectors have a cover of radius ρ, "
    "in the sum of the vectors' norms, with at most M (1 + 4(ℛ₀ + L)/ρ)^(n(k + 2L)) centres. Here k = "
    "min(N₁, 8nL), and M is the binomial coefficient of 8nL over k.",
    source="Lemma 5.3, (199)",
    quantities={
        centres: "the number of centres: a maximal ρ-separated set in each piece",
        pieces: "the number of ways to choose the k vectors",
        packing: "the largest size of those sets",
        reach: "the largest sum of norms, biases included, in a piece",
    },
    setting={
        **WIDEST,
        "the largest set of centres is separated": library.separated(packing, _dimension, reach, mesh),
        "no piece has more centres": centres <= pieces * packing,
    },
    outline=[*REACH, packing <= (1 + 4 * (radius + L) / mesh) ** _dimension],
    uses=[library.packing_volume(N=packing, d=_dimension, b=reach, r=mesh)],
    rests_on=["ornn.lemma-5.3.accuracy"],
    expect="proved",
)

# The direction leads from one network to the other, and the parameters are those of a point on the way.
OUTPUTS = [sympy.MatrixSymbol(name, n, 1) for name in ("z", r"\hat{z}")]
_untruncated = norm(OUTPUTS[0] - OUTPUTS[1])
_rate = norm(weights.rates[L])
_layer_speed = sympy.IndexedBase("d", nonnegative=True)[network.layer]
_speeds = [norm(rate[network.layer, network.j, network.p]) for rate in (network.du, network.dv)]
_matrix_speed = sympy.Sum(sympy.Add(*_speeds), network.PAIRS)
_moved = sympy.Sum(network.moved[network.layer], network.LAYERS)
_growth = sharp_growth(network.regulariser) / c0
ON_THE_SEGMENT = {
    **learning.IN_THETA,
    **states.h.definition,
    **weights.DERIVATIVE,
    "X lies in the unit ball": norm(network.X) <= 1,
    "the point is a steep one": library.steep_point(_untruncated, _rate),
    "the convex regulariser is at most R there": network.regulariser <= R,
    "the distance in one layer": throughout(
        sympy.Eq(_layer_speed, sympy.Sum(_matrix_speed, network.MATRICES) + network.biases_moved)
    ),
    "the distance": sympy.Eq(separation, sympy.Sum(_layer_speed, network.LAYERS)),
}

lemma_5_3_accuracy = Claim(
    "ornn.lemma-5.3.accuracy",
    cover_error <= mesh * cover_slope_repaired,
    given={
        "c0 is at least 1": c0 >= 1,
        **ARCHITECTURE,
        "the parameters are within ρ": separation <= mesh,
        "both meet the cap": radius >= R,
    },
    title="Near parameters give near outputs",
    text="Two networks in Θ with R ≤ ℛ₀ whose vectors differ by at most ρ in summed norm have outputs within "
    "ρ c0^(L-1) (1 + 1/c0)^ℛ₀ on the unit ball. That is below the printed accuracy (200).",
    source="Lemma 5.3, (200), (203)",
    quantities={
        **ARCHITECTURE_QUANTITIES,
        cover_error: "the distance between the two outputs at an input",
        separation: "the summed norms of the differences between their vectors",
        R: "the larger of their regularisers, which bounds the convex R on that segment",
    },
    where={**learning.START, cover_error: norm(truncate(OUTPUTS[0]) - truncate(OUTPUTS[1]))},
    setting=ON_THE_SEGMENT,
    outline=[
        _rate <= _moved * _growth,
        throughout(network.matrix_moved <= _matrix_speed, network.MATRICES),
        throughout(network.moved[network.layer] <= _layer_speed),
        _moved <= sympy.Sum(_layer_speed, network.LAYERS),
        _moved <= mesh,
        _growth <= cover_slope_repaired,
        _moved * _growth <= mesh * cover_slope_repaired,
        _untruncated <= mesh * cover_slope_repaired,
        cover_error <= _untruncated,
    ],
    uses=[weights.lemma_3_1_sharp.at({largest: 1}), library.mean_value(Y=_untruncated, Z=_rate)],
    rests_on=["ornn.lemma-3.1.sharp"],
    expect="proved",
)

eq_200 = Claim(
    "ornn.eq-200",
    cover_slope_repaired <= cover_slope,
    given={"c0 is at least 1": c0 >= 1},
    title="The printed accuracy of the cover is valid",
    text="The factor of ρ in (200) is at least the one in ornn.lemma-5.3.accuracy, so (200) holds for a "
    "cover of radius ρ. Only the count (199) fails.",
    source="(200), (219), (238)",
    rests_on=["ornn.lemma-5.3.accuracy"],
    expect="proved",
)

_spare = sympy.Symbol("T", positive=True)
_SPARE = cover_slope / cover_slope_repaired
_LEAST_SPARE = 2 * L * c0 * (radius + 2 * L)
_BASES = 1 + 4 * (radius + L) / (mesh * _spare) <= 3 * radius / mesh
_LARGE_CAP = {
    "c0 is at least 1": c0 >= 1,
    "ρ is below ℛ₀": mesh < radius,
    "ℛ₀ is large": radius * L * c0 >= 1,
}

lemma_5_3_large_cap = Claim(
    "ornn.lemma-5.3.large-cap",
    _BASES.subs(_spare, _SPARE),
    given=_LARGE_CAP,
    title="The printed count holds for ℛ₀ ≥ 1/(L c0)",
    text="The accuracy (200) is looser than that of ornn.lemma-5.3.accuracy by a factor T ≥ 2L c₀(ℛ₀ + 2L), "
    "so a cover of radius ρT reaches it. The base 1 + 4(ℛ₀ + L)/(ρT) of the repaired count is then at most "
    "the base 3ℛ₀/ρ of (199), and its exponent is below N₀n. In M₀, N₁ is capped at 8nL.",
    source="Lemma 5.3, (199)",
    uses=[
        hint(_SPARE >= _LEAST_SPARE, c0 >= 1),
        hint(_BASES, _spare >= _LEAST_SPARE, *_LARGE_CAP.values()).at({_spare: _SPARE}),
    ],
    rests_on=["ornn.lemma-5.3.repaired", "ornn.lemma-5.3.accuracy"],
    expect="proved",
)


def _one_coordinate_at_a_time() -> Values:
    start = (1, Rational(3, 4))
    end = start[::-1]
    ends = [ExactLayer(learned={"A0": [pair]}).regulariser for pair in (start, end)]
    return {radius: max(ends), R: ExactLayer(learned={"A0": [(start[0], end[1])]}).regulariser}


eq_202 = Claim(
    "ornn.eq-202",
    radius >= R,
    title="The path from θ to its centre stays under the cap",
    text="The proof moves from θ to its centre one coordinate at a time, (202). In (203) it takes every "
    "point of that path to have ℛ ≤ ℛ₀.",
    source="(202)-(203)",
    quantities={R: "the regulariser at a point of the path", radius: "a cap that both ends meet"},
    witness=Example(
        "n = L = 1 and A0 = u·v, from (u, v) = (1, 3/4) to (3/4, 1). They are 1/2 apart, and ℛ₀ = 7/8. The "
        "path passes (1, 1).",
        _one_coordinate_at_a_time,
    ),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "A path along the coordinates can leave the set ℛ ≤ ℛ₀.",
        reading="The path (202), as printed.",
        repair="ornn.lemma-5.3.accuracy",
        conclusion="Survives: ℛ is convex, so the straight segment stays in the set.",
    ),
)

eq_198 = Claim(
    "ornn.eq-198",
    (4 * n * L) ** N1_bound >= M0,
    given=RANGES,
    title="There are at most (4nL)^N₁ pieces",
    text="M₀ ≤ (4nL)^N, where N is the sparsity bound (185) and M₀ the binomial coefficient of #P₁ over N₁.",
    source="(198)",
    witness={n: 1, L: 1, c0: 2, alpha: Rational(1, 50), radius: Rational(1, 10)},
    rests_on=["ornn.eq-35"],
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "There are 8nL weight vectors, not 4nL.",
        reading="The index set P₁ as defined in (35).",
        repair="ornn.lemma-5.3.repaired",
        conclusion="Survives with 8nL, which adds log 2 inside the logarithm of C₀.",
    ),
)

remark_13 = Claim(
    "ornn.remark-13",
    lipschitz <= independent * growth(R, independent),
    given={"c0 is at least 1": c0 >= 1, **ARCHITECTURE},
    title="With shared layers, only the independent ones count in Lipschitz bounds",
    text="Lip(f_θ) ≤ L₁c₀^L₁ exp(ℛ(θ)): the bound (121), with the number L₁ of independent layers for the "
    "depth.",
    source="Remark 13",
    quantities={**SHARED, independent: "the number of independent layers", R: "the regulariser"},
    witness=Example(
        "n = 1, h0 = 1, and one layer with fixed B0 = 1 used four times, which computes X⁴. The quotient "
        "between X = 9/10 and 1 is the lower bound used.",
        _one_layer_four_times,
    ),
    rests_on=["ornn.lemma-3.2"],
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The two depths are swapped: sharing reduces the number of parameters, not the growth through "
        "layers.",
        reading="L₁ as the number of independent layers, as the remark and the text before (197) define it.",
        repair="ornn.remark-13.repaired",
        conclusion="Survives with the total depth in Lipschitz bounds, and the independent layers in "
        "counts. A bound on the derivative in a shared vector is also multiplied by the number of its "
        "uses.",
    ),
)

remark_13_repaired = Claim(
    "ornn.remark-13.repaired",
    lipschitz <= L * growth(R),
    given=remark_13.given,
    title="With shared layers, the total depth counts in Lipschitz bounds",
    text="A network with shared layers is an ordinary one whose layers happen to agree. So (121) holds "
    "with the total depth L, and with each layer's regulariser counted as often as the layer is used.",
    source="Remark 13",
    quantities={**SHARED, R: "the regulariser, summed over all L uses of a layer"},
    rests_on=["ornn.lemma-3.2"],
    expect="tested",
)

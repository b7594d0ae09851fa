"""Section 3: the regulariser, the truncation, and the size of a layer."""

import sympy
from sympy import Abs, Eq, Function, Max, Min, Symbol, sqrt

from theory.claim import Claim, Example, Fault, Finding, Induction
from theory.norms import norm
from theory.papers.ornn import network
from theory.papers.ornn.network import MATRICES, j, matrix_share, share, throughout
from theory.papers.ornn.symbols import L, c0, m, n
from theory.papers.ornn.witnesses.exact_ornn import WEIGHTS, ExactLayer, ExactORNN
from theory.papers.ornn.witnesses.exact_ornn import norm as exact_norm

pairs = Symbol("p", integer=True, nonnegative=True)
largest = Symbol(r"\theta_{\max}", nonnegative=True)
norms, penalty, roots, left, right = (Function(name, nonnegative=True) for name in ("N", "P", "S", "u", "v"))
factor_lengths, root_sum = sympy.symbols("T S", nonnegative=True)
weights, fixed, learned, biases, layer_penalty = sympy.symbols("W F r beta rho", nonnegative=True)
squares = Function("Q", real=True)


IN_THETA = {"θ lies in Θ": largest <= 1}
LARGEST = {largest: "the largest norm of a factor vector or a bias"}
_PAIRS = {
    norms(pairs): "the summed operator norms of the matrices that the first p pairs of factor vectors "
    "make up",
    penalty(pairs): "half the summed norms of the vectors in those pairs",
}

_next_pair = left(pairs + 1) * right(pairs + 1)
_R_ADDS = {
    "R is a sum, (92)": Eq(penalty(pairs + 1), penalty(pairs) + (left(pairs + 1) + right(pairs + 1)) / 2)
}


eq_96 = Claim(
    "ornn.eq-96",
    Eq(factor_lengths, 2 * root_sum),
    title="R of SVD factors is a sum of roots of singular values",
    text="Σₚ (‖θ_(2p−1)‖ + ‖θ_(2p)‖) = 2 Σₚ √σₚ, for the factors θ_(2p−1) = √σₚ uₚ and θ_(2p) = √σₚ vₚ that "
    "(94) takes from a singular value decomposition.",
    source="(96)",
    quantities={
        factor_lengths: "the summed norms of the factor vectors (94)",
        root_sum: "the summed square roots of the singular values",
    },
    expect="tested",
)

eq_96_any_factors = Claim(
    "ornn.eq-96.any-factors",
    roots(pairs) <= penalty(pairs),
    title="No factorisation has a smaller R than the SVD's",
    text="For factors that do not come from the SVD, (96) becomes an inequality. The paper does not state "
    "this.",
    source="beside (96)",
    quantities={
        roots(pairs): "the summed square roots of the singular values of the matrices that p pairs make up",
        penalty(pairs): _PAIRS[penalty(pairs)],
    },
    facts={"no pairs give zero matrices": Eq(roots(0), 0), "no pairs give R = 0": Eq(penalty(0), 0)},
    induction=Induction(
        pairs,
        step={
            **_R_ADDS,
            "Rotfel'd's inequality: that sum is subadditive": roots(pairs + 1)
            <= roots(pairs) + sqrt(_next_pair),
        },
    ),
    expect="proved",
)

BOUNDED = network.vectors_within(largest)
_LEARNED = norm(network.learned[network.layer, j, n])
BELOW_SHARE = [
    throughout(_LEARNED <= matrix_share, MATRICES),
    throughout(network.learned_norms(network.layer) <= share[network.layer]),
]
"""The steps to (97)."""
BELOW_SQUARE = [
    throughout(_LEARNED <= matrix_share**2, MATRICES),
    throughout(network.learned_norms(network.layer) <= share[network.layer] ** 2),
]
SPLIT = throughout(
    norm(network.W[network.layer, j]) <= norm(network.F[network.layer, j]) + _LEARNED, MATRICES
)
_A_LAYERS_PAIRS = {norms(pairs): network.learned_norms(L), penalty(pairs): share[L]}

eq_97 = Claim(
    "ornn.eq-97",
    norms(pairs) <= penalty(pairs),
    IN_THETA,
    title="The learned matrices' norms are at most R",
    text="If ‖θₚ‖ ≤ 1 for all p, then ‖A^(1)‖ + ‖B^(1)‖ ≤ ℛ(θ^(ℓ,i)), here summed over i. The same "
    "inequality is printed again as (112).",
    source="(97), (112)",
    quantities={**_PAIRS, **LARGEST},
    where=_A_LAYERS_PAIRS,
    setting={**network.WEIGHTS, **BOUNDED},
    outline=BELOW_SHARE,
    expect="proved",
)

eq_97_square = Claim(
    "ornn.eq-97.square",
    norms(pairs) <= penalty(pairs) ** 2,
    title="The learned matrices' norms are at most R², for any weights",
    text="A companion of (97) that needs no bound on the vectors, and is the sharper one for R < 1. It is "
    "why Lemma 3.1 holds outside Θ as well.",
    source="beside (97)",
    quantities=_PAIRS,
    where=_A_LAYERS_PAIRS,
    setting=network.WEIGHTS,
    outline=BELOW_SQUARE,
    expect="proved",
)


def truncated(value: sympy.Expr) -> sympy.Expr:
    """T_m of (100), as its two rectifier layers."""
    return -m + Max(0, m + (m - Max(0, m - value)))


x, y = sympy.symbols("x y", real=True)

eq_100 = Claim(
    "ornn.eq-100",
    Eq(truncated(x), Max(-m, Min(x, m))),
    title="Two rectifier layers clip to [-m, m]",
    text="T_m(x) = −m + φ₀(m + y) with y = m − φ₀(m − x) equals max(−m, min(x, m)) in each coordinate. This "
    "also gives (103).",
    source="(100), (103)",
    expect="proved",
)

remark_9 = Claim(
    "ornn.remark-9",
    Abs(truncated(x) - truncated(y)) <= Abs(x - y),
    title="Truncation raises no Lipschitz constant",
    text="Lip(T_m ∘ f_θ) ≤ Lip(f_θ), in X and in θ, since T_m is 1-Lipschitz in each coordinate, and so in "
    "the Euclidean norm.",
    source="Remark 9",
    rests_on=["ornn.eq-100"],
    expect="proved",
)

_output = network.truncate(sympy.MatrixSymbol("z", n, 1))

eq_102 = Claim(
    "ornn.eq-102",
    sqrt(squares(n)) <= sqrt(n) * m,
    title="A truncated network's output is at most √n m long",
    text="‖T_m(z)‖ ≤ √n m for every output z, whatever the network and its input.",
    source="(102)",
    quantities={squares(n): "the summed squares of the n coordinates of the truncated output"},
    where={squares(n): norm(_output) ** 2},
    outline=[norm(_output) <= sqrt(n) * m],
    rests_on=["ornn.eq-100"],
    expect="proved",
)

LAYER = {
    fixed: "the summed operator norms of the layer's four fixed matrices",
    learned: "the summed operator norms of its four learned matrices",
    biases: "the summed norms of its two biases",
    layer_penalty: "its share of R",
}
CONDITION_33 = {"c0 is at least 1": c0 >= 1, "(33)": fixed + biases <= c0}

LAST_LAYER = {
    weights: network.weight_norms(L),
    fixed: network.fixed_norms(L),
    learned: network.learned_norms(L),
    biases: network.bias_norms(L),
    layer_penalty: share[L],
}
"""Any layer is the last one of the network that ends there."""


def _sizes(layer: ExactLayer, bound: sympy.Expr) -> dict[sympy.Expr, sympy.Expr]:
    """The quantities of one layer of width 1, with `bound` for c0."""
    bias_norms = sum(layer.bias_norms)
    return {
        c0: bound,
        biases: bias_norms,
        fixed: layer.fixed_size - bias_norms,
        learned: sum(exact_norm(layer.learned_part(name, 1)) for name in WEIGHTS),
        layer_penalty: layer.regulariser,
        largest: ExactORNN([layer]).largest_parameter,
    }


eq_33_theta = Claim(
    "ornn.eq-33.theta",
    CONDITION_33["(33)"],
    {"c0 is at least 1": c0 >= 1, "c0 bounds the fixed matrices": fixed <= c0, **IN_THETA},
    title="Condition (33) holds on all of Θ",
    text="The paper assumes (33) once, allows c0 = 1 for a residual network, and from Lemma 3.2 on uses (33) "
    "for every θ in Θ.",
    source="(33), (106)",
    quantities={fixed: LAYER[fixed], biases: LAYER[biases], **LARGEST},
    witness=Example(
        "Width 1 and one residual layer with the fixed A0 = 1, c0 = 1, and the bias b0 = 1, which Θ allows.",
        lambda: _sizes(ExactLayer({"A0": 1, "b0": 1}), sympy.S.One),
    ),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "(33) counts the biases, which are trained, and Θ lets each of a layer's two biases have norm 1. So "
        "c0 must exceed the norms of the fixed matrices by 2, and a residual network has c0 ≥ 3.",
        reading="c0 is one constant for the architecture, and Θ is (106) with no further condition on the "
        "biases.",
        repair="ornn.eq-33.theta.repaired",
        conclusion="Survives with that larger c0, which is how sections 4 and 5 are read here. Every bound "
        "with c0^L in it then grows exponentially with the depth.",
    ),
)

eq_33_theta_repaired = eq_33_theta.replace(
    id="ornn.eq-33.theta.repaired",
    given={"c0 leaves 2 for the biases": fixed + 2 <= c0, **IN_THETA},
    title="Condition (33) on all of Θ, with room for the biases",
    text="Take c0 to be 2 more than the largest sum of the norms of a layer's fixed matrices.",
    where=LAST_LAYER,
    setting=BOUNDED,
    witness=None,
    finding=None,
    expect="proved",
)

eq_113 = Claim(
    "ornn.eq-113",
    weights <= c0 + layer_penalty,
    {**CONDITION_33, **IN_THETA},
    title="A layer's norms add up to at most c0 + R",
    text="Σᵢ ‖A^(ℓ,i)‖ + ‖B^(ℓ,i)‖ ≤ c₀ + ℛ(θ^ℓ). The step goes through (97), so it is read with θ in Θ. "
    "It is printed again as (122), where the sum over i = 1, 2 stands for i = 0, 1, as it does here.",
    source="(113), (122)",
    quantities={weights: "the summed operator norms of the layer's four matrices", **LAYER, **LARGEST},
    where=LAST_LAYER,
    setting={**network.WEIGHTS, **BOUNDED},
    outline=[SPLIT, *BELOW_SHARE],
    rests_on=["ornn.eq-97"],
    expect="proved",
)


eq_117 = Claim(
    "ornn.eq-117",
    c0 + biases + learned <= c0 + layer_penalty,
    {**CONDITION_33, **IN_THETA},
    title="R pays for the biases too",
    text="c₀ + ‖θ^(ℓ,0)‖ + ‖θ^(ℓ,1)‖ + Σᵢ (‖A^(ℓ,i,(1))‖ + ‖B^(ℓ,i,(1))‖) ≤ c₀ + ℛ(θ^ℓ), where θ^(ℓ,0) and "
    "θ^(ℓ,1) are the biases.",
    source="(117)",
    quantities={**LAYER, **LARGEST},
    witness=Example(
        "Width 1, one layer, c0 = 1, the bias b0 = 1 and no other weight.",
        lambda: _sizes(ExactLayer({"b0": 1}), sympy.S.One),
    ),
    rests_on=["ornn.eq-97"],
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "(117) charges the biases to R, but R in (92) sums over the factor vectors alone. Any layer with a "
        "bias and no learned matrix breaks it.",
        reading="R as defined in (92), over the index set P1.",
        repair="ornn.eq-117.repaired",
        conclusion="(118) and Lemmas 3.1 and 3.2 survive, because (33) already counts the biases in c0.",
    ),
)

eq_117_repaired = eq_117.replace(
    id="ornn.eq-117.repaired",
    statement=fixed + biases + learned <= c0 + layer_penalty,
    title="c0 pays for the biases, and R for the learned matrices",
    text="Put the fixed matrices' norms in place of c0 on the left, so that (33) covers the biases.",
    where=LAST_LAYER,
    setting=eq_97.setting,
    outline=BELOW_SHARE,
    witness=None,
    finding=None,
    expect="proved",
)

"""Sections 2.1 to 2.3: the architecture, and the ways to rewrite a network"""

import itertools

import sympy
from sympy import Eq, Max

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.papers.ornn.symbols import L, n
from theory.papers.ornn.witnesses.exact_ornn import WEIGHTS, ExactLayer, ExactORNN, with_memory

leak, y = sympy.symbols(r"\eta y", real=True)
difference = sympy.Symbol(r"\Delta", nonnegative=True)
weight_vectors, bias_vectors = sympy.symbols(r"\#P_1 \#P_2", integer=True, nonnegative=True)

eq_12 = Claim(
    "ornn.eq-12",
    Eq(Max(y, leak * y), leak * y + (1 - leak) * Max(y, 0)),
    {"range of the leak": (leak >= 0) & (leak <= 1)},
    title="A leaky ReLU mixes the identity and the plain ReLU",
    text="φ_η = η Id + (1 − η)φ₀, where φ_η(y) = max(y, ηy) is the leaky ReLU (11) and φ₀ the plain one.",
    source="(12)",
    expect="proved",
)

eq_13 = Claim(
    "ornn.eq-13",
    Eq(difference, 0),
    title="A leaky network is a plain one",
    text="h_ℓ = (b⁰ + ηb¹) + (A⁰ + ηA¹)h + (B⁰ + ηB¹)Xh + (1 − η)φ₀[b¹ + A¹h + B¹Xh], for h = h_(ℓ−1). So a "
    "network with the plain ReLU φ₀ computes the same function as the leaky one.",
    source="(13)",
    quantities={difference: "the distance between the outputs of the leaky and the plain network"},
    rests_on=[eq_12.id],
    expect="tested",
)


def _printed_lift() -> Values:
    """h_l = h_(l-2) against the block matrices as displayed, with the lower identities in all four."""
    depth = 2
    layer = with_memory(ExactLayer(), ExactLayer({"A0": 1}))
    blocks = {name: [[lag.weight(name, 1)[0] for lag in layer.lags], [1, 0]] for name in WEIGHTS}
    lifted = ExactORNN([ExactLayer(blocks)] * depth, h0=[1, 0])(sympy.eye(2))
    return {difference: abs(lifted[0] - ExactORNN([layer] * depth)(1)[0])}


eq_29 = Claim(
    "ornn.eq-29",
    Eq(difference, 0),
    title="A general network is a wider basic one",
    text="f_θ(X) = Πₙ(f̃_θ(X̃)) for X̃ = diag(X, …, X). Here f_θ has level K, f̃_θ is the basic network of "
    "width nK whose displayed block matrices act on the last K states, and Πₙ keeps the first n coordinates.",
    source="(28)-(29)",
    quantities={difference: "the distance between the outputs of the level-K network and its lift"},
    witness=Example(
        "n = 1, K = 2, X = 1, h₀ = 1, and two layers that each copy the state from two layers back. The "
        "network returns 1 and its lift 4.",
        _printed_lift,
    ),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The identity blocks that shift the stored states down appear in all four block matrices, so a "
        "stored state is also multiplied by X, rectified and added to itself. The biases of earlier layers "
        "are likewise added again, and the top row carries the index ℓ − 1 for ℓ.",
        reading="The block matrices as displayed, with i = 1, 2 read as i = 0, 1. The witness has equal "
        "layers and no bias, so it depends on the identity blocks alone.",
        repair="ornn.eq-29.repaired",
        conclusion="Survives: every general network is a basic network of width nK.",
    ),
)

eq_29_repaired = eq_29.replace(
    id="ornn.eq-29.repaired",
    title="A general network is a wider basic one, with one shift",
    text="Put the weights and biases of layer ℓ in the top block row, and the shifting identities only in "
    "the matrix that neither meets X nor is rectified. The lift then reproduces the level-K network.",
    witness=None,
    finding=None,
    expect="tested",
)

remark_4 = Claim(
    "ornn.remark-4",
    Eq(difference, 0),
    title="A standard network is an ORNN",
    text="On X = diag(x) and h₀ = (1, …, 1), an ORNN reproduces the standard network (6)-(8) whose layers "
    "all have width n: its first layer takes the weights as B, and the others as A.",
    source="Remark 4",
    quantities={difference: "the distance between the outputs of the standard network and the ORNN"},
    expect="tested",
)

remark_5 = Claim(
    "ornn.remark-5",
    Eq(difference, 0),
    title="Fixed identities give a residual network",
    text="Take the network of Remark 4, and for 2 ≤ ℓ ≤ L the fixed parts A^(ℓ,1,i,(0)) = I and the weights "
    "B^(ℓ,1,i) = 0, for i = 0, 1. It is then a residual network on x. The test draws one with the layers "
    "h + φ(Wh + b), and writes each W − I as the n learned products of (31).",
    source="Remark 5",
    quantities={difference: "the distance between the outputs of the residual network and the ORNN"},
    rests_on=[remark_4.id],
    expect="tested",
)


def index_counts(width: int, depth: int) -> Values:
    """The sizes of the index sets (35), by listing them."""
    indices = list(itertools.product(range(1, depth + 1), (0, 1), range(4 * width + 1)))
    biases = sum(p == 0 for _, _, p in indices)
    return {n: width, L: depth, weight_vectors: len(indices) - biases, bias_vectors: biases}


eq_35 = Claim(
    "ornn.eq-35",
    (weight_vectors <= 4 * n * L) & (bias_vectors <= 2 * L),
    title="The number of parameter vectors",
    text="#P₁ ≤ 4nL and #P₂ ≤ 2L, where P₁ indexes the factor vectors and P₂ the biases.",
    source="after (35)",
    quantities={weight_vectors: "the number of weight vectors", bias_vectors: "the number of bias vectors"},
    witness=Example(
        "n = L = 1: each of i = 0, 1 has four vectors, eight in all.", lambda: index_counts(1, 1)
    ),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The count of P₁ omits the two values of i. It is 8nL.",
        reading="P₁ as (35) defines it.",
        repair="ornn.eq-35.repaired",
        conclusion="Survives. Section 5 reuses 4nL in its covering numbers, whose constants change.",
    ),
)

eq_35_repaired = eq_35.replace(
    id="ornn.eq-35.repaired",
    statement=Eq(weight_vectors, 8 * n * L) & Eq(bias_vectors, 2 * L),
    title="The number of parameter vectors is 8nL",
    text="P₁ has exactly 8nL elements, and P₂ exactly 2L.",
    witness=None,
    finding=None,
    expect="tested",
)

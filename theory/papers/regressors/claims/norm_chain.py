"""Section 3 and Lemma 1: Jacobians and the chain of norms."""

import sympy

from theory.claim import Claim, Example, Fault, Finding, Induction, Values
from theory.papers.regressors.constants import P
from theory.papers.regressors.quantities import PAIR, SUPREMUM, dout, dy
from theory.papers.regressors.witnesses.exact_regressor import Regressor
from theory.papers.released import as_repair

d = sympy.Symbol("d", integer=True, nonnegative=True)
slope = sympy.Symbol("s", nonnegative=True)
steepest = sympy.Symbol(r"J_{\max}", nonnegative=True)
other_squares = sympy.Symbol(r"\Sigma", nonnegative=True)
# The norms of layer d, and the products over layers 1 to d.
jacobian_factor, spectral_factor, frobenius_factor = map(sympy.Function, ("j", "w", "f"))
network_jacobian, jacobians, spectrals, frobeniuses = map(sympy.Function, ("J", "P_J", "P_W", "P_F"))
jacobian_norm, weight_norm, frobenius_norm = sympy.symbols("j w f", nonnegative=True)

_LAYER = {
    jacobian_norm: "the spectral norm of a layer's Jacobian at some input",
    weight_norm: "the spectral norm of its weight matrix",
}

chain_rule = Claim(
    "regressors.chain-rule",
    network_jacobian(d) <= jacobians(d),
    title="The network's Jacobian is at most the product of its layers'",
    text="At any one input and for every depth d, ‖J‖ ≤ ∏‖Jᵢ‖ in the spectral norm.",
    source="Section 3",
    quantities={network_jacobian(d): "‖J_d ⋯ J₁‖ at an input", jacobians(d): "‖J_d‖ ⋯ ‖J₁‖ at that input"},
    facts={"empty products are 1": sympy.Eq(network_jacobian(0), 1) & sympy.Eq(jacobians(0), 1)},
    induction=Induction(
        d,
        step={
            "the spectral norm is submultiplicative": (
                network_jacobian(d + 1) <= jacobian_factor(d + 1) * network_jacobian(d)
            ),
            "one more factor": sympy.Eq(jacobians(d + 1), jacobian_factor(d + 1) * jacobians(d)),
            "norms are not negative": jacobian_factor(d + 1) >= 0,
        },
    ),
    expect="proved",
)


def _silu_layer() -> Values:
    y = sympy.Symbol("y")
    weight = sympy.Integer(1)
    output = weight * y / (1 + sympy.exp(-weight * y))
    return {jacobian_norm: output.diff(y).subs(y, 2), weight_norm: weight}


layer_jacobian_literal = Claim(
    "regressors.layer-jacobian.literal",
    jacobian_norm <= weight_norm,
    title="‖J‖ ≤ ‖W‖ for any activation",
    text="For a layer φ(Wᵀy + b) with an element-wise activation φ, ‖J‖ ≤ ‖W‖ in the spectral norm.",
    source="Proof of Theorem 2",
    quantities=_LAYER,
    witness=Example(
        "One SiLU unit, φ(z) = z/(1 + exp(−z)), with weight 1 and no bias, at y = 2.", _silu_layer
    ),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The step needs an activation of slope at most 1. SiLU and GELU are steeper.",
        reading="Any element-wise activation is allowed in (4); ReLU and the sigmoid are given as examples.",
        repair="regressors.layer-jacobian",
        conclusion="Survives for both activations that the paper names, and for tanh.",
    ),
)

layer_jacobian = Claim(
    "regressors.layer-jacobian",
    jacobian_norm <= weight_norm,
    given={"the activation's slope is at most 1": slope <= 1},
    title="‖J‖ ≤ ‖W‖ for slopes at most 1",
    text="If |φ′| ≤ 1, as for ReLU, the sigmoid and tanh, a layer's Jacobian has at most the norm of its "
    "weights.",
    source="Proof of Theorem 2",
    quantities={**_LAYER, slope: "the largest |φ′|"},
    facts={"J = diag(φ′) Wᵀ, and the norm is submultiplicative": jacobian_norm <= slope * weight_norm},
    expect="proved",
)

layer_jacobian_repaired = as_repair(layer_jacobian)

layer_frobenius = Claim(
    "regressors.layer-frobenius",
    weight_norm <= frobenius_norm,
    title="The spectral norm is at most the Frobenius norm",
    text="For every weight matrix, ‖W‖ ≤ ‖W‖_F, with equality at rank one.",
    source="Proof of Theorem 2",
    quantities={
        weight_norm: "the largest singular value of W",
        frobenius_norm: "the Frobenius norm of W",
        other_squares: "the sum of the squares of its other singular values",
    },
    facts={"singular value decomposition": sympy.Eq(frobenius_norm**2, weight_norm**2 + other_squares)},
    expect="proved",
)


def _product_bound(
    id: str, small: tuple[sympy.Function, ...], large: tuple[sympy.Function, ...], step: str
) -> Claim:
    """The claim that a product stays below another, factor by factor. Each is (factor, product)."""
    low, lows = small
    high, highs = large
    return Claim(
        id,
        lows(d) <= highs(d),
        source="Proof of Theorem 2",
        facts={"empty products are 1": sympy.Eq(lows(0), 1) & sympy.Eq(highs(0), 1)},
        induction=Induction(
            d,
            step={
                "one more factor on the left": sympy.Eq(lows(d + 1), low(d + 1) * lows(d)),
                "one more factor on the right": sympy.Eq(highs(d + 1), high(d + 1) * highs(d)),
                "norms are not negative": low(d + 1) >= 0,
                f"the bound for one layer, {step}": low(d + 1) <= high(d + 1),
            },
            invariant=(lows(d) >= 0) & (lows(d) <= highs(d)),
        ),
        rests_on=[step],
        expect="proved",
    )


norm_chain_spectral = _product_bound(
    "regressors.norm-chain.spectral",
    (jacobian_factor, jacobians),
    (spectral_factor, spectrals),
    layer_jacobian.id,
).replace(
    title="∏‖Jᵢ‖ ≤ ∏‖Wᵢ‖",
    text="For slopes at most 1, at every input and depth, the product of the layers' Jacobian norms is at "
    "most the product of the weights' spectral norms.",
    quantities={jacobians(d): "∏‖Jᵢ‖ at an input", spectrals(d): "∏‖Wᵢ‖"},
)

norm_chain_frobenius = _product_bound(
    "regressors.norm-chain.frobenius",
    (spectral_factor, spectrals),
    (frobenius_factor, frobeniuses),
    layer_frobenius.id,
).replace(
    title="∏‖Wᵢ‖ ≤ ∏‖Wᵢ‖_F",
    text="At every depth, the product of the weights' spectral norms is at most that of their Frobenius "
    "norms.",
    quantities={spectrals(d): "∏‖Wᵢ‖", frobeniuses(d): "∏‖Wᵢ‖_F"},
)


def _flat_at_both_ends() -> Values:
    net = Regressor([([[1]], [0]), ([[-1]], [1]), ([[1]], [0])])
    first = -1
    second = 2
    steeper = max(net.jacobian_product(first), net.jacobian_product(second))
    return {dout: abs(net(first) - net(second)), dy: abs(first - second), P: steeper}


lemma_1_literal = Claim(
    "regressors.lemma-1.literal",
    dout <= P * dy,
    title="Lemma 1 with the Jacobians at its two inputs",
    text="‖Ξ(y₁) − Ξ(y₂)‖ ≤ ∏‖Jᵢ‖ ‖y₁ − y₂‖. The paper does not say where the Jacobians are taken. Here the "
    "product is taken at y₁ or at y₂, whichever gives more.",
    source="Lemma 1",
    quantities={dout: PAIR[dout], dy: PAIR[dy], P: "the larger of ∏‖Jᵢ(y₁)‖ and ∏‖Jᵢ(y₂)‖"},
    witness=Example("Ξ(y) = relu(1 − relu(y)) at y = −1 and y = 2. It is flat at both.", _flat_at_both_ends),
    rests_on=[chain_rule.id],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "Lemma 1 takes the product of the layers' Jacobian norms as the network's Lipschitz constant, and "
        "Theorems 1 to 3 build on it. The Jacobians depend on the input, and the lemma names none. It needs "
        "their supremum over the convex hull of the input space Y: values at the data, or even on all of a "
        "non-convex Y, do not suffice.",
        reading="The product of the Jacobian norms is taken at one of the two inputs.",
        repair="regressors.lemma-1",
        conclusion="Survives with the supremum, which is probably what was meant. Jacobians measured at data "
        "points are then a lower bound on the constant, and certify nothing.",
    ),
)

lemma_1 = Claim(
    "regressors.lemma-1",
    dout <= P * dy,
    title="The product of Jacobian norms is a Lipschitz constant",
    text="With P the supremum of ∏‖Jᵢ(y)‖ over the convex hull of Y, the network is P-Lipschitz on Y. At the "
    "kink of a ReLU, either one-sided slope may stand for the derivative.",
    source="Lemma 1",
    quantities={
        dout: PAIR[dout],
        dy: PAIR[dy],
        steepest: "the supremum of ‖J‖ on the segment from y₁ to y₂",
        **SUPREMUM,
    },
    facts={
        "mean value inequality on the segment": dout <= steepest * dy,
        "the chain rule at each point of the segment, which lies in the convex hull": steepest <= P,
    },
    rests_on=[chain_rule.id],
    expect="proved",
)

lemma_1_repaired = as_repair(lemma_1)

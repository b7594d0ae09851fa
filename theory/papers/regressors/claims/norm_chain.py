"""Section 3 and Lemma 1: Jacobians and the chain of norms."""

import sympy

from theory import library
from theory.claim import Claim, Example, Fault, Finding, Values
from theory.layers import Matrices
from theory.norms import frobenius, norm
from theory.notions import for_every
from theory.papers.regressors import network
from theory.papers.regressors.constants import P
from theory.papers.regressors.network import FIXED, LAYERS, i, n
from theory.papers.regressors.quantities import PAIR, SUPREMUM, dout, dy, spectral
from theory.papers.regressors.witnesses.exact_regressor import Regressor
from theory.papers.released import as_repair

d = network.d
slope = sympy.Symbol("s", nonnegative=True)


# The products over layers 1 to d.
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
    where={network_jacobian(d): norm(FIXED.jacobian[d]), jacobians(d): FIXED.jacobian_product},
    setting=FIXED.jacobian.definition,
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

_W, _D = (sympy.MatrixSymbol(name, n, n) for name in "WD")

layer_jacobian = Claim(
    "regressors.layer-jacobian",
    jacobian_norm <= weight_norm,
    given={"the activation's slope is at most 1": slope <= 1},
    title="‖J‖ ≤ ‖W‖ for slopes at most 1",
    text="If |φ′| ≤ 1, as for ReLU, the sigmoid and tanh, a layer's Jacobian has at most the norm of its "
    "weights.",
    source="Proof of Theorem 2",
    quantities={**_LAYER, slope: "the largest |φ′|"},
    where={jacobian_norm: norm(_D * _W.T), weight_norm: norm(_W), slope: norm(_D)},
    expect="proved",
)

layer_jacobian_repaired = as_repair(layer_jacobian)

layer_frobenius = Claim(
    "regressors.layer-frobenius",
    weight_norm <= frobenius_norm,
    title="The spectral norm is at most the Frobenius norm",
    text="For every weight matrix, ‖W‖ ≤ ‖W‖_F, with equality at rank one.",
    source="Proof of Theorem 2",
    quantities={weight_norm: "the largest singular value of W", frobenius_norm: "the Frobenius norm of W"},
    where={weight_norm: norm(_W), frobenius_norm: frobenius(_W)},
    expect="proved",
)


_slopes = Matrices("D", n, n)
_PRODUCTS = {
    jacobians(d): FIXED.jacobian_product,
    spectrals(d): FIXED.spectral_product,
    frobeniuses(d): FIXED.frobenius_product,
}

norm_chain_spectral = Claim(
    "regressors.norm-chain.spectral",
    jacobians(d) <= spectrals(d),
    title="∏‖Jᵢ‖ ≤ ∏‖Wᵢ‖",
    text="For slopes at most 1, at every input and depth, the product of the layers' Jacobian norms is at "
    "most the product of the weights' spectral norms.",
    source="Proof of Theorem 2",
    quantities={jacobians(d): "∏‖Jᵢ‖ at an input", spectrals(d): "∏‖Wᵢ‖"},
    where=_PRODUCTS,
    setting={
        "a layer's Jacobian": for_every(
            sympy.Eq(FIXED.J[i], _slopes[i] * FIXED.W[i].T, evaluate=False), LAYERS
        ),
        "the activation's slopes are at most 1": for_every(norm(_slopes[i]) <= 1, LAYERS),
    },
    rests_on=[layer_jacobian.id],
    expect="proved",
)

norm_chain_frobenius = Claim(
    "regressors.norm-chain.frobenius",
    spectrals(d) <= frobeniuses(d),
    title="∏‖Wᵢ‖ ≤ ∏‖Wᵢ‖_F",
    text="At every depth, the product of the weights' spectral norms is at most that of their Frobenius "
    "norms.",
    source="Proof of Theorem 2",
    quantities={spectrals(d): "∏‖Wᵢ‖", frobeniuses(d): "∏‖Wᵢ‖_F"},
    where=_PRODUCTS,
    outline=[FIXED.weights_in_order],
    rests_on=[layer_frobenius.id],
    expect="proved",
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
    text="‖Ξ(y₁) − Ξ(y₂)‖ ≤ ∏‖Jᵢ‖ ‖y₁ − y₂‖ for any y₁ and y₂ in Y. As one constant serves all pairs, ∏‖Jᵢ‖ "
    "stands for its supremum P over the convex hull of Y.",
    quantities={dout: PAIR[dout], dy: PAIR[dy], **SUPREMUM},
    where=FIXED.distances,
    setting=FIXED.jacobians_within(P),
    outline=FIXED.steps_by_jacobians(P),
    uses=[library.mean_value(Y=FIXED.distances[dout], Z=FIXED.rate)],
    source="Lemma 1",
    rests_on=[chain_rule.id],
    expect="proved",
)

lemma_1_repaired = as_repair(lemma_1)

lemma_1_weights = Claim(
    "regressors.lemma-1.weights",
    dout <= spectral * dy,
    title="The product of the weights' norms is a Lipschitz constant",
    text="‖Ξ(y₁) − Ξ(y₂)‖ ≤ ∏‖Wᵢ‖ ‖y₁ − y₂‖, for every activation with slopes of at most 1. It follows from "
    "(4) alone, with no derivative.",
    source="Lemma 1, with the proof of Theorem 2",
    quantities={dout: PAIR[dout], dy: PAIR[dy], spectral: "∏‖Wᵢ‖"},
    where={**FIXED.distances, spectral: FIXED.spectral_product},
    setting=FIXED.definition,
    expect="proved",
)

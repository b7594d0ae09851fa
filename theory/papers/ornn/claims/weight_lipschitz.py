"""Section 3: the Lipschitz constant in the weights."""

import sympy
from sympy import Function, Sum, Symbol

from theory.claim import Claim
from theory.layers import Matrices
from theory.norms import norm
from theory.papers.ornn import network
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.claims.hidden_states import GROWS, GROWS_SHARPLY, depth, h, input_norm, penalty
from theory.papers.ornn.network import MATRICES, j, moved, throughout
from theory.papers.ornn.symbols import c0, growth, n, sharp_growth

derivative = Function("K", nonnegative=True)
carried = Function("D", nonnegative=True)
partner = Symbol("w", nonnegative=True)
own_derivative = Symbol("D", nonnegative=True)

_PARTNER = {
    partner: "the norm of the vector with which the varied one is paired in (31)-(32), or 1 for a bias"
}
_slopes = Matrices("D", n, n)
_SLOPES = network.rectifier_slopes(_slopes)
_rate = norm(network.learned_rate[network.layer, j, n])
MOVES = [
    throughout(_rate <= network.matrix_moved, MATRICES),
    throughout(Sum(_rate, MATRICES) + network.biases_moved <= moved[network.layer]),
]
"""The steps that bound how fast a layer's matrices and biases move."""

_start_rate = sympy.MatrixSymbol("t_0", n, 1)
_carried = h.derivative("t", {network.h0: _start_rate}, slopes=_slopes[network.layer])

eq_114 = Claim(
    "ornn.eq-114",
    carried(depth) <= growth(penalty(depth), depth) * carried(0),
    states.SETTING,
    title="A derivative grows by at most c0^L e^R on its way through L layers",
    text="‖∂f_θ(X)/∂θₚ‖ ≤ c₀^(L−ℓ) ‖∂h_ℓ/∂θₚ‖ exp(ℛ(θ^(ℓ+1)) + … + ℛ(θ^L)). Layers are counted from the one "
    "that holds θₚ, so L here is the paper's L − ℓ.",
    source="(110), (111), (114)",
    quantities={
        carried(0): "the norm of the derivative of a layer's state in one of that layer's vectors",
        carried(depth): "the same for the state L layers later",
        **{known: states.QUANTITIES[known] for known in (penalty(depth), input_norm, c0)},
    },
    where={**states.DEFINITIONS, carried(0): norm(_start_rate), carried(depth): norm(_carried[depth])},
    setting={**states.WEIGHTS, **_carried.definition, **_SLOPES},
    outline=GROWS.outline,
    uses=[GROWS.lemma],
    rests_on=["ornn.eq-113", "ornn.eq-114.factor"],
    expect="proved",
)

rates = network.rates(h, _slopes)
DERIVATIVE = {**network.DIRECTION, **rates.definition, **_SLOPES}

eq_115 = Claim(
    "ornn.eq-115",
    own_derivative <= states.before * partner,
    {"X lies in the unit ball": input_norm <= 1},
    title="A layer's derivative in one of its factor vectors",
    text="‖∂h_ℓ/∂θₚ‖ ≤ ‖h_(ℓ−1)‖ ‖θ_(p)′‖, where θ_(p)′ is the vector with which θₚ is paired.",
    source="(115)",
    quantities={
        own_derivative: "the operator norm of the derivative of a layer's state in one of its factor vectors",
        states.before: "the norm of the state h before the layer",
        partner: "the norm of the vector with which the varied one is paired",
        input_norm: "the operator norm of the input",
    },
    where={
        **states.DEFINITIONS,
        own_derivative: norm(rates[depth]),
        states.before: norm(h[depth - 1]),
        partner: moved[depth],
    },
    setting={
        **h.definition,
        **DERIVATIVE,
        "the earlier layers stay": norm(rates[depth - 1]) <= 0,
        "the biases stay": throughout(norm(network.db[network.layer, network.i]) <= 0, network.BIASES),
    },
    outline=MOVES,
    expect="proved",
)

eq_119 = Claim(
    "ornn.eq-119",
    derivative(depth) <= partner * growth(penalty(depth), depth),
    {**states.SETTING, **states.SMALL_START},
    title="The proof of Lemma 3.1 reaches c0^L, one factor c0 less than it states",
    text="Kₚ ≤ c₀^L ‖θ_(p)′‖ exp(ℛ(θ)) for a factor vector, and Kₚ ≤ c₀^L exp(ℛ(θ)) for a bias. It is proved "
    "for the derivative along any direction. For a unit direction in one vector, w is the norm of its "
    "partner, or 1.",
    source="(119), (120)",
    quantities={
        derivative(depth): "the local Lipschitz constant of the state after L layers in one vector of "
        "weights",
        **_PARTNER,
        **states.QUANTITIES,
    },
    where={
        **states.DEFINITIONS,
        derivative(depth): norm(rates[depth]),
        partner: Sum(moved[network.layer], network.LAYERS),
    },
    setting={**states.NETWORK, **DERIVATIVE},
    outline=[*GROWS.outline, *MOVES],
    uses=[GROWS.lemma],
    rests_on=["ornn.eq-114", "ornn.eq-115", "ornn.eq-118"],
    expect="proved",
)

lemma_3_1 = eq_119.replace(
    id="ornn.lemma-3.1",
    statement=derivative(depth) <= partner * growth(penalty(depth), depth + 1),
    title="The Lipschitz constant in each vector of weights",
    text="For ‖h₀‖ ≤ 1 and ‖X‖ ≤ 1, the local Lipschitz constant of f_θ(X) in a factor vector θₚ is at most "
    "c₀^(L+1) ‖θ_(p)′‖ exp(ℛ(θ)), (108). In a bias it is at most c₀^(L+1) exp(ℛ(θ)), (109). The layers are "
    "independent, and θ need not lie in Θ. The lemma's last sentence drops ‖θ_(p)′‖, which is right on Θ.",
    source="Lemma 3.1",
    outline=(),
    uses=[eq_119],
    rests_on=["ornn.eq-119"],
)

lemma_3_1_sharp = eq_119.replace(
    id="ornn.lemma-3.1.sharp",
    statement=derivative(depth) <= partner * sharp_growth(penalty(depth), depth) / c0,
    given={**eq_119.given, **layer.IN_THETA},
    title="The sharp Lipschitz constant in each vector of weights, on Θ",
    text="Lemma 3.1 with (1 + 1/c0)^R in place of e^R, and two factors c0 fewer. A bias of the first layer "
    "attains it when every later layer has the largest gain.",
    source="sharp form of Lemma 3.1",
    quantities={**eq_119.quantities, **layer.LARGEST},
    setting={**eq_119.setting, **layer.BOUNDED},
    outline=[*GROWS_SHARPLY.outline, *MOVES],
    uses=[GROWS_SHARPLY.lemma],
    rests_on=["ornn.eq-118.sharp", "ornn.eq-115"],
)

lemma_3_1_general = Claim(
    "ornn.lemma-3.1.general",
    lemma_3_1.statement,
    lemma_3_1.given,
    title="Lemma 3.1 for general networks",
    text="The text before Lemma 3.1 extends it to the networks (14)-(15) of any level K, and gives no "
    "constants. Here (108) and (109) are kept, and the sums in (33) and in ℛ(θ) of (92) also run over the "
    "lags k = 1, …, K. The largest state so far then grows as a basic network's state does. The checker's "
    "layers read one earlier state, so this is tested and not proved.",
    source="before Lemma 3.1",
    quantities=lemma_3_1.quantities,
    rests_on=[lemma_3_1.id],
    expect="tested",
)

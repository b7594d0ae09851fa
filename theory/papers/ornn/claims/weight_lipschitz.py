"""Section 3: the Lipschitz constant in the weights."""

import sympy
from sympy import Eq, Function, Max, Symbol

from theory.claim import Claim, Induction
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.claims.hidden_states import depth, input_norm, penalty, state
from theory.papers.ornn.symbols import c0, growth, sharp_growth

derivative = Function("K", nonnegative=True)
carried = Function("D", nonnegative=True)
partner = Symbol("w", nonnegative=True)
own_derivative, multiplied = sympy.symbols("D z", nonnegative=True)

_PARTNER = {
    partner: "the norm of the vector with which the varied one is paired in (31)-(32), or 1 for a bias"
}
_PROPAGATES = "chain rule in (10), with 0 ≤ φ' ≤ 1"

eq_114 = Claim(
    "ornn.eq-114",
    carried(depth) <= growth(penalty(depth), depth) * carried(0),
    states.SETTING,
    title="A derivative grows by at most c0^L e^R on its way through L layers",
    text="Layers are counted from the one that holds the varied vector, so L here is the paper's L - ℓ, and "
    "R is that of the layers after ℓ.",
    source="(110), (111), (114)",
    quantities={
        carried(0): "the operator norm of the derivative of a layer's state in one of that layer's vectors",
        carried(depth): "the same for the state L layers later",
        **{known: states.QUANTITIES[known] for known in (penalty(depth), input_norm, c0)},
    },
    facts=states.NO_LAYERS,
    uses=states.GROWS,
    induction=Induction(
        depth, step={**states.LAYER_STEP, _PROPAGATES: carried(depth + 1) <= states.gain * carried(depth)}
    ),
    rests_on=["ornn.eq-113", "ornn.eq-114.factor"],
    expect="proved",
)

eq_115 = Claim(
    "ornn.eq-115",
    own_derivative <= states.before * partner,
    {"X lies in the unit ball": input_norm <= 1},
    title="A layer's derivative in one of its factor vectors",
    text="It is at most the norm of the state before the layer, times that of the vector with which the "
    "varied one is paired.",
    source="(115)",
    quantities={
        own_derivative: "the operator norm of the derivative of a layer's state in one of its factor vectors",
        states.before: "the norm of the state h before the layer",
        partner: "the norm of the vector with which the varied one is paired",
        input_norm: "the operator norm of the input",
        multiplied: "the norm of the vector that the pair's matrix multiplies: h, or X h",
    },
    facts={
        "u vᵀ z is linear in u and in v, and 0 ≤ φ' ≤ 1": own_derivative <= partner * multiplied,
        "‖X h‖ ≤ ‖X‖ ‖h‖": multiplied <= Max(1, input_norm) * states.before,
    },
    expect="proved",
)

_in_an_earlier_layer = states.gain * derivative(depth)
_in_this_layer = partner * Max(1, Max(1, input_norm) * state(depth))
_STEP = {
    **states.STATE_STEP,
    f"{_PROPAGATES}: the vector is in an earlier layer, or in this one as in (115) and (120)": (
        derivative(depth + 1) <= Max(_in_an_earlier_layer, _in_this_layer)
    ),
}


def _carrying(bound: sympy.Expr) -> Induction:
    """The induction in which the states stay below `bound`, and the derivative below w `bound` / c0."""
    invariant = (state(depth) <= bound) & (c0 * derivative(depth) <= partner * bound)
    return Induction(depth, step=_STEP, invariant=invariant)


eq_119 = Claim(
    "ornn.eq-119",
    derivative(depth) <= partner * growth(penalty(depth), depth),
    {**states.SETTING, **states.SMALL_START},
    title="The proof of Lemma 3.1 reaches c0^L, one factor c0 less than it states",
    text="The local Lipschitz constant in one factor vector is at most c0^L e^R times the norm of its "
    "partner, and that in a bias at most c0^L e^R.",
    source="(119), (120)",
    quantities={
        derivative(depth): "the local Lipschitz constant of the state after L layers in one vector of "
        "weights",
        **_PARTNER,
        **states.QUANTITIES,
    },
    facts={**states.NO_LAYERS, "h0 does not depend on the weights": Eq(derivative(0), 0)},
    uses=states.GROWS,
    induction=_carrying(growth(penalty(depth), depth)),
    rests_on=["ornn.eq-114", "ornn.eq-115", "ornn.eq-118"],
    expect="proved",
)

lemma_3_1 = eq_119.replace(
    id="ornn.lemma-3.1",
    statement=derivative(depth) <= partner * growth(penalty(depth), depth + 1),
    title="The Lipschitz constant in each vector of weights",
    text="For a basic ORNN with independent layers, the output's local Lipschitz constant in one factor "
    "vector is at most c0^(L+1) e^R times the norm of that vector's partner, (108). For a bias that norm is "
    "replaced by 1, (109). Neither needs θ to lie in Θ. The lemma's last sentence drops the partner's norm, "
    "which is right on Θ.",
    source="Lemma 3.1",
    facts={},
    uses=[eq_119],
    induction=None,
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
    uses=states.GROWS_SHARPLY,
    induction=_carrying(sharp_growth(penalty(depth), depth)),
    rests_on=["ornn.eq-118.sharp", "ornn.eq-115"],
)

"""Section 3: how far the hidden states can grow."""

from typing import NamedTuple

import sympy
from sympy import Function, Symbol, exp

from theory.claim import Claim, Instance
from theory.language.formulas import Formula
from theory.norms import norm
from theory.papers.ornn import network
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.network import share, throughout
from theory.papers.ornn.symbols import L, c0, growth, sharp_growth

depth = L
input_norm = Symbol("x", nonnegative=True)
state, penalty = (Function(name, nonnegative=True) for name in ("h", "R"))
before, after = sympy.symbols("h_{\\ell-1} h_{\\ell}", nonnegative=True)
_r, _rho, _t = sympy.symbols("r rho t", nonnegative=True)

SETTING = {"c0 is at least 1": c0 >= 1, "X lies in the unit ball": input_norm <= 1}
SMALL_START = {"h0 lies in the unit ball": state(0) <= 1}
QUANTITIES = {
    state(0): "the norm of the initial state",
    state(depth): "the norm of the state after L layers",
    penalty(depth): "R of the first L layers",
    input_norm: "the operator norm of the input (of the larger input, for a pair)",
    c0: "a bound (33) on each layer's fixed matrices and biases",
}

h = network.states("h", network.X)
DEFINITIONS = {
    state(0): norm(network.h0),
    state(depth): norm(h[L]),
    penalty(depth): network.regulariser,
    input_norm: norm(network.X),
}
_biases = network.bias_norms(network.layer)
CONDITION_33 = throughout(network.fixed_norms(network.layer) + _biases <= c0)
WEIGHTS = {**network.WEIGHTS, "(33)": CONDITION_33}
NETWORK = {**WEIGHTS, **network.LEAK, **h.definition}

eq_114_factor = Claim(
    "ornn.eq-114.factor",
    c0 + _r <= c0 * exp(_rho),
    {"c0 is at least 1": c0 >= 1, "(97) or its companion": (_r <= _rho) | (_r <= _rho**2)},
    title="One layer's gain is at most c0 e^R",
    text="The scalar inequality behind (114) and (118). The paper has it for r ≤ ρ; it holds for r ≤ ρ² too.",
    source="after (114)",
    expect="proved",
)

_small_powers = Claim("1 + t ρ² ≤ (1 + t)^ρ", 1 + _t * _rho**2 <= (1 + _t) ** _rho, [_t <= 1, _rho <= 1])
_bernoulli = Claim("Bernoulli's inequality", 1 + _t * _rho <= (1 + _t) ** _rho, [_rho >= 1])
eq_114_sharp_factor = Claim(
    "ornn.eq-114.sharp-factor",
    c0 + _r <= sharp_growth(_rho, 1),
    {"c0 is at least 1": c0 >= 1, "(97)": _r <= _rho, "its companion": _r <= _rho**2},
    title="One layer's gain is at most c0 (1 + 1/c0)^R on Θ",
    text="The scalar inequality behind the sharp forms. It is an equality at ρ = 0 and at ρ = 1.",
    source="sharp form of the inequality after (114)",
    uses=[lemma.at({_t: 1 / c0}) for lemma in (_small_powers, _bernoulli)],
    expect="proved",
)


class Gain(NamedTuple):
    """The steps and the lemma that bound a layer's norms, its biases included, by its factor in a bound."""

    outline: list[Formula]
    lemma: Instance


def _gain(factor: Claim, *steps: Formula) -> Gain:
    learned = network.learned_norms(network.layer)
    total = network.weight_norms(network.layer) + _biases
    values = {_r: learned, _rho: share[network.layer]}
    ending = [throughout(total <= c0 + learned), throughout(total <= factor.statement.gts.subs(values))]
    return Gain([layer.SPLIT, *steps, *ending], factor.at(values))


GROWS = _gain(eq_114_factor, *layer.BELOW_SQUARE)
GROWS_SHARPLY = _gain(eq_114_sharp_factor, *layer.BELOW_SQUARE, *layer.BELOW_SHARE)

eq_116 = Claim(
    "ornn.eq-116",
    after <= (c0 + layer.biases + layer.learned) * (1 + before),
    {**layer.CONDITION_33, **SETTING},
    title="A state is bounded by the one before",
    text="‖h_ℓ‖ ≤ (c₀ + Σᵢ ‖b^(ℓ,i)‖ + Σᵢ ‖A^(ℓ,i,(1))‖ + ‖B^(ℓ,i,(1))‖)(1 + ‖h_(ℓ−1)‖).",
    source="(116)",
    quantities={
        before: "the norm of the state before a layer",
        after: "the norm of the state after it",
        input_norm: "the operator norm of the input",
        **{size: layer.LAYER[size] for size in (layer.fixed, layer.learned, layer.biases)},
    },
    where={**layer.LAST_LAYER, **DEFINITIONS, before: norm(h[L - 1]), after: norm(h[L])},
    setting={**network.WEIGHTS, **network.LEAK, **h.definition},
    outline=[
        layer.SPLIT,
        layer.weights <= c0 + layer.learned,
        after <= layer.biases + layer.weights * before,
    ],
    expect="proved",
)

eq_118 = Claim(
    "ornn.eq-118",
    state(depth) <= growth(penalty(depth), depth),
    {**SETTING, **SMALL_START},
    title="Hidden states are at most c0^L e^R",
    text="‖h_ℓ‖ ≤ c₀^ℓ exp(ℛ(θ¹) + … + ℛ(θ^ℓ)). The printed route, through (116) and (117), does not reach "
    "this bound. The proof here counts the "
    "biases in c0, and holds for all weights, also outside Θ. The bound is printed again as (123).",
    source="(118), (123)",
    quantities=QUANTITIES,
    where=DEFINITIONS,
    setting=NETWORK,
    outline=GROWS.outline,
    uses=[GROWS.lemma],
    rests_on=["ornn.eq-116", "ornn.eq-117"],
    expect="proved",
)

eq_118_sharp = eq_118.replace(
    id="ornn.eq-118.sharp",
    statement=state(depth) <= sharp_growth(penalty(depth), depth),
    given={**eq_118.given, **layer.IN_THETA},
    title="Hidden states are at most c0^L (1 + 1/c0)^R on Θ",
    text="The sharp form of (118): for c0 = 1, e^R becomes 2^R. The network f(X) = ((c0 + 1) X)^L attains "
    "it.",
    source="sharp form of (118)",
    quantities={**QUANTITIES, **layer.LARGEST},
    setting={**NETWORK, **layer.BOUNDED},
    outline=GROWS_SHARPLY.outline,
    uses=[GROWS_SHARPLY.lemma],
    rests_on=["ornn.eq-97", "ornn.eq-97.square", "ornn.eq-114.sharp-factor"],
)

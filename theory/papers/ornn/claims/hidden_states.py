"""Section 3: how far the hidden states can grow."""

from collections.abc import Callable

import sympy
from sympy import Eq, Function, Max, Symbol, exp

from theory.claim import Claim, Induction, Instance
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.symbols import c0, growth, sharp_growth

depth = Symbol("L", integer=True, nonnegative=True)
input_norm = Symbol("x", nonnegative=True)
state, penalty, fixed, learned, biases = (
    Function(name, nonnegative=True) for name in ("h", "R", "F", "r", "beta")
)
before, after = sympy.symbols("h_{\\ell-1} h_{\\ell}", nonnegative=True)
_r, _rho, _s, _t = sympy.symbols("r rho s t", nonnegative=True)

share = penalty(depth + 1) - penalty(depth)
"""R of layer L + 1."""
gain = (fixed(depth + 1) + learned(depth + 1)) * Max(1, input_norm)
"""What the matrices of layer L + 1 can multiply a norm by."""

SETTING = {"c0 is at least 1": c0 >= 1, "X lies in the unit ball": input_norm <= 1}
SMALL_START = {"h0 lies in the unit ball": state(0) <= 1}
QUANTITIES = {
    state(0): "the norm of the initial state",
    state(depth): "the norm of the state after L layers",
    penalty(depth): "R of the first L layers",
    input_norm: "the operator norm of the input (of the larger input, for a pair)",
    c0: "a bound (33) on each layer's fixed matrices and biases",
    fixed(depth + 1): "the summed norms of the next layer's fixed matrices",
    learned(depth + 1): "the summed norms of its learned matrices",
    biases(depth + 1): "the summed norms of its biases",
}
NO_LAYERS = {"no layers give R = 0": Eq(penalty(0), 0)}
LAYER_STEP = {"(33)": fixed(depth + 1) + biases(depth + 1) <= c0, "R is a sum of norms": share >= 0}
STATE_STEP = {
    **LAYER_STEP,
    "triangle inequality in (10), with |φ(z)| ≤ |z|": state(depth + 1)
    <= biases(depth + 1) + gain * state(depth),
}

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


def _one_more_layer(name: str, factor: Claim, bound: Callable[[sympy.Expr, sympy.Expr], sympy.Expr]) -> Claim:
    """The scalar step of every induction on depth: the bound grows by at least a layer's gain."""
    return Claim(
        name,
        ((c0 + _r) * bound(_s, depth) <= bound(_t, depth + 1)) & (bound(_s, depth) >= 1),
        [*(hypothesis.xreplace({_rho: _t - _s}) for hypothesis in factor.given.values()), _t >= _s],
        uses=[factor.at({_rho: _t - _s})],
    )


_LAYER = {_r: learned(depth + 1), _s: penalty(depth), _t: penalty(depth + 1)}
GROWS: list[Instance] = [
    layer.learned_at_most(layer.eq_97_square, learned(depth + 1), share),
    _one_more_layer("one more layer", eq_114_factor, growth).at(_LAYER),
]
GROWS_SHARPLY: list[Instance] = [
    *(layer.learned_at_most(bound, learned(depth + 1), share) for bound in (layer.eq_97, layer.eq_97_square)),
    _one_more_layer("one more layer, sharply", eq_114_sharp_factor, sharp_growth).at(_LAYER),
]

eq_116 = Claim(
    "ornn.eq-116",
    after <= (c0 + layer.biases + layer.learned) * (1 + before),
    {**layer.CONDITION_33, **SETTING},
    title="A state is bounded by the one before",
    text="The triangle inequality in (10), with the fixed matrices bounded by c0.",
    source="(116)",
    quantities={
        before: "the norm of the state before a layer",
        after: "the norm of the state after it",
        input_norm: "the operator norm of the input",
        **{size: layer.LAYER[size] for size in (layer.fixed, layer.learned, layer.biases)},
    },
    facts={
        "triangle inequality in (10), with |φ(z)| ≤ |z|": after
        <= layer.biases + (layer.fixed + layer.learned) * Max(1, input_norm) * before
    },
    expect="proved",
)

eq_118 = Claim(
    "ornn.eq-118",
    state(depth) <= growth(penalty(depth), depth),
    {**SETTING, **SMALL_START},
    title="Hidden states are at most c0^L e^R",
    text="The printed route, through (116) and (117), does not reach this bound. The proof here counts the "
    "biases in c0, and holds for all weights, also outside Θ. The bound is printed again as (123).",
    source="(118), (123)",
    quantities=QUANTITIES,
    facts=NO_LAYERS,
    uses=GROWS,
    induction=Induction(depth, step=STATE_STEP),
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
    uses=GROWS_SHARPLY,
    rests_on=["ornn.eq-97", "ornn.eq-97.square", "ornn.eq-114.sharp-factor"],
)

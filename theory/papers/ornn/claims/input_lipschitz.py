"""Section 3: the Lipschitz constant in the input."""

import sympy
from sympy import Function, Rational

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.norms import norm
from theory.papers.ornn import network
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.claims.hidden_states import before, depth, input_norm, penalty, state
from theory.papers.ornn.symbols import c0, growth, n, sharp_growth
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN
from theory.papers.ornn.witnesses.exact_ornn import norm as exact_norm
from theory.papers.released import as_repair

quotient = Function("Lambda", nonnegative=True)
earlier, later, a, b = sympy.symbols(r"\Lambda_{\ell-1} \Lambda_{\ell} a b", nonnegative=True)

_QUANTITIES = {
    quotient(depth): "‖h(X1) - h(X2)‖ / ‖X1 - X2‖ after L layers, for any two inputs, in the operator norm",
    **states.QUANTITIES,
    **layer.LARGEST,
}

_h = states.h
_other = sympy.MatrixSymbol("Y", n, n)
_g = _h.changed("g", {network.X: _other})
_apart = norm(network.X - _other)
_DEFINITIONS = {
    **states.DEFINITIONS,
    input_norm: sympy.Max(norm(network.X), norm(_other)),
    quotient(depth): norm(_h[depth] - _g[depth]) / _apart,
}
_TWO_INPUTS = {**_h.definition, **_g.definition, **network.LEAK, "the inputs differ": _apart > 0}


def _outline(gain: states.Gain, bound: sympy.Expr) -> list[sympy.Basic]:
    in_the_ball = [norm(network.X) <= 1, norm(_other) <= 1]
    return [*in_the_ball, *gain.outline, norm(_h[depth] - _g[depth]) <= depth * bound * _apart]


def _between(net: ExactORNN, first: sympy.Expr, second: sympy.Expr) -> Values:
    """The quantities for a network of width 1 and two inputs. The recursion's are for its last layer."""
    one = net.states(first)
    other = net.states(second)
    quotients = [exact_norm(h - g) / exact_norm(first - second) for h, g in zip(one, other, strict=True)]
    return {
        depth: len(net.layers),
        c0: net.c0,
        penalty(depth): net.regulariser,
        layer.largest: net.largest_parameter,
        input_norm: max(exact_norm(first), exact_norm(second)),
        state(0): exact_norm(net.h0),
        quotient(depth): quotients[-1],
        later: quotients[-1],
        earlier: quotients[-2],
        before: exact_norm(one[-2]),
        b: sum(exact_norm(net.layers[-1].weight(name, 1)) for name in ("B0", "B1")),
    }


_TIMES_X = ExactLayer({"B0": 1})

lemma_3_2_recursion = Claim(
    "ornn.lemma-3.2.recursion",
    later <= b * before + b * input_norm * earlier,
    title="The recursion in the proof of Lemma 3.2",
    text="‖h_ℓ(X₁) − h_ℓ(X₂)‖ ≤ Σᵢ ‖B^(ℓ,i)‖ (‖X₁ − X₂‖ ‖h_(ℓ−1)(X₁)‖ + ‖X₂‖ ‖h_(ℓ−1)(X₁) − h_(ℓ−1)(X₂)‖). "
    "Here both sides are divided by ‖X₁ − X₂‖.",
    source="the display after (123)",
    quantities={
        later: "the difference quotient of the state after a layer, between inputs X1 and X2",
        earlier: "that of the state before it",
        before: "the norm of the state before the layer, at X1",
        input_norm: "the operator norm of the larger input",
        b: "the summed norms of the layer's B matrices",
    },
    witness=Example(
        "Width 1 and h0 = 1. The first layer has B0 = 1 and the second A0 = 1, so f(X) = X. The inputs are "
        "1 and 0.",
        lambda: _between(ExactORNN([_TIMES_X, ExactLayer({"A0": 1})]), sympy.S.One, sympy.S.Zero),
    ),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "The recursion for the difference of two states leaves out the A matrices, which also carry a "
        "difference from one layer to the next.",
        reading="A layer of the full form (10), as in the lemma.",
        repair="ornn.lemma-3.2.recursion.repaired",
        conclusion="The lemma's constant survives, since c0 + R bounds the A and B matrices together.",
    ),
)

_before_apart = norm(_h[depth - 1] - _g[depth - 1])

lemma_3_2_recursion_repaired = lemma_3_2_recursion.replace(
    id="ornn.lemma-3.2.recursion.repaired",
    statement=later <= b * before + (a + b * input_norm) * earlier,
    title="The recursion with its A terms",
    text="Add the norms of the A matrices to the factor that multiplies the earlier difference.",
    quantities={
        **lemma_3_2_recursion.quantities,
        a: "the summed norms of the layer's A matrices",
    },
    where={
        input_norm: _DEFINITIONS[input_norm],
        later: _DEFINITIONS[quotient(depth)],
        earlier: _before_apart / _apart,
        before: norm(_h[depth - 1]),
        a: norm(network.W[depth, 1]) + norm(network.W[depth, 3]),
        b: norm(network.W[depth, 2]) + norm(network.W[depth, 4]),
    },
    setting=_TWO_INPUTS,
    outline=[norm(_h[depth] - _g[depth]) <= b * before * _apart + (a + b * norm(_other)) * _before_apart],
    witness=None,
    finding=None,
    expect="proved",
)

lemma_3_2_literal = Claim(
    "ornn.lemma-3.2.literal",
    quotient(depth) <= depth * growth(penalty(depth), depth),
    {**states.SETTING, **layer.IN_THETA},
    title="Lemma 3.2 for any initial state",
    text="For weights in Θ, the network is Lipschitz on the unit ball of matrices with the constant (121). "
    "The lemma puts no condition on the initial state.",
    source="Lemma 3.2",
    quantities=_QUANTITIES,
    witness=Example(
        "Width 1, one layer with the fixed B0 = 1, and h0 = 2, so f(X) = 2X. The inputs are 1 and 0.",
        lambda: _between(ExactORNN([_TIMES_X], h0=2), sympy.S.One, sympy.S.Zero),
    ),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "Lemma 3.2 needs ‖h0‖ ≤ 1. Lemma 3.1 states that hypothesis, and the proof of Lemma 3.2 uses it "
        "through (118).",
        reading="The lemma on its own, without the hypothesis of Lemma 3.1.",
        repair="ornn.lemma-3.2",
        conclusion="With that hypothesis the lemma holds as printed, for every depth.",
    ),
)

lemma_3_2 = lemma_3_2_literal.replace(
    id="ornn.lemma-3.2",
    given={**lemma_3_2_literal.given, **states.SMALL_START},
    title="The Lipschitz constant in X is at most L c0^L e^R",
    text="For θ in Θ, Lip(f_θ) ≤ L c₀^L exp(ℛ(θ)), (121). As in Lemma 3.1 and before (118), ‖h₀‖ ≤ 1 and "
    "‖X‖ ≤ 1.",
    where=_DEFINITIONS,
    setting={**states.WEIGHTS, **_TWO_INPUTS, **layer.BOUNDED},
    outline=_outline(states.GROWS, growth(penalty(depth))),
    uses=[states.GROWS.lemma],
    rests_on=["ornn.eq-113", "ornn.eq-118", "ornn.lemma-3.2.recursion", "ornn.eq-124"],
    witness=None,
    finding=None,
    expect="proved",
)

lemma_3_2_repaired = as_repair(lemma_3_2)

lemma_3_2_sharp = lemma_3_2.replace(
    id="ornn.lemma-3.2.sharp",
    statement=quotient(depth) <= depth * sharp_growth(penalty(depth), depth),
    title="The Lipschitz constant in X is at most L c0^L (1 + 1/c0)^R",
    text="The sharp form of Lemma 3.2. The network f(X) = ((c0 + 1) X)^L attains it as both inputs tend to "
    "1.",
    source="sharp form of Lemma 3.2",
    outline=_outline(states.GROWS_SHARPLY, sharp_growth(penalty(depth))),
    uses=[states.GROWS_SHARPLY.lemma],
    rests_on=["ornn.eq-118.sharp", "ornn.lemma-3.2.recursion.repaired"],
)

eq_124 = Claim(
    "ornn.eq-124",
    quotient(depth) <= growth(penalty(depth), depth),
    lemma_3_2.given,
    title="The last line of the proof of Lemma 3.2, without its factor L",
    text="Lip(f_θ) ≤ c₀^L exp(ℛ(θ¹) + … + ℛ(θ^L)), the first inequality of (124).",
    source="(124)",
    quantities=_QUANTITIES,
    witness=Example(
        "Width 1, h0 = 1 and two layers with the fixed B0 = 1, so f(X) = X². The inputs are 1 and 1/2.",
        lambda: _between(ExactORNN([_TIMES_X, _TIMES_X]), sympy.S.One, Rational(1, 2)),
    ),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The middle term of (124) lacks the factor L that the line before it and the right side both have.",
        reading="The first inequality of (124), as printed.",
        repair=lemma_3_2.id,
        conclusion="Nothing else changes: the lemma states the bound with the factor L.",
    ),
)

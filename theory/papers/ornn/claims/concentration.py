"""Section 5.3: concentration of the loss of one network."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Abs, Rational, exp, sqrt
from sympy.stats import Expectation, Probability

from theory import library
from theory.claim import Claim, Example, Fault, Finding, Values
from theory.language.formulas import Formula
from theory.layers import Matrices
from theory.norms import norm
from theory.notions import for_every
from theory.papers.ornn.constants import B0, B0_repaired, Q, Q_repaired, alpha, delta, s
from theory.papers.ornn.learning import error, loss_range
from theory.papers.ornn.network import truncate
from theory.papers.ornn.symbols import m, n
from theory.papers.ornn.witnesses.one_neuron import OneNeuron

miss = sympy.Symbol("p", nonnegative=True)


mean = sympy.Symbol(r"\mathbb{E}Z", real=True)
top = sympy.Symbol(r"Z_{\max}", positive=True)


def hoeffding(largest: sympy.Expr) -> sympy.Expr:
    """The bound (205) on the chance that a mean of s values in [0, largest] is off by more than delta."""
    return 2 * exp(-2 * s * delta**2 / largest**2)


def _one_pair() -> Values:
    problem = OneNeuron(Rational(1, 40), slope=2, inputs=(-Rational(1, 2), Rational(1, 2)))
    network = problem.network(b0=1)
    pairs = problem.pairs(noisy=True)
    accuracy = 1
    expected = problem.objective(network, pairs)
    off = [p for p, X, y in pairs if abs(problem.objective(network, [(1, X, y)]) - expected) > accuracy]
    return {**problem.constants(network), s: 1, delta: accuracy, miss: sum(off)}


i = sympy.Symbol("i", integer=True)
SAMPLE = (i, 1, s)


def _in_sample(formula: Formula) -> Formula:
    return for_every(formula, SAMPLE)


def _by_hoeffding(
    copy: Callable[[sympy.Expr], sympy.Expr],
    largest: sympy.Expr,
    setting: dict[str, Formula],
    *steps: Formula,
) -> dict[str, Any]:
    """The arguments of a claim on the mean of the independent variables `copy(i)`."""
    off = Abs(sympy.Sum(copy(i), SAMPLE) / s - mean, evaluate=False)
    return {
        "where": {miss: Probability(off > delta)},
        "setting": {
            "the copies are independent": library.independent(copy(i), SAMPLE),
            "they have one expectation": _in_sample(sympy.Eq(Expectation(copy(i)), mean)),
            **setting,
        },
        "outline": [*steps, miss <= Probability(off >= delta)],
        "uses": [library.hoeffding_two_sided(X=copy, a=0, b=largest, m=mean, n=s, t=delta)],
    }


_Z = library.random_sequence("Z")

lemma_5_4 = Claim(
    "ornn.lemma-5.4",
    miss <= hoeffding(top),
    given={"δ is below the mean": delta < mean, "δ is below Zmax less the mean": delta < top - mean},
    title="Hoeffding's inequality",
    text="P[|(Z₁ + … + Zₛ)/s − E[Z]| > δ] ≤ 2 exp(−2sδ²/Zmax²), (205), for independent copies of a variable "
    "Z in [0, Zmax]. The paper writes N for s.",
    source="Lemma 5.4",
    quantities={miss: "the probability that the mean is off by more than δ", mean: "the expectation of Z"},
    **_by_hoeffding(lambda at: _Z[at], top, {"their range": _in_sample((_Z[i] >= 0) & (_Z[i] <= top))}),
    trivial=1,
    expect="proved",
)

ONE_NETWORK = {
    miss: "the probability that the training loss of one fixed network is off by more than δ",
    m: "the sup norm of the target f, and the truncation level",
}

eq_216 = Claim(
    "ornn.eq-216",
    miss <= hoeffding(alpha * B0),
    given={"alpha is below 1": alpha < 1},
    title="Hoeffding's inequality for one network, with α⁻² in the exponent",
    text="P[|ℒr^em(θ, S) − ℒr(θ, τ)| > δ] ≤ 2 exp(−2sδ²α⁻²ℬ₀⁻²), for a fixed truncated network θ and ℬ₀ = "
    "9nm².",
    source="(216), reused in (218), (223), (224) and (248)-(261)",
    quantities=ONE_NETWORK,
    witness=Example(
        "n = L = 1, X = ±1/2, f = 2X and no noise. The constant network 1 loses 0 or 4 on one pair, and 2 on "
        "average.",
        _one_pair,
    ),
    trivial=1,
    rests_on=["ornn.lemma-5.4", "ornn.eq-179"],
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "Lemma 5.4 with Zmax = ℬ₀ gives no factor α⁻².",
        reading="The exponent as printed.",
        repair="ornn.eq-216.repaired",
        conclusion="Survives: Theorems 5.5 and 5.6 are stated without the factor.",
    ),
)

_outputs = Matrices("z", n, 1, random=True)
targets = Matrices("y", n, 1, random=True)
BOUNDED_TARGETS = {"the targets are at most m, (136)": _in_sample(norm(targets[i]) <= m)}

eq_216_repaired = Claim(
    "ornn.eq-216.repaired",
    miss <= hoeffding(B0),
    title="Hoeffding's inequality for one network",
    text="(216) holds without α⁻². The penalty cancels in the difference, so even (1 + √n)²m² would do "
    "for ℬ₀.",
    source="(216)",
    quantities=ONE_NETWORK,
    **_by_hoeffding(
        lambda at: error(_outputs[at], targets[at]) ** 2,
        B0,
        BOUNDED_TARGETS,
        *loss_range(_outputs[i], targets[i], within=_in_sample),
        B0_repaired <= B0,
    ),
    trivial=1,
    rests_on=["ornn.lemma-5.4", "ornn.eq-102"],
    expect="proved",
)

first, second, target = sympy.symbols("a b y", real=True)

eq_220 = Claim(
    "ornn.eq-220",
    Abs(first - target) + Abs(second - target) <= Q_repaired.subs(n, 1),
    given={
        "the outputs are truncated": (Abs(first) <= m) & (Abs(second) <= m),
        "y is in the unit ball": Abs(target) <= 1,
    },
    title="Two errors sum to at most 2(1 + √n)m",
    text="‖f̄_θ(X) − y‖ + ‖f̄_θ̂(X) − y‖ ≤ 2(1 + √n)m for ‖y‖ ≤ 1, the middle step of (220). Here n = 1, "
    "and the two truncated outputs are a and b.",
    source="(220)",
    witness={m: Rational(1, 10), first: 0, second: -Rational(1, 10), target: 1},
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The step needs |y| ≤ m, where the text has |y| ≤ 1.",
        reading="y in the unit ball, as printed, with m < 1.",
        repair="ornn.eq-220.repaired",
        conclusion="Survives: the last line of (220), which defines Q, holds on either reading.",
    ),
)

first_error, second_error = sympy.symbols("e_1 e_2", nonnegative=True)
apart = sympy.Symbol("d", nonnegative=True)
target_size = sympy.Symbol(r"\|y\|", nonnegative=True)

_first, _second, _y = (sympy.MatrixSymbol(name, n, 1) for name in ("z", r"\hat{z}", "y"))

eq_220_repaired = Claim(
    "ornn.eq-220.repaired",
    Abs(first_error**2 - second_error**2) <= Q * apart,
    given={"y is within 1 or within m": (target_size <= 1) | (target_size <= m)},
    title="The loss is Q-Lipschitz in the output",
    text="The losses of two truncated networks on one pair differ by at most Q = 4√n(1 + m) times the "
    "distance between their outputs.",
    source="(220), (239)",
    quantities={
        first_error: "the distance from one truncated output to y",
        second_error: "the distance from the other to y",
        apart: "the distance between the two outputs",
        target_size: "the norm of y",
    },
    where={
        first_error: error(_first, _y),
        second_error: error(_second, _y),
        apart: norm(truncate(_first) - truncate(_second)),
        target_size: norm(_y),
    },
    outline=[
        *(norm(truncate(output)) <= sqrt(n) * m for output in (_first, _second)),
        *(each <= sqrt(n) * m + target_size for each in (first_error, second_error)),
        first_error + second_error <= Q,
        first_error <= second_error + apart,
        second_error <= first_error + apart,
    ],
    rests_on=["ornn.eq-102"],
    expect="proved",
)

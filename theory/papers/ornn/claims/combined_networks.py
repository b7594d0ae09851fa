"""Remark 14: a Lipschitz function of several networks"""

import sympy
from sympy import Eq, sqrt

from theory.claim import Claim, Fault, Finding
from theory.norms import norm
from theory.papers.ornn.symbols import L, R, c0, growth, m

d = sympy.Symbol("d", integer=True, positive=True)
slope, member_slope, outer_slope = sympy.symbols(r"K_F K_f \mathrm{Lip}(G)", nonnegative=True)
partner, difference = sympy.symbols(r"\|\theta_{p'}\| \Delta", nonnegative=True)
residual, output, target, penalty = sympy.symbols(r"\|F-y\| \|F\| \|y\| \alpha\mathcal{R}", nonnegative=True)

SLOPES = {
    slope: "the norm of the combination's derivative in one parameter vector of one member",
    outer_slope: "a Lipschitz constant of G",
}

eq_266 = Claim(
    "ornn.eq-266",
    slope <= outer_slope * member_slope,
    title="The derivative of a combination",
    text="The derivative of F = G(f¹, …, fᵀ) in a parameter of one member is at most Lip(G) times that "
    "member's.",
    source="(266)",
    quantities={**SLOPES, member_slope: "the norm of the member's own derivative in that vector"},
    expect="tested",
)

remark_14 = Claim(
    "ornn.remark-14",
    slope <= growth(R, L + 1) * partner,
    {"G is 1-Lipschitz": outer_slope <= 1, "c₀ is at least 1": c0 >= 1},
    title="Lemma 3.1 for a combination",
    text="If G is 1-Lipschitz, a combination of truncated basic networks obeys the bounds (108) and (109) in "
    "the parameters of each member. The remark's extension of Theorems 5.5 and 5.6 rests on this, and "
    "inherits the findings on those theorems.",
    source="Remark 14",
    quantities={
        **SLOPES,
        partner: "the norm of the other vector of the same rank-one term, or 1 for a bias",
        R: "the member's regulariser",
    },
    rests_on=[eq_266.id, "ornn.lemma-3.1"],
    expect="tested",
)

remark_14_network = Claim(
    "ornn.remark-14.network",
    Eq(difference, 0),
    title="A combination is one wide network",
    text="If G is a standard network, the combination is a single basic ORNN on diag(X, …, X): the members "
    "side by side, two layers (100) for their truncation, and then the layers of G.",
    source="(265)",
    quantities={difference: "the distance between the combination and the single network"},
    expect="tested",
)

remark_14_constant = Claim(
    "ornn.remark-14.constant",
    Eq((5 * d) ** 2, (9 * d) ** 2, evaluate=False),
    title="The constant for d outputs",
    text="The remark replaces (9n)² in the theorems by (5d)², and gives as the reason that 9n in (180) "
    "becomes 9d. The two replacements should agree.",
    source="Remark 14",
    witness={d: 1},
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The same constant is given once as 5d and once as 9d.",
        reading="As printed.",
        repair="ornn.remark-14.constant.repaired",
        conclusion="Survives with (9d)².",
    ),
)

_F, _y = (sympy.MatrixSymbol(name, d, 1) for name in "Fy")

remark_14_constant_repaired = Claim(
    "ornn.remark-14.constant.repaired",
    residual**2 + penalty <= 9 * d * m**2,
    {
        "each output of G is at most m": output <= sqrt(d) * m,
        "the target is at most m": target <= m,
        "the cap (175), with d for n": penalty <= 4 * d * m**2,
    },
    title="The range of the loss for d outputs",
    text="With d outputs, the regularised loss is at most 9d·m², as in (179)-(180).",
    source="Remark 14",
    quantities={
        residual: "the distance between the combination's output and the target",
        output: "the norm of the output",
        target: "the norm of the target",
        penalty: "the penalty term of the loss",
    },
    where={residual: norm(_F - _y), output: norm(_F), target: norm(_y)},
    outline=[residual <= output + target],
    expect="proved",
)

"""Remark 14: a Lipschitz function of several networks"""

from typing import Any

import sympy
from sympy import Eq, Rational, sqrt

from theory.claim import Claim, Fault, Finding
from theory.norms import norm
from theory.papers.ornn import uniform_law
from theory.papers.ornn.claims import generalisation_gap as theorems
from theory.papers.ornn.constants import delta
from theory.papers.ornn.symbols import L, R, c0, growth, m, n
from theory.papers.ornn.tails import KNOWN, PRINTED, Tail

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
    text="‖∂F(X)/∂θₚ‖ ≤ Lip(G) ‖∂f̄ʲ(X)/∂θₚ‖, for F = G(f̄¹, …, f̄ᴷ) and a vector θₚ of the member f̄ʲ.",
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
    "the parameters of each member.",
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
        conclusion="Survives with either constant. The regularised loss is at most 9d‖f‖², and the penalty "
        "cancels in every gap, which leaves room for (5d)².",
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

_members = sympy.Symbol("K", integer=True, positive=True)
_RANGE = 5 * d * m**2
_LARGEST = uniform_law.LargestLoss(
    norm(_F - _y) ** 2,
    {
        "at the largest loss, each output of G is at most m": norm(_F) <= sqrt(d) * m,
        "and the target is at most m": norm(_y) <= m,
    },
    [
        norm(_F - _y) <= (1 + sqrt(d)) * m,
        norm(_F - _y) ** 2 <= (1 + sqrt(d)) ** 2 * m**2,
        (1 + sqrt(d)) ** 2 * m**2 <= _RANGE,
    ],
)


def _combined(formula: Any) -> Any:
    """With n√d for n^(3/2), and KL for L."""
    return formula.xreplace({n ** Rational(3, 2): n * sqrt(d)}).xreplace({L: _members * L})


def _extended(theorem: Claim, printed: Tail) -> Claim:
    """One part of Theorem 5.5 or 5.6, with the three replacements of the remark."""
    tail = Tail(_combined(printed.log_prefactor), _RANGE)
    chance = theorem.statement.lts
    if chance == theorems.wide_gap:
        bound = tail.probability
        event = uniform_law.gap > 2 * delta
        setting = uniform_law.IN_THE_CLASS
    else:
        bound = 2 * tail.probability
        event = uniform_law.excess > 6 * delta
        setting = uniform_law.MINIMISERS
    return theorem.replace(
        id=theorem.id.replace("ornn.", "ornn.remark-14."),
        statement=chance <= bound,
        given={name: _combined(formula) for name, formula in theorem.given.items()},
        title=f"{theorem.source} for a combination",
        text=f"{theorem.source} holds for F = G(f̄¹, …, f̄ᴷ) of (265), where G has d outputs, Lip(G) ≤ 1 and "
        "‖G‖ ≤ ‖f‖ = m. In its bound, L becomes KL, (9n)² becomes (5d)², and n^(3/2) becomes n√d. The bound "
        "on G may be one on each output, or on their Euclidean norm. The proof is that of the theorem. Its "
        "integral J is finite, since F is Lipschitz in finitely many bounded parameters.",
        source="Remark 14",
        quantities={**theorem.quantities, _members: "the number of basic networks in the combination"},
        rests_on=[theorem.id, remark_14.id],
        **uniform_law.by_the_uniform_law(tail, chance, event, setting, _LARGEST),
    )


remark_14_theorem_5_5 = _extended(theorems.theorem_5_5, PRINTED)
remark_14_theorem_5_5_ii = _extended(theorems.theorem_5_5_ii, KNOWN)
remark_14_theorem_5_6 = _extended(theorems.theorem_5_6, PRINTED)
remark_14_theorem_5_6_ii = _extended(theorems.theorem_5_6_ii, KNOWN)

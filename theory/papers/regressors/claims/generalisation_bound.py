"""Theorem 2: the generalisation bound."""

import sympy
from sympy.stats import Probability
from sympy.stats.rv import RandomSymbol

from theory import library
from theory.claim import Claim, Fault, Finding
from theory.papers.regressors import gaps
from theory.papers.regressors.claims.norm_chain import lemma_1
from theory.papers.regressors.constants import (
    C,
    C_repaired,
    G,
    K,
    M,
    P,
    m,
    robustness,
    theorem_2_bound,
    zeta,
)
from theory.papers.regressors.network import FIXED
from theory.papers.regressors.quantities import (
    AT_TRAINING_POINTS,
    CELL,
    CONFIDENCE,
    GENERALISATION,
    PAIR,
    ROBUSTNESS,
    SUPREMUM,
    dx,
    dy,
    epsilon,
    frobenius,
    gap,
    spectral,
)
from theory.papers.regressors.witnesses import learners
from theory.papers.released import as_repair

failure, single_failure = sympy.symbols("p p_1", nonnegative=True)
anchor, diameter = sympy.symbols("l_0 D", nonnegative=True)


_deviation = RandomSymbol(sympy.Symbol("Z"))
_CELLS = {"the cells are fixed in advance": library.cell_deviation(_deviation, K, m)}
_level = C.subs(M, 1)

theorem_2_constant = Claim(
    "regressors.theorem-2.constant",
    failure <= zeta,
    given=CONFIDENCE,
    title="The term C(D, m) has confidence 1 − ζ",
    text="The frequencies of K cells fixed in advance differ from their probabilities by more than C/M in ℓ₁ "
    "with probability at most ζ. This is the only random event in Theorem 2, so P and M may depend on the "
    "training set.",
    source="Theorem 2",
    quantities={failure: "the probability that Σ|mₖ/m − μₖ| exceeds C/M"},
    where={failure: Probability(_deviation >= _level)},
    setting=_CELLS,
    uses=[library.bretagnolle_huber_carol(Z=_deviation, K=K, n=m, t=_level)],
    expect="proved",
)

theorem_2_bounded_loss = Claim(
    "regressors.theorem-2.bounded-loss",
    anchor + (1 + P) * diameter >= M,
    title="The loss is bounded, by an M that depends on the network",
    text="On a sample space of diameter D, the loss is at most its value at any one pair plus (1 + P)D. "
    "The last layer of (4) is affine, so the output need not lie in X, and the diameter of X is no such "
    "bound.",
    source="Proof of Theorem 2",
    quantities={
        M: GENERALISATION[M],
        anchor: "the loss at some pair",
        diameter: "the diameter of the sample space in the sup metric",
        **PAIR,
        **SUPREMUM,
    },
    where={**FIXED.distances, M: FIXED.losses[0], anchor: FIXED.losses[1]},
    setting={
        **FIXED.jacobians_within(P),
        "both pairs lie in the sample space": (dx <= diameter) & (dy <= diameter),
    },
    outline=[*FIXED.steps_to_loss_change, lemma_1.statement],
    uses=[lemma_1],
    rests_on=["regressors.lemma-1"],
    expect="proved",
)

theorem_2_epsilon = Claim(
    "regressors.theorem-2.epsilon",
    epsilon <= 1 + P,
    title="ε(S) ≤ 1 + ∏‖Jᵢ‖",
    text="The proof of Theorem 2 quotes the robustness of Theorem 1 as ε(S) ≤ 1 + ∏‖Jᵢ‖.",
    source="Proof of Theorem 2",
    quantities={**ROBUSTNESS, **SUPREMUM},
    witness=learners.zero_network,
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The factor ψ is missing. The sentence before it misplaces ψ inside the bracket, and swaps K and ε.",
        reading="As printed, with ψ > 1.",
        repair="regressors.theorem-1",
        conclusion="Survives: the next display has the factor.",
    ),
)

theorem_2_literal = Claim(
    "regressors.theorem-2.literal",
    gap <= theorem_2_bound,
    given=CONFIDENCE,
    title="Theorem 2 with the Jacobians at the training inputs",
    text="With probability 1 − ζ, the generalisation gap is at most (1 + ∏‖Jᵢ‖)ψ + C(D, m), where C has "
    "the covering number K = N(ψ/2; D, ρ). The paper does not say where the Jacobians are taken. Here it "
    "is at the training inputs.",
    source="Theorem 2",
    quantities={**GENERALISATION, **AT_TRAINING_POINTS},
    witness=learners.large_gap,
    trivial=M,
    rests_on=[
        "regressors.theorem-1",
        theorem_2_constant.id,
        theorem_2_bounded_loss.id,
        theorem_2_epsilon.id,
        "regressors.layer-jacobian",
    ],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The first line needs the supremum of the Jacobians. A network that memorises its training set has "
        "zero Jacobian there and does not generalise.",
        reading="The Jacobians are taken at the training inputs, where a training penalty evaluates them.",
        repair="regressors.theorem-2",
        conclusion="Survives with the supremum over the convex hull of Y. The two lines with weight norms "
        "hold as printed for slopes at most 1.",
    ),
)

theorem_2 = Claim(
    "regressors.theorem-2",
    given=CONFIDENCE,
    title="The gap is at most (1 + P)ψ + C(D, m)",
    text="With probability 1 − ζ, GE(Ξ_S) ≤ (1 + ∏‖Jᵢ‖)ψ + C(D, m), where C has the covering number "
    "K = N(ψ/2; D, ρ), and ∏‖Jᵢ‖ is the constant P of Lemma 1. P may depend on the training set. The loss is "
    "the unsquared one of (10), and ψ is fixed before training.",
    source="Theorem 2",
    quantities={**GENERALISATION, **ROBUSTNESS, **PAIR, **SUPREMUM},
    **gaps.bounded_gap(robustness, gaps.JACOBIANS, CELL),
    trivial=M,
    rests_on=["regressors.theorem-1", theorem_2_constant.id, theorem_2_bounded_loss.id, theorem_2_epsilon.id],
    expect="proved",
)

theorem_2_repaired = as_repair(theorem_2)

theorem_2_spectral = theorem_2.replace(
    id="regressors.theorem-2.spectral",
    title="Theorem 2 with spectral norms",
    text="The second line of Theorem 2, with ∏‖Wᵢ‖, holds as printed for activations of slope at most 1.",
    quantities={**theorem_2.quantities, spectral: "∏‖Wᵢ‖"},
    **gaps.bounded_gap(robustness, gaps.SPECTRAL, CELL),
    rests_on=[theorem_2.id, "regressors.norm-chain.spectral"],
)

theorem_2_frobenius = theorem_2_spectral.replace(
    id="regressors.theorem-2.frobenius",
    title="Theorem 2 with Frobenius norms",
    text="The third line of Theorem 2, with ∏‖Wᵢ‖_F, holds as printed for activations of slope at most 1.",
    quantities={**theorem_2_spectral.quantities, frobenius: "∏‖Wᵢ‖_F"},
    **gaps.bounded_gap(robustness, gaps.FROBENIUS, CELL),
    rests_on=[theorem_2_spectral.id, "regressors.norm-chain.frobenius"],
)

_grid_tail = sympy.exp(K * sympy.log(2) - m * (C_repaired / M) ** 2 / 2)

theorem_2_grid = Claim(
    "regressors.theorem-2.grid",
    failure <= zeta,
    given=CONFIDENCE,
    title="The best ψ of a grid costs log G",
    text="The best ψ depends on the trained network, and the proof needs ψ fixed in advance. With ζ/G in "
    "place of ζ in C, the bound holds at G fixed diameters at once, and so at the best of them.",
    source="Theorem 2",
    quantities={
        failure: "the probability that the cell frequencies stray too far at one or more of the G diameters",
        single_failure: "the largest such probability at a single diameter",
        K: "the number of cells at that diameter",
    },
    facts={
        "union bound": failure <= G * single_failure,
        "the Bretagnolle-Huber-Carol inequality": single_failure <= _grid_tail,
    },
    rests_on=[theorem_2.id],
    expect="proved",
)

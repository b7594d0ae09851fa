"""Theorem 1: the network is robust."""

import sympy

from theory.claim import Claim, Fault, Finding
from theory.papers.regressors.claims.norm_chain import lemma_1
from theory.papers.regressors.constants import M, P, robustness
from theory.papers.regressors.network import FIXED
from theory.papers.regressors.quantities import (
    AT_TRAINING_POINTS,
    CELL,
    PAIR,
    ROBUSTNESS,
    SUPREMUM,
    dx,
    dy,
    epsilon,
)
from theory.papers.regressors.witnesses import learners
from theory.papers.released import as_repair

loss_1, loss_2 = sympy.symbols("l_1 l_2", nonnegative=True)


_LOSSES = {loss_1: "the loss ‖x₁ − Ξ(y₁)‖", loss_2: "the loss ‖x₂ − Ξ(y₂)‖"}

_DEFINITIONS = {
    **FIXED.distances,
    loss_1: FIXED.losses[0],
    loss_2: FIXED.losses[1],
    epsilon: FIXED.loss_change,
}
_STEPS = [*FIXED.steps_to_loss_change, lemma_1.statement]

eq_10 = Claim(
    "regressors.eq-10",
    abs(loss_1 - loss_2) <= (1 + P) * sympy.Max(dx, dy),
    title="The loss is (1 + P)-Lipschitz in the sup metric",
    text="|l(Ξ(y₁), x₁) − l(Ξ(y₂), x₂)| ≤ (1 + ∏‖Jᵢ‖) ρ(s₁, s₂), with the constant P of Lemma 1."
    " Step (c) cites Theorem 1 where Lemma 1 is meant.",
    source="(10)",
    quantities={**_LOSSES, **PAIR, **SUPREMUM},
    where=_DEFINITIONS,
    setting=lemma_1.setting,
    outline=_STEPS,
    uses=[lemma_1],
    rests_on=["regressors.lemma-1"],
    expect="proved",
)

theorem_1_literal = Claim(
    "regressors.theorem-1.literal",
    epsilon <= robustness,
    title="Theorem 1 with the Jacobians at the training inputs",
    text="Within each cell of a ψ/2-cover of the sample space, the loss differs from that of a training "
    "pair by at most (1 + ∏‖Jᵢ‖)ψ. The paper does not say where the Jacobians are taken. Here it is at the "
    "training inputs.",
    source="Theorem 1",
    quantities={**ROBUSTNESS, **AT_TRAINING_POINTS},
    witness=learners.not_robust,
    rests_on=["regressors.lemma-1", eq_10.id],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "As in Lemma 1, the Jacobians need a supremum: a network can be flat at every training input and "
        "steep between them.",
        reading="The Jacobians are taken at the training inputs, and the partition is fixed before training.",
        repair="regressors.theorem-1",
        conclusion="Survives with the supremum over the convex hull of Y.",
    ),
)

theorem_1 = Claim(
    "regressors.theorem-1",
    epsilon <= robustness,
    title="The network is (N(ψ/2), (1 + P)ψ)-robust",
    text="Ξ_S is (N(ψ/2; D, ρ), (1 + ∏‖Jᵢ‖)ψ)-robust: within a cell of a ψ/2-cover, two losses differ by at "
    "most ε = (1 + P)ψ. P is the supremum of ∏‖Jᵢ‖ over the convex hull of Y, and the loss is the unsquared "
    "one. A measured ε is a lower bound on the true one.",
    source="Theorem 1",
    quantities={**ROBUSTNESS, **PAIR, **SUPREMUM},
    where=_DEFINITIONS,
    setting={**lemma_1.setting, **CELL},
    outline=_STEPS,
    uses=[lemma_1],
    rests_on=["regressors.lemma-1"],
    expect="proved",
)

theorem_1_repaired = as_repair(theorem_1)

theorem_1_squared_loss = Claim(
    "regressors.theorem-1.squared-loss",
    epsilon <= robustness,
    title="Theorem 1 for the squared loss",
    text="Theorem 1, if the ℓ₂-loss of section 3 is read as the squared error ‖x − Ξ(y)‖².",
    source="Section 3 and Theorem 1",
    quantities={**ROBUSTNESS, **SUPREMUM},
    witness=learners.zero_network_squared,
    expect="refuted",
    finding=Finding(
        Fault.QUESTION,
        "Do the tables report the same loss as the theorems? The theorems need the unsquared norm, which "
        "(10) in the appendix uses. The losses of Table 2 match its PSNR as mean squared errors.",
        reading="The ℓ₂-loss is the squared error. The proof itself uses the unsquared one.",
        repair="regressors.theorem-1.squared-loss.repaired",
        conclusion="Survives for the unsquared loss, and for the squared one with a factor 2M.",
    ),
)

theorem_1_squared_loss_repaired = Claim(
    "regressors.theorem-1.squared-loss.repaired",
    abs(loss_1**2 - loss_2**2) <= 2 * M * robustness,
    title="The squared loss costs a factor 2M",
    text="If the unsquared loss is at most M, squared losses within a cell differ by at most 2M(1 + P)ψ.",
    source="Theorem 1",
    quantities={**_LOSSES, **PAIR, **SUPREMUM, M: "the largest unsquared loss"},
    where=_DEFINITIONS,
    setting={**theorem_1.setting, "M bounds both losses": (loss_1 <= M) & (loss_2 <= M)},
    outline=[theorem_1.statement],
    uses=[theorem_1],
    rests_on=["regressors.lemma-1"],
    expect="proved",
)

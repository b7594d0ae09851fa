"""What the claims of the regressors paper measure."""

import sympy

from theory.papers.regressors.constants import K, M, P, psi, zeta

gap = sympy.Symbol(r"\mathrm{GE}", nonnegative=True)
epsilon = sympy.Symbol(r"\epsilon", nonnegative=True)
dx = sympy.Symbol(r"\Delta_x", nonnegative=True)
dy = sympy.Symbol(r"\Delta_y", nonnegative=True)
dout = sympy.Symbol(r"\Delta_\Xi", nonnegative=True)
spectral = sympy.Symbol("P_2", nonnegative=True)
frobenius = sympy.Symbol("P_F", nonnegative=True)

PAIR = {
    dx: "‖x₁ − x₂‖, for two pairs (x₁, y₁) and (x₂, y₂)",
    dy: "‖y₁ − y₂‖",
    dout: "‖Ξ(y₁) − Ξ(y₂)‖",
}
SUPREMUM = {P: "the supremum of ∏‖Jᵢ(y)‖ over the convex hull of Y"}
AT_TRAINING_POINTS = {P: "the largest ∏‖Jᵢ(y)‖ over the training inputs y"}
ROBUSTNESS = {
    epsilon: "the largest difference in loss between a training pair and another pair in its cell",
}
GENERALISATION = {
    gap: "|expected loss − training loss|, for a training set outside an exceptional set of probability ζ",
    M: "the network's largest loss over the sample space",
    K: "the number of balls in the cover",
}

CONFIDENCE = {"ζ is a probability": zeta <= 1}


CELL = {"two pairs of one cell lie in a ball of radius ψ/2 in the sup metric": (dx <= psi) & (dy <= psi)}

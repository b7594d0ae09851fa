"""Lemma 2 and Theorem 3: inverse problems."""

from fractions import Fraction

import sympy

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.language.formulas import Formula
from theory.norms import norm
from theory.papers.regressors import gaps, network
from theory.papers.regressors.constants import (
    L,
    M,
    delta,
    eta,
    inverse_robustness,
    inverse_robustness_repaired,
    spread,
    spread_repaired,
    theorem_3_bound,
)
from theory.papers.regressors.network import FIXED, TRAINED
from theory.papers.regressors.quantities import (
    AT_TRAINING_POINTS,
    CONFIDENCE,
    GENERALISATION,
    PAIR,
    ROBUSTNESS,
    SUPREMUM,
    dx,
    dy,
    frobenius,
    gap,
    spectral,
)
from theory.papers.regressors.witnesses import learners, metric_spaces
from theory.papers.regressors.witnesses.exact_regressor import Number

pair_cover, signal_cover = sympy.symbols("N_D N_X", integer=True, positive=True)
clean = sympy.Symbol(r"\Delta_F", nonnegative=True)

_SIGNALS = {signal_cover: "N(δ/2; X, ℓ₂)"}
_MEASUREMENTS = {dx: PAIR[dx], dy: PAIR[dy], clean: "‖F(x₁) − F(x₂)‖"}


def _measured(pairs: network.Regressor) -> tuple[dict[str, Formula], list[Formula]]:
    """The model (1)-(2) for two pairs, and the steps to the distance of their measurements."""
    images = [pairs.vector(f"F_{pair}") for pair in (1, 2)]
    errors = [pairs.vector(f"n_{pair}") for pair in (1, 2)]
    parts = zip(pairs.y, images, errors, strict=True)
    model = {
        "(1)": sympy.And(*(sympy.Eq(y, image + error, evaluate=False) for y, image, error in parts)),
        "F is L-Lipschitz, (2)": norm(images[0] - images[1]) <= L * dx,
        "each noise is at most η": (norm(errors[0]) <= eta) & (norm(errors[1]) <= eta),
    }
    return model, [dy <= norm(images[0] - images[1]) + norm(errors[0]) + norm(errors[1])]


_MODEL, _APART = _measured(TRAINED)
_CELL = {**_MODEL, "two signals of one cell lie in a ball of radius δ/2": dx <= delta}
_SPREAD = [*_APART, dy <= spread]
_images = [FIXED.vector(f"F_{pair}") for pair in (1, 2)]
_errors = [FIXED.vector(f"n_{pair}") for pair in (1, 2)]
_FORWARD = {"F is L-Lipschitz, (2)": clean <= L * dx, "the noise is at most η": norm(_errors[0]) <= eta}
_DEFINITIONS = {dx: FIXED.distances[dx], clean: norm(_images[0] - _images[1])}


def _counts(signals: list[Number], gain: Number, diameter: Number, *, product: bool) -> Values:
    """Both sides of Lemma 2 for F(x) = gain x without noise: a packing on the left, a cover on the right."""
    pairs = [(x, gain * other) for x in signals for other in signals if product or other == x]
    radius = Fraction(spread.subs({L: gain, delta: diameter, eta: 0})) / 2
    return {
        pair_cover: metric_spaces.largest_packing(pairs, radius),
        signal_cover: metric_spaces.least_cover([(x,) for x in signals], Fraction(diameter, 2)),
    }


lemma_2_spread = Claim(
    "regressors.lemma-2.spread",
    dy <= spread,
    given={"the signals are within δ": dx <= delta},
    title="Close signals have measurements within Lδ + 2η",
    text="Two signals within δ of each other, each with noise at most η, have measurements within Lδ + 2η.",
    source="Proof of Lemma 2",
    quantities=_MEASUREMENTS,
    where={**_DEFINITIONS, dy: norm(_images[0] + _errors[0] - _images[1] - _errors[1])},
    setting={**_FORWARD, "so is the other": norm(_errors[1]) <= eta},
    outline=[dy <= clean + norm(_errors[0]) + norm(_errors[1])],
    expect="proved",
)

lemma_2_maximum = Claim(
    "regressors.lemma-2.maximum",
    spread_repaired <= spread,
    title="max(δ, Lδ + 2η) = Lδ + 2η",
    text="The proof ends by dropping δ from the distance max(δ, Lδ + 2η) between two pairs.",
    source="Proof of Lemma 2",
    witness={L: Fraction(1, 2), delta: 1, eta: 0},
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The step needs Lδ + 2η ≥ δ, which fails for a contracting forward map with little noise.",
        reading="As printed: nothing bounds L from below.",
        repair="regressors.lemma-2.repaired",
        conclusion="Survives for L ≥ 1, and for every L if the maximum is kept.",
    ),
)

lemma_2 = Claim(
    "regressors.lemma-2",
    pair_cover <= signal_cover,
    title="A cover of the signals gives a cover of the pairs",
    text="For the product space D = X × Y with the sup metric, N((Lδ + 2η)/2; D, ρ) ≤ N(δ/2; X, ℓ₂).",
    source="Lemma 2",
    quantities={pair_cover: "N((Lδ + 2η)/2; X × Y, ρ)", **_SIGNALS},
    witness=Example(
        "X = {0, 1}, F(x) = x, η = 0 and δ = 1/2. The four points of X × Y are 1 apart, so each needs its "
        "own ball, wherever the centres lie.",
        lambda: _counts([0, 1], 1, Fraction(1, 2), product=True),
    ),
    rests_on=[lemma_2_spread.id, lemma_2_maximum.id],
    expect="refuted",
    finding=Finding(
        Fault.FALSE_RESULT,
        "Lemma 2 says that the product X × Y of signals and measurements needs no more balls to cover it "
        "than X does. But X × Y also holds pairs whose y comes from another x, and the proof's cover X′ × Y′ "
        "has |X′||Y′| points, not |X′|. The count is right only for the pairs (x, F(x) + n), and at radius "
        "max(δ, Lδ + 2η)/2.",
        reading="D = X × Y, as the lemma states, with Y the set of all measurements.",
        repair="regressors.lemma-2.repaired",
        conclusion="Theorem 3 survives as printed for Lδ + 2η ≥ δ, and so for every L ≥ 1: the data lie on "
        "the pairs (x, F(x) + n), and it needs no others. For Lδ + 2η < δ, the proof gives it with the "
        "first term δ + ∏‖Jᵢ‖(Lδ + 2η).",
        major=True,
    ),
)

lemma_2_graph = Claim(
    "regressors.lemma-2.graph",
    pair_cover <= signal_cover,
    title="Lemma 2 on the pairs that can occur",
    text="Lemma 2 with its printed radius, if D is read as the set of pairs (x, F(x) + n).",
    source="Lemma 2",
    quantities={pair_cover: "N((Lδ + 2η)/2; {(x, F(x) + n)}, ρ)", **_SIGNALS},
    witness=Example(
        "X = {0, 1/2, 1}, F(x) = x/2, η = 0 and δ = 1. One ball of radius 1/2 covers X, and no ball of "
        "radius 1/4 holds both end pairs.",
        lambda: _counts([0, Fraction(1, 2), 1], Fraction(1, 2), 1, product=False),
    ),
    rests_on=[lemma_2_spread.id, lemma_2_maximum.id],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "Even on the pairs that can occur, the printed radius is too small when Lδ + 2η < δ.",
        reading="The kinder reading, in which D holds only the pairs (x, F(x) + n).",
        repair="regressors.lemma-2.repaired",
        conclusion="Survives for Lδ + 2η ≥ δ.",
    ),
)

lemma_2_repaired = Claim(
    "regressors.lemma-2.repaired",
    sympy.Max(dx, dy) <= spread_repaired / 2,
    given={"x₂ is a centre within δ/2 of x₁": dx <= delta / 2},
    title="The centres (x′, F(x′)) cover the pairs that can occur",
    text="Each pair (x₁, F(x₁) + n) is within max(δ, Lδ + 2η)/2 of the noiseless pair (x₂, F(x₂)) at a "
    "centre x₂ of a δ/2-cover of X. So N(max(δ, Lδ + 2η)/2; {(x, F(x) + n)}, ρ) ≤ N(δ/2; X, ℓ₂). The "
    "certificate is for the distance. regressors.lemma-2.counted tests the count that follows from it.",
    source="Lemma 2",
    quantities=_MEASUREMENTS,
    where={**_DEFINITIONS, dy: norm(_images[0] + _errors[0] - _images[1])},
    setting=_FORWARD,
    outline=[dy <= clean + norm(_errors[0])],
    expect="proved",
)

lemma_2_counted = Claim(
    "regressors.lemma-2.counted",
    pair_cover <= signal_cover,
    title="The repaired Lemma 2, counted",
    text="The count that the repaired lemma gives, on samples of pairs. The left side is measured from "
    "below, by a packing, and the right side from above, by a grid.",
    source="Lemma 2",
    quantities={pair_cover: "N(max(δ, Lδ + 2η)/2; {(x, F(x) + n)}, ρ)", **_SIGNALS},
    rests_on=[lemma_2_repaired.id],
    expect="tested",
)

theorem_3_literal = Claim(
    "regressors.theorem-3.literal",
    gap <= theorem_3_bound,
    given=CONFIDENCE,
    title="Theorem 3 with the Jacobians at the training inputs",
    text="With probability 1 − ζ, the gap in an inverse problem is at most (1 + ∏‖Jᵢ‖)(Lδ + 2η) + C(X, m), "
    "where C has the covering number K = N(δ/2; X, ℓ₂). The paper does not say where the Jacobians are "
    "taken. Here it is at the training inputs.",
    source="Theorem 3",
    quantities={**GENERALISATION, **AT_TRAINING_POINTS},
    witness=learners.large_gap_in_inverse_problem,
    trivial=M,
    rests_on=["regressors.theorem-2", lemma_2.id],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The first line needs the supremum of the Jacobians, like Theorem 2. Its proof also uses Lemma 2, "
        "whose repair gives the printed form only for Lδ + 2η ≥ δ. The closing “for any ψ” should name δ.",
        reading="The Jacobians are taken at the training inputs.",
        repair="regressors.theorem-3",
        conclusion="Survives with the supremum if Lδ + 2η ≥ δ, and so for every L ≥ 1. Otherwise a slightly "
        "larger bound holds, and the printed one is neither proved nor refuted.",
    ),
)

theorem_3 = theorem_3_literal.replace(
    id="regressors.theorem-3",
    title="The gap is at most (1 + P)(Lδ + 2η) + C(X, m)",
    text="With probability 1 − ζ, GE(Ξ_S) ≤ (1 + ∏‖Jᵢ‖)(Lδ + 2η) + C(X, m), where C has the covering number "
    "K = N(δ/2; X, ℓ₂) and ∏‖Jᵢ‖ is the constant P of Lemma 1. It is proved for Lδ + 2η ≥ δ, and so for "
    "every L ≥ 1. For Lδ + 2η < δ it is open, since the printed proof needs Lemma 2 there.",
    quantities={**GENERALISATION, **SUPREMUM},
    witness=None,
    finding=None,
    expect="tested",
)

theorem_3_repaired = Claim(
    "regressors.theorem-3.repaired",
    given=CONFIDENCE,
    title="The gap is at most δ + P(Lδ + 2η) + C(X, m)",
    text="Sort the pairs (x, F(x) + n) into cells by a δ/2-cover of X that is fixed in advance. With P the "
    "supremum of ∏‖Jᵢ‖ over the convex hull of Y, or either product of weight norms, the gap is at most "
    "δ + P(Lδ + 2η) + C(X, m) with probability 1 − ζ, for every L.",
    source="Theorem 3",
    quantities={**GENERALISATION, **ROBUSTNESS, **PAIR, **SUPREMUM},
    **gaps.bounded_gap(inverse_robustness_repaired, gaps.JACOBIANS, _CELL, _SPREAD),
    trivial=M,
    rests_on=["regressors.lemma-1", "regressors.theorem-2.constant", lemma_2_spread.id],
    expect="proved",
)

theorem_3_large_spread = theorem_3_repaired.replace(
    id="regressors.theorem-3.large-spread",
    **gaps.bounded_gap(inverse_robustness, gaps.JACOBIANS, _CELL, _SPREAD),
    given={**CONFIDENCE, "Lδ + 2η ≥ δ": spread >= delta},
    title="The printed bound, for Lδ + 2η ≥ δ",
    text="With the supremum of the Jacobians, the printed bound holds whenever Lδ + 2η ≥ δ, and so for all "
    "L ≥ 1.",
    rests_on=[theorem_3_repaired.id],
)

theorem_3_spectral = theorem_3_large_spread.replace(
    id="regressors.theorem-3.spectral",
    title="Theorem 3 with spectral norms, for Lδ + 2η ≥ δ",
    text="The second line of Theorem 3: GE(Ξ_S) ≤ (1 + ∏‖Wᵢ‖)(Lδ + 2η) + C(X, m).",
    quantities={**theorem_3_repaired.quantities, spectral: "∏‖Wᵢ‖"},
    **gaps.bounded_gap(inverse_robustness, gaps.SPECTRAL, _CELL, _SPREAD),
)

theorem_3_frobenius = theorem_3_spectral.replace(
    id="regressors.theorem-3.frobenius",
    title="Theorem 3 with Frobenius norms, for Lδ + 2η ≥ δ",
    text="The third line of Theorem 3: GE(Ξ_S) ≤ (1 + ∏‖Wᵢ‖_F)(Lδ + 2η) + C(X, m).",
    quantities={**theorem_3_spectral.quantities, frobenius: "∏‖Wᵢ‖_F"},
    **gaps.bounded_gap(inverse_robustness, gaps.FROBENIUS, _CELL, _SPREAD),
)

theorem_3_small_spread = Claim(
    "regressors.theorem-3.small-spread",
    theorem_3_literal.statement,
    given={**CONFIDENCE, "Lδ + 2η < δ": spread < delta},
    title="The printed bound, for Lδ + 2η < δ",
    text="With the supremum of the Jacobians and a contracting forward map, the paper's proof does not "
    "reach the printed bound. It is tested on trained networks, and on a learner that seeks a large gap "
    "when F = 0.",
    source="Theorem 3",
    quantities={**GENERALISATION, **SUPREMUM},
    trivial=M,
    expect="tested",
)

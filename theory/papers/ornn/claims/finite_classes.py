"""Sections 5.3 and 5.4: the steps of Theorems 5.5 and 5.6, on classes small enough to test."""

import sympy

from theory.claim import Claim
from theory.papers.ornn.constants import B0_repaired, Q_repaired, cover_slope_repaired, radius
from theory.papers.ornn.setting import ARCHITECTURE, QUANTITIES
from theory.papers.ornn.symbols import R, c0, m
from theory.papers.ornn.tails import Tail

members = sympy.Symbol(r"\#\Theta_\rho", integer=True, positive=True)
some_member_off = sympy.Symbol(r"P_\rho", nonnegative=True)
wide_excess = sympy.Symbol(r"P[\mathcal{G}_{opt} > 2\delta]", nonnegative=True)
gap_change = sympy.Symbol(r"|\mathcal{G}(\theta) - \mathcal{G}(\hat\theta)|", nonnegative=True)
separation = sympy.Symbol("rho", nonnegative=True)

_UNION_BOUND = members * Tail(sympy.log(2), B0_repaired).probability
_CLASS = {members: "the number of networks in the class", m: QUANTITIES[m]}

theorem_5_5_finite_class = Claim(
    "ornn.theorem-5.5.finite-class",
    some_member_off <= _UNION_BOUND,
    title="Hoeffding's inequality and the union bound, for a finite class",
    text="Among #Θρ fixed networks, some has a gap above δ with probability at most 2 #Θρ exp(-2sδ²/B²). "
    "This is (218) without its factor α⁻², and with the range B = (1 + √n)²m² of the loss for the larger ℬ₀. "
    "It is tested on distributions with a few pairs, where the probability is a finite sum.",
    source="(218), a step of Theorem 5.5",
    quantities={**_CLASS, some_member_off: "the probability that some network has a gap above δ"},
    trivial=1,
    rests_on=["ornn.lemma-5.4"],
    expect="tested",
)

theorem_5_5_nearest_centre = Claim(
    "ornn.theorem-5.5.nearest-centre",
    gap_change <= 2 * Q_repaired * cover_slope_repaired * separation,
    given={"c0 is at least 1": c0 >= 1, **ARCHITECTURE, "both meet the cap": radius >= R},
    title="A network's gap is near that of its centre",
    text="On any training set, the gaps of two networks in Θ with R ≤ ℛ₀ differ by at most twice the "
    "Lipschitz constant of the loss in the parameters, times their distance ρ. This is (222), with the "
    "constants of (219) and (220) replaced by smaller ones.",
    source="(222), a step of Theorem 5.5",
    quantities={
        **QUANTITIES,
        gap_change: "the difference between the two networks' gaps",
        separation: "the summed norms of the differences between their vectors",
        R: "the larger of their regularisers",
    },
    rests_on=["ornn.lemma-5.3.accuracy", "ornn.eq-220.repaired"],
    expect="tested",
)

theorem_5_6_finite_class = Claim(
    "ornn.theorem-5.6.finite-class",
    wide_excess <= _UNION_BOUND,
    title="The excess loss in a finite class",
    text="The network with the least regularised training loss among #Θρ is worse than the best of them by "
    "more than 2δ with probability at most 2 #Θρ exp(-2sδ²/B²), where B = (1 + √n)²m². In the test, that "
    "network is found by trying all, and a tie goes to the worst.",
    source="(258), a step of Theorem 5.6",
    quantities={**_CLASS, wide_excess: "the probability of an excess above 2δ in regularised expected loss"},
    trivial=1,
    rests_on=[theorem_5_5_finite_class.id, "ornn.eq-261.repaired"],
    expect="tested",
)

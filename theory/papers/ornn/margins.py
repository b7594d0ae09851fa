"""What the ledger has no claim for: statements that cannot be checked, and misprints outside formulas."""

UNCHECKED = (
    (
        "Remarks 1, 2, 3, 6 and 10",
        "They fix conventions or comment on the results, and assert nothing that could fail.",
    ),
    (
        "Remark 12",
        "It points to the literature on posterior consistency, and expects the optimal network to be near f. "
        "It names no prior and no rate, so there is no statement to prove or refute.",
    ),
    (
        "Start of section 5",
        "Its results are said to extend to general networks and to the layers g_θ. No constants are given.",
    ),
    (
        "(229), for θ₀ in Θ(N₀, ℛ₀)",
        "There it is the definition of the minimiser θ*. Our proofs take it as a hypothesis.",
    ),
    (
        "(234) for a combination, Remark 14",
        "It needs a bound like Lemma 4.3 on the best combination, and the remark defines no reference "
        "network for one.",
    ),
    (
        "End of section 6",
        "A network with small R₀ for the wave equation is promised. The text ends before it is built.",
    ),
)

MISPRINTS = (
    ("After (39)", "In the definition of D^α, the first exponent α₂ stands for α₁."),
    ("(86)", "The argument needs the reverse inclusion."),
    ("(113), (122)", "The sums over i = 1, 2 stand for i = 0, 1."),
    ("Remark 11", "The compact set is Θ. The problem (135) has no constraint ℛ(θ) ≤ R₀."),
    ("(191)", "The square under the root is missing."),
    ("Lemma 5.3", "The union (197) is not disjoint, since every piece holds θ = 0. Nothing uses that."),
    ("Theorem 5.5", "θ(S) is the minimiser of (177). The theorem cites (159)."),
    ("(222)", "The first term should be the centre's gap. The second should be doubled, which (221) allows."),
    ("Theorem 5.6", "θ(S) is the minimiser of (196), over the same set as θ*. The theorem cites (176)."),
    ("(231), (234), (248)", "τⁿ stands for τˢ."),
    ("Before (264)", "The proof cites (234), which it is proving. Lemma 4.3 is what it needs."),
    ("(264)", "Rmax is not defined. 4R₀ agrees with (234)."),
)

"""What the ledger has no claim for: statements that cannot be checked, and misprints outside formulas."""

UNCHECKED = (
    (
        "The figures in Tables 1 and 2",
        "They are compared with the text as printed. The studies “sensing” and “superresolution” of "
        "lemmacheck experiment train such networks at a smaller scale, and evaluate the gap's bound on them.",
    ),
)

MISPRINTS = (
    ("Theorem 3", "The closing “for any ψ > 0” should name δ."),
    ("After (9)", "The reshaped kernel has h × h where h × w is meant."),
    ("After (10)", "Step (c) cites Theorem 1 where Lemma 1 is meant."),
)

"""The five verdicts, and the grounds of a proof."""

from enum import StrEnum


class Verdict(StrEnum):
    """What a check concludes. Each member equals its text.

    >>> Verdict.ILL_POSED == "ill-posed"
    True
    """

    PROVED = "proved"
    """Shown for all values, given what the result lists as assumed."""
    REFUTED = "refuted"
    """A witness meets every hypothesis and breaks the statement, in exact or interval arithmetic."""
    TESTED = "tested"
    """A search on networks or samples found no violation."""
    UNDECIDED = "undecided"
    """Neither proved nor refuted within the budget."""
    ILL_POSED = "ill-posed"
    """The hypotheses contradict each other, or allow a division by zero or the like."""


class Basis(StrEnum):
    """What a proof rests on, beyond the claim's hypotheses."""

    DEFINITIONS = "definitions"
    """Only the kernel's rules and laws."""
    CITED = "cited"
    """Also a theorem from the library, whose hypotheses were discharged."""
    ASSUMED = "assumed"
    """Also a fact that the claim, or one of its lemmas, lists by hand."""

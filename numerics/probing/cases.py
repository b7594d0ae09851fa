"""What a measurement is told, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from theory.claim import Claim, Values

Size = TypeVar("Size")


@dataclass(frozen=True)
class Run:
    """How hard a measurement works, and the seed of all its randomness.

    >>> Run("full").size(10, 1000)
    1000

    Args:
        effort: "quick" or "full".
        seed: a study draws from it, and from nothing else.
        device: where a study trains its networks, as torch names it.
    """

    effort: Literal["quick", "full"] = "quick"
    seed: int = 0
    device: str = "cpu"

    def size(self, quick: Size, full: Size) -> Size:
        """The one of two settings that belongs to this effort."""
        return quick if self.effort == "quick" else full


@dataclass(frozen=True)
class Case:
    """One measurement: a number for each variable.

    It counts for each claim of its study whose variables it measures and whose hypotheses it meets. Floats
    are compared to a relative 1e-9, and cannot refute. If every value is exact (an int, a Fraction or a sympy
    number), a violation is a refutation.

    >>> import sympy
    >>> Case({sympy.Symbol("gap"): 0.25}, "trained").values
    {gap: 0.25}

    Args:
        values: a single number for each sympy symbol.
        group: the kind of object, such as "trained". A report has a row for each kind.
        label: the object itself, shown if it breaks the claim.
        only: the one claim for which the case counts, if not for all of its study's.
        planted: what is wrong with the object, if it is wrong on purpose. Such a case is not counted, and
            shows by breaking the claim that the probe can fail. A bound needs none, but `Eq(error, 0)` does.
    """

    values: Values
    group: str = "measured"
    label: str = ""
    only: Claim | None = None
    planted: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.values, Mapping) or any(isinstance(key, str) for key in self.values):
            raise TypeError(f"a measurement is a dict from sympy symbols to numbers, not {self.values!r:.80}")

    def counts_for(self, claim: Claim) -> bool:
        return self.only in (None, claim)

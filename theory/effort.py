"""How much work a verification gets. The command line imports this, so it needs no sympy."""

from enum import StrEnum


class Effort(StrEnum):
    """The checker's budget, and the size of the measurements. `Effort(name)` refuses any other name."""

    QUICK = "quick"
    FULL = "full"

    @classmethod
    def _missing_(cls, value: object) -> "Effort":
        raise ValueError(f"effort must be 'quick' or 'full', not {value!r}")

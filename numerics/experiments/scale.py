"""The sizes at which an experiment can run. The command line imports this, so it needs no torch."""

from enum import StrEnum


class Scale(StrEnum):
    """QUICK takes under 3 minutes, CPU under half an hour, and PAPER wants a GPU."""

    QUICK = "quick"
    CPU = "cpu"
    PAPER = "paper"

    @classmethod
    def _missing_(cls, value: object) -> "Scale":
        raise ValueError(f"there is no scale {value!r}; choose from {', '.join(cls)}")

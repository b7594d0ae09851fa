"""The budget of a search for a certificate, counted in steps so that it is the same on every machine."""

from dataclasses import dataclass

UNITS_PER_EFFORT = 1500
"""How many of z3's resource units take as long as one unit here."""


class Exhausted(Exception):
    """The search has used up its budget."""


@dataclass
class Allowance:
    """What is left. One unit is about a millisecond."""

    left: float

    def spend(self, units: float) -> None:
        self.left -= units
        if self.left < 0:
            raise Exhausted

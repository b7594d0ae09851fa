"""The ids of release 0.1.0 whose statement now stands under the plain id."""

from theory.claim import Claim


def as_repair(claim: Claim) -> Claim:
    """`claim` once more, under its id with `.repaired`."""
    return claim.replace(
        id=f"{claim.id}.repaired",
        text=f"The same statement as {claim.id}, under the id that release 0.1.0 gave it.",
        rests_on=(),
    )

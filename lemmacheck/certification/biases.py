"""What the bounds say of biases that the model's file lacks. The model that is run has zeros there."""

from enum import StrEnum

from numerics.loading.arrays import listed
from numerics.loading.loaded import Loaded

AT_ZERO = "with the missing biases at zero"


class Biases(StrEnum):
    """The missing biases for which the upper bound holds. The lower bound and the risk are for zeros."""

    GIVEN = "given"  # None is missing.
    ANY = "any"
    ZERO = "zero"  # The user has said that they are.
    ASSUMED_ZERO = "assumed zero"  # The proof takes them as zero, and nobody has said that they are.

    @staticmethod
    def of(loaded: Loaded, *, said_zero: bool, proved_for_any: bool) -> "Biases":
        if not loaded.missing_biases:
            return Biases.GIVEN
        if said_zero:
            return Biases.ZERO
        if proved_for_any or not loaded.lacks_inner_biases:
            return Biases.ANY
        return Biases.ASSUMED_ZERO

    def notes(self, loaded: Loaded) -> list[str]:
        """What the report says of them."""
        if self is Biases.GIVEN:
            return []
        meaning = {
            Biases.ANY: "The upper bound holds whatever they are. If they are zero, give --zero-biases.",
            Biases.ZERO: "They are zero, as --zero-biases said.",
            Biases.ASSUMED_ZERO: "The certificate takes them as zero, and others may raise the constant.",
        }
        return [f"There are no biases for {listed(loaded.missing_biases)}. {meaning[self]}"]

    @property
    def of_upper(self) -> str:
        """The words that follow a statement of the upper bound."""
        return ", whatever the missing biases are" if self is Biases.ANY else self.of_run

    @property
    def of_run(self) -> str:
        """The words that follow what was measured on the model."""
        return "" if self is Biases.GIVEN else f", {AT_ZERO}"

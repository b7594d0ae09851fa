"""The maps of a network f whose constant `certify --map` bounds."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn


class Map(StrEnum):
    NETWORK = "network"
    RESIDUAL = "residual"
    REFLECTION = "reflection"

    @property
    def words(self) -> str:
        """Those that follow "the constant"."""
        formulas = {Map.RESIDUAL: "x - f(x)", Map.REFLECTION: "2 f(x) - x"}
        return f" of the {self} {formulas[self]}" if self in formulas else ""

    def of(self, model: "nn.Module", wrt: int) -> "nn.Module":
        """The map as a module, in the argument numbered `wrt`."""
        from numerics.loading.combination import Combination  # It loads torch, which the options do not need.

        weights = {Map.RESIDUAL: (1, -1), Map.REFLECTION: (-1, 2)}
        return Combination(model, *weights[self], wrt) if self in weights else model

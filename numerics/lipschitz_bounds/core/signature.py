"""How a model takes the input that a bound is about: beside other tensors, or as a complex one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

# The names of the other inputs' examples in a certificate begin so.
OTHER = "other_"
TYPES = {"real": torch.float64, "complex": torch.complex128, "whole": torch.int64, "truth": torch.bool}


@dataclass(frozen=True, eq=False)
class Signature:
    """The input is argument number `wrt`. If it `is_complex`, its two parts lie along a last axis.

    `others` are examples of the other arguments, in their order and of the `TYPES`. One whose first axis has
    length 1 is repeated for a batch.
    """

    others: tuple[Tensor, ...] = ()
    wrt: int = 0
    is_complex: bool = False

    def __post_init__(self) -> None:
        if type(self.wrt) is not int or not 0 <= self.wrt <= len(self.others):
            raise ValueError(
                f"wrt must be the number of an input, from 0 to {len(self.others)}, not {self.wrt!r}"
            )

    @property
    def is_plain(self) -> bool:
        return not self.others and not self.is_complex

    def arguments(self, x: Tensor) -> list[Tensor]:
        """Those for the batch `x`. The model may write to them."""
        others = [
            torch.cat([other] * len(x)) if other.shape[:1] == (1,) else other.clone() for other in self.others
        ]
        return [*others[: self.wrt], torch.view_as_complex(x) if self.is_complex else x, *others[self.wrt :]]

    def described(self) -> dict[str, Any]:
        names = {dtype: name for name, dtype in TYPES.items()}
        return {
            "wrt": self.wrt,
            "complex": self.is_complex,
            "others": [names[own.dtype] for own in self.others],
        }

    def arrays(self) -> dict[str, Tensor]:
        parts = [torch.view_as_real(other) if other.is_complex() else other for other in self.others]
        return {f"{OTHER}{place}": part for place, part in enumerate(parts)}

    @staticmethod
    def restored(described: Mapping[str, Any], arrays: Mapping[str, Tensor]) -> "Signature":
        others = []
        for place, name in enumerate(described["others"]):
            part = arrays[f"{OTHER}{place}"]
            others.append(torch.view_as_complex(part) if name == "complex" else part.to(TYPES[name]))
        return Signature(tuple(others), described["wrt"], bool(described["complex"]))


ONE_INPUT = Signature()

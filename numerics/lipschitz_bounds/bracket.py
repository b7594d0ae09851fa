"""What `lipschitz` returns: a bracket, with the evidence for both of its ends."""

import decimal
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

# A certificate takes the lowest format that can say what it proves, so that no older reader misreads it.
CERTIFICATE_FORMAT = 1
ANY_BIASES_FORMAT = 2


class UnsupportedModel(ValueError):
    """The model does something for which no sound upper bound is known. The message names it."""


class InvalidCertificate(ValueError):
    """The certificate is malformed, or does not prove its bound for this model."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """Evidence for an upper bound, as plain data: `recheck` trusts none of it.

    `metadata` is JSON-able, and holds at least `format`, `kind` ("graph" or "ornn"), `input_shape` and
    `upper`. The `arrays` are numeric, so `numpy.savez` stores them without pickling.
    """

    metadata: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def any_biases(self) -> bool:
        """Whether it speaks of the model with any biases, and not only with its own."""
        return bool(self.metadata.get("any_biases"))


@dataclass(frozen=True)
class Layer:
    """One operation's share in the bracket.

    `upper` bounds the operation's own Lipschitz constant. `attained` is the factor by which it stretches
    the difference of the two witness inputs. A product of norms loses `slack` at this operation.
    """

    name: str
    operation: str
    upper: float
    attained: float

    @property
    def slack(self) -> float:
        """upper / attained: 1 where the witness uses all that the operation allows."""
        if self.attained > 0:
            return max(1.0, self.upper / self.attained)
        return float("inf") if self.upper > 0 else 1.0


@dataclass(frozen=True, eq=False)
class Bracket:
    """lower <= Lipschitz constant <= upper.

    `witness` holds two float64 inputs, without a batch axis, whose difference quotient reaches `lower`.
    `method` names what gave `upper`, and `bounds` lists the upper bound after each method that ran.
    `guarantee` says in words what is proved, and `seconds` is the wall-clock time taken.
    """

    lower: float
    upper: float
    witness: tuple[torch.Tensor, torch.Tensor] = field(repr=False)
    method: str
    guarantee: str = field(repr=False)
    certificate: Certificate = field(repr=False)
    layers: tuple[Layer, ...] = field(default=(), repr=False)
    bounds: Mapping[str, float] = field(default_factory=dict, repr=False)
    seconds: float = field(default=0.0, repr=False)

    @property
    def ratio(self) -> float:
        """upper / lower: 1 for a closed bracket."""
        if self.lower > 0:
            return self.upper / self.lower
        return float("inf") if self.upper > 0 else 1.0

    def _repr_markdown_(self) -> str:
        lines = [
            f"**{rounded_down(self.lower)} ≤ Lipschitz constant ≤ {rounded_up(self.upper)}** "
            f"(ratio {self.ratio:.4g}; upper bound by {self.method})",
            "",
            self.guarantee,
        ]
        if self.layers:
            lines += ["", "| loosest layers | operation | upper bound | stretch of the witness | slack |"]
            lines += ["|---|---|--:|--:|--:|"]
        for layer in sorted(self.layers, key=lambda layer: -layer.slack)[:8]:
            name = "".join(c if c.isalnum() or c in ". " else f"&#{ord(c)};" for c in layer.name)
            figures = f"{rounded_up(layer.upper)} | {layer.attained:.6g} | {layer.slack:.3g}"
            lines.append(f"| {name} | `{layer.operation}` | {figures} |")
        return "\n".join(lines)


def rounded_up(value: float, digits: int = 6) -> str:
    """`value` as text that is no smaller, so that a printed upper bound is still one."""
    return _rounded(value, digits, decimal.ROUND_CEILING)


def rounded_down(value: float, digits: int = 6) -> str:
    """`value` as text that is no larger, so that a printed lower bound is still one."""
    return _rounded(value, digits, decimal.ROUND_FLOOR)


def _rounded(value: float, digits: int, direction: str) -> str:
    return f"{decimal.Context(prec=digits, rounding=direction).create_decimal(value):g}"

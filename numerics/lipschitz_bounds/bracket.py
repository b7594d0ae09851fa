"""What `lipschitz` returns: a bracket, with the evidence for both of its ends."""

import decimal
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor

from numerics.lipschitz_bounds.core.certificate import Certificate

# A measured slope may pass a proved bound by this share, through the rounding of the model's own run.
MEASUREMENT_NOISE = 1e-6
_LAYERS_SHOWN = 8


@dataclass(frozen=True)
class Layer:
    """One operation's share in the bracket.

    Attributes:
        name: the module that ran it.
        operation: ATen's name for it.
        upper: a bound on its own Lipschitz constant.
        attained: the factor by which it stretches the difference of the two witness inputs.

    >>> Layer("encoder (Linear)", "addmm", upper=3.0, attained=1.5).slack
    2.0
    """

    name: str
    operation: str
    upper: float
    attained: float

    @property
    def slack(self) -> float:
        """upper / attained, which a product of norms loses here: 1 where the witness uses all of `upper`."""
        return max(1.0, _ratio(self.upper, self.attained))


@dataclass(frozen=True, eq=False)
class Bracket:
    """lower <= Lipschitz constant <= upper.

    Attributes:
        witness: two float64 inputs, each (*input_shape), whose difference quotient reaches `lower`.
        method: what gave `upper`.
        guarantee: what is proved, in words.
        certificate: the evidence for `upper`, for `recheck`.
        layers: each operation's share.
        bounds: the best upper bound of each method that ran.
        seconds: the wall-clock time taken.

    >>> import numerics, torch
    >>> bracket = numerics.lipschitz(torch.nn.LeakyReLU(-2.0), (3,))
    >>> round(bracket.upper, 9), round(bracket.ratio, 3), bracket.witness[0].shape
    (2.0, 1.0, torch.Size([3]))
    """

    lower: float
    upper: float
    witness: tuple[Tensor, Tensor] = field(repr=False)
    method: str
    guarantee: str = field(repr=False)
    certificate: Certificate = field(repr=False)
    layers: tuple[Layer, ...] = field(default=(), repr=False)
    bounds: Mapping[str, float] = field(default_factory=dict, repr=False)
    seconds: float = field(default=0.0, repr=False)

    @property
    def ratio(self) -> float:
        """upper / lower: 1 for a closed bracket."""
        return _ratio(self.upper, self.lower)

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
        for layer in sorted(self.layers, key=lambda layer: -layer.slack)[:_LAYERS_SHOWN]:
            name = "".join(c if c.isalnum() or c in ". " else f"&#{ord(c)};" for c in layer.name)
            figures = f"{rounded_up(layer.upper)} | {layer.attained:.6g} | {layer.slack:.3g}"
            lines.append(f"| {name} | `{layer.operation}` | {figures} |")
        return "\n".join(lines)


def assembled(
    *,
    slope: float,
    witness: tuple[Tensor, Tensor],
    bounds: Mapping[str, float],
    certificate: Certificate,
    guarantee: str,
    layers: list[Layer],
    seconds: float,
) -> Bracket:
    """The bracket of a measured `slope` and a certificate. Each checks the other."""
    upper = certificate.metadata["upper"]
    if slope > upper * (1 + MEASUREMENT_NOISE):
        raise RuntimeError(
            f"a measured slope {slope} exceeds the proved bound {upper}: please report this bug"
        )
    return Bracket(
        lower=min(slope, upper),
        upper=upper,
        witness=witness,
        method=min(bounds, key=bounds.__getitem__),
        guarantee=guarantee,
        certificate=certificate,
        layers=tuple(layers),
        bounds=dict(bounds),
        seconds=seconds,
    )


def rounded_up(value: float | str, digits: int = 6) -> str:
    """`value` as text that is no smaller, so that a printed upper bound is still one."""
    return _rounded(value, digits, decimal.ROUND_CEILING)


def rounded_down(value: float | str, digits: int = 6) -> str:
    """`value` as text that is no larger, so that a printed lower bound is still one."""
    return _rounded(value, digits, decimal.ROUND_FLOOR)


def _rounded(value: float | str, digits: int, direction: str) -> str:
    return f"{decimal.Context(prec=digits, rounding=direction).create_decimal(value):g}"


def _ratio(upper: float, lower: float) -> float:
    if lower > 0:
        return upper / lower
    return math.inf if upper > 0 else 1.0

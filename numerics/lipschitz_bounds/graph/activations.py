"""Elementwise activations, and the range of their slopes on any interval.

To add one, add a record to `ACTIVATIONS`. Capture finds it there, and so does the test of its slopes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from numerics.lipschitz_bounds.core.exceptions import Refusal

Elementwise = Callable[[Tensor], Tensor]
Options = dict[str, Any]
Builder = Callable[[Options, Sequence[int]], "Activation"]

# Beyond this, every derivative below equals its limit to the last bit, whatever the activation's parameters.
FAR = 1e307
# The same for an activation without parameters. Some of their derivatives overflow further out.
NEARER = 1e20
# Covers the relative and the absolute error of a computed derivative, and that of the turning points.
SLACK = 1e-13
# A step of this relative and this absolute size leaves a kink, and changes no derivative by `SLACK`.
RELATIVE_STEP = 1e-15
ABSOLUTE_STEP = 1e-200
# From this threshold on, PyTorch's Softplus jumps by at most 2.1e-9 / beta where it turns linear.
SOFTPLUS_THRESHOLD = 20


@dataclass(frozen=True, eq=False)
class Activation:
    """A continuous `function` of each entry. Its derivative is monotone between the `turns`."""

    function: Elementwise
    turns: list[float]
    far: float = FAR

    def __call__(self, z: Tensor) -> Tensor:
        return self.function(z)

    def slope(self, z: Tensor) -> Tensor:
        """The derivative, as a constant for autograd."""
        with torch.enable_grad():
            z = z.detach().requires_grad_()
            return torch.autograd.grad(self.function(z).sum(), z)[0]

    def smoothed_slope(self, z: Tensor, width: Tensor) -> Tensor:
        """A stand-in for the derivative that has a useful gradient at kinks too. It guides searches."""
        return (self.function(z + width) - self.function(z - width)) / (2 * width)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        """Bounds on the difference quotients between points of [low, high], entry by entry."""
        far = max([self.far, *map(abs, self.turns)])
        low = low.clamp(-far, far)
        high = high.clamp(-far, far)
        points = [low, high, *(torch.full_like(low, turn).clamp(low, high) for turn in self.turns)]
        # Stepping off each end and each turn to both sides sees both slopes of a kink.
        sides = [
            point + step * (point.abs() * RELATIVE_STEP + ABSOLUTE_STEP)
            for point in points
            for step in (-1, 0, 1)
        ]
        found = self.slope(torch.stack(sides))
        margin = SLACK * (found.abs().amax(0) + 1)
        return found.amin(0) - margin, found.amax(0) + margin

    def in_float32(self) -> "Activation":
        """The same for float32 inputs. It guides searches."""
        return self


class Hinge(Activation):
    """z for z > 0, and `left` * z otherwise: ReLU, its leaky and parametric kinds, and the absolute value."""

    def __init__(self, left: Tensor | float) -> None:
        self.left = torch.as_tensor(left, dtype=None if isinstance(left, Tensor) else torch.float64)
        super().__init__(self._leaky if self.left.any() else torch.relu, [0.0])

    def _leaky(self, z: Tensor) -> Tensor:
        return torch.where(z > 0, z, self.left * z)

    def slope(self, z: Tensor) -> Tensor:
        return torch.lerp(self.left, z.new_ones(()), z.detach().sign().relu())

    def smoothed_slope(self, z: Tensor, width: Tensor) -> Tensor:
        return self.left + (1 - self.left) * torch.sigmoid(z / width)

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        first = torch.where(low >= 0, 1.0, self.left)
        last = torch.where(high <= 0, self.left, 1.0)
        return torch.minimum(first, last), torch.maximum(first, last)

    def in_float32(self) -> "Hinge":
        return Hinge(self.left.float())


class SineOrCosine(Activation):
    """The sine or the cosine: their derivatives turn without end, and stay in [-1, 1]."""

    def slopes(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        return -torch.ones_like(low), torch.ones_like(low)


@dataclass(frozen=True)
class ActivationRecord:
    """All that is known of one activation.

    Attributes:
        operations: ATen's names for it.
        build: from the operation's other arguments by name, and its result's shape. It may raise `Refusal`.
        examples: calls that reach it, with unkind parameters too. Their slopes are tested.
    """

    operations: list[str]
    build: Builder
    examples: list[Elementwise]


def smooth(
    name: str, turns: list[float], examples: list[Elementwise], far: float = NEARER
) -> ActivationRecord:
    """The record of the ATen operation `name`. Its `turns` are the kinks and the zeros of f''."""
    return ActivationRecord([name], lambda options, _: _aten(name, options, turns, far), examples)


def _aten(name: str, options: Options, turns: list[float], far: float) -> Activation:
    return Activation(partial(getattr(torch.ops.aten, name), **options), turns, far)


def _between(low: float | None, high: float | None) -> Activation:
    """min(max(z, low), high), where None is no limit."""
    least = -math.inf if low is None else low
    most = math.inf if high is None else high
    if (least, most) == (0, math.inf):
        return Hinge(0)
    return Activation(
        lambda z: z.clamp(least, most), [limit for limit in (least, most) if math.isfinite(limit)]
    )


def _clamp(options: Options, _: Sequence[int]) -> Activation:
    limits = [options.get("min"), options.get("max")]
    if any(isinstance(limit, Tensor) and limit.numel() > 1 for limit in limits):
        raise Refusal("its limits are tensors; use torch.maximum and torch.minimum")
    return _between(*(None if limit is None else float(limit) for limit in limits))


def _threshold(options: Options, _: Sequence[int]) -> Activation:
    if options["threshold"] != options["value"]:
        raise Refusal(f"it jumps from {options['value']} to {options['threshold']}")
    return _between(options["threshold"], None)


def _prelu(options: Options, shape: Sequence[int]) -> Activation:
    return Hinge(options["weight"].detach().clone().expand(tuple(shape)).flatten())


def _softshrink(options: Options, _: Sequence[int]) -> Activation:
    width = options["lambd"]
    return Activation(lambda z: z - z.clamp(-width, width), [-width, width])


def _softplus(options: Options, _: Sequence[int]) -> Activation:
    if options["threshold"] < SOFTPLUS_THRESHOLD:
        raise Refusal(
            f"it jumps where it turns linear, at {options['threshold']}; "
            f"keep the threshold at {SOFTPLUS_THRESHOLD} or more"
        )
    return _aten("softplus", options, [], FAR)


def _gelu(options: Options, _: Sequence[int]) -> Activation:
    turn = {"none": math.sqrt(2), "tanh": 1.4185040087908284}[options["approximate"]]
    return _aten("gelu", options, [-turn, turn], NEARER)


ACTIVATIONS = [
    ActivationRecord(["relu"], lambda *_: Hinge(0), [torch.relu]),
    ActivationRecord(["abs"], lambda *_: Hinge(-1), [torch.abs]),
    ActivationRecord(
        ["leaky_relu"],
        lambda options, _: Hinge(options["negative_slope"]),
        [partial(functional.leaky_relu, negative_slope=slope) for slope in (-1.5, 0.3)],
    ),
    # In training mode it is random, which the recorder refuses.
    ActivationRecord(
        ["rrelu_with_noise"],
        lambda options, _: Hinge((options["lower"] + options["upper"]) / 2),
        [functional.rrelu],
    ),
    ActivationRecord(["_prelu_kernel"], _prelu, [lambda z: functional.prelu(z, z.new_tensor([2.0]))]),
    ActivationRecord(
        ["hardtanh"],
        lambda options, _: _between(options["min_val"], options["max_val"]),
        [functional.relu6, lambda z: functional.hardtanh(z, -0.3, 0.1)],
    ),
    ActivationRecord(
        ["clamp", "clamp_min", "clamp_max"],
        _clamp,
        [lambda z: z.clamp(-1, 2), lambda z: z.clamp_min(0), lambda z: z.clamp_max(z.new_tensor(0.5))],
    ),
    ActivationRecord(["threshold"], _threshold, [lambda z: functional.threshold(z, 1.0, 1.0)]),
    ActivationRecord(
        ["hardsigmoid"],
        lambda *_: Activation(lambda z: (z / 6 + 0.5).clamp(0, 1), [-3.0, 3.0]),
        [functional.hardsigmoid],
    ),
    ActivationRecord(["softshrink"], _softshrink, [functional.softshrink]),
    # ATen has no such operation: capture takes it from the Python call.
    ActivationRecord(["softsign"], lambda *_: Activation(functional.softsign, [0.0]), [functional.softsign]),
    ActivationRecord(["softplus"], _softplus, [functional.softplus, partial(functional.softplus, beta=-1.5)]),
    ActivationRecord(
        ["log_sigmoid_forward"], lambda *_: _aten("log_sigmoid", {}, [], NEARER), [functional.logsigmoid]
    ),
    ActivationRecord(["gelu"], _gelu, [functional.gelu, partial(functional.gelu, approximate="tanh")]),
    ActivationRecord(["sin"], lambda *_: SineOrCosine(torch.sin, []), [torch.sin]),
    ActivationRecord(["cos"], lambda *_: SineOrCosine(torch.cos, []), [torch.cos]),
    smooth("elu", [0.0], [partial(functional.elu, alpha=3.0), functional.selu], FAR),
    smooth("celu", [0.0], [partial(functional.celu, alpha=0.01)], FAR),
    smooth("sigmoid", [0.0], [torch.sigmoid]),
    smooth("tanh", [0.0], [torch.tanh]),
    smooth("atan", [0.0], [torch.atan]),
    smooth("erf", [0.0], [torch.erf]),
    smooth("asinh", [0.0], [torch.asinh]),
    smooth("silu", [-2.3993572805154677, 2.3993572805154677], [functional.silu]),
    smooth("mish", [-2.256376396360793, 1.4905711794854285], [functional.mish]),
    smooth("hardswish", [-3.0, 3.0], [functional.hardswish]),
]
BY_OPERATION = {operation: record for record in ACTIVATIONS for operation in record.operations}

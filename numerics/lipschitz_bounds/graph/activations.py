"""The elementwise operations that capture knows.

To add one, add a record to `ACTIVATIONS`, or to `STEEP` if it has no Lipschitz constant. Capture finds it
there, and so does the test of its slopes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.curves import (
    FAR,
    NEARER,
    SLACK,
    Activation,
    Elementwise,
    Hinge,
    SineOrCosine,
)
from numerics.lipschitz_bounds.graph.piecewise import Piecewise
from numerics.lipschitz_bounds.graph.steep_curves import Exponential, Jump, Logarithm, Power, Stairs

Options = dict[str, Any]
Builder = Callable[[Options, Sequence[int]], "Activation"]

# From this threshold on, PyTorch's Softplus jumps by at most 2.1e-9 / beta where it turns linear.
SOFTPLUS_THRESHOLD = 20
# That jump, times beta.
SOFTPLUS_JUMP = 2.1e-9
# With a parameter outside these sizes, a derivative may not have reached its limit at `FAR`.
PARAMETER_SIZES = (1e-300, 1e300)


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
    name: str, turns: list[float], examples: list[Elementwise], far: float = NEARER, **traits: Any
) -> ActivationRecord:
    """The record of the ATen operation `name`.

    Its `turns` are the kinks and the zeros of f''. `traits` go to its `Activation`.
    """
    return ActivationRecord([name], lambda options, _: _aten(name, options, turns, far, **traits), examples)


def _aten(name: str, options: Options, turns: list[float], far: float, **traits: Any) -> Activation:
    least, most = PARAMETER_SIZES
    for key in options.keys() & {"alpha", "beta", "input_scale"}:
        if 0 < abs(options[key]) < least or most < abs(options[key]) < math.inf:
            raise Refusal(f"the size of its {key} must lie between {least} and {most}")
    return Activation(partial(getattr(torch.ops.aten, name), **options), turns, far, **traits)


def _between(low: float | None, high: float | None) -> Activation:
    """min(max(z, low), high), where None is no limit."""
    least = -math.inf if low is None else low
    most = math.inf if high is None else high
    if (least, most) == (0, math.inf):
        return Hinge(0)
    limits = [limit if math.isfinite(limit) else None for limit in (least, most)]
    turns = [limit for limit in limits if limit is not None]
    return Activation(lambda z: z.clamp(least, most), turns, noise=0.0, pieces=Piecewise.clamp(*limits))


def _clamp(options: Options, _: Sequence[int]) -> Activation:
    limits = [options.get("min"), options.get("max")]
    return _between(*(None if limit is None else float(limit) for limit in limits))


def _threshold(options: Options, _: Sequence[int]) -> Activation:
    if options["threshold"] != options["value"]:
        raise Refusal(f"it jumps from {options['value']} to {options['threshold']}")
    return _between(options["threshold"], None)


def _prelu(options: Options, shape: Sequence[int]) -> Activation:
    return Hinge(options["weight"].detach().clone().expand(tuple(shape)).flatten())


def _softshrink(options: Options, _: Sequence[int]) -> Activation:
    width = options["lambd"]
    pieces = Piecewise.sum([Piecewise.line(1, 0), Piecewise.clamp(-width, width)], [1, -1], 0)
    return Activation(lambda z: z - z.clamp(-width, width), [-width, width], pieces=pieces)


def _hardsigmoid(*_: object) -> Activation:
    pieces = Piecewise.clamp(0, 1).after(Piecewise.line(Fraction(1, 6), 0.5))
    return Activation(lambda z: (z / 6 + 0.5).clamp(0, 1), [-3.0, 3.0], pieces=pieces)


def _softplus(options: Options, _: Sequence[int]) -> Activation:
    if options["threshold"] < SOFTPLUS_THRESHOLD:
        raise Refusal(
            f"it jumps where it turns linear, at {options['threshold']}; "
            f"keep the threshold at {SOFTPLUS_THRESHOLD} or more"
        )
    beta = options["beta"]
    noise = SLACK + SOFTPLUS_JUMP / abs(beta or math.nan)
    return _aten("softplus", options, [], FAR, noise=noise, shortfall=SOFTPLUS_JUMP, fades=(beta >= 1, False))


def _gelu(options: Options, _: Sequence[int]) -> Activation:
    turn = {"none": math.sqrt(2), "tanh": 1.4185040087908284}[options["approximate"]]
    dip = {"none": -0.7517915246935645, "tanh": -0.7524614220710163}[options["approximate"]]
    return _aten("gelu", options, [-turn, turn], NEARER, dips=(dip,))


def _power(options: Options, _: Sequence[int]) -> Activation:
    exponent = torch.as_tensor(options["exponent"], dtype=torch.float64)
    if exponent.numel() != 1 or not exponent.isfinite().all():
        raise Refusal("its exponent must be one finite number")
    return Power(float(exponent))


def _fixed(
    names: list[str], build: Callable[[], Activation], examples: list[Elementwise]
) -> ActivationRecord:
    return ActivationRecord(names, lambda *_: build(), examples)


def _rounding(name: str, exact: Callable[[Fraction], int]) -> ActivationRecord:
    def build(options: Options, _: Sequence[int]) -> Activation:
        if options.get("decimals"):
            raise Refusal("it rounds to decimals")
        return Stairs(getattr(torch, name), exact)

    return ActivationRecord([name], build, [getattr(torch, name)])


BOTH_SIDES = (True, True)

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
    ActivationRecord(["hardsigmoid"], _hardsigmoid, [functional.hardsigmoid]),
    ActivationRecord(["softshrink"], _softshrink, [functional.softshrink]),
    # ATen has no such operation: capture takes it from the Python call.
    ActivationRecord(
        ["softsign"],
        lambda *_: Activation(functional.softsign, [0.0], fades=BOTH_SIDES),
        [functional.softsign],
    ),
    ActivationRecord(["softplus"], _softplus, [functional.softplus, partial(functional.softplus, beta=-1.5)]),
    ActivationRecord(
        ["log_sigmoid_forward"], lambda *_: _aten("log_sigmoid", {}, [], NEARER), [functional.logsigmoid]
    ),
    ActivationRecord(["gelu"], _gelu, [functional.gelu, partial(functional.gelu, approximate="tanh")]),
    ActivationRecord(["sin"], lambda *_: SineOrCosine(torch.sin, []), [torch.sin]),
    ActivationRecord(["cos"], lambda *_: SineOrCosine(torch.cos, []), [torch.cos]),
    smooth("elu", [0.0], [partial(functional.elu, alpha=3.0), functional.selu], FAR),
    smooth("celu", [0.0], [partial(functional.celu, alpha=0.01)], FAR),
    smooth("sigmoid", [0.0], [torch.sigmoid], fades=BOTH_SIDES),
    smooth("tanh", [0.0], [torch.tanh], fades=BOTH_SIDES),
    smooth("atan", [0.0], [torch.atan], fades=BOTH_SIDES),
    smooth("erf", [0.0], [torch.erf], fades=BOTH_SIDES),
    smooth("asinh", [0.0], [torch.asinh]),
    smooth("silu", [-2.3993572805154677, 2.3993572805154677], [functional.silu], dips=(-1.2784645427610738,)),
    smooth("mish", [-2.256376396360793, 1.4905711794854285], [functional.mish], dips=(-1.1924312145154952,)),
    smooth("hardswish", [-3.0, 3.0], [functional.hardswish], dips=(-1.5,)),
]
STEEP = [
    _fixed(["sign", "sgn"], lambda: Jump(-1, 0, 1), [torch.sign, torch.sgn]),
    _fixed(["exp"], Exponential, [torch.exp]),
    _fixed(["log"], Logarithm, [torch.log]),
    _fixed(["sqrt"], lambda: Power(0.5), [torch.sqrt]),
    _fixed(["rsqrt"], lambda: Power(-0.5), [torch.rsqrt]),
    _fixed(["reciprocal"], lambda: Power(-1), [torch.reciprocal]),
    ActivationRecord(["pow"], _power, [partial(torch.pow, exponent=power) for power in (2, 3, -2, 1.5, 1)]),
    _rounding("floor", math.floor),
    _rounding("ceil", math.ceil),
    _rounding("trunc", math.trunc),
    _rounding("round", round),
]
BY_OPERATION = {operation: record for record in ACTIVATIONS + STEEP for operation in record.operations}

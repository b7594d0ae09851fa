"""Gradient ascent on measured/bound over ORNNs in Θ and their inputs, from many starts at once.

Random networks sit far below the bounds of section 3. These come within rounding of the sharp ones.
"""

from collections.abc import Callable
from enum import Enum, auto

import sympy
import torch
from torch import Tensor

from nets import ORNN
from nets.factors import penalty, project_
from nets.fixed import NAMES
from nets.recurrence import Structure, unroll
from numerics.probes.placement import moved
from numerics.strategies import Trial

Point = dict[str, Tensor]
"""All that an ascent moves, with a leading axis for the starts."""

_GAP = 2.0**-12  # of a difference quotient: close to a derivative, and far above rounding
_SMALL_BIASES = 100  # the biases start this many times shorter than the matrices
_UNFAVOURED = 0.05  # the size at which a layer's other matrices start, beside the favoured one
# Steps stay long beside the unit balls for most of an ascent, and shrink late to settle on a maximum.
_FIRST_STEP = 0.6
_LAST_STEP_SHARE = 0.02
_LATENESS = 3
# These keep a logarithm or a quotient finite where a ratio, a gradient or a bias is zero.
_LEAST_RATIO = 1e-12
_LEAST_GRADIENT = 1e-9
_LEAST_LENGTH = 1e-300


class Climbed(Enum):
    """The quantity whose ratio to its bound is raised."""

    STATE = auto()
    """|h_L|."""
    INPUT = auto()
    """Its difference quotient in X."""
    BIAS = auto()
    """Its derivative in the first bias b0."""


def climb(
    quantity: Climbed,
    bound: sympy.Expr,
    regulariser: sympy.Expr,
    *,
    n: int,
    depth: int,
    c0: float,
    starts: int,
    steps: int,
    seed: int,
    device: str = "cpu",
) -> list[Trial]:
    """The end of each ascent on the quantity's ratio to `bound`.

    `bound` is an expression in `regulariser` alone, which stands for R. The fixed matrices, the weights,
    h0 and the inputs all move, within (33), Θ and the unit balls.
    """
    point = moved(_random_starts(starts, n, depth, seed), device)
    _project_(point, c0)
    measure = torch.func.vmap(_measurement(quantity, depth, device))
    limit = sympy.lambdify(regulariser, bound, "torch")
    tensors = [tensor.requires_grad_() for tensor in point.values()]
    for step in range(steps):
        measured = measure(point)
        penalties = penalty(point["factors"]).flatten(1).sum(1)
        ratios = measured / limit(penalties)
        objective = (ratios + _LEAST_RATIO).log().sum()
        gradients = torch.autograd.grad(objective, tensors, materialize_grads=True)
        # Steps of a set length, not Adam's: scaling coordinates would move a projection's fixed points.
        sizes = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1)
        length = _FIRST_STEP * _LAST_STEP_SHARE ** ((step / steps) ** _LATENESS)
        rates = length / sizes.clamp(min=_LEAST_GRADIENT)
        for tensor, gradient in zip(tensors, gradients, strict=True):
            # A bias pays off at once and a matrix only when aligned, so early biases would take all of (33).
            if tensor is not point["biases"] or 2 * step > steps:
                tensor.detach().add_(torch.einsum("s,s...->s...", rates, gradient))
        _project_(point, c0)
    return [
        _trial({name: tensor[start].detach().cpu() for name, tensor in point.items()})
        for start in range(starts)
    ]


def _random_starts(starts: int, n: int, depth: int, seed: int) -> Point:
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape: int) -> Tensor:
        return torch.randn(starts, *shape, generator=generator, dtype=torch.float64)

    # Starting from long factors leaves some ascents at large R, where the printed and sharp bounds differ.
    point = {
        "fixed": normal(depth * len(NAMES), n, n),
        "factors": normal(depth, 1, len(NAMES), 2, 1, n),
        "biases": normal(depth, 2, n) / _SMALL_BIASES,
        "h0": normal(n),
        "inputs": normal(2, n, n),
        "nudge": normal(n),
    }
    # The matrix that starts largest in a layer tends to stay so. The starts therefore favour each in turn.
    favoured = torch.eye(len(NAMES)).double()[torch.arange(starts) % len(NAMES)]
    scales = _UNFAVOURED + (1 - _UNFAVOURED) * favoured
    point["fixed"] *= scales.repeat(1, depth)[..., None, None]
    point["factors"] *= scales[:, None, None, :, None, None, None]
    return point


def _measurement(quantity: Climbed, depth: int, device: str) -> Callable[[Point], Tensor]:
    # Each fixed matrix of each layer is a matrix of its own in the point.
    table = [[[(1.0, layer * len(NAMES) + index) for index in range(len(NAMES))]] for layer in range(depth)]
    first_bias = (torch.arange(2 * depth, device=device) == 0).view(depth, 2, 1).double()

    def measure(point: Point) -> Tensor:
        def output(X: Tensor, biases: Tensor) -> Tensor:
            structure = Structure(table, point["fixed"], range(depth), 0.0)
            return unroll(lambda h: X @ h, point["h0"], point["factors"], biases, structure)[-1]

        X, towards = point["inputs"]
        biases = point["biases"]
        if quantity is Climbed.STATE:
            return output(X, biases).norm()
        if quantity is Climbed.INPUT:
            change = output(torch.lerp(X, towards, _GAP), biases) - output(X, biases)
            return change.norm() / (2 * _GAP)  # the inputs are at most this far apart, and this has no kink
        nudged = biases + _GAP * first_bias * point["nudge"]
        return (output(X, nudged) - output(X, biases)).norm() / _GAP

    return measure


@torch.no_grad()
def _project_(point: Point, c0: float) -> None:
    for name in ("factors", "biases", "h0", "nudge"):
        project_(point[name])
    left, values, right = torch.linalg.svd(point["inputs"])
    point["inputs"].copy_(left * values.clamp(max=1)[..., None, :] @ right)
    # (33) bounds a sum of six norms. Shortening all by one amount, not one factor, lets the useless vanish.
    fixed = point["fixed"].unflatten(1, (-1, len(NAMES)))
    left, values, right = torch.linalg.svd(fixed)
    lengths = point["biases"].norm(dim=-1)
    norms = torch.cat([values[..., 0], lengths], -1)
    ordered = norms.sort(descending=True).values
    counts = torch.arange(1, norms.shape[-1] + 1, device=norms.device)
    excess = ((ordered.cumsum(-1) - c0) / counts).amax(-1, keepdim=True).clamp(min=0)
    shortened = (norms - excess).clamp(min=0)
    of_fixed, of_biases = shortened.split([len(NAMES), 2], -1)
    fixed.copy_(left * values.minimum(of_fixed[..., None])[..., None, :] @ right)
    point["biases"] *= (of_biases / lengths.clamp(min=_LEAST_LENGTH))[..., None]


def _trial(point: Point) -> Trial:
    A0, B0, A1, B1 = point["fixed"].unflatten(0, (-1, len(NAMES))).unbind(1)
    b0, b1 = point["biases"].unbind(1)
    X, towards = point["inputs"]
    net = ORNN.from_matrices(
        A0=A0, B0=B0, A1=A1, B1=B1, b0=b0, b1=b1, h0=point["h0"], factors=point["factors"]
    )
    return Trial(net, X, torch.lerp(X, towards, _GAP))

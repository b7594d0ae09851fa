"""Gradient ascent on measured/bound over ORNNs in Θ and their inputs, from many starts at once.

Random networks sit far below the bounds of section 3. These come within rounding of the sharp ones.
"""

from collections.abc import Callable
from typing import Literal

import sympy
import torch
from torch import Tensor

from nets import ORNN
from nets.factors import penalty, project_
from nets.fixed import NAMES
from nets.recurrence import Structure, unroll
from numerics.strategies import Trial

Quantity = Literal["state", "input", "bias"]
_GAP = 2.0**-12


def climb(
    quantity: Quantity,
    bound: sympy.Expr,
    regulariser: sympy.Expr,
    *,
    n: int,
    depth: int,
    c0: float,
    starts: int,
    steps: int,
    seed: int,
) -> list[Trial]:
    """The end of each ascent on |h_L|, on its quotient in X, or on its derivative in the first bias b0.

    `bound` is an expression in `regulariser` alone, which stands for R. The fixed matrices, the weights,
    h0 and the inputs all move, within (33), Θ and the unit balls.
    """
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape: int) -> Tensor:
        return torch.randn(starts, *shape, generator=generator, dtype=torch.float64)

    # Starting from long factors leaves some ascents at large R, where the printed and sharp bounds differ.
    point = {
        "fixed": normal(depth * len(NAMES), n, n),
        "factors": normal(depth, 1, len(NAMES), 2, 1, n),
        "biases": normal(depth, 2, n) / 100,
        "h0": normal(n),
        "inputs": normal(2, n, n),
        "nudge": normal(n),
    }
    # The matrix that starts largest in a layer tends to stay so. The starts therefore favour each in turn.
    favour = 0.05 + 0.95 * torch.eye(len(NAMES)).double()[torch.arange(starts) % len(NAMES)]
    point["fixed"] *= favour.repeat(1, depth)[..., None, None]
    point["factors"] *= favour[:, None, None, :, None, None, None]
    _project_(point, c0)
    measure = torch.func.vmap(_measurement(quantity, depth))
    limit = sympy.lambdify(regulariser, bound, "torch")
    tensors = [tensor.requires_grad_() for tensor in point.values()]
    for step in range(steps):
        ratios = measure(point) / limit(penalty(point["factors"]).flatten(1).sum(1))
        gradients = torch.autograd.grad((ratios + 1e-12).log().sum(), tensors, materialize_grads=True)
        # Steps of a set length, not Adam's: scaling coordinates would move a projection's fixed points.
        sizes = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1).clamp(min=1e-9)
        lengths = 0.6 * 0.02 ** ((step / steps) ** 3) / sizes
        for tensor, gradient in zip(tensors, gradients, strict=True):
            # A bias pays off at once and a matrix only when aligned, so early biases would take all of (33).
            if tensor is not point["biases"] or 2 * step > steps:
                tensor.detach().add_(torch.einsum("s,s...->s...", lengths, gradient))
        _project_(point, c0)
    return [
        _trial({name: tensor[start].detach() for name, tensor in point.items()}) for start in range(starts)
    ]


def _measurement(quantity: Quantity, depth: int) -> Callable[[dict[str, Tensor]], Tensor]:
    table = [[[(1.0, layer * len(NAMES) + index) for index in range(len(NAMES))]] for layer in range(depth)]

    first_bias = (torch.arange(2 * depth) == 0).view(depth, 2, 1).double()

    def measure(point: dict[str, Tensor]) -> Tensor:
        def output(X: Tensor, biases: Tensor) -> Tensor:
            structure = Structure(table, point["fixed"], range(depth), 0.0)
            return unroll(lambda h: X @ h, point["h0"], point["factors"], biases, structure)[-1]

        (X, towards), biases = point["inputs"], point["biases"]
        if quantity == "state":
            return output(X, biases).norm()
        if quantity == "input":
            change = output(torch.lerp(X, towards, _GAP), biases) - output(X, biases)
            return change.norm() / (2 * _GAP)  # the inputs are at most this far apart, and this has no kink
        return (output(X, biases + _GAP * first_bias * point["nudge"]) - output(X, biases)).norm() / _GAP

    return measure


@torch.no_grad()
def _project_(point: dict[str, Tensor], c0: float) -> None:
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
    excess = ((ordered.cumsum(-1) - c0) / torch.arange(1, norms.shape[-1] + 1)).amax(-1, keepdim=True)
    of_fixed, of_biases = (norms - excess.clamp(min=0)).clamp(min=0).split([len(NAMES), 2], -1)
    fixed.copy_(left * values.minimum(of_fixed[..., None])[..., None, :] @ right)
    point["biases"] *= (of_biases / lengths.clamp(min=1e-300))[..., None]


def _trial(point: dict[str, Tensor]) -> Trial:
    A0, B0, A1, B1 = point["fixed"].unflatten(0, (-1, len(NAMES))).unbind(1)
    (b0, b1), (X, towards) = point["biases"].unbind(1), point["inputs"]
    net = ORNN.from_matrices(
        A0=A0, B0=B0, A1=A1, B1=B1, b0=b0, b1=b1, h0=point["h0"], factors=point["factors"]
    )
    return Trial(net, X, torch.lerp(X, towards, _GAP))

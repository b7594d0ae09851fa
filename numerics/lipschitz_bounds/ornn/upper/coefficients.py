"""Reads an ORNN into plain float64 matrices, and refuses one that may compute something else."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from nets import ORNN
from nets.factors import multiply_out
from numerics.lipschitz_bounds.capture.copying import float64_copy
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel
from numerics.lipschitz_bounds.core.outward import slop
from numerics.lipschitz_bounds.core.scope import Scope

MAX_ENTRIES = 2**25
# The matrices are run against the network on this many inputs, and may differ by this share of its states.
TRIALS = 4
TOLERANCE = 1e-7
# A subclass may replace these, as they play no part in a forward pass.
_FREE_TO_OVERRIDE = {"__init__", "reset_parameters", "extra_repr", "__repr__", "__getstate__"}


@dataclass(frozen=True)
class Coefficients:
    """The recurrence h_l = b0 + W0 x + φ(b1 + W1 x), x = (h_{l-1}, Y h_{l-1}, ..., h_{l-K}, Y h_{l-K}).

    Y is the input in the unit ball: a ball's centre and radius are already part of the matrices.

    Attributes:
        matrices: W0 and W1 of each layer, (depth, 2, n, 2nK). An entry is off by at most `error` times
            that of `sizes`, the same sum of products over absolute values.
        biases: (depth, 2, n).
    """

    matrices: Tensor
    sizes: Tensor
    error: float
    biases: Tensor
    start: Tensor
    leak: float
    truncation: float

    def activation(self, z: Tensor) -> Tensor:
        return nn.functional.leaky_relu(z, self.leak)

    def run(self, Y: Tensor, observe: Callable[[Tensor], object] = lambda z: None) -> Tensor:
        """The output for Y (..., n, n). `observe` sees the argument of φ in each layer."""
        h = self.start.expand(Y.shape[:-1])
        x = h.new_zeros(*h.shape[:-1], self.matrices.shape[-1])
        for (W0, W1), (b0, b1) in zip(self.matrices, self.biases, strict=True):
            x = remember(x, h, (Y @ h[..., None])[..., 0])
            z = b1 + x @ W1.T
            observe(z)
            h = b0 + x @ W0.T + self.activation(z)
        return h.clamp(-self.truncation, self.truncation)


def remember(x: Tensor, state: Tensor, product: Tensor) -> Tensor:
    """x for the next layer: the newest state and its product with Y enter, and the oldest pair leaves."""
    return torch.cat([state, product, x], dim=-1)[..., : x.shape[-1]]


def ball_of(scope: Scope) -> tuple[Tensor, float]:
    """The centre (n, n) and the radius."""
    if scope.any_biases:
        raise ValueError("an ORNN's slope grows with its biases, so no bound holds for all of them")
    if scope.box or not scope.signature.is_plain:
        raise ValueError("an ORNN takes one real input, and is bounded on a ball and not on a box")
    if scope.ball is None:
        raise ValueError("an ORNN has a Lipschitz constant only on a ball")
    return scope.ball.center.view(scope.shape), scope.ball.radius


def checked_copy(model: ORNN) -> ORNN:
    """A frozen copy on the CPU, in the model's mode, after checking that nothing alters the recurrence."""
    _refuse_alterations(model)
    entries = 4 * model.depth * model.level * model.n**2
    if entries > MAX_ENTRIES:
        raise ValueError(f"this ORNN's matrices have {entries:,} entries, and the limit is {MAX_ENTRIES:,}")
    for name, values in (*model.named_parameters(), *model.named_buffers()):
        if values.is_complex():
            raise UnsupportedModel(f"{name} of this ORNN is complex; only real weights are covered")
        if not values.isfinite().all():
            raise ValueError(f"{name} of this ORNN holds NaN or infinite values")
    return cast(ORNN, float64_copy(model)[0])


def read(net: ORNN, centre: Tensor, radius: float) -> Coefficients:
    """The weights of Y -> net(`centre` + `radius`·Y), for a `checked_copy`."""
    fixed = net.fixed.matrices()
    factors = net.factors[list(net.sharing)]
    coefficients = Coefficients(
        matrices=_arranged(fixed + multiply_out(factors), centre, radius),
        sizes=_arranged(fixed.abs() + multiply_out(factors.abs()), centre.abs(), radius),
        error=slop(factors.shape[-2] + net.n),
        biases=net.biases[list(net.sharing)],
        start=net.h0,
        leak=float(net.leak),
        truncation=math.inf if net.truncation is None else float(net.truncation),
    )
    if not (0 <= coefficients.leak <= 1 and coefficients.truncation > 0):
        raise ValueError(
            f"leak {coefficients.leak} must lie in [0, 1], and truncation {net.truncation} above 0"
        )
    _compare(net, coefficients, centre, radius)
    return coefficients


def _arranged(matrices: Tensor, centre: Tensor, radius: float) -> Tensor:
    """(depth, K, 4, n, n) in the order A0, B0, A1, B1 as (depth, 2, n, 2nK), with the ball folded in."""
    A, B = matrices.unflatten(2, (2, 2)).unbind(3)
    return torch.cat([A + B @ centre, radius * B], dim=-1).permute(0, 2, 3, 1, 4).flatten(3)


def _refuse_alterations(model: ORNN) -> None:
    registry = nn.modules.module
    hooks = (
        model._forward_hooks,
        model._forward_pre_hooks,
        registry._global_forward_hooks,
        registry._global_forward_pre_hooks,
    )
    if any(hooks):
        raise UnsupportedModel("this ORNN has a forward hook, which may change its output: remove the hook")
    used = {"__call__", "_call_impl", "_wrapped_call_impl", "__getattr__", "__getattribute__"}
    used |= {name for name, member in vars(ORNN).items() if callable(member) or isinstance(member, property)}
    for name in sorted(used - _FREE_TO_OVERRIDE):
        if name in vars(model) or getattr(type(model), name) is not getattr(ORNN, name):
            raise UnsupportedModel(
                f"{type(model).__name__} replaces ORNN.{name}, so the bound for ORNNs may not apply to it"
            )


def _compare(net: ORNN, coefficients: Coefficients, centre: Tensor, radius: float) -> None:
    """Check the matrices against the network itself, on orthogonal inputs."""
    generator = torch.Generator().manual_seed(0)
    noise = torch.randn(TRIALS, net.n, net.n, dtype=torch.float64, generator=generator)
    Y = torch.linalg.qr(noise).Q
    X = centre + radius * Y
    states = net.states(X)
    if not states.isfinite().all():
        raise ValueError("this ORNN's states overflow float64 on the ball")
    difference = float((net(X) - coefficients.run(Y)).abs().max())
    if not difference <= TOLERANCE * float(states.abs().max() + coefficients.biases.abs().max()):
        hint = ": if they change between calls, call model.eval()" if net.training else ""
        raise UnsupportedModel(
            f"this ORNN's output differs by {difference:.3g} from what its weights give{hint}"
        )

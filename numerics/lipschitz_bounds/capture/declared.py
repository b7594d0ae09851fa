"""A linear operator of the user's, which is bounded by its declared norm and is never looked into."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import handle_torch_function, has_torch_function_unary
from torch.utils._pytree import tree_leaves

from numerics.lipschitz_bounds.capture.shadow import Tape, as_real
from numerics.lipschitz_bounds.capture.widening import Float64
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.operators import DECLARED_NOISE, Declared

Function = Callable[[Tensor], Tensor]
# A declaration is tried with this many steps of power iteration.
POWER_STEPS = 20


class DeclaredOperator(nn.Module):
    """A linear `operator` whose l2 norm you vouch for. A bound that rests on it says so in its guarantee.

    The certifier tries the declaration on a few inputs, and refuses one that they refute. With `adjoint`, the
    two may be written in any library, and steps such as x - A.adjoint(A(x)) get their exact constant.

    Args:
        operator: maps a batch of inputs to a batch of outputs, sample by sample.
        norm: an upper bound on its operator norm.
        adjoint: its adjoint, which the method of that name then applies.

    >>> import numerics
    >>> differences = DeclaredOperator(lambda x: x.diff(), norm=2)
    >>> bracket = numerics.lipschitz(differences, (100,), seconds=0)
    >>> round(bracket.upper, 9), bracket.certificate.metadata["declared"]
    (2.0, [['model (DeclaredOperator)', 2.0]])
    """

    def __init__(self, operator: Function, *, norm: float, adjoint: Function | None = None) -> None:
        super().__init__()
        if not 0 <= norm < math.inf:
            raise ValueError(f"norm must be finite and not negative, not {norm!r}")
        self.operator = operator
        self.transposed = adjoint
        self.norm = float(norm)

    def forward(self, x: Tensor) -> Tensor:
        return applied(x, self, False)

    def adjoint(self, y: Tensor) -> Tensor:
        """The adjoint that was given, applied to a batch."""
        if self.transposed is None:
            raise ValueError("this DeclaredOperator was given no adjoint")
        return applied(y, self, True)

    def extra_repr(self) -> str:
        return f"norm={self.norm}"


def applied(x: Tensor, declared: DeclaredOperator, is_adjoint: bool) -> Tensor:
    """One call, as the modes of capture see it."""
    if has_torch_function_unary(x):
        return handle_torch_function(applied, (x,), x, declared, is_adjoint)
    return called(x, declared, is_adjoint)


def called(x: Tensor, declared: DeclaredOperator, is_adjoint: bool) -> Tensor:
    """The call itself. It leaves `x` alone, and its result shares no memory."""
    result = _functions(declared, is_adjoint)[0](x.clone())
    return result.clone() if isinstance(result, Tensor) else result


def _functions(declared: DeclaredOperator, is_adjoint: bool) -> Any:
    pair = declared.operator, declared.transposed
    return pair[::-1] if is_adjoint else pair


def recorded(tape: Tape, x: Tensor, declared: DeclaredOperator, is_adjoint: bool) -> Tensor:
    """The result of the call, on the tape."""
    forward, backward = _functions(declared, is_adjoint)
    sealed = _Sealed(tape)
    result = _widened(forward, x.clone(), sealed)
    target, source = ((tuple(as_real(own).shape), own.is_complex()) for own in (result, x))
    back = backward and partial(_on_flat, backward, result.clone())
    linear = Declared(
        declared,
        is_adjoint,
        tape.name,
        declared.norm,
        (target, source),
        partial(_on_flat, forward, x.clone()),
        back,
        sealed.reads_others,
    )
    _check(linear)
    tape.write(result, tape.numbers_of(tape.affine(as_real(result).shape, [(linear, tape.read(x))])))
    return result


class _Sealed(Float64):
    """Refuses an operator that reaches the model's input other than through its argument.

    It notes whether the operator `reads_others` of the model's inputs, such as a mask.
    """

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self.tape = tape
        self.reads_others = False

    def inspect(self, func: Any, args: Any, kwargs: dict[str, Any]) -> None:
        operands = tree_leaves((args, kwargs))
        if any(map(self.tape.moves, operands)):
            raise Refusal("beside its argument, it uses a tensor that depends on the input")
        self.reads_others |= any(map(self.tape.depends, operands))


def _widened(function: Function, x: Tensor, mode: Float64 | None = None) -> Tensor:
    with mode or Float64():
        result = function(x)
    if not isinstance(result, Tensor) or not (result.is_floating_point() or result.is_complex()):
        raise Refusal("it must return one real or complex tensor")
    return result.to(torch.complex128 if result.is_complex() else torch.float64, copy=True).resolve_conj()


def _on_flat(function: Function, like: Tensor, flat: Tensor) -> Tensor:
    shaped = flat.reshape(as_real(like).shape).clone()
    return as_real(
        _widened(function, torch.view_as_complex(shaped) if like.is_complex() else shaped)
    ).flatten()


def _check(linear: Declared) -> None:
    """Refuse what a few calls refute: that it is linear, that the adjoint is its own, and the norm."""
    generator = torch.Generator().manual_seed(0)
    first, second = torch.randn(2, linear.shape[1], dtype=torch.float64, generator=generator)
    image = linear.forward(first)
    missed = linear.forward(first - 3 * second) - (image - 3 * linear.forward(second))
    if not missed.norm() <= DECLARED_NOISE * linear.bound * first.norm():
        raise Refusal("it is not linear, or its norm is far above the declared one")
    if linear.backward:
        other = torch.randn(linear.shape[0], dtype=torch.float64, generator=generator)
        missed = image @ other - first @ linear.backward(other)
        if not missed.abs() <= DECLARED_NOISE * linear.bound * max(first.norm(), other.norm()):
            raise Refusal("what was given as its adjoint is not its adjoint")
    for _ in range(POWER_STEPS):
        with torch.enable_grad():
            first = (first / first.norm()).requires_grad_()
            try:
                gain = linear(first[None]).norm()
                (first,) = torch.autograd.grad(gain, first)
            except RuntimeError as error:
                raise Refusal(f"autograd cannot follow it ({error}); give its adjoint too") from None
        if gain > linear.bound * (1 + DECLARED_NOISE):
            raise Refusal(
                f"its norm is at least {float(gain.detach()):.6g}, above the declared {linear.bound:.6g}"
            )
        if not first.any():
            return

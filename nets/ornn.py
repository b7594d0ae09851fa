"""Operator recurrent neural networks: Definitions 2.1, 2.2 and 3.1 of de Hoop, Lassas and Wong."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from nets import factors as factored
from nets.fixed import NAMES, FixedParts
from nets.operators import Dense, Operator
from nets.recurrence import Structure, by_layer, check_activation, unroll
from nets.routes import last_state
from nets.saving import Savable

_FACTOR_LENGTH = 0.7
"""Times terms^(-1/4): random rank-one terms add in quadrature, so a matrix's terms total about 1/2."""
_BIAS_LENGTH = 0.5
"""Of all the layers' biases together, beside an initial state of length 1."""


class ORNN(Savable):
    """The map X -> h_L, (*batch, n, n) -> (*batch, n), where

        h_l = b0 + A0 h_{l-1} + B0 X h_{l-1} + φ(b1 + A1 h_{l-1} + B1 X h_{l-1}).

    Each matrix is a fixed part plus `rank` learned rank-one terms. X is a tensor or a `nets.Operator`.

    Args:
        n: the width.
        depth: the number of layers L.
        rank: learned rank-one terms per matrix.
        level: K of Definition 2.2: a layer has such terms for each of h_{l-1}, ..., h_{l-K}.
        fixed: fixed parts by name ("A0", "B0", "A1", "B1"); a missing one is zero. Each is a number (that
            multiple of the identity) or a tensor (n, n), (depth, n, n) or (depth, level, n, n); only the last
            form reaches past h_{l-1}. The default {"A0": 1} is a residual network.
        h0: the initial state (n,); by default the constant unit vector.
        leak: the slope of φ on the negative axis, in [0, 1].
        learn_leak: train the slope. It stays in [0, 1] under any optimiser.
        shared: True for one set of learned weights in all layers, or each layer's set, as in (0, 1, 0, 1).
        truncation: m of (100): the output is clipped to [-m, m].
        device, dtype: of the weights.

    Attributes:
        factors: (sets, level, 4, 2, rank, n): A0, B0, A1, B1, then the left and right vectors.
        biases: (sets, 2, n): b0 and b1.
        sharing: for each layer, its index into the sets.

    >>> net = ORNN(8, depth=3, rank=2, fixed={"A0": 1, "B0": -0.1})
    >>> net(torch.randn(5, 8, 8)).shape
    torch.Size([5, 8])
    """

    factors: Tensor
    h0: Tensor

    def __init__(
        self,
        n: int,
        depth: int,
        rank: int = 4,
        *,
        level: int = 1,
        fixed: Mapping[str, Tensor | float] | None = None,
        h0: Tensor | None = None,
        leak: float = 0.0,
        learn_leak: bool = False,
        shared: bool | Sequence[int] = False,
        truncation: float | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        for name, value, least in (("n", n, 1), ("depth", depth, 1), ("rank", rank, 0), ("level", level, 1)):
            if not hasattr(value, "__index__") or value < least:
                raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
        check_activation(leak, truncation)
        self.n = n
        self.depth = depth
        self.rank = rank
        self.level = level
        self.truncation = truncation
        self.sharing = _sharing(shared, depth)
        sets = max(self.sharing) + 1
        self.biases = nn.Parameter(torch.zeros(sets, 2, n, device=device, dtype=dtype))
        factors = self.biases.new_zeros(sets, level, 4, 2, rank, n)
        if rank:
            self.factors = nn.Parameter(factors)
            self.reset_parameters()
        else:
            self.register_buffer("factors", factors)
        self.raw_leak = nn.Parameter(self.biases.new_tensor(leak)) if learn_leak else float(leak)
        start = self.biases.new_full((n,), n**-0.5) if h0 is None else _checked("h0", h0, (n,))
        self.register_buffer("h0", start.to(self.biases, copy=True))
        parts = {"A0": 1.0} if fixed is None else fixed
        self.fixed = FixedParts(parts, n=n, depth=depth, level=level, like=self.biases)

    @classmethod
    def from_matrices(
        cls,
        *,
        A0: Tensor | None = None,
        B0: Tensor | None = None,
        A1: Tensor | None = None,
        B1: Tensor | None = None,
        b0: Tensor | None = None,
        b1: Tensor | None = None,
        h0: Tensor | None = None,
        leak: float = 0.0,
        factors: Tensor | None = None,
        **options: Any,
    ) -> Self:
        """The network with copies of these fixed parts and biases, in their dtype. What is left out is zero.

        Matrices are (depth, n, n), or (depth, level, n, n) with [l, k] acting on the state k + 1 layers back.
        Biases are (depth, n) and h0 is (n,). `factors` (depth, level, 4, 2, rank, n) adds learned parts;
        `rank=` adds random ones. Other options go to the constructor.
        """
        given = zip(NAMES, (A0, B0, A1, B1), strict=True)
        parts = {name: torch.as_tensor(part) for name, part in given if part is not None}
        first = next(iter(parts.values()), None)
        if first is None or first.ndim not in (3, 4) or any(p.shape != first.shape for p in parts.values()):
            shapes = {name: tuple(part.shape) for name, part in parts.items()}
            raise ValueError(
                f"give matrices of one shape, (depth, n, n) or (depth, level, n, n); got {shapes}"
            )
        depth = len(first)
        n = first.shape[-1]
        if first.is_floating_point():
            options.setdefault("dtype", first.dtype)
        options.setdefault("device", first.device)
        options.setdefault("rank", 0 if factors is None else factors.shape[-2])
        level = first.shape[1] if first.ndim == 4 else 1
        start = torch.zeros(n) if h0 is None else h0
        net = cls(n, depth, level=level, fixed=parts, h0=start, leak=leak, **options)
        with torch.no_grad():
            for target, name, bias in zip(net.biases.unbind(1), ("b0", "b1"), (b0, b1), strict=True):
                target.copy_(torch.zeros(()) if bias is None else _checked(name, bias, target.shape))
            if factors is not None:
                net.factors.copy_(_checked("factors", factors, net.factors.shape))
        return net

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Draw weights well inside Θ, small enough that the states keep their size through the layers."""
        terms = self.depth * self.level * max(self.rank, 1)
        self.factors.copy_(_FACTOR_LENGTH * terms**-0.25 * _directions_like(self.factors))
        self.biases.copy_(_BIAS_LENGTH / self.depth * _directions_like(self.biases))

    def forward(self, X: Tensor | Operator) -> Tensor:
        output = last_state(self._operator(X), self.h0, self.factors, self.biases, self.structure())
        return output if self.truncation is None else output.clamp(-self.truncation, self.truncation)

    def states(self, X: Tensor | Operator) -> Tensor:
        """The hidden states h_0, ..., h_L before truncation, (depth + 1, *batch, n)."""
        operator = self._operator(X)
        start = self.h0.expand(operator.shape[:-1])
        return torch.stack(unroll(operator.product(), start, self.factors, self.biases, self.structure()))

    def _operator(self, X: Tensor | Operator) -> Operator:
        operator = X if isinstance(X, Operator) else Dense(X)
        if operator.shape[-1] != self.n:
            raise ValueError(f"this ORNN takes {self.n} x {self.n} operators, got shape {operator.shape}")
        if operator.dtype not in (None, self.biases.dtype) and not _autocast(self.biases.device.type):
            raise ValueError(
                f"X is {operator.dtype} but the weights are {self.biases.dtype}; convert one with .to()"
            )
        return operator

    def structure(self) -> Structure:
        """Everything that the recurrence needs besides h0, the factors and the biases."""
        return Structure(self.fixed.table, self.fixed.dense, self.sharing, self.leak)

    @property
    def leak(self) -> Tensor | float:
        """The slope of φ. A learned one is reflected at 0 and 1, where clipping would end its gradient."""
        if not isinstance(self.raw_leak, Tensor):
            return self.raw_leak
        folded = self.raw_leak.remainder(2)
        return torch.where(folded <= 1, folded, 2 - folded)

    def matrices(self, part: Literal["total", "fixed", "learned"] = "total") -> dict[str, Any]:
        """A0, B0, A1, B1, b0, b1, h0 and leak as `from_matrices` takes them; `part` selects the matrices."""
        if part not in ("total", "fixed", "learned"):
            raise ValueError(f"part must be 'total', 'fixed' or 'learned', got {part!r}")
        layers = list(self.sharing)
        matrices = self.fixed.matrices() if part == "fixed" else factored.multiply_out(self.factors[layers])
        if part == "total":
            matrices = matrices + self.fixed.matrices()
        b0, b1 = self.biases[layers].unbind(1)
        named = dict(zip(NAMES, matrices.squeeze(1).unbind(-3), strict=True))
        leak = self.leak
        return named | {
            "b0": b0,
            "b1": b1,
            "h0": self.h0,
            "leak": leak.item() if isinstance(leak, Tensor) else leak,
        }

    def penalties(self) -> Tensor:
        """R(θ^{l,i}) of (92), (depth, 2). Summing the last axis gives R(θ^l)."""
        by_matrix = factored.penalty(self.factors).sum(1)
        by_set = by_matrix.unflatten(-1, (2, 2)).sum(-1)
        return by_layer(by_set, self.sharing)

    def penalty(self) -> Tensor:
        """R(θ) of (92). Shared weights count once for every layer that uses them, as the bounds need."""
        return self.penalties().sum()

    def c0(self) -> Tensor:
        """The least c0 ≥ 1 that meets (33): per layer, the fixed parts' norms plus the biases' norms."""
        biases = torch.linalg.vector_norm(self.biases, dim=-1).sum(-1)[list(self.sharing)]
        return (self.fixed.norms().sum((1, 2)) + biases).max().clamp(min=1)

    def factor_norms(self) -> Tensor:
        """The length of every factor vector, (sets, level, 4, 2, rank)."""
        return torch.linalg.vector_norm(self.factors, dim=-1)

    def count_nonzero(self, tolerance: float = 0.0) -> int:
        """The number of factor vectors longer than `tolerance`; a shared one counts once."""
        return int((self.factor_norms() > tolerance).sum())

    def in_theta(self) -> bool:
        """Whether the weights lie in Θ of (106): no factor or bias is longer than 1, up to rounding."""
        limit = 1 + 4 * math.sqrt(self.n) * torch.finfo(self.biases.dtype).eps
        return all(bool((v.norm(dim=-1) <= limit).all()) for v in (self.factors, self.biases))

    def project_(self) -> Self:
        """Move the weights to the nearest point of Θ."""
        factored.project_(self.factors)
        factored.project_(self.biases)
        return self

    def shrink_(self, amount: float) -> Self:
        """Take a proximal step on amount·R. Unlike a gradient step, it makes vectors exactly zero."""
        for index, factors in enumerate(self.factors.detach()):
            factored.shrink_(factors, amount * self.sharing.count(index))
        return self

    def options(self) -> dict[str, Any]:
        """The constructor's, without the fixed parts and h0. A learned leak is among the weights too."""
        learns = isinstance(self.raw_leak, Tensor)
        return {
            **{name: int(getattr(self, name)) for name in ("n", "depth", "rank", "level")},
            "leak": 0.0 if learns else float(self.raw_leak),
            "learn_leak": learns,
            "shared": [int(index) for index in self.sharing],
            "truncation": None if self.truncation is None else float(self.truncation),
        }

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if hasattr(destination, "_metadata"):  # There the options add no key, and torch.save keeps them.
            destination._metadata[prefix[:-1]]["options"] = self.options()

    def _load_from_state_dict(self, state_dict: Any, prefix: str, local_metadata: Any, *rest: Any) -> None:
        own = self.options()
        saved = local_metadata.get("options", own)
        for name in ("leak", "shared", "truncation"):
            if saved[name] != own[name]:
                message = (
                    f"these weights are of an ORNN with {name}={saved[name]}, and this one has {own[name]}"
                )
                warnings.warn(f"{message}; ORNN.save and ORNN.load keep the options", stacklevel=2)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest)

    def extra_repr(self) -> str:
        return f"n={self.n}, depth={self.depth}, rank={self.rank}, level={self.level}"


def _sharing(shared: bool | Sequence[int], depth: int) -> tuple[int, ...]:
    if isinstance(shared, bool):
        return (0,) * depth if shared else tuple(range(depth))
    if len(shared) != depth or set(shared) != set(range(len(set(shared)))):
        raise ValueError(
            f"shared must give each of {depth} layers a set 0, 1, ..., skipping none; got {shared}"
        )
    return tuple(shared)


def _directions_like(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(torch.randn_like(vectors), dim=-1)


def _autocast(device: str) -> bool:
    return device != "meta" and torch.is_autocast_enabled(device)


def _checked(name: str, value: Tensor, shape: Sequence[int]) -> Tensor:
    value = value.detach() if isinstance(value, Tensor) else torch.as_tensor(value, dtype=torch.float64)
    if value.shape != tuple(shape):
        raise ValueError(f"{name} must have shape {tuple(shape)}, got {tuple(value.shape)}")
    return value

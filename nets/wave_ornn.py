"""A trainable network for the wave problem: one ORNN per window of sources, and a shallow head (125)."""

import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from nets.boundary_control import cutoff, krein_network, mirror
from nets.factors import multiply_out
from nets.mlp import MLP
from nets.operators import Dense, Operator
from nets.ornn import ORNN
from nets.recurrence import unroll
from nets.saving import Savable

_INITIAL_SCALE = 0.03
"""Shrinks the usual random factors, so that the untrained network is still the physical iteration."""
_LEAST_SLOWNESS = 0.05
"""Noise can make the volumes fall, and the logarithm of their slope must exist."""


def chebyshev_steps(count: int, low: float, high: float) -> list[float]:
    """Step sizes g with which v <- v + g(b - C v) converges fastest for every spectrum in [low, high]."""
    angles = [math.pi * (k + 0.5) / count for k in range(count)]
    return [2 / (high + low + (high - low) * math.cos(angle)) for angle in angles]


class Head(nn.Module):
    """A linear map plus an MLP of these `widths`. It starts as the identity, or as a block of it."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linear = nn.Linear(widths[0], widths[-1], bias=False)
        self.mlp = MLP(widths)
        nn.init.eye_(self.linear.weight)
        for parameter in self.mlp.linears[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) + self.mlp(x)


class WaveORNN(Savable):
    """Data X (*batch, n, n) on [0, 2T] -> the speed Z at the n/2 midpoints of [0, T] in travel time.

    The fixed parts are Chebyshev steps on the preconditioned control problem, so the untrained network
    solves it. All windows run together and share their learned low-rank parts. The head sees log Z as the
    volumes give it, and corrects it.

    Args:
        n: the even number of boxes.
        depth: layers, one step each.
        rank: learned rank-one terms per matrix.
        hidden: the width of the head.
        speeds: the least and greatest speed to expect. The iteration diverges from about their sum.

    >>> uniform_medium = 1.5 * torch.eye(8)
    >>> torch.allclose(WaveORNN(8, rank=0)(uniform_medium), torch.tensor(1.5), rtol=1e-3)
    True
    """

    windows: Tensor

    def __init__(
        self,
        n: int,
        depth: int = 8,
        rank: int = 2,
        *,
        hidden: int = 128,
        speeds: tuple[float, float] = (0.5, 2.0),
    ) -> None:
        super().__init__()
        if not 0 < speeds[0] <= speeds[1] < math.inf:
            raise ValueError(f"speeds must be a range (low, high) of positive numbers, got {speeds}")
        self.n = n
        half = mirror(n).shape[1]
        self.step_sizes = chebyshev_steps(depth, *speeds)
        steps = torch.tensor(self.step_sizes, dtype=torch.float64)[:, None, None] * torch.eye(half)
        self.core = ORNN(half, depth, rank, fixed={"A0": 1.0, "B0": steps}, h0=torch.zeros(half))
        with torch.no_grad():
            self.core.biases.zero_()
            self.core.factors *= _INITIAL_SCALE
        self.register_buffer("windows", torch.ones(half, half).tril().flip(1))
        self.head = Head([half, hidden, half])

    def controls(self, X: Tensor | Operator) -> Tensor:
        """The integrated sources v, (*batch, n/2, n/2), with one row for each window."""
        matrices = (X if isinstance(X, Operator) else Dense(X)).dense()
        if matrices.shape[-1] != self.n:
            raise ValueError(
                f"this network takes {self.n} x {self.n} data, got shape {tuple(matrices.shape)}"
            )
        half = self.n // 2
        core = self.core
        rows = matrices[..., :half, :] + matrices[..., half:, :].flip(-2)
        C = (rows[..., :half] + rows[..., half:].flip(-1)) / 2

        # The core reads the residual where a plain ORNN reads X h; `window` multiplies that out.
        def residual(v: Tensor) -> Tensor:
            return self.windows * (1 - v @ C.mT)

        return unroll(residual, core.h0.expand(C.shape), core.factors, core.biases, core.structure())[-1]

    def features(self, X: Tensor | Operator) -> Tensor:
        """log Z = -log V' before the head, (*batch, n/2)."""
        volumes = (self.windows * self.controls(X)).sum(-1)
        slowness = nn.functional.pad(volumes, (1, 0)).diff()
        return -slowness.clamp(min=_LEAST_SLOWNESS).log()

    def forward(self, X: Tensor | Operator) -> Tensor:
        return self.head(self.features(X)).exp()

    def options(self) -> dict[str, Any]:
        """The speeds count only through the step sizes."""
        sizes = {"n": self.n, "depth": self.core.depth, "rank": self.core.rank}
        sizes["hidden"] = len(self.head.mlp.linears[0].weight)
        return {name: int(size) for name, size in sizes.items()} | {
            "step_sizes": [*map(float, self.step_sizes)]
        }

    @classmethod
    def _from_options(cls, options: dict[str, Any]) -> Self:
        net = cls(**{name: value for name, value in options.items() if name != "step_sizes"})
        net.step_sizes = options["step_sizes"]
        return net

    def penalty(self) -> Tensor:
        """R of the learned parts, which is at least that of any one window's ORNN."""
        return self.core.penalty()

    @torch.no_grad()
    def window(self, window: int) -> ORNN:
        """A float64 copy of one window's network as a plain ORNN in X, whose output is E v."""
        physics = krein_network(self.n, window, step_sizes=self.step_sizes).matrices()
        Q = mirror(self.n) / math.sqrt(2)
        P = cutoff(self.n, window)
        factors = self.core.factors.cpu().to(torch.float64, copy=True)
        biases = self.core.biases.cpu().double()
        biases = biases + multiply_out(factors[:, 0, 1::2]) @ P.diagonal()
        factors[:, :, 1::2, 1] *= -P.diagonal()
        b0, b1 = (math.sqrt(2) * biases @ Q.T).unbind(1)
        physics.update(b0=physics["b0"] + b0, b1=b1)
        return ORNN.from_matrices(**physics, factors=factors @ Q.T)

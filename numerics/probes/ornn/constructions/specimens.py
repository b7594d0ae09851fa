"""Seeded or drawn inputs on which the constructions of `nets.constructions` are run."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
import torch
from hypothesis import strategies as st
from torch import Tensor

from nets import ORNN, StandardNetwork
from nets.fixed import NAMES
from numerics.probing import Case
from numerics.strategies.tensors import LARGEST_ENTRY, entries
from theory.claim import Claim


def distance(first: Tensor, second: Tensor) -> float:
    """The largest Euclidean distance between corresponding vectors (..., n)."""
    return (first - second).norm(dim=-1).max().item()


def compared(claim: Claim, wanted: Tensor, built: Tensor, wrong: Tensor, *, fault: str) -> Iterator[Case]:
    """The cases for a claim that a difference is zero: of the construction, and of one with the `fault`."""
    difference: sympy.Expr = claim.statement.lhs
    yield Case({difference: distance(built, wanted)}, "generated", only=claim)
    yield Case({difference: distance(wrong, wanted)}, only=claim, planted=fault)


def operator_norm(matrices: Tensor) -> Tensor:
    return torch.linalg.matrix_norm(matrices, 2)


def apply_polynomial(coefficients: Tensor, X: Tensor) -> Tensor:
    """Σ aⱼXʲ by matrix powers, as a reference for the networks."""
    return torch.stack([a * torch.linalg.matrix_power(X, j) for j, a in enumerate(coefficients)]).sum(0)


class Specimens:
    """Draws in float64.

    A small network whose weights and inputs are `quarters` runs without rounding, because every value along
    the way fits in 53 bits. Identities are therefore checked with no tolerance.
    """

    def __init__(self, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)

    def integer(self, least: int, most: int) -> int:
        return int(torch.randint(least, most + 1, (), generator=self.generator))

    def quarters(self, *shape: int) -> Tensor:
        """Multiples of 1/4 in [-1, 1]."""
        return torch.randint(-4, 5, shape, generator=self.generator).double() / 4

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, dtype=torch.float64)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, dtype=torch.float64)

    def unit_vector(self, n: int) -> Tensor:
        vector = self.normal(n)
        return torch.nn.functional.normalize(vector if vector.any() else vector + 1, dim=0)

    def orthogonal(self, count: int, n: int) -> Tensor:
        return torch.linalg.qr(self.normal(count, n, n)).Q

    def unit_ball(self, count: int, n: int) -> Tensor:
        """Matrices with ‖X‖ ≤ 1, a fifth of them on the boundary."""
        X = self.normal(count, n, n)
        norms = (1.25 * self.uniform(count)).clamp(max=1)
        return X * (norms / operator_norm(X).clamp(min=torch.finfo(X.dtype).eps))[:, None, None]

    def symmetric(self, eigenvalues: Tensor) -> Tensor:
        """(count, n) -> (count, n, n), with random eigenvectors."""
        basis = self.orthogonal(*eigenvalues.shape)
        return basis @ eigenvalues.diag_embed() @ basis.mT

    def network(
        self, n: int, depth: int, *, level: int = 1, leak: float = 0.0, truncation: float | None = None
    ) -> ORNN:
        """Every weight, bias and entry of h_0 is in `quarters`."""
        A0, B0, A1, B1 = self.quarters(len(NAMES), depth, level, n, n)
        b0, b1 = self.quarters(2, depth, n)
        h0 = self.quarters(n)
        return ORNN.from_matrices(
            A0=A0, B0=B0, A1=A1, B1=B1, b0=b0, b1=b1, h0=h0, leak=leak, truncation=truncation
        )

    def standard(
        self, widths: list[int], *, leak: float = 0.0, truncation: float | None = None
    ) -> StandardNetwork:
        """Every weight and bias is in `quarters`."""
        with torch.random.fork_rng(devices=[]):
            network = StandardNetwork(widths, leak=leak, truncation=truncation).double().requires_grad_(False)
        for parameter in network.parameters():
            parameter.copy_(self.quarters(*parameter.shape))
        return network


class Drawn(Specimens):
    """The same draws, made by Hypothesis, which can steer and shrink them. Its `repr` lists them in order."""

    def __init__(self, data: st.DataObject) -> None:
        self.data = data
        self.record: list[int | Tensor] = []

    def __repr__(self) -> str:
        return f"the draws {[drawn if isinstance(drawn, int) else drawn.tolist() for drawn in self.record]}"

    def integer(self, least: int, most: int) -> int:
        drawn = self.data.draw(st.integers(least, most))
        self.record.append(drawn)
        return drawn

    def quarters(self, *shape: int) -> Tensor:
        return self._recorded(self.data.draw(entries(*shape)) / LARGEST_ENTRY)

    def normal(self, *shape: int) -> Tensor:
        """Multiples of 1/2 in [-2, 2]."""
        return self._recorded(2 * self.data.draw(entries(*shape)) / LARGEST_ENTRY)

    def uniform(self, *shape: int) -> Tensor:
        """Multiples of 1/8 in [0, 1]."""
        return self._recorded((1 + self.data.draw(entries(*shape)) / LARGEST_ENTRY) / 2)

    def _recorded(self, drawn: Tensor) -> Tensor:
        self.record.append(drawn.clone())
        return drawn


DRAWS = st.builds(Drawn, st.data())


@dataclass(frozen=True)
class Blaschke:
    """q(z) = wˢ(a - w)/(1 - aw) with w = z/radius and |a| < 1. Its modulus is 1 on the circle of that radius.

    Such products are the extreme points among the functions bounded by 1 on the disc, so they strain the
    Taylor bounds most.
    """

    radius: float
    a: float
    s: int = 0

    def coefficient(self, j: int) -> float:
        if j < self.s:
            return 0.0
        if j == self.s:
            return self.a * self.radius**-j
        return (self.a**2 - 1) * self.a ** (j - self.s - 1) * self.radius**-j

    def coefficients(self, degree: int) -> Tensor:
        return torch.tensor([self.coefficient(j) for j in range(degree + 1)], dtype=torch.float64)

    def __call__(self, X: Tensor) -> Tensor:
        """q(X) in closed form, for matrices (..., n, n)."""
        W = X / self.radius
        one = torch.eye(X.shape[-1]).to(X)
        return torch.linalg.matrix_power(W, self.s) @ torch.linalg.solve(one - self.a * W, self.a * one - W)

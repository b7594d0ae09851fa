"""Theorem 2.3 and Remark 7: networks of width n for functions of all the entries of X."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from nets.constructions import entrywise_polynomial, one_hidden_layer
from numerics.exhibits import Exhibit, Table
from numerics.probes.ornn.constructions.specimens import Specimens, distance
from numerics.probing import Case, Run, study
from theory.papers.ornn.claims import universality as claims
from theory.papers.ornn.network_size import accuracy
from theory.papers.ornn.symbols import n

Target = Callable[[Tensor], Tensor]

TARGETS: dict[str, tuple[int, Target]] = {
    "sin 3x": (1, lambda X: (3 * X[:, 0]).sin()),
    "−|x − 1/2|": (1, lambda X: -(X[:, 0] - 0.5).abs()),
    "(I − X/4)⁻¹e₁": (2, lambda X: torch.linalg.inv(torch.eye(2) - X / 4)[..., 0]),
    "(det X, trace X)/4": (2, lambda X: torch.stack([X.det(), X[:, 0, 0] + X[:, 1, 1]], dim=-1) / 4),
}
NEURONS = [2**power for power in range(3, 11)]
KINKS_WITHIN = 0.8
"""A neuron's kink lies at most this far from zero, so that samples of the unit ball fall on both sides."""
RIDGE = 1e-4
"""Keeps the least squares well posed when neurons nearly coincide."""


def _neurons(a: Tensor, c: Tensor, X: Tensor) -> Tensor:
    """The activations in (62), (batch, M, n)."""
    return (torch.einsum("mpjk,bjk->bmp", a, X) + c).relu()


def _fit(draw: Specimens, width: int, target: Target, tolerance: float) -> tuple[Tensor, Tensor, Tensor]:
    """Random neurons and least squares, doubled until held-out inputs meet the tolerance, up to 1024."""
    X = draw.unit_ball(2000, width)
    held_out = draw.unit_ball(4000, width)
    for neurons in NEURONS:
        directions = torch.nn.functional.normalize(draw.normal(neurons, width**2), dim=-1)
        a = directions.view(neurons, 1, width, width).expand(-1, width, -1, -1)
        c = (2 * KINKS_WITHIN * draw.uniform(neurons, 1) - KINKS_WITHIN).expand(-1, width)
        features, unseen = (_neurons(a[:, :1], c[:, :1], inputs)[..., 0] for inputs in (X, held_out))
        b = torch.linalg.solve(features.T @ features + RIDGE * torch.eye(neurons), features.T @ target(X))
        if distance(unseen @ b, target(held_out)) <= tolerance:
            break
    return a, b, c


@study(claims.theorem_2_3)
def fitted_networks(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    rows: list[list[str | int | float]] = []
    for name, (width, target) in TARGETS.items():
        for wanted in run.size((0.25, 0.1), (0.25, 0.1, 0.04)):
            net = one_hidden_layer(*_fit(draw, width, target, wanted / 2))
            X = draw.unit_ball(500, width)
            error = distance(net(X), target(X))
            values = {claims.error: error, accuracy: wanted, claims.level: net.level, claims.width: net.n}
            yield Case({**values, n: width}, f"n = {width}", name)
            rows.append([name, width, wanted, net.depth, net.level, error])
    yield Table(
        "Networks of width n",
        ["function", "n", "ε", "depth", "level", "error (lower bound)"],
        rows,
        "Neurons are added until held-out matrices of the unit ball are within ε/2. The error is the largest "
        "over 500 further ones.",
    )


@study(claims.eq_65_repaired, claims.remark_7_subspace_repaired)
def converted_networks(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(8, 50)):
        width = draw.integer(1, 3)
        a = draw.quarters(2, 2, width, width, width)
        b, c = draw.quarters(2, 2, 2, width)
        X = draw.quarters(16, width, width)
        scales = 4 * draw.quarters(2, 1, 1)
        outputs = torch.stack([one_hidden_layer(*parts)(X) for parts in zip(a, b, c, strict=True)])
        formula = (b[0] * _neurons(a[0], c[0], X)).sum(1)
        yield Case({claims.difference: distance(outputs[0], formula)}, only=claims.eq_65_repaired)
        joined = one_hidden_layer(a.flatten(0, 1), (scales * b).flatten(0, 1), c.flatten(0, 1))
        difference = distance(joined(X), (scales * outputs).sum(0))
        yield Case({claims.difference: difference}, only=claims.remark_7_subspace_repaired)


@study(claims.theorem_2_3_polynomials)
def entrywise_polynomials(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(10, 60)):
        last = draw.integer(0, 2)
        monomials = [
            tuple((draw.integer(0, last), draw.integer(0, last)) for _ in range(j)) for j in range(5)
        ]
        vectors = draw.quarters(len(monomials), last + 1)
        X = draw.quarters(16, last + 1, last + 1)
        net = entrywise_polynomial(dict(zip(monomials, vectors, strict=True)))
        products = [[math.prod(x[j][k] for j, k in monomial) for monomial in monomials] for x in X.tolist()]
        difference = distance(net(X), X.new_tensor(products) @ vectors)
        yield Case({claims.difference: difference, claims.level: net.level}, "random polynomials of degree 4")


@study(claims.remark_7_repaired)
def smoothed_jumps(run: Run) -> Iterator[Case]:
    """sign(trace X) against a ramp of half-width ε²/4, made of two neurons and a constant one."""
    draw = Specimens(run.seed)
    for width in (1, 2):
        X = draw.unit_ball(run.size(5_000, 50_000), width)
        ones = torch.ones(3, width).double()
        signs = X.diagonal(dim1=1, dim2=2).sum(1, keepdim=True).sign()
        for wanted in (0.5, 0.2, 0.1):
            steep = 4 / wanted**2
            slopes = X.new_tensor([steep, steep, 0])[:, None] * ones
            b = X.new_tensor([1, -1, -1])[:, None] * ones
            c = X.new_tensor([1, -1, 1])[:, None] * ones
            net = one_hidden_layer(slopes[..., None, None] * torch.eye(width), b, c)
            root_mean_square = (net(X) - signs)[:, 0].square().mean().sqrt().item()
            values = {claims.distance: root_mean_square, accuracy: wanted}
            yield Case(values, "sign of the trace, over sampled matrices", f"n = {width}")

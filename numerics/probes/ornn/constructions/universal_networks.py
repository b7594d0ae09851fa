"""Theorem 2.3 and Remark 7: networks of width n for functions of all the entries of X."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from nets import ORNN
from nets.constructions import entrywise_polynomial, one_hidden_layer
from nets.constructions.rewriting import weights_by_lag
from nets.fixed import NAMES
from numerics.exhibits import Exhibit, Table
from numerics.probes.ornn.constructions.specimens import DRAWS, Drawn, Specimens, compared, distance
from numerics.probing import Case, Run, probe, study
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
_JUMP_GRID = 1000  # points, of which 15 lie on the steepest ramp
_OUTSIDE = 1.25  # the largest coefficient before scaling: outside the bounded set, and few copies suffice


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
        for wanted in run.size((0.25,), (0.25, 0.1, 0.04)):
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


@probe(claims.theorem_2_3, over=DRAWS, examples=(6, 60))
def interpolating_networks(draw: Drawn) -> Iterator[Case]:
    """sin(ω uᵀXv), interpolated linearly at steps h. ε = ω²h²/8 is known before the network is built."""
    width = draw.integer(1, 2)
    frequency = draw.integer(1, 3)
    pieces = draw.integer(3, 8)
    direction = torch.outer(draw.unit_vector(width), draw.unit_vector(width))
    knots = torch.linspace(-1, 1, pieces + 1, dtype=torch.float64)
    heights = (frequency * knots).sin()
    slopes = heights.diff() / knots.diff()
    # A neuron at each knot adds the change of slope there, and a constant one the first height.
    a = torch.cat([direction.expand(pieces, width, -1, -1), direction.new_zeros(1, width, width, width)])
    b = torch.cat([slopes.diff(prepend=slopes.new_zeros(1)), heights[:1]])[:, None] * torch.eye(width)[0]
    c = torch.cat([-knots[:-1], knots.new_ones(1)])[:, None].expand(-1, width)
    X = torch.cat([draw.unit_ball(4, width), (knots[:-1] + knots.diff() / 2)[:, None, None] * direction])
    target = (frequency * (X * direction).sum((1, 2))).sin()[:, None] * torch.eye(width)[0]
    for neurons, fault in ((slice(None), ""), (slice(-1), "a network without its constant neuron")):
        net = one_hidden_layer(a[neurons], b[neurons], c[neurons])
        values = {claims.error: distance(net(X), target), accuracy: (2 * frequency / pieces) ** 2 / 8}
        yield Case(
            values | {claims.level: net.level, claims.width: net.n, n: width}, "generated", planted=fault
        )


@probe(claims.eq_65_repaired, claims.remark_7_subspace_repaired, over=DRAWS, examples=(5, 50))
def converted_networks(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 3)
    a = draw.quarters(2, 2, width, width, width)
    b, c = draw.quarters(2, 2, 2, width)
    X = draw.quarters(4, width, width)
    scales = 2 * draw.quarters(2, 1, 1)
    outputs = torch.stack([one_hidden_layer(*parts)(X) for parts in zip(a, b, c, strict=True)])
    formula = (b[0] * _neurons(a[0], c[0], X)).sum(1)
    unbiased = one_hidden_layer(a[0], b[0], 0 * c[0])(X)
    yield from compared(
        claims.eq_65_repaired, formula, outputs[0], unbiased, fault="a network without biases"
    )
    joined = one_hidden_layer(a.flatten(0, 1), (scales * b).flatten(0, 1), c.flatten(0, 1))
    wanted = (scales * outputs).sum(0)
    fault = "a sum without its scalars"
    yield from compared(claims.remark_7_subspace_repaired, wanted, joined(X), outputs.sum(0), fault=fault)


def _all_learned(net: ORNN) -> ORNN:
    """The same network without fixed matrices: each is the sum of its columns times the unit vectors."""
    weights = weights_by_lag(net)
    matrices = torch.stack([weights.pop(name) for name in NAMES], dim=2)
    factors = torch.stack([matrices.mT, torch.eye(net.n).double().expand_as(matrices)], dim=3)
    return ORNN.from_matrices(A0=0 * matrices[:, :, 0], factors=factors, **weights)


@probe(claims.remark_7_bounded, over=DRAWS, examples=(5, 50))
def bounded_networks(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 2)
    neurons = draw.integer(1, 2)
    a = _OUTSIDE * draw.quarters(neurons, width, width, width)
    b, c = _OUTSIDE * draw.quarters(2, neurons, width)
    X = draw.quarters(4, width, width)
    wanted = (b * _neurons(a, c, X)).sum(1)
    longest = max(a.norm(dim=1).max(), b.abs().max(), c.norm(dim=1).max())
    needed = max(1, math.ceil(longest))
    for divisor, fault in ((needed, ""), (1, "a network that is not scaled")):
        copies = (torch.cat([part / divisor] * divisor**2) for part in (a, b, c))
        net = _all_learned(one_hidden_layer(*copies))
        values = {
            claims.difference: distance(net(X), wanted),
            claims.largest: max(net.factor_norms().max(), net.biases.norm(dim=-1).max()).item(),
        }
        yield Case(values | {claims.level: net.level, n: width}, "generated", planted=fault)


@probe(claims.theorem_2_3_polynomials, over=DRAWS, examples=(6, 60))
def entrywise_polynomials(draw: Drawn) -> Iterator[Case]:
    last = draw.integer(0, 2)
    degrees = range(draw.integer(1, 4) + 1)
    monomials = [tuple((draw.integer(0, last), draw.integer(0, last)) for _ in range(j)) for j in degrees]
    vectors = draw.quarters(len(monomials), last + 1)
    X = draw.quarters(4, last + 1, last + 1)
    products = [[math.prod(x[j][k] for j, k in monomial) for monomial in monomials] for x in X.tolist()]
    terms = list(zip(monomials, vectors, strict=True))
    for kept, fault in ((terms, ""), (terms[:-1], "a network without the last monomial")):
        net = entrywise_polynomial(dict(kept))
        difference = distance(net(X), X.new_tensor(products) @ vectors)
        yield Case({claims.difference: difference, claims.level: net.level}, "generated", planted=fault)


@probe(claims.remark_7_repaired, over=DRAWS, examples=(5, 60))
def smoothed_jumps(draw: Drawn) -> Iterator[Case]:
    """sign(trace X - t) against a ramp of half-width ε², made of two neurons and a constant one.

    X is xI/n, with x on a fine grid in [-1, 1]. The mean square error is then about ε²/3.
    """
    width = draw.integer(1, 2)
    wanted = 1 / draw.integer(2, 8)
    jump = draw.quarters(1).item() / 2
    traces = torch.linspace(-1, 1, _JUMP_GRID, dtype=torch.float64)[:, None]
    X = traces[..., None] * torch.eye(width) / width
    ones = X.new_ones(3, width)
    b = X.new_tensor([1, -1, -1])[:, None] * ones
    for steep, fault in ((wanted**-2, ""), (1 / wanted, "a ramp of half-width ε")):
        slopes = X.new_tensor([steep, steep, 0])[:, None] * ones
        c = X.new_tensor([1, -1, 1])[:, None] - jump * slopes
        net = one_hidden_layer(slopes[..., None, None] * torch.eye(width), b, c)
        root_mean_square = (net(X) - (traces - jump).sign())[:, 0].square().mean().sqrt().item()
        yield Case({claims.distance: root_mean_square, accuracy: wanted}, "generated", planted=fault)

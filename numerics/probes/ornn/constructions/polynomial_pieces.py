"""Theorem 2.4: extract the polynomial of a region, count regions, and draw them."""

from collections.abc import Iterator, Sequence

import sympy
import torch
from torch import Tensor

from nets import ORNN
from nets.constructions import activation_pattern, freeze, tent
from numerics.exhibits import Exhibit, Picture, Table
from numerics.probes.ornn.constructions.specimens import DRAWS, Drawn, Specimens, compared
from numerics.probing import Case, Run, probe, study
from numerics.regions import polynomial_at, slice_regions
from theory.claim import Values
from theory.papers.ornn.claims import expressivity as claims
from theory.papers.ornn.symbols import L, n


def _rationals(tensor: Tensor) -> list[sympy.Rational]:
    return [sympy.Rational(number) for number in tensor.flatten().tolist()]


def _one_region(net: ORNN, X: Tensor) -> Tensor:
    """The largest set of the inputs that share an activation pattern."""
    _, labels = activation_pattern(net, X).flatten(1).unique(dim=0, return_inverse=True)
    return X[labels == labels.mode().values]


def _slices(draw: Specimens, depths: Sequence[int], resolution: int) -> Picture:
    """The first layers of one random network, on the plane of symmetric 2 x 2 matrices without trace."""
    sizes = torch.tensor([0.3, 0.5, 0.5, 1.0])  # B1 is the largest, since it makes the boundaries bend
    weights = draw.normal(4, max(depths), 2, 2) * sizes[:, None, None, None]
    biases = 0.3 * draw.normal(2, max(depths), 2)
    h0 = draw.unit_vector(2)
    across, up = h0.new_tensor([[[1, 0], [0, -1]], [[0, 1], [1, 0]]])
    images = []
    for depth in depths:
        A0, B0, A1, B1 = weights[:, :depth]
        b0, b1 = biases[:, :depth]
        net = ORNN.from_matrices(A0=A0, B0=B0, A1=A1, B1=B1, b0=b0, b1=b1, h0=h0)
        labels = slice_regions(net, 0 * up, across, up, resolution=resolution)
        images.append((f"depth {depth}: {labels.max() + 1} patterns", labels))
    return Picture(
        "Regions of a random network of width 2",
        images,
        columns=len(depths),
        regions=True,
        extent=(-1, 1, -1, 1),
        axes=("x₁₁ = −x₂₂", "x₁₂ = x₂₁"),
        caption="Each colour is one pattern of signs, and colours repeat. The first layer cuts along "
        "straight lines, and layer ℓ along curves of degree up to ℓ. The counts are lower bounds, taken on a "
        "grid.",
    )


@probe(claims.theorem_2_4_repaired, claims.eq_90_repaired, over=DRAWS, examples=(8, 80))
def polynomial_pieces(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 2)
    depth = draw.integer(1, 4)
    net = draw.network(width, depth, level=draw.integer(1, 2), leak=draw.integer(0, 2) / 4)
    # Many inputs are needed for two different ones to share a region, so they come from a seed.
    X = _one_region(net, Specimens(draw.integer(0, 99)).quarters(200, width, width))
    polynomials = polynomial_at(net, X[0])
    degree = max(0, *(p.total_degree() for p in polynomials))  # that of the zero polynomial is -oo
    for at, fault in ((X[-1], ""), (-X[-1], "a polynomial with -X for X")):
        outputs = zip(polynomials, _rationals(net(X[-1])), strict=True)
        difference = max(abs(p(*_rationals(at)) - output) for p, output in outputs)
        values = {claims.difference: difference, claims.degree: degree, L: depth}
        yield Case(values, "generated", only=claims.theorem_2_4_repaired, planted=fault)
    pattern = activation_pattern(net, X[0])
    frozen = [freeze(net, each)(X) for each in (pattern, ~pattern)]
    yield from compared(claims.eq_90_repaired, net(X), *frozen, fault="the opposite pattern of signs")


@study(claims.theorem_2_4_repaired)
def drawn_regions(run: Run) -> Iterator[Exhibit]:
    yield _slices(Specimens(run.seed), (1, 3, 8), run.size(200, 400))


def _tent_pieces(width: int, depth: int) -> int:
    """Distinct affine pieces over a grid of first columns in the unit cube, by slope and offset."""
    net = tent(width, depth)
    centres = (torch.arange(2 ** (depth + 1)).double() + 0.5) / 2 ** (depth + 1)
    columns = torch.cartesian_prod(*[centres] * width).reshape(-1, width).requires_grad_()
    outputs = net(torch.nn.functional.pad(columns[..., None], (0, width - 1)))
    (slopes,) = torch.autograd.grad(outputs.sum(), columns)
    offsets = outputs.detach() - slopes * columns.detach()
    return len(torch.cat([slopes, offsets], dim=1).unique(dim=0))


@probe(claims.theorem_2_4_regions, claims.theorem_2_4_part_2, over=DRAWS, examples=(6, 12))
def tent_networks(draw: Drawn) -> Values:
    width = draw.integer(1, 3)
    depth = draw.integer(1, 6 // width)
    return {n: width, L: depth, claims.regions: _tent_pieces(width, depth)}


@study(claims.theorem_2_4_regions)
def counted_regions(run: Run) -> Iterator[Case | Exhibit]:
    rows: list[list[int | float]] = []
    for width, depth in [(1, 1), (1, 6), (2, 2), (2, 4), (3, 3), *run.size([], [(2, 6), (4, 3)])]:
        values = {n: width, L: depth, claims.regions: _tent_pieces(width, depth)}
        yield Case(values, "tent networks", f"n = {width}, depth {depth}")
        rows.append([*values.values(), float(claims.theorem_2_4_regions.statement.lhs.subs(values))])
    header = ["n", "depth", "pieces found (lower bound)", "claimed"]
    yield Table("Regions of the tent network", header, rows, "Every neuron doubles the number of pieces.")

"""Theorem 2.4: extract the polynomial of a region, count regions, and draw them."""

from collections.abc import Iterator, Sequence

import sympy
import torch
from torch import Tensor

from nets import ORNN
from nets.constructions import activation_pattern, freeze, tent
from numerics.exhibits import Exhibit, Picture, Table
from numerics.probes.ornn.constructions.specimens import Specimens, distance
from numerics.probing import Case, Run, study
from numerics.regions import polynomial_at, slice_regions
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


@study(claims.theorem_2_4_repaired, claims.eq_90_repaired)
def polynomial_pieces(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    for _ in range(run.size(10, 60)):
        width = draw.integer(1, 2)
        depth = draw.integer(1, 4)
        level = draw.integer(1, 2)
        net = draw.network(width, depth, level=level, leak=draw.integer(0, 2) / 4)
        X = _one_region(net, draw.quarters(200, width, width))
        polynomials = polynomial_at(net, X[0])
        label = f"n = {width}, depth {depth}, level {level}"
        outputs = zip(polynomials, _rationals(net(X[-1])), strict=True)
        values = {
            claims.difference: max(abs(p(*_rationals(X[-1])) - output) for p, output in outputs),
            claims.degree: max(p.total_degree() for p in polynomials),
        }
        yield Case({**values, L: depth}, "random networks", label, claims.theorem_2_4_repaired)
        frozen = freeze(net, activation_pattern(net, X[0]))
        difference = distance(net(X), frozen(X))
        yield Case({claims.difference: difference}, "random networks", label, claims.eq_90_repaired)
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


@study(claims.theorem_2_4_regions)
def counted_regions(run: Run) -> Iterator[Case | Exhibit]:
    rows: list[list[int | float]] = []
    for width, depth in [(1, 1), (1, 6), (2, 2), (2, 4), (3, 3), *run.size([], [(2, 6), (4, 3)])]:
        values = {n: width, L: depth, claims.regions: _tent_pieces(width, depth)}
        yield Case(values, "tent networks", f"n = {width}, depth {depth}")
        rows.append([*values.values(), float(claims.theorem_2_4_regions.statement.lhs.subs(values))])
    header = ["n", "depth", "pieces found (lower bound)", "claimed"]
    yield Table("Regions of the tent network", header, rows, "Every neuron doubles the number of pieces.")

"""Yarotsky's ReLU approximation of a smooth function on a ball, with explicit constants.

g is replaced by Σ_c hat_c(y)·T_c(y), over the nodes c of a grid with spacing h, where T_c is the Taylor
polynomial of degree k - 1. With G the Cᵏ norm, that costs at most G(nh)ᵏ/k!. Each term has at most
d = n + k - 1 factors in [-1, 1], and a sawtooth of s layers multiplies two such factors within 4⁻ˢ. The
product is exactly zero when a factor is, so only 2ⁿ nodes count at any y, and the products cost at most
2ⁿ·G·e^(nh)·(d - 1)·4⁻ˢ. Each of the two errors gets half of the accuracy.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from nets.constructions.circuit import Circuit
from nets.constructions.signals import Signal, magnitude, negated_tent, relu, stack

Function = Callable[[Tensor], Tensor]

MAX_PRODUCTS = 2**18
"""Products side by side. At the limit a network takes a few GiB."""


def add_product(
    circuit: Circuit, x: Signal, y: Signal, carried: list[Signal], layers: int
) -> tuple[Signal, list[Signal]]:
    """Append layers that give x·y entrywise within 4^-layers, for entries in [-1, 1], and keep `carried`.

    xy = p² - q² with p, q = |x ± y|/2, and on [0, 1], u² = u - Σ_j tentʲ(u)/4ʲ.
    """
    p: Signal
    q: Signal
    p, q, *kept = circuit.side_by_side(magnitude(0.5 * (x + y)), magnitude(0.5 * (x - y)), *carried)
    product = p - q
    for step in range(1, layers):
        minus_p, minus_q, so_far, *kept = circuit.side_by_side(
            negated_tent(p), negated_tent(q), product, *kept
        )
        p = -minus_p
        q = -minus_q
        product = so_far - 4.0**-step * (p - q)
    return product, list(kept)


def add_smooth(
    circuit: Circuit, y: Signal, g: Function, *, order: int, norm: float, accuracy: float, radius: float
) -> Signal:
    """Append layers that give g(y) within `accuracy` wherever ‖y‖ ≤ radius.

    `norm` bounds the partial derivatives up to `order` on the ball of radius `radius` + 1/2, outside which g
    is not evaluated.
    """
    n = len(y)
    spacing = min(0.5, (accuracy * math.factorial(order) / (2 * norm)) ** (1 / order)) / n
    amplification = 2**n * norm * math.exp(n * spacing) * max(1, n + order - 2)
    layers = max(1, math.ceil(math.log(2 * amplification / accuracy, 4)))
    ticks, nodes = _grid(n, radius / spacing, monomials=math.comb(n + order - 2, order - 1))
    centres = spacing * ticks[nodes]
    units = (nodes + len(ticks) * torch.arange(n, device="cpu")).T
    hats, offsets = _add_local_coordinates(circuit, 1 / spacing * y, ticks)

    weight = hats[units[0]]
    for axis in range(1, n):
        weight, (hats, offsets) = add_product(circuit, weight, hats[units[axis]], [hats, offsets], layers)
    terms: dict[tuple[int, ...], Signal] = {(): weight}
    total = _taylor_weights(g, centres, (), spacing) @ weight
    for degree in range(1, order):
        monomials = list(itertools.combinations_with_replacement(range(n), degree))
        lower = stack([terms[axes[:-1]] for axes in monomials])
        factor = stack([offsets[units[axes[-1]]] for axes in monomials])
        product, (offsets, total) = add_product(circuit, lower, factor, [offsets, total], layers)
        terms = {axes: product[i * len(nodes) : (i + 1) * len(nodes)] for i, axes in enumerate(monomials)}
        total = sum((_taylor_weights(g, centres, axes, spacing) @ terms[axes] for axes in monomials), total)
    return total


def _grid(n: int, radius: float, monomials: int) -> tuple[Tensor, Tensor]:
    """The integers along one axis, and as indices into them the nodes (count, n) whose hats meet the ball."""
    reach = math.ceil(radius)
    if (2 * reach + 1) ** n * monomials > MAX_PRODUCTS:
        raise ValueError(
            f"a grid of {2 * reach + 1}^{n} nodes with {monomials} monomials each is above the limit of "
            f"{MAX_PRODUCTS} products; ask for less accuracy, or give a higher order of smoothness"
        )
    ticks = torch.arange(-reach, reach + 1, dtype=torch.float64, device="cpu")
    nodes = torch.cartesian_prod(*[torch.arange(len(ticks), device="cpu")] * n).reshape(-1, n)
    return ticks, nodes[(ticks[nodes].abs() - 1).relu().norm(dim=1) < radius]


def _add_local_coordinates(circuit: Circuit, y: Signal, ticks: Tensor) -> tuple[Signal, Signal]:
    """Two layers for relu(1 - |u|) and u clipped to [-1, 1], where u = y_axis - tick; axis by axis."""
    axes = torch.arange(len(y), device="cpu").repeat_interleave(len(ticks))
    u = y[axes] - ticks.repeat(len(y))
    distance, ramp = circuit.side_by_side(magnitude(u), relu(u + 1))
    hats, negated = circuit.side_by_side(relu(-distance + 1), relu(ramp - 2) - ramp + 1)
    return hats, -negated


def _taylor_weights(g: Function, centres: Tensor, axes: tuple[int, ...], spacing: float) -> Tensor:
    """D^α g(c)·h^|α|/α! for the multi-index α that counts `axes`: (outputs, nodes)."""
    values = _partial(g, centres, axes).detach()
    if values.ndim != 2 or len(values) != len(centres):
        raise ValueError(
            f"g must map points {tuple(centres.shape)} to (points, m), got {tuple(values.shape)}"
        )
    if not values.isfinite().all():
        raise ValueError("g or one of its derivatives is not finite on the ball of radius 2")
    repeats = math.prod(map(math.factorial, Counter(axes).values()))
    return values.T.to(centres) * spacing ** len(axes) / repeats


def _partial(g: Function, points: Tensor, axes: tuple[int, ...]) -> Tensor:
    if not axes:
        return g(points)
    direction = torch.zeros_like(points)
    direction[:, axes[0]] = 1
    _, derivative = torch.autograd.functional.jvp(
        lambda at: _partial(g, at, axes[1:]), points, direction, create_graph=True
    )
    return derivative

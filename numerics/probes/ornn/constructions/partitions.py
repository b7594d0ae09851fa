"""Theorem 2.4, part 1: the regions (84) in exact arithmetic, and the matrices that they hold."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy.polys.rings import PolyElement
from torch import Tensor

from nets import ORNN
from numerics.probes.ornn.constructions.specimens import DRAWS, Drawn, Specimens
from numerics.probing import Case, probe
from theory.papers.ornn.claims import expressivity as claims

_MOST_NEURONS = 4  # each doubles the number of regions


class Region(NamedTuple):
    """Where all the `positive` polynomials in the entries of X are so. There the network has this `state`."""

    positive: tuple[PolyElement, ...]
    state: np.ndarray


def regions(net: ORNN, *, cut_at_zero: bool = False) -> list[Region]:
    """Those of a basic network, empty ones included. `cut_at_zero` is a fault: a zero polynomial cuts too."""
    ring, *entries = sympy.ring(f"x:{net.n**2}", sympy.QQ)
    X = np.fromiter(entries, object).reshape(net.n, net.n)
    rational = np.frompyfunc(lambda number: ring(sympy.Rational(number)), 1, 1)
    weights = {
        name: rational(part.numpy(force=True) if isinstance(part, Tensor) else part)
        for name, part in net.matrices().items()
    }

    def refined(region: Region, layer: int) -> Iterator[Region]:
        h = region.state
        linear, arguments = (
            weights[f"b{i}"][layer] + weights[f"A{i}"][layer] @ h + weights[f"B{i}"][layer] @ X @ h
            for i in (0, 1)
        )
        sides = [(1, -1) if argument or cut_at_zero else (0,) for argument in arguments]
        for signs in product(*sides):
            cuts = [sign * argument for sign, argument in zip(signs, arguments, strict=True) if sign]
            slopes = np.fromiter((ring.one if sign > 0 else weights["leak"] for sign in signs), object)
            yield Region((*region.positive, *cuts), linear + slopes * arguments)

    found = [Region((), weights["h0"])]
    for layer in range(net.depth):
        found = [part for region in found for part in refined(region, layer)]
    return found


def holding(found: Sequence[Region], X: Tensor, direction: Tensor) -> int:
    """How many of the regions hold X + t·direction for all small t > 0."""
    ring, t = sympy.ring("t", sympy.QQ)
    ends = zip(X.flatten().tolist(), direction.flatten().tolist(), strict=True)
    line = [ring(sympy.Rational(start)) + t * sympy.Rational(step) for start, step in ends]

    def is_positive(polynomial: PolyElement) -> bool:
        along: Any = ring.zero
        for powers, term in polynomial.terms():
            for entry, power in zip(line, powers, strict=True):
                term = term * entry**power if power else term
            along += term
        return bool(along) and along[min(along)] > 0  # the lowest power of t decides

    positive = {each for each in {cut for region in found for cut in region.positive} if is_positive(each)}
    return sum(positive.issuperset(region.positive) for region in found)


@probe(claims.theorem_2_4_part_1, over=DRAWS, examples=(10, 80))
def partitions(draw: Drawn) -> Iterator[Case]:
    """The first neuron's bias puts X on its boundary. In half of the networks the last neuron is dead."""
    width = draw.integer(1, 2)
    depth = draw.integer(1, _MOST_NEURONS // width)
    weights = draw.network(width, depth, leak=draw.integer(0, 2) / 4).requires_grad_(False).matrices()
    X = draw.quarters(width, width)
    weights["b1"][0, 0] = -((weights["A1"][0] + weights["B1"][0] @ X) @ weights["h0"])[0]
    if not draw.integer(0, 1):
        for name in ("A1", "B1", "b1"):
            weights[name][-1, -1] = 0
    net = ORNN.from_matrices(**weights)
    # Almost every line leaves the zeros of a nonzero polynomial, so the direction comes from a seed.
    direction = Specimens(draw.integer(0, 99)).normal(width, width)
    for fault in ("", "regions that are also cut where a polynomial is zero"):
        found = regions(net, cut_at_zero=bool(fault))
        near = holding(found, X, direction)
        for holders in (holding(found, X, 0 * direction), near):
            yield Case({claims.holders: holders, claims.neighbours: near}, "generated", planted=fault)

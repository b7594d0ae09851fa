"""Where a stack is cut into pieces, and which span each piece gets."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

from numerics.lipschitz_bounds.upper.layers import Layer
from numerics.lipschitz_bounds.upper.pieces import Piece
from numerics.lipschitz_bounds.upper.stacks import Stack

# Layers are joined only if their span can be this for each position of reach.
LEAST_SPAN = 6
# Beyond the allowed work, they are still joined if that takes at most this multiple of their work apart.
JOINING_FACTOR = 1.5
# A cheap piece is proved with up to this multiple of the wanted span, in this share of the allowed work.
MAX_STRETCH = 4
STRETCH_SHARE = 0.04


class Part(NamedTuple):
    """A piece, and the numbers of its layers."""

    numbers: slice
    piece: Piece


def reach_of(layers: Sequence[Layer]) -> int:
    """At least 1."""
    return max(1, *(max(layer.reaches) for layer in layers))


def parts_of(stack: Stack, span: int, flops: float) -> list[Part]:
    """Pieces with about `span` for each position of reach, whose proofs take about `flops` for each layer.

    A cut loses more than a short span does, so the pieces grow first.
    """
    parts = []
    start = 0
    while start < len(stack.layers):
        stop = start + 1
        while stop < len(stack.layers) and _can_be_joined(stack, slice(start, stop + 1), flops):
            stop += 1
        numbers = slice(start, stop)
        parts.append(Part(numbers, _longest(stack, numbers, span, flops)))
        start = stop
    return parts


def _can_be_joined(stack: Stack, numbers: slice, allowed: float) -> bool:
    each = range(numbers.start, numbers.stop)
    flops = _least_flops(stack, numbers)
    if flops <= allowed * len(each):
        return True
    return flops < JOINING_FACTOR * sum(_least_flops(stack, slice(number, number + 1)) for number in each)


def _least_flops(stack: Stack, numbers: slice) -> float:
    return stack.piece(numbers, LEAST_SPAN * reach_of(stack.layers[numbers])).flops()


def _longest(stack: Stack, numbers: slice, wanted: int, allowed: float) -> Piece:
    layers = stack.layers[numbers]
    reach = reach_of(layers)

    def is_too_long(span: int) -> bool:
        flops = stack.piece(numbers, span).flops() / len(layers)
        if span <= LEAST_SPAN * reach:
            return math.isinf(flops)
        return flops > (allowed if span <= wanted * reach else STRETCH_SHARE * allowed)

    spans = range(reach + 1, MAX_STRETCH * wanted * reach + 1)
    fitting = bisect.bisect_left(spans, True, key=is_too_long)
    if not fitting:
        raise ValueError("a layer is too wide")
    return stack.piece(numbers, spans[fitting - 1])

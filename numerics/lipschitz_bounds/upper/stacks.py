"""Layers with reflected or replicated borders, at a fixed size or at every size.

The `layers` are cut into `pieces`. With weights W_0 = I before the first and W_L = G_L, the last gains, after
the last, the Lipschitz constant is at most the product of the pieces' bounds: at a cut, the slopes are at
most their gains in size. The weights between depend on the channel, and near a border on the position, so
that a layer can pay for what the next one copies.
"""

import itertools
import math
from collections.abc import Generator, Sequence

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import slop, times
from numerics.lipschitz_bounds.upper.images import Step
from numerics.lipschitz_bounds.upper.layers import layers_of
from numerics.lipschitz_bounds.upper.miniatures import Ruler
from numerics.lipschitz_bounds.upper.pieces import Piece, Scales

STACK = "stack"
# Weights lie within this factor of 1. Gains are at least `FLOOR` in size, so two of each cannot underflow.
MAX_WEIGHT = 1e30
# Limits on time and memory: the depth, and the weights of all levels.
MAX_DEPTH = 16
MAX_WEIGHTS = 1 << 24
# The span of a layer that belongs to the piece of the one before.
JOINED = 0


class Stack:
    """The `steps` as layers. Raises ValueError if they are no such row.

    `sizes` are the input's lengths where the steps are those of a graph for every size; None is any.

    Attributes:
        gains: those after the last layer.
        shapes: those of the weights between the layers, (kinds of position, channels).
    """

    def __init__(self, steps: list[Step], sizes: Sequence[int | None], depth: int) -> None:
        self.layers, self.gains = layers_of(steps)
        self._error = len(steps) * slop(1)
        if not max(1, *(max(layer.reaches) for layer in self.layers)) <= depth <= MAX_DEPTH:
            raise ValueError(f"a stack's depth must lie between its filters' reach and {MAX_DEPTH}")
        window = steps[0].window
        pairs = zip(window, sizes or [0 if length.is_fixed else None for length in window], strict=True)
        self.rulers = [Ruler(None if size is None else length(size), depth) for length, size in pairs]
        self.kinds = math.prod(ruler.kinds for ruler in self.rulers)
        if self.kinds * (len(self.gains) + sum(len(layer.gains) for layer in self.layers)) > MAX_WEIGHTS:
            raise ValueError(f"a stack has over {MAX_WEIGHTS:,} weights")
        self.shapes = [(self.kinds, len(layer.gains)) for layer in self.layers[1:]]

    def piece(self, numbers: slice, span: int) -> Piece:
        return Piece(self.layers[numbers], self.rulers, span, self._error)

    def scales(self, weights: Sequence[Tensor]) -> list[Scales]:
        """Those of each layer."""
        if not all(((own >= 1 / MAX_WEIGHT) & (own <= MAX_WEIGHT)).all() for own in weights):
            raise ValueError(f"a stack's weights must lie within a factor of {MAX_WEIGHT} of 1")
        first = torch.ones(self.kinds, 1, dtype=torch.float64)
        before = [layer.gains / own for layer, own in zip(self.layers, [first, *weights], strict=True)]
        return list(zip(before, [*weights, first * self.gains], strict=True))

    def bound(self, evidence: Tensor) -> Generator[float, None, float]:
        """What the spans, the levels and the weights prove, laid end to end.

        A piece has the span and the level of its first layer.
        """
        count = len(self.layers)
        sizes = [count, count, *map(math.prod, self.shapes)]
        if evidence.shape != (sum(sizes),):
            raise ValueError(f"a stack has {sum(sizes)} numbers, not {tuple(evidence.shape)}")
        spans, levels, *parts = evidence.split(sizes)
        if (spans % 1 != 0).any():
            raise ValueError("a stack's spans must be whole numbers")
        scales = self.scales([part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)])
        cuts = [number for number in range(1, count) if spans[number] != JOINED]
        total = 1.0
        for start, stop in itertools.pairwise([0, *cuts, count]):
            piece = self.piece(slice(start, stop), int(spans[start]))
            total = times(total, (yield from piece.bound(scales[start:stop], float(levels[start]))))
        return total

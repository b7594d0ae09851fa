"""The lower bound: from a point and a direction of steep slope to a pair of inputs that anyone can replay."""

import math
from collections.abc import Generator, Iterator

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.recording import agree
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel
from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.outward import UNIT, length, normalised, slop
from numerics.lipschitz_bounds.core.scope import Neighbourhood
from numerics.lipschitz_bounds.core.work import OVERHEAD, Steps
from numerics.lipschitz_bounds.graph.nodes import Graph, Slopes, evaluate, linear_maps

# A search has made progress if the quotient grew by this factor. A pair is sought for a smaller gain too.
PROGRESS = 1 + 1e-6
WORTH_A_PAIR = 1 + 1e-7
# Golub-Kahan steps for a point, unless the caller says otherwise. They end at a direction shorter than this.
ROUNDS = 16
EXHAUSTED = 1e-10

# The rounding of a pass, relative to its result. Where the model and the graph differ, a multiple of that.
PASS_NOISE = 64 * UNIT
DISAGREEMENT_FACTOR = 8
# A pair lies 10^power times the noise apart. Far apart, rounding matters least; close together, the slope is
# that at the point. A costly model tries fewer.
POWERS = (13, 11, 9, 7.5, 6, 5, 4, 3, 2)
FEWER_POWERS = (9, 7, 5, 3)
COSTLY_PASS = 1e8
LEAST_NOISE = 1e-15  # stands in where the point and its image are both zero
CLOSE_ENOUGH = 1e-8  # the share of the slope that a pair may miss without a closer one being tried
# The shares of a ball's radius that a pair aims at, and that it must keep to.
AIMED_RADIUS = 1 - 1e-9
KEPT_RADIUS = 1 - 1e-12
# Points keep within this share of a ball, and this share of a box's width from its ends.
INSIDE = 1 - 1e-4
BOX_MARGIN = 1e-5

# The model of a pass's cost: for each value, the small operations of each node, and for each weight read.
VALUE_FLOPS = 60
NODE_CALLS = 4
WEIGHT_FLOPS = 15


def lengths(rows: Tensor) -> Tensor:
    """The l2 norm of each row, differentiably; also where the squares would overflow or underflow."""
    scale = rows.detach().abs().amax(1, keepdim=True).clamp_min(torch.finfo(rows.dtype).tiny)
    return (rows / scale).norm(dim=1) * scale[:, 0]


def tangent(graph: Graph, x: Tensor, directions: Tensor, slopes: Slopes | None = None) -> Tensor:
    """J(x) direction, for x (batch, size) and several `directions` (count, batch, size) at each."""
    values = [x]
    moves = [directions]
    for node in graph[1:]:
        value, move = node.tangent(
            [values[k] for k in node.sources], [moves[k] for k in node.sources], slopes
        )
        values.append(value)
        moves.append(move)
    return moves[-1]


class Witness:
    """The best `pair` (2, size) so far.

    Attributes:
        quotient: its difference quotient on the graph, less rounding.
        flops: what a pass takes for each input.
        overhead: what it takes whatever the batch: the calls, and reading the weights from memory.
    """

    def __init__(self, graph: Graph, ball: Neighbourhood | None, box: Interval | None = None) -> None:
        self.graph = graph
        self.ball = ball
        self.box = box
        maps = linear_maps(graph)
        self.flops = sum(linear.flops for linear in maps) + VALUE_FLOPS * sum(node.size for node in graph)
        weights = sum(linear.costs()[0] for linear in maps)
        self.overhead = NODE_CALLS * OVERHEAD * len(graph) + WEIGHT_FLOPS * weights
        centre = ball.center if ball else torch.zeros(graph[0].size, dtype=torch.float64)
        radius = ball.radius if ball else 1
        self.pair = torch.stack([centre, centre + radius / 2 / math.sqrt(len(centre))])
        if box:
            inner = self.inside(centre[None])[0]
            step = torch.full_like(inner, 1 / math.sqrt(len(inner)))
            self.pair = torch.stack([inner, inner + min(1, self._room(inner, step)) * step])
        self.quotient = 0.0

    def inside(self, x: Tensor) -> Tensor:
        """The rows of `x`, moved to where there is room for a pair."""
        if self.ball:
            shrink = (self.ball.radius * INSIDE / lengths(x - self.ball.center)).clamp_max(1)
            x = self.ball.center + (x - self.ball.center) * shrink[:, None]
        if self.box:
            reach = self.ball.radius / math.sqrt(x.shape[1]) if self.ball else 1.0
            margin = (self.box.high - self.box.low).clamp_max(reach) * BOX_MARGIN
            x = x.clamp(self.box.low + margin, self.box.high - margin)
        return x

    def _room(self, x: Tensor, direction: Tensor) -> float:
        """How far a pair may reach from x to either side, along a unit vector."""
        room = self._room_in_ball(x)
        if self.box:
            gaps = torch.minimum(x - self.box.low, self.box.high - x)
            room = min(room, AIMED_RADIUS * float((gaps / direction.abs()).nan_to_num(math.inf).min()))
        return room

    def _room_in_ball(self, x: Tensor) -> float:
        return self.ball.radius * AIMED_RADIUS - length(x - self.ball.center) if self.ball else math.inf

    def offer(self, x: Tensor, direction: Tensor, rounds: int = ROUNDS) -> Steps:
        """Turn `direction` to the steepest one at x, and keep a pair along it if it is the best so far."""
        slope, direction = yield from self.steepest(x, direction, rounds)
        if not self.quotient * WORTH_A_PAIR < slope < math.inf:
            return
        yield self.flops + self.overhead
        noise = PASS_NOISE * (length(evaluate(self.graph, x[None])[-1]) + slope * length(x))
        powers = POWERS if self.flops < COSTLY_PASS else FEWER_POWERS
        for power in powers:
            for pair in self._pairs(x, direction, (noise / slope or LEAST_NOISE) * 10**power):
                yield 2 * self.flops + self.overhead
                quotient = min(slope, _quotient(pair, evaluate(self.graph, pair)[-1], noise))
                if quotient > self.quotient and self._is_inside(pair):
                    self.pair = pair
                    self.quotient = quotient
                if quotient > slope * (1 - max(CLOSE_ENOUGH, 10 ** (0.5 - power))):
                    return

    def _pairs(self, x: Tensor, direction: Tensor, reach: float) -> Iterator[Tensor]:
        """A pair that reaches so far from x to either side, or as far as there is room.

        Near a box's faces, rounding may swamp so short a pair. A longer one follows, pushed off the faces.
        """
        room = self._room(x, direction)
        step = min(reach, room) * direction
        yield torch.stack([x - step, x + step])
        reach = min(reach, self._room_in_ball(x) / 2)
        if self.box and reach > room:
            step = reach * direction
            margin = step.abs() / AIMED_RADIUS
            middle = x.clamp(self.box.low + margin, self.box.high - margin)
            pair = torch.stack([middle - step, middle + step])
            if self._is_inside(pair):
                yield pair

    def _is_inside(self, pair: Tensor) -> bool:
        if self.box and not ((self.box.low <= pair) & (pair <= self.box.high)).all():
            return False
        return not self.ball or bool(
            (lengths(pair - self.ball.center) <= self.ball.radius * KEPT_RADIUS).all()
        )

    def steepest(
        self, x: Tensor, start: Tensor, rounds: int, slopes: Slopes | None = None
    ) -> Generator[float, None, tuple[float, Tensor]]:
        """Golub-Kahan steps: the steepest direction within a Krylov space of the Jacobian, and its slope."""
        yield 2 * self.flops + self.overhead
        basis = start[None] / length(start)
        images = []
        while True:
            with torch.enable_grad():
                direction = basis[-1:].clone().requires_grad_()
                image = tangent(self.graph, x[None], direction[None], slopes)[0]
                gain = lengths(image).sum()
            images.append(image.detach()[0])
            if len(images) >= min(rounds, len(x)) or not 0 < length(images[-1]) < math.inf:
                break
            yield 3 * (self.flops + self.overhead)
            (gradient,) = torch.autograd.grad(gain, direction)
            new, _ = normalised(gradient[0])
            for _ in range(2):  # Twice is enough to make it orthogonal.
                new = new - new @ basis.T @ basis
            if not length(new) > EXHAUSTED:
                break
            basis = torch.cat([basis, new[None] / length(new)])
        scaled, scale = normalised(torch.stack(images))
        if not scaled.isfinite().all():
            return 0.0, start
        weights = torch.linalg.eigh(scaled @ scaled.T).eigenvectors[:, -1]
        return length(weights @ scaled) * scale, weights @ basis

    def replay(self, replica: Replica) -> tuple[float, list[Tensor]]:
        """What the pair proves on the model itself, in one call or in two; and the nodes' values."""
        values = evaluate(self.graph, self.pair)
        together = replica(self.pair)
        if not agree(values, together):
            raise UnsupportedModel(
                "the recorded operations do not reproduce the model's outputs at the witness"
            )
        apart = torch.cat([replica(self.pair[:1]), replica(self.pair[1:], rewind=False)])
        noise = PASS_NOISE * length(together) + DISAGREEMENT_FACTOR * length(together - values[-1])
        quotients = [_quotient(self.pair, outputs, noise) for outputs in (together, apart)]
        return min(self.quotient, *quotients), values


def enlarged(pair: Tensor, replica: Replica) -> tuple[float, Tensor]:
    """The slope of a pair of the replica's larger shape, and that pair: `pair` lies in one corner of it."""
    large = pair.mean(0)
    for axis, length_wanted in enumerate(replica.shape):
        large = large.index_select(axis, torch.arange(length_wanted) % large.shape[axis])
    both = torch.stack([large, large])
    both[:, *map(slice, pair.shape[1:])] = pair
    outputs = torch.cat([replica(both[:1]), replica(both[1:], rewind=False)])
    return _quotient(both.flatten(1), outputs, DISAGREEMENT_FACTOR * PASS_NOISE * length(outputs)), both


def _quotient(pair: Tensor, outputs: Tensor, noise: float) -> float:
    distance = length(pair[0] - pair[1]) * (1 + slop(pair.numel() + outputs.numel()))
    rise = length(outputs[0] - outputs[1]) - noise
    return rise / distance if 0 < distance < math.inf and 0 < rise < math.inf else 0.0

"""The search for steep points: a population of inputs climbs the Jacobian's norm.

A ReLU's slope has no gradient, so the rounds take turns at three ways around that. Each round starts half of
the population afresh, at many scales, and half at the best points so far. No one setting suits all networks,
so each climber draws its own from a range, log-uniformly.
"""

import math
from collections.abc import Callable, Generator
from enum import Enum, auto
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.scope import Box
from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.graph.nodes import Gate
from numerics.lipschitz_bounds.lower.kinks import way_off
from numerics.lipschitz_bounds.lower.witness import (
    COSTLY_PASS,
    PROGRESS,
    ROUNDS,
    WORTH_A_PAIR,
    Witness,
    lengths,
    tangent,
)


class Way(Enum):
    THROUGH = auto()  # keeps the true slopes forward, and shows smoothed ones backward
    SMOOTH = auto()  # climbs the smoothed network
    JUMP = auto()  # tries random moves


# Rounds without progress after which the search gives up, once nothing else is left to do.
PATIENCE = 30
# Up to this many inputs, the ways take these turns; beyond, only the first pays.
FEW = 32
WAYS = (Way.THROUGH, Way.THROUGH, Way.JUMP, Way.SMOOTH)

# The population is what fits in this much work beside a pass's overhead.
POPULATION_FLOPS = 5e6
MAX_POPULATION = 256
CROWD = 32  # Fewer climbers keep to one way, and to float32: the model is costly.
HANDFUL = 8  # Fewer start from plain points in three rounds of four, and polish with fewer steps.
FLOAT32_QUOTIENTS = (1e-12, 1e12)  # within which nothing overflows
# The Golub-Kahan steps for the first witness: what fits in this much work, and at most the second.
FIRST_FLOPS = 2e8
LONG_POLISH = 32

# Starts. Sizes are those of one entry; in a ball, shares of the radius.
SIZES = (1e-2, 1e3)
OFFSETS = (
    0.003,
    3,
)  # Images are seldom centred, so a point's entries share an offset, relative to the noise.
PLAIN_SIZES = (0.2, 2.0)
PLAIN_OFFSETS = (0.5, 20)
ESCAPE_SIZES = (10, 1e3)  # tried in turn if the model is flat at the first point, as inside a threshold
BALL_SHARES = (0.1, 1)
BOX_SPREADS = (0.03, 3)  # before a sigmoid takes them into the box
# At a point that the user gave: the Golub-Kahan steps, which outdo some hundreds of power iteration.
GIVEN_POLISH = 48
# Such a point leaves a kink by this share of its entries' size; in a ball, by at most the second of `_reach`.
NUDGE = 1e-6
NUDGE_IN_BALL = 0.5

# A round's steps double from the first number up to a limit.
FIRST_STEPS = 12
MAX_STEPS = 96
MAX_STEPS_IF_FEW = 48
# With many inputs, a smooth landscape does best; with few, steep cells are small.
PACES = (0.04, 0.8)
SOFTNESSES = (0.3, 1.0)
PACES_IF_FEW = (0.01, 0.5)
SOFTNESSES_IF_FEW = (0.03, 0.5)
COOLING = 0.1  # by which pace and softness fall in a round
JUMPS = (1e-3, 1)
# Jumps start from the best climbers: half of them after this many steps, and never under one in `ELITE`.
HALVING_STEPS = 4
ELITE = 8
# Adam's averages, as the weights of the old and the new value, and the floor under its scale.
MEAN_WEIGHTS = (0.7, 0.3)
SQUARE_WEIGHTS = (0.95, 0.05)
LEAST_SCALE = 1e-12

# After a round, one climber in `OFFER_RATIO` is offered to the witness, if it reaches this share of it.
OFFER_RATIO = 100
PROMISING = 0.98
REPEAT = 1 - 1e-5  # Gains within this factor are taken to share a linear piece.
# From this many positions, each channel of an image has a spread of its own, with a share of its size added.
IMAGE_POSITIONS = 16
SIZE_SHARE = 1e-3
# What a step takes: passes for each climber, twice as many on the smoothed network, and passes' overheads.
STEP_PASSES = 5
STEP_OVERHEADS = 8
FLOAT32_COST = 1 / 3  # of a costly pass in float64. Small ones gain little.
# What an offer of a costly model takes: three passes for each Golub-Kahan step, and some for the pair.
OFFER_PASSES = 3 * (ROUNDS // 2) + 6
# The same for the best climber of a round that is cut short, whose direction is taken as it is.
LAST_OFFER_PASSES = 5


class _Climbers(NamedTuple):
    """Their gains |J(point) direction| (count,), and their points and directions (count, size)."""

    gains: Tensor
    points: Tensor
    directions: Tensor


class Ascent:
    """Feeds `witness` with the steepest points that it finds."""

    def __init__(self, witness: Witness, seed: int) -> None:
        self.witness = witness
        self.graph = witness.graph
        self.size = witness.graph[0].size
        self.box = witness.box and Box(witness.box.low, witness.box.high)
        self.given = torch.zeros(0, self.size, dtype=torch.float64)
        self.dtype = torch.float64
        self.random = torch.Generator().manual_seed(seed)
        affordable = (POPULATION_FLOPS + witness.overhead) // witness.flops
        self.count = int(min(MAX_POPULATION, max(1, affordable)))
        self._latest: _Climbers | None = None  # the best so far of a round that has not been offered yet

    @property
    def first_round(self) -> float:
        """The most work of a costly model's first round, with its offer; 0 if the model is cheap."""
        if self.count >= HANDFUL:
            return 0.0
        climb = FIRST_STEPS * self._step_flops(STEP_PASSES)
        return climb + OFFER_PASSES * (self.witness.flops + self.witness.overhead)

    @property
    def last_offer(self) -> float:
        """The work that `conclude` would take now."""
        if self._latest is None or self._latest.gains.max() <= self.witness.quotient * PROGRESS:
            return 0.0
        return LAST_OFFER_PASSES * (self.witness.flops + self.witness.overhead)

    def conclude(self) -> Steps:
        """Keep what a round has gained, if `run` was stopped in its middle."""
        if self._latest is not None and self.last_offer:
            place = self._latest.gains.argmax()
            yield from self.witness.offer(self._latest.points[place], self._latest.directions[place], 1)

    def start(self, given: Tensor | None = None) -> Steps:
        """A first witness: at each of the `given` points, which later climb first, and at a random one."""
        if given is not None:
            self.given = self.witness.inside(given)
        for point in self.given:
            yield from self._offer_given(point)
        affordable = FIRST_FLOPS // (self.witness.flops + self.witness.overhead)
        rounds = int(min(LONG_POLISH, max(2, affordable)))
        yield from self.witness.offer(self._fresh(1, plain=True)[0], self._normal(1)[0], rounds)
        for size in ESCAPE_SIZES:
            if not self.witness.quotient and not (self.witness.ball or self.box):
                yield from self.witness.offer(size * self._normal(1)[0], self._normal(1)[0], rounds)

    def run(self, is_alone: Callable[[], bool]) -> Steps:
        """Climb for as long as it helps, or for as long as other searches go on."""
        if all(node.linear_maps for node in self.graph[1:]):
            yield from self._polish()
            return
        least, greatest = FLOAT32_QUOTIENTS
        if self.count < CROWD and least < self.witness.quotient < greatest:  # The climb only proposes points.
            self.graph = [node.in_float32() for node in self.graph]
            self.dtype = torch.float32
        count = len(self.given)
        best = _Climbers(torch.zeros(count, dtype=torch.float64), self.given, self._normal(count))
        idle = 0
        number = 0
        while idle < PATIENCE or not is_alone():
            before = self.witness.quotient
            found = yield from self._round(number, best)
            everyone = _Climbers(*map(torch.cat, zip(found, best, strict=True)))
            order = _distinct(everyone.gains)[: self.count]
            best = _Climbers(*(part[order] for part in everyone))
            yield from self._offer(found)
            self._latest = None
            idle = 0 if self.witness.quotient > before * PROGRESS else idle + 1
            number += 1

    def _offer_given(self, point: Tensor) -> Steps:
        direction = self._normal(1)[0]
        yield from self.witness.offer(point, direction, GIVEN_POLISH)
        signs = yield from way_off(self.witness, point, direction, GIVEN_POLISH)
        if signs is not None:
            nudge = NUDGE * (float(point.abs().max()) or 1.0)
            if self.witness.ball:
                nudge = min(nudge, NUDGE_IN_BALL * float(self._reach(point[None])))
            (moved,) = self.witness.inside(point[None] + nudge * signs)
            yield from self.witness.offer(moved, direction, GIVEN_POLISH)

    def _polish(self) -> Steps:
        """An affine model has one Jacobian, so only the direction is left to improve."""
        witness = self.witness
        while True:
            before = witness.quotient
            yield from witness.offer(witness.pair.mean(0), witness.pair[1] - witness.pair[0], LONG_POLISH)
            if witness.quotient <= before * WORTH_A_PAIR:
                return

    def _round(self, number: int, best: _Climbers) -> Generator[float, None, _Climbers]:
        x = self._fresh(self.count, plain=self.count < HANDFUL and number % 4 < 3)
        direction = self._normal(self.count)
        kept = min(len(best.gains), (self.count + number % 2) // 2)
        x[:kept] = best.points[:kept]
        direction[:kept] = best.directions[:kept]
        is_few = self.size <= FEW
        way = WAYS[number % len(WAYS)] if is_few and self.count >= CROWD else Way.THROUGH
        steps = min(FIRST_STEPS << number, MAX_STEPS_IF_FEW if is_few else MAX_STEPS)
        return (yield from self._climb(x, direction, way, steps))

    def _offer(self, found: _Climbers) -> Steps:
        rounds = ROUNDS // 2 if self.count < HANDFUL else ROUNDS
        for place in _distinct(found.gains)[: 1 + self.count // OFFER_RATIO]:
            if found.gains[place] > PROMISING * self.witness.quotient:
                yield from self.witness.offer(found.points[place], found.directions[place], rounds)

    def _climb(self, x: Tensor, direction: Tensor, way: Way, steps: int) -> Generator[float, None, _Climbers]:
        """Move each point, with a power step on its direction. Returns the best that each has seen."""
        count = len(x)
        pace = self._between(PACES_IF_FEW if self.size <= FEW else PACES, count)
        softness = self._between(SOFTNESSES_IF_FEW if self.size <= FEW else SOFTNESSES, count)
        passes = 2 * STEP_PASSES if way is Way.SMOOTH else STEP_PASSES
        best = _Climbers(torch.zeros(count, dtype=torch.float64), x.clone(), direction.clone())
        self._latest = best
        mean = torch.zeros_like(x)
        square = torch.zeros_like(x)
        for step in range(steps):
            yield self._step_flops(passes)
            cooling = COOLING ** (step / steps)
            gain, uphill, turned = self._gradients(x, direction, way, softness * cooling)
            better = (gain > best.gains) & gain.isfinite()
            for kept, new in zip(best, (gain, x, turned), strict=True):
                kept[better] = new[better]
            direction = torch.where(gain[:, None] > 0, turned, self._normal(count))
            if way is Way.JUMP:
                parents = _parents(best.gains, step)
                x = best.points[parents]
                direction = best.directions[parents]
                move = self._between(JUMPS, count) * self._normal(count)
            else:
                mean = MEAN_WEIGHTS[0] * mean + MEAN_WEIGHTS[1] * uphill
                square = SQUARE_WEIGHTS[0] * square + SQUARE_WEIGHTS[1] * uphill**2
                scale = (square / (1 - SQUARE_WEIGHTS[0] ** (step + 1))).sqrt() + LEAST_SCALE
                move = pace * cooling * mean / scale
            x = self.witness.inside(x + self._reach(x) * move)
        return best

    def _step_flops(self, passes: int) -> float:
        flops = passes * self.count * self.witness.flops + STEP_OVERHEADS * self.witness.overhead
        is_cheaper = self.dtype is torch.float32 and self.witness.flops >= COSTLY_PASS
        return flops * FLOAT32_COST if is_cheaper else flops

    def _gradients(
        self, x: Tensor, direction: Tensor, way: Way, softness: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """|J(x) direction|, and the unit directions in which x and `direction` raise it."""
        x, direction, softness = (part.to(self.dtype) for part in (x, _unit(direction), softness))
        reach = self._reach(x)
        tiny = torch.finfo(self.dtype).tiny

        def through(gate: Gate, z: Tensor, _: Tensor) -> Tensor:
            smooth = gate.activation.smoothed_slope(z, softness * _spread(z.detach(), gate.shape) + tiny)
            return gate.activation.slope(z) + (smooth - smooth.detach())

        def smooth(gate: Gate, z: Tensor, moves: Tensor) -> Tensor:
            # The last two tangents are random, and measure how fast each neuron's input moves with x.
            width = softness * reach * moves[2:].detach().abs().mean(0) + tiny
            true = gate.activation.slope(z)
            return torch.stack([true, gate.activation.smoothed_slope(z, width), true, true])

        with torch.enable_grad():
            x = x.detach().requires_grad_(way is not Way.JUMP)
            tangents = [direction.requires_grad_()]
            if way is Way.SMOOTH:
                tangents += [direction, self._normal(len(x)), self._normal(len(x))]
            slopes = {Way.THROUGH: through, Way.SMOOTH: smooth, Way.JUMP: None}[way]
            images = tangent(self.graph, x, torch.stack(tangents), slopes)
            lengths(images[1 if way is Way.SMOOTH else 0]).sum().backward()
        return lengths(images[0].detach().double()), _unit_gradient(x), _unit_gradient(direction)

    def _normal(self, count: int) -> Tensor:
        return torch.randn(count, self.size, dtype=torch.float64, generator=self.random)

    def _between(self, ends: tuple[float, float], count: int) -> Tensor:
        """Log-uniform numbers (count, 1)."""
        low, high = ends
        return low * (high / low) ** torch.rand(count, 1, dtype=torch.float64, generator=self.random)

    def _fresh(self, count: int, *, plain: bool) -> Tensor:
        """Random starts. `plain` ones resemble pictures: of moderate size, with a large offset."""
        if ball := self.witness.ball:
            spread = self._between(BALL_SHARES, count) * ball.radius / math.sqrt(self.size)
            return self.witness.inside(ball.center + spread * self._normal(count))
        if plain:
            offsets = self._between(PLAIN_OFFSETS, count)
        else:
            offsets = self._normal(count)[:, :1] * self._between(OFFSETS, count)
        if self.box:
            spread = self._normal(count) * self._between(BOX_SPREADS, count) + self._normal(count)[:, :1]
            return self.witness.inside(self.box.around(spread))
        x = self._normal(count) + offsets
        return _unit(x) * math.sqrt(self.size) * self._between(PLAIN_SIZES if plain else SIZES, count)

    def _reach(self, x: Tensor) -> Tensor | float:
        """The size of a large change to one entry of x."""
        length = self.witness.ball.radius if self.witness.ball else lengths(x)[:, None]
        if self.box and not self.witness.ball:
            return float((self.box.high - self.box.low).nan_to_num(posinf=2).mean()) / 2
        return length / math.sqrt(self.size)


def _parents(gains: Tensor, step: int) -> Tensor:
    """For each climber, one of the best to jump from. They get fewer with each step."""
    count = len(gains)
    chosen = max(count * HALVING_STEPS // (step + HALVING_STEPS), count // ELITE)
    return gains.argsort(descending=True)[torch.arange(count) % chosen]


def _spread(z: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The scale on which a gate's inputs vary. In an image each channel has its own."""
    positions = math.prod(shape[2:])
    if positions < IMAGE_POSITIONS:
        return z.abs().mean(1, keepdim=True)
    channels = z.unflatten(1, (-1, positions))
    spread = (channels - channels.mean(2, keepdim=True)).abs().mean(2, keepdim=True)
    return (spread + SIZE_SHARE * channels.abs().mean(2, keepdim=True)).expand_as(channels).flatten(1)


def _unit(rows: Tensor) -> Tensor:
    return rows / lengths(rows).clamp_min(1e-300)[:, None]


def _unit_gradient(leaf: Tensor) -> Tensor:
    gradient = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad.nan_to_num()
    return _unit(gradient.double())


def _distinct(gains: Tensor) -> Tensor:
    """The places of the gains in descending order, without near repeats."""
    ordered, places = gains.sort(descending=True)
    return places[torch.cat([torch.tensor([True]), ordered[1:] < ordered[:-1] * REPEAT])]

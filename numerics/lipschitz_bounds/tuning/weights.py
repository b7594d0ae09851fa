"""The search for a stack's weights, and for the levels at which its layers are factorised.

A layer's norm is smoothed to a high Schatten norm, which random probes estimate after some power steps. The
product is least where each entry holds the same share of the energy that one layer gives and that the next
takes. Each step moves the weights towards that balance.
"""

import itertools
import math
from collections.abc import Generator, Sequence

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, normalised, times
from numerics.lipschitz_bounds.core.work import OVERHEAD, Steps
from numerics.lipschitz_bounds.tuning.levels import LANCZOS_STEPS, largest_eigenvalue
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.miniatures import Side, Sites, sites
from numerics.lipschitz_bounds.upper.stacks import MAX_WEIGHT, Stack, layers_of

METHOD = "weighted layers"
# The positions beyond the filters' reach that have weights of their own. For every size, each costs more.
EXTRA_DEPTH = 2
EXTRA_DEPTH_IF_OPEN = 1
# Each round has a span for each position of reach, a number of steps, and the power steps in each.
ROUNDS = ((4, 15, 12), (7, 20, 16), (16, 30, 32), (32, 30, 64), (64, 30, 128))
# A cheap layer is proved with up to this multiple of the round's span, in this share of the costliest's work.
MAX_STRETCH = 4
STRETCH_SHARE = 0.2
# Up to this work, a proof counts as cheap.
CHEAP_PROOF = 2e8
# The weights are tuned with at most this span for each position of reach.
MAX_TUNED_SPAN = 16
PROBES = 4
# Of the short lengths that share their weights, so many enter the tuning, and so many the estimates.
TUNED_LENGTHS = 1
ESTIMATED_LENGTHS = 3
# A step moves the logarithm of a weight by this times its imbalance, over the number of power steps.
PACE = 0.25
MAX_IMBALANCE = 2.0
MOMENTUM = 0.6
# Shares of the energy below this count as equal.
LEAST_SHARE = 1e-7
# The shares by which Lanczos's estimate is raised in turn. A costly proof skips the first.
RAISES = (1e-7, 2e-3, 1e-2, 5e-2, 0.25)
# The search ends with a round that does not promise this share of the best bound.
WORTH_A_PROOF = 0.995
# The model of costs: an entry that is gathered, a row of them, and the small operations of one pass.
GATHER_FLOPS = 30
ROW_FLOPS = 300
PASS_CALLS = 8


def tune_stack(proof: GraphProof, subgraph: Subgraph) -> Steps:
    """Report ever smaller bounds. Raises ValueError if the subgraph is no stack."""
    steps = proof.images.steps(subgraph)
    depth = max(layer.reach for layer in layers_of(steps)[0])
    depth += EXTRA_DEPTH_IF_OPEN if None in proof.sizes else EXTRA_DEPTH
    stack = Stack(steps, proof.sizes, depth)
    balance = _Balance(stack)
    best = math.inf
    for density, count, powers in ROUNDS:
        spans = [_fitting(stack, number, density) for number in range(len(stack.layers))]
        yield from balance.run(spans, count, powers)
        spans = _stretched(stack, spans)
        weights = balance.weights
        estimates = []
        for number, span in enumerate(spans):
            estimates.append((yield from _estimate(stack, number, weights, span)))
        if not math.prod(map(math.sqrt, estimates)) < WORTH_A_PROOF * best:
            return
        bound = 1.0
        levels = []
        for number, (span, estimate) in enumerate(zip(spans, estimates, strict=True)):
            level, norm = yield from _proved(stack, number, weights, span, estimate)
            levels.append(level)
            bound = times(bound, norm)
        choices = torch.tensor([*spans, *levels], dtype=torch.float64)
        evidence = torch.cat([choices, *(own.flatten() for own in weights)])
        proof.add_subgraph(subgraph._replace(grade=depth), bound, evidence, METHOD)
        best = min(best, bound)


def _fitting(stack: Stack, number: int, density: int) -> int:
    """The greatest span up to that of `density` with which the layer is not too large."""
    for span in range(max(1, density * stack.layers[number].reach), 0, -1):
        if math.isfinite(stack.flops(number, span)):
            return span
    raise ValueError("a layer is too wide")


def _stretched(stack: Stack, spans: list[int]) -> list[int]:
    allowed = max(CHEAP_PROOF, STRETCH_SHARE * max(itertools.starmap(stack.flops, enumerate(spans))))
    stretched = []
    for number, span in enumerate(spans):
        longer = [span * factor for factor in range(2, MAX_STRETCH + 1)]
        stretched.append(max([span, *(own for own in longer if stack.flops(number, own) <= allowed)]))
    return stretched


def _sample(stack: Stack, span: int, count: int) -> list[tuple[Side, ...]]:
    """Small images. Of the lengths that share their weights, they have the `count` least and the greatest."""
    chosen = []
    for ruler in stack.rulers:
        *shorter, last = ruler.sides(span)
        chosen.append([*shorter[: 2 * ruler.depth + count], last])
    return list(itertools.product(*chosen))


def _estimate(stack: Stack, number: int, weights: list[Tensor], span: int) -> Generator[float, None, float]:
    """The square of a weighted layer's norm, from below."""
    mosaic = _Mosaic(stack, number, _sample(stack, span, ESTIMATED_LENGTHS), torch.float64)
    yield 2 * LANCZOS_STEPS * mosaic.flops(1)
    scale = mosaic.weigh(weights)

    def gram(vector: np.ndarray) -> np.ndarray:
        return mosaic.adjoint(mosaic(torch.from_numpy(vector).view(mosaic.before.shape))).flatten().numpy()

    return largest_eigenvalue(gram, mosaic.before.numel()) * scale * scale


def _proved(
    stack: Stack, number: int, weights: list[Tensor], span: int, estimate: float
) -> Generator[float, None, tuple[float, float]]:
    """A level, and the norm that it proves."""
    for share in RAISES if stack.flops(number, span) <= CHEAP_PROOF else RAISES[1:]:
        level = estimate * (1 + share) + 2 * FLOOR
        norm = yield from stack.norm(number, weights, span, level)
        if math.isfinite(norm):
            break
    return level, norm


class _Mosaic:
    """A weighted layer on several small images at once, for batches (positions, count, channels)."""

    def __init__(
        self, stack: Stack, number: int, images: Sequence[tuple[Side, ...]], dtype: torch.dtype
    ) -> None:
        self.stack = stack
        self.number = number
        self.dtype = dtype
        layer = stack.layers[number]
        parts: list[Sites] = [sites(stack.rulers, sides, layer.axes) for sides in images]
        starts = itertools.accumulate((len(part.kinds) for part in parts), initial=0)
        self.kinds = torch.cat([part.kinds for part in parts])
        self.reads = torch.cat([part.reads + start for part, start in zip(parts, starts, strict=False)])
        self.boosts = torch.cat([part.boosts for part in parts]).to(dtype)
        kernel, self._scale = normalised(layer.kernel)
        self.kernel = kernel.permute(2, 1, 0).to(dtype).contiguous()

    def flops(self, count: int) -> float:
        """Of one pass."""
        taps, inputs, outputs = self.kernel.shape
        each = taps * inputs * (outputs + GATHER_FLOPS) * self.dtype.itemsize / 8
        return len(self.kinds) * (count * each + taps * ROW_FLOPS) + PASS_CALLS * OVERHEAD

    def weigh(self, weights: list[Tensor]) -> float:
        """Take these weights, up to the factor that is returned."""
        (before, first), (after, second) = map(
            normalised, self.stack.scales(self.number, weights, self.kinds)
        )
        self.before = before[:, None].to(self.dtype)
        self.after = after[:, None].to(self.dtype)
        return first * second * self._scale

    def __call__(self, x: Tensor) -> Tensor:
        patches = (x * self.before).index_select(0, self.reads.T.flatten())
        patches *= self.boosts.T.reshape(-1, 1, 1)
        sums = torch.addbmm(
            x.new_zeros(()), patches.view(len(self.kernel), -1, x.shape[2]), self.kernel, beta=0
        )
        return sums.view(*x.shape[:2], -1) * self.after

    def adjoint(self, y: Tensor) -> Tensor:
        patches = ((y * self.after).flatten(0, 1) @ self.kernel.mT).view(self.reads.numel(), y.shape[1], -1)
        patches *= self.boosts.T.reshape(-1, 1, 1)
        sums = patches.new_zeros(len(y), *patches.shape[1:]).index_add_(0, self.reads.T.flatten(), patches)
        return sums * self.before

    def shares(self, x: Tensor) -> Tensor:
        """Of the energy of `x`, by kind of position and channel."""
        energy = x.square().sum(1).double()
        kinds = math.prod(ruler.kinds for ruler in self.stack.rulers)
        sums = energy.new_zeros(kinds, x.shape[2]).index_add_(0, self.kinds, energy)
        return (sums / sums.sum()).nan_to_num() + LEAST_SHARE


class _Balance:
    """The logarithms of the weights, and their momentum."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.places = [torch.zeros(shape, dtype=torch.float64) for shape in stack.shapes]
        self.moves = [torch.zeros_like(place) for place in self.places]
        self.random = torch.Generator().manual_seed(0)

    @property
    def weights(self) -> list[Tensor]:
        return [place.exp().clamp(1 / MAX_WEIGHT, MAX_WEIGHT) for place in self.places]

    def run(self, spans: list[int], count: int, powers: int) -> Steps:
        if not self.places:
            return
        mosaics = []
        for number, (layer, span) in enumerate(zip(self.stack.layers, spans, strict=True)):
            tuned = min(span, max(1, MAX_TUNED_SPAN * layer.reach))
            mosaics.append(
                _Mosaic(self.stack, number, _sample(self.stack, tuned, TUNED_LENGTHS), torch.float32)
            )
        for step in range(count):
            # The pace falls to nothing, which averages the probes' noise out.
            pace = PACE * (1 - step / count) / powers
            weights = self.weights
            ends = []
            for mosaic in mosaics:
                yield 2 * powers * mosaic.flops(PROBES)
                mosaic.weigh(weights)
                ends.append(self._ends(mosaic, powers))
            pairs = itertools.pairwise(ends)
            for place, move, ((_, given), (taken, _)) in zip(self.places, self.moves, pairs, strict=True):
                imbalance = (taken / given).log().clamp(-MAX_IMBALANCE, MAX_IMBALANCE)
                move.mul_(MOMENTUM).add_(imbalance, alpha=pace)
                place += move

    def _ends(self, mosaic: _Mosaic, powers: int) -> tuple[Tensor, Tensor]:
        """The shares of the energy at the input and at the output."""
        positions, _, channels = mosaic.before.shape
        x = torch.randn(positions, PROBES, channels, dtype=mosaic.dtype, generator=self.random)
        y = mosaic(x)
        for _ in range(powers - 1):
            x = mosaic.adjoint(y / y.norm())
            y = mosaic(x)
        return mosaic.shares(x), mosaic.shares(y)

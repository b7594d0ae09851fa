"""The search for a stack's weights: power iteration with noise, on a few random images.

A slope in [-q, 1] is its centre c = (1 - q) / 2, plus at most r = (1 + q) / 2. Differences z go forwards
through the layers, and gradients g backwards. The best weights balance the two at each channel and kind of
position: w^2 = |g| / |r z|. So a forward pass goes on with c z + g / w^2, a backward pass with
c g + (r w)^2 z, and each takes the weights that the latest energies give. Noise keeps every direction in
play, as a barrier would. It falls to a last level, at which the energies are averaged.
"""

import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import normalised
from numerics.lipschitz_bounds.core.work import OVERHEAD
from numerics.lipschitz_bounds.tuning.stacks.mosaics import mosaics
from numerics.lipschitz_bounds.upper.stacks import MAX_WEIGHT, Stack

# The noise's share of a signal's energy at first, and the share of the steps that are averaged.
FIRST_NOISE = 0.2
AVERAGED_SHARE = 0.3
# Of the short lengths that share their weights, so many enter.
TUNED_LENGTHS = 1
# Shares of the energy below this count as equal. Their roots and ratios stay inside float32.
LEAST_SHARE = 1e-30
# The model of costs: an entry of a signal in one pass, and the small operations on it.
ENTRY_FLOPS = 200
SIGNAL_CALLS = 10


class Effort(NamedTuple):
    """So many `steps` on so many `probes`, down to this share of `noise`."""

    steps: int
    probes: int
    noise: float


class _Signal(NamedTuple):
    """`values` of norm 1, their `energies` by kind and channel, and the logarithm of their true norm."""

    values: Tensor
    energies: Tensor
    size: float


def balanced(
    stack: Stack, cuts: Sequence[int], span: int, effort: Effort
) -> Generator[float, None, list[Tensor]]:
    """Weights for the pieces that start at the layers `cuts`, on small images of `span`."""
    if not stack.shapes:
        return []
    passes = _Passes(stack, cuts, span, effort.probes)
    averaged = math.ceil(AVERAGED_SHARE * effort.steps)
    falling = effort.steps - averaged
    forwards = []
    backwards = []
    for step in range(effort.steps):
        yield passes.flops
        passes.run(FIRST_NOISE * (effort.noise / FIRST_NOISE) ** min(1, step / falling))
        if step >= falling:
            forwards.append([signal[1:] for signal in passes.differences])
            backwards.append([signal[1:] for signal in passes.gradients])
    return _weights(*(list(map(_mean, zip(*own, strict=True))) for own in (forwards, backwards)))


def _mean(records: Sequence[tuple[Tensor, float]]) -> tuple[Tensor, float]:
    energies, sizes = zip(*records, strict=True)
    return torch.stack(energies).double().mean(0), sum(sizes) / len(sizes)


def _weights(differences: list[tuple[Tensor, float]], gradients: list[tuple[Tensor, float]]) -> list[Tensor]:
    """The two ends must have the weight 1, so a geometric series spreads the constant over the layers."""
    first = gradients[0][1] / 2
    last = -differences[-1][1] / 2
    weights = []
    for level, ((given, rise), (taken, pull)) in enumerate(zip(differences, gradients[1:], strict=False), 1):
        scale = (pull - rise) / 2 - first + (first - last) * level / len(differences)
        logarithms = (taken / given).log() / 4 + scale
        weights.append(logarithms.nan_to_num().exp().clamp(1 / MAX_WEIGHT, MAX_WEIGHT))
    return weights


class _Passes:
    """The latest signals: r z after each layer in `differences`, and g before each in `gradients`."""

    def __init__(self, stack: Stack, cuts: Sequence[int], span: int, probes: int) -> None:
        self._kinds = stack.kinds
        self._random = torch.Generator().manual_seed(0)
        dips = [
            torch.ones_like(layer.dips) if number in cuts else layer.dips
            for number, layer in enumerate(stack.layers)
        ]
        # With r in the kernels, only c / r is left.
        self._centres = [((1 - own) / (1 + own)).float() for own in dips]
        radii = [*((1 + own) / 2 for own in dips[1:]), stack.gains]
        pairs = zip(stack.layers, radii, strict=True)
        scaled = [
            normalised(own[:, None, None] * layer.kernel * layer.gains[:, None]) for layer, own in pairs
        ]
        self._sizes = [math.log(scale or 1) for _, scale in scaled]
        self._layers = mosaics(
            stack.piece(slice(None), span), [own for own, _ in scaled], TUNED_LENGTHS, probes
        )
        self._places = self._layers[0].layout.kinds
        shapes = [(len(self._places), probes, len(layer.gains)) for layer in stack.layers]
        self.gradients = [self._signal(torch.randn(shape, generator=self._random), 0) for shape in shapes]
        self.differences = list(self.gradients)
        # Drawing numbers takes longer than filtering them, so the noise is cut from one stock.
        widest = max(len(stack.gains), *(len(layer.gains) for layer in stack.layers))
        self._noise = torch.randn(2 * len(self._places) * probes * widest, generator=self._random)
        filters = sum(layer.flops(probes) for layer in self._layers)
        entries = sum(map(math.prod, shapes))
        self.flops = 2 * (filters + ENTRY_FLOPS * entries + SIGNAL_CALLS * OVERHEAD * len(shapes))

    def run(self, noise: float) -> None:
        """Forwards and backwards."""
        x = self._noisy(self.gradients[0].values, noise)
        size = 0.0
        for number, layer in enumerate(self._layers):
            if number:
                x = self._onwards(self.differences[number - 1], self.gradients[number], number, noise)
            self.differences[number] = self._signal(layer(x), size + self._sizes[number])
            size = self.differences[number].size
        y = self._noisy(self.differences[-1].values, noise)
        size = 0.0
        for number, layer in reversed(list(enumerate(self._layers))):
            self.gradients[number] = self._signal(layer.adjoint(y), size + self._sizes[number])
            size = self.gradients[number].size
            if number:
                y = self._onwards(self.gradients[number], self.differences[number - 1], number, noise)

    def _onwards(self, own: _Signal, other: _Signal, level: int, noise: float) -> Tensor:
        """The centre's part of `own`, and `other` scaled to the energies of `own`."""
        weights = (own.energies / other.energies).pow(0.25)[self._places, None]
        return (
            self._noisy(other.values * weights, noise)
            .mul_(weights)
            .addcmul_(own.values, self._centres[level])
        )

    def _noisy(self, values: Tensor, share: float) -> Tensor:
        count = values.numel()
        start = int(torch.randint(len(self._noise) - count, (), generator=self._random))
        noise = self._noise[start : start + count].view(values.shape)
        return values.add(noise, alpha=float(values.norm()) * math.sqrt(share / count))

    def _signal(self, values: Tensor, size: float) -> _Signal:
        norm = float(values.norm()) or 1.0
        values /= norm
        energies = values.new_full((self._kinds, values.shape[2]), LEAST_SHARE)
        energies.index_add_(0, self._places, values.square().sum(1))
        return _Signal(values, energies, size + math.log(norm))

"""Convolutions, and bounds on their norm from the kernel's Fourier transform."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import (
    entrywise_norm,
    largest_norm,
    normalised,
    slop,
    spectral_norm,
    times,
)
from numerics.lipschitz_bounds.core.work import PIECE_ENTRIES
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap

# Grid points per unit of a kernel's width, at each Fourier level. The losses per axis are 8% and 0.12%.
DENSITIES = (4, 32)
# What the bound at one frequency takes however small its matrix, in floating-point operations.
FREQUENCY_FLOPS = 20_000
# Each piece of frequencies is first tried this far under the best so far, so that margins do not pile up.
UNDERBID = 1e-6
# The error of an angle and its sine, as a number of terms for `slop`.
ANGLE_TERMS = 64


@dataclass(frozen=True, eq=False)
class Convolution(LinearMap):
    """`torch.convolution` with zero padding and no bias, from `source` to `target` (batch, channels, ...)."""

    weight: Tensor
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    transposed: bool
    output_padding: tuple[int, ...]
    groups: int
    source: tuple[int, ...]
    target: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return math.prod(self.target), math.prod(self.source)

    def __call__(self, x: Tensor) -> Tensor:
        layout = self.stride, self.padding, self.dilation, self.transposed, self.output_padding, self.groups
        images = x.reshape(-1, *self.source[1:])
        return torch.convolution(images, self.weight, None, *layout).reshape(len(x), -1)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "Convolution":
        return replace(self, weight=change(self.weight))

    @property
    def flops(self) -> float:
        batch, _, *lengths = self.source if self.transposed else self.target
        return 3 * self.weight.numel() * batch * math.prod(lengths)

    def costs(self) -> list[float]:
        rows, columns = self._phases.shape[1:3]
        side = min(rows, columns)
        block = self.groups * (8 * side * rows * columns + 8 * side**3 + FREQUENCY_FLOPS)
        fourier = [block * math.prod(self._grid(density)[0]) / 2 for density in DENSITIES]
        return [self.weight.numel(), 2 * len(self.weight) * self.weight.numel(), *fourier]

    def norm(self, level: int) -> Iterator[float]:
        """A transposed convolution is the adjoint of a plain one with the same kernel, and has its norm."""
        if level >= 2:
            yield from self._fourier_norm(DENSITIES[level - 2])
        else:
            yield self._patch_norm(spectral=bool(level))

    def _patch_norm(self, *, spectral: bool) -> float:
        """Each input is read by at most `overlap` patches, and the flattened kernel acts on every patch."""
        overlap = min(math.prod(self._phases.shape[3:]), math.prod(self.weight.shape[2:]))
        blocks = self.weight.reshape(self.groups, len(self.weight) // self.groups, -1)
        if self.groups == 1:
            norm = spectral_norm(blocks[0]) if spectral else entrywise_norm(blocks[0])
            return times(norm, math.sqrt(overlap))
        scaled, scale = normalised(blocks)
        if spectral:
            norm = largest_norm(scaled, scaled.abs(), 0.0)
        else:
            norm = float(scaled.square().sum((1, 2)).max().sqrt()) * (1 + slop(blocks[0].numel()))
        return times(norm, times(scale, overlap**0.5))

    @cached_property
    def _phases(self) -> Tensor:
        """The stride-1 kernel (groups, rows, columns, *taps) that acts on the input's interleaved phases.

        A dilation that is a multiple of the stride stays out: it only splits the input into separate grids.
        """
        kernel = self.weight.reshape(self.groups, -1, *self.weight.shape[1:])
        for axis, (stride, dilation) in enumerate(zip(self.stride, self.dilation, strict=True), start=3):
            if dilation % stride:
                places = torch.arange(kernel.shape[axis]) * dilation
                shape = list(kernel.shape)
                shape[axis] = (int(places[-1]) // stride + 1) * stride
                spread = kernel.new_zeros(shape).index_copy(axis, places, kernel)
                kernel = spread.unflatten(axis, (-1, stride)).movedim(axis + 1, 2).flatten(2, 3)
        return kernel

    def _grid(self, density: int) -> tuple[list[int], float]:
        """Frequencies per axis, and the factor by which the norm can exceed the symbol's largest on them.

        On a torus as long as the padded input, the convolution is part of a circulant: nothing is lost. On a
        coarser one of N points, a trigonometric polynomial of w + 1 terms peaks within 1 / cos(pi w / 2N).
        """
        grid = []
        loss = 1.0
        lengths = (self.target if self.transposed else self.source)[2:]
        for length, padding, stride, taps in zip(
            lengths, self.padding, self.stride, self._phases.shape[3:], strict=True
        ):
            whole = math.ceil((length + 2 * padding) / stride)
            coarse = max(density * (taps - 1), 1)
            grid.append(min(whole, coarse))
            if coarse < whole:
                loss = times(loss, 1 / math.cos(math.pi * (taps - 1) / (2 * coarse)))
        return grid, loss

    def _fourier_norm(self, density: int) -> Iterator[float]:
        kernel, scale = normalised(self._phases)
        grid, loss = self._grid(density)
        taps = math.prod(kernel.shape[3:])
        envelope = kernel.abs().flatten(3).sum(-1)
        largest = 0.0
        for chunk in frequencies(grid).split(max(1, PIECE_ENTRIES // envelope.numel())):
            blocks = symbol(kernel, chunk, grid).flatten(0, 1)
            envelopes = envelope.repeat(len(chunk), 1, 1)
            norm = largest_norm(blocks, envelopes, symbol_error(taps), floor=largest * (1 - UNDERBID))
            largest = max(largest, norm)
            yield math.inf
        yield times(times(largest, scale), loss)


def frequencies(grid: Sequence[int]) -> Tensor:
    """Integer frequencies (count, axes) of a torus; those left out are conjugates of those given."""
    ranges = [torch.arange(length) for length in (*grid[:-1], grid[-1] // 2 + 1)]
    return torch.cartesian_prod(*ranges).view(-1, len(grid))


def symbol(
    kernel: Tensor,
    chosen: Tensor,
    grid: Sequence[int],
    dilation: Sequence[int] = (1,),
    padding: Sequence[int] = (0,),
) -> Tensor:
    """sum_t kernel[..., t] exp(2 pi i f . (dilation t - padding) / grid) for each chosen f: (count, ...)."""
    axes = len(grid)
    taps = torch.tensor(list(itertools.product(*map(range, kernel.shape[-axes:]))))
    taps = taps * torch.tensor(dilation) - torch.tensor(padding)
    lengths = torch.tensor(grid)
    turns = ((chosen[:, None] * taps % lengths).double() / lengths).sum(-1)
    flat = kernel.reshape(-1, len(taps)).T
    parts = [wave(2 * math.pi * turns) @ flat for wave in (torch.cos, torch.sin)]
    return torch.complex(*parts).reshape(len(chosen), *kernel.shape[:-axes])


def symbol_error(taps: int) -> float:
    """The error of `symbol`, relative to the sum of the taps' sizes."""
    return slop(taps + ANGLE_TERMS)

"""Filters that keep the size, with activations and skips between them, as a row of layers.

For two inputs, an activation multiplies each difference by a slope. Every range of slopes lies within
gain * [-dip, 1], for a gain of either sign and a dip between 0 and 1. So does a product of several, with the
product of the gains and the largest dip. A *signal* is a sum of filters of earlier signals, times such
slopes. Its level is one above the highest that it reads. A signal that is read beyond the next level is
carried there, by identities with the slope 1. Then the signals of one level, side by side, are all that the
next reads.

The last step alone may shrink the image. Its rows are then among those of a filter that keeps the size.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, slop
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil
from numerics.lipschitz_bounds.upper.images import Slopes, Step

# A limit on memory: the entries of all the layers' kernels.
MAX_ENTRIES = 1 << 25


class Read(NamedTuple):
    """How far from its own position a tap reads along one axis, and what it finds beyond the ends.

    Only the positions that `stride` divides read at all.
    """

    offset: int
    border: Border
    stride: int = 1


Tap = tuple[Read, ...]
IN_PLACE = Read(0, Border.ZEROS)


@dataclass(frozen=True, eq=False)
class Layer:
    """Slopes within `gains` * [-`dips`, 1] by channel, and then a `kernel` (outputs, inputs, `taps`).

    Each entry of the kernel has been rounded at most once for each of the steps.
    """

    gains: Tensor
    dips: Tensor
    kernel: Tensor
    taps: tuple[Tap, ...]

    @property
    def reaches(self) -> list[int]:
        """Along each axis."""
        return [max(abs(read.offset) for read in reads) for reads in zip(*self.taps, strict=True)]


class _Filter(NamedTuple):
    """A `kernel` (outputs, inputs, `taps`) on a step or on a signal."""

    source: int
    kernel: Tensor
    taps: tuple[Tap, ...]

    @property
    def factors(self) -> Tensor | None:
        """Those of the channels, if it only scales each."""
        is_in_place = all(read == IN_PLACE for tap in self.taps for read in tap)
        return self.kernel[..., 0].diagonal() if is_in_place and _is_diagonal(self.kernel) else None


class _Signal(NamedTuple):
    """The sum of `filters`, times each of `slopes` in turn. The input has no filters."""

    channels: int
    filters: tuple[_Filter, ...]
    slopes: tuple[Slopes, ...] = ()

    @property
    def is_linear(self) -> bool:
        return all(torch.equal(low, high) for low, high in self.slopes)


def layers_of(steps: list[Step]) -> tuple[list[Layer], Tensor]:
    """The layers, and the gains after the last. Raises ValueError if the steps are no such row."""
    signals = _Signals(steps)
    levels = [[place for place, own in enumerate(signals.levels) if own == level] for level in signals.span]
    layers = []
    room = MAX_ENTRIES
    for sources, targets in pairwise(levels):
        layers.append(_layer(signals.signals, sources, targets, room))
        room -= layers[-1].kernel.numel()
    if not layers:
        raise ValueError("it has no filter")
    # Two signals that both stood for the input would count as independent.
    (_,), *_, (last,) = levels
    return layers, _sector(signals.signals[last])[0]


class _Signals:
    """The `signals` that the steps make, and the level of each. The input is the first."""

    def __init__(self, steps: list[Step]) -> None:
        self.signals: list[_Signal] = []
        self.levels: list[int] = []
        self._in_place = ((IN_PLACE,) * len(steps[0].window),)
        self._places: dict[int, int] = {}  # of the steps that have become signals
        self._carries: dict[int, int] = {}  # of each signal, one level on
        self._values = {0: _Signal(steps[0].channels, ())}  # what each step would be as a signal
        filters = _filters(steps)
        self._readers = Counter(own.source for terms in filters.values() for own in terms)
        self._readers.update(step.sources[0] for step in steps if step.slopes)
        for index, step in enumerate(steps):
            if step.slopes:
                self._values[index] = self._sloped(step.sources[0], step.slopes)
            elif index in filters:
                self._values[index] = self._sum(step.channels, filters[index])
        self._signal(len(steps) - 1)

    @property
    def span(self) -> range:
        return range(self.levels[-1] + 1)

    def _sloped(self, source: int, slopes: Slopes) -> _Signal:
        """A sum that others read too is formed once more, which saves a level. The input cannot be."""
        value = self._values[source]
        if self._readers[source] > 1 and not (value.filters and value.is_linear):
            value = _Signal(value.channels, (self._identity(self._signal(source)),))
        return value._replace(slopes=(*value.slopes, slopes))

    def _sum(self, channels: int, filters: list[_Filter]) -> _Signal:
        if len(filters) == 1 and (factors := filters[0].factors) is not None:
            return self._sloped(filters[0].source, (factors, factors))
        return _Signal(channels, tuple(part for own in filters for part in self._on_signals(own)))

    def _on_signals(self, own: _Filter) -> list[_Filter]:
        """A sum that is only scaled and added needs no signal of its own."""
        value = self._values[own.source]
        factors = own.factors
        if factors is None or self._readers[own.source] > 1 or not (value.filters and value.is_linear):
            return [own._replace(source=self._signal(own.source))]
        parts = list(value.filters)
        for factor in (*(low for low, _ in value.slopes), factors):
            parts = [part._replace(kernel=_scaled(part.kernel, factor)) for part in parts]
        return parts

    def _signal(self, step: int) -> int:
        if step not in self._places:
            self._places[step] = self._add(self._values[step])
        return self._places[step]

    def _add(self, signal: _Signal) -> int:
        below = max((self.levels[own.source] for own in signal.filters), default=-1)
        filters = tuple(own._replace(source=self._carried(own.source, below)) for own in signal.filters)
        self.signals.append(signal._replace(filters=filters))
        self.levels.append(below + 1)
        return len(self.signals) - 1

    def _carried(self, place: int, level: int) -> int:
        while self.levels[place] < level:
            if place not in self._carries:
                carry = _Signal(self.signals[place].channels, (self._identity(place),))
                self._carries[place] = self._add(carry)
            place = self._carries[place]
        return place

    def _identity(self, place: int) -> _Filter:
        matrix = torch.eye(self.signals[place].channels, dtype=torch.float64)
        return _Filter(place, matrix[..., None], self._in_place)


def _filters(steps: list[Step]) -> dict[int, list[_Filter]]:
    """The terms of each sum. Before the last, one of another size is a padding that its readers take."""
    paddings: dict[int, Step] = {}
    filters: dict[int, list[_Filter]] = {}
    for index, step in enumerate(steps[1:], start=1):
        is_last = index == len(steps) - 1
        if step.window != steps[0].window and not (is_last and step.stencils):
            if len(step.stencils) != 1 or step.sources[0] in paddings:
                raise ValueError("it changes the size by more than a padding before a filter")
            paddings[index] = step
        elif step.stencils:
            terms = zip(step.stencils, step.sources, strict=True)
            filters[index] = [_filter(own, source, paddings.get(source), is_last) for own, source in terms]
            if len({tuple(axis.stride for axis in own.axes) for own in step.stencils}) > 1:
                raise ValueError("it adds filters of different strides")
    return filters


def _filter(stencil: Stencil, source: int, padding: Step | None, may_shrink: bool) -> _Filter:
    axes = bordered(stencil, padding.stencils[0] if padding else None, may_shrink=may_shrink)
    taps = tuple(product(*map(_reads, axes)))
    return _Filter(padding.sources[0] if padding else source, stencil.ungrouped().flatten(2), taps)


def _reads(axis: Axis) -> list[Read]:
    offsets = range(axis.start, axis.end + 1, axis.dilation)
    return [Read(offset, axis.border if offset else Border.ZEROS, axis.stride) for offset in offsets]


def bordered(stencil: Stencil, padding: Stencil | None, *, may_shrink: bool = False) -> tuple[Axis, ...]:
    """The axes of a filter that reads through `padding`. Raises ValueError unless the two keep the size.

    If they `may_shrink` it, each position of the target, times the stride, must be one of the source.
    """
    axes = stencil.axes
    if padding:
        kernel = padding.ungrouped().flatten(2)
        if not (_is_diagonal(kernel) and (kernel[..., 0].diagonal() == 1).all()):
            raise ValueError("a filter changes the size")
        axes = tuple(map(_through, axes, padding.axes))
    for axis in axes:
        keeps = axis.source == axis.target and axis.stride == 1
        shrinks = may_shrink and ((axis.target - 1) * axis.stride).at_most(axis.source - 1)
        if axis.spacing != 1 or not (keeps or shrinks):
            raise ValueError("a filter changes the size")
        if axis.border is Border.CIRCULAR and (axis.start or axis.end):
            raise ValueError("a border wraps around")
    return axes


def _through(axis: Axis, pad: Axis) -> Axis:
    if not pad.stride == pad.spacing == 1:
        raise ValueError("a filter changes the size")
    if pad.start == 0 and pad.source == pad.target:
        return axis
    if not axis.stays_inside:
        raise ValueError("a filter has two borders")
    return replace(axis, source=pad.source, start=axis.start + pad.start, border=pad.border)


def _is_diagonal(kernel: Tensor) -> bool:
    matrix = kernel[..., 0]
    return kernel.shape[2] == 1 and torch.equal(matrix, matrix.diagonal().diag())


def _scaled(kernel: Tensor, factors: Tensor) -> Tensor:
    """Each output times its factor, with one rounding."""
    result = kernel * factors[:, None, None]
    is_tiny = result.abs() < torch.finfo(torch.float64).tiny
    if (is_tiny & (kernel != 0) & (factors[:, None, None] != 0)).any():
        raise ValueError("a scaled filter underflows")
    return result


def _sector(signal: _Signal) -> tuple[Tensor, Tensor]:
    """The gains and the dips of its slopes."""
    gains = torch.ones(signal.channels, dtype=torch.float64)
    dips = torch.zeros_like(gains)
    for low, high in signal.slopes:
        larger = torch.where(high >= -low, high, low)
        other = torch.where(high >= -low, low, high)
        sizes = gains.abs() * torch.maximum(low.abs(), high.abs()) * (1 + slop(1)) + FLOOR
        gains = sizes.copysign(gains.sign() * larger)
        dip = (other / larger).abs() * (1 + slop(1)) + FLOOR
        dips = torch.maximum(dips, torch.where((low < 0) & (high > 0), dip.clamp_max(1), 0))
    if not gains.isfinite().all():
        raise ValueError("a slope is unbounded")
    return gains, dips


def _layer(signals: list[_Signal], sources: list[int], targets: list[int], room: int) -> Layer:
    """Filters share a tap unless their entries would have to be added. It has at most `room` entries."""
    columns, inputs = _side_by_side(signals, sources)
    rows, outputs = _side_by_side(signals, targets)
    matrices: dict[tuple[Tap, int], Tensor] = {}
    for target in targets:
        taken: Counter[tuple[Tap, int]] = Counter()
        for source, kernel, taps in signals[target].filters:
            for tap, matrix in zip(taps, kernel.unbind(2), strict=True):
                if matrices and not matrix.any():
                    continue
                key = tap, taken[tap, source]
                taken[tap, source] += 1
                if key not in matrices:
                    if (len(matrices) + 1) * outputs * inputs > room:
                        raise ValueError(f"its kernels have over {MAX_ENTRIES:,} entries")
                    matrices[key] = kernel.new_zeros(outputs, inputs)
                matrices[key][rows[target], columns[source]] = matrix
    gains, dips = map(torch.cat, zip(*(_sector(signals[source]) for source in sources), strict=True))
    return Layer(gains, dips, torch.stack(list(matrices.values()), 2), tuple(tap for tap, _ in matrices))


def _side_by_side(signals: list[_Signal], places: list[int]) -> tuple[dict[int, slice], int]:
    """The channels of each in their level, and how many those are in all."""
    ends = list(accumulate((signals[place].channels for place in places), initial=0))
    return dict(zip(places, map(slice, ends, ends[1:]), strict=True)), ends[-1]

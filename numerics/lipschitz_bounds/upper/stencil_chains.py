"""Stencils and slopes between images, as one small chain for each frequency.

**Planes and tori.** Along each axis, every image is the part inside its window of a signal on the whole line,
or, if a border wraps around, of one with the period of the root. There a stencil is a convolution on cells of
positions, which is a matrix at each frequency. A stencil that reads zeros beyond its source's window needs a
signal that vanishes there. Cutting one back multiplies entries by 0 or 1, which a sector with the slope 0
covers.

**Frequencies.** Multipliers that are equal in all cells commute with the Fourier transform, so a choice that
is valid at every frequency bounds the subgraph. For a fixed size, the line may be wound onto a torus so long
that nothing wraps around, which has finitely many. Otherwise `laurent` gives finitely many matrices whose
hull holds those of all frequencies. A sweep with the multipliers D and the bound g proves, for all x and h,

    g^2 (|x|^2 + sum_k (|h_k - c z_k|^2 - |r z_k|^2) / D_k) >= |y|^2,

where the h_k stand for the sectors' outputs, z_k are their inputs, and y is the target. If every sector holds
0, then r >= |c|, and the inequality is concave in the z_k and y. It then passes to the hull, provided that
these are affine in the matrices: nothing that has been filtered is carried past a sector and filtered again.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.core.work import OVERHEAD
from numerics.lipschitz_bounds.graph.convolution import frequencies
from numerics.lipschitz_bounds.graph.stencils import Axis, Border, Stencil
from numerics.lipschitz_bounds.upper.chains import LINK_CALLS, Chain, Link
from numerics.lipschitz_bounds.upper.ellipsoid import Linear, sector
from numerics.lipschitz_bounds.upper.images import Slopes, Step
from numerics.lipschitz_bounds.upper.laurent import Laurent

STENCILS = "stencils"
# The density that asks for the torus of a fixed size.
TORUS = 0
# Limits on memory: the channels times the positions of a cell, and the points of a grid.
MAX_WIDTH = 1024
MAX_POINTS = 1 << 22
# The model of costs: a tap's sine and cosine.
WAVE_FLOPS = 400


class Layout:
    """The steps as links between cells, with the cuts that they need. Raises ValueError if they do not fit.

    Attributes:
        links: without factors. Those of each link are in `filters`, and its step in `steps`.
    """

    def __init__(self, steps: list[Step], *, convex: bool) -> None:
        self.convex = convex
        self.axes = len(steps[0].window)
        self._phases, self._wraps = cells(steps)
        self.links: list[Link] = []
        self.filters: list[list[Laurent]] = []
        self.steps: list[Step] = []
        self._is_clean: list[bool] = []  # whether a link's signal vanishes outside its window
        self._origin: list[Tensor] = []  # the cell that counts as its first, which keeps the taps centred
        self._filtered_in: list[float] = []  # the first stage in which a part of it was filtered
        self._stage = 0
        self._place: dict[int, int] = {}
        self._cells = [1] * self.axes
        for index, step in enumerate(steps):
            self._add(index, step, steps)

    @property
    def torus(self) -> list[int]:
        """The cells along each axis, for a fixed size. One stands for all if nothing is filtered."""
        window = self.steps[0].window
        if not any(self.degrees):
            return [1] * self.axes
        if not all(length.is_fixed for length in window):
            raise ValueError("an image of any size has no torus")
        periods = [length(0) // count for length, count in zip(window, self._phases[0], strict=True)]
        return [periods[axis] if axis in self._wraps else self._cells[axis] for axis in range(self.axes)]

    def _add(self, index: int, step: Step, steps: list[Step]) -> None:
        size = step.channels * math.prod(self._phases[index])
        self._make_room([length(0) for length in step.window], self._phases[index])
        if step.slopes:
            self._add_sector(step, size, self._place[step.sources[0]], step.slopes)
        elif step.stencils:
            terms = [self._term(*pair, steps) for pair in zip(step.stencils, step.sources, strict=True)]
            self._add_sum(step, size, terms)
        else:
            self._append(step, Link(size), [], True, torch.zeros(self.axes, dtype=torch.long), math.inf)
        self._place[index] = len(self.links) - 1

    def _term(self, stencil: Stencil, source: int, steps: list[Step]) -> tuple[Laurent, int, bool]:
        """The filter, the link that it reads, and whether its result vanishes outside the window."""
        flat = [axis for number, axis in enumerate(stencil.axes) if number not in self._wraps]
        if any(axis.border is not Border.ZEROS and not axis.stays_inside for axis in flat):
            raise ValueError("it has a border of copies")
        laurent = Laurent.of(stencil, self._phases[source])
        if not all(axis.stays_inside for axis in flat) and not self._is_clean[self._place[source]]:
            self._cut(source, steps[source])
        spans = [max(axis.source(0) - axis.first_read, axis.last_read(0) + 1) for axis in stencil.axes]
        self._make_room(spans, self._phases[source])
        link = self._place[source]
        return laurent, link, self._is_clean[link] and all(axis.keeps_all for axis in flat)

    def _add_sum(self, step: Step, size: int, terms: list[tuple[Laurent, int, bool]]) -> None:
        first, source, _ = terms[0]
        origin = self._origin[source] + first.middle
        filters = [laurent.shifted(self._origin[link] - origin) for laurent, link, _ in terms]
        sources = [link for _, link, _ in terms]
        spreading = [place for place, laurent in enumerate(filters) if not laurent.is_constant]
        if self.convex and any(self._filtered_in[sources[place]] < self._stage for place in spreading):
            # A sector starts a new stage, which all that was filtered before it then has to cross.
            for place in spreading:
                if self._filtered_in[sources[place]] < math.inf:
                    sources[place] = self._cut(step.sources[place], self.steps[sources[place]])
        earliest = min(self._filtered_in[link] for link in sources)
        filtered_in = min(earliest, self._stage) if spreading else earliest
        is_clean = all(clean for *_, clean in terms)
        self._append(step, Link(size, tuple(sources)), filters, is_clean, origin, filtered_in)

    def _cut(self, index: int, step: Step) -> int:
        """Put a sector with the slopes 0 and 1 on the step `index`, for all that read it from now on."""
        ones = torch.ones(step.channels, dtype=torch.float64)
        source = self._place[index]
        self._add_sector(step, self.links[source].size, source, (0 * ones, ones))
        self._place[index] = len(self.links) - 1
        return self._place[index]

    def _add_sector(self, step: Step, size: int, source: int, slopes: Slopes) -> None:
        """Outside the window, it takes the slope 0."""
        low, high = (part.repeat_interleave(size // step.channels) for part in slopes)
        if self.convex or not self._is_clean[source]:
            low = low.clamp_max(0)
            high = high.clamp_min(0)
        self._stage += 1
        link = Link(size, (source,), sector=sector(low, high))
        self._append(step, link, [], True, self._origin[source], math.inf)

    def _append(
        self, step: Step, link: Link, filters: list[Laurent], clean: bool, origin: Tensor, filtered_in: float
    ) -> None:
        self.steps.append(step)
        self.links.append(link)
        self.filters.append(filters)
        self._is_clean.append(clean)
        self._origin.append(origin)
        self._filtered_in.append(filtered_in)

    def _make_room(self, lengths: Sequence[int], phases: Sequence[int]) -> None:
        needed = [-(-length // count) for length, count in zip(lengths, phases, strict=True)]
        self._cells = list(map(max, self._cells, needed))

    @cached_property
    def stages(self) -> list[Laurent]:
        """The polynomials before each sector and after the last."""
        chain = Chain(self.links)
        stages = []
        terms = self._state([0])
        for index, link in enumerate(self.links[1:], start=1):
            if link.sector is None:
                pairs = zip(self.filters[index], link.sources, strict=True)
                first, *others = (_composed(laurent, terms[source]) for laurent, source in pairs)
                terms[index] = sum(others, first)
            else:
                carried = chain.carried(index)
                stages.append(Laurent.stacked([self._written(terms, k) for k in [*link.sources, *carried]]))
                terms = self._state([index, *carried])
        return [*stages, self._written(terms, len(self.links) - 1)]

    def _state(self, members: list[int]) -> dict[int, Laurent | None]:
        """Each member as a function of the state that they form together; None is the identity."""
        if len(members) == 1:
            return {members[0]: None}
        sizes = [self.links[member].size for member in members]
        rows = torch.eye(sum(sizes), dtype=torch.float64).split(sizes)
        return {member: Laurent.constant(part, self.axes) for member, part in zip(members, rows, strict=True)}

    def _written(self, terms: dict[int, Laurent | None], link: int) -> Laurent:
        return terms[link] or Laurent.constant(
            torch.eye(self.links[link].size, dtype=torch.float64), self.axes
        )

    @cached_property
    def degrees(self) -> list[int]:
        return torch.cat([stage.offsets for stage in self.stages]).abs().amax(0).tolist()


class StencilChain(Chain):
    """The chain on the torus, or on a grid of `density` points for each degree of the polynomials."""

    def __init__(self, layout: Layout, density: int) -> None:
        if density != TORUS and not layout.convex:
            raise ValueError("only a convex layout may be sampled")
        self.grid = layout.torus if density == TORUS else [max(1, density * n) for n in layout.degrees]
        if math.prod(self.grid) > MAX_POINTS:
            raise ValueError(f"its grid has over {MAX_POINTS:,} points")
        super().__init__(layout.links, frequencies(self.grid))
        self.density = density
        self._stages = layout.stages
        if density != TORUS:
            self._stages = [stage.inflated(self.grid, layout.degrees) for stage in layout.stages]

    def setup_flops(self, frequencies: int = 1) -> float:
        each = sum(4 * stage.taps.numel() + WAVE_FLOPS * len(stage.taps) for stage in self._stages)
        return frequencies * each + LINK_CALLS * OVERHEAD * len(self._stages)

    def maps(self, chosen: Tensor | None = None, *, squeeze: bool = True) -> list[Linear]:
        places = self.frequencies if chosen is None else self.frequencies[chosen]
        *maps, last = (stage.at(places, self.grid) for stage in self._stages)
        rows, columns = last.envelope.shape
        return [*maps, last.squeezed() if squeeze and rows > columns else last]


def stencil_chain(steps: list[Step], density: int) -> StencilChain:
    return StencilChain(Layout(steps, convex=density != TORUS), density)


def cells(steps: list[Step]) -> tuple[list[tuple[int, ...]], set[int]]:
    """The positions of each step's cell along each axis, and the axes that wrap around; or ValueError."""
    phases = _phases(steps)
    if any(step.channels * math.prod(own) > MAX_WIDTH for step, own in zip(steps, phases, strict=True)):
        raise ValueError(f"a cell holds over {MAX_WIDTH} entries")
    return phases, _wrapping_axes(steps, phases)


def _composed(second: Laurent, first: Laurent | None) -> Laurent:
    return second if first is None else second.after(first)


def _phases(steps: list[Step]) -> list[tuple[int, ...]]:
    """All cells cover the same part of the picture."""
    scales = [(Fraction(1),) * len(steps[0].window)]
    for step in steps[1:]:
        found = {scales[source] for source in step.sources if step.slopes}
        for stencil, source in zip(step.stencils, step.sources, strict=False):
            pairs = zip(scales[source], stencil.axes, strict=True)
            found.add(tuple(scale * axis.spacing / axis.stride for scale, axis in pairs))
        if len(found) > 1:
            raise ValueError("it adds images of different resolutions")
        scales.append(found.pop())
    cell = [math.lcm(*(scale.denominator for scale in axis)) for axis in zip(*scales, strict=True)]
    return [tuple(int(scale * count) for scale, count in zip(own, cell, strict=True)) for own in scales]


def _wrapping_axes(steps: list[Step], phases: list[tuple[int, ...]]) -> set[int]:
    """The axes along which the signals are periodic. Raises ValueError if they cannot all be."""
    stencils = [stencil for step in steps for stencil in step.stencils]
    wraps = {number for stencil in stencils for number, axis in enumerate(stencil.axes) if _wraps(axis)}
    for number in wraps:
        length = steps[0].window[number]
        if length % phases[0][number] != Length.fixed(0):
            raise ValueError("a stride does not divide the length of an axis that wraps around")
        periods = [length // phases[0][number] * own[number] for own in phases]
        for step, period in zip(steps, periods, strict=True):
            # A sector may treat two copies of a position differently, and the target counts each.
            if (step.slopes or step is steps[-1]) and not step.window[number].at_most(period):
                raise ValueError("it holds a position of an axis that wraps around twice")
            for stencil, source in zip(step.stencils, step.sources, strict=False):
                axis = stencil.axes[number]
                if not (axis.stays_inside or (_wraps(axis) and axis.source == periods[source])):
                    raise ValueError("it has other borders along an axis that wraps around")
    return wraps


def _wraps(axis: Axis) -> bool:
    return axis.border is Border.CIRCULAR and not axis.stays_inside

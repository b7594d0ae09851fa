"""The search for a chain's multipliers: a scan, then L-BFGS along a barrier's central path."""

import math
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import brentq
from torch import Tensor

from numerics.lipschitz_bounds.core.outward import FLOOR, diagonal
from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.tuning.sweep_gradients import barrier, pulls
from numerics.lipschitz_bounds.upper.chains import Chain
from numerics.lipschitz_bounds.upper.choices import (
    PLAIN_FACTOR,
    for_narrow_sectors,
    loads,
    narrowness,
    scaled,
    verify,
)
from numerics.lipschitz_bounds.upper.ellipsoid import Linear, Sweep, sweep

# Receives a proved bound, its multipliers, and the name of the method.
Receiver = Callable[[float, Tensor, str], None]

# Multipliers are tuned on this many frequencies at first. After a check, twice as many stay and a few join.
WORKING_SET = 8
NEWCOMERS = 6
SETTLING_ROUNDS = 12  # the most changes of the working set before a finer grid, where checks cost more
SMALL_GRID = 100  # frequencies. On fewer, a check is cheaper than such a change.
LOAD_STEPS = 6  # of power iteration: the loads only rank the frequencies
FAILED_STRAIN = 2  # added to the load of a frequency that fails, so that it ranks above those that hold
# The multiples that the scan tries. The later ones follow a failure outside the working set.
SCAN_FACTORS = (1.4, 1.5, 2, 4)
FOLD_FACTOR = 1.0001  # the multiple for activations that a skip passes
# The scan also tries the rule for narrow sectors if a centre is this many radii from 0.
NARROW_SECTOR = 10
# The descent keeps every stage's matrices, which limits their entries.
MAX_REFINED_ENTRIES = 30_000_000

# The barrier's weight times the number of multipliers is about the share by which the bound misses its limit.
FIRST_WEIGHT = 0.2
LAST_SHARE = 1e-6
WEIGHT_FALL = 5
WEIGHT_FALL_AFTER_GROWTH = 3  # slower, since new frequencies have moved the path
MAX_REPEATS = 2  # of a round at the same weight, while the other frequencies add more than the barrier does
# What is added to log D in turn, until a point is valid again.
RETREATS = (0, 0.03, 0.1, 0.2, 0.4, 1, 3)
SAFE_MARGIN = 0.05  # added beyond that, for a bound in the meantime
WORTH_A_CHECK = 0.9  # the share of the best bound that such a point must promise

# The pairs that L-BFGS keeps, also from one descent to the next. On a working set each descent is short.
HISTORY = 20
HISTORY_ON_WORKING_SET = 60
# A descent ends once `WINDOW` steps gain less than this share of the barrier's, or after its most steps.
WINDOW = 4
STALL = 2e-3
MAX_STEPS = 150
MAX_STEPS_ON_WORKING_SET = 30
# Armijo's line search.
STEP_LENGTHS = 0.3 ** np.arange(12)
SUFFICIENT_DECREASE = 1e-4
# A descent reports after this many steps, or after each if a sweep takes this much work.
REPORT_EVERY = 8
COSTLY_SWEEP = 1e9
# What a step of the scan and of the descent take, in sweeps.
SCAN_COST = 1.5
DESCENT_COST = 2.5


@dataclass(frozen=True, eq=False)
class _Point:
    """The smoothed objective at `place`, where D = exp(place) * spread. It is infinite outside the domain."""

    place: Tensor
    value: float
    done: Sweep
    seed: Tensor | None = None
    estimate: float = math.inf


class MultiplierSearch:
    """Multipliers are tuned on a working set of frequencies, which the worst ones join after each check."""

    def __init__(self, chain: Chain, report: Receiver) -> None:
        self.chain = chain
        self.report = report
        count = len(chain.frequencies)
        self.chosen = torch.linspace(0, count - 1, min(count, WORKING_SET)).round().long()
        self.maps: list[Linear] = []
        self.grew = False
        self.best = math.inf
        # Where the refinement stands on the barrier's path.
        self.place: Tensor | None = None
        self.weight = 0.0
        self._history: deque[tuple[Tensor, Tensor]] = deque(
            maxlen=HISTORY if self._sees_all else HISTORY_ON_WORKING_SET
        )
        # The share that the frequencies outside the working set added to its bound at the last check.
        self._overlooked = math.inf

    def run(self, last_share: float = LAST_SHARE) -> Steps:
        """Report ever smaller bounds, until they miss their limit by about `last_share`."""
        if self.place is None:
            start = yield from self.scan()
            fits = sum(width**2 for width in self.chain.widths) <= MAX_REFINED_ENTRIES
            if not (start and self.chain.sizes and fits):
                return
            ratios = zip(start.multipliers, start.spreads, strict=True)
            self.place = torch.cat(
                [(chosen / (spread + FLOOR**2).mean(0)).log() for chosen, spread in ratios]
            )
            self.weight = FIRST_WEIGHT / max(self.chain.sizes) / len(self.chosen)
        yield from self._refine(last_share)

    def move_to(self, chain: Chain, factor: int, report: Receiver) -> None:
        """Go on with a chain of the same links, whose frequencies lie `factor` times as densely."""
        wanted = self.chain.frequencies[self.chosen] * factor
        self.chosen = torch.stack(
            [(chain.frequencies - place).abs().sum(1).argmin() for place in wanted]
        ).unique()
        self.chain = chain
        self.report = report
        self._overlooked = math.inf
        self.maps = chain.maps(self.chosen)

    def scan(self) -> Generator[float, None, Sweep | None]:
        """Try multiples of two fixed shapes of multipliers, and return the best sweep."""
        yield self.chain.setup_flops(len(self.chosen))
        self.maps = self.chain.maps(self.chosen)
        method = "scan" if self.chain.sizes else "exact norm"
        shapes = [False, True] if self.chain.sizes else [False]
        best = None
        least = math.inf
        if any((ratios > NARROW_SECTOR).any() for ratios in narrowness(self.chain)):
            yield SCAN_COST * self._flops
            done = sweep(self.maps, self.chain.sectors, for_narrow_sectors(self.chain))
            if math.isfinite(bound := float(done.bounds().max())):
                least = yield from self._check(done, bound, method)
                best = done if math.isfinite(least) else None
        for balanced in shapes:
            for factor in SCAN_FACTORS:
                yield SCAN_COST * self._flops
                done = sweep(self.maps, self.chain.sectors, scaled(factor, balanced=balanced))
                bound = float(done.bounds().max())
                if not bound < least:
                    break
                proved = yield from self._check(done, bound, method)
                if math.isfinite(proved):
                    best = done
                    least = proved
                    break
        yield from self._try_folds(least)
        return best

    def _try_folds(self, least: float) -> Steps:
        """Where a skip cancels an activation's linear part, as in MaxMin, the least multipliers are best.

        They lie at the edge of the domain, and so are no start for the descent.
        """
        stages = zip(self.maps, self.chain.sizes, strict=False)
        folds = [before.matrix.shape[-2] > gates for before, gates in stages]
        if not any(folds) or self._flops > COSTLY_SWEEP:
            return

        def choose(stage: int, block: Tensor) -> Tensor:
            return scaled(FOLD_FACTOR if folds[stage] else PLAIN_FACTOR)(stage, block)

        yield SCAN_COST * self._flops
        done = sweep(self.maps, self.chain.sectors, choose)
        bound = float(done.bounds().max())
        if bound < least:
            yield from self._check(done, bound, "scan")

    @property
    def _flops(self) -> float:
        return self.chain.flops(len(self.chosen))

    @property
    def _sees_all(self) -> bool:
        return len(self.chosen) == len(self.chain.frequencies)

    @property
    def _missed(self) -> float:
        """About the share by which the barrier keeps the bound from its limit."""
        return self.weight * sum(self.chain.sizes)

    def _check(self, done: Sweep, bound: float, method: str) -> Generator[float, None, float]:
        """Report and return what the multipliers of `done` prove. On the working set, that is `bound`."""
        multipliers = torch.cat([torch.zeros(0, dtype=torch.float64), *done.multipliers])
        if not self._sees_all:
            bounds, heaviest = yield from self._verified(multipliers)
            held = torch.maximum(heaviest, bounds / bound)
            self._enlist(torch.where(bounds.isfinite(), held, FAILED_STRAIN + heaviest))
            bound = float(bounds.max())
        self.best = min(self.best, bound)
        self.report(bound, multipliers, f"{method} per frequency" if self.chain.is_complex else method)
        return bound

    def _check_point(self, point: _Point) -> Generator[float, None, float]:
        proved = yield from self._check(point.done, float(point.done.bounds().max()), "refinement")
        self._overlooked = proved / point.estimate - 1
        return proved

    def _verified(self, multipliers: Tensor) -> Generator[float, None, tuple[Tensor, Tensor]]:
        """The bounds at all frequencies, and the heaviest load at each, up to the first stage that fails."""
        heaviest = torch.zeros(len(self.chain.frequencies), dtype=torch.float64)

        def observe(numbers: Tensor, block: Tensor, chosen: Tensor) -> None:
            before = heaviest[numbers]
            load = loads(block, chosen.clamp_min(FLOOR**2), LOAD_STEPS)
            heaviest[numbers] = torch.where(before < 1, torch.maximum(before, load), before)

        bounds = yield from verify(self.chain, multipliers, observe)
        return bounds, heaviest

    def _enlist(self, strains: Tensor) -> None:
        """Add the most strained frequencies to the working set, no two side by side, and drop the idlest."""
        places = self.chain.frequencies
        fresh = strains.index_fill(0, self.chosen, 0)
        members = self.chosen[strains[self.chosen].argsort(descending=True)][: 2 * WORKING_SET].tolist()
        most = len(members) + NEWCOMERS
        while len(members) < most and fresh.max() > 1:
            members.append(int(fresh.argmax()))
            fresh[(places - places[members[-1]]).abs().amax(1) <= 1] = 0
        self.grew = bool(set(members) - set(self.chosen.tolist()))
        self.chosen = torch.tensor(sorted(members))
        self.maps = self.chain.maps(self.chosen)

    def settle(self, share: float) -> Steps:
        """Change the working set until the other frequencies add less than `share` to its bound."""
        for _ in range(SETTLING_ROUNDS):
            if self.place is None or len(self.chain.frequencies) < SMALL_GRID or self._overlooked < share:
                return
            proved = yield from self._round(self.place)
            if proved is None or not self.grew:
                return

    def _refine(self, last_share: float) -> Steps:
        repeats = 0
        while self.place is not None and self._missed > last_share:
            proved = yield from self._round(self.place)
            if proved is None:
                return
            if self.grew and self._overlooked > self._missed and repeats < MAX_REPEATS:
                repeats += 1
            else:
                repeats = 0
                self.weight /= WEIGHT_FALL_AFTER_GROWTH if self.grew else WEIGHT_FALL
            if math.isinf(proved):  # Step back until the newcomers hold, to have a bound in the meantime.
                safe = yield from self._retreat(self.place, self.weight, SAFE_MARGIN)
                if safe.estimate < WORTH_A_CHECK * self.best:
                    yield from self._check_point(safe)

    def _round(self, place: Tensor) -> Generator[float, None, float | None]:
        """Descend from `place` and move there. Returns what that proves, or None without a valid start."""
        point = yield from self._retreat(place, self.weight)
        if not math.isfinite(point.value):
            return None
        point = yield from self._descend(point, self.weight)
        proved = yield from self._check_point(point)
        self.place = point.place
        return proved

    def _retreat(self, place: Tensor, weight: float, margin: float = 0.0) -> Generator[float, None, _Point]:
        """The nearest valid point above `place`, and `margin` beyond it; an invalid one if there is none."""
        for retreat in RETREATS:
            yield self._flops
            point = self._at(place + retreat, weight)
            if math.isfinite(point.value):
                break
        return self._at(point.place + margin, weight) if margin else point

    def _at(self, place: Tensor, weight: float) -> _Point:
        """log g + weight * (barriers), at the best level g above the output's eigenvalues."""
        parts = place.exp().split(self.chain.sizes)

        def choose(stage: int, block: Tensor) -> Tensor:
            return parts[stage] * (diagonal(block) + FLOOR**2).mean(0)

        done = sweep(self.maps, self.chain.sectors, choose)
        if not done.valid.all():
            return _Point(place, math.inf, done)
        values, vectors = torch.linalg.eigh(done.shape)
        top = float(values.max())
        shares = (values / top).clamp(0, 1).numpy()

        def imbalance(excess: float) -> float:
            return weight * (shares / (1 - shares + excess)).sum() - 1

        excess = brentq(imbalance, weight / 2, 2 * weight * shares.size)
        gaps = 1 - shares + excess
        barriers = float(barrier(done).sum()) - np.log(gaps / (1 + excess)).sum()
        value = math.log(top * (1 + excess)) + weight * barriers
        seed = vectors * torch.from_numpy(weight / gaps / top)[:, None] @ vectors.mH
        return _Point(place, value, done, seed, math.sqrt(top))

    def _slope(self, point: _Point, weight: float) -> tuple[Tensor, Tensor]:
        """The gradient, and an estimate of the curvature along each axis."""
        assert point.seed is not None
        down, up = pulls(self.maps, self.chain.sectors, point.done, point.seed, weight, relative=True)
        return (down - up).sum(0), (down + up).sum(0)

    def _descend(self, point: _Point, weight: float) -> Generator[float, None, _Point]:
        """L-BFGS. Its line search backs out of the infinite values beyond the barrier; SciPy's stops."""
        slope, curvature = self._slope(point, weight)
        values = [point.value]
        while self._goes_on(values, weight):
            direction = -_newton_step(self._history, slope, curvature)
            direction /= max(1.0, float(direction.abs().max()))
            trial = yield from self._line_search(point, direction, float(slope @ direction), weight)
            if trial is None:
                break
            new_slope, curvature = self._slope(trial, weight)
            step = trial.place - point.place
            change = new_slope - slope
            if step @ change > 0:
                self._history.append((step, change))
            point = trial
            slope = new_slope
            values.append(point.value)
            if self._sees_all and (len(values) % REPORT_EVERY == 0 or self._flops > COSTLY_SWEEP):
                yield from self._check_point(point)
        return point

    def _goes_on(self, values: list[float], weight: float) -> bool:
        if len(values) <= WINDOW:
            return True
        gains = values[-1 - WINDOW] - values[-1] > STALL * weight * sum(self.chain.sizes)
        return gains and len(values) < (MAX_STEPS if self._sees_all else MAX_STEPS_ON_WORKING_SET)

    def _line_search(
        self, point: _Point, direction: Tensor, rate: float, weight: float
    ) -> Generator[float, None, _Point | None]:
        for length in STEP_LENGTHS:
            yield DESCENT_COST * self._flops
            trial = self._at(point.place + length * direction, weight)
            if trial.value <= point.value + SUFFICIENT_DECREASE * length * rate:
                return trial
        return None


def _newton_step(history: deque[tuple[Tensor, Tensor]], slope: Tensor, curvature: Tensor) -> Tensor:
    """The two-loop recursion, from the diagonal `curvature`."""
    pairs = [(step.numpy(), change.numpy()) for step, change in history]
    scales = np.abs(curvature.numpy()) + FLOOR
    result = slope.numpy().copy()
    shares = []
    for step, change in reversed(pairs):
        shares.append(step @ result / (step @ change))
        result -= shares[-1] * change
    result /= scales
    if pairs:
        step, change = pairs[-1]
        result *= step @ change / (change @ (change / scales))
    for (step, change), share in zip(pairs, reversed(shares), strict=True):
        result += (share - change @ result / (step @ change)) * step
    return torch.from_numpy(result)

"""When the searches stop, and how they share the time until then."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from torch import Tensor

from numerics.lipschitz_bounds.core.work import RATE, Steps

# Work that is done whatever the budget, so that a small model always gets a useful bracket.
MINIMUM = 1.5e9
# A job's pace is estimated as if it had run at `RATE` for this long before, which steadies its first steps.
PRIOR_SECONDS = 0.1
# A bound settles `at_most` once it clears it by this share, which its last rounding cannot take back.
CLEARANCE = 1e-7


@dataclass(eq=False)
class Job:
    """A search, and its `share` of the time relative to the others.

    It does the work `head_start` before they start, or waits until its share covers the work `wait`.
    """

    steps: Steps
    share: float
    head_start: float = 0.0
    wait: float = 0.0
    next_flops: float = 0.0
    flops: float = 0.0
    seconds: float = 0.0

    @property
    def pace(self) -> float:
        """Seconds for each operation."""
        return (self.seconds + PRIOR_SECONDS) / (self.flops + PRIOR_SECONDS * RATE)

    def turn(self, *, by_work: bool) -> float:
        """How far it is ahead of its share, halfway through its next step."""
        if self.flops < self.head_start:
            return -1.0
        used = self.flops / RATE if by_work else self.seconds
        return max(used + self.next_flops / RATE / 2, self.wait / RATE) / self.share


class TimeBudget:
    """`seconds` from now. If `reproducible`, they are counted in work at `RATE`, not by the clock."""

    def __init__(self, seconds: float, *, reproducible: bool = False) -> None:
        if not 0 <= seconds < math.inf:
            raise ValueError(f"seconds must be finite and not negative, not {seconds!r}")
        self._seconds = seconds
        self._reproducible = reproducible
        self._start = time.perf_counter()
        self._flops = 0.0

    @property
    def elapsed(self) -> float:
        """Wall-clock seconds so far."""
        return time.perf_counter() - self._start

    @property
    def left(self) -> float:
        return self._seconds - self._used

    @property
    def _used(self) -> float:
        return self._flops / RATE if self._reproducible else self.elapsed

    def affords(self, flops: float) -> bool:
        """Whether this work is expected to fit in the whole budget."""
        return flops <= max(MINIMUM, self._seconds * RATE)

    def part(self, share: float) -> "TimeBudget":
        """A budget of its own from now on, with a `share` of this one's seconds."""
        return TimeBudget(share * self._seconds, reproducible=self._reproducible)

    def allot(self, share: float, flops: float) -> Iterator[None]:
        """Yields once for each step of about `flops` operations that fits in `share` of the time left."""
        deadline = self._used + share * self.left
        lap = flops / RATE
        while (began := self._used) + lap <= deadline:
            self._flops += flops
            yield
            lap = self._used - began

    def interleave(self, jobs: list[Job], is_done: Callable[[], bool], reserve: Callable[[], float]) -> None:
        """Step the job that is furthest behind its share. Those that end, or would overrun, leave `jobs`.

        `reserve` gives the work that the caller has left to do afterwards.
        """
        while jobs and not is_done():
            # The minimum is shared by work, so that a busy machine does not change what it achieves.
            job = min(jobs, key=lambda job: job.turn(by_work=self._flops < MINIMUM))
            is_minimum = self._flops + job.next_flops <= MINIMUM
            overruns = self._used + (job.next_flops + reserve()) * job.pace > self._seconds
            if (overruns and not is_minimum) or not self._step(job):
                jobs.remove(job)

    def _step(self, job: Job) -> bool:
        """Take one step, and say whether another follows."""
        flops = job.next_flops
        start = time.perf_counter()
        following = next(job.steps, None)
        self._flops += flops
        job.flops += flops
        job.seconds += flops / RATE if self._reproducible else time.perf_counter() - start
        job.next_flops = following or 0.0
        return following is not None


@dataclass(frozen=True)
class SearchOptions:
    """How long the searches go on, and the `seed` and the `starts` (count, *shape) of the witness."""

    budget: TimeBudget
    tolerance: float
    seed: int
    at_most: float | None = None
    starts: Tensor | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance < math.inf:
            raise ValueError(f"tolerance must be finite and not negative, not {self.tolerance!r}")
        if self.at_most is not None and not 0 <= self.at_most < math.inf:
            raise ValueError(f"at_most must be finite and not negative, not {self.at_most!r}")

    def times(self, factor: float) -> "SearchOptions":
        """For a search whose bounds are `factor` times the user's."""
        return self if self.at_most is None else replace(self, at_most=self.at_most * factor)

    def enough(self, lower: float) -> float:
        """The upper bound at which the searches stop, given the lower one."""
        if self.at_most is None:
            return lower * (1 + self.tolerance)
        return math.inf if lower > self.at_most * (1 + CLEARANCE) else self.at_most * (1 - CLEARANCE)

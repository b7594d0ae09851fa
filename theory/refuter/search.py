"""Finds a small point that meets some hypotheses and a target condition, and rechecks it rigorously."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import sympy
from flint import fmpq

from theory.language import terms
from theory.language.arithmetic import Unknown, precision
from theory.language.formulas import Unsupported, Variable
from theory.language.logic import Condition, all_of, variables_in
from theory.language.terms import ONE, Term
from theory.reals.evaluation import PRECISIONS, Evaluator, Point, as_point, decide, height
from theory.reals.points import meets
from theory.reals.ties import as_term
from theory.refuter import numbers
from theory.refuter.descent import Descent, Rank, rank, score
from theory.refuter.equations import solve_equations
from theory.refuter.region import Region, evaluator
from theory.refuter.shrinking import shrunk

_MOST_RECHECKS = 60
_MOST_BITS_TO_RECHECK = 300
_MODERATE_BITS = 16
_WORK_FOR_A_SAMPLE = 250
_WORK_FOR_A_SWEEP = 5000
_WORK_FOR_RANKING = 60_000
_WORK_BEFORE_DESCENT = 20_000
"""In evaluated terms, of which about 150,000 take a second."""
_FINALISTS = 2
_FINAL_SWEEPS = 8
"""The best descents go on, for this many times their first sweeps."""


class Found(Exception):
    """Carries a confirmed point out of a search, and out of the proof attempt whose model led to it."""

    def __init__(self, point: Point) -> None:
        self.point = point


class Search:
    """Looks for a point that meets `hypotheses` and `target`, and raises `Found` with the first.

    The same seed gives the same point. With `shrink`, it is made as small as the search can make it.
    """

    def __init__(
        self,
        hypotheses: Condition,
        target: Condition,
        *,
        variables: Iterable[Variable] = (),
        seed: int = 0,
        shrink: bool = True,
    ) -> None:
        self.wanted = all_of(hypotheses, target)
        present = {*variables, *variables_in(hypotheses), *variables_in(target)}
        self._all = sorted(present, key=sympy.default_sort_key)
        self._solved, reduced, self._target = solve_equations(hypotheses, target, self._all)
        free = [variable for variable in self._all if variable not in self._solved]
        with precision(PRECISIONS[0]):
            self._region = Region(reduced, free, random.Random(seed))
        self._hit = all_of(self._region.condition, self._target)
        self._shrink = shrink
        self._seen: list[Point] = []
        self._keys: set[tuple[object, ...]] = set()
        self._scores: dict[bool, list[Rank]] = {True: [], False: []}
        self._rechecks = _MOST_RECHECKS

    def sample(self, count: int) -> None:
        """Try simple points, and then random ones."""
        self._try(self._samples(count), count * _WORK_FOR_A_SAMPLE)

    def hint(self, model: Mapping[Variable, Term]) -> None:
        """Try a solver's model, which also becomes a start for `descend`."""
        values = {variable: model.get(variable, ONE) for variable in self._all}
        guess = as_point({v: numbers.recognised(x) if x.is_Rational else x for v, x in values.items()})
        free = {variable: guess[variable] for variable in self._region.variables}
        self._try([{v: Region.rounded(v, x) if isinstance(x, fmpq) else x for v, x in free.items()}])
        if self._solved and meets(self.wanted, guess):
            raise Found(guess)  # on another branch of a root

    def descend(self, starts: int, sweeps: int) -> None:
        """Go far out, and then downhill, from the best points so far."""
        self._try(self._downhill(starts, sweeps), _WORK_BEFORE_DESCENT + starts * sweeps * _WORK_FOR_A_SWEEP)

    def _samples(self, count: int) -> Iterator[Point]:
        yield from self._region.simple_points(count // 2)
        if self._region.variables:
            yield from (self._region.random_point() for _ in range(count // 2))

    def _downhill(self, starts: int, sweeps: int) -> Iterator[Point]:
        for around in self._best(_FINALISTS, relative=False):
            yield from self._region.constant_points(around, self._target)
        for around in self._best(1 + starts // 4, relative=True) + self._seen[:1]:
            yield from self._region.far_points(around)
        for relative in (True, False):
            points = self._best(starts, relative)
            runs = [Descent(self._region, self._target, point, relative=relative) for point in points]
            for run in runs:
                yield from islice(run.sweeps(), sweeps)
            for run in sorted(runs, key=lambda run: rank(run.best))[:_FINALISTS]:
                yield from islice(run.sweeps(), _FINAL_SWEEPS * sweeps)

    def _best(self, count: int, relative: bool) -> list[Point]:
        """The best points seen: half of them among the moderate ones, since extremes often only look good."""
        scores = self._scores[relative]
        limit = Evaluator.work + _WORK_FOR_RANKING
        for point in self._seen[len(scores) :]:
            if Evaluator.work > limit:
                break
            scores.append(rank(score(self._region, self._target, point, relative=relative)))
        ranked = [self._seen[index] for index in sorted(range(len(scores)), key=scores.__getitem__)]
        rational = [point for point in ranked if all(isinstance(value, fmpq) for value in point.values())]
        moderate = [point for point in rational if height(point) <= _MODERATE_BITS]
        spread_out = moderate[::3]  # neighbours in the ranking tend to lie in one valley
        chosen = spread_out[: (count + 1) // 2] + ranked[: count // 2]
        return chosen or ranked[:count]

    def _try(self, points: Iterable[Point], work: float = math.inf) -> None:
        """Go through `points`, until about `work` terms have been evaluated."""
        with precision(PRECISIONS[0]):
            limit = Evaluator.work + work
            for point in points:
                if Evaluator.work > limit:
                    return
                key = tuple(point.values())
                if key in self._keys:
                    continue
                self._keys.add(key)
                self._seen.append(point)
                if not self._is_hit(point, closely=True):
                    continue
                if self._shrink:
                    self._confirm(shrunk(point, self._region, self._is_hit))
                self._confirm(point)

    def _is_hit(self, point: Point, *, closely: bool = False) -> bool:
        truth = evaluator(point).truth(self._hit)
        if truth is None and closely and self._rechecks > 0 and height(point) < _MOST_BITS_TO_RECHECK:
            self._rechecks -= 1
            truth = decide(self._hit, point)
        return bool(truth)

    def _confirm(self, point: Point) -> None:
        try:
            solved = {variable: _exact_value(solution, point) for variable, solution in self._solved.items()}
        except (Unknown, Unsupported):
            return
        values = {**point, **solved}
        whole = {variable: values[variable] for variable in self._all}
        if meets(self.wanted, whole):
            raise Found(whole)


def _exact_value(term: Term, point: Point) -> fmpq | Term:
    value = evaluator(point).value(term)
    if isinstance(value, fmpq):
        return value
    return terms.substitute(term, {variable: as_term(number) for variable, number in point.items()})

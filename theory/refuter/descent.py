"""A pattern search in exact rationals, which closes in on counterexamples too narrow for sampling."""

from collections.abc import Iterator
from functools import reduce

from flint import fmpq

from theory.language import arithmetic
from theory.language.arithmetic import ONE, ZERO, Real, Unknown
from theory.language.formulas import Variable
from theory.language.logic import All, Compare, Condition, Ranging
from theory.reals.enclosure import Enclosure
from theory.reals.evaluation import Evaluator, Point, height
from theory.refuter.region import MOST_PRINTABLE_BITS, Region, evaluator

Score = tuple[bool, Real]
"""Whether the point is outside the region, and then how far it is from the region or else from the target."""
Rank = tuple[int, float]
_MOST_FAILURES = 12
_MOST_OCTAVES = 4096
_MOST_EXTRAPOLATIONS = 20
_SHRINKING = 8


def distance(condition: Condition, at: Evaluator, *, relative: bool) -> Real | None:
    """How far `condition` is from holding; None where it holds, or gives no direction."""
    if isinstance(condition, Ranging) or at.truth(condition):
        return None
    if isinstance(condition, Compare):
        if condition.relation not in (">", ">=", "=="):
            return None
        left = at.value(condition.left)
        right = at.value(condition.right)
        gap = arithmetic.absolute(arithmetic.subtract(right, left))
        smaller = _minimum(arithmetic.absolute(left), arithmetic.absolute(right))
        if relative and arithmetic.sign(smaller):
            return arithmetic.multiply(gap, arithmetic.reciprocal(smaller))
        return gap
    gaps = [distance(part, at, relative=relative) for part in condition.parts]
    known = [gap for gap in gaps if gap is not None]
    combine = arithmetic.add if isinstance(condition, All) else _minimum
    return reduce(combine, known) if known else None


def _minimum(x: Real, y: Real) -> Real:
    return y if arithmetic.sign(arithmetic.subtract(x, y)) == 1 else x


def score(region: Region, target: Condition, point: Point, *, relative: bool) -> Score | None:
    at = evaluator(point)
    outside = not at.truth(region.condition)
    try:
        gap = distance(region.condition if outside else target, at, relative=relative)
    except Unknown:
        return None
    if gap is None:
        return (False, -ONE) if not outside and at.truth(target) else None
    return outside, gap


def is_better(new: Score | None, old: Score | None) -> bool:
    if new is None or old is None:
        return new is not None
    try:
        return new[0] < old[0] or (
            new[0] == old[0] and arithmetic.sign(arithmetic.subtract(new[1], old[1])) == -1
        )
    except Unknown:
        return False


def rank(scored: Score | None) -> Rank:
    """A key that sorts scores roughly, the best first."""
    if scored is None:
        return 2, 0.0
    outside, gap = scored
    return int(outside), Enclosure(gap).log10


class Descent:
    """Moves one variable at a time, by steps that grow on success and shrink on failure."""

    def __init__(self, region: Region, target: Condition, start: Point, *, relative: bool) -> None:
        self.point = start
        self.best = score(region, target, start, relative=relative)
        self._region = region
        self._target = target
        self._relative = relative
        movable = {variable: value for variable, value in start.items() if isinstance(value, fmpq)}
        self._steps = {variable: _power_of_two(value) / 4 for variable, value in movable.items()}
        self._octaves = dict.fromkeys(movable, 1)

    def sweeps(self) -> Iterator[Point]:
        """The best point after each round over the variables, until no step is left to try."""
        failures = 0
        while self._steps and failures < _MOST_FAILURES:
            before = self.point
            for variable in self._steps:
                self._shift(variable)
                self._scale(variable)
            self._extrapolate(before)
            failures = failures + 1 if self.point is before else 0
            yield self.point

    def _shift(self, variable: Variable) -> None:
        step = self._steps[variable]
        if variable.is_integer:
            step = fmpq(step.ceil() if step > 0 else step.floor())
        for move in (step, -step):
            if self._try({variable: self.point[variable] + move}, variable):
                self._steps[variable] = 2 * move
                return
        self._steps[variable] = step / _SHRINKING

    def _scale(self, variable: Variable) -> None:
        octaves = self._octaves[variable]
        moves = (octaves, -octaves) if 0 < abs(octaves) <= _MOST_OCTAVES else ()
        for move in moves:
            value = self._region.rounded(variable, self.point[variable] * fmpq(2) ** move)
            if self._try({variable: value}, variable):
                self._octaves[variable] = 2 * move
                self._steps[variable] = _power_of_two(value) / 4
                return
        self._octaves[variable] = int(octaves / 2)

    def _extrapolate(self, before: Point) -> None:
        """Go on along the last round's total move, which follows a narrow valley."""
        trend = {v: self.point[v] - before[v] for v in self._steps if self.point[v] != before[v]}
        if len(trend) < 2:
            return
        for _ in range(_MOST_EXTRAPOLATIONS):
            further = {variable: self.point[variable] + move for variable, move in trend.items()}
            if not self._try(further, None):
                return
            trend = {variable: 2 * move for variable, move in trend.items()}

    def _try(self, changes: Point, keep: Variable | None) -> bool:
        point = self._region.repaired({**self.point, **changes}, keep=keep)
        if height(point) > MOST_PRINTABLE_BITS:
            return False
        new = score(self._region, self._target, point, relative=self._relative)
        if not is_better(new, self.best):
            return False
        self.point = point
        self.best = new
        return True


def _power_of_two(value: fmpq) -> fmpq:
    """A power of two of about the size of `value`; dyadic steps keep the rationals short."""
    return ONE if value == ZERO else fmpq(2) ** (int(value.p).bit_length() - int(value.q).bit_length())

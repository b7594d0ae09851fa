"""Piecewise-linear functions of one real number, in exact arithmetic. They may jump."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

# A slope and an intercept.
Line = tuple[Fraction, Fraction]
ZERO = Fraction(0)
ONE = Fraction(1)


@dataclass(frozen=True)
class Piecewise:
    """`lines[k]` between `knots[k - 1]` and `knots[k]`, and `points[k]` at `knots[k]`. No knot is idle.

    >>> size = Piecewise.hinge(-1)
    >>> shrunk = Piecewise.jump(-1, 0, 1).times(Piecewise.hinge(0).after(Piecewise.sum([size], [1], -2)))
    >>> [float(shrunk(Fraction(z))) for z in (-5, 1, 3)], [float(knot) for knot in shrunk.knots]
    ([-3.0, 0.0, 1.0], [-2.0, 2.0])
    """

    knots: tuple[Fraction, ...]
    lines: tuple[Line, ...]
    points: tuple[Fraction, ...]

    @staticmethod
    def line(slope: float | Fraction, intercept: float | Fraction) -> "Piecewise":
        return Piecewise((), ((Fraction(slope), Fraction(intercept)),), ())

    @staticmethod
    def hinge(left: float) -> "Piecewise":
        return _built([ZERO], lambda z: (ONE if z > 0 else Fraction(left), ZERO), lambda _: ZERO)

    @staticmethod
    def jump(below: float, at: float, above: float) -> "Piecewise":
        return _built([ZERO], lambda z: (ZERO, Fraction(above if z > 0 else below)), lambda _: Fraction(at))

    @staticmethod
    def clamp(low: float | None, high: float | None) -> "Piecewise":
        """min(max(z, low), high), where None is no limit."""
        clamped = Piecewise.line(1, 0)
        for limit, sign in ((low, 1), (high, -1)):
            if limit is not None:
                excess = Piecewise.hinge(0).after(Piecewise.sum([clamped], [sign], -sign * limit))
                clamped = Piecewise.sum([excess], [sign], limit)
        return clamped

    @staticmethod
    def sum(parts: Sequence["Piecewise"], factors: Sequence[float], offset: float) -> "Piecewise":
        terms = list(zip(parts, map(Fraction, factors), strict=True))
        constant = Fraction(offset)

        def line_at(z: Fraction) -> Line:
            lines = [(factor, part.line_at(z)) for part, factor in terms]
            slope = sum((factor * line[0] for factor, line in lines), ZERO)
            return slope, sum((factor * line[1] for factor, line in lines), constant)

        return _built(
            _knots(parts), line_at, lambda z: sum((factor * part(z) for part, factor in terms), constant)
        )

    def __call__(self, z: Fraction) -> Fraction:
        place = bisect.bisect_left(self.knots, z)
        if place < len(self.knots) and self.knots[place] == z:
            return self.points[place]
        slope, intercept = self.lines[place]
        return slope * z + intercept

    def line_at(self, z: Fraction) -> Line:
        """That of the piece that holds `z`, which is no knot."""
        return self.lines[bisect.bisect_left(self.knots, z)]

    def times(self, other: "Piecewise") -> "Piecewise | None":
        """None unless one of the two is constant on each piece."""
        knots = _knots([self, other])
        if any(self.line_at(z)[0] and other.line_at(z)[0] for z in _between(knots)):
            return None

        def line_at(z: Fraction) -> Line:
            slope, intercept = self.line_at(z)
            other_slope, other_intercept = other.line_at(z)
            return slope * other_intercept + intercept * other_slope, intercept * other_intercept

        return _built(knots, line_at, lambda z: self(z) * other(z))

    def after(self, inner: "Piecewise") -> "Piecewise":
        def line_at(z: Fraction) -> Line:
            slope, intercept = inner.line_at(z)
            if not slope:
                return ZERO, self(intercept)
            outer_slope, outer_intercept = self.line_at(slope * z + intercept)
            return outer_slope * slope, outer_slope * intercept + outer_intercept

        return _built(inner.crossings(self.knots), line_at, lambda z: self(inner(z)))

    def stepped(self, function: Callable[[Fraction], Fraction], steps: Sequence[Fraction]) -> "Piecewise":
        """`function` of it, for a function that is constant between the `steps` that its values reach."""
        return _built(self.crossings(steps), lambda z: (ZERO, function(self(z))), lambda z: function(self(z)))

    def crossings(self, levels: Sequence[Fraction]) -> list[Fraction]:
        """Its knots, and the points where a sloping piece takes one of the `levels`."""
        found = set(self.knots)
        for place, (slope, intercept) in enumerate(self.lines):
            candidates = [(level - intercept) / slope for level in levels if slope]
            found.update(z for z in candidates if bisect.bisect_left(self.knots, z) == place)
        return sorted(found)

    def sides(self) -> Iterator[tuple[Fraction, Fraction, Fraction]]:
        """At each knot: the limit from the left, the value, and the limit from the right."""
        for knot, point, (left, right) in zip(
            self.knots, self.points, itertools.pairwise(self.lines), strict=True
        ):
            yield left[0] * knot + left[1], point, right[0] * knot + right[1]

    def extent(self) -> tuple[Fraction, Fraction] | None:
        """Bounds on its values, if there are any."""
        if self.lines[0][0] or self.lines[-1][0]:
            return None
        values = [self.lines[0][1], *itertools.chain(*self.sides())]
        return min(values), max(values)


def _knots(parts: Iterable[Piecewise]) -> list[Fraction]:
    return sorted({knot for part in parts for knot in part.knots})


def _between(knots: Sequence[Fraction]) -> list[Fraction]:
    """A point of each piece."""
    if not knots:
        return [ZERO]
    return [knots[0] - 1, *((left + right) / 2 for left, right in itertools.pairwise(knots)), knots[-1] + 1]


def _built(
    knots: Sequence[Fraction], line_at: Callable[[Fraction], Line], value_at: Callable[[Fraction], Fraction]
) -> Piecewise:
    first, *others = map(line_at, _between(knots))
    kept = []
    lines = [first]
    points = []
    for knot, line in zip(knots, others, strict=True):
        point = value_at(knot)
        if line != lines[-1] or point != line[0] * knot + line[1]:
            kept.append(knot)
            lines.append(line)
            points.append(point)
    return Piecewise(tuple(kept), tuple(lines), tuple(points))

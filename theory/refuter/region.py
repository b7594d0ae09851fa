"""Constructs points that meet the hypotheses, instead of waiting for random ones that do."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product

import flint
from flint import fmpq

from theory.language import arithmetic
from theory.language.arithmetic import ONE, ZERO, Unknown
from theory.language.formulas import Variable
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.constants import Pi
from theory.language.logic import Compare, Condition, all_of, conjuncts, parts_in, variables_in
from theory.language.terms import Node, Term, is_constant
from theory.reals.evaluation import Evaluator, Point, height
from theory.reals.points import admissible
from theory.refuter import numbers

_SPREADS = (1, 2, 2, 4, 4, 10, 30, 200)
"""Ranges of binary exponents, of which a random point draws one."""
_TERMS_WHILE_SEARCHING = 300
_LEAST_BITS = 160
_MOST_BITS = 4096
MOST_PRINTABLE_BITS = 14_000
"""Python prints no longer integer."""
_ON_THE_COMMON_SCALE = 0.7
_ON_THE_DIAGONAL = 0.15
"""Many inequalities are tightest where all variables are equal."""
_COUNTED_VALUES = 150
_SPARE = 10
"""That many times as many integers are tried as are needed."""
_REPAIRS = 4


def evaluator(point: Point) -> Evaluator:
    """A cheap evaluator. It also sets a precision that suits the point, within the caller's `precision`."""
    flint.ctx.prec = min(_LEAST_BITS + 3 * height(point), _MOST_BITS)
    return Evaluator(point, terms=_TERMS_WHILE_SEARCHING)


def linear_in(term: Term, variable: Variable) -> bool:
    if term == variable or not term.has(variable):
        return True
    varying = [part for part in term.args if part.has(variable)]
    return (term.is_Add or (term.is_Mul and len(varying) == 1)) and all(
        linear_in(p, variable) for p in varying
    )


class Region:
    """The points at which `condition` holds, with a value for each of `variables`."""

    def __init__(self, condition: Condition, variables: Sequence[Variable], generator: random.Random) -> None:
        self.variables = variables
        self.condition = all_of(admissible(list(variables)), condition)
        self._generator = generator
        self._low: dict[Variable, fmpq] = {}
        self._high: dict[Variable, fmpq] = {}
        self._levers: list[tuple[Compare, list[Variable]]] = []
        for part in conjuncts(self.condition):
            if isinstance(part, Compare) and part.relation in (">", ">=", "=="):
                self._learn(part)

    def _learn(self, part: Compare) -> None:
        """Note the variables that can be moved to meet `part`, and the range that it gives a single one."""
        present = [variable for variable in self.variables if variable in variables_in(part)]
        movable = [v for v in present if linear_in(part.left, v) and linear_in(part.right, v)]
        alone = [variable for variable in movable if variable in (part.left, part.right)]
        self._levers.append((part, movable + 3 * alone))
        if len(present) == 1 and movable:
            with suppress(Unknown):
                edge, rising = _boundary(part, present[0], {})
                ends, tightest = (self._low, max) if rising else (self._high, min)
                ends[present[0]] = tightest(edge, ends.get(present[0], edge))

    def _ends(self, variable: Variable) -> tuple[fmpq | None, fmpq | None]:
        return self._low.get(variable), self._high.get(variable)

    def simple_points(self, count: int) -> Iterator[Point]:
        """Points with small coordinates, the simplest first."""
        width = max(2, round(count ** (1 / max(1, len(self.variables)))))
        grid = islice(product(*(self._simple_values(variable, width) for variable in self.variables)), count)
        for values in sorted(grid, key=lambda values: sum(map(numbers.complexity, values))):
            yield self.repaired(dict(zip(self.variables, values, strict=True)))

    def _simple_values(self, variable: Variable, count: int) -> list[fmpq]:
        low, high = self._ends(variable)
        ends = [end for end in (low, high) if end is not None]
        counted = [fmpq((low or ZERO).floor() + step) for step in range(min(_COUNTED_VALUES, _SPARE * count))]
        values = [self.rounded(variable, value) for value in (*numbers.SIMPLE, *ends, *counted)]
        values += [sum(ends, ZERO) / 2, *(end - 1 for end in ends)]
        own = all_of(*(part for part in conjuncts(self.condition) if variables_in(part) == {variable}))
        allowed = (value for value in dict.fromkeys(values) if evaluator({variable: value}).truth(own))
        return list(islice(allowed, count)) or values[:count]

    def random_point(self) -> Point:
        spread = self._generator.choice(_SPREADS)
        point = {}
        for variable in self.variables:
            own = spread if self._generator.random() < _ON_THE_COMMON_SCALE else 2
            own = own + 2 if variable.is_integer else own
            value = numbers.between(self._generator, *self._ends(variable), own)
            point[variable] = self.rounded(variable, value)
        if len(point) > 1 and self._generator.random() < _ON_THE_DIAGONAL:
            shared = self._generator.choice(list(point.values()))
            point = {variable: self.rounded(variable, shared) for variable in point}
        return self.repaired(point, loosely=True)

    def constant_points(self, around: Point, target: Condition) -> Iterator[Point]:
        """`around` with one variable at an irrational constant, where a strict inequality may tie."""
        parts = parts_in(all_of(self.condition, target))
        found = [part for part in parts if isinstance(part, Node) and is_constant(part)]
        angles = [Pi() / 2, 2 * Pi()] if Pi() in found else []
        constants = [*numbers.IRRATIONAL, *found, *angles]
        for variable in self.variables:
            yield from ({**around, variable: constant} for constant in constants if not variable.is_integer)

    def far_points(self, around: Point) -> Iterator[Point]:
        """`around` with one variable astronomically large, or astronomically near an end of its range."""
        for variable in self.variables:
            low, high = self._ends(variable)
            for size in numbers.far(integer=bool(variable.is_integer)):
                values = [size] if high is None else []
                if isinstance(size, fmpq):
                    values += [-size] if low is None else []
                    values += [(low or ZERO) + 1 / size, (high or ZERO) - 1 / size]
                elif not variable.is_integer:
                    values += [Reciprocal(size)] if not low else []
                    values += [-size] if low is None else []
                for value in values:
                    if not (variable.is_integer and isinstance(value, fmpq) and value.q != 1):
                        yield self.repaired({**around, variable: value}, keep=variable)

    def repaired(self, point: Point, *, keep: Variable | None = None, loosely: bool = False) -> Point:
        """`point` moved onto the boundary of each hypothesis that it breaks, or `loosely` a little beyond."""
        for _ in range(_REPAIRS):
            moved = False
            at = evaluator(point)
            for part, levers in self._levers:
                free = [lever for lever in levers if lever != keep]
                if free and at.truth(part) is False:
                    with suppress(Unknown):
                        point = self._moved(point, part, self._generator.choice(free), loosely)
                        moved = True
                        at = evaluator(point)
            if not moved:
                break
        return point

    def _moved(self, point: Point, part: Compare, variable: Variable, loosely: bool) -> Point:
        edge, rising = _boundary(part, variable, point)
        if part.relation != "==":
            slack = ZERO if part.relation == ">=" else fmpq(1, 2**30)
            if loosely and self._generator.random() < 0.5:
                slack = numbers.magnitude(self._generator, 4) / 16
            edge += (1 if rising else -1) * slack * (abs(edge) or ONE)
        if variable.is_integer:
            edge = fmpq(edge.ceil() if rising else edge.floor())
        return {**point, variable: edge}

    @staticmethod
    def rounded(variable: Variable, value: fmpq) -> fmpq:
        return fmpq(value.ceil()) if variable.is_integer else value


def _boundary(part: Compare, variable: Variable, point: Point) -> tuple[fmpq, bool]:
    """A value of `variable` at or just inside the edge of `part`, and whether larger values meet it."""
    at_zero, at_one = (
        arithmetic.subtract(at.value(part.left), at.value(part.right))
        for at in (evaluator({**point, variable: value}) for value in (ZERO, ONE))
    )
    slope = arithmetic.subtract(at_one, at_zero)
    root = arithmetic.multiply(arithmetic.negative(at_zero), arithmetic.reciprocal(slope))
    rising = arithmetic.sign(slope) == 1
    if isinstance(root, fmpq) and root.height_bits() < MOST_PRINTABLE_BITS:
        return root, rising
    return arithmetic.endpoints(root, 60)[rising], rising

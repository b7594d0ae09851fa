"""Makes a witness small, one variable at a time."""

from collections.abc import Callable

from flint import fmpq

from theory.language.formulas import Variable
from theory.reals.evaluation import Point
from theory.refuter import numbers
from theory.refuter.region import Region

Test = Callable[[Point], bool]


def shrunk(point: Point, region: Region, is_witness: Test) -> Point:
    for _ in range(2):
        for variable in region.variables:
            point = _nearer_zero(_simplified(point, variable, region, is_witness), variable, is_witness)
            point = _simplified(point, variable, region, is_witness)
    return point


def _simplified(point: Point, variable: Variable, region: Region, is_witness: Test) -> Point:
    for value in numbers.simpler(point[variable]):
        moved = {**point, variable: value}
        if is_witness(moved):
            return moved
        repaired = region.repaired(moved, keep=variable)
        if _complexity(repaired) < _complexity(point) and is_witness(repaired):
            return repaired
    return point


def _nearer_zero(point: Point, variable: Variable, is_witness: Test) -> Point:
    """Bisect a large value towards 0: first its number of digits, then the value itself."""
    value = point[variable]
    if not isinstance(value, fmpq) or abs(value) < 4:
        return point
    unit = 1 if value > 0 else -1
    bad = 1
    good = int(abs(value).floor())
    while good - bad > (1 if variable.is_integer and good < 2**50 else max(1, good // 64)):
        wide = good.bit_length() - bad.bit_length() > 2
        middle = 1 << (good.bit_length() + bad.bit_length()) // 2 if wide else (good + bad) // 2
        moved = {**point, variable: fmpq(unit * middle)}
        if is_witness(moved):
            point = moved
            good = middle
        else:
            bad = middle
    return point


def _complexity(point: Point) -> int:
    return sum(map(numbers.complexity, point.values()))

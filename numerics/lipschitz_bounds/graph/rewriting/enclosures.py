"""The values and the derivative of an expression on cells of the line, by interval arithmetic.

On an endless cell, |z| >= `start`, intervals alone would meet 0 times infinity, as in z sigmoid'(z). So a
quantity is held as an interval times a power of |z|. The exponent is exact, for the least excess over 1
makes a slope unbounded.

The only pole that a cell may hold is one at z = 0, where `continuity` decides. Any other counts as undefined.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval, chosen
from numerics.lipschitz_bounds.graph.curves import Activation
from numerics.lipschitz_bounds.graph.piecewise import ONE, ZERO
from numerics.lipschitz_bounds.graph.products import UNDECIDED, selected
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression, Operation
from numerics.lipschitz_bounds.graph.steep_curves import UNDEFINED, Exponential, Logarithm, Power

INVERSE_SQUARE = Power(-2)


@dataclass(frozen=True, eq=False)
class Growth:
    """`factor` times |z| to the power `order`, for |z| from `start` on. On finite cells the order is 0."""

    factor: Interval
    order: Fraction = ZERO
    start: float = 1.0

    def at(self, order: Fraction) -> Interval:
        """The factor that goes with another order."""
        if order == self.order:
            return self.factor
        return self.factor * Power(float(self.order - order)).values(Interval.of(self.start, math.inf))

    def _common_order(self, other: "Growth") -> Fraction:
        return max((own.order for own in (self, other) if own.factor.size.any()), default=ZERO)

    def __add__(self, other: "Growth") -> "Growth":
        order = self._common_order(other)
        return Growth(self.at(order) + other.at(order), order, max(self.start, other.start))

    def __mul__(self, other: "Growth") -> "Growth":
        return Growth(self.factor * other.factor, self.order + other.order, max(self.start, other.start))

    def unless(self, condition: Interval, other: "Growth") -> "Growth":
        """This one where the `condition` is 1, and the `other` where it is 0."""
        if (condition.low > UNDECIDED).all() or (condition.high < UNDECIDED).all():
            return self if (condition.low > UNDECIDED).all() else other
        order = self._common_order(other)
        return Growth(
            selected(condition, self.at(order), other.at(order)), order, max(self.start, other.start)
        )


class Enclosure(NamedTuple):
    value: Growth
    slope: Growth


def enclosed(
    expression: Expression, cells: Interval, pieces: dict[Expression, Tensor]
) -> tuple[Interval, Interval]:
    """The values and the slopes on `cells`: finite ones, or one that is endless and does not hold 0.

    Each piecewise-linear part is taken as its line number `pieces[part]` on the whole of a cell.
    """
    found: dict[Expression, Enclosure] = {}
    is_nonzero: dict[Expression, Tensor] = {}  # on the whole cell, but for z = 0
    for part in expression.parts:
        if part.pieces:
            own = _line(part, cells, pieces[part])
            is_proportional = part.polyline.intercepts.size[0, pieces[part]] == 0
            is_known = is_proportional & (own.slope.factor.least_size > 0)
        else:
            own = _combined(part, [found[operand] for operand in part.operands])
            is_known = _stays_nonzero(part, [is_nonzero[operand] for operand in part.operands])
        if _has_a_pole(part.activation) and not part.pieces:
            factor = chosen(is_nonzero[part.operands[0]], own.value.factor, UNDEFINED)
            own = Enclosure(replace(own.value, factor=factor), own.slope)
        found[part] = own
        is_nonzero[part] = is_known | (own.value.factor.least_size > 0)
    value, slope = found[expression]
    return value.at(ZERO), chosen(value.factor.size.isnan(), UNDEFINED, slope.at(ZERO))


def _has_a_pole(activation: Activation | None) -> bool:
    return isinstance(activation, Logarithm) or (isinstance(activation, Power) and activation.exponent < 0)


def _stays_nonzero(part: Expression, operands: list[Tensor]) -> Tensor:
    """Where its form shows that it is not 0, given where its operands are not."""
    if part.operation is Operation.PRODUCT:
        return operands[0] & operands[1]
    is_multiple = part.operation is Operation.SUM and len(operands) == 1 and not part.numbers[-1]
    if isinstance(part.activation, Power) or (is_multiple and part.numbers[0]):
        return operands[0]
    return torch.tensor(isinstance(part.activation, Exponential))


def _line(part: Expression, cells: Interval, piece: Tensor) -> Enclosure:
    slope = part.polyline.gradients.mapped(lambda table: table[0, piece])
    intercept = part.polyline.intercepts.mapped(lambda table: table[0, piece])
    z = Growth(cells)
    if cells.size.isinf().any():
        z = Growth(Interval.of((cells.low + cells.high).sign()), ONE, float(cells.least_size))
    constant = Growth(intercept, start=z.start)
    return Enclosure(Growth(slope) * z + constant, Growth(slope, start=z.start))


def _combined(part: Expression, operands: list[Enclosure]) -> Enclosure:
    match part.operation:
        case Operation.SUM:
            factors = [Growth(Interval.of(number)) for number in part.numbers]
            terms = list(zip(factors, operands, strict=False))
            value = sum((factor * operand.value for factor, operand in terms), factors[-1])
            return Enclosure(value, sum((k * operand.slope for k, operand in terms), Growth(Interval.of(0))))
        case Operation.PRODUCT:
            first, second = operands
            is_square = part.operands[0] is part.operands[1]
            product = first.value * second.value
            value = (
                Growth(first.value.factor.squared(), product.order, product.start) if is_square else product
            )
            return Enclosure(value, first.slope * second.value + first.value * second.slope)
        case Operation.SELECT:
            condition, first, second = operands
            holds = condition.value.at(ZERO)
            slope = first.slope.unless(holds, second.slope)
            is_decided = (holds.low > UNDECIDED) | (holds.high < UNDECIDED)
            slope = Growth(chosen(is_decided, slope.factor, UNDEFINED), slope.order, slope.start)
            return Enclosure(first.value.unless(holds, second.value), slope)
    assert part.activation
    value, derivative = _applied(part.activation, operands[0].value)
    # What is undefined stays so, whatever an activation makes of NaN.
    kept = chosen(operands[0].value.factor.size.isnan(), UNDEFINED, value.factor)
    return Enclosure(Growth(kept, value.order, value.start), derivative * operands[0].slope)


def _applied(activation: Activation, u: Growth) -> tuple[Growth, Growth]:
    """The activation and its derivative at u."""
    plain = u.at(ZERO)
    value = Growth(activation.values(plain), ZERO, u.start)
    if isinstance(activation, Power | Logarithm):
        exponent = Fraction(activation.exponent) if isinstance(activation, Power) else ZERO
        slopes = Interval(*activation.slopes(u.factor.low, u.factor.high))
        if exponent:
            value = Growth(activation.values(u.factor), u.order * exponent, u.start)
        return value, Growth(slopes, u.order * (exponent - 1), u.start)
    slopes = Interval(*activation.slopes(plain.low, plain.high))
    fades = (activation.fades[0] & (plain.high < 0)) | (activation.fades[1] & (plain.low > 0))
    ceiling = INVERSE_SQUARE.values(u.factor).high
    if u.order <= 0:
        ceiling = INVERSE_SQUARE.values(plain).high
        return value, Growth(chosen(fades, slopes & Interval(-ceiling, ceiling), slopes), ZERO, u.start)
    if value.factor.size.isinf().any() and slopes.size.isfinite().all():
        # By the mean value theorem, from the point of its range that is nearest to 0.
        anchor = Interval.of(torch.zeros_like(plain.low).clamp(plain.low, plain.high))
        value = Growth(activation.values(anchor)) + Growth(slopes) * (u + Growth(-anchor))
    if fades.all():
        return value, Growth(Interval(-ceiling, ceiling), -2 * u.order, u.start)
    return value, Growth(slopes, ZERO, u.start)

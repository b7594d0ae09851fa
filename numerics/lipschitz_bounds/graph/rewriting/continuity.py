"""Whether an expression is continuous at a knot, decided exactly: floats would miss a small jump.

Its two limits and its value are each worked out as a fraction, or else as a term that names the operations
which give it. Equal terms are equal numbers.

A pole times 0 counts as 0 here. A model gets NaN there, which a comparison turns into an ordinary number. So
nothing is known of a comparison whose operand has passed a pole.
"""

import math
from collections.abc import Hashable
from fractions import Fraction

from numerics.lipschitz_bounds.graph.piecewise import ZERO, Piecewise
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression, Operation
from numerics.lipschitz_bounds.graph.rewriting.polylines import Polyline
from numerics.lipschitz_bounds.graph.steep_curves import Flat


def is_continuous(expression: Expression, knot: Fraction) -> bool:
    """It must have a bounded slope on either side, up to the knot."""
    terms: dict[Hashable, str] = {}
    return len({_limit(expression, knot, side, terms) for side in range(3)}) == 1


def _limit(expression: Expression, knot: Fraction, side: int, terms: dict[Hashable, str]) -> Fraction | str:
    """From the left (side 0), at the knot (1), or from the right (2). `terms` gives each term a name."""
    found: dict[Expression, Fraction | str] = {}
    past_a_pole: set[Expression] = set()
    for part in expression.parts:
        if part.pieces:
            found[part] = _sides(part.pieces, knot)[side]
            continue
        operands = [found[operand] for operand in part.operands]
        value = _simplified(part, operands)
        is_pole = value is None and operands == [0] and bool(part.activation and part.activation.is_partial)
        if is_pole or not past_a_pole.isdisjoint(_used(part, operands)):
            past_a_pole.add(part)
        is_unknown = is_pole or (part in past_a_pole and isinstance(part.activation, Flat | Polyline))
        if is_unknown or value is None:
            # What is unknown may differ from side to side.
            value = terms.setdefault((part, *operands, is_unknown and side), f"term {len(terms)}")
        found[part] = value
    return found[expression]


def _used(part: Expression, operands: list[Fraction | str]) -> tuple[Expression, ...]:
    """Its operands, without a branch that is not taken."""
    if part.operation is Operation.SELECT and isinstance(operands[0], Fraction):
        return part.operands[0], part.operands[1 if operands[0] else 2]
    return part.operands


def _sides(function: Piecewise, z: Fraction) -> tuple[Fraction, ...]:
    return dict(zip(function.knots, function.sides(), strict=True)).get(z, (function(z),) * 3)


def _simplified(part: Expression, operands: list[Fraction | str]) -> Fraction | str | None:
    numbers = [operand for operand in operands if isinstance(operand, Fraction)]
    if part.operation is Operation.SELECT:
        return operands[1 if operands[0] else 2] if isinstance(operands[0], Fraction) else None
    if part.operation is Operation.PRODUCT and ZERO in numbers:
        return ZERO
    if len(numbers) < len(operands):
        return None
    if part.activation:
        return part.activation.exactly(numbers[0])
    if part.operation is Operation.PRODUCT:
        return Fraction(math.prod(numbers))
    *factors, offset = map(Fraction, part.numbers)
    return sum((factor * number for factor, number in zip(factors, numbers, strict=True)), offset)

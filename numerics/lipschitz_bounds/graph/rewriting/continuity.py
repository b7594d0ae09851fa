"""Whether an expression is continuous at a knot, decided exactly: floats would miss a small jump.

Its two limits and its value are each worked out as a fraction, or else as a term that names the operations
which give it. Equal terms are equal numbers.
"""

import math
from collections.abc import Hashable
from fractions import Fraction

from numerics.lipschitz_bounds.graph.piecewise import ZERO, Piecewise
from numerics.lipschitz_bounds.graph.rewriting.expressions import Expression, Operation
from numerics.lipschitz_bounds.graph.steep_curves import Logarithm, Power


def is_continuous(expression: Expression, knot: Fraction) -> bool:
    """It must have a bounded slope on either side, up to the knot."""
    terms: dict[Hashable, str] = {}
    return len({_limit(expression, knot, side, terms) for side in range(3)}) == 1


def _limit(expression: Expression, knot: Fraction, side: int, terms: dict[Hashable, str]) -> Fraction | str:
    """From the left (side 0), at the knot (1), or from the right (2). `terms` gives each term a name."""
    found: dict[Expression, Fraction | str] = {}
    for part in expression.parts:
        if part.pieces:
            found[part] = _sides(part.pieces, knot)[side]
            continue
        operands = [found[operand] for operand in part.operands]
        value = _simplified(part, operands)
        if value is None:
            # The two sides of a pole differ.
            is_pole = isinstance(part.activation, Power | Logarithm) and operands == [0]
            value = terms.setdefault((part, *operands, is_pole and side), f"term {len(terms)}")
        found[part] = value
    return found[expression]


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

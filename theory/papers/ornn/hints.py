"""Small lemmas that guide the prover. It checks each one before use, and none enters the ledger."""

from collections.abc import Sequence

import sympy

from theory.claim import Claim, Instance
from theory.language.formulas import Formula


def hint(statement: Formula, *given: Formula) -> Claim:
    return Claim(f"hint {statement}", statement, given)


def multiplied(*bounds: Formula) -> Sequence[Instance]:
    """Inequalities between nonnegative terms may be multiplied. Each of `bounds` needs its own proof."""
    a, b, c, d = sympy.symbols("a b c d", real=True)
    product = hint(a * c <= b * d, a <= b, c <= d, a >= 0, c >= 0)
    low = bounds[0].lts
    high = bounds[0].gts
    steps = []
    for bound in bounds[1:]:
        steps.append(product.at({a: low, b: high, c: bound.lts, d: bound.gts}))
        low = low * bound.lts
        high = high * bound.gts
    return steps


def scaled(bound: Formula, factor: sympy.Expr) -> Instance:
    """An inequality may be multiplied by a nonnegative factor."""
    a, b, c = sympy.symbols("a b c", real=True)
    return hint(a * c <= b * c, a <= b, c >= 0).at({a: bound.lts, b: bound.gts, c: factor})

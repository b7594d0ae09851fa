"""Encloses integrals, and decides what holds throughout an interval, by cutting it into pieces."""

from collections.abc import Callable, Iterator
from typing import Any

from flint import arb, fmpq

from theory.language import arithmetic, calculus
from theory.language.arithmetic import Real, Unknown
from theory.language.logic import FALSE, Ranging
from theory.language.ranges import Interval
from theory.language.terms import Binder

_PIECES = 64
Within = Callable[[Any, Real], Any]
"""From a bound variable and a value of it, to the `Evaluator` there."""


def _pieces(over: Any, at: Any) -> Iterator[tuple[Real, arb, Real]]:
    """The middle of each piece, a ball around all of it, and its length."""
    if not isinstance(over, Interval):
        raise Unknown
    low, high = (arithmetic.ball(at.value(end)) for end in over.args)
    if not high > low:
        raise Unknown
    length = (high - low) / _PIECES
    for count in range(_PIECES):
        start = low + count * length
        yield start + length / 2, start.union(start + length), length


def integral(whole: Binder, at: Any, within: Within) -> Real:
    """By the midpoint rule with a bound on the second derivative, and else by the range of the integrand.

    It succeeds only where the integrand is bounded, and so integrable.
    """
    smooth = calculus.differentiable(whole.body, whole.index)
    total = arb(0)
    for middle, piece, length in _pieces(whole.over, at):
        there = within(whole.index, piece)
        values = arithmetic.finite(arithmetic.ball(there.value(whole.body)))
        if smooth != FALSE and there.truth(smooth):
            slopes = arithmetic.ball(there.value(calculus.derivative(whole.body, whole.index)))
            centre = arithmetic.ball(within(whole.index, middle).value(whole.body))
            # The part of the slope that is constant integrates to 0 about the middle.
            values = centre + (slopes - slopes.mid()) * length * arb(0, fmpq(1, 4))
        total += values * length
    return arithmetic.finite(total)


def throughout(claim: Ranging, at: Any, within: Within) -> bool | None:
    decisive = not claim.every
    known = True
    for middle, piece, _ in _pieces(claim.over, at):
        if within(claim.index, middle).truth(claim.body) is decisive:
            return decisive
        known &= within(claim.index, piece).truth(claim.body) is claim.every
    return not decisive if known else None

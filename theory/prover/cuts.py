"""Facts that cut off a model of z3's which lies off the graph of a function.

Cuts are linear, in short numbers, or z3 stalls.
"""

from collections.abc import Iterator, Mapping

import sympy
from flint import arb, fmpq

from theory.kernel import computed
from theory.language import arithmetic, calculus, terms
from theory.language.arithmetic import Unknown, precision
from theory.language.facts import Fact
from theory.language.functions.constants import Rounded
from theory.language.functions.exponential import Exp, Log, Power, graph_point
from theory.language.functions.record import Function
from theory.language.logic import FALSE
from theory.language.terms import Local, Term, is_constant
from theory.reals.evaluation import Evaluator, as_point
from theory.reals.ties import as_term

_BITS = 400
_FINEST_CUT = 70
"""A model that misses a graph by fewer bits is left alone."""
_LARGEST_CENTRE = 2000
_SPARE_BITS = 6
_WIDEST_RADIUS = fmpq(1)
_MOST_HALVINGS = 40


def is_cut_by_lines(part: Term) -> bool:
    """Whether `part` is a smooth function of one value, other than those with finer means."""
    if not isinstance(part, Function) or part.is_fixed_by_facts or isinstance(part, Exp | Log | Power):
        return False
    return len(part.args) == 1 and not is_constant(part) and part.differentiable() != FALSE


def cuts(part: Term, model: Mapping[Term, sympy.Rational]) -> list[Fact]:
    """Facts about `part` that are false in `model`, if it gives `part` a wrong value."""
    with precision(_BITS):
        at = Evaluator(as_point(model))
        try:
            if is_cut_by_lines(part):
                return list(_line_near(part, at.value(part.args[0]), at.value(part)))
            exponent, value, _ = graph_point(part)
            return list(_cuts_of_exp(part, at.value(exponent), at.value(value)))
        except Unknown:
            return []


def _cuts_of_exp(point: Term, exponent: arithmetic.Real, value: arithmetic.Real) -> Iterator[Fact]:
    logarithm = arithmetic.ball(arithmetic.log(value))
    miss = abs(logarithm - arithmetic.ball(exponent))
    if not miss > arb(2) ** -_FINEST_CUT:
        return
    bits = 3 + max(0, -int(float(miss.log()) * 1.5))
    for place in (arithmetic.ball(exponent), logarithm):
        if not abs(place) < _LARGEST_CENTRE:
            continue
        centre = _on_grid(place, bits)
        if logarithm < arithmetic.ball(exponent):
            yield computed.exp_above_line(point, as_term(centre), _height(centre, bits, above=False))
            continue
        width = fmpq(4, 2 ** (bits // 2))
        for ends in ((centre - width, centre), (centre, centre + width)):
            heights = (_height(end, bits, above=True) for end in ends)
            yield computed.exp_below_chord(point, *map(as_term, ends), *heights)


def _on_grid(number: arb, bits: int) -> fmpq:
    return fmpq(arithmetic.midpoint(number * 2**bits, _BITS).round(), 2**bits)


def _height(at: fmpq, bits: int, *, above: bool) -> Term:
    return terms.ONE if at == 0 else as_term(arithmetic.endpoints(arb(at).exp(), bits + _SPARE_BITS)[above])


def _line_near(part: Function, argument: arithmetic.Real, claimed: arithmetic.Real) -> Iterator[Fact]:
    """The widest band about a tangent that leaves the claimed value out."""
    variable = Local("t", real=True)
    function = part.func(variable)
    rate = calculus.derivative(function, variable)
    miss = abs(arithmetic.ball(part.enclosure(argument)) - arithmetic.ball(claimed))
    if not miss > arb(2) ** -_FINEST_CUT:
        return
    bits = _SPARE_BITS + max(0, -int(float(miss.log()) * 1.5))
    centre = _on_grid(arithmetic.ball(argument), bits)
    there = Evaluator({variable: centre})
    line, slope = (_on_grid(arithmetic.ball(there.value(term)), bits) for term in (function, rate))
    error = arithmetic.midpoint(miss * 3 / 4, _SPARE_BITS)
    for halvings in range(_MOST_HALVINGS):
        radius = _WIDEST_RADIUS / 2**halvings
        try:
            rates = Evaluator({variable: Rounded(as_term(centre), as_term(radius))}).value(rate)
        except Unknown:
            continue
        if abs(arithmetic.ball(rates) - slope) * radius < error * 7 / 8:
            yield computed.near_line(part, *map(as_term, (centre, radius, line, slope, error)))
            return

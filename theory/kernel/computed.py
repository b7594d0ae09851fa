"""Laws that hold because interval arithmetic says so. Each repeats its computation whenever it is cited."""

from sympy import Rational

from theory.language import calculus
from theory.language.facts import law
from theory.language.formulas import Unsupported
from theory.language.functions.constants import Rounded
from theory.language.functions.exponential import Exp, graph_point
from theory.language.functions.record import Function
from theory.language.logic import Compare, Condition, all_of, compare, implies
from theory.language.terms import Local, Term, is_constant, substitute
from theory.reals.evaluation import decide


def _confirm(*conditions: Condition) -> None:
    if not decide(all_of(*conditions), {}):
        raise Unsupported("interval arithmetic does not confirm a number")


@law("by computation")
def computed(claim: Condition) -> Condition:
    _confirm(claim)
    return claim


@law("a tangent of exp")
def exp_above_line(term: Term, centre: Rational, height: Rational) -> Condition:
    """A lower slope lowers the tangent where that is positive, and elsewhere it stays below 0."""
    _confirm(compare(Exp(centre), ">=", height), compare(height, ">="))
    exponent, value, exists = graph_point(term)
    return implies(exists, compare(value, ">=", height * (exponent - centre + 1)))


@law("a chord of exp")
def exp_below_chord(term: Term, left: Rational, right: Rational, start: Rational, end: Rational) -> Condition:
    _confirm(compare(right, ">", left), compare(start, ">=", Exp(left)), compare(end, ">=", Exp(right)))
    exponent, value, exists = graph_point(term)
    chord = start + (end - start) / (right - left) * (exponent - left)
    between = all_of(exists, compare(exponent, ">=", left), compare(right, ">=", exponent))
    before = all_of(exists, compare(left, ">=", exponent))
    return all_of(implies(between, compare(chord, ">=", value)), implies(before, compare(start, ">=", value)))


@law("interval arithmetic")
def near_line(
    value: Function, centre: Rational, radius: Rational, line: Rational, slope: Rational, error: Rational
) -> Condition:
    """Within `radius` of `centre`, a function of one argument stays within `error` of a line.

    That follows from the mean value theorem, with the derivative enclosed on the whole interval.
    """
    if not all(map(is_constant, value.args[1:])):
        raise Unsupported("only the first argument may vary")
    variable = Local("t", real=True)
    function = value.func(variable, *value.args[1:])
    anywhere = {variable: Rounded(centre, radius)}
    offset = substitute(function, {variable: centre}) - line
    tilt = (calculus.derivative(function, variable) - slope) * radius
    bounds = [compare(error, ">", a * offset + b * tilt) for a in (1, -1) for b in (1, -1)]
    if not decide(all_of(calculus.differentiable(function, variable), *bounds), anywhere):
        raise Unsupported("interval arithmetic does not confirm a bound")
    distance = value.args[0] - centre
    near = all_of(compare(radius, ">=", distance), compare(distance, ">=", -radius))
    miss = value - line - slope * distance
    return implies(near, all_of(Compare(error, ">=", miss), Compare(miss, ">=", -error)))

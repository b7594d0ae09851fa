"""Families of facts that z3 may need. The prover adds few at a time, since each slows z3 down.

An exponential, a power and a logarithm are all a point on the graph of exp, so one set of facts serves them.
"""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement, permutations

import sympy

from theory.language import facts
from theory.language.facts import Fact
from theory.language.functions import exponential
from theory.language.functions.algebraic import Root
from theory.language.functions.exponential import Exp, Log, Power, graph_point
from theory.language.functions.record import Function
from theory.language.terms import ONE, Term, is_variable
from theory.prover.abstraction import Abstraction
from theory.prover.fractions import common_factor, over_one_denominator

_MOST_POINTS = 40
_MOST_TRIPLE_POINTS = 6
_MOST_MULTIPLE = 16
_MOST_COINCIDING = 4
_MOST_PAIRS = 12
_LARGEST_PRIME = 100
_LARGEST_FACTORED = 10**30
_MOST_OPERATIONS_IN_A_FRACTION = 12
ORIGIN = ONE


def logs_of_sides(known: Abstraction) -> None:
    """Bring in the logarithm of each product that is compared, for the families that follow."""
    for comparison in known.stated:
        if known.points and not (comparison.left.is_Atom and comparison.right.is_Atom):
            for side in (comparison.left, comparison.right):
                if side != 0 and (not side.is_Add or sympy.count_ops(side) <= 2):
                    known.mention(Log(side))


def coincidences(known: Abstraction) -> None:
    """The laws of exp between the points that are already there: they bring in nothing new."""
    values = {
        _distributed(graph_point(point).exponent): point
        for point in known.of_kind(Exp | Power)[:_MOST_POINTS]
    }
    for exponent, point in values.items():
        for count in range(2, _MOST_COINCIDING + 1):
            if count * exponent in values:
                known.cite(exponential.equal_exponents(values[count * exponent], point**count))
    for first, second in combinations(values, 2):
        if first + second in values or first + second == 0:
            known.cite(
                exponential.equal_exponents(
                    values.get(first + second, ORIGIN), values[first] * values[second]
                )
            )


def laws(known: Abstraction) -> None:
    """exp(a + k b) = exp(a) exp(b)^k and log(a b^y) = log a + y log b, also for the terms they bring in."""
    done: set[Term] = set()
    while len(done) < _MOST_POINTS:
        waiting = [point for point in known.points if point not in done]
        if not waiting:
            return
        for point in waiting:
            known.cite(*(_split_log(point) if isinstance(point, Log) else _split_exp(point)))
        done.update(waiting)


def _split_exp(whole: Term) -> Iterator[Fact]:
    exponent = graph_point(whole).exponent
    if isinstance(exponent, Log):
        yield exponential.equal_exponents(whole, exponent)
        return
    if isinstance(whole, Power):
        shift, _ = whole.args[1].as_coeff_Add()
        if shift.is_Integer and shift != 0:
            yield exponential.power_step(whole.args[0], whole.args[1] - int(bool(shift > 0)))
    summands = [
        summand.as_coeff_Mul(rational=True) for summand in sympy.Add.make_args(_distributed(exponent))
    ]
    share, unit = summands[0]
    if len(summands) == 1 and share.p == 1 and 1 < share.q <= _MOST_MULTIPLE:
        yield exponential.equal_exponents(whole**share.q, _exponential(unit))
        return
    sides = {True: ONE, False: whole}
    for coefficient, rest in summands:
        count = abs(coefficient.p) if abs(coefficient.p) <= _MOST_MULTIPLE else 1
        sides[bool(coefficient > 0)] *= _exponential(abs(coefficient) / count * rest) ** count
    yield exponential.equal_exponents(sides[True], sides[False])


def _exponential(exponent: Term) -> Term:
    """exp(`exponent`), written as a power if the exponent is a multiple of one logarithm."""
    logarithms = [factor for factor in sympy.Mul.make_args(exponent) if isinstance(factor, Log)]
    if len(logarithms) != 1:
        return Exp(exponent)
    rest = sympy.Mul(*(factor for factor in sympy.Mul.make_args(exponent) if factor != logarithms[0]))
    return Exp(exponent) if rest.is_Rational else Power(logarithms[0].args[0], rest)


def _distributed(term: Term) -> Term:
    """Products multiplied out over sums, at the top only."""
    if term.is_Add:
        return sympy.Add(*map(_distributed, term.args))
    sums = [factor for factor in term.args if factor.is_Add] if term.is_Mul else []
    if not sums or sympy.prod(len(factor.args) for factor in sums) > _MOST_MULTIPLE:
        return term
    rest = sympy.Mul(*(factor for factor in term.args if factor is not sums[0]))
    return sympy.Add(*(_distributed(part * rest) for part in sums[0].args))


def _split_log(whole: Log) -> Iterator[Fact]:
    (argument,) = whole.args
    if argument.is_Rational:
        yield from _split_rational(argument)
    elif argument.is_Add:
        yield from _split_fraction(argument)
    elif graph_point(argument).exponent != whole and not isinstance(argument, Log):
        yield exponential.equal_values(whole, argument)


def _split_rational(number: sympy.Rational) -> Iterator[Fact]:
    if not 0 < number.p < _LARGEST_FACTORED:
        return
    rest = number
    for prime, count in sympy.factorrat(number, limit=_LARGEST_PRIME).items():
        power = sympy.Integer(prime) ** count
        yield exponential.log_of_power(sympy.Integer(prime), sympy.Integer(count))
        yield exponential.log_of_product(power, rest / power)
        rest /= power


def _split_fraction(total: Term) -> Iterator[Fact]:
    """log(a + b/c) = log(a c + b) - log c, and log(a c + b c) = log c + log(a + b)."""
    if sympy.count_ops(total) >= _MOST_OPERATIONS_IN_A_FRACTION:
        return
    above, below = over_one_denominator(total)
    common, rest = common_factor(above)
    if below != 1:
        yield exponential.log_of_product(total, below)
        yield exponential.equal_values(Log(total * below), Log(above))
    elif common != 1:
        yield exponential.log_of_product(common, rest)
        yield exponential.equal_values(Log(total), Log(common * rest))


def lowered_powers(known: Abstraction) -> None:
    """b^y = b b^(y - 1). Which of two lowered powers is larger then depends on the side of 1 that y is on."""
    for power in known.of_kind(Power):
        known.cite(exponential.power_step(power.args[0], power.args[1] - 1))


def signs(known: Abstraction) -> None:
    """exp is increasing, between each point and the origin."""
    for point in known.points:
        known.cite(exponential.exp_increases(point, ORIGIN), exponential.exp_increases(ORIGIN, point))


def monotone(known: Abstraction) -> None:
    """exp is increasing, between any two points."""
    for first, second in permutations([ORIGIN, *known.points[:_MOST_POINTS]], 2):
        known.cite(exponential.exp_increases(first, second))


def above_line(known: Abstraction) -> None:
    """1 + u <= exp(u), strictly unless u = 0."""
    known.cite(*(exponential.exp_above_tangent(ORIGIN, point) for point in known.points))


def below_hyperbola(known: Abstraction) -> None:
    """exp(u) (1 - u) <= 1, strictly unless u = 0."""
    known.cite(*(exponential.exp_above_tangent(point, ORIGIN) for point in known.points))


def convex(known: Abstraction) -> None:
    """exp lies above its tangent at any other point."""
    for at, point in permutations([ORIGIN, *known.points[:_MOST_POINTS]], 2):
        known.cite(exponential.exp_above_tangent(at, point))


def tangents_at_sides(known: Abstraction) -> None:
    """exp lies above its tangent at each product that is compared: the weighted mean of AM-GM, or Young's."""
    sides = [side for comparison in known.stated for side in (comparison.left, comparison.right)]
    points = known.of_kind(Exp | Power)
    for side in dict.fromkeys(side for side in sides if not side.is_Add and not side.is_Atom):
        touching = side.as_coeff_Mul()[1]
        summands = [summand for other in sides for summand in sympy.Add.make_args(other) if other.is_Add]
        for point in dict.fromkeys([*points, *(summand.as_coeff_Mul()[1] for summand in summands)]):
            if points and point != touching:
                known.cite(exponential.exp_above_tangent(touching, point))


def roots_as_points(known: Abstraction) -> None:
    """Bring in the logarithm of each root, and of each summand, for the families that follow."""
    sides = [side for comparison in known.stated for side in (comparison.left, comparison.right)]
    summands = [summand.as_coeff_Mul()[1] for side in sides for summand in sympy.Add.make_args(side)]
    for term in [*known.of_kind(Root), *summands]:
        known.mention(Log(term))


def products(known: Abstraction) -> None:
    """exp(a) exp(b) compares with exp(c) as a + b does with c, for any points."""
    points = known.points[:_MOST_TRIPLE_POINTS]
    for first, second in combinations_with_replacement(points, 2):
        both = graph_point(first).value * graph_point(second).value
        for other in [ORIGIN, *points]:
            if other not in (first, second):
                known.cite(exponential.exp_increases(both, other), exponential.exp_increases(other, both))


def taylor(known: Abstraction) -> None:
    """Taylor's bounds of degrees 2 and 3 at the origin, and the first Padé bound."""
    for point in known.points:
        known.cite(exponential.exp_taylor(point), exponential.exp_pade(point))


def finer(known: Abstraction) -> None:
    """More instances, what the records of the functions hold back, and congruence."""
    known.instantiate(widely=True)
    functions = known.of_kind(Function)
    for value in functions:
        known.cite(*value.finer_facts())
    alike = [(a, b) for a, b in combinations(functions, 2) if a.func is b.func]
    for first, second in alike[:_MOST_PAIRS]:
        known.cite(*first.facts_beside(second))
    values = [part for part in known.parts if _needs_congruence(part)]
    for first, second in combinations(values, 2):
        if first.func == second.func and _may_coincide(first.args, second.args):
            known.cite(facts.congruence(first, second))


def _may_coincide(first: tuple[Term, ...], second: tuple[Term, ...]) -> bool:
    gaps = [a - b for a, b in zip(first, second, strict=False)]
    return len(first) == len(second) and not any(gap.is_Rational and gap != 0 for gap in gaps)


def estimates(known: Abstraction) -> None:
    for value in known.of_kind(Function):
        known.cite(*value.estimates())


def _needs_congruence(part: Term) -> bool:
    """Other functions have facts that fix their values, or families of their own."""
    if is_variable(part):
        return bool(part.args)
    return (
        isinstance(part, Function) and not part.is_fixed_by_facts and not isinstance(part, Exp | Log | Power)
    )

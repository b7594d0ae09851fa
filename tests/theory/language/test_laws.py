"""Every law holds at random arguments and points, by a model that shares no code with it.

The laws are found in the registry, and their arguments are drawn by their annotations, so a new law is
covered. One whose premise is rarely met by chance gets its own drawing in `DRAWINGS`.
"""

import random
from contextlib import suppress

import pytest
import sympy
import term_samples as samples
from mpmath import mp
from oracle import Unclear
from sympy.core.symbol import Str
from term_model import NUMBERS, model_at, random_model
from term_samples import SQUARE, drawn, f, term, x, y, z

from theory.language.facts import LAWS
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.counting import Binomial
from theory.language.functions.exponential import Exp, Log
from theory.language.functions.piecewise import Abs
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Cos, Sin
from theory.language.logic import TRUE
from theory.language.matrices.algebra import Inverse, Matrix, identity, product
from theory.language.matrices.layers import Activated, Curve, Shaped
from theory.language.matrices.measures import Frobenius, Measure, Nuclear, Spectral
from theory.language.notions import Family, Random
from theory.language.ranges import Integers, Outcomes, Reals
from theory.language.terms import Node

DIGITS = (30, 1000)
"""A failure counts only if it stays at the higher precision, where fewer differences look like ties."""
INSTANCES = 8
POINTS = 24
POINTS_WITH_MATRICES = 3
MOST_DRAWS = 150


def weighted_sum(rng):
    first, second, factor = rng.sample(SQUARE[:9], 3)
    value = rng.choice([Spectral, Frobenius, Nuclear])(product(factor, first).scaled(x).plus(second))
    return value, ((rng.choice([x, y / 9]), (factor,), first, ()), (sympy.S.One, (), second, ()))


def weyl(rng):
    first, second = rng.sample(SQUARE[:9], 2)
    return first.scaled(x).plus(second), ((rng.choice([x, y**2]), first), (sympy.S.One, second))


def two_values(rng):
    kinds = [
        Exp,
        Exp,
        Sin,
        f,
        f,
        lambda each: each + 1,
        lambda each: Spectral(SQUARE[0].scaled(each).plus(SQUARE[2])),
    ]
    first = rng.choice(kinds)
    return first(x), rng.choice([first, first, first, Cos, lambda each: f(each, z)])(y)


def functions_of_coins(rng):
    """The outcomes 0 to 3 have two independent bits, which the indices 0 and 1 pick."""
    index = sympy.Dummy(integer=True)
    outcome = sympy.Dummy(real=True)
    high = Floor(outcome / 2)
    bit = index * high + (1 - index) * (outcome - 2 * high)
    coin = Abs(bit)
    bodies = [
        rng.choice([coin, coin, outcome]),
        rng.choice([Exp(coin), coin + x, coin + outcome, Exp(outcome)]),
    ]
    families = [Random.of(outcome, Outcomes(), body) for body in bodies]
    return tuple(Family.of(index, Integers(0, rng.choice([1, 1, 1, 0])), family) for family in families)


def near_a_line(rng):
    value = rng.choice([Sin(x), Exp(x), Log(x), Root(x, 2), Reciprocal(x), Abs(x)])
    return value, *(rng.choice(NUMBERS) for _ in range(4)), rng.choice(NUMBERS) + 1


def of_one_letter(rng):
    matrix = rng.choice(SQUARE + samples.OBLONG)
    letters = sorted(matrix.atoms(samples.Letter), key=str) or [samples.W]
    return rng.choice(samples.kinds_below(Measure))(matrix), rng.choice([*letters, *letters, samples.S])


def ordered(rng):
    smaller = rng.choice([*SQUARE[:4], product(Inverse(SQUARE[3]))])
    return smaller, rng.choice([smaller.plus(samples.GRAM), smaller.plus(identity(samples.n)), *SQUARE[1:6]])


def two_sides(rng):
    entry = sympy.Dummy(real=True)
    bodies = [Abs(entry), Abs(entry) + 1, 2 * entry, (Abs(entry + 1) - Abs(entry - 1)) / 2]
    curve = Curve.of(entry, Reals(), rng.choice(bodies))
    first, second = rng.sample(SQUARE[1:4], 2)
    other = rng.choice([Shaped(Str("f"), second, curve), Matrix(*second.shape)])
    return Shaped(Str("f"), first, curve), other, *map(sympy.Integer, rng.choice([(1, 0), (0, 1), (2, 1)]))


DRAWINGS = {
    "entrywise_distance": two_sides,
    "nonexpansive": lambda rng: (Activated(Str("f"), rng.choice(SQUARE[:9])), rng.choice(SQUARE[:9])),
    "norm_of_sum": weighted_sum,
    "least_eigenvalue_of_sum": weyl,
    "congruence": two_values,
    "independent_functions": functions_of_coins,
    "near_line": near_a_line,
    "by_spectrum": of_one_letter,
    "top_of_spectrum": of_one_letter,
    "declaration": lambda rng: [
        rng.choice([samples.p, samples.k, samples.n, sympy.Symbol("q", negative=True)])
    ],
    "cancellation": lambda rng: [
        term(rng) * rng.choice([x, x**2]) * Reciprocal(x) + y * Exp(y * Reciprocal(y))
    ],
    "evident_sign": lambda rng: [term(rng, 1) * term(rng, 1) + term(rng, 1) ** 2],
    "inverse_reverses_order": ordered,
    "binomial_polynomial": lambda rng: [Binomial(x, rng.choice([*NUMBERS, y]))],
}
BUDGETS = {
    "by_spectrum": 4,
    "near_line": 3,
    "exp_below_chord": 2,
    "inverse_reverses_order": 3,
    "congruence": 2,
}
"""How many times more instances a law gets."""


def instances(law, rng):
    """Conditions that are not just `TRUE`. The first has plain symbols for its terms."""
    found = {}
    for _ in range(MOST_DRAWS * BUDGETS.get(law.name, 1)):
        with suppress(Unsupported):
            if law.name in DRAWINGS:
                arguments = DRAWINGS[law.name](rng)
            else:
                arguments = [drawn(rng, kind, 0.5 * bool(found)) for kind in samples.annotations(law)]
            found.setdefault(law(*arguments).condition(), arguments)
        found.pop(TRUE, None)
        if len(found) == INSTANCES * BUDGETS.get(law.name, 1):
            break
    return found


def truth_at(condition, seed):
    for digits in DIGITS:
        model = random_model(random.Random(seed))
        with mp.workdps(digits):
            if model.holds(condition):
                return True, model.chosen
    return False, model.chosen


def has_matrices(arguments):
    return any(isinstance(each, Matrix | Node) and each.has(Matrix) for each in arguments)


@pytest.mark.parametrize("name", LAWS)
def test_a_law_holds(name):
    rng = random.Random(name)
    judged = 0
    for condition, arguments in instances(LAWS[name], rng).items():
        for _ in range(POINTS_WITH_MATRICES if has_matrices(arguments) else POINTS):
            with suppress(Unclear):
                holds, point = truth_at(condition, rng.random())
                assert holds, f"{name}{tuple(arguments)} fails at {point}"
                judged += 1
    assert judged >= 2 * POINTS_WITH_MATRICES


TURN = {samples.n: 2, samples.A.args[0]: lambda row, column: column - row}
"""A is a quarter turn."""


def family(body, last=1):
    index = sympy.Dummy(integer=True)
    outcome = sympy.Dummy(real=True)
    return Family.of(index, Integers(0, last), body(outcome))


def outcome_itself(outcome):
    return Random.of(outcome, Outcomes(), outcome)


@pytest.mark.parametrize(
    ("name", "arguments", "point"),
    [
        ("equal_exponents", (Log(x), Exp(Log(x))), {x: -1}),
        ("trace_against_semidefinite", (SQUARE[0], SQUARE[0]), TURN),
        ("inverse_reverses_order", (SQUARE[0].plus(identity(samples.n)), identity(samples.n)), TURN),
        ("exp_taylor", (x * y,), {x: -1, y: -2}),
        ("exp_pade", (x * y,), {x: -2, y: "-3/2"}),
        ("independent_functions", (family(outcome_itself, 0), family(outcome_itself)), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_guard_matters_in_a_corner(name, arguments, point):
    assert model_at(point).holds(LAWS[name](*arguments).condition())


def test_only_random_variables_are_independent():
    random_ones = family(outcome_itself)
    numbers = family(lambda _: x)
    for pair in ((random_ones, numbers), (numbers, random_ones)):
        assert LAWS["independent_functions"](*pair).condition() == TRUE

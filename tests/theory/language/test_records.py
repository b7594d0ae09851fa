"""Every node and function record agrees with a model that shares no code with it. New ones are found."""

import itertools
import random
from contextlib import suppress

import oracle
import pytest
import sympy
import term_samples as samples
from flint import arb
from mpmath import mp
from oracle import Unclear, Undefined, added
from term_model import NUMBERS, model_at, random_model
from term_samples import x, y, z

from theory.language import arithmetic
from theory.language.formulas import Unsupported
from theory.language.functions.record import SPELLINGS, Function
from theory.language.meaning import read
from theory.language.terms import Binder, Bound, Node, evidently_integer, evidently_positive
from theory.reals.entries import Eigenvalue
from theory.reals.evaluation import Evaluator, as_point

STEP = sympy.Rational(1, 10**16)
DRAWS = 40
POINTS = 6
SPECIAL = {"Integral", "Integrable", "Notion", "Eigenvalue", "Extremal", "Curve"}
"""The model cannot draw or evaluate these. The tests of the rules and of random claims cover them."""
NODES = [kind for kind in samples.kinds_below(Node) if kind.__name__ not in SPECIAL]
FUNCTIONS = [kind for kind in NODES if issubclass(kind, Function)]


@pytest.fixture(autouse=True)
def digits():
    with mp.workdps(60):
        yield


def named(kind):
    return kind.__name__


def raw(kind, *arguments):
    return sympy.Basic.__new__(kind, *arguments)


def close(first, second, tolerance=1e-30):
    return abs(first - second) <= tolerance * (1 + abs(first))


def as_typed_and_built(kind, rng):
    if not issubclass(kind, Binder):
        arguments = samples.arguments_for(rng, kind, 0.8)
        return raw(kind, *arguments), kind(*arguments)
    index, over, body = samples.binder(rng, kind)
    bound = Bound("#9", **index.assumptions0)
    return raw(kind, body.xreplace({index: bound}), over, bound), kind.of(index, over, body)


@pytest.mark.parametrize("kind", NODES, ids=named)
def test_a_node_simplifies_to_its_own_value_and_has_its_evident_sign(kind):
    rng = random.Random(kind.__name__)
    judged = 0
    for _ in range(DRAWS):
        with suppress(Unsupported, Unclear):
            typed, built = as_typed_and_built(kind, rng)
            for _ in range(2 if typed.has(samples.Letter) else POINTS):
                model = random_model(rng)
                value = model.value(typed)
                assert close(value, model.value(built)), (typed, model.chosen)
                assert value > 0 or not evidently_positive(built), (typed, model.chosen)
                assert value >= 0 or not evidently_positive(built, strictly=False), (typed, model.chosen)
                assert close(value, mp.nint(value)) or not evidently_integer(built), (typed, model.chosen)
                judged += 1
    assert judged >= DRAWS


def generic(kind):
    """The function at symbols, or at numbers where it takes those; and a grid of values for the symbols."""
    takes = [*kind.takes, *kind.takes[-1:] * kind.variadic]
    numbers = (sympy.Integer(3), sympy.Integer(2))
    symbols = [symbol for symbol, each in zip((x, y, z), takes, strict=False) if each is sympy.Expr]
    arguments = [*symbols, *numbers[: len(takes) - len(symbols)]]
    grid = sorted(set(NUMBERS)) if len(symbols) < 3 else NUMBERS[1:5]
    points = itertools.product(grid, repeat=len(symbols))
    return kind(*arguments), [dict(zip(symbols, point, strict=True)) for point in points]


def encloses(term, point, value):
    with arithmetic.precision(100):
        enclosure = arithmetic.ball(Evaluator(as_point(point)).value(term))
        return enclosure.overlaps(arb(mp.nstr(value, 50), 1e-45 * float(1 + abs(value)))), enclosure


@pytest.mark.parametrize("kind", FUNCTIONS, ids=named)
def test_an_enclosure_holds_the_value_and_exists_on_the_domain(kind):
    node, points = generic(kind)
    for point in points:
        model = model_at(point)
        try:
            inside, enclosure = encloses(node, point, model.value(node))
        except arithmetic.Unknown:
            assert not model.holds(kind.domain(*node.args)), point
        else:
            assert inside, point
            assert enclosure.rad() < 1e-20 or kind.__name__ == "Rounded"


@pytest.mark.parametrize("place", range(3))
def test_an_eigenvalue_is_enclosed(place):
    node = Eigenvalue(place, 2, 1, 0, 1, -3, 5, 0, 5, 1)
    assert encloses(node, {}, model_at({}).value(node))[0]


def neighbours(point):
    for signs in itertools.product((-1, 0, 1), repeat=len(point)):
        yield signs, {name: point[name] + sign * STEP for name, sign in zip(point, signs, strict=True)}


@pytest.mark.parametrize("kind", FUNCTIONS, ids=named)
def test_a_function_is_continuous_and_has_its_slopes_where_it_says_so(kind):
    node, points = generic(kind)
    for point in points:
        model = model_at(point)
        if not model.holds(node.continuous()) and not model.holds(node.differentiable()):
            continue
        for signs, near in neighbours(point):
            there = model_at(near)
            rise = there.value(node) - model.value(node)
            assert abs(rise) < 0.1 or not there.holds(node.continuous()), near
            if model.holds(node.differentiable()):
                slopes = [
                    sign * model.value(slope) for sign, slope in zip(signs, node.slopes(), strict=False)
                ]
                assert close(rise / model.value(STEP), mp.fsum(slopes), 1e-10), near


@pytest.mark.parametrize(
    "kind", [kind for kind in FUNCTIONS if kind.branch is not Function.branch], ids=named
)
def test_a_case_is_chosen_by_the_signs(kind):
    node, points = generic(kind)
    assert node.branch(lambda term: None) is None
    for model in map(model_at, points):
        case = node.branch(lambda term, model=model: int(mp.sign(model.value(term))))
        assert model.value(case) == model.value(node)


def spelt_at_symbols(spelling):
    if not issubclass(spelling, sympy.Function | sympy.Pow | sympy.Max | sympy.Min | sympy.UnevaluatedExpr):
        return spelling()
    if spelling in (sympy.Pow, sympy.binomial, sympy.Max, sympy.Min):
        return spelling(x, y, evaluate=False)
    return spelling(x) if spelling is sympy.UnevaluatedExpr else spelling(x, evaluate=False)


FORMULAS = [
    *map(spelt_at_symbols, SPELLINGS),
    sympy.log(x, y, evaluate=False),
    sympy.tan(sympy.pi * x, evaluate=False),
    *(sympy.Pow(x, exponent, evaluate=False) for exponent in sorted(set(NUMBERS))),
]


def expected(formula, point):
    numbers = {name: oracle.value(number, {}) for name, number in point.items()}
    if formula.func is sympy.log and len(formula.args) == 2:
        return oracle.logarithm(numbers[x]) * oracle.power(oracle.logarithm(numbers[y]), -mp.one)
    if formula.func in (sympy.im, sympy.conjugate, sympy.UnevaluatedExpr):
        return numbers[x] * (formula.func is not sympy.im)
    return oracle.value(formula, numbers)


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_a_spelling_has_the_domain_and_the_value_of_the_real_function(formula):
    term, domain = read(formula)
    symbols = sorted(formula.free_symbols, key=str)
    for numbers in itertools.product(set(NUMBERS), repeat=len(symbols)):
        point = dict(zip(symbols, numbers, strict=True))
        try:
            value = expected(formula, point)
        except Undefined:
            assert not model_at(point).holds(domain), point
        else:
            assert model_at(point).holds(domain), point
            assert added([value, -model_at(point).value(term)]) == 0, point

"""What the reading of formulas refuses, and where it finds them undefined."""

import pytest
import sympy
from sympy import Contains, Eq, Ge, Integral, Interval, Piecewise, Product, Q, Sum, Trace, log, oo, sqrt
from sympy.core.symbol import Str
from sympy.stats import Covariance, Expectation, Normal, Probability, Variance
from sympy.stats.rv import RandomIndexedSymbol, RandomMatrixSymbol, RandomSymbol
from term_model import model_at

from theory.kernel import problem as problem  # loading it registers every reader
from theory.language import formulas, terms
from theory.language.facts import congruence, declaration, integer_gap, law
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Root
from theory.language.functions.exponential import Exp, Power
from theory.language.integrals import Integral as Area
from theory.language.logic import conjuncts
from theory.language.matrices import algebra, laws, spectra
from theory.language.matrices.measures import LeastEigenvalue, Spectral
from theory.language.matrices.measures import Trace as Diagonal
from theory.language.meaning import fails, holds, overstepped_indices, read, sequence_for
from theory.language.ranges import Integers
from theory.language.ranges import Interval as Between
from theory.language.terms import ONE, evidently_positive
from theory.language.totals import Sum as Total
from theory.notions import (
    bounded_differences,
    covering_number,
    for_every,
    independent,
    maximum,
    random_sequence,
)

x, y, t = sympy.symbols("x y t", real=True)
p = sympy.Symbol("p", positive=True)
i = sympy.Symbol("i", integer=True)
n = sympy.Symbol("n", integer=True, positive=True)
a = sympy.IndexedBase("a")
f = sympy.Function("f")
X = RandomSymbol(sympy.Symbol("X"))
XS = random_sequence("XS")
A = sympy.MatrixSymbol("A", n, n)
W = sympy.MatrixSymbol("W", 2, n)


def above(side):
    return Ge(side, y, evaluate=False)


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        (above(sympy.zeta(x)), "does not know zeta$"),
        (above(sympy.re(sympy.I * f(x), evaluate=False)), "not real"),
        (above(sympy.harmonic(n, 2)), "does not take"),
        (sympy.And(x >= 0, sympy.Symbol("b")), "not an inequality"),
        (above(Sum(a[i], (i, -oo, 0))), "no sum from -oo"),
        (above(Product(p**i, (i, 0, oo))), "no infinite product"),
        (above(Sum(p**i / (i - 3), (i, 0, oo))), "terms of an"),
        (above(Sum(p ** (i**2), (i, 0, oo))), "cannot tell the value"),
        (above(Sum((i + 1) ** -i, (i, 0, oo))), "cannot tell the value"),
        (above(Sum(i * p**i, (i, 0, oo))), "cannot tell the value"),
        (above(Sum(x ** (i / 2), (i, 0, oo))), "cannot tell"),
        (above(Sum(x / i**2, (i, 1, oo))), "cannot tell the value"),
        (above(Sum(1 / i, (i, 1, oo))), "cannot tell the value"),
        (above(Sum(25 / i**2, (i, 1, oo))), "cannot tell the value"),
        (above(Integral(t, t)), "both its limits"),
        (above(Integral(t, (t, 0, 1), (x, 0, 1))), "one variable"),
        (above(Integral(t, (t, -oo, 0))), "mirror"),
        (above(Integral(f(t), (t, 0, 1))), "unknown function"),
        (above(X), "outside an expectation"),
        (above(Expectation(RandomIndexedSymbol(a[1]))), "with a distribution"),
        (above(Expectation(Normal("N", 0, 1))), "with a distribution"),
        (above(Expectation(Trace(RandomMatrixSymbol("R", n, n)))), "RandomMatrixSymbol"),
        (above(Expectation(X, X > 0)), "conditional"),
        (above(Variance(X, X > 0)), "conditional"),
        (above(Covariance(X, X**2, X > 0)), "conditional"),
        (
            above(Piecewise((1, Ge(Sum(log(i + x), (i, 1, n)), y, evaluate=False)), (0, True))),
            "a case depends",
        ),
        (above(sympy.Abs(A, evaluate=False)), "where a number should"),
        (Q.symmetric(x), "where a matrix should"),
        (Q.symmetric(W), "not square"),
        (Q.diagonal(A), "does not know Q.diagonal"),
        (above(Trace(A**sympy.S.Half)), "no root"),
        (above(Trace(A**i)), "natural number"),
        (sympy.Not(covering_number(n, n, p, p)), "hypothesis of its own"),
        (sympy.And(x >= 0, for_every(a[i] >= 0, (i, 1, n))), "hypothesis of its own"),
        (bounded_differences(XS[i], XS[i], 1, (i, 1, n)), "depends on the index"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_formula_is_refused(formula, complaint):
    with pytest.raises(Unsupported, match=complaint):
        holds(formula)


@pytest.mark.parametrize(
    "formula",
    [
        above(log(x)),
        above(sympy.Add(x, oo, evaluate=False)),
        above(a[x]),
        above(Piecewise((log(x), y <= 0), (0, True))),
        above(Piecewise((1, y > 0))),
        above(Sum(1, (i, 1, x))),
        above(Sum(i, (i, x, 1))),
        above(Sum(i, (i, n + 2, n))),
        above(Sum(1 / i, (i, 0, n))),
        above(Sum(p**i, (i, 0, oo))),
        above(Sum(2**-i, (i, x, oo))),
        above(Sum(log(x) * 2**-i, (i, 0, oo))),
        above(maximum(i, (i, n + 1, n))),
        above(maximum(i, (i, x, n))),
        above(maximum(1 / i, (i, 0, n))),
        above(maximum(i, (i, 0, sympy.floor(sqrt(x))))),
        above(Expectation(log(X))),
        Eq(Probability(log(X) >= 0), y, evaluate=False),
        Eq(Probability(Ge(sqrt(X), 0, evaluate=False)), y, evaluate=False),
        above(Trace(sympy.Inverse(sympy.MatMul(y, A)))),
        Contains(log(x), Interval(0, 1), evaluate=False),
        Q.symmetric(log(x) * A),
        Eq(log(x) * A, A, evaluate=False),
    ],
    ids=str,
)
def test_a_formula_is_neither_true_nor_false_where_it_is_undefined(formula):
    values = {x: "-1/2", y: 0, p: 1, n: 1, sequence_for(a): lambda _: 1, sequence_for(X): lambda at: at - 1}
    model = model_at(values | {Str("A"): lambda *_: 1})
    assert not model.holds(holds(formula))
    assert not model.holds(fails(formula))


def test_a_notion_needs_its_arguments_to_exist():
    values = {n: 1, sequence_for(XS): lambda *_: -1}
    assert not model_at(values).holds(holds(independent(log(XS[i]), (i, 1, n))))


def test_an_integral_needs_its_limits_in_order_and_an_integrable_integrand():
    _, domain = read(Integral(1 / t, (t, x, y)))
    ordered, defined, integrable = conjuncts(domain)
    assert not model_at({x: 1, y: 0}).holds(ordered)
    assert not model_at({}).holds(defined.at(sympy.S.Zero))
    assert type(integrable.left).__name__ == "Integrable"


@pytest.mark.parametrize(("integrand", "strictly"), [(t, False), (Exp(t), True)])
def test_an_integral_has_no_evident_sign(integrand, strictly):
    assert not evidently_positive(Area.of(t, Between(x, y), integrand), strictly=strictly)


@pytest.mark.parametrize(
    "whole",
    [
        Sum(1, (sympy.Symbol("q", prime=True), 2, n)),
        Sum(1, (sympy.Symbol("e", even=True), 2, n)),
        Sum(1, (sympy.Symbol("z", integer=True, nonzero=True), 0, n)),
        Sum(1, (sympy.Symbol("k", integer=True, nonnegative=True), -1, 5)),
        Sum(1, (sympy.Symbol("m", nonpositive=True), -5, 1)),
        Integral(1, (i, 0, 1)),
    ],
    ids=str,
)
def test_an_index_that_runs_outside_its_declaration_is_refused(whole):
    with pytest.raises(Unsupported, match="assumptions exclude"):
        overstepped_indices(whole)


SQUARE = algebra.Letter(Str("A"), n, n)
SYMMETRIC = algebra.SymmetricLetter(Str("S"), n)
OBLONG = algebra.Letter(Str("W"), 2, n)
M = algebra.product(SQUARE)
TALL = algebra.product(algebra.Letter(Str("V"), n, 2))
SINGULAR = spectra.SpectralValue(SQUARE, ONE)


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        (lambda: Exp(x, y), "does not take"),
        (lambda: Exp(M), "does not take"),
        (lambda: Root(x, 1), "no root"),
        (lambda: terms.substitute(x**64, {x: sympy.Integer(2) ** 700}), "too large"),
        (lambda: terms.expanded(sum(sympy.symbols("z:50")) ** 2), "too large"),
        (lambda: algebra.product(OBLONG, OBLONG), "do not fit"),
        (lambda: algebra.product(*[SQUARE] * 41), "40 factors"),
        (lambda: algebra.product(*[M.plus(M.transposed())] * 9), "300 terms"),
        (lambda: integer_gap(x, y).condition(), "does not take"),
        (lambda: integer_gap(M).condition(), "does not take"),
        (lambda: declaration(Exp(x)).condition(), "not a variable"),
        (lambda: congruence(x, y).condition(), "one function"),
        (lambda: congruence(x + 1, y + 1).condition(), "one function"),
        (lambda: congruence(f(x), f(x, y)).condition(), "one function"),
        (lambda: congruence(f(x), Exp(y)).condition(), "one function"),
        (lambda: congruence(Spectral(M), Spectral(algebra.product(SYMMETRIC))).condition(), "one function"),
        (
            lambda: laws.norm_of_sum(Spectral(M), ((ONE, (), algebra.product(OBLONG), ()),)).condition(),
            "shape",
        ),
        (lambda: spectra.by_spectrum(Diagonal(M), SQUARE).condition(), "not a function of"),
        (lambda: spectra.extreme_of_spectrum(LeastEigenvalue(M), SINGULAR).condition(), "not a function of"),
        (lambda: spectra.extreme_of_spectrum(Spectral(TALL), SINGULAR).condition(), "does not act"),
        (lambda: spectra.by_spectrum(Spectral(M), OBLONG.transposed()).condition(), "does not act"),
        (lambda: spectra.by_spectrum(Spectral(M.plus(algebra.identity(n))), SQUARE).condition(), "mixes"),
        (lambda: spectra.top_of_spectrum(Spectral(M), OBLONG.transposed()).condition(), "does not act"),
        (
            lambda: spectra.top_of_spectrum(Spectral(algebra.product(SYMMETRIC)), SYMMETRIC).condition(),
            "not act",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_term_or_a_fact_is_refused(build, complaint):
    with pytest.raises(Unsupported, match=complaint):
        build()


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: formulas.as_formula(True), "use sympy.Eq"),
        (lambda: formulas.as_formula(x + 1), "expected a sympy inequality"),
        (lambda: formulas.as_formula(x), "expected a sympy inequality"),
        (lambda: formulas.require_modest(sympy.Tuple(*[sympy.Tuple(*[x] * 200)] * 200)), "parts"),
        (lambda: formulas.require_real_and_distinct((x, sympy.Symbol("x"))), "two different symbols"),
        (lambda: formulas.require_real_and_distinct((sympy.Symbol("z", imaginary=True),)), "not to be real"),
        (lambda: formulas.as_number(x), "expected a number"),
        (lambda: formulas.as_number(x > 0), "expected a number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_formula_or_number_is_refused_at_the_door(call, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        call()


@pytest.mark.parametrize(
    ("term", "strictly"), [(x + p, False), (x**2 + y**2, True), (x**3, False), (x**2, True), (x * p, False)]
)
def test_a_polynomial_has_no_evident_sign(term, strictly):
    assert not evidently_positive(term, strictly=strictly)


def test_two_laws_cannot_share_a_name():
    with pytest.raises(ValueError, match="two laws"):
        law()(integer_gap.statement)


@pytest.mark.parametrize(
    ("summand", "closed"),
    [(1 / i**2, sympy.pi**2 / 7), (1 / i**2, sympy.pi**2 / 6 + sympy.I / 10**40), (i / (i + 1), None)],
    ids=["wrong", "complex", "divergent"],
)
def test_sympys_word_on_a_series_is_not_taken(monkeypatch, summand, closed):
    monkeypatch.setattr(sympy, "summation", lambda *_: closed or pytest.fail("sympy was asked"))
    with pytest.raises(Unsupported, match="cannot tell the value"):
        read(Sum(summand, (i, 1, oo)))


def test_a_range_may_be_empty():
    assert not Integers(x, x).evidently_inhabited()
    assert not Integers(n, 0).evidently_inhabited()


def test_what_is_large_is_not_written_out():
    wide = sympy.Add(*(f(i + shift) for shift in range(300)))
    for body, last in ((f(i), 25), (wide, 24)):
        assert isinstance(Total.of(i, Integers(1, last), body), Total)
    for base, exponent in ((x, 65), (x, sympy.Rational(1, 13)), (sympy.Integer(2) ** 700, 64)):
        assert isinstance(Power(base, exponent), Power)


def test_a_mean_of_integers_is_no_integer():
    assert not terms.evidently_integer(read(Expectation(sympy.floor(X)))[0])

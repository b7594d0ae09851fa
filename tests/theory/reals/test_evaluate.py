import math
from fractions import Fraction

import flint
import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import exp, floor, log

import theory
from theory.language import arithmetic

n, L, c0, x, alpha, s = sympy.symbols("n L c0 x alpha s")
C1 = exp(164 * n**1.5 * L**2 * c0 ** (L + 1) * exp(4 * x / alpha))


def test_a_double_exponential_is_evaluated_in_log_space():
    value = theory.evaluate(C1, {n: 4, L: 3, c0: 2, x: 1, alpha: 1e-6})
    assert float(value) == math.inf
    assert float(value.log.log) == pytest.approx(math.log(164 * 8 * 9 * 16) + 4e6, rel=1e-14)


@given(st.fractions(-50, 50, max_denominator=99), st.fractions(Fraction(1, 99), 50, max_denominator=99))
def test_agrees_with_mpmath(u, v):
    value = theory.evaluate(exp(x) * log(1 + s) + s**x, {x: u, s: v})
    with mpmath.workdps(50):
        p, q = (mpmath.mpf(w.numerator) / w.denominator for w in (u, v))
        assert float(value) == pytest.approx(float(mpmath.exp(p) * mpmath.log(1 + q) + q**p), rel=1e-14)


TOWERS = st.tuples(st.sampled_from([1, -1]), st.integers(-300, 300))


@given(TOWERS, TOWERS)
def test_sums_and_products_of_towers_enclose_those_of_balls(first, second):
    with flint.ctx.workprec(64):
        towers = [arithmetic.Tower(sign, flint.fmpq(size, 7)) for sign, size in (first, second)]
        found = [arithmetic.ball(operation(*towers)) for operation in (arithmetic.add, arithmetic.multiply)]
    with flint.ctx.workprec(600):
        u, v = (sign * flint.arb(flint.fmpq(size, 7)).exp() for sign, size in (first, second))
        assert found[0].overlaps(u + v)
        assert found[1].overlaps(u * v)


def test_a_floor_at_an_exact_tie():
    assert float(theory.evaluate(floor(log(x) / log(s)), {x: 1000, s: 10})) == 3


@pytest.mark.parametrize(
    ("values", "message"), [({}, "no value is given for x"), ({x: -1}, "not a real number")]
)
def test_bad_values_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        theory.evaluate(log(x), values)


def test_solves_for_a_sample_size_as_the_closed_form_does():
    assert theory.solve_for(2 * exp(-2 * s * x**2) <= 0.05, s, {x: 0.01}).value == math.ceil(
        math.log(40) / 2e-4
    )
    far = theory.solve_for(exp(exp(x)) * exp(-s) <= 0.05, s, {x: 10**4})
    assert far.is_least
    assert far.log10 == pytest.approx(10**4 / math.log(10), rel=1e-12)


@pytest.mark.parametrize(
    "bound",
    [
        lambda n, f: f.sqrt(50 * f.log(n) / n),
        lambda n, f: f.sqrt((20 * f.log(n / 20) + 4) / n),
        lambda n, f: 1000 / (n - 1),
    ],
)
def test_a_bound_may_be_zero_or_undefined_at_the_first_sample_sizes(bound):
    found = theory.solve_for(bound(s, sympy) <= 0.3, s)
    assert found.is_least
    assert found.value == 1 + max(n for n in range(20, 10**4) if bound(n, math) > 0.3)


def test_solves_for_the_greatest_depth():
    assert str(theory.solve_for(L * 2**L <= 10**6, L)) == "L <= 15"
    with pytest.raises(ValueError, match="every larger value"):
        theory.solve_for(L >= 0, L)


@pytest.mark.parametrize("exponent", [sympy.Rational(-1, 2), -2, sympy.Rational(3, 2)])
def test_a_long_sum_of_powers_equals_its_terms_added_up(exponent):
    k = sympy.Symbol("k", integer=True)
    total = theory.evaluate(sympy.Sum(3 * k**exponent, (k, 2, s)), {s: 5000})
    added = math.fsum(3 * term ** float(exponent) for term in range(2, 5001))
    assert total.log10 == pytest.approx(math.log10(added), rel=1e-12)


def test_a_long_sum_of_roots_may_start_at_zero():
    k = sympy.Symbol("k", integer=True)
    total = theory.evaluate(sympy.Sum(sympy.sqrt(k), (k, 0, s)), {s: 5000})
    assert total.log10 == pytest.approx(math.log10(math.fsum(map(math.sqrt, range(5001)))), rel=1e-12)

"""Substitution under binders, against sums that are written out."""

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from theory.language import logic, terms
from theory.language.formulas import Unsupported
from theory.language.meaning import read
from theory.language.ranges import Integers
from theory.language.totals import Sum

i, j, k, m, n = sympy.symbols("i j k m n", integer=True)
x = sympy.Symbol("x")
INNER = sympy.Sum(x * j + i, (j, 1, m))
WHOLES = [
    sympy.Sum(i * INNER, (i, 1, n)),
    sympy.Sum(sympy.Product(x + i * j, (j, 1, i)), (i, 1, n)),
    sympy.Sum(sympy.Sum(INNER * k, (i, 1, k)) + x * k, (k, m, m + n)),
]
VALUES = [sympy.S.Zero, m, n + 1, sympy.Sum(k * n, (k, 1, m)), sympy.Sum(sympy.Sum(j, (j, 1, k)), (k, 1, n))]


@settings(max_examples=60)
@given(st.sampled_from(WHOLES), st.sampled_from([x, m]), st.sampled_from(VALUES))
def test_a_value_is_never_captured_and_equal_sums_stay_equal_terms(whole, variable, value):
    found = terms.substitute(read(whole)[0], {variable: read(value)[0]})
    point = {m: sympy.S.One, n: sympy.Integer(2), x: sympy.Integer(5)}
    number = value.subs(point).doit()
    expected = whole.subs({**point, variable: number}).doit(deep=True).doit()
    assert terms.substitute(found, point) == expected
    assert found == read(whole.xreplace({variable: value}))[0]


def test_a_binder_is_not_closed_over_a_free_index_of_its_own_name():
    free = terms.bound_variable(0, i)
    with pytest.raises(Unsupported, match="kept apart"):
        Sum.of(j, Integers(1, n), free * j)
    with pytest.raises(Unsupported, match="kept apart"):
        logic.ranging(j, Integers(1, n), logic.compare(free, ">", j))

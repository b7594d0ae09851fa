import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.lengths import Length

N = Length.of_input()
STEPS = [lambda v, k, n: v + k, lambda v, k, n: v * k, lambda v, k, n: v // k, lambda v, k, n: v % k - n]


@given(st.lists(st.tuples(st.sampled_from(STEPS), st.sampled_from([-3, 1, 2, 4])), max_size=4))
def test_it_computes_what_integers_do(plan):
    def run(n):
        value = n
        for step, number in plan:
            value = step(value, number, n)
        return value

    assert [run(N)(n) for n in range(300)] == [run(n) for n in range(300)]


def test_equal_functions_are_equal():
    assert (2 * N + 1) // 2 == N != N // 2 * 2
    assert (N - N).is_fixed
    assert not N.is_fixed
    assert not (N % 2).is_fixed


def test_only_what_holds_at_every_size_is_certain():
    assert (N // 2 * 2).at_most(N)
    assert not N.at_most(N // 2 * 2)
    assert not N.at_most(10**9)
    assert ((N % 3).greatest, N.greatest) == (2, math.inf)


def test_where_it_reaches_a_level():
    assert [(N // 4 - 1).reaches(level) for level in (-5, 0, 1)] == [1, 4, 8]
    assert (N - 3 * (N % 2)).reaches(1) == 4


def test_a_long_period_is_refused():
    with pytest.raises(Refusal, match="4,096"):
        N // 5000

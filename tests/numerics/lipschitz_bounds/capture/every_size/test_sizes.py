import pytest

from numerics.lipschitz_bounds.capture.every_size.sizes import Coverage, Size
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.lengths import Length

N = Length.of_input()


def refuse(reason):
    raise Refusal(reason)


HEIGHT = Size(0, N, refuse)
WIDTH = Size(1, N, refuse)


def test_exact_arithmetic_is_followed():
    assert ((HEIGHT + HEIGHT + 1) // 2).length == N
    assert HEIGHT + 3 - HEIGHT == 3
    assert not hasattr(HEIGHT, "shape")


@pytest.mark.parametrize(
    "use",
    [
        lambda: HEIGHT - WIDTH,
        lambda: HEIGHT * HEIGHT,
        lambda: HEIGHT + 0.5,
        lambda: HEIGHT == 64,
        lambda: HEIGHT.bit_length(),
    ],
)
def test_any_other_use_is_refused(use):
    with pytest.raises(Refusal, match="depends on the image's size"):
        use()


def test_no_image_may_be_empty():
    coverage = Coverage()
    coverage.needs(N - 4)
    coverage.needs(N)
    assert coverage.least == coverage.next_from(1) == 5
    with pytest.raises(Refusal, match="does not grow"):
        coverage.needs(N % 2)


def test_a_join_leaves_out_the_sizes_that_broadcast():
    """At 1 and 3, one of the two has a single position, and the other has another number."""
    coverage = Coverage()
    assert coverage.joins(N // 2, (N + 1) // 2) == N // 2
    assert coverage.least == 4
    assert coverage.next_from(7) == 8
    assert coverage.misfits(8) == {9}
    assert Coverage().joins(N // 2 * 2, N) == N


def test_a_misfit_is_found_where_only_the_period_is_long():
    coverage = Coverage()
    coverage.joins(N, N // 64 * 64 + N % 64 - (N % 64) // 63)
    assert coverage.misfits(64) == {127}

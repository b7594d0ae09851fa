from fractions import Fraction

import pytest
import sympy

from theory.papers.regressors.witnesses import metric_spaces
from theory.papers.regressors.witnesses.exact_regressor import Regressor, memoriser


@pytest.mark.parametrize("seen", [[0], [2, 2, 3], [0, 1, 4, 5]])
def test_the_memoriser_is_flat_and_zero_exactly_where_it_was_trained(seen):
    spacing = Fraction(1, 7)
    net = memoriser([step * spacing for step in seen], spacing)
    assert [net(step * spacing) for step in range(6)] == [int(step not in seen) for step in range(6)]
    assert all(net.jacobian_product(step * spacing) == 0 for step in seen)


def test_the_jacobian_product_counts_active_units_and_refuses_kinks():
    net = Regressor([([[3], [4]], [0, -4]), ([[1, 1]], [0])])
    assert [net.jacobian_product(y) / sympy.sqrt(2) for y in (-1, Fraction(1, 2), 2)] == [0, 3, 5]
    with pytest.raises(ValueError, match="kink"):
        net.jacobian_product(1)


def test_covers_packings_and_partitions_of_a_line():
    line = [(x,) for x in range(7)]
    assert (metric_spaces.largest_packing(line, 1), metric_spaces.least_cover(line, 1)) == (3, 3)
    assert list(map(len, metric_spaces.partition(line, [(1,), (4,), (6,)], 1))) == [3, 3, 1]
    with pytest.raises(ValueError, match="no centre"):
        metric_spaces.partition(line, [(1,), (4,)], 1)

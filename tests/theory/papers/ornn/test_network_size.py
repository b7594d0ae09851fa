import math

import pytest

from theory.papers.ornn import network_size as size
from theory.papers.ornn.symbols import n

SETTING = {size.C: 3, n: 2, size.k: 4, size.outputs: 5, size.r: 0.5, size.accuracy: 0.25}


def test_the_sizes_at_one_point():
    values = SETTING | {size.g_C1: 2, size.g_Ck: 4}
    assert float(size.L0.subs(values)) == pytest.approx(3 * (math.log(64) + math.log(16384) + 1))
    assert float(size.W0.subs(values)) == pytest.approx(3 * 5 * 2 * 128 * (math.log(16384) + 1))


@pytest.mark.parametrize(("printed", "repaired"), [(size.L0, size.L0_repaired), (size.W0, size.W0_repaired)])
def test_the_repair_changes_small_norms_only(printed, repaired):
    large, faint = ({**SETTING, size.g_C1: norm, size.g_Ck: norm} for norm in (2, 1e-6))
    assert repaired.subs(large) == printed.subs(large)
    assert printed.subs(faint) < 0 < repaired.subs(faint)

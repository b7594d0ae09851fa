import pytest
import sympy
from sympy import Rational

import theory
from theory.papers.ornn import constants
from theory.papers.ornn.constants import R0, alpha, delta, eps0, radius, s, sigma
from theory.papers.ornn.symbols import L, c0, m, n
from theory.papers.ornn.tails import KNOWN, PRINTED, REPAIRED

HALF = Rational(1, 2)
POINT = {n: 4, L: 2, c0: 3, m: 1, alpha: Rational(1, 4), radius: 1, R0: 1, eps0: HALF, sigma: 0, delta: HALF}


@pytest.mark.parametrize(
    ("constant", "value"),
    [
        (constants.K0, HALF),
        (constants.script_R0, 4),
        (constants.B0, 36),
        (constants.N1, 532),  # 72 e² = 532.01
        (constants.N0, 537),
        (constants.M0, 0),
        (constants.rho, 1 / (64 * 180 * sympy.E**2)),
        (constants.log_C1, 164 * 8 * 4 * 27 * 2 * sympy.E**4),
        (constants.C2, 288 * sympy.E**3),
        (constants.C2_known, 1152 * 3 * sympy.E**8),
        (constants.N0_repaired, 68),
        (constants.M0_repaired, 1),
        (constants.script_R0_repaired, 2),
        (constants.C1_repaired, 2 * 577**272),
    ],
    ids=range(14),
)
def test_constants_at_a_point_worked_out_separately(constant, value):
    assert constant.subs(POINT) == value


@pytest.mark.parametrize(
    ("tail", "prefactor"),
    [
        (PRINTED, constants.C1 / delta**constants.C2),
        (KNOWN, constants.C1_known / delta**constants.C2_known),
        (REPAIRED, constants.C0_repaired),
    ],
)
def test_a_tail_has_its_prefactor_and_falls_to_the_level_at_its_sample_size(tail, prefactor):
    start = theory.evaluate(tail.probability.subs(s, 0), POINT)
    assert start.log10 == pytest.approx(theory.evaluate(prefactor, POINT).log10)
    size = int(tail.sample_size(Rational(1, 20)).subs(POINT).evalf(40))
    before, after = (float(theory.evaluate(tail.probability, POINT | {s: size + step})) for step in (0, 1))
    assert after < 0.05 <= before

"""The prover alone. In `check` the search runs first, and would hide an unsound axiom."""

import pytest
import sympy
from sympy import Abs, Rational, Sum, exp, floor, log, sqrt
from textbook import a, b, k, n, x, y

from theory.language.logic import TRUE, all_of
from theory.language.meaning import holds
from theory.prover.direct import Prover
from theory.prover.tactics import prove, prove_restated
from theory.solver.queries import Budget

FALSE_IMPLICATIONS = [
    (exp(x) > 1 + x, []),
    (exp(x) >= 1 + x + x**2 / 2, []),
    (log(x * y) <= log(Abs(x)) + log(y), [x * y > 0]),
    (sqrt(x**2) <= x, []),
    (x * (1 / x + 1) >= 1 + x, []),
    (x**y > 0, [x >= 0, y >= 0]),
    (x**n >= 0, []),
    (floor(x) > x - Rational(99, 100), []),
    (2**n >= n**2, []),
    (x**y <= x, [x >= 0, x <= 1, y >= 0]),
    (Sum(x**k, (k, 0, sympy.oo)) <= 0, [x > 1]),
    (sympy.Piecewise((sympy.factorial(Rational(1, 2)), x < 0), (x, True)) >= 5, [x >= 0]),
    (log(1 + x) <= x - x**2 / 2, [x > -1]),
]


@pytest.mark.parametrize(("goal", "given"), FALSE_IMPLICATIONS, ids=str)
def test_no_tactic_proves_a_false_implication(goal, given):
    assert prove(Prover(Budget(1_000_000, 50_000)), all_of(*map(holds, given)), holds(goal)) is None


@pytest.mark.parametrize(
    ("goal", "given"),
    [
        (1 / x <= 1 / y, [x >= y, sympy.Ne(x * y, 0)]),
        ((x - 1) / (x + 1) <= 1, [sympy.Ne(x, -1)]),
        (Abs(x) + Abs(y) <= Abs(x + y), []),
        (Abs(x) > x, [x <= 0]),
        (x * exp(y) >= x * exp(y - 1), []),
        (x**n <= y**n, [x <= y]),
        ((a + b) ** x <= a**x + b**x, [x <= 2]),
        (sympy.binomial(n, 3) >= n - 1, []),
        (floor(Abs(x) - x + (exp(704) - exp(-704)) / (exp(704) + exp(-704))) >= 1, [x > 0]),
        (sympy.Max(1 / (Abs(x) - x), 1) >= 2, [x < 0]),
    ],
    ids=str,
)
def test_no_restatement_proves_a_false_implication(goal, given):
    assert prove_restated(Budget(1_000_000, 50_000), all_of(*map(holds, given)), holds(goal)) is None


def test_a_spent_budget_proves_nothing():
    goal = holds(exp(x) >= 1 + x)
    assert prove(Prover(Budget(10**6, 10**5)), TRUE, goal)
    assert not prove(Prover(Budget(0, 10**5)), TRUE, goal)

"""The sentences of a proof say what was proved, and stay short enough to read."""

import pytest
import sympy

import theory
from theory.language.logic import compare, ranging
from theory.language.ranges import Reals
from theory.prose.printing import as_text
from theory.prose.sentences import plain
from theory.shipped import rechecked


@pytest.fixture(scope="module")
def lipschitz_proof():
    return str(rechecked(theory.paper_claims()["ornn.lemma-3.2"]).proof).splitlines()


def test_nested_quantifiers_keep_their_variables_apart():
    first = Reals().variable("a")
    second = Reals().variable("b")
    inner = ranging(second, Reals(), compare(first**2, ">=", second))
    assert plain(ranging(first, Reals(), inner)) == "s² ≥ t for every t for every s"


def test_a_power_of_a_sum_is_not_told_as_a_sum_of_powers():
    i, n = sympy.symbols("i n", integer=True, positive=True)
    a = sympy.IndexedBase("a")
    total = sympy.Sum(a[i], (i, 1, n))
    assert as_text(total**2) == "(Σ[i = 1 … n](a[i]))²"
    assert as_text(sympy.sqrt(total)) == "√(Σ[i = 1 … n](a[i]))"
    assert as_text(sympy.Sum(a[i] ** 2, (i, 1, n))) == "Σ[i = 1 … n](a[i]²)"


def test_routine_work_is_named_and_not_spelt_out(lipschitz_proof):
    assert any("by adding up we get" in line for line in lipschitz_proof)
    assert any("only cases and arithmetic" in line for line in lipschitz_proof)
    assert len(lipschitz_proof) < 55


def test_no_goal_is_announced_twice(lipschitz_proof):
    goals = [line.strip() for line in lipschitz_proof if line.strip().startswith("We show")]
    assert len(goals) == len(set(goals)) > 5


def test_a_short_identity_is_written_out():
    a, b = sympy.symbols("a b")
    proof = theory.check(theory.Claim("squares", (a + b) ** 2 <= 2 * a**2 + 2 * b**2)).proof
    assert str(proof) == "The difference is (a − b)² ≥ 0."

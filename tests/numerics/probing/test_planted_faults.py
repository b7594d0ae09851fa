"""A probe gives `tested` only if it rejects a planted fault in the same run."""

import pytest
import sympy
from hypothesis import strategies as st

import numerics
import theory
from lemmacheck.testing import assert_claim
from numerics import Case

x, y, size = sympy.symbols("x y size")


@pytest.fixture(autouse=True)
def no_search(monkeypatch):
    def undecided(claim, **_):
        return theory.Result(claim, theory.Verdict.UNDECIDED, "")

    monkeypatch.setattr("numerics.probing.verification.check", undecided)


def studied(statement, *cases, **details):
    claim = theory.Claim("planted", statement, quantities={size: "a size"}, **details)
    return claim, numerics.study(claim)(lambda run: [Case(c) if isinstance(c, dict) else c for c in cases])


@pytest.mark.parametrize(
    ("statement", "values", "caught"),
    [
        (size <= x, {size: 0.6, x: 1}, "a bound 2 times tighter"),
        (x >= size, {size: 0.2, x: 1}, "a bound 10 times tighter"),
        (size <= x, {size: 0.09, x: 1}, None),
        (size <= x, {size: 0, x: 0}, None),
        (size <= x, {size: -1.5, x: -1}, "a bound 2 times tighter"),
        (size <= x, {size: -20, x: -1}, None),
        (size - x <= 0, {size: 0.6, x: 1}, "a bound 2 times tighter"),
        (size <= 1000 * x, {size: 1, x: 1}, None),
        (size <= x * y, {size: 2, x: 1, y: 100}, "the bound without its factor y"),
        (size <= x + y, {size: 2, x: 1, y: 100}, "the bound without its term y"),
        (size <= sympy.exp(-x), {size: 1e-20, x: 10}, "an exponent 10 times larger"),
        (sympy.Eq(size, x), {size: 1, x: 1}, "the right side doubled"),
        (sympy.Eq(size, x), {size: 0, x: 0}, None),
        (sympy.Eq(size, 0), {size: 0}, None),
        ((size <= x) & sympy.Eq(y, 2), {size: 0, x: 1, y: 2}, None),
        ((size <= x) | (y < 0), {size: 1, x: 1, y: 1}, "a bound 2 times tighter"),
        ((size <= x) | (y < 0), {size: 1, x: 1, y: -1}, None),
        (sympy.Implies(y > 0, size <= x), {size: 1, x: 1, y: 1}, "a bound 2 times tighter"),
    ],
)
def test_the_fault_that_a_case_rejects(statement, values, caught):
    outcome = numerics.verify(*studied(statement, values))
    assert outcome.caught == caught
    assert outcome.verdict == ("tested" if caught else "undecided")
    assert outcome.as_json()["planted_fault_caught"] is (caught is not None)
    assert ("No informative test" in outcome.reason) == (caught is None)


def test_a_vacuous_case_rejects_nothing_and_has_no_ratio():
    outcome = numerics.verify(*studied(size <= x, {size: 1, x: 1.5}, trivial=1))
    assert (outcome.verdict, outcome.vacuous, outcome.highest_ratio) == ("undecided", 1, None)


@pytest.mark.parametrize(("wrong", "verdict"), [(0.5, "tested"), (0, "undecided")])
def test_a_wrong_object_must_break_the_claim_and_is_no_case(wrong, verdict):
    outcome = numerics.verify(*studied(sympy.Eq(size, 0), {size: 0}, Case({size: wrong}, planted="a slip")))
    assert (outcome.verdict, outcome.cases, outcome.violation) == (verdict, 1, None)


def test_a_property_may_yield_cases_and_a_planted_one_is_not_shrunk():
    claim = theory.Claim("doubling", sympy.Eq(size, 0), quantities={size: "a difference"})

    @numerics.probe(claim, over=st.integers(1, 9), examples=(9, 9))
    def doubled(number):
        yield {size: 2 * number - (number + number)}
        yield Case({size: 2 * number - number}, planted="a lost term")

    entry = numerics.verify(claim, doubled).as_json()
    assert (entry["verdict"], entry["planted_fault"]) == ("tested", "a lost term")
    assert entry["cases"] == entry["hypothesis_cases"] == 9


def test_a_study_has_no_cases_of_hypothesis_and_a_claim_without_cases_no_planted_fault():
    claim, study = studied(size <= x, {size: 1, x: 1})
    assert numerics.verify(claim, study).hypothesis_cases == 0
    assert numerics.verify(claim).as_json()["planted_fault_caught"] is None


@pytest.mark.parametrize("expect", [None, "tested"])
def test_a_loose_probe_that_passed_in_the_first_release_still_passes_with_a_warning(expect):
    with pytest.warns(UserWarning, match="No informative test"):
        assert_claim(*studied(size <= 1000 * x, {size: 1, x: 1}, expect=expect))


def test_a_claim_of_the_papers_fails_the_run_without_an_informative_test():
    claim = theory.paper_claims()["ornn.eq-13"]
    outcome = numerics.verify(claim, numerics.study(claim)(lambda run: [Case({claim.statement.lhs: 0})]))
    assert outcome.surprise == "it is undecided, and was expected to be tested"

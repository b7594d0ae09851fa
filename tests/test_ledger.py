"""One case for each claim of the two papers, and the rules that the ledger as a whole obeys."""

import pytest
import sympy

import theory
from lemmacheck.testing import claim_tests

CLAIMS = theory.paper_claims()
NUMBERED = [
    *(f"ornn.theorem-{number}" for number in ("2.1", "2.2", "2.3", "2.4", "5.2", "5.5", "5.6", "6.3")),
    *(f"ornn.lemma-{n}" for n in ("3.1", "3.2", "4.1", "4.2", "4.3", "5.1", "5.3", "5.4", "6.1", "6.2")),
    "ornn.proposition-4.4",
    *(f"regressors.{name}" for name in ("lemma-1", "lemma-2", "theorem-1", "theorem-2", "theorem-3")),
]

test_claim = claim_tests()


@pytest.mark.parametrize("name", NUMBERED)
def test_every_numbered_result_is_decided(name):
    assert CLAIMS[name].expect in ("proved", "refuted", "tested")


def test_every_claim_records_its_verdict_and_source():
    assert [
        name for name, claim in CLAIMS.items() if not (claim.expect and claim.title and claim.source)
    ] == []


def test_every_refuted_claim_has_a_repair_that_stands():
    for name, claim in CLAIMS.items():
        assert (claim.finding is not None) == (claim.expect == "refuted"), name
        if claim.finding:
            assert CLAIMS[claim.finding.repair].expect in ("proved", "tested"), name


def test_claims_rest_on_other_claims_of_the_ledger():
    assert [
        (name, step)
        for name, c in CLAIMS.items()
        for step in c.rests_on
        if step not in CLAIMS or step == name
    ] == []


def test_sympy_decided_no_formula_as_it_was_typed():
    """Such a formula gets no verdict. Write it with `evaluate=False`."""
    claims = list(CLAIMS.values())
    for claim in claims:
        claims += [use.claim for use in claim.uses if use.claim not in claims]
    decided = [
        claim.id
        for claim in claims
        for formula in (claim.statement, *claim.given.values(), *claim.assumed.values())
        if formula.has(sympy.true, sympy.false)
    ]
    assert decided == []

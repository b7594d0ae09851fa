"""One case for each claim of the papers, and the rules that the ledger as a whole obeys."""

import importlib
import re

import pytest
import sympy

import theory
from lemmacheck import testing
from lemmacheck.testing import claim_tests
from lemmacheck.verification import runner
from lemmacheck.verification.targets import Origin, entries_for
from numerics.probing import Run
from numerics.probing.planted_faults import Subtlety
from theory import ledger

CLAIMS = theory.paper_claims()

test_claim = claim_tests()


@pytest.mark.parametrize("name", ledger.numbered_ids())
def test_every_numbered_result_has_a_claim(name):
    assert CLAIMS[name].expect in ("proved", "refuted", "tested", "undecided")


@pytest.fixture(scope="module")
def tallies():
    """By claim, from the same runs of the probes that `test_claim` uses."""
    found = {}
    for batch in runner.batches_for(Origin(), entries_for([])):
        for gathered in testing._gather_batch_once(Origin(), batch, Run()):
            for name, tally in gathered.tallies.items():
                found.setdefault(name, []).extend([tally] if tally.groups else [])
    return {name: own for name, own in found.items() if own}


def test_every_measured_claim_rejects_a_fault_that_is_subtler_than_a_dropped_factor(tallies):
    def is_subtle(tally):
        return tally.caught and tally.caught.subtlety < Subtlety.DROPPED_PART

    assert [name for name, own in tallies.items() if not any(map(is_subtle, own))] == []


def test_every_false_claim_with_a_probe_is_broken_by_it(tallies):
    false = [name for name in tallies if CLAIMS[name].expect == "refuted"]
    assert false and [name for name in false if not any(tally.violation for tally in tallies[name])] == []


def test_hypothesis_draws_cases_for_both_papers(tallies):
    drawn = [name for name, own in tallies.items() if any(tally.drawn for tally in own)]
    assert len(drawn) >= 70 and sum(name.startswith("regressors.") for name in drawn) >= 15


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


def test_the_records_list_every_numbered_result():
    numbered = [name for name in CLAIMS if re.fullmatch(r"\w+\.(theorem|lemma|proposition)-[\d.]+", name)]
    assert set(numbered) <= set(ledger.numbered_ids())


@pytest.mark.parametrize("key", ledger.papers())
def test_each_claim_is_named_for_its_id(key):
    """`ornn.lemma-3.2.sharp` is `lemma_3_2_sharp`, so that either can be found from the other."""
    for section in ledger.papers()[key].sections:
        names = vars(importlib.import_module(f"theory.papers.{key}.claims.{section}"))
        for claim in ledger.declared_in(names, theory.Claim):
            assert claim.id.startswith(f"{key}.")
            assert names.get(re.sub("[.-]", "_", claim.id.removeprefix(f"{key}."))) is claim

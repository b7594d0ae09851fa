"""What is remembered of a claim must not outlive an edit of that claim."""

import pytest
import sympy

from theory import Claim, InvalidProof, check, recheck

x, y = sympy.symbols("x y")


def restate(claim):
    claim.statement = 2 * x >= 3 * x


def drop_the_hypothesis(claim):
    del claim.given["H1"]


@pytest.mark.parametrize("edit", [restate, drop_the_hypothesis])
def test_a_proof_is_not_accepted_for_its_claim_after_an_edit(edit):
    claim = Claim("halves", 2 * x >= x, [x >= 0])
    text = check(claim).proof.to_json()
    assert recheck(claim, text).verdict == "proved"
    edit(claim)
    with pytest.raises(InvalidProof, match="another claim"):
        recheck(claim, text)
    assert check(claim).verdict == "refuted"


def test_a_lemma_is_checked_again_after_an_edit():
    lemma = Claim("lemma", 2 * x >= x, [x >= 0])
    claim = Claim("use", 2 * y >= y, [y >= 1], uses=[lemma.at({x: y})])
    text = check(claim).proof.to_json()
    assert recheck(claim, text).verdict == "proved"
    drop_the_hypothesis(lemma)
    assert "The lemma lemma is refuted" in check(claim).reason
    with pytest.raises(InvalidProof):
        recheck(claim, text)


def test_a_definition_is_read_again_after_an_edit():
    claim = Claim("defined", y >= 2 * x - 1, where={y: x**2})
    assert check(claim).verdict == "proved"
    claim.where[y] = x
    assert check(claim).verdict != "proved"


def test_the_variables_follow_an_edit():
    claim = Claim("grown", x**2 + 1 >= x)
    assert claim.variables == (x,)
    claim.given["new"] = y >= x
    assert claim.variables == (x, y)

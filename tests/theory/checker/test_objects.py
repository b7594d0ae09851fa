"""Each family of objects: a proof that rechecks and reads, and a slip with a witness that replays."""

import lemmas
import more_lemmas
import olympiad
import pytest
import sympy
from lemmas import C, L, n, t, x, y

import theory
from theory import Claim, check, frobenius

CLAIMS = {
    claim.id: claim
    for families in (lemmas.FAMILIES, more_lemmas.FAMILIES, {"olympiad": olympiad.PROBLEMS})
    for family in families.values()
    for claim in family
}


@pytest.mark.parametrize(
    "name",
    [
        "polarisation",
        "cocoercive-step",
        "young-sum",
        "two-events",
        "jensen-log",
        "commutator",
        "tikhonov-filter",
        "gradient-map",
        "power-tail",
        "Schur 4",
    ],
)
def test_a_true_lemma_has_a_proof_that_rechecks_and_reads(name):
    claim = CLAIMS[name]
    result = theory.recheck(claim, check(claim).proof.to_json())
    assert result.verdict == "proved"
    assert "#" not in str(result.proof)  # the name of a bound variable
    assert r"\text{proof}" in theory.to_latex(result)


@pytest.mark.parametrize(
    "name", ["!step-3-over-L", "!square-of-sum", "!variance-additive", "!power-norm", "!integral-of-square"]
)
def test_a_slip_has_a_witness_that_replays(name):
    claim = CLAIMS[name]
    result = check(claim)
    assert result.sides is None or result.sides[0] != result.sides[1]
    assert check(claim.replace(witness=result.witness)).replayed


def test_the_witness_of_a_probability_is_a_distribution_that_breaks_the_claim():
    witness = {str(name): value for name, value in check(CLAIMS["!mean-of-maximum"]).witness.items()}
    weights = witness["probabilities"]

    def mean(values):
        return sum(weight * value for weight, value in zip(weights, values, strict=True))

    assert sum(weights) == 1
    assert mean(map(max, witness["X"], witness["Y"])) > max(mean(witness["X"]), mean(witness["Y"]))


def test_a_constant_that_is_found_does_the_job():
    result = check(Claim("rates", 1 / n + 1 / sympy.sqrt(n) <= C / sympy.sqrt(n), exists=[C]))
    assert result.constants[C] >= 2  # at n = 1


def test_a_family_defeats_every_constant():
    assert check(CLAIMS["!l1-by-l2"]).verdict == "refuted"


def test_a_vector_may_be_divided_by_a_symbol():
    assert check(Claim("step", frobenius(x - y / L) <= frobenius(x) + frobenius(y) / L)).verdict == "proved"


def test_a_proof_reads_as_an_identity():
    u, v = sympy.symbols("u v", real=True)
    text = str(check(Claim("growth", u + v <= u * sympy.exp(v), [u >= 1, v >= 0])).proof)
    assert len(text.splitlines()) == 1
    assert "exp(v) ≥ v + 1" in text
    assert "the difference is" in text


def test_a_probability_is_shown_as_one():
    assert "P(X ≥ t)" in str(
        check(Claim("markov", lemmas.chance(lemmas.X >= t) <= lemmas.mean(lemmas.X) / t, lemmas.X >= 0)).proof
    )

"""Claims from the whole grammar, whose verdicts are held against an evaluator that shares no code with us."""

import random

import claim_grammar as grammar
import pytest
import random_claims
import sympy
from claim_grammar import FAMILIES, QUICK, Case, a, i, n, x
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from theory import Claim, Result, Verdict

SECONDS = 0.3


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_no_verdict_is_wrong(family):
    @settings(max_examples=4 if family in QUICK else 2, derandomize=True, deadline=None)
    @given(st.randoms(use_true_random=False))
    def property_(choices):
        rng = random.Random(0)
        case = random_claims.drawn(family, choices, rng)
        assume(case is not None)
        verdict, judgement = random_claims.tried(case, rng, SECONDS)
        assert judgement != "wrong", f"{case.claim} is not {verdict}"

    property_()


TOTAL = Claim("c", sympy.Sum(a[i], (i, 1, n)) >= 1, [a[i] >= 0])
MARKOV = Claim("c", grammar.Probability(grammar.X >= 1) <= grammar.Expectation(grammar.X))
NORMS = Claim("c", grammar.frobenius(grammar.A) <= grammar.spectral(grammar.A))


@pytest.mark.parametrize(
    ("claim", "verdict", "witness"),
    [
        (Claim("false", x**2 >= x), "proved", None),
        (Claim("undefined", sympy.log(x) <= x), "proved", None),
        (TOTAL, "proved", None),
        (MARKOV, "proved", None),
        (NORMS, "proved", None),
        (Claim("a tie", x**2 >= x), "refuted", {x: sympy.S.One}),
        (Claim("undefined", sympy.log(x) >= x), "refuted", {x: sympy.S.Zero}),
        (TOTAL, "refuted", {n: sympy.S.One, a[1]: -sympy.S.One}),
        (TOTAL, "refuted", {n: sympy.S.Zero}),
        (Claim("defined", sympy.log(x) >= x), "ill-posed", {x: sympy.S.One}),
        (Claim("consistent", x >= 0, [x >= 1]), "ill-posed", None),
    ],
)
def test_the_evaluator_notices_a_planted_verdict(claim, verdict, witness):
    case = Case(claim, {a[i] >= 0: (i, 1, n)})
    result = Result(claim, Verdict(verdict), "planted", witness)
    assert random_claims.judged(case, result, random.Random(0)) == "wrong"

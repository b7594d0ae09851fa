"""Hypotheses for every index: no proof assumes more than was said, and no witness exploits what was meant."""

import pytest
import sympy
from sympy import Eq, Ge, Identity, Implies, Sum, Trace

from theory import Claim, Induction, check, frobenius, semidefinite
from theory.checker.counterexamples import Refuter
from theory.kernel.problem import Problem

i, m = sympy.symbols("i m", integer=True)
j, n, N = sympy.symbols("j n N", integer=True, positive=True)
k = sympy.Symbol("k", integer=True, nonnegative=True)
c, t = sympy.symbols("c t")
f, g = sympy.IndexedBase("f"), sympy.IndexedBase("g")
h = sympy.Function("h")
DESCENT = [f[i + 1] <= f[i] - g[i], f[i] >= 0]


def ids(claim):
    return getattr(claim, "id", None)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (Claim("a positive index leaves out 0", Sum(f[i], (i, 0, n)) >= 0, [f[j] >= 0]), "refuted"),
        (Claim("and covers the rest", Sum(f[i], (i, 1, n)) >= 0, [f[j] >= 0]), "proved"),
        (Claim("a limit is one number", c >= 0, [Eq(c, Sum(f[i], (i, 1, n))), f[n] >= 0]), "refuted"),
        (Claim("a triangle", Sum(f[i], (i, 0, m), (m, 1, n)) >= 0, [f[i] >= 0]), "proved"),
        (Claim("an undeclared index", Sum(f[t], (t, 1, n)) >= 0, [f[t] >= 0]), "proved"),
        (
            Claim("another's sum", Sum(g[m] ** 2, (m, 1, N)) >= -c, [Eq(c, Sum(f[i], (i, 1, n))), f[i] >= 0]),
            "proved",
        ),
        (Claim("a later term", g[k] <= f[k], DESCENT), "proved"),
        (Claim("a size that is no witness", Sum(f[i] ** 2 + 1, (i, 1, n)) >= 1, witness={n: 0}), "proved"),
    ],
    ids=ids,
)
def test_an_index_runs_over_what_was_meant(claim, verdict):
    assert check(claim, certificate=False).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (Claim("some index", Sum(f[i], (i, 1, n)) >= n, [f[m] >= 1, m <= n]), "an index in one hypothesis"),
        (Claim("primes", f[4] >= 0, [f[sympy.Symbol("p", prime=True)] >= 0]), "what it runs over"),
        (Claim("size", Ge(Sum(Trace(Identity(i)), (i, 0, 0)), 1, evaluate=False)), "depends on the index"),
    ],
    ids=ids,
)
def test_what_has_no_clear_reading_is_refused(claim, words):
    result = check(claim)
    assert result.verdict == "undecided"
    assert words in result.reason


def test_a_constant_is_no_index():
    problem = Problem(Claim("c", f[0] >= 0, [f[m] >= 0], exists=[m]))
    assert problem.running == {}


def test_a_hypothesis_over_a_range_that_may_be_empty_makes_no_matrix_symmetric():
    A = sympy.MatrixSymbol("A", n, n)
    claim = Claim(
        "c", Sum(f[i] ** 2, (i, 1, k)) >= frobenius(A - A.T), [semidefinite(A - f[i] * Identity(n))]
    )
    letter = Problem(claim).letters[A]
    assert letter.transposed() != letter


@pytest.mark.parametrize(
    ("claim", "doubt"),
    [
        (Claim("Archimedes", c <= 0, [f[i + 1] <= f[i] - c, f[i] >= 0]), "go on for every index"),
        (Claim("far away", f[0] <= 0, [f[i + 1] >= f[i], f[i] * (i - 1000) <= 0]), "go on for every index"),
        (Claim("two indices", f[0] <= 0, [Implies(i < m, f[m] <= f[i] - f[0]), f[i] >= 0]), "every index"),
        (Claim("the last term", Sum(g[i], (i, 0, n - 1)) <= f[0], DESCENT), "H2 at the index n"),
    ],
    ids=ids,
)
def test_a_point_that_breaks_a_true_claim_is_doubted(claim, doubt):
    refuter = Refuter(Problem(claim), seed=0)
    refuter.sample(120)
    assert doubt in refuter.doubts[0]


def test_a_recorded_witness_has_to_go_on_too():
    claim = Claim("c", g[k] <= f[k], DESCENT, witness={k: 0, f[0]: 0, f[1]: -1, g[0]: 1})
    assert check(claim, certificate=False).verdict == "proved"


@pytest.mark.parametrize(
    "claim",
    [
        Claim("Fibonacci", f[k] <= k + 1, [Eq(f[i + 2], f[i + 1] + f[i]), Eq(f[0], 1), Eq(f[1], 1)]),
        Claim("positive", f[k] <= f[0] / 3**k, [f[i + 1] <= f[i] / 2, f[i] > 0]),
        Claim("descent", 2 * g[k] <= f[k], [*DESCENT, g[i] >= 0]),
        Claim("strict", f[k] <= 5, [f[i + 1] > f[i] ** 2, f[0] >= 1]),
        Claim("Gronwall", f[k] <= c * (1 + k), [f[m] <= c + Sum(f[i], (i, 0, m - 1)), f[m] >= 0]),
        Claim("step", h(k) <= 2**k, [h(0) <= 1], induction=Induction(k, step={"s": h(k + 1) <= 3 * h(k)})),
    ],
    ids=ids,
)
def test_a_witness_says_how_its_sequences_go_on(claim):
    result = check(claim)
    assert result.verdict == "refuted"
    assert "it goes on by" in result.reason
    assert check(claim.replace(witness=result.witness)).replayed


def test_every_listed_term_of_a_witness_meets_the_hypotheses():
    given = [f[i + 1] <= f[i] / 2 - g[i], f[i] >= sympy.Rational(1, 2)]
    witness = check(Claim("stray", f[k + 1] < g[k], given)).witness
    instances = [hypothesis.subs(i, at).subs(witness) for hypothesis in given for at in range(9)]
    assert sympy.false not in instances
    assert instances.count(sympy.true) > 4


def test_a_refutation_says_where_a_step_was_read_at_one_index():
    assert "give it another letter" in check(Claim("c", f[k] <= f[0], [f[k + 1] <= f[k]])).reason


def test_two_sequences_cannot_share_a_name():
    with pytest.raises(ValueError, match="two different symbols are named f"):
        Claim("c", f[n] >= sympy.IndexedBase("f", positive=True)[1])

"""What an export says, and what is refused. None of this needs Coq."""

import re

import hypothesis
import pytest
import sympy
from hypothesis import strategies
from sympy import Sum, exp, log, sqrt

import theory
from theory import Claim
from theory.coq import library, syntax

x, y = sympy.symbols("x y")
a, C = sympy.symbols("a C", positive=True)
n = sympy.Symbol("n", integer=True, positive=True)
k = sympy.Symbol("k", integer=True)


def statement_of(claim):
    text = theory.to_coq(theory.check(claim))
    return " ".join(text[text.index("Theorem claim :") : text.rindex("Proof.")].split()[3:])


@pytest.mark.parametrize(
    ("claim", "statement"),
    [
        (Claim("c", k <= k**2), "forall (k : Z), IZR k <= IZR k ^ 2."),
        (
            Claim("c", 1 / a + sqrt(a) > x, [log(x) < 0, a <= 1]),
            r"forall (a : R) (x : R), 0 < a -> x > 0 /\ ln x < 0 -> a <= 1 -> "
            r"a >= 0 /\ a <> 0 /\ sqrt a + / a > x.",
        ),
        (
            Claim("c", x**y >= 0, [x > 0]),
            r"forall (x : R) (y : R), x > 0 -> "
            r"(x >= 0 \/ integer y) /\ (x <> 0 \/ y >= 0) /\ power x y >= 0.",
        ),
        (
            Claim("c", Sum(x**2 / k, (k, 1, n)) >= 0),
            r"forall (n : Z) (x : R), 0 < IZR n -> integer (IZR n) /\ IZR n - 1 + 1 >= 0 /\ "
            r"(forall k : R, integer k /\ 1 <= k /\ k <= IZR n -> k <> 0) /\ "
            r"sum (fun k : R => x ^ 2 / k) 1 (IZR n) >= 0.",
        ),
        (Claim("c", ~((x > 0) & (log(x) > x))), r"forall (x : R), x <= 0 \/ x > 0 /\ ln x <= x."),
        (Claim("c", x <= C + x**2, exists=[C]), r"exists C : R, 0 < C /\ forall (x : R), x <= C + x ^ 2."),
    ],
)
def test_the_theorem_says_the_claim_and_that_its_terms_exist(claim, statement):
    assert statement_of(claim) == statement


def test_a_file_holds_only_what_its_proof_needs():
    text = theory.to_coq(theory.check(Claim("square", x**2 + 1 >= 2 * x)))
    assert not re.search(r"exp|power|Interval|Coquelicot", text)


def test_a_stored_proof_gives_the_same_file():
    result = theory.check(Claim("line", 1 + x <= exp(x)))
    assert theory.to_coq(theory.recheck(result.claim, result.proof.to_json())) == theory.to_coq(result)


def test_the_library_admits_nothing():
    text = "\n".join(library.entries().values())
    assert not re.search(r"\b(Admitted|admit|Axiom|Parameter|Hypothesis|Variable|Conjecture)s?\b", text)
    assert text.count("Lemma ") == text.count("Qed.")


@pytest.mark.parametrize(
    ("claim", "options", "cause"),
    [
        (Claim("c", x**2 >= x), {}, "it is refuted"),
        (Claim("c", x**2 + 1 >= 2 * x), {"certificate": False}, "without a certificate"),
        (Claim("c", sympy.IndexedBase("b")[k] ** 2 >= 0), {}, "not scalar"),
        (Claim("c", sympy.erf(x) < 1), {}, "no definition of Erf"),
        (Claim("c", (0.1 * x) ** 2 <= x**2), {}, "a float that has been rounded"),
        (Claim("c", Sum(1 / k**2, (k, 1, sympy.oo)) < 2 + a), {}, "series that is not geometric"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_cause(claim, options, cause):
    with pytest.raises(ValueError, match=f"c cannot be exported to Coq: .*{cause}"):
        theory.to_coq(theory.check(claim, **options))


def test_a_claim_is_no_result():
    with pytest.raises(TypeError, match=r"to_coq\(check\(claim\)\)"):
        theory.to_coq(Claim("c", x**2 >= 0))


@hypothesis.given(strategies.text() | strategies.sampled_from(["at", "R", "sum", "PI", "I", "*)", '"', "_"]))
def test_any_text_becomes_a_name_of_its_own_and_a_closed_comment(text):
    name = syntax.identifier(text)
    assert re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)
    assert name not in (*library.entries(), "at", "R", "PI", "I")
    assert not re.search(r'[*()"\n]|[^ -~]', syntax.harmless(text))

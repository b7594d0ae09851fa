"""Whole exports, each compiled by itself."""

import re

import pytest
import sympy
from sympy import Abs, Piecewise, Rational, Sum, exp, log, oo, sqrt
from textbook import TRUE_CLAIMS

import theory
from theory import Claim, shipped

x, y = sympy.symbols("x y")
a, C = sympy.symbols("a C", positive=True)
n = sympy.Symbol("n", integer=True, positive=True)
k = sympy.Symbol("k", integer=True)
negative = sympy.Symbol("u", negative=True)
line = Claim("line", 1 + x <= exp(x))
TEXTBOOK = {claim.id: claim for claim in TRUE_CLAIMS}
CLAIMS = [
    *map(TEXTBOOK.get, ["nesbitt", "am-gm-3", "log-over-root", "bernoulli-integer", "floor-half"]),
    *map(TEXTBOOK.get, ["sum-linear", "series", "tanh"]),
    Claim("huber", Piecewise((x**2 / 2, Abs(x) <= 1), (Abs(x) - Rational(1, 2), True)) <= x**2 / 2),
    Claim("connectives", sympy.Implies(x > 1, log(x) > 0) & ((x <= 0) | (sqrt(x) > 0))),
    Claim("grouping", exp(y - 2 * ((x + y) / a)) >= 1 + y - 2 * ((x + y) / a)),
    Claim("termwise", Sum(1 / (n + k), (k, 1, n)) <= 1),
    Claim("short-sum", Sum(x**k, (k, 0, 3)) >= 1, [x >= 0]),
    Claim("geometric", Sum(x**k, (k, 0, oo)) >= 1, [x >= 0, x < 1]),
    Claim("constant", log(n) <= C * sqrt(n), exists=[C]),
    Claim(
        "lemmas", 1 + x * y < exp(x * y) + a, uses=[line.at({x: x * y}), Claim("other", exp(negative) < 1)]
    ),
]
STANDARD_AXIOMS = {
    "ClassicalDedekindReals.sig_forall_dec",
    "ClassicalDedekindReals.sig_not_dec",
    "FunctionalExtensionality.functional_extensionality_dep",
    "classic",
}


def exported(claim):
    return theory.to_coq(theory.check(claim))


def assumptions(coqc, text):
    printed = coqc(f"{text}\nPrint Assumptions claim.\n").partition("Axioms:")[2]
    return set(re.findall(r"^([\w.]+)\s+:", printed, re.MULTILINE))


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.id)
def test_an_export_compiles(coqc, claim):
    coqc(exported(claim))


def test_a_claim_of_a_paper_compiles_with_its_lemmas(coqc):
    results = (shipped.rechecked(claim) for claim in theory.paper_claims().values() if claim.is_scalar)
    text = theory.to_coq(next(result for result in results if result and result.proof.derivation.lemmas))
    assert "Lemma lemma'1" in text
    coqc(text)


def test_the_theorem_is_the_one_that_we_would_state(coqc):
    text = exported(Claim("mixed", x / n <= x + sqrt(x - 1), [x >= 1]))
    ours = "forall (n : Z) (x : R), (0 < n)%Z -> 1 <= x -> "
    ours += "IZR n <> 0 /\\ 0 <= x - 1 /\\ x / IZR n <= x + sqrt (x - 1)"
    steps = (
        "intros n x N X; generalize (claim n x (IZR_lt _ _ N)); replace (-1 + x) with (x - 1) by ring; lra"
    )
    coqc(f"{text}\nGoal {ours}.\nProof. {steps}. Qed.\n")


@pytest.mark.parametrize(
    ("true", "false"),
    [("ln x <= x - 1.", "ln x <= x - 2."), ("ln x <= x - 1.", "ln x < x - 1."), ("x > 0 ->", "x >= 0 ->")],
)
def test_a_falsified_statement_does_not_compile(coqc, true, false):
    before, theorem, rest = exported(TEXTBOOK["log-line"]).partition("Theorem")
    assert true in rest
    assert "Syntax" not in coqc(before + theorem + rest.replace(true, false, 1), accepted=False)


def test_only_the_axioms_of_the_standard_reals_are_assumed(coqc):
    assert assumptions(coqc, exported(TEXTBOOK["exp-quartic"])) == STANDARD_AXIOMS


def test_intervals_add_only_the_standard_machine_integers(coqc):
    added = assumptions(coqc, exported(TEXTBOOK["constants"])) - STANDARD_AXIOMS
    assert added and {name.partition(".")[0] for name in added} <= {"Uint63", "PrimInt63"}


def test_names_stay_names(coqc):
    names = ["fun", "exp", "R", "\\varepsilon_0", "ε", "x *) Axiom no : False. (*", '"', "x_", "x'", "1", "k"]
    symbols = [sympy.Symbol(name, nonnegative=True) for name in names]
    claim = Claim('*) Axiom no : False.\n(* "', 1 + sum(symbols) <= exp(sum(symbols)))
    assert assumptions(coqc, exported(claim)) <= STANDARD_AXIOMS

import pytest
import sympy
from hypothesis import strategies as st

import numerics
import theory
from numerics.exhibits import Table
from numerics.probing import Run
from numerics.probing.evidence import gather

x, size = sympy.symbols("x size")
SIZE = {size: "a sum of three"}
TRIPLES = st.lists(st.integers(0, 9), min_size=3, max_size=3)


def verified(statement, measure=lambda terms: {size: sum(terms), x: max(terms)}, **details):
    claim = theory.Claim("measured", statement, quantities=SIZE, **details)
    return numerics.verify(claim, numerics.probe(claim, over=TRIPLES)(measure))


def test_a_true_bound_is_tested_and_steered_to_equality():
    outcome = verified(size <= 3 * x)
    assert outcome.verdict is theory.Verdict.TESTED and outcome.surprise is None
    assert outcome.cases > 20 and outcome.highest_ratio == pytest.approx(1)


def test_an_exact_measurement_refutes_and_is_shrunk():
    outcome = verified(size <= 2 * x)
    assert (outcome.verdict, outcome.witness) == ("refuted", {"size": "3", "x": "1"})
    assert outcome.violation.label == "[1, 1, 1]"


def test_a_measurement_in_floats_fails_the_run_and_does_not_refute():
    outcome = verified(size <= 2 * x, lambda terms: {size: float(sum(terms)), x: max(terms)})
    assert (outcome.verdict, outcome.surprise) == ("undecided", "a measurement breaks it")


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"measure": lambda _: 1 / 0}, "ZeroDivisionError"),
        ({"measure": lambda _: {size: float("nan"), x: 1}}, "is nan"),
        ({"measure": lambda _: {"size": 1}}, "from sympy symbols"),
        ({"facts": {"wrong": size <= x}}, "assumed fact 'wrong'"),
        ({"facts": {"wrong": size <= 3 * x}, "measure": lambda _: {size: 4, x: 1}}, "proved, and yet"),
    ],
)
def test_a_crash_or_a_contradiction_is_an_error(details, reason):
    outcome = verified(size <= 3 * x, **details)
    assert outcome.verdict == "error" and reason in outcome.reason and outcome.surprise


@pytest.mark.parametrize(
    ("statement", "given"), [(sympy.true, []), (sympy.false, []), (size <= 3 * x, [sympy.true])]
)
def test_measurements_give_no_verdict_to_a_formula_that_sympy_decided(monkeypatch, statement, given):
    def no_verdict(claim, **_):
        return theory.Result(claim, theory.Verdict.UNDECIDED, "The remedy.")

    monkeypatch.setattr("numerics.probing.verification.check", no_verdict)
    outcome = verified(statement, given=given)
    assert (outcome.verdict, outcome.reason) == ("undecided", "The remedy.")


def test_a_claim_of_the_papers_brings_its_probes():
    assert theory.check(theory.paper_claims()["ornn.eq-35.repaired"]).verdict == "undecided"
    assert numerics.verify(" ORNN.eq-35.repaired").verdict == "tested"


def test_a_gathered_probe_stands_in_for_the_probe():
    claims = [theory.Claim(str(factor), size <= factor * x, quantities=SIZE) for factor in (2, 4)]

    @numerics.study(*claims)
    def cases(run):
        yield numerics.Case({size: 3, x: 1})
        yield Table("t", ["seed"], [[run.seed]])

    gathered = gather(cases, Run(seed=5))
    outcomes = [numerics.verify(claim, gathered, seed=5) for claim in claims]
    assert outcomes == [numerics.verify(claim, cases, seed=5) for claim in claims]
    assert [outcome.verdict for outcome in outcomes] == ["refuted", "tested"]
    assert [outcome.exhibits for outcome in outcomes] == [[Table("t", ["seed"], [[5]])], []]


def test_a_notebook_shows_the_statement_the_verdict_and_the_measurements():
    shown = verified(size <= 3 * x, given=[x >= 1])._repr_latex_()
    parts = (r"\mathit{size} \leq 3 x", r"x \geq 1", r"\textbf{tested}", "0 violations")
    assert [part for part in parts if part not in shown] == []


def test_bad_arguments_are_named():
    claim = theory.Claim("c", x**2 + 1 >= 2 * x)
    other = numerics.study(claim.replace(id="other"))(lambda run: ())
    with pytest.raises(TypeError, match=r"takes a theory\.Claim"):
        numerics.verify(x >= 0)
    with pytest.raises(TypeError, match=r"made by @numerics\.probe"):
        numerics.verify(claim, [other])
    with pytest.raises(ValueError, match="declared for other claims"):
        numerics.verify(claim, other)
    with pytest.raises(ValueError, match="effort must be"):
        numerics.verify(claim, effort="long")
    with pytest.raises(ValueError, match=r"Did you mean ornn\.lemma-5\.1"):
        numerics.verify("ornn.lema-5.1")

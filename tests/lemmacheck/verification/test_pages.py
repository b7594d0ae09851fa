import re

import pytest
import sympy

import numerics
import theory
from lemmacheck.verification import defects, listed_facts, tightness
from lemmacheck.verification.notation import Notation
from lemmacheck.verification.pages import Pages
from lemmacheck.verification.targets import Entry, Origin, entries_for
from lemmacheck.verification.typesetting import PAGE_LIMIT
from numerics.probing import Run
from numerics.probing.evidence import Group
from numerics.probing.outcome import Checked, Outcome
from theory import Claim, Fault, Finding, Verdict, ledger, library
from theory.latex import show
from theory.papers.ornn import constants
from theory.verdict import Basis

x = sympy.Symbol("x")


def write_findings(folder, faults, statement):
    claims = [
        Claim(
            f"c{number}", statement, finding=Finding(fault, "s", reading="r", repair="none", conclusion="c")
        )
        for number, fault in enumerate(faults)
    ]
    refuted = Checked(Verdict.REFUTED, "", [(show(x), show(1))])
    entries = [Entry(claim, Origin(), "Draft", "test") for claim in claims]
    Pages(entries, [Outcome(claim, refuted, [], None, []) for claim in claims], Run()).write(folder)


def test_the_classes_of_the_findings_are_counted(tmp_path):
    write_findings(tmp_path, [Fault.TYPO] + [Fault.FALSE_RESULT] * 6, x <= 0)
    page = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert "come to 7 defects. The defects by class: false result (6), typo (1).\n" in page


def test_no_page_has_more_formulas_than_github_typesets(tmp_path):
    write_findings(tmp_path, [Fault.TYPO] * 40, sum(x**power / power for power in range(2, 20)) <= 0)
    for path in tmp_path.rglob("*.md"):
        page = path.read_text(encoding="utf-8")
        formulas = re.findall(r"\$`.*?`\$|```math.*?```", page, re.DOTALL)
        assert sum(1 + formula.count("{") for formula in formulas) <= PAGE_LIMIT
        assert ("stand as plain text" in page) == (path.name in ("README.md", "errata.md"))
    errata = (tmp_path / "errata.md").read_text(encoding="utf-8")
    assert errata.count("x^{19}") + errata.count("x**19") == 40


def refuted(*names):
    claims = theory.paper_claims()
    return {name: Outcome(claims[name], Checked(Verdict.REFUTED, ""), [], None, []) for name in names}


def test_entries_with_one_cause_are_one_defect_and_readings_and_questions_are_none():
    found = defects.among(
        refuted(
            "ornn.eq-45",
            "ornn.eq-47",
            "ornn.lemma-5.3",
            "regressors.table-2",
            "regressors.lemma-1.literal",
            "regressors.theorem-2.literal",
            "ornn.eq-283.norm",
        )
    )
    assert [len(kind) for kind in (found.printed, found.literal, found.questions)] == [3, 1, 1]
    assert found.entries == 7
    assert [defect.first.claim.id for defect in found.lead] == ["regressors.table-2"]
    assert [defect.first.claim.id for defect in found.next_in_weight] == ["ornn.lemma-5.3"]


def test_the_records_name_only_claims_that_exist():
    claims = theory.paper_claims()
    for key, paper in ledger.papers().items():
        findings = [*paper.lead, *(name for group in paper.same_defect for name in group)]
        assert [name for name in findings if not claims[f"{key}.{name}"].finding] == []
        for result in paper.numbered:
            parts = (*result.parts, *result.needs_proof, *result.variants)
            assert {f"{key}.{result.name}.{part}" for part in parts} <= set(claims)
            assert result.printed and result.place and result.setting


def test_a_page_keeps_the_papers_names_and_they_stand_for_the_checked_formula():
    claim = theory.paper_claims()["ornn.lemma-5.3"]
    written = Notation(claim)
    assert {"M_0", "N_0"} <= set(map(str, written.statement.free_symbols))
    bound = written.statement.rhs
    while bound.free_symbols & written.definitions.keys():
        bound = bound.xreplace(written.definitions)
    values = claim.witness.compute()
    assert float(theory.evaluate(bound, values)) == float(theory.evaluate(claim.statement.rhs, values))


def test_a_constant_is_defined_as_the_paper_does_and_not_by_another_that_divides_it():
    definitions = Notation(theory.paper_claims()["ornn.theorem-5.5"]).definitions
    assert set(definitions.values()) == {constants.log_C1, constants.C2}


def test_a_cited_theorem_is_not_listed_as_a_checked_lemma():
    claim = theory.paper_claims()["ornn.theorem-5.5"]
    outcome = Outcome(claim, Checked(Verdict.PROVED, ""), [], None, [])
    used = {use.claim for use in claim.uses}
    assert used - set(listed_facts.taken_by(outcome, {}).lemmas) == {library.uniform_law}


@pytest.mark.parametrize("whole", [True, False])
def test_only_a_run_of_a_whole_paper_lists_what_has_no_claim(whole, tmp_path):
    entries = entries_for(["regressors" if whole else "regressors.lemma-1"])
    outcomes = [Outcome(entry.claim, Checked(Verdict.UNDECIDED, ""), [], None, []) for entry in entries]
    Pages(entries, outcomes, Run()).write(tmp_path)
    front, errata = ((tmp_path / name).read_text(encoding="utf-8") for name in ("README.md", "errata.md"))
    assert ("The figures in Tables 1 and 2" in front, "should name δ. |" in errata) == (whole, whole)
    assert "Remark 12" not in front


@pytest.mark.parametrize("basis", Basis)
def test_only_a_proof_without_listed_facts_is_said_to_avoid_a_refuted_step(basis, tmp_path):
    step = Claim("step", x <= 0)
    result = Claim("result", x**2 + 1 > x, rests_on=["step"])
    checks = {step: Checked(Verdict.REFUTED, ""), result: Checked(Verdict.PROVED, "", basis=basis)}
    entries = [Entry(claim, Origin(), "Draft", "test") for claim in checks]
    Pages(entries, [Outcome(*check, [], None, []) for check in checks.items()], Run()).write(tmp_path)
    page = (tmp_path / "claims" / "result.md").read_text(encoding="utf-8")
    assert ("uses none of them" in page) == (basis != Basis.ASSUMED)
    assert ("It rests on a gap" in page) == (basis == Basis.ASSUMED)


def test_each_listed_fact_is_measured_or_marked(tmp_path):
    y, hidden = sympy.symbols("y hidden")
    facts = {"seen": x <= y, "unseen": (x <= hidden) & (hidden <= y)}
    claim = Claim("facts", 2 * x <= 2 * y + 1, quantities={x: "a size"}, facts=facts)
    outcome = numerics.verify(claim, numerics.study(claim)(lambda run: [numerics.Case({x: 1, y: 1})] * 2))
    Pages([Entry(claim, Origin(), "Draft", "test")], [outcome], Run()).write(tmp_path)
    page = (tmp_path / "claims" / "facts.md").read_text(encoding="utf-8")
    assert re.search(r"^- seen: .*Measured in 2 cases\.$", page, re.MULTILINE)
    assert re.search(r"^- unseen: .*\*\*Unmeasured\.\*\*$", page, re.MULTILINE)
    assert "rejected a planted fault, a bound 2 times tighter" in page


def measured(statement, sides):
    claim = Claim("m", statement, quantities={x: "the error"})
    return Outcome(claim, Checked(Verdict.TESTED, ""), [Group("g", len(sides), sides=sides)], None, [])


@pytest.mark.parametrize(
    ("bound", "log10", "shown"),
    [("y", -1, "0.1"), ("y", 17, "over 1e+06"), ("y", -1e10, "under 1e-06"), ("1/1000", -1, "")],
)
def test_a_ratio_that_says_nothing_is_not_shown(bound, log10, shown):
    assert tightness.shown_ratio(measured(x <= sympy.sympify(bound), [(log10, 0)])) == shown


def test_a_figure_names_its_axes_and_needs_a_bound_that_varies():
    (plot,) = tightness.scatter(measured(x <= 2 * sympy.Symbol("y"), [(step - 1, step) for step in range(8)]))
    assert (plot.x_label, plot.y_label) == ("log₁₀ of 2*y", "log₁₀ of the error")
    assert tightness.scatter(measured(x <= 1, [(-step / 8, 0) for step in range(8)])) == []

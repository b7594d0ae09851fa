import pytest
import sympy

from lemmacheck.verification.statuses import status_of
from numerics.probing.outcome import Checked, NoVerdict, Outcome
from theory import Claim, Finding, Verdict
from theory.papers.paper import Numbered
from theory.verdict import Basis

x = sympy.Symbol("x")


def result(record, *, major=False, **verdicts):
    """`plain` is the verdict of the result's own claim, and each other keyword that of a part."""
    finding = Finding("typo", "s", reading="r", repair="lemma.repaired", conclusion="c", major=major)
    outcomes = {}
    for part, verdict in verdicts.items():
        name = "lemma" if part == "plain" else f"lemma.{part}"
        checked = Checked(
            NoVerdict(verdict) if verdict == "error" else Verdict(verdict),
            "",
            basis=Basis.CITED if verdict == "proved" else None,
        )
        outcomes[name] = Outcome(Claim(name, x <= 0, finding=finding), checked, [], None, [])
    return status_of("lemma", Numbered("lemma", **record), outcomes)


@pytest.mark.parametrize(
    ("record", "verdicts", "status"),
    [
        ({}, {"plain": "proved", "literal": "refuted"}, "holds as meant"),
        ({}, {"plain": "tested"}, "holds as meant"),
        ({}, {"plain": "refuted", "repaired": "tested"}, "holds after a small correction"),
        ({}, {"plain": "refuted", "repaired": "proved", "major": True}, "false in part"),
        ({}, {"plain": "refuted", "repaired": "undecided"}, "false in part"),
        ({"parts": ["ii"]}, {"plain": "proved", "ii": "refuted", "repaired": "refuted"}, "false in part"),
        ({"parts": ["ii"]}, {"plain": "proved", "ii": "undecided"}, "partly open"),
        ({}, {"plain": "error"}, "partly open"),
        ({"unsettled": "a constant"}, {"plain": "tested"}, "partly open"),
        ({"needs_proof": ["ii"]}, {"plain": "tested", "ii": "tested"}, "partly open"),
        ({"needs_proof": ["ii"]}, {"plain": "tested", "ii": "proved"}, "holds as meant"),
    ],
)
def test_the_status_follows_the_verdicts(record, verdicts, status):
    assert result(record, **verdicts).status == status


def test_there_is_no_status_unless_every_part_and_repair_was_run():
    assert result({"parts": ["ii"]}, plain="proved") is None
    assert result({}, plain="refuted") is None


def test_the_evidence_names_the_kind_of_proof():
    assert result({"change": "Write 2."}, plain="refuted", repaired="proved").as_json() == {
        "id": "lemma",
        "status": "holds after a small correction",
        "change": "Write 2.",
        "evidence": "as printed: exact counterexample; repaired: machine-proved from cited theorems",
        "claims": ["lemma", "lemma.repaired"],
    }


def test_a_part_that_stands_beside_a_refuted_one_is_named_apart():
    found = result({"parts": ["ii"]}, plain="refuted", ii="tested", repaired="proved")
    assert found.evidence.split("; ")[::2] == ["as printed: exact counterexample", "other parts: tested"]
    assert found.carrier == "lemma.repaired"

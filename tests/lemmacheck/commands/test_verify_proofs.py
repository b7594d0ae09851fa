"""`verify` keeps its proofs beside the report, rechecks them on the next run, and can be strict."""

import json

import pytest
from typer.testing import CliRunner

import theory
from lemmacheck.cli import app

DRAFT = """
import sympy
from theory import Claim

x = sympy.Symbol("x")
lemma = Claim("lemma", {})
"""


@pytest.fixture
def verify(tmp_path):
    def run(statement, *options):
        draft = tmp_path / "draft.py"
        draft.write_text(DRAFT.format(statement), encoding="utf-8")
        ran = CliRunner().invoke(app, ["verify", str(draft), "--out", str(tmp_path / "out"), *options])
        (claim,) = json.loads((tmp_path / "out" / "results.json").read_bytes())["claims"]
        return ran, claim

    return run


def test_a_stored_proof_spares_the_search(verify, monkeypatch):
    _, first = verify("1 + x <= sympy.exp(x)")
    monkeypatch.setattr(theory, "check", lambda *_, **__: pytest.fail("it searched again"))
    _, second = verify("1 + x <= sympy.exp(x)")
    assert second == first
    assert (first["rechecked"], first["basis"]) == (True, "definitions")


def test_a_stored_proof_does_not_outlive_its_claim(verify):
    verify("1 + x <= sympy.exp(x)")
    ran, claim = verify("1 + 2 * x <= sympy.exp(x)")
    assert (ran.exit_code, claim["verdict"], claim["rechecked"]) == (1, "refuted", False)


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--strict"], 1)])
def test_a_claim_that_is_not_checked_is_named_and_fails_a_strict_run(verify, options, status):
    ran, _ = verify("sympy.zeta(x) >= 2", *options)
    assert ran.exit_code == status
    assert "lemma" in ran.output
    assert "zeta" in ran.output

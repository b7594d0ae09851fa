import json
import subprocess
import sys

SUITE = """
import hypothesis, sympy
from lemmacheck.testing import assert_claim, claim_tests
from theory import Claim

x = sympy.Symbol("x")
test_draft = claim_tests("draft.py")

def test_mine():
    assert_claim(Claim("mine", sympy.exp(x) >= 1 + 2 * x))

def test_same_id():
    for _ in range(2):
        assert_claim(Claim("mine", x**4 >= 0))

def test_profile():
    assert hypothesis.settings().max_examples == 5000
"""
DRAFT = """
import sympy, theory
x = sympy.Symbol("x")
claims = [theory.Claim("square", x**2 >= 0), theory.Claim("lambert", sympy.LambertW(x) <= 1)]
"""


def test_a_users_suite(tmp_path):
    (tmp_path / "test_mine.py").write_text(SUITE)
    (tmp_path / "draft.py").write_text(DRAFT)
    options = [
        "-v",
        "--lemmacheck-report",
        "out",
        "--lemmacheck-seed",
        "7",
        "--hypothesis-profile",
        "lemmacheck-deep",
    ]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, text=True
    )
    for line in (
        "test_draft[square] PASSED",
        "test_draft[lambert] FAILED",
        "test_mine FAILED",
        "test_profile PASSED",
    ):
        assert line in run.stdout
    assert "witness  x = 1" in run.stdout
    assert "pytest test_mine.py::test_mine --lemmacheck-effort quick --lemmacheck-seed 7" in run.stdout
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert {claim["id"]: claim["verdict"] for claim in results["claims"]} == {
        "square": "proved",
        "lambert": "undecided",
        "mine": "refuted",
        "mine (2)": "proved",
    }


def test_a_users_page_is_kept_and_fails_a_suite_that_passed(tmp_path):
    suite = SUITE.partition("test_draft =")[0] + "def test_c(): assert_claim(Claim('c', x**2 + 1 >= 2 * x))"
    (tmp_path / "test_mine.py").write_text(suite)
    (page := tmp_path / "out" / "claims" / "c.md").parent.mkdir(parents=True)
    page.write_text("mine")
    command = [sys.executable, "-m", "pytest", "--lemmacheck-report", "out"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode != 0 and "1 passed" in run.stdout and "would be lost" in run.stdout
    assert page.read_text() == "mine"

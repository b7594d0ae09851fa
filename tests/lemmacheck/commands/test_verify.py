import json
import re

import pytest
from typer.testing import CliRunner

from lemmacheck.cli import app

DRAFT = """
import sympy
from hypothesis import strategies as st

import numerics
from theory import Claim, Fault, Finding

x, y, size = sympy.symbols("x y size")
true = Claim("true", 2 * x * y <= x**2 + y**2, rests_on=["false"])
finding = Finding(
    Fault.TYPO, "A 2 is missing.", reading="As printed.", repair="true", conclusion="It survives."
)
false = Claim("false", (x + y) ** 2 <= x**2 + y**2, expect="refuted", finding=finding)
measured = Claim("measured", size <= 3 * x, quantities={size: "a sum of three"})

@numerics.probe(measured, over=st.lists(st.floats(0, 9), min_size=3, max_size=3))
def sums(values):
    return {size: sum(values), x: max(values)}
"""
SCALAR = DRAFT.partition("measured =")[0]
STUDIED = (
    DRAFT.partition("@numerics")[0]
    + """
@numerics.study(measured)
def sums(run):
    return [numerics.Case({size: value, x: value}) for value in range(1, 9)]
"""
)


@pytest.fixture
def verify(tmp_path):
    def run(source, *options):
        path = tmp_path / "draft.py"
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        result = CliRunner().invoke(app, ["verify", str(path), "--out", str(tmp_path / "out"), *options])
        saved = tmp_path / "out" / "results.json"
        return result, {c["id"]: c for c in json.loads(saved.read_text())["claims"]} if saved.exists() else {}

    return run


def test_a_draft_gets_a_report_on_its_own_claims(verify, tmp_path):
    result, claims = verify(DRAFT)
    assert result.exit_code == 0
    assert {name: c["verdict"] for name, c in claims.items()} == {
        "true": "proved",
        "false": "refuted",
        "measured": "tested",
    }
    assert claims["true"]["gaps"] == [{"step": "false", "repair": "true", "closed": True}]
    assert 0.9 < claims["measured"]["highest_ratio"] <= 1
    out = tmp_path / "out"
    assert json.loads((out / "results.json").read_text())["format"] == 1
    assert "A 2 is missing." in (out / "README.md").read_text()
    assert "mermaid" in (out / "graph.md").read_text()
    assert (out / "claims" / "figures" / "measured-1.png").exists()


def test_results_do_not_depend_on_the_workers(verify):
    assert verify(DRAFT, "--seed", "3")[1] == verify(DRAFT, "--seed", "3", "--jobs", "2")[1]


def test_an_unexpected_refutation_exits_with_1_and_gets_advice(verify):
    result, claims = verify(SCALAR.replace('expect="refuted", ', ""), "--advice")
    assert result.exit_code == 1
    assert not claims["false"]["as_expected"]
    assert "proved at 2" in result.output


@pytest.mark.parametrize(
    ("change", "name", "verdict", "reason"),
    [
        (("sum(values)", "1 / 0"), "measured", "error", "ZeroDivisionError"),
        (("sum(values)", "__import__('os')._exit(9)"), "measured", "error", "ended with status 9"),
        (
            ('expect="refuted"', 'expect="refuted", witness={x: 0, y: 0}'),
            "false",
            "refuted",
            "does not refute",
        ),
    ],
)
def test_a_fault_in_one_claim_fails_the_run_and_keeps_the_others(verify, change, name, verdict, reason):
    result, claims = verify(DRAFT.replace(*change))
    assert result.exit_code == 1
    assert claims[name]["verdict"] == verdict
    assert reason in claims[name]["reason"]
    assert claims["true"]["verdict"] == "proved"


def test_a_claim_without_a_verdict_has_its_reason_printed(verify):
    draft = "import sympy, theory\nx = sympy.Symbol('x')\nc = theory.Claim('c', sympy.zeta(x) >= 0{})"
    for expectation in ("", ", expect='proved'"):
        result, claims = verify(draft.format(expectation))
        assert claims["c"]["verdict"] == "undecided" and claims["c"]["reason"] in result.output


def test_the_page_and_the_figure_of_a_claim_that_has_left_the_draft_go(verify, tmp_path):
    verify(STUDIED)
    assert (tmp_path / "out/claims/figures/measured-1.png").exists()
    verify(SCALAR)
    assert {path.name for path in (tmp_path / "out/claims").rglob("*.*")} == {"true.md", "false.md"}


@pytest.mark.parametrize("name", ["errata.md", "claims/true.md", "claims/figures/measured-1.png"])
def test_a_page_that_the_user_has_changed_is_kept(verify, tmp_path, name):
    verify(STUDIED)
    (mine := tmp_path / "out" / name).write_text("mine")
    result, _ = verify(STUDIED)
    assert result.exit_code == 2 and "would be lost" in result.output and mine.read_text() == "mine"
    # Which figures there are is known only after the work, whose verdicts are then not lost.
    assert ("proved  true" in result.output) == name.endswith(".png")


def test_the_verdicts_are_printed_when_the_disk_is_full(verify, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    result, _ = verify(SCALAR)
    assert result.exit_code == 2 and "Report:" not in result.output
    assert "proved  true" in result.output and "out: No space left" in result.output


def test_a_file_saved_on_windows_gives_the_same_results(verify):
    assert verify(b"\xef\xbb\xbf" + STUDIED.replace("\n", "\r\n").encode())[1] == verify(STUDIED)[1]


def test_users_text_stays_text(verify, tmp_path):
    name = "../<img src=x> | *a* $b$"
    verify(
        "import sympy, theory\n"
        f"c = theory.Claim({name!r}, sympy.Symbol('<b>`|') ** 2 >= 0, rests_on=['\"]x'])"
    )
    pages = list((tmp_path / "out").rglob("*.md"))
    assert len(pages) == 5
    assert not any("<img" in page.read_text() or "<b>" in page.read_text() for page in pages)
    row = next(
        line for line in (tmp_path / "out" / "README.md").read_text().splitlines() if "img src" in line
    )
    assert row.replace("\\|", "").count("|") == 6


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "no Claim at its top level"),
        ("x = (", "line 1: SyntaxError"),
        (DRAFT + "Claim('c', x >= 0, given=[0 <= x <= 1])", "as two hypotheses"),
        (DRAFT + "Claim('c', x^2 >= 0)", "Write a power with **\n    Claim('c', x^2 >= 0)"),
        (DRAFT + "Claim('c', x >= 0, rests_on=[true])", "rests_on takes ids"),
        (DRAFT + "Claim('c', x >= 0, uses=['true'])", "uses takes claims"),
        (DRAFT + "Claim('c', x >= 0, quantities={'x': 'a norm'})", "quantities takes sympy symbols"),
        (DRAFT + "Claim('c', x >= 0, source=3.1)", "source takes text"),
        (DRAFT.replace('repair="true"', "repair=true"), "repair takes the id"),
        (DRAFT.replace('"refuted"', '"false"'), "choose from proved"),
        (DRAFT.replace("probe(measured", "probe('measured'"), "with Claim objects"),
        (DRAFT + "@numerics.study\ndef cases(run): pass", "with Claim objects"),
        ("\n\n1 / 0", "line 3: ZeroDivisionError"),
        (DRAFT.replace('Claim("false"', 'Claim("true"'), "2 claims have the id 'true'"),
    ],
)
def test_a_bad_file_exits_with_2(verify, source, message):
    result, claims = verify(source)
    assert (result.exit_code, claims) == (2, {})
    assert message in result.output


def test_claims_and_probes_that_no_name_holds_are_reported(verify):
    lost = "Claim('bare', x > 0)\nc = Claim('rebound', x > 0)\n_private = Claim('private', x > 0)\n"
    result, _ = verify(DRAFT + lost + "sums = c = Claim('c', x**4 >= 0, uses=Claim('lemma', x**2 >= 0))")
    warned = re.findall(r"line (\d+): the (.*) is passed over", result.output)
    assert warned == [("16", "probe sums"), ("19", "claim 'bare'"), ("20", "claim 'rebound'")]
    assert "no facts tie its quantities" in result.output


def test_each_draft_imports_the_files_beside_it(tmp_path):
    drafts = []
    for power in (2, 3):
        (folder := tmp_path / f"paper {power}").mkdir()
        (folder / "notation.py").write_text(f"import sympy\nterm = sympy.Symbol('x') ** {power}")
        drafts.append(str(draft := folder / "draft.py"))
        draft.write_text(f"import notation, theory\nc = theory.Claim('{power}', notation.term >= 0)")
    result = CliRunner().invoke(app, ["verify", *drafts, "--out", str(tmp_path / "out")])
    assert "proved  2" in result.output and "refuted  3" in result.output


@pytest.mark.parametrize(
    ("name", "message"),
    [("nets", "the name nets is taken by"), ("broken", "broken.py, line 2: ZeroDivision")],
)
def test_a_faulty_file_beside_the_draft_is_named(verify, tmp_path, name, message):
    (tmp_path / f"{name}.py").write_text("\n1 / 0")
    result, _ = verify(f"import {name}\n{DRAFT}")
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize("command", [["verify", "ornn.eq-12"], ["experiment", "wave"]])
def test_a_users_readme_is_not_replaced(tmp_path, command):
    (readme := tmp_path / "README.md").write_text("mine")
    for out, message in ((tmp_path, "would be lost"), (readme, "is a file"), (readme / "below", "is a file")):
        result = CliRunner().invoke(app, [*command, "--out", str(out)])
        assert result.exit_code == 2 and message in result.output
    assert readme.read_text() == "mine"


@pytest.mark.parametrize("command", ["verify", "show"])
def test_an_unknown_id_suggests_near_ones(command):
    result = CliRunner().invoke(app, [command, "ornn.lema-5.1"])
    assert result.exit_code == 2
    assert "ornn.lemma-5.1" in result.output


def test_show_prints_the_witness_and_the_repair():
    result = CliRunner().invoke(app, ["show", "ornn.lemma-5.1"])
    assert result.exit_code == 0
    assert all(word in result.output for word in ("refuted", "witness", "ornn.lemma-5.1.repaired"))

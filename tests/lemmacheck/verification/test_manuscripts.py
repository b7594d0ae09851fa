import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lemmacheck.cli import app
from lemmacheck.verification.manuscripts import claims_in, files_of

PAPER = Path(__file__).parents[3] / "docs" / "examples" / "paper.tex"
MARK = "% lemmacheck\n"


def titles(text):
    return [claim.title for claim in claims_in({"p.tex": text})[0]]


def test_verify_names_the_line_of_the_failing_step(tmp_path):
    result = CliRunner().invoke(app, ["verify", str(PAPER), "--out", str(tmp_path)])
    assert result.exit_code == 1, result.output
    assert "refuted  paper.tex:12  ‖x‖² − " in result.output
    claims = json.loads((tmp_path / "results.json").read_text())["claims"]
    assert [(claim["id"], claim["verdict"]) for claim in claims] == [
        ("paper.tex:10", "proved"),
        ("paper.tex:11", "proved"),
        ("paper.tex:12", "refuted"),
        ("paper.tex:13", "proved"),
    ]


@pytest.mark.parametrize(("target", "status"), [("p.tex", 1), (".", 5), ("bad.tex", 2)])
def test_pytest_checks_a_paper_only_if_it_is_named(tmp_path, monkeypatch, capsys, target, status):
    (tmp_path / "p.tex").write_text(f"{MARK}\\[ 0 \\le x^2\n \\le x \\]")
    (tmp_path / "bad.tex").write_text(f"{MARK}\\[ a/bc < 1 \\]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_CURRENT_TEST", "")
    assert pytest.main([target, "-v", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]) == status
    output = capsys.readouterr().out
    assert ("[p.tex:2] PASSED" in output and "[p.tex:3] FAILED" in output) == (status == 1)
    assert ("bad.tex, line 2: the denominator" in output) == (status == 2)


@pytest.mark.parametrize(
    ("preamble", "formula", "read"),
    [
        (r"\newcommand\sq[1]{(#1)^2}", r"\sq{a+b} > 0", "(a + b)² > 0"),
        (r"\newcommand*{\p}[2][3]{#2^{#1}}", r"\p{a} > \p[5]b", "a³ > b⁵"),
        (r"\def\half#1{\frac{#1}{2}} \let\eps=\epsilon", r"\half\eps > 0", "epsilon/2 > 0"),
        ("\\newcommand{\\k}{% a brace }\n  2}", r"\k x > 0", "2·x > 0"),
        (r"\newcommand{\s}{a+b}", r"2\s > 0", "2·a + b > 0"),
        (r"\DeclarePairedDelimiter\abs{\lvert}{\rvert}", r"\abs*{a} > \abs[\big]{b}", "|a| > |b|"),
        (r"\DeclareMathOperator*{\lg}{ln}", r"\lg x > 0", "log(x) > 0"),
        (r"\newcommand{\k}{2} \renewcommand{\k}{3} \providecommand{\k}{4}", r"\k > x", "3 > x"),
        (
            r"\newcommand{\k}{2} \begin{proof} \renewcommand{\k}{3} \end{proof} {\def\k{4}}",
            r"\k > x",
            "2 > x",
        ),
        ("\\newcommand{\\k}{2} % \\renewcommand{\\k}{3}\n \\iffalse \\def\\k{4} \\fi", r"\k > x", "2 > x"),
        (r"\let\t\alpha \let\alpha\beta \let\beta\t", r"\alpha > \beta", "beta > alpha"),
        (r"\renewcommand{\le}{\ge}", r"a \le b", "a ≥ b"),
    ],
)
def test_macros_are_followed_as_tex_would(preamble, formula, read):
    assert titles(f"{preamble}\n{MARK}\\[{formula}\\]\n\\def\\k{{9}}") == [read]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (f"$a$$b$ \\[ c < d \\] 5\\% {MARK} $$a < b$$", ["a < b"]),
        ("\\begin{equation} %% LemmaCheck\n a < b \\end{equation}", ["a < b"]),
        (
            f"{MARK}% a remark\n\n\\begin{{gather*}} a < b, \\\\[2pt] c < d \\end{{gather*}}",
            ["a < b", "c < d"],
        ),
        (
            f"{MARK}\\begin{{align}} a &< b \\\\ &\\quad - c \\\\ &= d \\end{{align}}",
            ["a < b − c", "b − c = d"],
        ),
        (f"{MARK}\\begin{{eqnarray}} a &<& b \\\\ &<& -c \\end{{eqnarray}}", ["a < b", "b < -c"]),
        (
            f"% {MARK}\\[c<d\\]\\begin{{verbatim}}{MARK}\\end{{verbatim}}{MARK}$a<b$\\end{{document}}{MARK}",
            ["a < b"],
        ),
    ],
)
def test_only_marked_formulas_are_read(text, read):
    assert titles(text) == read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\[ a < b \\]", "marks no formula"),
        (f"\n{MARK}So \\[ a < b \\]", "line 2: no formula follows"),
        (f"{MARK}\\begin{{align}} a < b", "line 2: this formula is not closed"),
        (
            f"{MARK}\\[ a < \\foo \\]\n% lemmacheck: 1/2x > 0\n\\[ a < b \\]",
            r"(?s)line 2: \\foo.*line 3: the denom",
        ),
        (f"\\def\\a{{\\a\\a}}{MARK}\\[ \\a < 1 \\]", "expand to more than"),
        (f"\\def\\a#1.{{#1}}{MARK}\\[ \\a x. < 1 \\]", "cannot be followed"),
        (
            f"\\ifx\\a\\b \\newcommand\\k1 \\else \\newcommand\\k2 \\fi{MARK}\\[ \\k < x \\]",
            "cannot be followed",
        ),
        ("\\input{p}", "includes itself"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(ValueError, match=message):
        titles(text)


def test_included_files_are_followed_and_a_missing_one_is_noted(tmp_path):
    (tmp_path / "mine.sty").write_text(r"\newcommand{\k}{2}")
    (tmp_path / "part.tex").write_text(f"\n{MARK}\\[ \\k < x < 3 \\]")
    (tmp_path / "main.tex").write_text("\\usepackage{amsmath,mine}\n\\input{part}\n\\include{lost}")
    claims, notes = claims_in(files_of(tmp_path / "main.tex"))
    assert [(claim.id, claim.title) for claim in claims] == [
        ("part.tex:3", "2 < x"),
        ("part.tex:3.2", "x < 3"),
    ]
    assert len(notes) == 1 and notes[0].startswith(r"main.tex, line 3: \include{lost} names no file")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("latin-1", "\r")])
def test_a_file_as_editors_save_it_gives_the_same_claims(tmp_path, encoding, newline):
    clean = claims_in(files_of(Path(shutil.copy(PAPER, tmp_path))))[0]
    (tmp_path / "paper.tex").write_text(
        PAPER.read_text().replace("For", "Hölder:"), encoding, newline=newline
    )
    assert repr(claims_in(files_of(tmp_path / "paper.tex"))[0]) == repr(clean)

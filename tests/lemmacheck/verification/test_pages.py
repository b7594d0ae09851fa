import re

import sympy

from lemmacheck.verification.pages import Pages
from lemmacheck.verification.targets import Entry, Origin
from lemmacheck.verification.typesetting import PAGE_LIMIT
from numerics.probing import Run
from numerics.probing.outcome import Checked, Outcome
from theory import Claim, Fault, Finding, Verdict
from theory.latex import show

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
    assert "all 7 findings, with their witnesses. By class: false result (6), typo (1).\n" in page


def test_no_page_has_more_formulas_than_github_typesets(tmp_path):
    write_findings(tmp_path, [Fault.TYPO] * 40, sum(x**power / power for power in range(2, 20)) <= 0)
    for path in tmp_path.rglob("*.md"):
        page = path.read_text(encoding="utf-8")
        formulas = re.findall(r"\$`.*?`\$|```math.*?```", page, re.DOTALL)
        assert sum(1 + formula.count("{") for formula in formulas) <= PAGE_LIMIT
        assert ("stand as plain text" in page) == (path.name in ("README.md", "errata.md"))
    errata = (tmp_path / "errata.md").read_text(encoding="utf-8")
    assert errata.count("x^{19}") + errata.count("x**19") == 40

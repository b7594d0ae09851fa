"""A new paper needs its own two packages, and no edit elsewhere."""

import subprocess
import sys

import pytest

FILES = {
    "papers/third/__init__.py": """
from theory.papers.paper import Numbered, Paper

PAPER = Paper(
    name="Third paper",
    authors="The authors",
    title="On sums",
    published="A preprint",
    url="https://example.org/sums",
    sections=("sums", "products"),
    numbered=(Numbered("lemma-1"), Numbered("lemma-2")),
)
""",
    "papers/third/claims/__init__.py": "",
    "papers/third/claims/sums.py": """
"Section 1: sums"
import sympy, theory

total = sympy.Symbol("total")
lemma_1 = theory.Claim("third.lemma-1", total <= 2, quantities={total: "a sum"}, expect="tested")
""",
    "papers/third/claims/products.py": """
"Section 2: products"
import sympy, theory

x = sympy.Symbol("x")
lemma_2 = theory.Claim("third.lemma-2", x * x + 1 >= 2 * x, expect="proved")
""",
    "probes/third/__init__.py": "",
    "probes/third/partial_sums.py": """
import numerics
from theory.papers.third.claims import sums

@numerics.study(sums.lemma_1)
def halves(run):
    yield numerics.Case({sums.total: 1 + 1 / 2})
""",
}
# The folders stand in for theory/papers and numerics/probes, which a test must not write in.
SCRIPT = """
import os, numerics.probes, theory.papers
theory.papers.__path__[:] = [os.path.abspath("papers")]
numerics.probes.__path__[:] = [os.path.abspath("probes")]
from lemmacheck.cli import app
app(["verify"])
"""


@pytest.fixture
def verify(tmp_path):
    def run(files):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source)
        return subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_new_paper_is_found_checked_and_cited(verify, tmp_path):
    run = verify(FILES)
    assert run.stdout.split()[:4] == ["tested", "third.lemma-1", "proved", "third.lemma-2"], run.stderr
    page = (tmp_path / "reports" / "README.md").read_text(encoding="utf-8")
    assert "The numbered results" in page and "### Third paper. Section 2: products" in page
    assert "| holds as meant | 2 |" in page
    assert "The authors: [On sums](https://example.org/sums). A preprint." in page


def test_a_file_of_claims_that_the_record_omits_is_an_error(verify):
    run = verify(FILES | {"papers/third/claims/forgotten.py": ""})
    assert run.returncode == 2 and "differ by forgotten" in run.stderr

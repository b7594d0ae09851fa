"""One seed gives one result, whatever else the process has imported."""

import subprocess
import sys

DRAFT = """
import sympy, numerics, theory
from hypothesis import strategies as st

x = sympy.Symbol("x")
claim = theory.Claim("c", x <= 10, quantities={x: "a float"})

@numerics.probe(claim, over=st.floats(1, 9))
def floats(value):
    return {x: value}
"""
# In a process of its own, since Hypothesis never forgets a literal, and other tests would draw these.
SCRIPT = """
from pathlib import Path
from lemmacheck.verification import runner
from lemmacheck.verification.targets import entries_for
from numerics.probing import Run
from numerics.probing.evidence import gather

def sides():
    entries = entries_for(["draft.py"])
    (probe,) = entries[0].origin.load().probes
    return runner.run_entries(entries, Run())[0].groups, gather(probe, Run())

isolated, direct = sides()
Path("literals.py").write_text(f"values = {[1 + step / 64 for step in range(500)]}")
import literals
isolated_again, direct_again = sides()
print(isolated == isolated_again, direct == direct_again)
"""


def test_a_drafts_cases_do_not_depend_on_the_modules_that_are_loaded(tmp_path):
    (tmp_path / "draft.py").write_text(DRAFT)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "False"]  # the second shows that the literals would have mattered

import shutil
import subprocess
from functools import cache

import pytest

PACKAGES = "Debian's coq, libcoq-coquelicot and libcoq-interval"


@cache
def is_installed():
    if not shutil.which("coqtop"):
        return False
    probe = "Locate Library Interval.Tactic. Locate Library Coquelicot.Series."
    run = subprocess.run(["coqtop", "-q"], input=probe, capture_output=True, text=True, timeout=120)
    return "Tactic.vo" in run.stdout and "Series.vo" in run.stdout


@pytest.fixture
def coqc(tmp_path):
    """Compiles a text in an empty folder, checks whether Coq accepts it, and returns what Coq printed."""
    if not is_installed():
        pytest.skip(f"Coq is not installed: these tests need {PACKAGES}")

    def compiled(text, *, accepted=True):
        (tmp_path / "Export.v").write_text(text, encoding="ascii")
        run = subprocess.run(["coqc", "Export.v"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert (run.returncode == 0) == accepted, run.stderr[:300] + run.stderr[-1500:]
        return run.stdout + run.stderr

    return compiled

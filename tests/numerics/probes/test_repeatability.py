"""The papers' probes run in any worker, so their draws must not depend on the modules that are loaded."""

import subprocess
import sys

# Hypothesis tries the literals of loaded modules where a strategy admits them, and never forgets one.
SCRIPT = """
import importlib, pathlib
from numerics.probes import paper_probes
from numerics.probing import Run, declaration, steering

def drawn(claims, over, measure, *, examples, seed):
    objects = []
    steering.steer(claims, over, lambda draw: objects.append(repr(draw)) or {}, examples=8, seed=seed)
    return objects

declaration.steer = drawn
draws = lambda: [probe.cases(Run()) for probe in paper_probes() if probe.steered]
before = draws()
literals = [*range(-200, 200), *(step / 64 for step in range(-200, 200))]
pathlib.Path("literals.py").write_text(f"values = {literals}")
importlib.invalidate_caches()
import literals
print(len(before) > 0, before == draws())
"""


def test_the_papers_strategies_ignore_the_literals_of_loaded_modules(tmp_path):
    assert (
        subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True).split()
        == ["True"] * 2
    )

"""The papers' probes run in any worker, so their draws must not depend on the modules that are loaded."""

import subprocess
import sys

# Hypothesis tries the literals of loaded modules where a strategy admits them, and never forgets one.
SCRIPT = """
import importlib, pathlib
from numerics.probes import paper_probes
from numerics.probes.ornn.constructions.specimens import Drawn
from numerics.probing import Run, declaration, steering

def shown(draw):
    if isinstance(draw, Drawn):
        draw.network(draw.integer(1, 2), draw.integer(1, 99) % 2 + 1), draw.unit_ball(1, 2)
    return steering._described(draw)

def drawn(over):
    objects = []
    steering.steer((), over, lambda draw: objects.append(shown(draw)) or {}, examples=6, seed=0)
    return objects

declaration.steer = lambda claims, over, measure, **_: over
strategies = {id(over): over for over in (probe.cases(Run()) for probe in paper_probes() if probe.steered)}
draws = lambda: [drawn(over) for over in strategies.values()]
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

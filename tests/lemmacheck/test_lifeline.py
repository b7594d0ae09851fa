"""Workers end with their parent."""

import subprocess
import sys
import time

import psutil
import pytest

# Each worker says that it has started, and then stays inside one computation in C, or asleep.
PARENT = """
import ctypes, os, sys, time, joblib
from lemmacheck import lifeline
from lemmacheck.commands.workers import workers

def task(how):
    if how == "asleep" and sys.platform == "linux":
        ctypes.CDLL(None).prctl(lifeline._PR_SET_PDEATHSIG, 0)  # as on the other systems
    os.write(1, b"started\\n")
    time.sleep(600) if how == "asleep" else sum(range(10**12))

with workers(2, None):
    joblib.Parallel(batch_size=1)(joblib.delayed(task)(sys.argv[1]) for _ in range(2))
"""
DRAFT = """
import os, time, sympy, numerics, theory
from hypothesis import strategies

claim = theory.Claim("slow", sympy.Symbol("x") >= 0)

@numerics.probe(claim, over=strategies.just(0))
def slow(_):
    os.write(1, b"started\\nstarted\\n")
    time.sleep(600)
"""


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    "arguments",
    [
        (PARENT, "asleep"),
        pytest.param(
            (PARENT, "busy"), marks=pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
        ),
        ("from lemmacheck.cli import app; app()", "verify", "draft.py"),
    ],
    ids=["asleep", "busy", "probe"],
)
def test_no_process_outlives_a_killed_command(tmp_path, arguments):
    (tmp_path / "draft.py").write_text(DRAFT)
    command = [sys.executable, "-c", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        started = [parent.stdout.readline().strip() for _ in range(2)]
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    deadline = time.monotonic() + 30
    while any(map(is_alive, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    left = list(filter(is_alive, children))
    for child in left:
        child.kill()
    assert started == [b"started"] * 2 and children and not left

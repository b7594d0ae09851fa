"""A z3 process. It runs apart so that it can be killed: z3 does not always look at its limits."""

import importlib.metadata
import math
import subprocess
import threading
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_KILL_AFTER_SECONDS = 3
"""Of z3's own CPU time, so that a busy machine reaches the same verdicts."""
_GIVE_UP_AFTER_SECONDS = 60
_PAUSE_SECONDS = 0.25
_MOST_MEGABYTES = 2048
_END = "end of answer"


class Process:
    """Answers scripts in turn. The same scripts, in the same order, cost the same resource units."""

    def __init__(self) -> None:
        # The soft time limit ends a query whose caller has died.
        options = ["-in", f"-memory:{_MOST_MEGABYTES}", f"-t:{1000 * _GIVE_UP_AFTER_SECONDS}"]
        self._child = subprocess.Popen(
            [str(_executable()), *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.close = weakref.finalize(self, _stop, self._child)
        self._usage = psutil.Process(self._child.pid)
        self.used = 0
        """The resource units that z3 has counted so far."""
        self.run("(set-option :produce-unsat-cores true)")

    def run(self, script: str) -> str | None:
        """What z3 prints for `script`, or None if it was killed or has crashed."""
        assert self._child.stdin and self._child.stdout
        answered = threading.Event()
        deadline = self._seconds() + _KILL_AFTER_SECONDS
        threading.Thread(target=self._watch, args=(answered, deadline), daemon=True).start()
        lines: list[str] = []
        try:
            with suppress(OSError):
                self._child.stdin.write(f'{script}\n(echo "{_END}")\n')
                self._child.stdin.flush()
            for line in self._child.stdout:
                if line.strip() == _END:
                    return "".join(lines)
                lines.append(line)
        finally:
            answered.set()
        return None

    def _watch(self, answered: threading.Event, deadline: float) -> None:
        while not answered.wait(_PAUSE_SECONDS):
            if self._seconds() >= deadline:
                self._child.kill()
                return

    def _seconds(self) -> float:
        """The CPU time that z3 has used; without end, if it is gone."""
        with suppress(psutil.NoSuchProcess):
            times = self._usage.cpu_times()
            return times.user + times.system
        return math.inf


def _stop(child: subprocess.Popen[str]) -> None:
    child.kill()
    with suppress(OSError, ValueError):
        child.communicate()


@cache
def _executable() -> Path:
    files = importlib.metadata.files("z3-solver") or []
    for file in files:
        if file.name in ("z3", "z3.exe") and Path(file.locate()).is_file():
            return Path(file.locate())
    raise RuntimeError("the z3-solver package holds no z3 program: reinstall it from a wheel")

"""Runs a draft's Hypothesis probes in a new process, so that one seed gives one result.

Besides its seed, Hypothesis uses the literals of all modules that are loaded and are not libraries, and has
no setting against that. In a new process those modules depend on the draft alone, and not on which tasks a
worker ran before. The papers' probes need none of this: they draw only integers below 100, for which
Hypothesis uses no literals.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from lemmacheck import lifeline
from lemmacheck.verification import drafts
from lemmacheck.verification.targets import Origin
from numerics.probing import Probe, Run
from numerics.probing.evidence import Gathered, gather


def is_needed(origin: Origin, probe: Probe) -> bool:
    return origin.path is not None and probe.steered


def gather_in_new_process(origin: Origin, batch: tuple[int, ...], run: Run) -> list[Gathered]:
    """What the probes at these places in `origin` find, one after the other."""
    with tempfile.TemporaryDirectory() as folder:
        message = Path(folder, "message")
        message.write_bytes(pickle.dumps((origin, batch, run)))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(drafts.library_path())}
        command = [sys.executable, "-P", "-m", __name__, str(message)]
        # Nothing is written to its standard input, which closes when this process ends.
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
            status = process.wait()
        if status == 0:
            return pickle.loads(message.read_bytes())
    probes = origin.load().probes
    return [
        Gathered.crashed(probes[index], f"was in a process that ended with status {status}")
        for index in batch
    ]


def _serve(message: Path) -> None:
    origin, batch, run = pickle.loads(message.read_bytes())
    probes = origin.load().probes
    gathered = [gather(probes[index], run) for index in batch]
    message.write_bytes(pickle.dumps(gathered))


if __name__ == "__main__":
    lifeline.end_after(lambda: os.read(sys.stdin.fileno(), 1))
    _serve(Path(sys.argv[1]))

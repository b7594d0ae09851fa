"""Times the commands that users wait for, beside the import of the libraries that they stand on.

python benchmarks/commands.py [--out FILE]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer
from machine import processor

from lemmacheck.markdown import code, table
from numerics.files import write_atomically

SECTION_3 = " ".join(
    f"ornn.{name}"
    for name in (
        *(f"eq-{number}" for number in (96, 97, 102, 113, 114, 115, 116, 117, 118, 119, 124)),
        *("lemma-3.1", "lemma-3.2", "lemma-5.1"),
    )
)
# Each command, and how often it runs.
COMMANDS = {
    "python -c 'import sympy'": 5,
    "python -c 'import torch'": 3,
    "python -c 'import theory'": 5,
    "lemmacheck --help": 5,
    f"lemmacheck verify {SECTION_3}": 1,
    "lemmacheck verify --out serial": 1,
    "lemmacheck verify --jobs 2 --out parallel": 1,
    **{
        f"lemmacheck experiment {name} --scale quick --out {name}": 1
        for name in ("sensing", "superresolution", "wave", "inversion", "sparsity", "denoising")
    },
}


def seconds(command, folder):
    start = time.perf_counter()
    line = f"{Path(sys.executable).parent}/{command}"
    subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main(out: Path = Path(__file__).parent / "results" / "commands.md"):
    with tempfile.TemporaryDirectory() as folder:
        times = {
            command: min(seconds(command, folder) for _ in range(runs)) for command, runs in COMMANDS.items()
        }
        results = {(Path(folder) / name / "results.json").read_bytes() for name in ("serial", "parallel")}
    unit = times["python -c 'import sympy'"]
    rows = [
        [code(command.replace(SECTION_3, "<section 3, Lemma 5.1>")), f"{took:.2f}", f"{took / unit:.3g}"]
        for command, took in times.items()
    ]
    page = (
        f"# How long the commands take\n\n{table(['command', 'seconds', 'over importing sympy'], rows)}\n\n"
        f"The serial and parallel `results.json` are {'identical' if len(results) == 1 else 'DIFFERENT'}. "
        f"Wall-clock; the least of several runs for the first four rows. {processor()}.\n"
    )
    write_atomically(out, page)
    print(page)


if __name__ == "__main__":
    typer.run(main)

"""Exports every proved scalar claim that we have to Coq, and compiles each file by itself.

Run: python benchmarks/coq_exports.py [--out FILE] [--jobs N] [--proofs FOLDER]
"""

import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import joblib
import typer
from lemmas import FAMILIES
from machine import processor
from textbook import TRUE_CLAIMS

import theory
from lemmacheck.markdown import table
from numerics.files import write_atomically
from theory import Claim, shipped

MOST_SECONDS = 300


class Outcome(NamedTuple):
    """`state` is "compiles", "refused" or "REJECTED"."""

    state: str
    cause: str = ""
    seconds: float = 0
    size: int = 0


def groups() -> dict[str, list[Claim]]:
    papers = [claim for claim in theory.paper_claims().values() if claim.expect == "proved"]
    lemmas = [claim for family in FAMILIES.values() for claim in family if not claim.id.startswith("!")]
    everything = {"textbook": TRUE_CLAIMS, "papers": papers, "lemmas": lemmas}
    return {name: [claim for claim in claims if claim.is_scalar] for name, claims in everything.items()}


def proved(claim: Claim, stored: Path) -> theory.Result:
    result = shipped.rechecked(claim, [stored])
    if result is None:
        result = theory.check(claim)
        if result.proof is not None:
            write_atomically(stored, result.proof.to_json())
    return result


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def outcome(group: str, place: int, proofs: Path) -> Outcome:
    claim = groups()[group][place]  # a copy that is sent to a worker would not be its paper's own claim
    try:
        text = theory.to_coq(proved(claim, proofs / f"{group}.{claim.id}.json"))
    except ValueError as error:
        return Outcome("refused", str(error).partition("Coq: ")[2])
    before = children_seconds()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Export.v").write_text(text, encoding="ascii")
        try:
            subprocess.run(
                ["coqc", "Export.v"], cwd=folder, capture_output=True, check=True, timeout=MOST_SECONDS
            )
        except subprocess.SubprocessError as error:
            return Outcome("REJECTED", str(error))
    return Outcome("compiles", seconds=children_seconds() - before, size=len(text))


def row(name: str, outcomes: list[Outcome]) -> list[object]:
    states = [found.state for found in outcomes]
    seconds = [found.seconds for found in outcomes if found.state == "compiles"] or [0]
    return [
        name,
        len(outcomes),
        *map(states.count, ("compiles", "refused", "REJECTED")),
        f"{statistics.median(seconds):.1f}",
        f"{max(seconds):.1f}",
        max(found.size for found in outcomes) // 1000,
    ]


def main(
    out: Path = Path(__file__).parent / "results" / "coq_exports.md",
    jobs: int = 1,
    proofs: Path | None = None,
) -> None:
    """With PROOFS, the proofs are kept in that folder, and a later run searches only for new ones."""
    if not shutil.which("coqc"):
        print("Skipped: this needs Debian's coq, libcoq-coquelicot and libcoq-interval.")
        return
    rows = []
    notes = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = proofs or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, claims in groups().items():
            tasks = (joblib.delayed(outcome)(name, place, folder) for place in range(len(claims)))
            outcomes = joblib.Parallel(jobs)(tasks)
            rows.append(row(name, outcomes))
            notes += [
                f"- {claim.id}: {found.state}; {found.cause}"
                for claim, found in zip(claims, outcomes, strict=True)
                if found.state != "compiles"
            ]
    version = subprocess.check_output(["coqc", "--print-version"], text=True).split()[0]
    method = (
        f"`python benchmarks/coq_exports.py`, with Coq {version} on {processor()}. The claims are the true "
        "scalar ones of `benchmarks/textbook.py`, of the papers and of `benchmarks/lemmas.py`; the export "
        "was developed on all three. A refusal is `to_coq`'s own, and a rejection is Coq's. The seconds are "
        "the CPU time of `coqc` on one file, with its start."
    )
    header = ["", "claims", "compile", "refused", "rejected", "median s", "most s", "largest file, kB"]
    page = "\n\n".join(filter(None, ["# Exports to Coq", method, table(header, rows), "\n".join(notes)]))
    write_atomically(out, page + "\n")
    print(page)
    raise typer.Exit(1 if any("REJECTED" in note for note in notes) else 0)


if __name__ == "__main__":
    typer.run(main)

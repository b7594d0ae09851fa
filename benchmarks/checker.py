"""How much the checker decides, and what its certificates cost. Run `python benchmarks/checker.py SET`."""

import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import lemmas
import more_lemmas
import olympiad
import psutil
import typer
from machine import processor
from textbook import TRUE_CLAIMS

import theory
from lemmacheck.markdown import table
from numerics.files import write_atomically
from theory import Claim, Result, Verdict

RESULTS = Path(__file__).parent / "results"
SHORT = 10
"""Lines in a proof that is read at once."""
TIMING = f"Quick effort, with certificates. Seconds are CPU time, z3's included, on {processor()}."
app = typer.Typer()


class Checked(NamedTuple):
    result: Result
    seconds: float


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


def checked(claim: Claim) -> Checked:
    start = cpu_seconds()
    result = theory.check(claim)
    seconds = cpu_seconds() - start
    print(f"{claim.id}: {result.verdict}, {seconds:.1f} s", flush=True)
    return Checked(result, seconds)


def publish(name: str, *paragraphs: str) -> None:
    page = "\n\n".join(filter(None, paragraphs)) + "\n"
    write_atomically(RESULTS / f"{name}.md", page)
    print(page)


def summary(name: str, runs: list[Checked]) -> list[object]:
    true = [run.result for run in runs if "!" not in run.result.claim.id]
    slips = [run.result for run in runs if "!" in run.result.claim.id]
    wrong = [result for result in true if result.verdict == Verdict.REFUTED]
    wrong += [result for result in slips if result.verdict == Verdict.PROVED]
    seconds = [run.seconds for run in runs]
    return [
        name,
        len(runs),
        sum(not run.result.reason.startswith("Not checked") for run in runs),
        f"{sum(result.verdict == Verdict.PROVED for result in true)} of {len(true)}",
        sum(result.proof is not None for result in true),
        f"{sum(result.verdict == Verdict.REFUTED for result in slips)} of {len(slips)}",
        len(wrong),
        f"{statistics.median(seconds):.2f}",
        f"{max(seconds):.0f}",
    ]


def by_family(families: dict[str, list[Claim]]) -> str:
    runs = {name: [checked(claim) for claim in claims] for name, claims in families.items()}
    everything = [run for family in runs.values() for run in family]
    rows = [summary(name, family) for name, family in runs.items()]
    rows += [summary("all", everything)] if len(rows) > 1 else []
    header = [
        "family",
        "cases",
        "stated",
        "proved",
        "certified",
        "slips refuted",
        "wrong",
        "median s",
        "most s",
    ]
    decided = (Verdict.PROVED, Verdict.REFUTED)
    left = [f"`{run.result.claim.id}`" for run in everything if run.result.verdict not in decided]
    return f"{table(header, rows)}\n\nNot decided: {', '.join(left) or 'none'}."


@app.command()
def appendix(cases: Path) -> None:
    """The lemmas of a Python file whose CASES lists (name, family, statement, given, truth)."""
    families = defaultdict(list)
    for name, family, statement, given, _ in runpy.run_path(str(cases))["CASES"]:
        families[family].append(Claim(name, statement, given))
    method = (
        "`python benchmarks/checker.py appendix FILE`, on model-labelled lemmas from the appendices of "
        "learning theory and inverse problems. That file, the development set, is not part of this project."
    )
    publish("appendix", "# Appendix lemmas, by family", f"{method} {TIMING}", by_family(families))


@app.command("lemmas")
def own_lemmas() -> None:
    """The lemmas of lemmas.py and more_lemmas.py."""
    families = {name: claims + more_lemmas.FAMILIES[name] for name, claims in lemmas.FAMILIES.items()}
    method = (
        "`python benchmarks/checker.py lemmas`, on the model-labelled lemmas of `lemmas.py` and "
        "`more_lemmas.py`, which are a development set."
    )
    publish("lemmas", "# Further lemmas, by family", f"{method} {TIMING}", by_family(families))


@app.command("olympiad")
def competitions() -> None:
    """The competition problems of olympiad.py."""
    method = "`python benchmarks/checker.py olympiad`, on the problems of `olympiad.py`, a development set."
    publish(
        "olympiad", "# Competition inequalities", f"{method} {TIMING}", by_family({"all": olympiad.PROBLEMS})
    )


def provable() -> dict[str, list[Claim]]:
    papers = [claim for claim in theory.paper_claims().values() if claim.expect == Verdict.PROVED]
    return {"textbook": TRUE_CLAIMS, "papers": papers}


@app.command()
def certificates() -> None:
    """The certificates of the textbook's claims, which are searched for, and the papers' shipped ones."""
    from theory.shipped import rechecked

    groups = provable()
    searched = [checked(claim) for claim in groups["textbook"]]
    found = {"textbook": [run.result for run in searched], "papers": list(map(rechecked, groups["papers"]))}
    proofs = {
        name: [result.proof for result in results if result and result.proof]
        for name, results in found.items()
    }
    texts = {
        name: {proof.derivation.claim.id: proof.to_json() for proof in own} for name, own in proofs.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder) / "proofs.json"
        stored.write_text(json.dumps(texts), encoding="utf-8")
        printed = subprocess.check_output([sys.executable, __file__, "recheck", stored], text=True)
    seconds = json.loads(printed)
    rows = []
    for name, own in proofs.items():
        lengths = [len(proof.lines) for proof in own]
        short = sum(length <= SHORT for length in lengths)
        rows.append([name, len(groups[name]), len(own), f"{seconds[name]:.1f}", short, max(lengths)])
    header = ["claims", "proved", "recheck", "seconds, together", f"at most {SHORT} lines", "most lines"]
    method = (
        "`python benchmarks/checker.py certificates`, on the development set. The recheck runs in a new "
        f"process, and is timed after the imports. {TIMING} To find the textbook's proofs took "
        f"{sum(run.seconds for run in searched) / seconds['textbook']:.0f} times as long as to recheck them."
    )
    publish("certificates", "# Certificates", method, table(header, rows))


@app.command(hidden=True)
def recheck(stored: Path) -> None:
    texts = json.loads(stored.read_bytes())
    replay = theory.recheck
    seconds = {}
    for name, claims in provable().items():
        start = time.process_time()
        for claim in claims:
            if claim.id in texts[name]:
                replay(claim, texts[name][claim.id])
        seconds[name] = time.process_time() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    app()

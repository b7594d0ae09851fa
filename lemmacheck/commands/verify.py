"""`lemmacheck verify`."""

from pathlib import Path
from typing import Annotated

import typer

from lemmacheck.commands.errors import bad_input
from lemmacheck.commands.workers import Jobs, Scheduler, workers
from lemmacheck.folders import ReportFolder
from theory.effort import Effort
from theory.verdict import Verdict

EffortOption = Annotated[Effort, typer.Option(help="How long to search and how much to train.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same results.")]


def verify(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID-OR-PREFIX | FILE.py | FILE.tex]...", help="What to check. By default, all papers."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report is written.")] = Path("reports"),
    effort: EffortOption = Effort.QUICK,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    advice: Annotated[
        bool, typer.Option("--advice", help="Also print best constants, and hypotheses that are not needed.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also exit with 1 if a claim is undecided.")
    ] = False,
    device: Annotated[
        str, typer.Option(metavar="DEV", help="Where the probes train their networks, such as cuda.")
    ] = "cpu",
) -> None:
    """Check claims and write a Markdown report. Exits with 1 if a verdict is not the expected one."""
    from lemmacheck.verification import pages, runner, terminal
    from lemmacheck.verification.targets import entries_for, notes_on
    from numerics.probing import Run

    run = Run(effort.value, seed, device)
    folder = ReportFolder(out, "verify")
    with bad_input():
        folder.check()  # before a draft runs, which may take long
        entries = entries_for(targets or [])
        folder.check(pages.files_for(entries))
        with workers(jobs, scheduler):
            runner.require_device(device)
            outcomes = runner.run_entries(entries, run, pages.proof_files(entries, out))
    report = pages.Pages(entries, outcomes, run)
    from_latex = {entry.claim.id for entry in entries if entry.origin.texts}
    tally = f"\n{report.tally}; {len(report.surprises)} unexpected."

    # Neither a report that cannot be written nor a closed pipe may cost the other.
    with bad_input():
        try:
            with folder.replaced() as stage:
                report.write(stage)
            tally += f" Report: {out / 'README.md'}"
        finally:
            for line in terminal.verdicts(outcomes, advice=advice, echoed=from_latex):
                typer.echo(line)
            for note in notes_on(entries):
                typer.echo(f"warning: {note}", err=True)
            typer.echo(tally)
    undecided = any(outcome.verdict == Verdict.UNDECIDED for outcome in outcomes)
    raise typer.Exit(1 if report.surprises or (strict and undecided) else 0)

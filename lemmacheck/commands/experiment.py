"""`lemmacheck experiment`: train the networks of a study, and write its report."""

from pathlib import Path
from typing import Annotated

import typer

from lemmacheck.commands.errors import bad_input
from lemmacheck.commands.workers import Jobs, Scheduler, workers
from lemmacheck.folders import ReportFolder
from numerics.experiments import catalogue
from numerics.experiments.scale import Scale


def experiment(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(catalogue.names())}.")],
    data: Annotated[
        Path | None, typer.Option(help="A folder of images, .npz shards, or the CIFAR-10 archive.")
    ] = None,
    scale: Annotated[
        Scale, typer.Option(help="quick: under 3 minutes. cpu: under half an hour. paper: for a GPU.")
    ] = Scale.QUICK,
    device: Annotated[str, typer.Option(help="Where torch trains, such as cpu or cuda:0.")] = "cpu",
    out: Annotated[
        Path | None, typer.Option(help="The report's folder.", show_default="results/NAME-SCALE")
    ] = None,
    checkpoints: Annotated[
        Path | None, typer.Option(help="Where runs are kept, to be resumed.", show_default="OUT/runs")
    ] = None,
    seed: Annotated[int, typer.Option(help="The first seed.")] = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Train the networks of a study and write its report. Repeat the command to resume it."""
    with bad_input():
        run = catalogue.find(name)
        from lemmacheck.experiment_report import write
        from numerics.experiments.setup import Setup
        from numerics.repeatable import one_thread

        out = out or Path("results", f"{name}-{scale}")
        folder = ReportFolder(out, "experiment")
        folder.check()
        store = checkpoints or out / "runs"
        with workers(jobs, scheduler), one_thread():
            setup = Setup(store=store, scale=scale.value, data=data, device=device, seed=seed, progress=True)
            out.mkdir(parents=True, exist_ok=True)
            report = run(setup)
    kept = f"The runs are kept in {store}, and will not be repeated."
    with bad_input(note=kept), folder.replaced() as stage:
        write(report, name, setup, stage)
    typer.echo(f"Wrote {out / 'README.md'}")

"""Where joblib runs a command's tasks: here, or on a Dask cluster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from lemmacheck import lifeline
from lemmacheck.extras import require

Jobs = Annotated[int, typer.Option(min=1, help="Worker processes. The results do not depend on it.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is there.")
]
_CONNECT_SECONDS = 10


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[None]:
    """Configure every `joblib.Parallel()` inside the block."""
    import joblib

    if scheduler is None:
        tied = {"initializer": lifeline.follow, "initargs": (lifeline.lifeline(),)}
        with joblib.parallel_config(backend="loky", n_jobs=jobs, **tied), warnings.catch_warnings():
            # loky replaces a worker whose memory has grown, as it does on loading torch. No task is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client, joblib.parallel_config(backend="dask", n_jobs=-1):
        yield

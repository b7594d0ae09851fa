"""Shares a run out as joblib tasks: first the probes, which may each serve many claims, then the claims."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import track

import numerics
from lemmacheck.verification import isolation
from lemmacheck.verification.targets import Entry, Origin
from numerics.probing import Run
from numerics.probing.evidence import Gathered, gather
from numerics.probing.outcome import Outcome

Done = TypeVar("Done")
_OBJECTS_PER_COLLECTION = 50_000  # at Python's 700, the collector walks sympy's caches for 5% of a run


@contextmanager
def _rare_collections() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_rare_collections()
def run_entries(
    entries: Sequence[Entry], run: Run, proofs: Mapping[str, Path] | None = None
) -> list[Outcome]:
    """The outcome of each entry. `proofs` names, by id, the files in which earlier proofs may lie.

    The caller's `joblib.parallel_config` decides where the tasks run.
    """
    stored = proofs or {}
    batches = _batches(entries)
    measured = _in_parallel("measuring", [partial(gather_batch, *batch, run) for batch in batches])
    gathered: dict[tuple[Origin, str], list[Gathered]] = defaultdict(list)
    for (origin, _), results in zip(batches, measured, strict=True):
        for result in results:
            for name in result.tallies:
                gathered[origin, name].append(result.only_for(name))
    tasks = [
        partial(
            _verify,
            entry.origin,
            entry.claim.id,
            gathered[entry.origin, entry.claim.id],
            run,
            stored.get(entry.claim.id),
        )
        for entry in entries
    ]
    found = _in_parallel("checking", tasks)
    return [Outcome(entry.claim, **fields) for entry, fields in zip(entries, found, strict=True)]


def require_device(device: str) -> None:
    """Raise a `ValueError` unless the workers can compute there in float64, as the probes do."""
    if device != "cpu":  # a run of formulas alone never loads torch
        from numerics.device_option import check_device

        check_device(device, dtype="float64")


def batches_for(origin: Origin, entries: Iterable[Entry]) -> list[tuple[int, ...]]:
    """The probes that the entries need, by their place in `origin`, grouped as they run together."""
    probes = origin.load().probes
    claims = {entry.claim for entry in entries}
    isolated = tuple(index for index, probe in enumerate(probes) if isolation.is_needed(origin, probe))
    batches = [isolated, *((index,) for index in range(len(probes)) if index not in isolated)]
    return [batch for batch in batches if any(claims.intersection(probes[index].claims) for index in batch)]


def gather_batch(origin: Origin, batch: tuple[int, ...], run: Run) -> list[Gathered]:
    probes = [origin.load().probes[index] for index in batch]
    if isolation.is_needed(origin, probes[0]):
        return isolation.gather_in_new_process(origin, batch, run)
    return [gather(probe, run) for probe in probes]


def _batches(entries: Sequence[Entry]) -> list[tuple[Origin, tuple[int, ...]]]:
    origins = dict.fromkeys(entry.origin for entry in entries)
    return [(origin, batch) for origin in origins for batch in batches_for(origin, entries)]


def _verify(
    origin: Origin, name: str, gathered: list[Gathered], run: Run, stored: Path | None
) -> dict[str, Any]:
    """The outcome's fields but for the claim, whose formulas and functions may not survive pickling."""
    outcome = numerics.verify(
        origin.load().claims[name], *gathered, effort=run.effort, seed=run.seed, stored=stored
    )
    return {field: value for field, value in vars(outcome).items() if field != "claim"}


def _in_parallel(activity: str, tasks: Sequence[Callable[[], Done]]) -> list[Done]:
    console = Console(stderr=True)
    running = joblib.Parallel(return_as="generator", batch_size=1)(joblib.delayed(task)() for task in tasks)
    hidden = not console.is_terminal
    return list(track(running, activity, len(tasks), console=console, transient=True, disable=hidden))

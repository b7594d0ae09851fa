"""Many runs of one function, through joblib. A run that has finished is never repeated."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import joblib
import numpy as np
import torch
from torch import Tensor

from numerics.experiments import progress, storage
from numerics.experiments.setup import Setup, versions
from numerics.experiments.training import Diverged, TrainingRun
from numerics.files import write_atomically
from numerics.repeatable import one_thread as one_thread  # still importable from here
from numerics.repeatable import repeatable as _reproducible

Config = TypeVar("Config")
Function = Callable[[Config, Any, TrainingRun], Mapping[str, Any]]


@dataclass(frozen=True)
class StoredRun(Generic[Config]):
    """A stored run. `diverged` is None, or the reason; then `values` is empty."""

    config: Config
    values: dict[str, Any]
    diverged: str | None
    path: Path

    def tensors(self) -> dict[str, Tensor]:
        """What the run gave to `TrainingRun.keep`."""
        return storage.load_tensors(self.path)


def sweep(
    setup: Setup,
    function: Function[Config],
    configs: Sequence[Config],
    data: Any = None,
    *,
    label: str = "Training",
    parents: Sequence[StoredRun[Any]] | None = None,
) -> list[StoredRun[Config]]:
    """The outcome of `function(config, data, run)` for each config, in order.

    `function` stands at the top level of a module, and returns numbers, text and lists in a dictionary. It
    runs on one thread, with torch's generator seeded by `config.seed`, or else by `setup.seed`. A run is
    known by the function's name, its config (a dataclass), the content of `data`, that seed, the kind of
    device, lemmacheck's version and its parent, whose tensors it gets as `run.parent`.

    Args:
        setup: the store, the device and the first seed.
        function: makes one run.
        configs: one for each run.
        data: what all the runs share: arrays, tensors and plain values, nested at will.
        label: names the sweep in its progress bar.
        parents: an earlier run for each config.
    """
    if not setup.store.exists():
        write_atomically(setup.store / ".gitignore", "*\n")
    common = {
        "function": function.__name__,
        "module": function.__module__,
        "data": fingerprint(data),
        "device": torch.device(setup.device).type,
        "lemmacheck": versions()["lemmacheck"],
    }
    earlier: Sequence[StoredRun[Any] | None] = [None] * len(configs) if parents is None else parents
    jobs = [_Job(setup, common, config, parent) for config, parent in zip(configs, earlier, strict=True)]
    waiting = {job.key: job for job in jobs if not job.path.exists()}
    tasks = (
        joblib.delayed(_execute)(function, job.config, data, job.run(), job.identity["seed"])
        for job in waiting.values()
    )
    with progress.shown(label, len(jobs) - len(waiting), len(jobs), enabled=setup.progress) as finished:
        for run, record in joblib.Parallel(return_as="generator_unordered", batch_size=1)(tasks):
            job = waiting[run.key]
            storage.save(job.path, {"key": job.key, **job.identity, **record}, run.kept)
            run.discard_checkpoints()
            finished(record["diverged"])
    records = [storage.load_record(job.path) for job in jobs]
    known = {record["key"] for record in setup.runs}
    new = {record["key"]: record for record in records if record["key"] not in known}
    setup.runs.extend(new.values())
    return [
        StoredRun(job.config, record["values"], record["diverged"], job.path)
        for job, record in zip(jobs, records, strict=True)
    ]


def require_finished(runs: Iterable[StoredRun[Any]]) -> None:
    """For a study that has no use for a run that diverged."""
    for run in runs:
        if run.diverged:
            raise ValueError(f"the run {run.config} diverged: {run.diverged}; try another --seed")


def fingerprint(data: Any) -> str:
    """A digest of arrays, tensors and plain values, nested in lists, dictionaries and dataclasses."""

    def content(value: Any) -> Any:
        if isinstance(value, Tensor):
            value = value.detach().cpu().numpy()
        if isinstance(value, np.ndarray | np.generic):
            return [value.dtype.str, value.shape, hashlib.sha256(np.ravel(value).data).hexdigest()]
        return vars(value)

    return hashlib.sha256(json.dumps(data, default=content, sort_keys=True).encode()).hexdigest()[:20]


class _Job:
    def __init__(self, setup: Setup, common: dict[str, str], config: Any, parent: StoredRun[Any] | None):
        self.setup = setup
        self.config = config
        self.parent = parent
        self.identity: dict[str, Any] = common | {
            "config": storage.plain(config),
            "seed": getattr(config, "seed", setup.seed),
            "parent": parent and parent.path.stem,
        }
        self.key = f"{common['function'].strip('_')}-{fingerprint(self.identity)}"
        self.path = setup.store.absolute() / f"{self.key}.safetensors"

    def run(self) -> TrainingRun:
        tensors = self.parent.tensors() if self.parent else {}
        return TrainingRun(self.key, self.path.parent, torch.device(self.setup.device), tensors)


def _execute(
    function: Function[Config], config: Config, data: Any, run: TrainingRun, seed: int
) -> tuple[TrainingRun, dict]:
    """Runs on a worker, which need not see the caller's disk: the caller stores the result."""
    run.on_step = progress.step
    with _reproducible(seed, run.device):
        started = time.process_time()
        try:
            record = {"values": storage.plain(function(config, data, run)), "diverged": None}
        except Diverged as reason:
            record = {"values": {}, "diverged": str(reason)}
            run.kept = {}
        seconds = run.earlier_seconds + time.process_time() - started
    run.parent = {}
    return run, record | {"cpu_seconds": round(seconds, 2), "versions": versions()}

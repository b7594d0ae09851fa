"""The folder of a report. A manifest records what we wrote, and nothing else is ever replaced or deleted."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lemmacheck import earlier_reports

MANIFEST = ".lemmacheck.json"
FORMAT = 1
INDEX = "README.md"

Digests = dict[str, list[str]]
"""By a file's path within the folder, the contents that are ours. While a report is replaced, it has two."""


@dataclass(frozen=True)
class ReportFolder:
    """Where `command` writes its report. Call `check` before the work, and use `replaced` after it."""

    path: Path
    command: str

    def check(self, names: Iterable[str] = ()) -> None:
        """Raise a `ValueError` unless a report with these files, and the usual two, can be written here."""
        names = [INDEX, "results.json", *names]
        with self._named_in_errors():
            for folder in {(self.path / name).parent for name in names}:
                _require_writable(folder)
            self._require_free(names, self._ours())

    @contextmanager
    def replaced(self) -> Iterator[Path]:
        """An empty folder to write the report in. After the block, its files replace the last report's.

        If the block fails, as on a full disk, or a file of the user's is in the way, nothing changes.
        """
        stage = self.path / _temporary_name()
        with self._named_in_errors():
            stage.mkdir(parents=True)
            try:
                yield stage
                self._publish(stage)
            finally:
                shutil.rmtree(stage)

    def _publish(self, stage: Path) -> None:
        files = [path for path in sorted(stage.rglob("*")) if path.is_file()]
        new = {path.relative_to(stage).as_posix(): [_digest(path)] for path in files}
        old = self._ours()
        self._require_free(new, old)
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        if old and not (self.path / MANIFEST).exists():
            earlier_reports.back_up(self.path, old)
        # An interruption from here on leaves a mixture, all of which the next run must know to be ours.
        self._record({name: old.get(name, []) + new.get(name, []) for name in old | new})
        for name in old.keys() - new.keys():
            (self.path / name).unlink()
        for name in sorted(new, key=lambda name: name == INDEX):
            (stage / name).replace(self.path / name)
        self._record(new)

    def _ours(self) -> Digests:
        """The files that are still as we wrote them."""
        if not os.path.lexists(self.path / MANIFEST):
            names = earlier_reports.files(self.path, self.command)
            return {name: [_digest(self.path / name)] for name in names}
        ours = {}
        for name, digests in self._recorded().items():
            path = self.path / name
            if path.is_file() and not path.is_symlink() and (digest := _digest(path)) in digests:
                ours[name] = [digest]
        return ours

    def _require_free(self, names: Iterable[str], ours: Mapping[str, object]) -> None:
        for name in names:
            if name not in ours and os.path.lexists(self.path / name):
                raise ValueError(
                    f"{self.path / name} is not as lemmacheck {self.command} wrote it, and would be lost: "
                    "move it, or give another folder"
                )

    def _recorded(self) -> Digests:
        path = self.path / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] == FORMAT:
                command = manifest["command"]
                files = {name: list(digests) for name, digests in manifest["files"].items()}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is damaged: delete it, or give another folder") from error
        if manifest["format"] != FORMAT:
            raise ValueError(
                f"{path} has format {manifest['format']!r}, and this lemmacheck reads {FORMAT}: upgrade it"
            )
        if command != self.command:
            raise ValueError(
                f"{self.path} holds a report of lemmacheck {command}, which would be lost: "
                "give another folder"
            )
        return {name: digests for name, digests in files.items() if _lies_within(name)}

    def _record(self, files: Digests) -> None:
        from numerics.files import write_atomically  # pytest loads this module in every project

        manifest = {"format": FORMAT, "command": self.command, "files": files}
        write_atomically(self.path / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True) + "\n")

    @contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise ValueError(f"the report cannot be written in {self.path}: {cause}") from error


def _require_writable(folder: Path) -> None:
    """Try it, in the nearest folder that exists. Permissions alone do not tell, on a read-only disk say."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise ValueError(f"the report needs a folder, and {nearest} is a file")
    trial = nearest / _temporary_name()
    trial.mkdir()
    trial.rmdir()


def _temporary_name() -> str:
    return f".{uuid.uuid4().hex[:8]}.tmp"


def _lies_within(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _digest(path: Path) -> str:
    content = path.read_bytes()
    if path.suffix in (".md", ".json"):
        content = content.replace(b"\r\n", b"\n")  # git changes line ends when Windows checks a report out
    return hashlib.sha256(content).hexdigest()

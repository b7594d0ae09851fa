"""The claims that a command line names: from the papers' ledger, or from a user's file of Python or LaTeX."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lemmacheck.verification import drafts, manuscripts
from numerics.probes import paper_probes
from numerics.probing import Probe, Run
from theory import ledger
from theory.claim import Claim
from theory.ledger import Subject


@dataclass(frozen=True)
class Contents:
    """What an origin declares. `notes` name what it declares in vain."""

    subjects: tuple[Subject, ...]
    probes: tuple[Probe, ...]
    notes: tuple[str, ...] = ()

    @property
    def claims(self) -> dict[str, Claim]:
        return ledger.by_id([claim for subject in self.subjects for claim in subject.claims])


@dataclass(frozen=True)
class Origin:
    """A draft, or the ledger if `path` is None. It carries the code, so workers need no such file."""

    path: Path | None = None
    code: bytes = b""
    texts: tuple[tuple[str, str], ...] = ()
    """In place of code, for a paper in LaTeX: its files, by name."""

    def load(self) -> Contents:
        """The claims and probes. A draft is run once in each process."""
        return _load(self)


@dataclass(frozen=True)
class Entry:
    """A claim to run, with its origin and its heading in the report, or the test that holds it."""

    claim: Claim
    origin: Origin
    heading: str
    test: str | None = None

    def rerun(self, run: Run) -> str:
        """The command that checks this claim again."""
        if self.test is not None:
            return pytest_command(self.test, run)
        target = self.claim.id if self.origin.path is None else self.origin.path.name
        options = f"--effort {run.effort} --seed {run.seed}"
        if run.device != "cpu":
            options += f" --device {shlex.quote(run.device)}"
        return f"lemmacheck verify {shlex.quote(target)} {options} --out rerun"


def pytest_command(test: str, run: Run) -> str:
    return f"pytest {shlex.quote(test)} --lemmacheck-effort {run.effort} --lemmacheck-seed {run.seed}"


def entries_for(targets: Sequence[str]) -> list[Entry]:
    """The claims that `targets` name, by id, prefix or file; the whole ledger if there are none."""
    files = [Path(target) for target in targets if _is_file(target)]
    patterns = [target for target in targets if not _is_file(target)]
    found = []
    if patterns or not files:
        ids = list(ledger.paper_claims())
        wanted = {name for pattern in patterns or [""] for name in ledger.select(ids, pattern)}
        found += [entry for entry in _entries_of(Origin(), ledger.subjects()) if entry.claim.id in wanted]
    for path in dict.fromkeys(files):
        origin = _origin_at(path)
        if not origin.load().claims:
            raise ValueError(f"{path} has no Claim at its top level: write name = theory.Claim(...)")
        found += _entries_of(origin, origin.load().subjects)
    ledger.by_id([entry.claim for entry in found])  # refuses an id that occurs twice
    return found


def notes_on(entries: Sequence[Entry]) -> list[str]:
    """What the entries' drafts declare in vain."""
    origins = dict.fromkeys(entry.origin for entry in entries if entry.origin.path)
    return [note for origin in origins for note in origin.load().notes]


def _origin_at(path: Path) -> Origin:
    if path.suffix.lower() == ".tex":
        return Origin(path, texts=tuple(manuscripts.files_of(path).items()))
    if path.suffix.lower() != ".py":
        raise ValueError(
            f"{path} is not a Python file, nor one of LaTeX: claims are read from FILE.py or FILE.tex"
        )
    return Origin(path, path.read_bytes())


def _is_file(target: str) -> bool:
    return target.lower().endswith((".py", ".tex")) or Path(target).is_file()


def _entries_of(origin: Origin, subjects: Sequence[Subject]) -> list[Entry]:
    return [Entry(claim, origin, subject.heading) for subject in subjects for claim in subject.claims]


@cache
def _load(origin: Origin) -> Contents:
    if origin.path is None:
        return Contents(ledger.subjects(), paper_probes())
    if origin.texts:
        claims, notes = manuscripts.claims_in(dict(origin.texts))
        return Contents((Subject(origin.path.name, claims),), (), notes)
    names, passed_over = drafts.execute(origin.path, origin.code)
    subject = Subject(origin.path.name, tuple(ledger.declared_in(names, Claim)))
    return Contents((subject,), tuple(ledger.declared_in(names, Probe)), passed_over)

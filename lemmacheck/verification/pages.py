"""The report of `verify`: its Markdown pages and results.json."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import sympy

from lemmacheck.figures import embed
from lemmacheck.file_names import FileNames
from lemmacheck.markdown import Markdown, code, render, text
from lemmacheck.verification import diagrams, tightness
from lemmacheck.verification.targets import Entry
from lemmacheck.verification.typesetting import Typesetter
from numerics.files import write_atomically
from numerics.probing import Run
from numerics.probing.description import ratio
from numerics.probing.outcome import NoVerdict, Outcome
from theory import ledger
from theory.claim import Claim, Fault
from theory.papers.paper import Paper
from theory.verdict import Basis, Verdict

FORMAT = 1
_SIGNS = ("positive", "negative", "nonnegative", "nonpositive")


@dataclass(frozen=True)
class Gap:
    """A refuted step under a claim, and whether a repair that stands closes it."""

    step: str
    repair: str | None
    closed: bool


def files_for(entries: Sequence[Entry]) -> list[str]:
    """The pages that a report on these entries will have, within its folder."""
    pages = [f"claims/{page}.md" for page in _page_names(entries).values()]
    return ["errata.md", "graph.md", "tightness.md", *pages]


def proof_files(entries: Sequence[Entry], folder: Path) -> dict[str, Path]:
    """Where a report in `folder` keeps the proof of each claim."""
    return {
        name: folder.absolute() / "proofs" / f"{page}.json" for name, page in _page_names(entries).items()
    }


class Pages:
    """The outcomes of a run, with what the templates ask about them."""

    def __init__(self, entries: Sequence[Entry], outcomes: Sequence[Outcome], run: Run) -> None:
        self.run = run
        self.entries = {entry.claim.id: entry for entry in entries}
        self.outcomes = {outcome.claim.id: outcome for outcome in outcomes}
        self._claims = {name: outcome.claim for name, outcome in self.outcomes.items()}
        self._names = _page_names(entries)

    def write(self, folder: Path) -> None:
        write_atomically(folder / "results.json", json.dumps(self._results(), indent=1) + "\n")
        proofs = proof_files(list(self.entries.values()), folder)
        for name, outcome in self.outcomes.items():
            self._claim_page(outcome, folder / "claims")
            if outcome.checked.proof is not None:
                write_atomically(proofs[name], outcome.checked.proof)
        measured = tightness.ranked(self.outcomes.values())
        overview = [embed(plot, folder, "tightness") for plot in tightness.overview(measured)]
        self._page(folder / "tightness.md", "tightness", measured=measured, exhibits=overview)
        self._page(folder / "graph.md", "graph", graphs=diagrams.by_section(self.sections, self.verdict))
        self._page(folder / "errata.md", "errata")
        self._page(folder / "README.md", "index")

    def _results(self) -> dict[str, Any]:
        claims = [
            outcome.as_json() | {"gaps": [asdict(gap) for gap in self.gaps(name)]}
            for name, outcome in self.outcomes.items()
        ]
        return {"format": FORMAT, **asdict(self.run), "claims": claims}

    def _claim_page(self, outcome: Outcome, folder: Path) -> None:
        name = self._names[outcome.claim.id]
        exhibits = [*tightness.scatter(outcome), *outcome.exhibits]
        shown = [embed(exhibit, folder, f"{name}-{number}") for number, exhibit in enumerate(exhibits, 1)]
        self._page(folder / f"{name}.md", "claim", outcome=outcome, exhibits=shown, page=name)

    def _page(self, path: Path, template: str, **context: Any) -> None:
        prefix = "" if template == "claim" else "claims/"

        def link(name: str) -> Markdown:
            if name not in self._names:
                return code(name)
            return Markdown(f"[{text(name)}]({prefix}{self._names[name]}.md)")

        typesetter = Typesetter()
        helpers = {
            "link": link,
            "math": typesetter.inline,
            "display": typesetter.display,
            "values": typesetter.values,
            "sentence": typesetter.sentence,
            "ratio": ratio,
            "domains": _domains,
        }
        page: str = render(f"verify/{template}.md", report=self, **helpers, **context)
        if typesetter.overflowed:
            page += "\nThis page has more formulas than GitHub will typeset, so some stand as plain text.\n"
        write_atomically(path, page)

    @property
    def sections(self) -> dict[str, list[Outcome]]:
        grouped: dict[str, list[Outcome]] = {}
        for name, outcome in self.outcomes.items():
            grouped.setdefault(self.entries[name].heading, []).append(outcome)
        return grouped

    @property
    def tally(self) -> str:
        counts = Counter(outcome.verdict for outcome in self.outcomes.values())
        return ", ".join(
            f"{counts[verdict]} {verdict}" for verdict in (*Verdict, *NoVerdict) if counts[verdict]
        )

    @property
    def surprises(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.surprise]

    @property
    def findings(self) -> list[Outcome]:
        """The refuted claims that carry a finding: those that matter first, typos last."""
        ranks = {}
        for name, outcome in self.outcomes.items():
            finding = outcome.claim.finding
            if finding and outcome.verdict == Verdict.REFUTED:
                ranks[name] = (not finding.major, list(Fault).index(finding.fault))
        return [self.outcomes[name] for name in sorted(ranks, key=ranks.__getitem__)]

    @property
    def faults(self) -> str:
        """How many findings each class has, from the gravest to the lightest."""
        counts = Counter(outcome.claim.finding.fault for outcome in self.findings if outcome.claim.finding)
        return ", ".join(f"{fault} ({counts[fault]})" for fault in Fault if counts[fault])

    @property
    def numbered(self) -> list[Outcome]:
        """The papers' theorems, lemmas and propositions, as printed."""
        outcomes = [self.outcomes[name] for name in ledger.numbered_ids() if name in self.outcomes]
        return [outcome for outcome in outcomes if ledger.paper_of(outcome.claim)]

    @property
    def papers(self) -> list[Paper]:
        """Those with a claim in this run."""
        papers = dict.fromkeys(map(ledger.paper_of, self._claims.values()))
        return [paper for paper in papers if paper]

    def verdict(self, name: str | None) -> Verdict | NoVerdict:
        return self.outcomes[name].verdict if name in self.outcomes else NoVerdict.NOT_RUN

    def gaps(self, name: str) -> list[Gap]:
        """The refuted steps on which the printed proof of `name` rests."""
        gaps = []
        for step in ledger.foundations(self._claims, name):
            if self.verdict(step) == Verdict.REFUTED:
                finding = self._claims[step].finding
                repair = finding.repair if finding else None
                gaps.append(Gap(step, repair, self.verdict(repair) in tightness.STANDING))
        return gaps

    def remarks(self, outcome: Outcome) -> Markdown:
        """The few words beside a verdict in a table."""
        finding = outcome.claim.finding
        notes = []
        if outcome.verdict == Verdict.REFUTED and finding:
            notes.append(f"{finding.fault}; repair {self.verdict(finding.repair)}")
        elif gaps := self.gaps(outcome.claim.id):
            notes.append("rests on a gap, repaired" if all(gap.closed for gap in gaps) else "rests on a gap")
        if outcome.checked.basis == Basis.ASSUMED:
            notes.append("from listed facts")
        if outcome.vacuous:
            notes.append(f"vacuous in {outcome.vacuous} of {outcome.cases} cases")
        if outcome.surprise:
            notes.append("UNEXPECTED")
        return text("; ".join(notes))


def _page_names(entries: Sequence[Entry]) -> dict[str, str]:
    names = FileNames("claim")
    return {entry.claim.id: names.new(entry.claim.id) for entry in entries}


def _domains(claim: Claim) -> dict[str, list[sympy.Expr]]:
    """The variables whose declared sign or integrality is a hypothesis, by that declaration."""
    domains: dict[str, list[sympy.Expr]] = {}
    for variable in claim.variables:
        signs = [sign for sign in _SIGNS if getattr(variable, f"is_{sign}")]
        if signs or variable.is_integer:
            kind = "integer" if variable.is_integer else "real"
            declaration = " ".join([*signs[:1], kind])
            domains.setdefault(declaration, []).append(variable)
    return domains

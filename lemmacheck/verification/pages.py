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
from lemmacheck.verification import defects, diagrams, listed_facts, statuses, tightness
from lemmacheck.verification.notation import Notation
from lemmacheck.verification.targets import Entry
from lemmacheck.verification.typesetting import Typesetter
from numerics.exhibits import Table
from numerics.files import write_atomically
from numerics.probing import Run
from numerics.probing.outcome import NoVerdict, Outcome
from theory import ledger
from theory.claim import Claim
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
        self.results = statuses.of_numbered_results(self.outcomes)
        self.defects = defects.among(self.outcomes)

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
        headlines = [
            (name, exhibit)
            for name, outcome in self.outcomes.items()
            for exhibit in outcome.exhibits
            if isinstance(exhibit, Table) and exhibit.headline
        ]
        self._page(folder / "README.md", "index", headlines=headlines)

    def _results(self) -> dict[str, Any]:
        claims = [
            outcome.as_json() | {"gaps": [asdict(gap) for gap in self.gaps(name)]}
            for name, outcome in self.outcomes.items()
        ]
        results = [result.as_json() for result in self.results]
        return {"format": FORMAT, **asdict(self.run), "results": results, "claims": claims}

    def _claim_page(self, outcome: Outcome, folder: Path) -> None:
        name = self._names[outcome.claim.id]
        exhibits = list(outcome.exhibits)
        if self._is_drawn(outcome.claim):
            exhibits = [*tightness.scatter(outcome), *exhibits]
        shown = [embed(exhibit, folder, f"{name}-{number}") for number, exhibit in enumerate(exhibits, 1)]
        facts = listed_facts.taken_by(outcome, self.outcomes)
        self._page(folder / f"{name}.md", "claim", outcome=outcome, exhibits=shown, page=name, facts=facts)

    def _is_drawn(self, claim: Claim) -> bool:
        """Of the papers' claims, only those that carry a numbered result get a cloud of cases.

        Theirs are too few for one at quick effort.
        """
        carries = any(claim.id == result.carrier for result in self.results)
        return not ledger.paper_of(claim) or (carries and self.run.effort == "full")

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
            "quoted": typesetter.quoted,
            "notation": Notation,
            "ratio": tightness.shown_ratio,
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
    def status_counts(self) -> dict[statuses.Status, int]:
        """How many numbered results have each status that occurs."""
        counts = Counter(result.status for result in self.results)
        return {status: counts[status] for status in statuses.Status if counts[status]}

    def result_of(self, claim: Claim) -> statuses.Result | None:
        """The numbered result of which `claim` is the statement, a part or a variant."""
        within = (result for result in self.results if f"{claim.id}.".startswith(f"{result.id}."))
        return next(within, None) if ledger.paper_of(claim) else None

    @property
    def papers(self) -> list[Paper]:
        """Those with a claim in this run."""
        papers = dict.fromkeys(map(ledger.paper_of, self._claims.values()))
        return [paper for paper in papers if paper]

    @property
    def whole_papers(self) -> list[Paper]:
        """Those whose numbered results are all in this run. A run of a few claims speaks of those alone."""
        run = {result.record for result in self.results}
        return [paper for paper in self.papers if run.issuperset(paper.numbered)]

    def place(self, claim: Claim) -> str:
        """Such as "ORNN paper, Lemma 5.3"."""
        return f"{self.entries[claim.id].heading.split('. ')[0]}, {claim.source or claim.id}"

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

    def grave_gaps(self, name: str) -> list[Gap]:
        """The `gaps` that a reader must know of: the open ones, and those that bear on a conclusion."""
        grave = {outcome.claim.id for defect in self.defects.grave for outcome in defect.entries}
        return [gap for gap in self.gaps(name) if not gap.closed or gap.step in grave]

    def bypasses_gaps(self, outcome: Outcome) -> bool:
        """Whether it is proved in spite of `gaps`. A listed fact could hide one, so there must be none."""
        is_derived = outcome.verdict == Verdict.PROVED and outcome.checked.basis != Basis.ASSUMED
        return is_derived and bool(self.gaps(outcome.claim.id))

    def remarks(self, outcome: Outcome) -> Markdown:
        """The few words beside a verdict in a table."""
        finding = outcome.claim.finding
        gaps = self.grave_gaps(outcome.claim.id)
        notes = []
        if outcome.verdict == Verdict.REFUTED and finding:
            kind = "only if read literally" if defects.is_literal(outcome.claim) else finding.fault
            notes.append(f"{kind}; repair {self.verdict(finding.repair)}")
        elif gaps and self.bypasses_gaps(outcome):
            notes.append("the printed proof has a gap")
        elif gaps:
            notes.append("rests on a gap, repaired" if all(gap.closed for gap in gaps) else "rests on a gap")
        if outcome.uninformative:
            notes.append("no informative test")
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

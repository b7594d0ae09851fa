"""Sorts the refuted claims into defects, literal readings and questions. One cause is counted once."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from numerics.probing.outcome import Outcome
from theory import ledger
from theory.claim import Claim, Fault, Finding
from theory.verdict import Verdict

_SHOWN_WITHOUT_MAJOR = 5  # on the front page, where no finding is marked as major


@dataclass(frozen=True, eq=False)
class Defect:
    """Refuted claims whose findings have one cause. The first stands for them, with this `finding`."""

    entries: tuple[Outcome, ...]
    finding: Finding

    @property
    def first(self) -> Outcome:
        return self.entries[0]


@dataclass(frozen=True)
class Defects:
    """`printed` are faults of the text, the gravest first. `lead` are those that a paper's record names."""

    printed: list[Defect]
    literal: list[Defect]
    questions: list[Defect]
    lead: list[Defect]

    @property
    def entries(self) -> int:
        return sum(len(defect.entries) for defect in (*self.printed, *self.literal, *self.questions))

    @property
    def grave(self) -> list[Defect]:
        """Those that bear on a conclusion."""
        return [defect for defect in self.printed if defect.finding.major or defect in self.lead]

    @property
    def next_in_weight(self) -> list[Defect]:
        """What the front page shows after the `lead`."""
        shown = self.grave or self.printed[:_SHOWN_WITHOUT_MAJOR]
        return [defect for defect in shown if defect not in self.lead]

    @property
    def by_heading(self) -> dict[str, list[Defect]]:
        grave = self.grave
        grouped = {"Findings that matter most": grave}
        for defect in self.printed:
            if defect not in grave:
                grouped.setdefault(f"Further findings: {defect.finding.fault}", []).append(defect)
        grouped["Statements that fail only if they are read literally"] = self.literal
        grouped["Questions for the authors"] = self.questions
        return {heading: members for heading, members in grouped.items() if members}

    @property
    def summary(self) -> str:
        faults = Counter(defect.finding.fault for defect in self.printed)
        counts = [_counted(len(self.printed), "defect")]
        if self.literal:
            counts.append(_counted(len(self.literal), "literal reading"))
        if self.questions:
            counts.append(f"{_counted(len(self.questions), 'question')} for the authors")
        listed = " and ".join(filter(None, [", ".join(counts[:-1]), counts[-1]]))
        sentences = [f"Counted by cause, the findings on {self.entries} refuted claims come to {listed}."]
        if faults:
            classes = ", ".join(f"{fault} ({faults[fault]})" for fault in Fault if faults[fault])
            sentences.append(f"The defects by class: {classes}.")
        if self.grave:
            sentences.append(f"Those that bear on a conclusion: {len(self.grave)}.")
        return " ".join(sentences)


def is_literal(claim: Claim) -> bool:
    return claim.id.endswith(".literal")


def among(outcomes: Mapping[str, Outcome]) -> Defects:
    refuted = {name: each for name, each in outcomes.items() if each.verdict == Verdict.REFUTED}
    findings = {name: each.claim.finding for name, each in refuted.items() if each.claim.finding}
    own = {name for name in findings if ledger.paper_of(refuted[name].claim)}
    groups = {name: [name] for name in findings}
    lead: list[str] = []
    for key, paper in ledger.papers().items():
        lead += [f"{key}.{name}" for name in paper.lead if f"{key}.{name}" in own]
        for group in paper.same_defect:
            names = [f"{key}.{name}" for name in group if f"{key}.{name}" in own]
            for name in names[1:]:
                groups[names[0]] += groups.pop(name)

    def rank(name: str) -> tuple[int, bool, int]:
        place = lead.index(name) if name in lead else len(lead)
        return place, not findings[name].major, list(Fault).index(findings[name].fault)

    found = {
        name: Defect(tuple(refuted[entry] for entry in groups[name]), findings[name])
        for name in sorted(groups, key=rank)
    }
    questions = [defect for defect in found.values() if defect.finding.fault == Fault.QUESTION]
    stated = [defect for defect in found.values() if defect.finding.fault != Fault.QUESTION]
    return Defects(
        printed=[defect for defect in stated if not is_literal(defect.first.claim)],
        literal=[defect for defect in stated if is_literal(defect.first.claim)],
        questions=questions,
        lead=[found[name] for name in lead if name in found],
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

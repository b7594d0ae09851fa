"""The status of each numbered result of a paper, computed from the outcomes of its claims."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from lemmacheck.verification.tightness import STANDING
from numerics.probing.outcome import NoVerdict, Outcome
from theory import ledger
from theory.papers.paper import Numbered
from theory.verdict import Basis, Verdict

_PROOFS = {
    Basis.DEFINITIONS: "machine-proved",
    Basis.CITED: "machine-proved from cited theorems",
    Basis.ASSUMED: "machine-proved from listed facts",
}
_OTHER_EVIDENCE = {
    Verdict.TESTED: "tested",
    Verdict.REFUTED: "exact counterexample",
    Verdict.UNDECIDED: "no proof and no informative test",
    Verdict.ILL_POSED: "ill-posed",
    NoVerdict.ERROR: "the check ended in an error",
}


class Status(StrEnum):
    HOLDS = "holds as meant"
    CORRECTED = "holds after a small correction"
    FALSE_IN_PART = "false in part"
    PARTLY_OPEN = "partly open"


@dataclass(frozen=True)
class Result:
    """The status and the evidence rest on the `claims`. `carrier` is the first of them that stands."""

    id: str
    record: Numbered
    status: Status
    evidence: str
    claims: tuple[str, ...]
    carrier: str

    @property
    def change(self) -> str:
        return self.record.change

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "status": self.status,
            "change": self.change,
            "evidence": self.evidence,
            "claims": list(self.claims),
        }


def of_numbered_results(outcomes: Mapping[str, Outcome]) -> list[Result]:
    """In the papers' order. A result is left out unless the run has all its parts and their repairs."""
    found = (
        status_of(f"{key}.{record.name}", record, outcomes)
        for key, paper in ledger.papers().items()
        for record in paper.numbered
    )
    return [result for result in found if result and ledger.paper_of(outcomes[result.id].claim)]


def status_of(name: str, record: Numbered, outcomes: Mapping[str, Outcome]) -> Result | None:
    """For the result whose claim has the id `name`."""

    def named(suffixes: Sequence[str]) -> list[str]:
        return [f"{name}.{suffix}" for suffix in suffixes]

    wanted = [name, *named(record.parts), *named(record.needs_proof)]
    if not all(part in outcomes for part in wanted):
        return None
    parts = [outcomes[part] for part in wanted]
    findings = [part.claim.finding for part in parts if part.verdict == Verdict.REFUTED]
    if not all(finding.repair in outcomes for finding in findings if finding):
        return None
    repairs = [outcomes[finding.repair] for finding in findings if finding]
    unproved = [part for part in named(record.needs_proof) if outcomes[part].verdict != Verdict.PROVED]

    grounds = {"": parts}
    if findings:
        is_small = all(finding and not finding.major for finding in findings)
        is_repaired = all(repair.verdict in STANDING for repair in repairs)
        status = Status.CORRECTED if is_small and is_repaired else Status.FALSE_IN_PART
        broken = [part for part in parts if part.verdict == Verdict.REFUTED]
        others = [part for part in parts if part.verdict != Verdict.REFUTED]
        grounds = {"as printed: ": broken, "repaired: ": repairs, "other parts: ": others}
    elif unproved or record.unsettled or any(part.verdict not in STANDING for part in parts):
        status = Status.PARTLY_OPEN
        variants = [outcomes[variant] for variant in named(record.variants) if variant in outcomes]
        grounds = {"as printed: ": parts, "variants and steps: ": variants} if variants else grounds
    else:
        status = Status.HOLDS

    evidence = [label + _evidence(group) for label, group in grounds.items() if group]
    if record.unsettled:
        evidence.append(f"open: {record.unsettled}")
    used = [outcome for group in grounds.values() for outcome in group]
    carrier = next((outcome.claim.id for outcome in used if outcome.verdict in STANDING), name)
    return Result(name, record, status, "; ".join(evidence), tuple(each.claim.id for each in used), carrier)


def _evidence(outcomes: Sequence[Outcome]) -> str:
    kinds = (
        _PROOFS[outcome.checked.basis] if outcome.checked.basis else _OTHER_EVIDENCE[outcome.verdict]
        for outcome in outcomes
    )
    return ", ".join(dict.fromkeys(kinds))

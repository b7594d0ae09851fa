"""All that is known about a claim once both the checker and the probes have spoken."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from numerics.exhibits import Exhibit
from numerics.probing import description
from numerics.probing.evidence import Group, Violation
from theory import ledger
from theory.claim import Claim
from theory.latex import Shown, show
from theory.prose.sentences import Sentence
from theory.result import Result
from theory.verdict import Basis, Verdict


class NoVerdict(StrEnum):
    """What stands in place of a verdict."""

    ERROR = "error"
    """The check or a probe crashed, or they contradict each other."""
    NOT_RUN = "not run"
    """Another claim refers to this one, which was not part of the run."""


@dataclass(frozen=True)
class Checked:
    """A `theory.Result` as plain data, which can pass between processes."""

    verdict: Verdict | NoVerdict
    reason: str
    witness: list[tuple[Shown, Shown]] = field(default_factory=list)
    assumes: tuple[str, ...] = ()
    replayed: bool = False
    sides: tuple[str, str] | None = None
    basis: Basis | None = None
    proof: str | None = None
    """The stored form of the certificate."""
    sentences: list[Sentence] = field(default_factory=list)

    @classmethod
    def of(cls, result: Result) -> "Checked":
        witness = [(show(variable), show(value)) for variable, value in (result.witness or {}).items()]
        proof = result.proof.to_json() if result.proof else None
        sentences = [line.shown() for line in result.proof.lines] if result.proof else []
        return cls(
            result.verdict,
            result.reason,
            witness,
            result.assumes,
            result.replayed,
            result.sides,
            result.basis,
            proof,
            sentences,
        )


@dataclass(frozen=True, repr=False)
class Outcome:
    """What `numerics.verify` found. `print` gives it in full, and a notebook shows it as mathematics.

    >>> import numerics
    >>> outcome = numerics.verify("ornn.remark-14.constant")
    >>> outcome.verdict, outcome.witness, outcome.surprise
    (<Verdict.REFUTED: 'refuted'>, {'d': '1'}, None)

    Args:
        claim: the claim.
        checked: the verdict, with the reason, the witness and the facts that a proof assumes.
        groups: for each kind of measured case, the counts and the sizes of the two sides.
        violation: a measured case that breaks the statement, if there is one.
        exhibits: the probes' tables and figures. `lemmacheck.figures.draw` draws a figure.
        caught: the planted fault that the probes rejected, in words, or None.
        measured_facts: for each assumed fact that was measured, the number of cases.
    """

    claim: Claim
    checked: Checked
    groups: list[Group]
    violation: Violation | None
    exhibits: list[Exhibit]
    caught: str | None = None
    measured_facts: dict[str, int] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict | NoVerdict:
        return self.checked.verdict

    @property
    def reason(self) -> str:
        return self.checked.reason

    @property
    def witness(self) -> dict[str, str] | None:
        """The exact values at which the claim is false or undefined, as text that sympy reads."""
        return _by_name(self.checked.witness)

    @property
    def cases(self) -> int:
        """How many measured cases met the hypotheses."""
        return sum(group.cases for group in self.groups)

    @property
    def hypothesis_cases(self) -> int:
        """How many of them Hypothesis drew."""
        return sum(group.cases for group in self.groups if group.drawn)

    @property
    def uninformative(self) -> bool:
        """Whether it is undecided because its cases break neither the claim nor a planted fault."""
        passed = self.cases > 0 and self.violation is None
        return self.verdict == Verdict.UNDECIDED and passed and self.caught is None

    @property
    def vacuous(self) -> int:
        """In how many of them the bound said nothing."""
        return sum(group.vacuous for group in self.groups)

    @property
    def log10_ratio(self) -> float | None:
        """log10 of the highest measured ratio of the smaller side to the larger."""
        ratios = [group.log10_ratio for group in self.groups if group.log10_ratio is not None]
        return max(ratios, default=None)

    @property
    def highest_ratio(self) -> float | None:
        """That ratio itself: 0 where it underflows."""
        if self.log10_ratio is None:
            return None
        return 10 ** min(self.log10_ratio, sys.float_info.max_10_exp)

    @property
    def surprise(self) -> str | None:
        """Why this outcome fails the run, or None. A claim that expects nothing must not be false."""
        claim = self.claim
        if self.verdict == NoVerdict.ERROR:
            return "it ended in an error"
        if claim.expect == Verdict.TESTED and self.uninformative and not ledger.paper_of(claim):
            return None  # release 0.1.0 called this tested, and a run that passed then still passes
        if claim.expect not in (None, self.verdict):
            return f"it is {self.verdict}, and was expected to be {claim.expect}"
        if claim.expect is None and self.verdict in (Verdict.REFUTED, Verdict.ILL_POSED):
            return f"it is {self.verdict}"
        if claim.expect is None and self.violation is not None:
            return "a measurement breaks it"
        if claim.witness is not None and not self.checked.replayed:
            return "its recorded witness does not refute it"
        return None

    def as_json(self) -> dict[str, Any]:
        """The claim's entry in results.json, apart from the gaps, which depend on other claims."""
        claim = self.claim
        return {
            "id": claim.id,
            "verdict": self.verdict,
            "expected": claim.expect,
            "as_expected": self.surprise is None,
            "title": claim.title,
            "source": claim.source,
            "statement": str(claim.statement),
            "hypotheses": {name: str(formula) for name, formula in claim.given.items()},
            "reason": self.reason,
            "assumes": list(self.checked.assumes),
            "basis": self.checked.basis,
            "rechecked": self.checked.proof is not None,
            "witness": self.witness,
            "violation": self.violation and _by_name(self.violation.values),
            "cases": self.cases,
            "vacuous_cases": self.vacuous,
            "hypothesis_cases": self.hypothesis_cases,
            "planted_fault_caught": self.caught is not None if self.cases else None,
            "planted_fault": self.caught,
            "measured_facts": self.measured_facts,
            "highest_ratio": _six_digits(self.highest_ratio),
            "log10_highest_ratio": _six_digits(self.log10_ratio),
            "rests_on": list(claim.rests_on),
            "fault": claim.finding and claim.finding.fault,
            "repair": claim.finding and claim.finding.repair,
        }

    def __repr__(self) -> str:
        return f"<{self.claim.id}: {self.verdict}. {self.reason}>"

    def __str__(self) -> str:
        return description.as_text(self)

    def _repr_latex_(self) -> str:
        return description.as_latex(self)


def _by_name(values: Sequence[tuple[Shown, Shown]]) -> dict[str, str] | None:
    return {variable.text: value.text for variable, value in values} or None


def _six_digits(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")

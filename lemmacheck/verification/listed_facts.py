"""What a proof takes on trust, and for each hand-listed fact whether a probe has measured it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from numerics.probing.outcome import Outcome
from theory.claim import Claim
from theory.language.formulas import Formula
from theory.library import Theorem
from theory.verdict import Verdict

_SAME_OBJECT = " speaks of the same object"  # the kernel assumes this of a lemma with quantities


@dataclass(frozen=True)
class Fact:
    """It was held against this many `cases` of the claim `measured_for`, and is unmeasured if they are 0."""

    name: str
    formula: Formula | None
    cases: int = 0
    measured_for: str = ""


@dataclass(frozen=True)
class Trusted:
    """The `lemmas` were proved. A theorem of the library is not among them, since it is only cited."""

    listed: list[Fact]
    cited: list[str]
    lemmas: list[Claim]


def taken_by(outcome: Outcome, outcomes: Mapping[str, Outcome]) -> Trusted:
    """A fact counts as measured where another claim of the run lists it too, with its name and formula."""
    formulas = dict(reversed(list(_facts_under(outcome.claim))))
    names = outcome.checked.assumes
    listed = [
        _measured(name, formulas[name], [outcome, *outcomes.values()]) for name in names if name in formulas
    ]
    others = [name for name in names if name not in formulas]
    listed += [Fact(name, None) for name in others if name.endswith(_SAME_OBJECT)]
    cited = [name for name in others if not name.endswith(_SAME_OBJECT)]
    used = dict.fromkeys(use.claim for use in outcome.claim.uses if outcome.verdict == Verdict.PROVED)
    return Trusted(listed, cited, [lemma for lemma in used if not isinstance(lemma, Theorem)])


def _facts_under(claim: Claim) -> Iterator[tuple[str, Formula]]:
    yield from claim.assumed.items()
    for use in claim.uses:
        yield from _facts_under(use.claim)


def _measured(name: str, formula: Formula, candidates: list[Outcome]) -> Fact:
    for candidate in candidates:
        if name in candidate.measured_facts and candidate.claim.assumed[name] == formula:
            return Fact(name, formula, candidate.measured_facts[name], candidate.claim.id)
    return Fact(name, formula)

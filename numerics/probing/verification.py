"""`verify`: the outcome of a claim, from the checker and from its probes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import sympy

from numerics.probes import paper_probes
from numerics.probing.cases import Run
from numerics.probing.declaration import Probe
from numerics.probing.evidence import Gathered, Tally, Violation, gather
from numerics.probing.outcome import Checked, NoVerdict, Outcome
from theory import check, ledger, shipped
from theory.claim import Claim
from theory.effort import Effort
from theory.verdict import Verdict

_NOTHING_CAUGHT = (
    "but none of a planted fault either, such as a bound 10 times tighter. Measure objects that come closer "
    "to the bound, or add a wrong one as Case(..., planted=...)."
)


def verify(
    claim: Claim | str,
    *probes: Probe | Gathered,
    effort: Literal["quick", "full"] = "quick",
    seed: int = 0,
    stored: Path | None = None,
    device: str = "cpu",
) -> Outcome:
    """Check a claim, run its probes, and return the outcome that `lemmacheck verify` would report.

    Unlike `theory.check`, this can reach the verdict `tested`: no case breaks the claim, and some case breaks
    a fault planted in it. If the check or a probe crashes, or a measurement contradicts a proof, the verdict
    is `error`, and the reason says why.

    >>> verify("ornn.eq-12").verdict
    <Verdict.PROVED: 'proved'>
    >>> import sympy, numerics
    >>> size = sympy.Symbol("size")
    >>> claim = Claim("small", size <= 2, quantities={size: "a measured length"})
    >>> @numerics.study(claim)
    ... def lengths(run):
    ...     yield numerics.Case({size: 1.5})
    >>> outcome = verify(claim, lengths)
    >>> outcome
    <small: tested. No violation in 1 measured case.>
    >>> round(outcome.highest_ratio, 6)
    0.75

    Args:
        claim: a claim, or the id of one of the papers' claims.
        probes: made by `probe` or `study` for this claim. If none is given, a claim of the papers gets its
            own. A probe that serves several claims can be run once by `numerics.probing.evidence.gather`,
            whose result then stands in for it.
        effort: "quick" or "full": the checker's budget, and the size of the measurements.
        seed: of the checker's search and of the measurements.
        stored: a file that may hold a proof from an earlier run. If the kernel accepts it, or the proof that
            ships with one of the papers' claims, there is no search.
        device: where the studies train their networks.
    """
    if isinstance(claim, str):
        claim = ledger.paper_claim(claim)
    _require_arguments(claim, probes, effort)
    if not probes and ledger.paper_of(claim):
        probes = tuple(probe for probe in paper_probes() if claim in probe.claims)
    run = Run(effort, seed, device)
    gathered = [gather(probe, run) if isinstance(probe, Probe) else probe for probe in probes]
    return _conclude(claim, _checked(claim, run, stored), gathered)


def _require_arguments(claim: Claim, probes: Sequence[Probe | Gathered], effort: str) -> None:
    if not isinstance(claim, Claim):
        raise TypeError(f"verify takes a theory.Claim, or the id of one of the papers', not {claim!r}")
    Effort(effort)  # refuses any other name
    for probe in probes:
        if not isinstance(probe, Probe | Gathered):
            raise TypeError(f"a probe is made by @numerics.probe or @numerics.study, unlike {probe!r}")
        serves = claim in probe.claims if isinstance(probe, Probe) else claim.id in probe.tallies
        if not serves:
            raise ValueError(f"the probe {probe.name} was declared for other claims than {claim.id}")


def _checked(claim: Claim, run: Run, stored: Path | None) -> Checked:
    try:
        result = shipped.rechecked(claim, [stored] if stored else [])
        return Checked.of(result or check(claim, effort=run.effort, seed=run.seed))
    except Exception as error:
        return Checked(NoVerdict.ERROR, f"The check raised {type(error).__name__}: {error}")


def _conclude(claim: Claim, checked: Checked, gathered: Sequence[Gathered]) -> Outcome:
    tallies = [item.tallies[claim.id] for item in gathered]
    groups = [group for tally in tallies for group in tally.groups.values()]
    exhibits = [exhibit for tally in tallies for exhibit in tally.exhibits]
    violations = [tally.violation for tally in tallies if tally.violation]
    violation = max(violations, key=lambda violation: violation.exact, default=None)
    rejected = [tally.caught for tally in tallies if tally.caught]
    caught = min(rejected, key=lambda fault: fault.subtlety).name if rejected else None
    measured_facts = sum((tally.measured_facts for tally in tallies), Counter[str]())

    measuring = any(tally.groups or not tally.exhibits for tally in tallies)
    faults = [item.crash for item in gathered if item.crash]
    faults += _contradictions(checked, tallies, violation)
    if faults and checked.verdict != NoVerdict.ERROR:
        checked = Checked(NoVerdict.ERROR, " ".join(faults))
    elif checked.verdict == Verdict.UNDECIDED and measuring and not _decided_as_typed(claim):
        checked = _from_measurements(checked, sum(group.cases for group in groups), violation, caught)
    return Outcome(claim, checked, groups, violation, exhibits, caught, dict(measured_facts))


def _contradictions(checked: Checked, tallies: Sequence[Tally], violation: Violation | None) -> list[str]:
    broken = [name for tally in tallies for name in tally.broken_facts]
    found = [f"A measurement breaks the assumed fact {name!r}." for name in broken]
    if violation and checked.verdict == Verdict.PROVED:
        found.append("It was proved, and yet a measurement breaks it.")
    return found


def _decided_as_typed(claim: Claim) -> bool:
    """Whether sympy left a bare true or false of a formula. No measurement tests what the user typed then."""
    return any(formula in (sympy.true, sympy.false) for formula in (claim.statement, *claim.given.values()))


def _from_measurements(
    undecided: Checked, cases: int, violation: Violation | None, caught: str | None
) -> Checked:
    if violation and violation.exact:
        return Checked(Verdict.REFUTED, "An exact measurement breaks it.", violation.values)
    if violation:
        reason = "A measurement breaks it. That was in floating point, so it is not yet a refutation."
        return Checked(Verdict.UNDECIDED, reason)
    passed = f"No violation in {cases} measured {'case' if cases == 1 else 'cases'}"
    if cases and caught:
        return Checked(Verdict.TESTED, f"{passed}.")
    if cases:
        return Checked(Verdict.UNDECIDED, f"No informative test. {passed}, {_NOTHING_CAUGHT}")
    reason = f"No case of its probes has every variable and meets the hypotheses. {undecided.reason}"
    return Checked(Verdict.UNDECIDED, reason)

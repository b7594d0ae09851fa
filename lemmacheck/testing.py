"""Claims as tests: `assert_claim` for one, and `claim_tests` for a file or a part of the ledger."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import numerics
from lemmacheck import pytest_plugin
from lemmacheck.folders import ReportFolder
from lemmacheck.verification import runner, terminal
from lemmacheck.verification.targets import Entry, Origin, entries_for, notes_on, pytest_command
from numerics.probing import Probe, Run
from numerics.probing.evidence import Gathered, gather
from numerics.probing.outcome import Outcome
from theory.claim import Claim
from theory.verdict import Verdict

__all__ = ["assert_claim", "claim_tests"]

_CHECKED: dict[str, tuple[Entry, Outcome]] = {}
# One probe often serves many claims.
_gather_once = cache(gather)
_gather_batch_once = cache(runner.gather_batch)


def assert_claim(claim: Claim, *probes: Probe) -> None:
    """Fail unless `claim` gets the verdict that it expects or, if it expects none, is proved or tested.

    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> assert_claim(Claim("square", x**2 + 1 >= 2 * x))

    Args:
        claim: the claim to check.
        probes: made for it by `numerics.probe` or `numerics.study`.
    """
    __tracebackhide__ = True
    if not isinstance(claim, Claim):
        raise TypeError(f"assert_claim takes a theory.Claim, not {claim!r}; claim_tests takes ids and files")
    for probe in probes:
        if claim not in probe.claims:
            raise ValueError(f"the probe {probe.name} was declared for other claims than {claim.id}")
    test = _current_test()
    heading = test.partition("::")[0] or "Claims"
    _assert(Entry(claim, Origin(), heading, test), [_gather_once(probe, _run()) for probe in probes])


def claim_tests(*targets: str | Path) -> Callable[[Entry], None]:
    """A test with one case for each claim that `lemmacheck verify` would check for these arguments.

    Assign it to a name that starts with `test_`, at the top level of a file of tests:

    >>> test_lemma = claim_tests("ornn.lemma-5.1")

    Args:
        targets: ids of the papers' claims, starts of ids, or files of Python or LaTeX. If there are none,
            all papers.
    """
    entries = entries_for([str(target) for target in targets])
    for note in notes_on(entries):
        warnings.warn(note, stacklevel=2)

    @pytest.mark.parametrize("entry", entries, ids=[entry.claim.id for entry in entries])
    def test(entry: Entry) -> None:
        __tracebackhide__ = True
        batches = runner.batches_for(entry.origin, [entry])
        gathered = [item for batch in batches for item in _gather_batch_once(entry.origin, batch, _run())]
        _assert(entry, [item for item in gathered if entry.claim.id in item.tallies])

    return test


def write_report(folder: Path) -> bool:
    """Write the report on the claims asserted so far; False if there are none."""
    from lemmacheck.verification.pages import Pages  # it loads matplotlib

    if _CHECKED:
        entries, outcomes = zip(*_CHECKED.values(), strict=True)
        with ReportFolder(folder, "verify").replaced() as stage:
            Pages(entries, outcomes, _run()).write(stage)
    return bool(_CHECKED)


def _assert(entry: Entry, gathered: list[Gathered]) -> None:
    __tracebackhide__ = True
    claim = entry.claim
    run = _run()
    outcome = numerics.verify(claim, *gathered, effort=run.effort, seed=run.seed)
    _record(entry, outcome)
    if outcome.uninformative and not outcome.surprise:
        warnings.warn(f"{claim.id} is {outcome.verdict}. {outcome.reason}", stacklevel=3)
    elif outcome.surprise or (claim.expect is None and outcome.verdict == Verdict.UNDECIDED):
        replay = terminal.labelled("replay", pytest_command(_current_test(), run))
        raise AssertionError(f"{claim.id} is {outcome.verdict}\n{outcome}\n{replay}")


def _record(entry: Entry, outcome: Outcome) -> None:
    """Keep an outcome for the report. A different one under a known id, as in a loop, is numbered."""
    claim = entry.claim
    name = claim.id
    number = 1
    while name in _CHECKED:
        earlier = _CHECKED[name][1]
        if earlier.as_json() | {"id": claim.id} == outcome.as_json():
            return
        number += 1
        name = f"{claim.id} ({number})"
    if number > 1:
        claim = claim.replace(id=name)
    _CHECKED[name] = replace(entry, claim=claim), replace(outcome, claim=claim)


def _run() -> Run:
    if not pytest_plugin.CONFIGS:
        return Run()
    config = pytest_plugin.CONFIGS[-1]
    return Run(config.getoption("lemmacheck_effort"), config.getoption("lemmacheck_seed"))


def _current_test() -> str:
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
